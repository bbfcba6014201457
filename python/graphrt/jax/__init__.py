"""Message passing for JAX, under jit, grad and vmap.

The functions have the names and the semantics of graphrt's own. A Graph is static: close over it,
or name it in ``static_argnums``.
`seed` is an int, a JAX integer or a PRNG key, and may be traced.
"""

import sys
from typing import TYPE_CHECKING

from graphrt import _ops, _pickles

if TYPE_CHECKING:
    from graphrt._ops import *
else:
    from graphrt.jax._binding import FUNCTIONS

    globals().update(FUNCTIONS)
    __all__ = list(_ops.__all__)

_pickles.redirect(__name__, ("_attention", "_message"), sys.modules[__name__])
