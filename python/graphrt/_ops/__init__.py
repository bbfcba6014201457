"""The differentiable operations: each one's function, beside its description.

Whatever is listed here is exported by graphrt, graphrt.torch and graphrt.jax.

Features are float16, bfloat16, float32 or float64, the same within a call. Axes after the first
broadcast as in NumPy. An empty row or segment gives 0 under every reducer, and -1 as its arg.
"""

from graphrt._array import tensors
from graphrt._ops._attention import dot_attention, gat_attention, gatv2_attention
from graphrt._ops._propagate import propagate
from graphrt._ops._sddmm import sddmm
from graphrt._ops._segments import gather, scatter, segment_reduce
from graphrt._ops._softmax import edge_softmax, segment_softmax
from graphrt._ops._spmm import spmm

__all__ = [
    "dot_attention",
    "edge_softmax",
    "gat_attention",
    "gather",
    "gatv2_attention",
    "propagate",
    "scatter",
    "sddmm",
    "segment_reduce",
    "segment_softmax",
    "spmm",
]

tensors.differentiable.update(__all__)
