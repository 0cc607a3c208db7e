"""Upstream's controller manager and scheduler, each under its own identity, around the candidate."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from certificates import authority, issue
from cluster import Client, Server, cluster, reference
from harness import Options
from servers import Process

from .nodes import Nodes


@dataclass
class Plane:
    api: Server
    kubectl: Client
    nodes: Nodes
    folder: Path
    programs: dict[str, Process]


def write_kubeconfig(api: Server, folder: Path, name: str) -> Path:
    """A kubeconfig that signs in with NAME.crt and NAME.key from `folder`."""
    user = {"client-certificate": str(folder / f"{name}.crt"), "client-key": str(folder / f"{name}.key")}
    config = json.loads(api.kubeconfig.read_text()) | {"users": [{"name": "admin", "user": user}]}
    config["contexts"] = config["contexts"][:1]
    path = folder / f"{name}.kubeconfig"
    path.write_text(json.dumps(config))
    return path


@contextmanager
def plane(options: Options) -> Iterator[Plane]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="controllers-")))
        authority(folder)
        c = stack.enter_context(cluster(options, Path(__file__).parent, [f"--client-ca-file={folder}/ca.crt"]))
        flags = {
            "kube-controller-manager": [
                "--use-service-account-credentials", f"--service-account-private-key-file={c.api.folder}/sa.key",
                f"--root-ca-file={c.api.ca}", f"--cluster-signing-cert-file={folder}/ca.crt",
                f"--cluster-signing-key-file={folder}/ca.key", "--node-monitor-grace-period=1h",
                f"--flex-volume-plugin-dir={folder}/plugins", "--kube-api-qps=200", "--kube-api-burst=300",
            ],
            "kube-scheduler": [],
        }  # fmt: skip
        programs = {}
        for name, own in flags.items():
            issue(folder, name, f"system:{name}")
            common = [f"--kubeconfig={write_kubeconfig(c.api, folder, name)}", "--secure-port=0", "--leader-elect"]
            programs[name] = stack.enter_context(
                Process([reference(name), *common, *own], folder / f"{name}.log", env={})
            )
        nodes = Nodes(c.api)
        stack.callback(nodes.stop)
        yield Plane(c.api, c.kubectl, nodes, folder, programs)
