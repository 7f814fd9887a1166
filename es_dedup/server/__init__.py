"""A real OpenSearch on this machine, with no Docker and no Java installed (extra `server`)."""

from es_dedup.server.cluster import LocalCluster
from es_dedup.server.distribution import DEFAULT_VERSION, VERSIONS
from es_dedup.server.node import LocalNode
from es_dedup.server.state import Running, running_url

__all__ = ["DEFAULT_VERSION", "VERSIONS", "LocalCluster", "LocalNode", "Running", "running_url"]
