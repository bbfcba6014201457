"""Each differentiable function, written densely with a framework's own operations.

`xp` is torch or jax.numpy. It shares no code with graphrt, and any transformation takes it.
"""

import numpy as np

import graphrt as grt


class Plain:
    def __init__(self, xp, array):
        self.xp, self.array = xp, array

    def _ends(self, g):
        src, dst = map(np.asarray, g.edges())
        return {"src": src, "dst": dst, "edge": np.arange(len(src))}

    def _members(self, index, size, ndim):
        """(groups, rows, 1, ...): whether the row is in the group."""
        member = np.arange(size)[:, None] == np.asarray(index)
        return member.reshape(*member.shape, *[1] * (ndim - 1))

    def _take(self, x, index):
        return x[self.array(np.array(index))]

    def _message(self, op, a, b):
        if a is None or b is None:
            return b if a is None else a
        ndim = max(a.ndim, b.ndim)
        a, b = (x.reshape(len(x), *[1] * (ndim - x.ndim), *x.shape[1:]) for x in (a, b))
        if op == "dot":
            return (a * b).sum(-1) if ndim > 1 else a * b
        return {"add": lambda: a + b, "sub": lambda: a - b, "mul": lambda: a * b}.get(
            op, lambda: a / b
        )()

    def scatter(self, x, index, size, reduce="sum"):
        member = self._members(index, size, x.ndim)
        counts, inside = member.sum(1), self.array(member)
        if reduce in ("sum", "mean"):
            total = self.xp.where(inside, x[None], 0).sum(1)
            return total / self.array(np.maximum(counts, 1.0)) if reduce == "mean" else total
        sign = 1 if reduce == "max" else -1
        best = sign * self.xp.amax(self.xp.where(inside, sign * x[None], -1e9), 1)
        return self.xp.where(self.array(counts > 0), best, 0)

    def gather(self, x, index, fill=None):
        rows, known = self._take(x, np.maximum(index, 0)), self.array(np.asarray(index) >= 0)
        return self.xp.where(known.reshape(-1, *[1] * (x.ndim - 1)), rows, fill or 0)

    def segment_reduce(self, x, offsets, reduce="sum"):
        return self.scatter(x, _segment_ids(offsets), len(offsets) - 1, reduce)

    def _softmax(self, x, index, size):
        return self.xp.exp(x) / self._take(self.scatter(self.xp.exp(x), index, size), index)

    def segment_softmax(self, x, offsets):
        return self._softmax(x, _segment_ids(offsets), len(offsets) - 1)

    def edge_softmax(self, g, logits, by="dst"):
        return self._softmax(logits, self._ends(g)[by], max(g.num_src, g.num_dst))

    def sddmm(self, g, lhs, rhs=None, op="dot", lhs_on="src", rhs_on="dst"):
        ends = self._ends(g)
        second = None if rhs is None else self._take(rhs, ends[rhs_on])
        return self._message(op, self._take(lhs, ends[lhs_on]), second)

    def spmm(self, g, x=None, w=None, op="mul", reduce="sum"):
        if isinstance(reduce, list):
            return self.xp.stack([self.spmm(g, x, w, op, one) for one in reduce], 1)
        ends = self._ends(g)
        messages = self._message(op, None if x is None else self._take(x, ends["src"]), w)
        return self.scatter(messages, ends["dst"], g.num_dst, reduce)

    def propagate(self, g, x, w=None, scale=None, self_weight=None, bias=None, activation=None):
        out = self._message("mul", self.spmm(g, x, w), scale)
        if self_weight is not None:
            out = out + self._message("mul", x[: g.num_dst], self_weight)
        out = out if bias is None else out + bias
        return self.xp.where(out > 0, out, 0) if activation else out

    def _attend(self, g, scores, values, dropout=0.0, seed=None):
        weights = self.edge_softmax(g, scores)
        if dropout:
            weights = weights * self.array(_dropout_factors(g, scores.shape[1], dropout, seed))
        return self.spmm(g, values, weights[..., None])

    def _leaky(self, x):
        return self.xp.where(x > 0, x, 0.2 * x)

    def gat_attention(self, g, a_src, a_dst, values, bias=0, **random):
        scores = self._leaky(self.sddmm(g, a_src, a_dst, "add") + bias)
        return self._attend(g, scores, values, **random)

    def gatv2_attention(self, g, x_src, x_dst, attn, **random):
        scores = (self._leaky(self.sddmm(g, x_src, x_dst, "add")) * attn).sum(-1)
        return self._attend(g, scores, x_src, **random)

    def dot_attention(self, g, q, k, v, bias=0, **random):
        return self._attend(g, self.sddmm(g, k, q) / q.shape[2] ** 0.5 + bias, v, **random)


def _segment_ids(offsets):
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def _dropout_factors(g, heads, dropout, seed):
    """Which edges a seed drops, read off a graph in which each has a node to itself."""
    ids, ones = np.arange(g.num_edges), np.ones((g.num_edges, heads))
    alone = grt.Graph(ids, ids, g.num_edges)
    return grt.gat_attention(alone, ones, ones, ones[..., None], dropout=dropout, seed=seed)[..., 0]
