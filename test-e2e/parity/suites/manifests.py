"""Plain manifests from anywhere: each document is a dry-run create.

Only namespaces, service accounts and definitions are really created, and a definition first loses its
conversion webhook, so nothing in a manifest can make a server call out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from ..catalog import Resource, custom_resources
from ..model import Job, Json, Request
from ..plan import Plan
from ..probe import Probe
from ..subject import CRDS, await_served
from ..tree import lookup, merged

DEFINITION = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
REALLY_CREATED = {"CustomResourceDefinition", "Namespace", "ServiceAccount"}  # so their dry runs must come before that


def jobs(plan: Plan) -> Iterator[Job]:
    by_type: dict[tuple[str, str], dict[str, Json]] = defaultdict(dict)
    for name, document in plan.library.manifests.items():
        by_type[document["apiVersion"], document["kind"]][name] = document
    definitions: dict[str, Json] = {}
    for crd in by_type.get(DEFINITION, {}).values():
        if plan.upstream.send(Request("POST", f"{CRDS}?dryRun=All", crd)).ok:
            definitions.setdefault(crd["metadata"]["name"], merged(crd, {"spec": {"conversion": None}}))
    custom = {(r.api_version, r.kind): (r, crd) for crd in definitions.values() for r in custom_resources(crd)}
    for (api_version, kind), documents in sorted(by_type.items()):
        resource, crd = custom.get((api_version, kind)) or (plan.catalog.find(api_version, kind), None)
        if resource and resource.stored:
            job_id = f"manifests/{kind}.{api_version.replace('/', '.')}"
            yield Job(job_id, partial(_play, resource, crd, documents), kind, first=kind in REALLY_CREATED)


def _play(resource: Resource, crd: Json, documents: dict[str, Json], probe: Probe) -> None:
    if crd:
        probe.given(Request("POST", CRDS, crd), (201, 409))
        await_served(probe, crd)
    for name, document in documents.items():
        namespace = str(lookup(document, "metadata/namespace") or "default")
        if resource.namespaced:
            _prepare(probe, namespace, lookup(document, "spec/serviceAccountName") if resource.kind == "Pod" else None)
        probe.ask(name, Request("POST", f"{resource.path(quote(namespace, safe=''))}?dryRun=All", document), None)


def _prepare(probe: Probe, namespace: str, account: str | None) -> None:
    probe.send(Request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}}))
    for name in filter(None, ("default", account)):
        probe.send(
            Request(
                "POST", f"/api/v1/namespaces/{quote(namespace, safe='')}/serviceaccounts", {"metadata": {"name": name}}
            )
        )
