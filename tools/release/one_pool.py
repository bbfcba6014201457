"""Import some libraries in the given order, and check that graphrt shares their OpenMP threads."""

from __future__ import annotations

import importlib
import os
import re
import sys
from pathlib import Path

THREADS = 3


def _work(name: str) -> None:
    import numpy as np

    x = np.random.default_rng(0).random((20_000, 64), np.float32)
    if name == "graphrt":
        import graphrt as grt

        g = grt.Graph(np.arange(400_000) % len(x), np.arange(400_000) // 20)
        np.testing.assert_allclose(grt.spmm(g, x)[0], x[:20].sum(0), rtol=1e-5)
    elif name == "torch":
        import torch

        torch.set_num_threads(THREADS)
        np.testing.assert_allclose(torch.from_numpy(x).exp(), np.exp(x), rtol=1e-5)
    elif name == "sklearn":
        from sklearn.cluster import KMeans

        assert len(set(KMeans(3, n_init=1, max_iter=2).fit_predict(x))) == 3
    else:
        import scipy.linalg

        np.testing.assert_allclose(scipy.linalg.blas.sgemm(1, x.T, x), x.T @ x, rtol=1e-3)


def _runtimes() -> set[str]:
    """PyPI's scikit-learn renames its copy, which so serves it alone, whatever else is loaded."""
    paths = re.findall(r"/\S*/lib[gi]?omp[^/\s]*", Path("/proc/self/maps").read_text())
    return {path for path in paths if "scikit_learn.libs" not in path}


def main(order: list[str]) -> None:
    """Raise if there are two runtimes, or if graphrt starts threads of its own."""
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    for name in order:
        importlib.import_module(
            {"scipy": "scipy.linalg", "sklearn": "sklearn.cluster"}.get(name, name)
        )
    for name in sorted(set(order) - {"graphrt"}, key="torch".__eq__):
        _work(name)
    threads = len(os.listdir("/proc/self/task"))
    _work("graphrt")
    assert len(os.listdir("/proc/self/task")) <= threads, "graphrt started its own threads"
    assert len(_runtimes()) == 1, _runtimes()
    print(f"{', '.join(order)} share {_runtimes().pop()}")


if __name__ == "__main__":
    main(sys.argv[1:])
