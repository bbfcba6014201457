"""The loader for a data set of small graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt.torch._loader._epochs import Epochs, Items


class GraphLoader(Epochs[grt.GraphBatch]):
    """Batches of small graphs, each a `graphrt.GraphBatch` with tensors for arrays.

    Parameters
    ----------
    dataset
        A `graphrt.GraphDataset`, or a sequence of GraphData, which is read once and copied to one.
    prefetch
        As in `NeighborLoader`. A batch in memory takes less time than a thread's hand-over.
    **options
        `seed`, `drop_last`, `rank` and `world_size`, as in `NeighborLoader`.

    Examples
    --------
    >>> from graphrt.torch import GraphLoader
    >>> graphs = [grt.GraphData(grt.Graph([0], [n]), {"x": np.ones((n + 1, 4))}) for n in (1, 2, 3)]
    >>> [tuple(batch.node_data["x"].shape) for batch in GraphLoader(graphs, 2)]
    [(5, 4), (4, 4)]
    """

    def __init__(
        self,
        dataset: Sequence[grt.GraphData | grt.Graph],
        batch_size: int,
        shuffle: bool = False,
        *,
        prefetch: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(batch_size, shuffle=shuffle, prefetch=prefetch, **options)
        self.dataset = (
            dataset if isinstance(dataset, grt.GraphDataset) else grt.GraphDataset(dataset)
        )
        self._set_count(len(self.dataset))

    def _make(self, items: Items, seed: int) -> grt.GraphBatch:
        return self.dataset.batch(to_tensor(grt.from_dlpack(items.copy()).to(self.dataset.device)))
