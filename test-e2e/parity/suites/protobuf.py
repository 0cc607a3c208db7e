"""Upstream's bytes are fed to the server under test ("reads"), and its bytes to upstream ("writes").

Either way the answer is asked for as JSON, so only what the bytes mean is compared.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from functools import partial

from .. import wire
from ..library import Base
from ..model import JSON, PROTOBUF, Job, Json, Observation, Reply, Request
from ..normalise import observe
from ..plan import Plan
from ..probe import Probe
from ..subject import Subject
from ..tree import lookup

SENT_AS_PROTOBUF = {"Content-Type": PROTOBUF}


def jobs(plan: Plan) -> Iterator[Job]:
    for base in plan.library.bases:
        if not base.crd:
            yield Job(f"protobuf/{base.label}", partial(_play, base, threading.Lock()), base.resource.kind)


def _play(base: Base, lock: threading.Lock, probe: Probe) -> None:
    with lock:  # the plays on both servers use upstream, and leave it as they found it
        upstream = Probe(probe.job_id, probe.upstream, probe.upstream, probe.variables)
        theirs, ours = Subject(upstream, base).prepare(), Subject(probe, base).prepare()
        if _answer_is_a_valid_request(base):
            _create("reads create", theirs, ours, probe)
            _create("writes create", ours, theirs, probe)
        if not base.resource.stored:
            return
        try:
            if base.rich:
                _stored(theirs, ours, probe)
            else:
                _envelopes(ours, probe)
        finally:
            for subject in (theirs, ours) if base.rich else (ours,):
                _remove(subject)


def _answer_is_a_valid_request(base: Base) -> bool:
    spec = base.manifest.get("spec", {})
    match base.resource.kind:
        case "Job":  # a generated selector names the uid
            return bool(spec.get("manualSelector"))
        case "Service":  # a dry run allocates a placeholder address
            return "clusterIP" in spec or "externalName" in spec
    return base.resource.kind != "SelfSubjectRulesReview"  # its answer has no spec


def _remove(subject: Subject) -> None:
    probe = subject.probe
    probe.send(Request("DELETE", f"{subject.path}?gracePeriodSeconds=0"))
    if subject.resource.kind == "Namespace":
        probe.send(Request("PUT", f"{subject.path}/finalize", subject.skeleton()))
    if subject.resource.kind != "CustomResourceDefinition":
        probe.send(Request("MERGE", subject.path, {"metadata": {"finalizers": None}}))
    probe.until(Request("GET", subject.path), lambda reply: not reply.ok)


def _carry(name: str, probe: Probe, asked: Request, carrier: Reply, target: Subject, method: str, path: str) -> None:
    """Sends the bytes in `carrier` to `target` and records what it made of them."""
    if not carrier.ok or carrier.content_type != PROTOBUF:
        probe.expect(name, carrier, 0)
        probe.keep(
            name,
            Observation(
                asked, {"fault": carrier.fault or f"no protobuf answer: {carrier.status} {carrier.content_type}"}
            ),
        )
        return
    body = carrier.raw
    if method == "PUT":
        try:
            body = wire.with_version(body, str(lookup(target.current(), "metadata/resourceVersion") or ""))
        except ValueError:
            pass  # upstream will refuse it, and say why
    request = Request(method, f"{path}?dryRun=All", body, JSON, SENT_AS_PROTOBUF)
    reply = target.probe.send(request)
    probe.expect(name, reply, (200, 201))
    observation = probe.keep(name, observe(request, reply))
    observation.note = f"the body is the protobuf answer to {asked.method} {asked.path}"
    if method == "PUT" and isinstance(metadata := lookup(observation.facts, "body/metadata"), dict):
        metadata.pop("managedFields", None)  # depends on whether the two servers' own times and uids happen to agree


def _create(name: str, source: Subject, target: Subject, probe: Probe) -> None:
    asked = Request("POST", f"{source.collection}?dryRun=All", source.manifest, "protobuf")
    _carry(name, probe, asked, source.probe.send(asked), target, "POST", target.collection)


def _stored(theirs: Subject, ours: Subject, probe: Probe) -> None:
    if not ours.status:
        return
    theirs.store(with_status=True)
    if probe.client is not probe.upstream:
        ours.store(with_status=True)
    for name, source, target in (("reads status", theirs, ours), ("writes status", ours, theirs)):
        asked = Request("GET", source.path, accept="protobuf")
        _carry(name, probe, asked, source.probe.send(asked), target, "PUT", f"{target.path}/status")


def _envelopes(subject: Subject, probe: Probe) -> None:
    def outline(name: str, request: Request, reply: Reply, describe) -> None:
        probe.expect(name, reply, 404 if name == "error" else 200)
        try:
            body = describe(reply.raw)
        except ValueError as error:
            body = f"not protobuf: {error}"
        facts = (
            {"fault": reply.fault}
            if reply.fault
            else {"status": reply.status, "content-type": reply.content_type, "body": body}
        )
        probe.keep(name, Observation(request, facts))

    missing = Request("GET", subject.path, accept="protobuf")
    if subject.resource.kind in ("Pod", "Deployment"):
        outline("error", missing, probe.send(missing), _status)
    subject.store()
    selected = f"{subject.collection}?fieldSelector=metadata.name={subject.name}"
    listing = Request("GET", selected, accept="protobuf")
    outline("list", listing, probe.send(listing), _list)
    stream = probe.watch(Request("GET", f"{selected}&watch=true&resourceVersion=0", accept="protobuf"))
    stream.head.raw = b"".join(stream.read(1, linger=0)[:1])
    outline("watch", stream.request, stream.head, _event)
    if lookup(probe.observations["watch"].facts, "body/0") != "ADDED":
        probe.surprises.append("watch: expected an ADDED event")
    stream.close()
    options = wire.wrap("v1", "DeleteOptions", wire.encode([(2, wire.encode([(1, b"another-uid")]))]))
    probe.ask("reads delete options", Request("DELETE", subject.path, options, JSON, SENT_AS_PROTOBUF), 409)


def _status(data: bytes) -> Json:
    api_version, kind, message = wire.unwrap(data)
    return [
        api_version,
        kind,
        wire.first(message, 2).decode(),
        wire.first(message, 4).decode(),
        repr(dict(wire.decode(message)).get(6)),
    ]


def _list(data: bytes) -> Json:
    api_version, kind, message = wire.unwrap(data)
    names = [wire.first(item, 1, 1).decode() for number, item in wire.decode(message) if number == 2]
    return {"type": [api_version, kind], "has version": bool(wire.first(message, 1, 2)), "names": names}


def _event(frame: bytes) -> Json:
    api_version, kind, message = wire.unwrap(wire.first(frame, 2, 1))
    return [wire.first(frame, 1).decode(), api_version, kind, wire.first(message, 1, 1).decode()]
