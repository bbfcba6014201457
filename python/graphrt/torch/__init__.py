"""Message passing for PyTorch: differentiable to any order, and traceable by torch.compile.

The functions have the names and the semantics of graphrt's own, and take tensors.
"""

from graphrt.torch import nn
from graphrt.torch._attention import dot_attention, gat_attention, gatv2_attention
from graphrt.torch._loader import LinkLoader, Minibatch, NeighborLoader
from graphrt.torch._message import sddmm, spmm
from graphrt.torch._segment_mm import segment_mm
from graphrt.torch._segments import gather, scatter, segment_reduce
from graphrt.torch._softmax import edge_softmax, segment_softmax

__all__ = [
    "LinkLoader",
    "Minibatch",
    "NeighborLoader",
    "dot_attention",
    "edge_softmax",
    "gat_attention",
    "gather",
    "gatv2_attention",
    "nn",
    "scatter",
    "sddmm",
    "segment_mm",
    "segment_reduce",
    "segment_softmax",
    "spmm",
]
