"""What the server says about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ..model import Job, Json, Observation, Request
from ..plan import Plan
from ..probe import Probe
from ..tree import lookup

HEALTH = [
    "/healthz",
    "/livez",
    "/readyz",
    "/healthz/ping",
    "/livez/ping",
    "/readyz/ping",
    "/readyz/shutdown",
    "/readyz?exclude=etcd",
]
MISSING = ["/api/v2", "/apis/nothing.example.test", "/apis/apps/v9", "/apis/apps/v1/nothings", "/api/v1/nothings",
           "/readyz/nothing", "/openapi/v3/apis/nothing.example.test/v1"]  # fmt: skip
VERSION_FIELDS = (
    "major",
    "minor",
    "emulationMajor",
    "emulationMinor",
    "minCompatibilityMajor",
    "minCompatibilityMinor",
)


def jobs(plan: Plan) -> Iterator[Job]:
    if plan.own_cases:
        for name, play in {
            "groups": _groups,
            "aggregated": _aggregated,
            "health": _health,
            "openapi-v3": _v3,
            "openapi-v2": _v2,
        }.items():
            yield Job(f"discovery/{name}", partial(play, plan))


def _part(probe: Probe, name: str, request: Request, choose: Callable[[Json], Json]) -> None:
    reply = probe.ask(name, request, 200)
    if reply.ok:
        facts = probe.observations[name].facts
        facts["body"] = choose(facts["body"])


def _api_versions(plan: Plan) -> list[str]:
    return sorted({resource.api_version for resource in plan.catalog.resources})


def _groups(plan: Plan, probe: Probe) -> None:
    def without_address(body: Json) -> Json:
        return body | {"serverAddressByClientCIDRs": lookup(body, "serverAddressByClientCIDRs/*/clientCIDR")}

    _part(probe, "api", Request("GET", "/api"), without_address)
    probe.ask("apis", Request("GET", "/apis"), 200)
    for group in sorted({version.partition("/")[0] for version in _api_versions(plan) if "/" in version}):
        probe.ask(group, Request("GET", f"/apis/{group}"), 200)
    for version in _api_versions(plan):
        probe.ask(version, Request("GET", f"/apis/{version}" if "/" in version else "/api/v1"), 200)
    for path in MISSING:
        probe.ask(f"missing {path}", Request("GET", path), 404)
    probe.ask("as YAML", Request("GET", "/apis/apps", accept="yaml"), 200)
    probe.ask("trailing slash", Request("GET", "/apis/batch/v1/"), 200)
    _part(
        probe,
        "version",
        Request("GET", "/version"),
        lambda body: {"fields": sorted(body)} | {k: body.get(k) for k in VERSION_FIELDS},
    )


def _aggregated(plan: Plan, probe: Probe) -> None:
    request = Request("GET", "/apis", accept="aggregated")
    probe.ask("api", Request("GET", "/api", accept="aggregated"), 200)
    _part(probe, "order of groups", request, lambda body: body | {"items": lookup(body, "items/*/metadata/name")})
    for group in sorted({version.partition("/")[0] for version in _api_versions(plan) if "/" in version}):
        _part(probe, group, request, partial(lookup, path=f"items/metadata.name={group}"))


def _health(_: Plan, probe: Probe) -> None:
    for path in HEALTH:
        probe.ask(path[1:], Request("GET", path), 200)
    _part(probe, "readyz?verbose", Request("GET", "/readyz?verbose"), lambda text: str(text).splitlines()[-1:])


def _bare(value: Json, is_names: bool = False) -> Json:
    """Without descriptions; a property that is called `description` stays."""
    if isinstance(value, list):
        return [_bare(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {k: _bare(v, k == "properties" and not is_names) for k, v in value.items() if is_names or k != "description"}


def _pieces(probe: Probe, request: Request, status: int, pieces: dict[str, Json]) -> None:
    for name, piece in pieces.items():
        if name not in probe.observations:
            probe.keep(name, Observation(request, {"status": status, "body": _bare(piece)}))


def _v3(plan: Plan, probe: Probe) -> None:
    _part(probe, "index", Request("GET", "/openapi/v3"), lambda body: {
        path: str(lookup(entry, "serverRelativeURL")).partition("=")[0] for path, entry in (lookup(body, "paths") or {}).items()
    })  # fmt: skip
    for path, document in plan.catalog.documents.items():
        request = Request("GET", f"/openapi/v3/{path}")
        reply = probe.given(request)
        schemas = lookup(reply.json, "components/schemas") or {}
        pieces = {name: schemas.get(name) for name in lookup(document, "components/schemas") or {}}
        _pieces(probe, request, reply.status, pieces | {f"operations of {path}": reply.json.get("paths")})


def _v2(plan: Plan, probe: Probe) -> None:
    request = Request("GET", "/openapi/v2")
    reply = probe.given(request)
    definitions = reply.json.get("definitions") or {}
    outline = {"paths": dict.fromkeys(reply.json.get("paths") or {}, True), "names": dict.fromkeys(definitions, True)}
    _pieces(probe, request, reply.status, definitions | outline)
    for name in plan.catalog.schemas:
        if name not in probe.observations and probe.client is not probe.upstream:
            _pieces(probe, request, reply.status, {name: None})
    protobuf = Request("GET", "/openapi/v2", accept="application/com.github.proto-openapi.spec.v2@v1.0+protobuf")
    _part(probe, "as protobuf", protobuf, lambda text: "io.k8s.api.core.v1.Pod" in str(text))
