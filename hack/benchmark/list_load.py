"""Workloads on a server that holds 10,000 pods (times the scale), in 100 shards on 100 nodes."""

from __future__ import annotations

import time
from typing import Any

from bench import Bench, Result, check_pod, require
from generator import Job
from meter import with_parts

# What an informer asks for, and what upstream answers from its cache whatever the version of etcd.
CACHED = "resourceVersion=0"
SHARD = 7
BY_LABEL, BY_NODE = f"labelSelector=shard%3Ds{SHARD:07}", f"fieldSelector=spec.nodeName%3Dnode-{SHARD:07}"


def _keys(bench: Bench, query: str = "") -> range:
    total = bench.scaled(10_000, least=100)
    return range(SHARD, total, 100) if "Selector" in query else range(total)


def _populated(bench: Bench) -> str:
    pods = bench.pods("lists", len(_keys(bench)))
    last = len(_keys(bench)) - 1
    cached = f"{pods}?{CACHED}&fieldSelector=metadata.name%3Dpod-{last:07}"
    bench.eventually(lambda: require(bench.get(cached)["items"], "the last pod is not listed"))
    return pods


def _check_shard(bench: Bench, pods: str, query: str) -> None:
    items, keys = bench.get(f"{pods}?{query}")["items"], _keys(bench, query)
    require(len(items) == len(keys), f"{query} gave {len(items)} pods, not {len(keys)}")
    check_pod(items[-1], keys[-1])


def _job(bench: Bench, query: str, count: int, **options: Any) -> Job:
    keys = _keys(bench, query)
    return Job("GET", f"{_populated(bench)}?{query}", count, stamps=(len(keys), sum(keys)), **options)


def _repeats(bench: Bench, count: int) -> int:
    """A list already grows with the scale, so a large scale repeats it less often."""
    return max(3, round(count / max(1, bench.scale)))


def loaded(bench: Bench) -> Result:
    _populated(bench)
    time.sleep(2)
    return Result(bench.meter.rss() | bench.meter.disk())


def listing(bench: Bench, query: str = CACHED, count: int = 6, in_flight: int = 1, protobuf: bool = False) -> Result:
    pods = _populated(bench)
    bench.eventually(lambda: _check_shard(bench, pods, f"{CACHED}&{BY_LABEL}"))
    mode = "paged" if "limit=" in query else "plain"
    return bench.timed(_job(bench, query, _repeats(bench, count), in_flight=in_flight, protobuf=protobuf, mode=mode))


def paged(bench: Bench, protobuf: bool = False) -> Result:
    require(len(bench.get(f"{_populated(bench)}?limit=50")["items"]) == 50, "the server ignores limit")
    return listing(bench, "limit=500", count=4, protobuf=protobuf)


def concurrent(bench: Bench) -> Result:
    return bench.timed(_job(bench, CACHED, 20, in_flight=20))


def restart(bench: Bench) -> Result:
    """From kill -9 of everything until the server is ready and can answer a question about all the pods."""
    pods, server = _populated(bench), bench.server
    for process in bench.meter.processes.values():
        process.stop()
    started = time.monotonic()
    if etcd := server.etcd:
        etcd.process.start()
        etcd.process.wait_until(etcd.is_healthy, bench.patience)
    server.process.start()
    server.process.wait_until(lambda: server.request("GET", "/readyz")[0] == 200, bench.patience)
    ready = time.monotonic() - started
    bench.eventually(lambda: _check_shard(bench, pods, f"{CACHED}&{BY_LABEL}"))
    metrics = {"seconds": time.monotonic() - started, "ready_seconds": ready}
    metrics |= with_parts("cpu_ms", bench.meter.cpu(), 1e3) | bench.meter.rss()
    bench.drive(_job(bench, CACHED, 1, in_flight=1))
    return Result(metrics)
