"""torch-scatter's conventions, which pyg-lib shares: any `dim`, broadcast indices, and `out`.

Floats with one index for each slice go to graphrt's kernels as they are. An index for each element
is first turned into that form. Integers and products are PyTorch's.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import graphrt.torch as gt

from ._host import let_script_call

_REDUCERS = {"sum": "sum", "add": "sum", "mean": "mean", "min": "min", "max": "max", "mul": "mul"}


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expand an index to the shape of `other`. One with a single axis lies along `dim`."""
    if src.ndim == 1:
        src = src.view(*[1] * (dim % other.ndim), -1 if src.numel() else 0)
    return src.view(*src.shape, *[1] * (other.ndim - src.ndim)).expand(other.shape)


@dataclasses.dataclass
class _Groups:
    """Some values as rows, each with its group, and the way back to their own shape."""

    rows: Tensor
    index: Tensor
    count: int
    shape: tuple[int, ...]  # Of a result, with `dim` first.
    dim: int
    width: int  # How many groups one entry on `dim` makes.

    def reduced(self, rows: Tensor) -> Tensor:
        return rows.reshape(self.shape).movedim(0, self.dim).contiguous()

    def like_src(self, rows: Tensor, src: Tensor) -> Tensor:
        return rows.reshape(src.movedim(self.dim, 0).shape).movedim(0, self.dim).contiguous()

    def sizes(self) -> Tensor:
        """Of the groups, shaped to divide their rows."""
        ones = self.index.new_ones(1).expand(self.index.shape)
        sizes = self.index.new_zeros(self.count).scatter_add(0, self.index, ones)
        return sizes.view(self.count, *[1] * (self.rows.ndim - 1))


def _grouped(src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None) -> _Groups:
    if not -src.ndim <= dim < src.ndim:
        raise IndexError(f"dim must be an axis of src, which has {src.ndim}, got {dim}")
    if index.dtype not in (torch.int64, torch.int32):
        raise TypeError(f"index must be int64 or int32, got {index.dtype}")
    dim %= src.ndim
    if out is not None:
        size = out.size(dim)
    elif size is None:
        size = int(index.max()) + 1 if index.numel() else 0
    rows, full = src.movedim(dim, 0), broadcast(index.long(), src, dim).movedim(dim, 0)
    shape = size, *rows.shape[1:]
    if out is not None and out.movedim(dim, 0).shape != shape:
        raise ValueError(f"out must have the shape of src but for dim, got {tuple(out.shape)}")
    if not rows.numel():
        return _Groups(rows[:0], index.new_zeros(0).long(), size, shape, dim, 1)
    # The index is the same along the last axes, which stay together as rows.
    varying = max((a for a in range(1, src.ndim) if full.size(a) > 1 and full.stride(a)), default=0)
    own = full[(slice(None),) * (varying + 1) + (0,) * (src.ndim - varying - 1)]
    if varying == 0:
        return _Groups(rows, own, size, shape, dim, 1)
    width = math.prod(own.shape[1:])
    places = own.reshape(-1, width) * width + torch.arange(width, device=index.device)
    return _Groups(rows.flatten(0, varying), places.flatten(), size * width, shape, dim, width)


def _by_torch(g: _Groups, rows: Tensor, reduce: str, start: int) -> Tensor:
    index = g.index.view(-1 if len(rows) else 0, *[1] * (rows.ndim - 1)).expand(rows.shape)
    first = rows.new_full((g.count, *rows.shape[1:]), start)
    return first.scatter_reduce(0, index, rows, reduce, include_self=reduce in ("sum", "prod"))


def _sums(g: _Groups, rows: Tensor) -> Tensor:
    return (
        gt.scatter(rows, g.index, g.count)
        if rows.is_floating_point()
        else _by_torch(g, rows, "sum", 0)
    )


