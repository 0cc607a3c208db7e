"""Workloads of requests for one object at a time."""

from __future__ import annotations

import re
import time

import wire
from bench import DEFINITIONS, Bench, Result, check_pod, covers, require
from generator import PROTOBUF, Job
from objects import DEPLOYMENT, POD, POD_STATUS, WIDGET, definition, encode, filled

KEYS = 100
STAMPED = ("stamp-<<seq>>",)


def get(bench: Bench, protobuf: bool = False, in_flight: int = 32, count: int = 8000, **headers: str) -> Result:
    path = f"{bench.pods('get', KEYS)}/pod-<<key>>"
    return bench.timed(Job("GET", path, bench.scaled(count), protobuf=protobuf, keys=KEYS, in_flight=in_flight,
                           headers=headers, contains=("pod-<<key>>", "stamp-<<key>>")))  # fmt: skip


def get_as_controller(bench: Bench) -> Result:
    """As a controller does it: a service-account token, RBAC, flow control and protobuf."""
    pod = f"{bench.pods('get', KEYS)}/pod-0000000"
    request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
    bearer = (
        "Bearer " + bench.create("/api/v1/namespaces/get/serviceaccounts/default/token", request)["status"]["token"]
    )
    bench.raw("GET", pod, status=403, Authorization=bearer)
    rbac, reader = "/apis/rbac.authorization.k8s.io/v1/namespaces/get", {"metadata": {"name": "reader"}}
    bench.create(f"{rbac}/roles", reader | {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]})
    bench.create(f"{rbac}/rolebindings", reader | {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "get", "name": "default"}],
    })  # fmt: skip
    bench.eventually(lambda: bench.raw("GET", pod, Authorization=bearer))
    return get(bench, protobuf=True, authorization=bearer)


def update(bench: Bench, protobuf: bool = False) -> Result:
    pods = bench.pods("update-proto" if protobuf else "update", KEYS)
    job = Job("PUT", f"{pods}/pod-<<key>>", bench.scaled(1500), protobuf=protobuf, mode="rewrite", first=KEYS,
              keys=KEYS, contains=STAMPED)  # fmt: skip
    return bench.timed_writes(job, pods)


def patch_status(bench: Bench) -> Result:
    pods = bench.pods("patch", KEYS)
    job = Job("PATCH", f"{pods}/pod-<<key>>/status", bench.scaled(1200), encode(POD_STATUS), first=KEYS, keys=KEYS,
              headers={"content-type": "application/merge-patch+json"}, contains=(*STAMPED, "Running"))  # fmt: skip
    return bench.timed_writes(job, pods)


def apply(bench: Bench) -> Result:
    """Each apply changes the pod template of a Deployment that exists."""
    bench.namespace("apply")
    deployments = "/apis/apps/v1/namespaces/apply/deployments"
    path, headers = f"{deployments}/app-<<key>>?fieldManager=load", {"content-type": "application/apply-patch+yaml"}
    bench.drive(Job("PATCH", path, KEYS, encode(DEPLOYMENT), headers, status=201))
    stored = bench.get(f"{deployments}/app-0000000")
    require(covers(stored, filled(DEPLOYMENT, 0)) and stored["spec"].get("strategy"), "the Deployment is not whole")
    job = Job("PATCH", path, bench.scaled(1000), encode(DEPLOYMENT), headers, first=KEYS, keys=KEYS,
              contains=(*STAMPED, '"Apply"', '"f:template"'))  # fmt: skip
    return bench.timed_writes(job, deployments)


def create(bench: Bench, protobuf: bool = False, in_flight: int = 32, count: int = 2000) -> Result:
    pods = bench.namespace(f"create-{in_flight}{'-proto' * protobuf}") + "/pods"
    body = _protobuf_pod(bench, pods) if protobuf else encode(POD)
    job = Job("POST", pods, bench.scaled(count), body, protobuf=protobuf, in_flight=in_flight, status=201,
              contains=("pod-<<key>>", *STAMPED))  # fmt: skip
    result = bench.timed_writes(job, pods)
    assert result.job
    check_pod(bench.get(f"{pods}/pod-{result.job.first:07}"), result.job.first)
    return result


def _protobuf_pod(bench: Bench, pods: str) -> bytes:
    """The server's own encoding of the pod, from a dry run, with the placeholders put back."""
    digits = {b"<<key>>": b"9999991", b"<<seq>>": b"9999992", b"<<grp>>": b"9999993"}
    placeholders = {value: key for key, value in digits.items()}
    body = re.sub(rb"<<...>>", lambda found: digits[found[0]], encode(POD))
    answer = bench.raw("POST", f"{pods}?dryRun=All", body, 201, Accept=PROTOBUF)
    require(answer.startswith(wire.MAGIC), "the server does not answer in protobuf")
    return re.sub(rb"999999[123]", lambda found: placeholders[found[0]], wire.as_request(answer))


def create_custom(bench: Bench) -> Result:
    bench.namespace("custom")
    bench.create(DEFINITIONS, definition("Widget", "example.com"))
    widgets = "/apis/example.com/v1/namespaces/custom/widgets"
    bench.eventually(lambda: bench.get(widgets))
    settled = time.monotonic() + 5.1
    for broken in ({"minReplicas": 10}, {"stage0": {"image": "a", "mode": "Neither"}}):
        widget = filled(WIDGET, 0)
        bench.raw("POST", widgets, widget | {"spec": widget["spec"] | broken}, 422)
    # Upstream delays every create by 2 s until the definition is 5 s old, which must not count against it.
    time.sleep(max(0, settled - time.monotonic()))
    job = Job("POST", widgets, bench.scaled(1500), encode(WIDGET), status=201, contains=(*STAMPED, '"retries":3'))
    return bench.timed_writes(job, widgets)
