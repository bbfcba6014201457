#include <graphrt/runtime/object.h>

namespace graphrt {
namespace {

// An array that has gone back and forth between libraries heads a chain of deleters as long as the
// trip. Past this depth, objects wait for the outermost call instead of recursing.
constexpr int kMaxDepth = 32;

struct Destruction {
  int depth = 0;
  const Object* waiting = nullptr;
};
thread_local Destruction destruction;

}  // namespace

Object::~Object() = default;

void Object::Destroy() const noexcept {
  Destruction& state = destruction;
  if (state.depth >= kMaxDepth) {
    next_to_destroy_ = std::exchange(state.waiting, this);
    return;
  }
  ++state.depth;
  delete this;
  while (state.depth == 1 && state.waiting) {
    delete std::exchange(state.waiting, state.waiting->next_to_destroy_);
  }
  --state.depth;
}

}  // namespace graphrt
