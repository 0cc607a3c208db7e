"""Takes each base object through every verb and representation of its resource."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import yaml

from ..library import Base
from ..model import YAML, Job, Request
from ..plan import Plan
from ..probe import Probe
from ..subject import Subject
from ..tree import lookup, merged

LABELLED = {"metadata": {"labels": {"parity": "changed"}}}


def jobs(plan: Plan) -> Iterator[Job]:
    for base in plan.bases():
        yield job("rest", base)


def job(prefix: str, base: Base) -> Job:
    return Job(f"{prefix}/{base.label}", partial(_play, base), base.resource.kind)


def _play(base: Base, probe: Probe) -> None:
    subject = Subject(probe, base).prepare()
    if not subject.resource.stored:
        probe.ask("create", Request("POST", subject.collection, subject.manifest), 201)
        probe.ask("create from YAML", _as_yaml(subject), 201)
        probe.ask("list", Request("GET", subject.collection), 405)
        return
    _create(subject, probe)
    _read(subject, probe)
    _update(subject, probe)
    if subject.status:
        _status(subject, probe)
    if "scale" in subject.resource.subresources:
        _scale(subject, probe)
    _delete(subject, probe)


def _as_yaml(subject: Subject, query: str = "") -> Request:
    text = yaml.dump(subject.manifest, Dumper=yaml.CSafeDumper).encode()
    return Request("POST", subject.collection + query, text, headers={"Content-Type": YAML})


def _only(subject: Subject) -> str:
    return f"{subject.collection}?fieldSelector=metadata.name={subject.name}"


def _create(subject: Subject, probe: Probe) -> None:
    probe.ask("dry-run create from YAML", _as_yaml(subject, "?dryRun=All"), 201)
    if subject.status:
        with_status = subject.manifest | {"status": subject.status}
        probe.ask("dry-run create with a status", Request("POST", f"{subject.collection}?dryRun=All", with_status), 201)
    probe.ask("create", Request("POST", f"{subject.collection}?fieldValidation=Strict", subject.manifest), 201)
    if not subject.base.rich:
        probe.ask("create again", Request("POST", subject.collection, subject.manifest), 409)
    subject.current()


def _read(subject: Subject, probe: Probe) -> None:
    probe.ask("get", Request("GET", subject.path), 200)
    probe.ask("list", Request("GET", _only(subject)), 200)
    probe.ask("list as table", Request("GET", _only(subject), accept="table"), 200)
    if subject.base.rich:
        probe.ask("get as YAML", Request("GET", subject.path, accept="yaml"), 200)
    else:
        probe.ask("get as metadata", Request("GET", subject.path, accept="metadata"), 200)
        probe.ask("list as metadata", Request("GET", _only(subject), accept="metadata-list"), 200)


def _update(subject: Subject, probe: Probe) -> None:
    probe.ask("no-op update", Request("PUT", subject.path, subject.current()), 200)
    changed = merged(merged(subject.current(), LABELLED), probe.fill(subject.base.change))
    probe.ask("update", Request("PUT", f"{subject.path}?fieldManager=editor", changed), 200)
    if subject.base.rich:
        return
    probe.ask(
        "stale update", Request("PUT", subject.path, merged(changed, {"metadata": {"resourceVersion": "1"}})), 409
    )
    # Whether this is allowed differs from resource to resource.
    unversioned = merged(subject.current(), {"metadata": {"resourceVersion": None}})
    probe.ask("update without a version", Request("PUT", f"{subject.path}?dryRun=All", unversioned), (200, 422))


def _status(subject: Subject, probe: Probe) -> None:
    query = "?fieldManager=reporter&fieldValidation=Strict" + ("&dryRun=All" if subject.self_written else "")
    reported = merged(subject.current(), {"status": subject.status, "metadata": {"labels": {"via": "status"}}})
    probe.ask("update status", Request("PUT", f"{subject.path}/status{query}", reported), 200)
    probe.ask("get status", Request("GET", f"{subject.path}/status"), 200)
    probe.ask("table with a status", Request("GET", f"{subject.path}?includeObject=None", accept="table"), 200)
    probe.ask(
        "update leaves the status", Request("PUT", subject.path, merged(subject.current(), {"status": None})), 200
    )


def _scale(subject: Subject, probe: Probe) -> None:
    path = f"{subject.path}/scale"
    scale = probe.ask("get scale", Request("GET", path), 200).json
    probe.ask(
        "update scale", Request("PUT", f"{path}?fieldManager=scaler", merged(scale, {"spec": {"replicas": 7}})), 200
    )
    probe.ask("stale scale", Request("PUT", path, merged(scale, {"spec": {"replicas": 8}})), 409)
    probe.ask("patch scale to zero", Request("MERGE", f"{path}?fieldManager=scaler", {"spec": {"replicas": 0}}), 200)
    probe.ask("negative scale", Request("MERGE", path, {"spec": {"replicas": -1}}), 422)
    probe.ask("scale as table", Request("GET", path, accept="table"), 200)
    probe.ask("get after scaling", Request("GET", subject.path), 200)


def _delete(subject: Subject, probe: Probe) -> None:
    if subject.base.rich:
        probe.ask("delete", Request("DELETE", subject.path), 200)
    else:
        probe.ask("dry-run delete", Request("DELETE", f"{subject.path}?dryRun=All"), 200)
        probe.ask(
            "delete collection",
            Request("DELETE", _only(subject)),
            200 if "deletecollection" in subject.resource.verbs else 405,
        )
    if subject.resource.kind == "CustomResourceDefinition":
        probe.until(Request("GET", subject.path), lambda reply: not reply.ok)
    if probe.ask("get after delete", Request("GET", subject.path), (200, 404)).ok:
        if lookup(subject.current(), "metadata/finalizers"):
            probe.ask("remove finalizers", Request("MERGE", subject.path, {"metadata": {"finalizers": None}}), 200)
        if subject.resource.kind != "Namespace":
            probe.send(Request("DELETE", f"{subject.path}?gracePeriodSeconds=0"))
    if not subject.base.rich:
        probe.ask(
            "update what is gone", Request("PUT", f"{subject.path}?dryRun=All", subject.manifest), (200, 201, 404)
        )
