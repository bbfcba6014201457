"""Message passing for PyTorch: differentiable to any order, and open to every transformation.

The functions have the names and the semantics of graphrt's own, and take tensors. A graph may be
an edge_index, with `num_nodes`. Without a `seed`, dropout takes one from PyTorch's generator.
"""

from graphrt import _ops, _pickles
from graphrt.torch import _functions, nn
from graphrt.torch._functions import *
from graphrt.torch._loader import GraphLoader, LinkLoader, Minibatch, NeighborLoader
from graphrt.torch._segment_mm import segment_mm
from graphrt.torch.nn._accelerate import accelerate
from graphrt.torch.nn._dense import affine
from graphrt.torch.nn._vectors import edge_vectors

__all__ = [
    "GraphLoader",
    "LinkLoader",
    "Minibatch",
    "NeighborLoader",
    "accelerate",
    "affine",
    "edge_vectors",
    "nn",
    "segment_mm",
]
__all__ += _ops.__all__

_pickles.redirect(__name__, ("_attention", "_message", "_segments", "_softmax"), _functions)
