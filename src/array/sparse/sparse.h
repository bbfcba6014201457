// Operations on CSR and COO structure, on any device. The caller has checked every id: nodes are
// contiguous int32. Edge ids and positions come back as int64.
#ifndef GRAPHRT_SRC_ARRAY_SPARSE_SPARSE_H_
#define GRAPHRT_SRC_ARRAY_SPARSE_SPARSE_H_

#include <cstdint>
#include <string_view>

#include "array/dense/take.h"
#include "array/sparse/csr.h"

namespace graphrt::array {

// The positions of the ids that are not -1.
NDArray WhereFound(const NDArray& ids);

// Sets some flags, whose positions may repeat, to false.
void Clear(const NDArray& flags, const NDArray& index);

// The last of some int64 offsets. On a GPU it is a wait.
int64_t Total(const NDArray& offsets);

// Some of a Csr's entries.
struct Entries {
  NDArray rows;
  NDArray cols;
  NDArray edge_ids;
};

// The edge id at each position of a Csr.
NDArray EdgeIdsInOrder(const Csr& csr);

// The entries of some rows, one row after another. Their `rows` index the argument.
Entries SliceRows(const Csr& csr, const NDArray& rows);

// Those of them in some columns; their `cols` index that argument. Throws as Renumber does.
Entries Slice(const Checker& check, const Csr& csr, const NDArray& rows, std::string_view cols_name,
              const NDArray& cols);

// For each pair, the lowest id of an edge that joins it, or -1.
NDArray FindFirst(const Csr& csr, const NDArray& rows, const NDArray& cols);

// Those of every edge that does; pair i has edge_ids[offsets[i]] to edge_ids[offsets[i + 1]].
struct Found {
  NDArray edge_ids;
  NDArray offsets;
};
Found FindAll(const Csr& csr, const NDArray& rows, const NDArray& cols);

// The first of each run of parallel edges, and the runs' offsets among the positions.
struct Merged {
  Entries first;
  NDArray offsets;
};
Merged Merge(const Csr& csr, bool with_edge_ids = true);

// Numbers nodes by their first appearance in `known` and then in `ids`. `local` has the number of
// each id, and `nodes` the node with each number. Without `grow`, an id that is not known gets -1,
// and `nodes` is `known`. Throws a value error that uses `name` if `known` repeats a node.
struct Renumbered {
  NDArray local;
  NDArray nodes;
  NDArray trees = {};
};
Renumbered Renumber(const Checker& check, std::string_view name, const NDArray& known,
                    const NDArray& ids, int64_t num_nodes, bool grow);

// The same with `grow`, where each node has an int32 tree, and one node in two trees counts as two.
// The known are distinct. The result has the tree of each of its `nodes`.
struct Trees {
  NDArray of_known;
  NDArray of_ids;
  int64_t count;
};
Renumbered RenumberInTrees(const Checker& check, const NDArray& known, const NDArray& ids,
                           const Trees& trees);

// Throws as Renumber does.
void CheckDistinct(const Checker& check, std::string_view name, const NDArray& nodes,
                   int64_t num_nodes);

}  // namespace graphrt::array

#endif  // GRAPHRT_SRC_ARRAY_SPARSE_SPARSE_H_
