"""Graphs and features that are spread over the ranks of torch.distributed.

Every call that reaches other ranks is collective: all make it, in the same order.
"""

from graphrt.distributed._features import ShardedFeatures
from graphrt.distributed._graph import PartitionedGraph
from graphrt.io._parts import partition

__all__ = ["PartitionedGraph", "ShardedFeatures", "partition"]
