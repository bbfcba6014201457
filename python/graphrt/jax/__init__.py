"""Message passing for JAX, under every transformation.

The functions have the names and the semantics of graphrt's own. A Graph is static: close over it,
or name it in ``static_argnums``. An `Edges` is traced, for graphs that change from step to step.
`seed` is an int, a JAX integer or a PRNG key, and may be traced.
"""

import sys

from graphrt import _ops, _pickles
from graphrt.jax._edges import Edges
from graphrt.jax._functions import *
from graphrt.jax._padding import pad

__all__ = ["Edges", "pad"]
__all__ += _ops.__all__

_pickles.redirect(__name__, ("_attention", "_message"), sys.modules[__name__])
