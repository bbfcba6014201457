// Local moving (Blondel and others, 2008), in batches whose size depends on the network alone.
//
// The threads find each node's best move in the state that the batch began with. One thread then
// makes the moves in order, and first corrects each gain for the moves before it. So every move
// raises the modularity, and the number of threads does not show. A sweep visits only nodes next to
// one that has moved (Ozaki, Tezuka and Inaba, 2016).
#include "graph/algorithms/communities/local_moving.h"

namespace graphrt::algorithms {
namespace {

constexpr int32_t kAlone = -1;           // As a target: a community of the node's own.
constexpr int32_t kInBatch = INT32_MIN;  // A bit of a node's label, while its batch is proposed.

// The two ends of a link may round its weight apart. A move must gain this share of the node's
// volume, which is more than that can explain, or two nodes could chase each other for ever.
constexpr double kLeastGain = 0x1p-21;

// A link to another node of the batch, and the community that it led to.
struct Rival {
  Link link;
  int32_t community;
};

struct Move {
  int32_t node;
  int32_t target;
  double pull;  // The weight of its links to the target, less that of those to its community.
  size_t rivals_end;
};

// What one task found.
struct alignas(64) Proposals {
  std::vector<Move> moves;
  std::vector<Rival> rivals;
};

struct Scratch {
  Tally tally;
  std::vector<Link> outside;
};

class Mover {
 public:
  Mover(const Network& network, double resolution, Labels& communities)
      : network_(network),
        penalty_(resolution / network.volume),
        communities_(communities),
        volumes_(network.size()),
        sizes_(network.size()),
        stirred_(network.size()),
        scratch_(WorkersFor(kLinkCost * network.num_links)) {
    for (int32_t node = 0; node < network.size(); ++node) {
      volumes_[communities[node]] += network.nodes[node].volume;
      ++sizes_[communities[node]];
    }
    for (int32_t label = 0; label < network.size(); ++label) {
      if (sizes_[label] == 0) unused_.push_back(label);
    }
  }

  // Returns the modularity gained.
  double Sweep(std::span<const int32_t> nodes) {
    // So that about one link in 32 stays within its batch.
    const size_t step = std::clamp(network_.size() / 32, 1, 1 << 14);
    gained_ = 0;
    moved_.clear();
    for (size_t first = 0; first < nodes.size(); first += step) {
      RunBatch(nodes.subspan(first, std::min(step, nodes.size() - first)));
      CheckInterrupt();
    }
    return 2 * gained_ / network_.volume;
  }

  // Those of `order` that the last sweep gave a reason to move.
  std::vector<int32_t> Stirred(std::span<const int32_t> order) {
    if (2 * moved_.size() > order.size()) return {order.begin(), order.end()};
    ParallelRanges(std::ssize(moved_), NodeCost(), [&](int64_t begin, int64_t end) {
      const int32_t* labels = communities_.data();
      uint8_t* stirred = stirred_.data();
      for (int64_t i = begin; i < end; ++i) {
        network_.Prefetch(moved_, i);
        const int32_t own = labels[moved_[i]];
        for (const Link link : network_[moved_[i]]) {
          if (labels[link.to] != own && Load(stirred[link.to]) == 0)
            Store<uint8_t>(stirred[link.to], 1);
        }
      }
    });
    std::vector<int32_t> nodes(order.size() + 1);
    size_t count = 0;
    for (const int32_t node : order) {
      nodes[count] = node;
      count += stirred_[node];
    }
    nodes.resize(count);
    std::ranges::fill(stirred_, 0);
    return nodes;
  }

 private:
  static constexpr int64_t kLinkCost = 16;
  int64_t NodeCost() const { return kLinkCost * (network_.num_links / network_.size() + 2); }

  void RunBatch(std::span<const int32_t> batch) {
    const int64_t size = std::ssize(batch);
    const int workers = std::min<int>(WorkersFor(size * NodeCost()), scratch_.size());
    const int64_t tasks = workers == 1 ? 1 : std::min<int64_t>(size, 8 * workers);
    proposals_.resize(std::max<size_t>(proposals_.size(), tasks));
    for (const int32_t node : batch) communities_[node] |= kInBatch;
    ParallelFor(tasks, workers, [&](int64_t task, int worker) {
      scratch_[worker].tally.Reserve(network_.size());
      for (int64_t i = task * size / tasks, end = (task + 1) * size / tasks; i < end; ++i) {
        network_.Prefetch(batch, i);
        Propose(batch[i], scratch_[worker], proposals_[task]);
      }
    });
    for (const int32_t node : batch) communities_[node] &= ~kInBatch;
    for (Proposals& found : std::span(proposals_).first(tasks)) {
      size_t begin = 0;
      for (const Move& move : found.moves) {
        Commit(move, std::span(found.rivals).subspan(begin, move.rivals_end - begin));
        begin = move.rivals_end;
      }
      found.moves.clear();
      found.rivals.clear();
    }
  }

