"""Watches each kind through an object's life. The finer points are scenarios."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..library import Base
from ..model import Job, Request
from ..plan import Plan
from ..probe import Probe
from ..subject import SELF_WRITTEN, Subject
from ..tree import lookup

# Deleting these only marks them, because of a finalizer that the server adds.
LINGERING = {
    "Namespace",
    "Job",
    "ReplicationController",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "VolumeAttributesClass",
}


def jobs(plan: Plan) -> Iterator[Job]:
    for base in plan.bases():
        if not base.rich and base.resource.stored and base.resource.kind not in SELF_WRITTEN:
            yield Job(f"watch/{base.label}", partial(_play, base), base.resource.kind)


def _play(base: Base, probe: Probe) -> None:
    subject = Subject(probe, base).prepare()
    selected = f"{subject.collection}?fieldSelector=metadata.name={subject.name}"
    start = lookup(probe.given(Request("GET", selected)).json, "metadata/resourceVersion")
    stream = probe.watch(Request("GET", f"{selected}&watch=true&resourceVersion={start}"))
    probe.given(Request("POST", subject.collection, subject.manifest))
    probe.given(Request("MERGE", subject.path, {"metadata": {"labels": {"step": "two"}}}))
    probe.given(Request("DELETE", f"{subject.path}?gracePeriodSeconds=0"))
    kind = subject.resource.kind
    last = ["MODIFIED"] if kind in LINGERING else ["MODIFIED", "DELETED"] if kind == "Pod" else ["DELETED"]
    probe.read("create, change, delete", stream, ["ADDED", "MODIFIED", *last])
