"""Admission and conversion webhooks on 127.0.0.1. They keep no state: the URL's path says what to do.

/allow  /deny  /deny-with/CODE  /warn  /crash  /garbage  /slow  /wrong-uid  /bad-patch
/trail/X        appends X to the annotation `trail`
/label/K/V      sets a label
/echo           writes the AdmissionRequest, without its objects, into annotations
/echo-name      denies, with the operation and the presence of both objects in the Status details
/convert        renames spec.size (v1) to spec.count (v2) and back
"""

from __future__ import annotations

import base64
import json
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .model import JSON, Json


def _patched(operations: Json) -> Json:
    return {
        "allowed": True,
        "patchType": "JSONPatch",
        "patch": base64.b64encode(json.dumps(operations).encode()).decode(),
    }


def _with_entries(request: Json, field: str, entries: dict[str, str]) -> Json:
    value = (request["object"]["metadata"].get(field) or {}) | entries
    return _patched([{"op": "add", "path": f"/metadata/{field}", "value": value}])


def _converted(item: Json, api_version: str) -> Json:
    old, new = ("size", "count") if api_version.endswith("/v2") else ("count", "size")
    return item | {
        "apiVersion": api_version,
        "spec": {new if k == old else k: v for k, v in item.get("spec", {}).items()},
    }


def _respond(path: list[str], request: Json) -> Json:
    match path:
        case ["deny"]:
            return {"allowed": False, "status": {"message": "the mock says no"}}
        case ["deny-with", code]:
            return {
                "allowed": False,
                "status": {"code": int(code), "reason": "MockReason", "message": "the mock says no"},
            }
        case ["warn"]:
            return {"allowed": True, "warnings": ["the mock has doubts"]}
        case ["slow"]:
            time.sleep(2)
        case ["wrong-uid"]:
            return {"allowed": True, "uid": "someone-else"}
        case ["bad-patch"]:
            return _patched([{"op": "remove", "path": "/no/such/field"}])
        case ["trail", letter]:
            trail = (request["object"]["metadata"].get("annotations") or {}).get("trail", "")
            return _with_entries(request, "annotations", {"trail": trail + letter})
        case ["label", key, value]:
            return _with_entries(request, "labels", {key: value})
        case ["echo"]:
            seen = request | {key: (request.get(key) or {}).get("apiVersion") for key in ("object", "oldObject")}
            entries = {f"seen/{key}": json.dumps(value, sort_keys=True) for key, value in seen.items() if key != "uid"}
            return _with_entries(request, "annotations", entries)
        case ["echo-name"]:
            parts = [request["operation"], request.get("subResource", "")] + [
                k for k in ("object", "oldObject") if request.get(k)
            ]
            return {"allowed": False, "status": {"code": 403, "details": {"name": " ".join(filter(None, parts))}}}
        case ["convert"]:
            objects = [_converted(item, request["desiredAPIVersion"]) for item in request["objects"]]
            return {"result": {"status": "Success"}, "convertedObjects": objects}
    return {"allowed": True}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def do_POST(self) -> None:
        review = json.loads(self._body())
        path, request = self.path.partition("?")[0].strip("/").split("/"), review.pop("request")
        review["response"] = {"uid": request["uid"]} | _respond(path, request)
        body = b"not a review" if path == ["garbage"] else json.dumps(review).encode()
        self.send_response(500 if path == ["crash"] else 200)
        self.send_header("Content-Type", JSON)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _body(self) -> bytes:
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_) -> None:
        pass  # callers that hang up or send nonsense show up as failed cases


def _certificates(folder: Path) -> None:
    """A CA and a serving certificate signed by it, since some TLS libraries refuse a CA as a server."""
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for command in (
        f"{new} -subj /CN=mock-ca -keyout ca.key -out ca.crt",
        (
            f"{new} -subj /CN=mock -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key "
            "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        ),
        "req -new -key tls.key -subj /O=system:nodes/CN=system:node:node-1 -out node.csr",
        "req -new -key tls.key -subj /O=system:masters/CN=root -out masters.csr",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


@contextmanager
def webhook_mock() -> Iterator[dict[str, str]]:
    """Serves the webhooks, and yields the variables by which cases refer to them and to sample certificates."""
    with tempfile.TemporaryDirectory(prefix="parity-") as name, Server(("127.0.0.1", 0), Handler) as server:
        folder = Path(name)
        _certificates(folder)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        files = {"ca": "ca.crt", "csr": "node.csr", "masters_csr": "masters.csr"}
        variables = {key: base64.b64encode((folder / file).read_bytes()).decode() for key, file in files.items()}
        try:
            yield variables | {"mock": f"https://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()