  void Propose(int32_t node, Scratch& scratch, Proposals& found) const {
    const std::span<const Link> row = network_[node];
    if (scratch.outside.size() < row.size()) scratch.outside.resize(row.size());
    const int32_t* labels = communities_.data();
    const int32_t own = labels[node] & ~kInBatch;
    Link* outside = scratch.outside.data();
    size_t count = 0;
    int32_t marks = 0;
    double all = 0;
    for (const Link link : row) {
      const int32_t label = labels[link.to];
      marks |= label;
      all += link.weight;
      outside[count] = {label & ~kInBatch, link.weight};
      count += (label & ~kInBatch) != own ? 1 : 0;
    }
    double away = 0;
    for (const Link link : std::span(outside, count)) away += link.weight;

    // A community's worth is the weight of the links to it, less what chance would give.
    const double volume = network_.nodes[node].volume;
    const double price = penalty_ * volume;
    const double inside = all - away;
    double best = inside - price * (volumes_[own] - volume) + kLeastGain * volume;
    if (best >= away) return;
    Move move{node, own, -inside, 0};
    if (best < 0) {
      best = 0;
      move.target = kAlone;
    }
    scratch.tally.Add({outside, count});
    scratch.tally.Drain([&, volumes = volumes_.data()](int32_t label, double sum) {
      if (sum <= best) return;
      const double worth = sum - price * volumes[label];
      if (worth <= best) return;
      best = worth;
      move.target = label;
      move.pull = sum - inside;
    });
    if (move.target == own) return;
    for (const Link link : marks < 0 ? row : row.first(0)) {
      if (labels[link.to] < 0) found.rivals.push_back({link, labels[link.to] & ~kInBatch});
    }
    move.rivals_end = found.rivals.size();
    found.moves.push_back(move);
  }

  void Commit(Move move, std::span<const Rival> rivals) {
    const int32_t own = communities_[move.node];
    const auto side = [&](int32_t label) {
      return label == move.target ? 1 : label == own ? -1 : 0;
    };
    for (const Rival& rival : rivals) {
      move.pull +=
          double{rival.link.weight} * (side(communities_[rival.link.to]) - side(rival.community));
    }
    const double volume = network_.nodes[move.node].volume;
    const bool alone = move.target == kAlone;
    const double growth = (alone ? 0 : volumes_[move.target]) - (volumes_[own] - volume);
    const double gain = move.pull - penalty_ * volume * growth;
    if (!(gain > kLeastGain * volume) || (alone ? sizes_[own] == 1 : sizes_[move.target] == 0)) {
      stirred_[move.node] = 1;
      return;
    }
    if (alone) {
      move.target = unused_.back();
      unused_.pop_back();
      volumes_[move.target] = 0;
    }
    communities_[move.node] = move.target;
    volumes_[own] -= volume;
    volumes_[move.target] += volume;
    ++sizes_[move.target];
    if (--sizes_[own] == 0) unused_.push_back(own);
    moved_.push_back(move.node);
    gained_ += gain;
  }

  const Network& network_;
  double penalty_;
  Labels& communities_;
  std::vector<double> volumes_;  // By community, as are the sizes.
  std::vector<int32_t> sizes_;
  std::vector<int32_t> unused_;
  std::vector<uint8_t> stirred_;
  std::vector<int32_t> moved_;
  std::vector<Scratch> scratch_;
  std::vector<Proposals> proposals_;
  double gained_ = 0;
};

}  // namespace

double MoveNodes(const Network& network, double resolution, double tolerance,
                 std::span<const int32_t> order, Labels& communities) {
  if (network.num_links == 0) return 0;
  Mover mover(network, resolution, communities);
  double total = mover.Sweep(order);
  double gained = total;
  while (gained > tolerance) {
    gained = mover.Sweep(mover.Stirred(order));
    total += gained;
  }
  return total;
}

}  // namespace graphrt::algorithms