def _extremes(g: _Groups, reduce: Any, length: int) -> tuple[Tensor, Tensor]:
    """With each one's place on `dim`, or `length` for an empty group."""
    if g.rows.is_floating_point():
        values, arg = gt.scatter(g.rows, g.index, g.count, reduce, return_arg=True)
    else:
        values = _by_torch(g, g.rows, f"a{reduce}", 0)
        places = torch.arange(len(g.rows), device=values.device).view(
            -1 if len(g.rows) else 0, *[1] * (values.ndim - 1)
        )
        arg = _by_torch(g, places.where(g.rows == values[g.index], len(g.rows)), "amin", -1)
    return g.reduced(values), g.reduced(
        (arg if g.width == 1 else arg // g.width).where(arg >= 0, length)
    )


def _divided(sums: Tensor, counts: Tensor, rounding: str) -> Tensor:
    counts = counts.clamp(min=1)
    if not (sums.is_floating_point() or sums.is_complex()):
        return sums.div(counts, rounding_mode=rounding).to(sums.dtype)
    return (sums.to(torch.promote_types(sums.dtype, torch.float32)) / counts).to(sums.dtype)


def _in_forward_mode() -> bool:
    return getattr(torch.autograd.forward_ad, "_current_level", -1) >= 0


def _scatter(
    reduce: str,
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    size: int | None,
    rounding: str = "floor",
) -> Any:
    g = _grouped(src, index, dim, out, size)
    if reduce in ("min", "max"):
        values, arg = _extremes(g, reduce, src.size(dim))
        if out is None:
            return values, arg
        kept = (arg == src.size(dim)) | (out <= values if reduce == "min" else out >= values)
        return out.copy_(out.where(kept, values)), arg.where(~kept, src.size(dim))
    if reduce == "mul":
        # PyTorch's product would give zeros for the tangent, with no error.
        if src.is_floating_point() and _in_forward_mode():
            raise NotImplementedError(
                "scatter_mul has no forward-mode derivative; use reverse mode"
            )
        products = g.reduced(_by_torch(g, g.rows, "prod", 1))
        return products if out is None else out.mul_(products)
    if reduce == "mean" and out is None and src.is_floating_point():
        return g.reduced(gt.scatter(g.rows, g.index, g.count, "mean"))
    sums = _sums(g, g.rows)
    if reduce == "sum":
        return g.reduced(sums) if out is None else out.add_(g.reduced(sums))
    total = g.reduced(sums) if out is None else out + g.reduced(sums)
    means = _divided(total, g.reduced(g.sizes().expand(sums.shape)), rounding)
    return means if out is None else out.copy_(means)


def _coo(reduce: str, src: Tensor, index: Tensor, out: Tensor | None, size: int | None) -> Any:
    return _scatter(reduce, src, index, index.ndim - 1, out, size, "trunc")


def _group_of_each(indptr: Tensor, length: int) -> Tensor:
    """From 1. An entry that is in no segment has 0, or the length of a row of `indptr`."""
    places = torch.arange(length, device=indptr.device).expand(*indptr.shape[:-1], length)
    is_sound = (indptr.diff() >= 0).all() & (indptr >= 0).all() & (indptr <= length).all()
    if torch.compiler.is_compiling():
        torch._assert_async(is_sound, "indptr must rise within the entries")
    elif not is_sound:
        raise ValueError(f"indptr must rise within the {length} entries")
    return torch.searchsorted(indptr.contiguous(), places.contiguous(), right=True)


def _csr(reduce: Any, src: Tensor, indptr: Tensor, out: Tensor | None) -> Any:
    dim, count = indptr.ndim - 1, max(indptr.size(-1) - 1, 0)
    length, picks = src.size(dim), reduce in ("min", "max")
    is_one_row = indptr.numel() == indptr.size(-1) > 0
    if is_one_row and src.is_floating_point() and not torch.compiler.is_compiling():
        first, last = int(indptr.flatten()[0]), int(indptr.flatten()[-1])
        if not 0 <= first <= last <= length:
            raise ValueError(f"indptr must rise within the {length} entries of src")
        rows = src.movedim(dim, 0)
        rows = rows if last - first == length else rows[first:last]
        made = gt.segment_reduce(rows, indptr.flatten() - first, reduce, return_arg=picks)
        made = [made[0], (made[1] + first).where(made[1] >= 0, length)] if picks else [made]
        made = [x.movedim(0, dim).contiguous() for x in made]
    else:
        made = _scatter(reduce, src, _group_of_each(indptr, length), dim, None, count + 2, "trunc")
        made = [x.narrow(dim, 1, count).contiguous() for x in (made if picks else [made])]
    values = made[0] if out is None else out.copy_(made[0])
    return (values, made[1]) if picks else values


def _values(how: Callable[..., Any], reduce: str, *arguments: Any) -> Tensor:
    if reduce not in _REDUCERS or (reduce == "mul" and how is not _scatter):
        raise ValueError(f"reduce must be sum, mean, min or max, or in scatter mul, got {reduce!r}")
    made = how(_REDUCERS[reduce], *arguments)
    values: Tensor = made[0] if isinstance(made, tuple) else made
    return values


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce each entry of `src` into the place on `dim` that `index` names."""
    if reduce in ("min", "max") and out is None and src.is_floating_point():  # It needs no arg.
        g, how = _grouped(src, index, dim, out, dim_size), reduce
        return g.reduced(gt.scatter(g.rows, g.index, g.count, how))  # type: ignore[call-overload]
    return _values(_scatter, reduce, src, index, dim, out, dim_size)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """The same along the last axis of `index`, which need not be sorted here."""
    return _values(_coo, reduce, src, index, out, dim_size)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduce the entries between each two offsets. `out` is overwritten."""
    return _values(_csr, reduce, src, indptr, out)


def _named(reduce: str) -> tuple[Callable[..., Any], ...]:
    """The three functions for one reducer. Under min and max, each also gives the arg."""

    def by_index(
        src: Tensor,
        index: Tensor,
        dim: int = -1,
        out: Tensor | None = None,
        dim_size: int | None = None,
    ) -> Any:
        return _scatter(reduce, src, index, dim, out, dim_size)

    def by_coo(
        src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
    ) -> Any:
        return _coo(reduce, src, index, out, dim_size)

    def by_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Any:
        return _csr(reduce, src, indptr, out)

    names = f"scatter_{reduce}", f"segment_{reduce}_coo", f"segment_{reduce}_csr"
    for name, function in zip(names, (by_index, by_coo, by_csr), strict=True):
        function.__name__ = function.__qualname__ = name  # So that it can be pickled.
        function.__annotations__["return"] = (
            "tuple[Tensor, Tensor]" if reduce in ("min", "max") else "Tensor"
        )
    return by_index, by_coo, by_csr


scatter_sum, segment_sum_coo, segment_sum_csr = _named("sum")
scatter_mean, segment_mean_coo, segment_mean_csr = _named("mean")
scatter_min, segment_min_coo, segment_min_csr = _named("min")
scatter_max, segment_max_coo, segment_max_csr = _named("max")
scatter_add, segment_add_coo, segment_add_csr = scatter_sum, segment_sum_coo, segment_sum_csr
scatter_mul = _named("mul")[0]


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Give each entry of `index` the entry of `src` that it names, along its last axis."""
    dim = index.ndim - 1
    if dim == 0 and src.is_floating_point():
        values: Tensor = gt.gather(src, index)
    else:
        shape = *src.shape[:dim], index.size(dim), *src.shape[dim + 1 :]
        values = src.gather(
            dim, index.view(*index.shape, *[1] * (src.ndim - dim - 1)).expand(shape)
        )
    return values if out is None else out.copy_(values)


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeat each entry of `src` over its segment. What is in none keeps `out`, or is 0."""
    dim = indptr.ndim - 1
    length = out.size(dim) if out is not None else int(indptr.max()) if indptr.numel() else 0
    groups = _group_of_each(indptr, length)
    if src.size(dim) != max(indptr.size(-1) - 1, 0):
        raise ValueError(f"src must have an entry for each segment, got {src.size(dim)}")
    values = gather_coo(
        torch.nn.functional.pad(src, (0, 0) * (src.ndim - dim - 1) + (1, 1)), groups
    )
    if out is None:
        return values
    return out.copy_(
        values.where(broadcast((groups > 0) & (groups <= src.size(dim)), out, dim), out)
    )


def _from_greatest(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None
) -> tuple[_Groups, Tensor, Tensor]:
    """The groups, each one's greatest finite value or 0, and the rows less that."""
    if not src.is_floating_point():
        raise ValueError(f"src must hold floats, got {src.dtype}")
    g = _grouped(src, index, dim, out, size)
    greatest = gt.scatter(g.rows.detach(), g.index, g.count, "max").nan_to_num(0, 0, 0)
    return g, greatest, g.rows - gt.gather(greatest, g.index)


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """A softmax within each group."""
    g, _, shifted = _from_greatest(src, index, dim, None, dim_size)
    powers = shifted.exp()
    return g.like_src(powers / gt.gather(_sums(g, powers), g.index), src)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """Its logarithm."""
    g, _, shifted = _from_greatest(src, index, dim, None, dim_size)
    return g.like_src(shifted - gt.gather((_sums(g, shifted.exp()) + eps).log(), g.index), src)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The log of each group's sum of exponentials, with `out` as one more term; 0 for none."""
    g, greatest, shifted = _from_greatest(src, index, dim, out, dim_size)
    sums = _sums(g, shifted.exp())
    is_empty = g.reduced(sums == 0)
    values = g.reduced((sums.where(sums != 0, 1) + eps).log() + greatest)
    if out is None:
        return values.masked_fill(is_empty, 0)
    return out.copy_(out.where(is_empty, torch.logaddexp(out.clone(), values)))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Each group's standard deviation. `out` is added to its sum of squares."""
    g = _grouped(src if src.is_floating_point() else src.float(), index, dim, out, dim_size)
    squares = _sums(
        g, (g.rows - gt.gather(gt.scatter(g.rows, g.index, g.count, "mean"), g.index)).square()
    )
    counts = g.reduced((g.sizes() - int(unbiased)).clamp(min=1).expand(squares.shape))
    total = g.reduced(squares) if out is None else out.add_(g.reduced(squares))
    variance = (total / (counts.to(torch.promote_types(total.dtype, torch.float32)) + 1e-6)).to(
        total.dtype
    )
    # The root has no derivative at 0, and would give NaN to every group of one.
    return variance.where(variance != 0, 1).sqrt().where(variance != 0, 0)


__all__ = [
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]

let_script_call(*{globals()[name] for name in __all__})
