"""The derived functions, under names that can be imported. Their types are in the stub."""

from graphrt.torch._binding import FUNCTIONS

globals().update(FUNCTIONS)
__all__ = list(FUNCTIONS)
