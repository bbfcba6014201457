"""Minibatches for tasks on nodes, links and whole graphs, made in the background."""

from graphrt.torch._loader._batch import Minibatch, RemoteRows
from graphrt.torch._loader._graphs import GraphLoader
from graphrt.torch._loader._links import LinkLoader
from graphrt.torch._loader._nodes import NeighborLoader

__all__ = ["GraphLoader", "LinkLoader", "Minibatch", "NeighborLoader", "RemoteRows"]
