"""A stand-in for torch-cluster, on graphrt. graphrt's docs/stand-ins.md lists the differences."""

import graphrt

from . import _host
from ._functions import (
    fps,
    graclus_cluster,
    grid_cluster,
    knn,
    knn_graph,
    nearest,
    radius,
    radius_graph,
    random_walk,
)

#: The release whose behaviour it follows, and the graphrt that it runs on.
__version__, __graphrt__ = "1.6.3", graphrt.__version__

_host.announce(__name__)
_host.let_pyg_import()

__all__ = [
    "fps",
    "graclus_cluster",
    "grid_cluster",
    "knn",
    "knn_graph",
    "nearest",
    "radius",
    "radius_graph",
    "random_walk",
]
_host.also_in(__name__, "fps graclus grid knn nearest radius rw")
