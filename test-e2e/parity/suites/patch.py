"""Server-side apply of every base object, and random histories of several managers writing parts of one."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import partial

from ..catalog import Catalog
from ..library import Base
from ..model import Job, Json, Request
from ..mutate import sites
from ..plan import Plan
from ..probe import Probe
from ..subject import SELF_WRITTEN, Subject
from ..tree import lookup, merged
from ..values import shape

STEPS = 10
MANAGERS = ("red", "green", "blue")
Step = tuple[str, str, Json]  # method, what follows the object's path, body


def jobs(plan: Plan) -> Iterator[Job]:
    for base in plan.bases():
        yield from jobs_for("patch", base, plan)


def jobs_for(prefix: str, base: Base, plan: Plan, histories: int = 1) -> Iterator[Job]:
    if not (base.rich and base.resource.stored) or base.resource.kind in SELF_WRITTEN:
        return
    drawn = [
        _history(base, plan.catalog, plan.random(f"{base.label}/{n}"))
        for n in range(max(1, round(histories * plan.scale)))
    ]
    yield Job(f"{prefix}/{base.label}", partial(_play, base, drawn), base.resource.kind)


def _play(base: Base, histories: list[list[Step]], probe: Probe) -> None:
    subject = Subject(probe, base).prepare()

    def apply(name: str, tail: str, body: Json, want: int | None = 200) -> None:
        probe.ask(name, Request("APPLY", subject.path + tail, body), want)

    apply("apply creates", "?fieldManager=owner", subject.manifest, 201)
    apply("apply again", "?fieldManager=owner", subject.manifest, None)
    apply("owner gives up everything", "?fieldManager=owner&dryRun=All", subject.skeleton(), None)
    apply("second manager shares", "?fieldManager=twin&dryRun=All", subject.manifest, None)
    if subject.status:
        apply(
            "apply status", "/status?fieldManager=reporter&force=true", subject.skeleton() | {"status": subject.status}
        )
    for number, history in enumerate(histories):
        for position, (method, tail, body) in enumerate(history):
            body = probe.fill(body)
            if method == "APPLY":
                body = merged(body, subject.skeleton())
            probe.ask(f"history {number}.{position} {method.lower()}", Request(method, subject.path + tail, body), None)
    probe.send(Request("DELETE", subject.path))


def _history(base: Base, catalog: Catalog, rng: random.Random) -> list[Step]:
    schema, steps = base.resource.schema, []
    content = {key: value for key, value in base.manifest.items() if key not in ("apiVersion", "kind")}
    paths = [site for site in sites(catalog, schema, content) if site.value is not None and not site.scaffold]
    for _ in range(STEPS):
        manager = f"?fieldManager={rng.choice(MANAGERS)}"
        force = rng.choice(("", "&force=true"))
        excerpt = Excerpt(catalog, rng, keep=rng.choice((0.4, 0.7)), alter=rng.choice((0, 0.1, 0.3)))
        part = excerpt.of(schema, content)
        action = rng.choices(("apply", "shrink", "status", "strategic", "merge", "json"), (5, 1, 1, 2, 1, 1))[0]
        if action == "shrink":
            steps.append(("APPLY", "?fieldManager=owner&force=true", Excerpt(catalog, rng, 0.9, 0).of(schema, content)))
        elif action == "status" and base.status:
            steps.append(
                (
                    "APPLY",
                    f"/status{manager}{force}",
                    {"status": excerpt.of(schema["properties"]["status"], base.status)},
                )
            )
        elif action == "strategic" and not base.crd:
            steps.append(("STRATEGIC", manager, part))
        elif action == "merge":
            steps.append(("MERGE", manager, Excerpt(catalog, rng, 0.6, 0.2, whole_lists=True).of(schema, content)))
        elif action == "json":
            site = rng.choice(paths)
            pointer = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in site.path)
            change = {
                "op": "replace",
                "path": pointer,
                "value": excerpt.altered(site.schema, site.value, site.path[-1]),
            }
            steps.append(("JSONPATCH", manager, [rng.choice((change, {"op": "remove", "path": pointer}))]))
        else:
            steps.append(("APPLY", manager + force, part))
    return steps


class Excerpt:
    """Draws a part of an object, keeping the keys that identify list items and altering some values."""

    def __init__(self, catalog: Catalog, rng: random.Random, keep: float, alter: float, whole_lists: bool = False):
        self.catalog, self.rng, self.keep, self.alter, self.whole_lists = catalog, rng, keep, alter, whole_lists

    def of(self, schema: Json, value: Json, name: str = "", keys: tuple[str, ...] = ()) -> Json:
        schema = self.catalog.resolve(schema)
        if isinstance(value, list):
            return self._of_list(schema, value)
        if not isinstance(value, dict):
            return self.altered(schema, value, name) if self.rng.random() < self.alter else value
        if schema.get("x-kubernetes-map-type") == "atomic":
            return value
        part = {}
        for key, item in value.items():
            child = lookup(schema, "properties") or {}
            child = child.get(key) or schema.get("additionalProperties")
            if key in keys:
                part[key] = item
            elif key in ("spec", "template") or self.rng.random() < self.keep:
                part[key] = self.of(child if isinstance(child, dict) else {}, item, key)
        if name in ("labels", "annotations") and self.rng.random() < 0.6:
            part[f"drawn-{self.rng.randint(1, 3)}"] = self.rng.choice(("x", "y"))
        return part

    def _of_list(self, schema: Json, items: list[Json]) -> list[Json]:
        keys = tuple(schema.get("x-kubernetes-list-map-keys", ()))
        if self.whole_lists or not (keys or schema.get("x-kubernetes-list-type") == "set"):
            return items[:-1] if len(items) > 1 and self.rng.random() < self.alter else items
        kept = [item for item in items if self.rng.random() < self.keep] or items[:1]
        if self.rng.random() < 0.3:
            self.rng.shuffle(kept)
        return [self.of(schema["items"], item, keys=keys) if keys else item for item in kept]

    def altered(self, schema: Json, value: Json, name: object) -> Json:
        """A different value that is likely still valid."""
        form = shape(schema, value)
        if form == "boolean":
            return not value
        if form == "integer" and name != "nodePort":
            return value + self.rng.randint(1, 3)
        if (
            form == "string"
            and "enum" not in schema
            and name != "name"
            and value.replace("-", "").isalpha()
            and value.islower()
        ):
            return value + self.rng.choice("xyz")
        return value
