"""A running server, with the steps that workloads share."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from generator import Job, Wrong, drive
from meter import Meter, Metrics
from objects import POD, Object, encode, filled
from servers import ApiServer

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


@dataclass
class Result:
    metrics: Metrics
    # The job that was timed, for the floor to repeat.
    job: Job | None = None


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Wrong(complaint)


def covers(actual: object, sent: object) -> bool:
    """Whether all that was sent is in the answer; the server may add fields, and items at the end of lists."""
    if isinstance(sent, dict):
        return isinstance(actual, dict) and all(covers(actual.get(key), value) for key, value in sent.items())
    if isinstance(sent, list):
        return isinstance(actual, list) and len(actual) >= len(sent) and all(map(covers, actual, sent))
    return actual == sent


def check_pod(pod: Object, key: int) -> None:
    """The pod is whole, and the server did the work of a create: no skipping it for a better score."""
    sent, spec = filled(POD, key), pod["spec"]
    require(covers(pod, {part: sent[part] for part in ("metadata", "spec")}), f"pod {key} differs from what was sent")
    require(spec.get("dnsPolicy") and pod.get("status", {}).get("qosClass"), "the pod has no defaults")
    require(pod["metadata"].get("managedFields"), "the pod has no managedFields")
    require(spec.get("tolerations") and "projected" in spec["volumes"][-1], "default admission did not change the pod")


class Bench:
    def __init__(self, server: ApiServer, scale: float):
        self.server, self.scale, self.meter = server, scale, Meter(server)
        self.patience = round(max(60, 120 * scale))
        self._pods: dict[str, str] = {}

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    def raw(self, method: str, path: str, body: object = None, status: int = 200, **headers: str) -> bytes:
        code, _, answer = self.server.request(method, path, body, {"User-Agent": "load/1"} | headers)
        require(code == status, f"{method} {path}: {code}: {answer[:300].decode(errors='replace')}")
        return answer

    def get(self, path: str, **headers: str) -> Object:
        return json.loads(self.raw("GET", path, None, 200, **headers))

    def create(self, path: str, body: Object) -> Object:
        return json.loads(self.raw("POST", path, body, 201))

    def eventually(self, step: Callable[[], object]) -> None:
        """Repeats a step that may rightly fail while a cache or a controller catches up."""
        deadline = time.monotonic() + self.patience / 4
        while True:
            try:
                step()
                return
            except Wrong:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def namespace(self, name: str) -> str:
        """Creates a namespace that accepts pods, and returns its path."""
        self.create("/api/v1/namespaces", {"metadata": {"name": name}})
        self.create(f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        return f"/api/v1/namespaces/{name}"

    def pods(self, namespace: str, count: int) -> str:
        """The path of a collection of pods numbered from 0, created on first use."""
        if namespace not in self._pods:
            path = f"{self.namespace(namespace)}/pods"
            self.drive(Job("POST", path, count, encode(POD), status=201, contains=("pod-<<key>>",)))
            check_pod(self.get(f"{path}/pod-{count - 1:07}"), count - 1)
            self._pods[namespace] = path
        return self._pods[namespace]

    def drive(self, job: Job) -> Metrics:
        return drive(self.server, job, self.patience)

    def timed(self, job: Job) -> Result:
        """Warms up with a tenth of the job, then measures all of it; the operations' numbers run on."""
        warm_up = replace(job, count=max(job.count // 10, job.keys or 1))
        size = self.drive(warm_up)["bytes"]
        job = replace(job, first=job.first + warm_up.count, min_bytes=int(size * 0.9))
        return Result(self.drive(job), job)

    def timed_writes(self, job: Job, collection: str) -> Result:
        """As `timed`, and afterwards the collection must hold the last write to every object."""
        result = self.timed(job)
        assert result.job
        end = result.job.first + result.job.count
        self.require_stamps(collection, range(end - job.keys if job.keys else job.first, end))
        return result

    def require_stamps(self, collection: str, wanted: Iterable[int]) -> None:
        stored = set(map(int, re.findall(rb"stamp-(\d{7})", self.raw("GET", collection))))
        missing = set(wanted) - stored
        require(not missing, f"{len(missing)} acknowledged writes are not in {collection}")
