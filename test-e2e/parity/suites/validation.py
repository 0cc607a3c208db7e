"""Changes one field of a valid object at a time, and sends the result as a dry run."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..library import Base
from ..model import Job, Request
from ..mutate import Mutation, mutations, sites
from ..plan import Plan
from ..probe import Probe
from ..subject import Subject
from ..tree import merged

# Cases per field that the base object has.
DENSITY = {"create": 0.9, "update": 0.4, "status": 0.8}
AT_LEAST = 8


def jobs(plan: Plan) -> Iterator[Job]:
    for base in plan.bases():
        yield from jobs_for("validation", base, plan)


def jobs_for(prefix: str, base: Base, plan: Plan, density: float = 1) -> Iterator[Job]:
    if not base.rich:
        return
    found = list(sites(plan.catalog, base.resource.schema, base.manifest | {"status": base.status}))
    chosen: dict[str, list[Mutation]] = {}
    for mode, share in DENSITY.items():
        if (mode == "status" and not base.status) or (mode == "update" and not base.resource.stored):
            continue
        pool = [site for site in found if (site.path[0] == "status") == (mode == "status")]
        size = sum(site.value is not None and not site.scaffold for site in pool)
        count = round((AT_LEAST + size * share * density) * plan.scale)
        chosen[mode] = mutations(plan.catalog, pool, count, plan.random(f"{base.label}/{mode}"))
        if mode == "status":  # what a status update does with changes elsewhere
            chosen[mode] += plan.random(base.label).sample(chosen["update"], min(3, len(chosen["update"])))
    yield Job(f"{prefix}/{base.label}", partial(_play, base, chosen), base.resource.kind)


def _play(base: Base, chosen: dict[str, list[Mutation]], probe: Probe) -> None:
    subject = Subject(probe, base).prepare()
    for mode, changes in chosen.items():
        if mode == "create":
            method, path, original = "POST", subject.collection, subject.manifest
        else:
            method, path = "PUT", subject.path + ("/status" if mode == "status" else "")
            original = merged(subject.store(mode == "status"), {"metadata": {"managedFields": None}})
        path += "?dryRun=All"
        probe.ask(f"{mode}/unchanged", Request(method, path, original), (200, 201))
        for change in changes:
            body = change.applied_to(original)
            if isinstance(change.value, (str, dict)) and "$" in str(change.value):
                body = probe.fill(body)
            probe.ask(f"{mode}/{change.name}", Request(method, path, body), None, change.describe())
    if subject.resource.stored:
        probe.send(Request("DELETE", subject.path))
