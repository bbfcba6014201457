"""What a user-defined function is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from dgl.frame import Frame


class EdgeBatch:
    """Some edges: `src`, `dst` and `data` have the features of their ends, and their own."""

    def __init__(
        self, etype: Any, src: Frame, dst: Frame, data: Frame, ids: Callable[[], Any]
    ) -> None:
        self.canonical_etype, self.src, self.dst, self.data, self._ids = etype, src, dst, data, ids

    def edges(self) -> Any:
        """Give their sources, their destinations and their ids."""
        return self._ids()

    def batch_size(self) -> int:
        """Count them."""
        return self.data.num_rows

    __len__ = batch_size


class NodeBatch:
    """Some nodes. In a reducer they have one in-degree, which is the second axis of `mailbox`."""

    def __init__(
        self, ntype: str, ids: Tensor, data: Frame, mailbox: Mapping[str, Tensor] | None = None
    ) -> None:
        self.ntype, self._ids, self.data, self.mailbox = ntype, ids, data, mailbox

    def nodes(self) -> Tensor:
        """Give their ids."""
        return self._ids

    def batch_size(self) -> int:
        """Count them."""
        return len(self._ids)

    __len__ = batch_size
