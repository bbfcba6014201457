"""Message passing for JAX, under jit, grad and vmap.

The functions have the names and the semantics of graphrt's own. A Graph is static: close over it,
or name it in ``static_argnums``.
"""

from graphrt.jax._attention import dot_attention, gat_attention, gatv2_attention
from graphrt.jax._message import (
    edge_softmax,
    gather,
    scatter,
    sddmm,
    segment_reduce,
    segment_softmax,
    spmm,
)

__all__ = [
    "dot_attention",
    "edge_softmax",
    "gat_attention",
    "gather",
    "gatv2_attention",
    "scatter",
    "sddmm",
    "segment_reduce",
    "segment_softmax",
    "spmm",
]
