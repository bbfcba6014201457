"""The derived functions, under names that can be imported and that type checkers know."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphrt._ops import *
else:
    from graphrt.torch._binding import FUNCTIONS

    globals().update(FUNCTIONS)
    __all__ = list(FUNCTIONS)
