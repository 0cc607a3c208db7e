"""Plays a scenario written in YAML. README.md describes the format."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from .catalog import Catalog, Resource, custom_resources
from .model import PATCH_TYPES, Job, Json, Reply, Request
from .probe import Probe
from .stream import Stream
from .subject import CRDS, await_served
from .tree import lookup, merged, substitute

VERBS = {
    "GET",
    "HEAD",
    "OPTIONS",
    "POST",
    "PUT",
    "DELETE",
    "PATCH",
    *PATCH_TYPES,
    "EDIT",
    "WATCH",
    "READ",
    "CRD",
    "TRYCRD",
}
KEYS = {"want", "has", "lacks", "body", "raw", "pad", "type", "accept", "headers", "as", "save", "wait", "each",
        "pick", "events", "ends", "spec", "version"}  # fmt: skip
USERS = {"admin", "alice", "bob", "node"}
EVENTUAL_SUITES = ("auth/", "admission/")  # upstream decides these from caches that trail the store
SUBRESOURCE_KINDS = {
    "scale": ("autoscaling/v1", "Scale"), "binding": ("v1", "Binding"), "eviction": ("policy/v1", "Eviction"),
    "token": ("authentication.k8s.io/v1", "TokenRequest"),
}  # fmt: skip


def job(job_id: str, scenario: Json, catalog: Catalog) -> Job:
    steps = dict(scenario)
    exclusive = steps.pop("exclusive", False)
    for name, step in steps.items():
        if len(step.keys() & VERBS) != 1 or step.keys() - VERBS - KEYS:
            raise SystemExit(f"{job_id}/{name}: needs one verb and only known keys, has {list(step)}")
        if not (name.startswith("given") or step.keys() & {"want", "WATCH", "READ"}):
            raise SystemExit(f"{job_id}/{name}: needs `want`")
    return Job(job_id, partial(_play, steps, catalog), exclusive=exclusive)


def definition(schema: Json, spec: Json = None, version: Json = None) -> Json:
    """The definition of `things` in the job's group, whose `spec` field has this schema."""
    root = {"type": "object", "properties": {"spec": {"type": "object"} | schema}}
    first = merged({"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}, version or {})
    names = {"plural": "things", "kind": "Thing"}
    spec = merged({"group": "$group", "scope": "Namespaced", "names": names, "versions": [first]}, spec or {})
    metadata = {"name": f"{spec['names']['plural']}.{spec['group']}"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": spec,
    }


def _play(steps: Json, catalog: Catalog, probe: Probe) -> None:
    probe.enter_namespace()
    player = Player(probe, catalog)
    for name, step in steps.items():
        for variant_name, variant in _variants(name, step):
            player.play(variant_name, probe.fill(variant))


def _variants(name: str, step: Json) -> Iterator[tuple[str, Json]]:
    if "each" not in step:
        yield name, step
        return
    each = step["each"]
    if isinstance(each, list):
        each = {item if isinstance(item, str) else json.dumps(item, separators=(",", ":")): item for item in each}
    for label, value in each.items():
        yield f"{name}: {label}", substitute(step | {"each": None}, {"it": value})


class Player:
    def __init__(self, probe: Probe, catalog: Catalog):
        self.probe = probe
        self.resources: dict[str, Resource] = dict(catalog.by_name)
        self.streams: dict[str, Stream] = {}

    def play(self, name: str, step: Json) -> None:
        (verb,) = step.keys() & VERBS
        if verb in ("WATCH", "READ"):
            return self._watch(name, verb, step)
        want = step.get("want", (200, 201))
        request = self._crd_request(verb, step) if verb.endswith("CRD") else self._request(verb, step)
        reply = self.probe.until(request, partial(self._final, request, step))
        self.probe.expect(name, reply, want)
        if verb == "CRD" and reply.ok:
            reply = self._install(request.body) if step.get("wait", True) else reply
        if unmet := _unmet(step, reply.raw.decode(errors="replace") + "".join(reply.warnings)):
            self.probe.surprises.append(f"{name}: {unmet} in {reply.warnings} {reply.raw[:1500]!r}")
        for variable, path in step.get("save", {}).items():
            self.probe.variables[variable] = lookup(reply.json, path) or "missing"
        if not name.startswith("given"):
            facts = self.probe.record(name, request, reply).facts
            if "pick" in step and reply.ok:
                facts["body"] = lookup(facts["body"], step["pick"])
                if facts["body"] is None:
                    self.probe.surprises.append(f"{name}: nothing at {step['pick']}")

    def _final(self, request: Request, step: Json, reply: Reply) -> bool:
        """False if the answer may only be early, and asking again does no harm."""
        harmless = not reply.ok or request.method == "GET" or "dryRun" in request.path or "reviews" in request.path
        if not (harmless and step.get("wait", self.probe.job_id.startswith(EVENTUAL_SUITES))):
            return True
        as_wanted = reply.status == step["want"] if "want" in step else reply.ok
        return as_wanted and not _unmet(step, reply.raw.decode(errors="replace") + "".join(reply.warnings))

    def _watch(self, name: str, verb: str, step: Json) -> None:
        if verb == "WATCH":
            request = self._request("GET", step | {"GET": step["WATCH"]})
            if "/watch/" not in request.path:
                request.path += ("&" if "?" in request.path else "?") + "watch=true"
            self.streams[name] = self.probe.watch(request)
        if "events" in step or "want" in step:
            stream = self.streams[step.get("READ", name)]
            seen = self.probe.read(name, stream, step.get("events", []), step.get("want", 200), step.get("ends", False))
            if unmet := _unmet(step, json.dumps(seen.facts, separators=(",", ":"))):
                self.probe.surprises.append(f"{name}: {unmet}")

    def _crd_request(self, verb: str, step: Json) -> Request:
        body = self.probe.fill(definition(step[verb], step.get("spec"), step.get("version")))
        return Request("POST", CRDS + ("?dryRun=All" if verb == "TRYCRD" else ""), body)

    def _install(self, crd: Json) -> Reply:
        for resource in reversed(custom_resources(crd)):
            self.resources[resource.plural] = resource
            self.resources[f"{resource.plural}.{resource.api_version.partition('/')[2]}"] = resource
        return await_served(self.probe, crd)

    def _request(self, verb: str, step: Json) -> Request:
        target, _, query = step[verb].partition("?")
        body = step.get("body")
        if not target.startswith("/"):
            target, body = self._expand(verb, target, body)
        if verb == "EDIT":
            verb, body = (
                "PUT",
                merged(self.probe.send(Request("GET", target.removesuffix("/finalize"))).json, body or {}),
            )
        if "raw" in step:
            body = step["raw"].replace("$pad", "x" * step.get("pad", 0)).encode()
        headers = step.get("headers", {}) | ({"Content-Type": step["type"]} if "type" in step else {})
        user = step.get("as", "admin")
        token = None if user == "anonymous" else f"{user}-token" if user in USERS else str(user)
        path = quote(target, safe="/:%") + (f"?{quote(query, safe='=&%,/:')}" if query else "")
        return Request(verb, path, body, step.get("accept"), headers, token)

    def _expand(self, verb: str, target: str, body: Json) -> tuple[str, Json]:
        """`pods/a/status` as a full path, and the body with the type and name that this path implies."""
        plural, _, rest = target.partition("/")
        plural, _, namespace = plural.partition("@")
        resource = self.resources.get(plural)
        if resource is None:
            raise LookupError(f"no resource is called {plural}")
        if isinstance(body, dict) and verb in ("POST", "PUT", "APPLY"):
            name, _, subresource = rest.partition("/")
            api_version, kind = SUBRESOURCE_KINDS.get(subresource, (resource.api_version, resource.kind))
            body = {"apiVersion": api_version, "kind": kind} | body
            if name:
                body["metadata"] = {"name": name} | body.get("metadata", {})
        return resource.path(None if namespace == "all" else namespace or self.probe.ns, rest), body


def _unmet(step: Json, text: str) -> str:
    def listed(key: str) -> list[str]:
        value = step.get(key, [])
        return [str(item) for item in (value if isinstance(value, list) else [value])]

    missing = [f"no {part!r}" for part in listed("has") if part not in text]
    return ", ".join(missing + [f"unwanted {part!r}" for part in listed("lacks") if part in text])
