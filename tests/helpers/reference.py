"""Naive message passing in float64, which shares nothing with the kernels.

It is written in PyTorch, one group at a time, so that autograd gives the gradients too.
"""

import operator

import numpy as np
import torch

OPS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}


def leaf(x):
    return None if x is None else torch.tensor(x.astype(np.float64), requires_grad=True)


def gradients(out, upstream, leaves):
    total = (out * torch.tensor(upstream.astype(np.float64))).sum()
    for x in leaves:
        total = total + (0 if x is None else x.sum() * 0)
    total.backward()
    return [None if x is None else x.grad.numpy() for x in leaves]


def magnitudes(function, upstream, operands):
    """For each element of each gradient, the sum of its terms' absolute values.

    All the terms of one operand's gradient have one sign when every input is positive.
    """
    leaves = [None if x is None else leaf(np.abs(x)) for x in operands]
    return [
        g if g is None else np.abs(g)
        for g in gradients(function(*leaves), np.abs(upstream), leaves)
    ]


def _aligned(a, b):
    def padded(x):
        return x.reshape(len(x), *[1] * (max(a.ndim, b.ndim) - x.ndim), *x.shape[1:])

    return padded(a), padded(b)


def messages(op, a, b):
    if a is None or b is None:
        return b if a is None else a
    a, b = _aligned(a, b)
    if op == "dot":
        return a * b if a.ndim == 1 else (a * b).sum(-1)
    return OPS[op](a, b)


def reduce_groups(values, group_of, count, reduce, precedence=None):
    """Returns the values and the args. A tie goes to the lowest `precedence`, then position."""
    rows, args = [], np.full((count, *values.shape[1:]), -1)
    for group in range(count):
        members = np.flatnonzero(group_of == group)
        if precedence is not None:
            members = members[np.argsort(precedence[members], kind="stable")]
        own = values[members]
        if reduce == "sum" or not len(members):
            rows.append(own.sum(0))
        elif reduce == "mean":
            rows.append(own.mean(0))
        else:
            # NumPy picks the first of a tie, and the first NaN.
            best = getattr(np, f"arg{reduce}")(own.detach().numpy(), axis=0)
            rows.append(own.gather(0, torch.tensor(best)[None])[0])
            args[group] = members[best]
    return (torch.stack(rows) if rows else values[:0]), args


def spmm(edges, x, w, op, reduce):
    sent = messages(op, None if x is None else x[edges.src], w)
    return reduce_groups(sent, edges.dst, edges.num_dst, reduce, edges.src)


def sddmm(edges, lhs, rhs, op, lhs_on, rhs_on):
    return messages(op, lhs[edges.ids(lhs_on)], None if rhs is None else rhs[edges.ids(rhs_on)])


def softmax(logits, group_of):
    out = logits.new_zeros(logits.shape)
    for group in np.unique(group_of):
        members = np.flatnonzero(group_of == group)
        masked = (logits[members] == -np.inf).all(0)
        out[members] = logits[members].masked_fill(masked, 0).softmax(0).masked_fill(masked, 0)
    return out


def _scores_and_values(edges, kind, a, b, c, bias, factor):
    leaky = torch.nn.functional.leaky_relu
    bias = 0 if bias is None else bias
    if kind == "gat":
        return leaky(a[edges.src] + b[edges.dst] + bias, factor), c[edges.src]
    if kind == "gatv2":
        return (leaky(a[edges.src] + b[edges.dst], factor) * c).sum(-1), a[edges.src]
    return (a[edges.dst] * b[edges.src]).sum(-1) * factor + bias, c[edges.src]


def attention(edges, kind, a, b, c, bias, factor, keep=1.0):
    """The arrays are in the order of the function's own; `factor` is its slope or scale."""
    scores, values = _scores_and_values(edges, kind, a, b, c, bias, factor)
    weights = softmax(scores, edges.dst) * keep
    return reduce_groups(weights[..., None] * values, edges.dst, edges.num_dst, "sum")[0]


def softmax_magnitude(weights, upstream, group_of):
    """As `magnitudes`, for the logits: weights * (upstream - the group's mean of upstream)."""
    terms = weights * np.abs(upstream.astype(np.float64))
    means = np.zeros((group_of.max(initial=0) + 1, *terms.shape[1:]))
    np.add.at(means, group_of, terms)
    return terms + weights * means[group_of]


def attention_magnitudes(edges, kind, operands, factor, keep, upstream):
    """As `magnitudes`. The weights stay as they are, since they are not linear."""
    scores, values = _scores_and_values(edges, kind, *map(leaf, operands), factor)
    weights = softmax(scores.detach(), edges.dst).numpy()
    on_edges = np.abs(upstream.astype(np.float64))[edges.dst] * keep.numpy()[..., None]
    of_scores = softmax_magnitude(
        weights, (on_edges * values.detach().abs().numpy()).sum(-1), edges.dst
    )

    def both(*leaves):
        scores, values = _scores_and_values(edges, kind, *leaves, factor)
        return torch.cat([scores[..., None], values], -1)

    finite = [x if x is None else np.nan_to_num(x.astype(np.float64), neginf=1) for x in operands]
    return magnitudes(
        both, np.concatenate([of_scores[..., None], on_edges * weights[..., None]], -1), finite
    )
