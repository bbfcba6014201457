"""A stand-in for pyg-lib, on graphrt. graphrt's docs/stand-ins.md lists the differences."""

import torch

import graphrt

from . import _host, _operators, ops, partition, sampler

#: The release whose behaviour it follows, and the graphrt that it runs on.
__version__, __graphrt__ = "0.9.0", graphrt.__version__

_host.announce(__name__)
_host.let_pyg_import()
_operators.define()


def cuda_version() -> int:
    """That of PyTorch, as CUDA numbers it, or -1 if graphrt cannot use a GPU."""
    if not (torch.version.cuda and graphrt.cuda.is_available()):
        return -1
    major, minor = map(int, torch.version.cuda.split(".")[:2])
    return 1000 * major + 10 * minor


__all__ = ["cuda_version", "ops", "partition", "sampler"]
