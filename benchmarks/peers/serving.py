"""The far side of remote.py: one JSON request per line in, one answer per line out."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from workloads.inputs import sample


def serve(operations: Any) -> None:
    """`operations.load` takes a workload; each other method sets up a call, and returns it."""
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request, argument = json.loads(line)
        answer = None
        if request == "load":
            with np.load(Path(sys.argv[1], "graph.npz")) as file:
                operations.load(argument, **file)
        elif request == "result":
            call = getattr(operations, argument)()
            result = call()
            if result is not None:  # Under max, DGL gives -inf for a row without edges.
                answer = np.nan_to_num(sample(np.asarray(result)), neginf=0).tolist()
            del result
        else:
            start = time.perf_counter()
            for _ in range(argument):
                call()
            answer = (time.perf_counter() - start) / argument
        print(json.dumps(answer), file=answers, flush=True)
