"""The built-in functions, such as `u_mul_e` and `sum`. They run as fused kernels."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from dgl.base import missing


class BuiltinFunction:
    """One of these."""

    name: str


class Message(BuiltinFunction):
    """`operands` has each one's place, which is "u", "v" or "e", and its feature."""

    def __init__(self, op: str, operands: Sequence[tuple[str, str]], out_field: str) -> None:
        self.op, self.operands, self.out_field = op, operands, out_field
        self.name = (
            f"copy_{operands[0][0]}" if op == "copy" else f"{operands[0][0]}_{op}_{operands[1][0]}"
        )


class Reducer(BuiltinFunction):
    """Reduces each node's messages to one feature."""

    def __init__(self, name: str, msg: str, out: str) -> None:
        self.name, self.msg_field, self.out_field = name, msg, out


def copy_u(u: str, out: str) -> Message:
    """Send a feature of the source."""
    return Message("copy", [("u", u)], out)


def copy_e(e: str, out: str) -> Message:
    """Send a feature of the edge."""
    return Message("copy", [("e", e)], out)


def _binary(lhs: str, op: str, rhs: str, lhs_field: str, rhs_field: str, out: str) -> Message:
    return Message(op, [(lhs, lhs_field), (rhs, rhs_field)], out)


BINARY = [
    (lhs, op, rhs)
    for lhs, rhs in itertools.permutations("uve", 2)
    for op in ("add", "sub", "mul", "div", "dot")
]
REDUCERS = "sum", "mean", "max", "min"

globals().update({"_".join(parts): functools.partial(_binary, *parts) for parts in BINARY})
globals().update({name: functools.partial(Reducer, name) for name in REDUCERS})

__all__ = ["copy_e", "copy_u", *REDUCERS, *map("_".join, BINARY)]
__getattr__ = missing(__name__)
