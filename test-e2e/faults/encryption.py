"""Upstream and the candidate encrypt for one another, on one etcd."""

from __future__ import annotations

import base64
import json
import tempfile
import urllib.request
from pathlib import Path

from api import Api, Object, require, version
from fleet import exchange
from rig import Rig

# A resource for each provider, with the length of its key.
ENCRYPTED: dict[str, tuple[str, int, Object]] = {
    "secrets": ("aesgcm", 32, {"stringData": {"word": "example"}}),
    "configmaps": ("aescbc", 24, {"data": {"word": "example"}}),
    "serviceaccounts": ("secretbox", 32, {}),
}


def _configuration(*key_names: str) -> Object:
    def entry(resource: str, provider: str, length: int) -> Object:
        keys = [{"name": name, "secret": base64.b64encode(name.encode().ljust(length)).decode()} for name in key_names]
        return {"resources": [resource], "providers": [{provider: {"keys": keys}}]}

    resources = [entry(resource, provider, length) for resource, (provider, length, _) in ENCRYPTED.items()]
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}


def _stored(api: Api, key: str) -> bytes:
    etcd = api.server.etcd
    assert etcd
    question = json.dumps({"key": base64.b64encode(key.encode()).decode()}).encode()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{etcd.url}/v3/kv/range", question
    ) as answer:
        return base64.b64decode(json.load(answer)["kvs"][0]["value"])


def mixed(rig: Rig) -> str:
    """Each server writes with another key, as in the middle of a rotation."""
    with tempfile.TemporaryDirectory() as folder:
        flags = []
        for names in (("first", "second"), ("second", "first")):
            (file := Path(folder, names[0])).write_text(json.dumps(_configuration(*names)))
            flags.append([f"--encryption-provider-config={file}"])
        upstream, candidate = rig.mixed_with(*flags)
    for one, other, other_key in ((upstream, candidate, "second"), (candidate, upstream, "first")):
        namespace = one.namespace()
        for resource, (provider, _, content) in ENCRYPTED.items():
            collection = f"/api/v1/namespaces/{namespace}/{resource}"
            exchange(one, other, collection, content)
            created = one.ok("POST", collection, content | {"metadata": {"name": "rotated"}})
            rewritten = other.ok("PUT", f"{collection}/rotated", created)
            require(version(rewritten) > version(created), f"an unchanged update left {resource} under its old key")
            value = _stored(other, f"/registry/{resource}/{namespace}/rotated")
            is_encrypted = value.startswith(f"k8s:enc:{provider}:v1:{other_key}:".encode()) and b"rotated" not in value
            require(is_encrypted, f"{resource} are stored as {value[:40]!r}")
            require(other.ok("PUT", f"{collection}/rotated", rewritten) == rewritten, f"{resource} are written twice")
    return f"{len(ENCRYPTED)} providers, both ways, with a change of key"
