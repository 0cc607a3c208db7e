"""Builds the Rust crate in `generator/` and runs one job through its `loadgen` program."""

from __future__ import annotations

import functools
import json
import os
import subprocess
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from meter import Meter, Metrics, with_parts
from servers import ApiServer

JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"
# Work that a server puts off until after its answer is still charged to the load.
AFTERMATH_SECONDS = 0.1


class Wrong(Exception):
    """The server did not do what the workload needs."""


@dataclass(frozen=True)
class Watch:
    path: str
    watchers: int
    window: int


@dataclass(frozen=True)
class Job:
    """The fields, and the `<<key>>` placeholders in path, body and contains, are described in `plan.rs`."""

    method: str
    path: str
    count: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    protobuf: bool = False
    mode: Literal["plain", "rewrite", "paged"] = "plain"
    first: int = 0
    keys: int | None = None
    in_flight: int = 32
    watch: Watch | None = None
    status: int = 200
    min_bytes: int = 0
    contains: tuple[str, ...] = ()
    stamps: tuple[int, int] | None = None


@functools.cache
def program(name: str) -> Path:
    target = Path(os.environ.get("KEELSON_LOAD_CACHE", Path.home() / ".cache/keelson-load"))
    command = ["cargo", "build", "--quiet", "--release", "--locked", f"--target-dir={target}"]
    subprocess.run(command, cwd=Path(__file__).with_name("generator"), check=True)
    return target / "release" / name


def _plan(server: ApiServer, job: Job, seconds: int) -> dict[str, object]:
    plan = asdict(job)
    media_type = PROTOBUF if job.protobuf else JSON
    headers = {"authorization": "Bearer admin-token", "user-agent": "load/1", "accept": media_type}
    if job.method != "GET":
        headers["content-type"] = media_type
    expect = {name: plan.pop(name) for name in ("status", "min_bytes", "contains", "stamps")}
    return plan | {
        "address": f"127.0.0.1:{server.port}", "ca": str(server.ca), "seconds": seconds, "expect": expect,
        "connections": min(job.in_flight, 8), "headers": headers | job.headers, "body": list(job.body),
    }  # fmt: skip


def drive(server: ApiServer, job: Job, seconds: int) -> Metrics:
    """Runs the job and returns its cost. Raises Wrong at the first wrong answer, or after `seconds`."""
    meter = Meter(server)
    with subprocess.Popen([program("loadgen")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def say(line: str) -> str:
            assert child.stdout
            print(line, file=child.stdin, flush=True)
            reply = child.stdout.readline()
            if not reply or reply.startswith('{"error"'):
                raise Wrong(json.loads(reply)["error"] if reply else "the generator crashed")
            return reply

        try:
            say(json.dumps(_plan(server, job, seconds)))
            time.sleep(AFTERMATH_SECONDS)
            meter.reset_peak()
            before = meter.cpu()
            report = json.loads(say("go"))
            time.sleep(AFTERMATH_SECONDS)
            cpu, peak = meter.cpu(since=before), meter.peak()
        finally:
            child.kill()
    operations = report["operations"]
    return with_parts("cpu_us", cpu, 1e6 / operations) | peak | {
        "per_s": operations / report["seconds"], "p50_ms": report["p50_ms"], "p99_ms": report["p99_ms"],
        "bytes": report["bytes_each"],
    }  # fmt: skip
