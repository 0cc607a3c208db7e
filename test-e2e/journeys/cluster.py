"""The server under test, and the real client programs that a user points at it."""

from __future__ import annotations

import functools
import http.client
import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import servers
from harness import Failure, Json, Options, check, eventually, patience

reference = functools.cache(servers.reference)
MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}


class Server(servers.ApiServer):
    """An API server whose start and requests have short time limits."""

    def wait_ready(self) -> float:
        limit = 90 if self.binary.parent == reference().parent or self.ready_path == "/healthz" else 20
        return self.process.wait_until(lambda: self.request("GET", self.ready_path)[0] == 200, limit)

    def __exit__(self, *_: object) -> None:
        if (code := self.process.child.poll()) is not None:
            print(f"-- the server ended with exit code {code}: {self.process.log.read_text(errors='replace')[-1000:]}")
        super().__exit__()

    def connect(self, timeout: float = 30) -> http.client.HTTPSConnection:
        return super().connect(min(timeout, patience.seconds, 10))

    def attempt(self, method: str, path: str, body: Json = None, **more: Json) -> tuple[int, Json]:
        """The status code and the decoded body of one request."""
        try:
            status, _, raw = self.request(method, path, body, MERGE_PATCH if method == "PATCH" else None, **more)
        except TimeoutError:
            raise patience.timed_out(f"{method} {path}") from None
        try:
            return status, json.loads(raw)
        except ValueError:
            return status, raw.decode(errors="replace")

    def call(self, method: str, path: str, body: Json = None, **more: Json) -> Json:
        """A request that must succeed. PATCH is a merge patch."""
        status, answer = self.attempt(method, path, body, **more)
        if status >= 300:
            raise Failure(f"{method} {path}: {status} {answer.get('message') if isinstance(answer, dict) else answer}")
        return answer

    def get(self, path: str) -> Json:
        return self.call("GET", path)

    def items(self, path: str) -> list[Json]:
        return self.get(path)["items"] or []

    def gone(self, path: str) -> bool:
        return self.attempt("GET", path)[0] == 404

    def namespace(self, name: str) -> None:
        """Sees to a namespace and to the service account that pods need when no controller runs."""
        self.attempt("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self.attempt("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})


def candidate(options: Options, flags: Sequence[str] = ()) -> Server:
    if options.upstream:
        return Server(reference(), flags)
    binary = Path(options.candidate).resolve() if options.candidate else servers.built("kube-apiserver")
    return Server(binary, flags, embedded=not options.etcd)


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str


class Running:
    """A client command in its own process group, with its output in files."""

    def __init__(self, argv: list[str], env: dict[str, str], cwd: Path, stdin: bytes) -> None:
        self.label = shlex.join([Path(argv[0]).name, *argv[1:]])
        self._files = source, out, err = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115
        source.write(stdin)
        source.seek(0)
        self.child = subprocess.Popen(argv, stdin=source, stdout=out, stderr=err, env=env, cwd=cwd, process_group=0)

    def _text(self, index: int) -> str:
        return os.pread(self._files[index].fileno(), 1 << 25, 0).decode(errors="replace")

    @property
    def out(self) -> str:
        return self._text(1)

    @property
    def err(self) -> str:
        return self._text(2)

    def shows(self, text: str) -> None:
        """Waits until `text` is on standard output or standard error."""
        eventually(f"{text!r} from {self.label}", lambda: self.child.poll() is not None or text in self.out + self.err)
        check(text in self.out + self.err, f"{self.label} ended without {text!r}: {self.out + self.err}")

    def result(self) -> Result:
        try:
            return Result(self.child.wait(patience.seconds), self.out, self.err)
        except subprocess.TimeoutExpired:
            raise patience.timed_out(f"{self.label}: {self.err[-300:]}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.child.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
        for file in self._files:
            file.close()


class Client:
    """A command-line client with a home folder of its own and no settings but the given kubeconfig."""

    def __init__(self, binary: Path, kubeconfig: Path, home: Path, cwd: Path | None = None) -> None:
        self.binary, self.cwd = binary, cwd or home
        self.env = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(home), "KUBECONFIG": str(kubeconfig)}

    def start(self, line: str, stdin: Json = b"", **env: str) -> Running:
        """Starts a command. `stdin` is bytes, text, or an object to send as JSON."""
        if not isinstance(stdin, bytes):
            stdin = (stdin if isinstance(stdin, str) else json.dumps(stdin)).encode()
        return Running([str(self.binary), *shlex.split(line)], self.env | env, self.cwd, stdin)

    def attempt(self, line: str, stdin: Json = b"", **env: str) -> Result:
        with self.start(line, stdin, **env) as running:
            return running.result()

    def __call__(self, line: str, stdin: Json = b"", **env: str) -> str:
        """The standard output of a command that must succeed."""
        result = self.attempt(line, stdin, **env)
        check(result.code == 0, f"`{line}` exited with {result.code}: {result.err or result.out}")
        return result.out.strip()

    def fails(self, line: str, stdin: Json = b"", **env: str) -> str:
        """The standard error of a command that must fail."""
        result = self.attempt(line, stdin, **env)
        check(result.code != 0, f"`{line}` should have failed, but printed {result.out!r}")
        return result.err

    def json(self, line: str, stdin: Json = b"") -> Json:
        return json.loads(self(f"{line} -o json", stdin))


@dataclass
class Cluster:
    api: Server
    kubectl: Client


@contextmanager
def cluster(options: Options, files: Path, flags: Sequence[str] = ()) -> Iterator[Cluster]:
    """The candidate, and upstream's kubectl with `files` as its working folder."""
    with candidate(options, flags) as api:
        api.namespace("default")
        yield Cluster(api, Client(reference("kubectl"), api.kubeconfig, api.folder, files))
