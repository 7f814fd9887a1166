"""Several local nodes as one cluster, for trying replicas and failures."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from es_dedup.server.node import LocalNode, claim_port, secret_loopback
from es_dedup.server.state import LOOPBACK


class LocalCluster:
    """`size` nodes on free loopback ports, with their data under `home`; they run inside `with`.

    Each of `nodes` can be killed and started again, and keeps its port.
    """

    def __init__(
        self,
        home: str | Path,
        size: int = 3,
        *,
        version: str | None = None,
        heap: str = "512m",
        settings: Mapping[str, object] | None = None,
    ) -> None:
        host = secret_loopback()
        with ExitStack() as claims:  # Held together, so that no port is given twice.
            http_ports, transport_ports = (
                [claims.enter_context(claim_port(0, each)).getsockname()[1] for _ in range(size)]
                for each in (host, LOOPBACK)
            )
        names = [f"node-{number}" for number in range(size)]
        shared = {
            "discovery.type": "zen",
            "discovery.seed_hosts": [f"{LOOPBACK}:{port}" for port in transport_ports],
            "cluster.initial_cluster_manager_nodes": names,
            **(settings or {}),
        }
        self.urls = [f"http://{host}:{port}" for port in http_ports]
        self.nodes = [
            LocalNode(
                Path(home, name),
                version=version,
                host=host,
                port=http_port,
                heap=heap,
                settings={**shared, "node.name": name, "transport.port": transport_port},
            )
            for name, http_port, transport_port in zip(
                names, http_ports, transport_ports, strict=True
            )
        ]

    def __enter__(self) -> Self:
        # Together, since none is ready until a majority has elected a cluster manager.
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            try:
                list(pool.map(LocalNode.start, self.nodes))
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *exception: object) -> None:
        for node in self.nodes:
            node.stop()
