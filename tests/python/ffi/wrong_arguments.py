"""Calls every registered function with generated arguments: wrong_arguments.py SEED ROUNDS.

Some change settings or write files, so it runs as a process of its own, in a scratch folder.
It prints each name first, so the last one printed is the one that crashed.
"""

import os
import sys

import numpy as np

import graphrt as grt

ALLOWED = TypeError, ValueError, IndexError, BufferError, MemoryError, OSError, RuntimeError
WORDS = "sum max mean mul div dot copy src dst edge reflect cpu cuda:0 float32 int4 in rcm"


def pool():
    g = grt.Graph([0, 1, 2], [1, 2, 2])
    arrays = [np.ones(shape) for shape in [3, (3, 2), (3, 2, 2), (3, 0), (), (2, 2), (3, 2, 2)]]
    arrays += [np.array(ids, int) for ids in ([0, 1, 3], [2, 0, 1], [], [-1, 0, 2**62])]
    arrays += [np.ones((3, 2), "e")[::-1], np.ones(3, bool), grt.zeros(3, "int4"), g.prepare()]
    numbers = [None, True, False, 0, 1, -1, 3, 2**62, -(2**63), 0.5, np.nan]
    graphs = [g, grt.Graph([], []), grt.Graph([2], [0], (3, 1))]
    lists = [(), (1, 1), (2**62, 0), arrays[:3], graphs, [("a", arrays[0])], [None]]
    calls = [lambda *_: None, lambda *_: 0, lambda *_: 2**40]
    return [*arrays, *numbers, *graphs, *lists, *calls, *WORDS.split(), b"", b"file", "\0"]


def abuse(function, values, rng, rounds):
    parameters = repr(function).partition("(")[2].rstrip(")>").split(", ")
    args = [None] * len(parameters)
    for _ in range(rounds):
        at = rng.integers(len(args))
        try:
            function(*args)
        except ALLOWED as error:
            # Mending the argument that is blamed gets past conversion, to the checks behind it.
            blamed = [i for i, p in enumerate(parameters) if f"argument '{p}'" in str(error)]
            at = blamed[0] if blamed else at
        args[at] = values[rng.integers(len(values))]


if __name__ == "__main__":
    seed, rounds = map(int, sys.argv[1:])
    rng = np.random.default_rng(seed)
    for name in grt.list_funcs():
        print(name, flush=True)
        values = pool()
        if "shared" in name:  # Other processes see these names.
            values = [f"{v}-{os.getpid()}" if isinstance(v, str) else v for v in values]
        abuse(grt.get_func(name), values, rng, rounds)
    grt.set_num_threads(2)
    assert grt.spmm(grt.Graph([0, 1, 2], [1, 2, 2]), np.ones(3)).tolist() == [0, 1, 2]
