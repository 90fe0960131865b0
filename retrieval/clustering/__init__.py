"""Groups of like items, found in the neighbour graph without reading any label."""

from retrieval.clustering.run import Cluster, cluster_rows

__all__ = ["Cluster", "cluster_rows"]
