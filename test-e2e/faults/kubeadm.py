"""The candidate starts with the flags and certificates that kubeadm makes."""

from __future__ import annotations

import http.client
import json
import os
import ssl
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import yaml  # type: ignore[import-untyped]

from api import require
from rig import Rig
from servers import SERVICE_RANGE, Process, free_port, reference


def _flags(folder: Path, port: int, etcd_port: int) -> list[str]:
    """Has kubeadm make its certificates in the folder, and returns the flags in its manifest of the API server."""
    version = "kubeadm.k8s.io/v1beta4"
    # kubeadm refuses to advertise loopback. This address is for documentation, and nothing is sent to it.
    node = {"apiVersion": version, "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": "192.0.2.1", "bindPort": port},
            "nodeRegistration": {"name": "localhost", "criSocket": f"unix://{folder}/none.sock"}}  # fmt: skip
    own = {"bind-address": "127.0.0.1", "etcd-servers": f"https://127.0.0.1:{etcd_port}"}
    cluster = {"apiVersion": version, "kind": "ClusterConfiguration", "kubernetesVersion": "v1.34.3",
               "certificatesDir": str(folder), "networking": {"serviceSubnet": SERVICE_RANGE},
               "apiServer": {"extraArgs": [{"name": name, "value": value} for name, value in own.items()]}}  # fmt: skip
    (config := folder / "kubeadm.yaml").write_text(yaml.safe_dump_all([node, cluster]))
    environment = os.environ | {"KUBEADM_INIT_DRYRUN_DIR": str(folder)}
    for phase in (["certs", "all"], ["control-plane", "apiserver", "--dry-run"]):
        argv = [str(reference("kubeadm")), "init", "phase", *phase, f"--config={config}"]
        done = subprocess.run(argv, env=environment, capture_output=True, text=True, check=False)
        require(done.returncode == 0, f"kubeadm: {done.stderr}")
    manifest = yaml.safe_load(next(folder.rglob("kube-apiserver.yaml")).read_text())
    return list(manifest["spec"]["containers"][0]["command"][1:])


def _etcd(folder: Path, port: int) -> Process:
    """An etcd that demands a client certificate."""
    url, peer, keys = f"https://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}", folder / "etcd"
    argv = [
        os.environ.get("ETCD") or reference("etcd"), f"--data-dir={folder}/data", f"--initial-cluster=default={peer}",
        f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
        f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}", "--client-cert-auth",
        f"--cert-file={keys}/server.crt", f"--key-file={keys}/server.key", f"--trusted-ca-file={keys}/ca.crt",
    ]  # fmt: skip
    return Process(argv, folder / "etcd.log")


def _ask(folder: Path, port: int, client: str, headers: dict[str, str]) -> str:
    """Whom the server takes a client with one of kubeadm's certificates for."""
    tls = ssl.create_default_context(cafile=folder / "ca.crt")
    tls.load_cert_chain(folder / f"{client}.crt", folder / f"{client}.key")
    with closing(http.client.HTTPSConnection("localhost", port, context=tls, timeout=30)) as connection:
        path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
        connection.request("POST", path, "{}", headers | {"Content-Type": "application/json"})
        answer = connection.getresponse()
        return json.load(answer)["status"]["userInfo"]["username"] if answer.status == 201 else ""


def starts(rig: Rig) -> str:
    rig.close()
    with tempfile.TemporaryDirectory() as name:
        folder, port, etcd_port = Path(name), free_port(), free_port()
        flags = _flags(folder, port, etcd_port)
        with _etcd(folder, etcd_port), Process([rig.binary, *flags], folder / "log") as server:
            kubelet_client = "kube-apiserver-kubelet-client"
            server.wait_until(lambda: _ask(folder, port, "apiserver-kubelet-client", {}) == kubelet_client)
            proxied = _ask(folder, port, "front-proxy-client", {"X-Remote-User": "ann"})
            require(proxied == "ann", f"the front proxy's user is taken for {proxied!r}")
            require("no effect" not in server.log.read_text(), "a flag has no effect")
    return f"{len(flags)} flags, with etcd behind TLS"
