"""Message passing for PyTorch: differentiable to any order, and traceable by torch.compile.

The functions have the names and the semantics of graphrt's own, and take tensors. Without a
`seed`, dropout takes one from PyTorch's generator.
"""

from graphrt import _ops, _pickles
from graphrt.torch import _functions, nn
from graphrt.torch._functions import *
from graphrt.torch._loader import LinkLoader, Minibatch, NeighborLoader
from graphrt.torch._segment_mm import segment_mm

__all__ = ["LinkLoader", "Minibatch", "NeighborLoader", "nn", "segment_mm"]
__all__ += _ops.__all__

_pickles.redirect(__name__, ("_attention", "_message", "_segments", "_softmax"), _functions)
