"""Chooses changes of one field each to an object, guided by its schema."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass

from .catalog import Catalog
from .diff import brief
from .model import Json
from .values import DROP, DUPLICATE, REVERSE, Append, choices, sample, shape

Path = tuple[str | int, ...]
# The server sets these, so what a client sends in them is the business of scenarios.
SKIPPED = {("apiVersion",), ("kind",), *(("metadata", key) for key in (
    "uid", "resourceVersion", "selfLink", "creationTimestamp", "deletionTimestamp", "managedFields"))}  # fmt: skip
ABSENT_DEPTH = 2  # how far to descend into parts that the base object lacks


@dataclass
class Site:
    path: Path
    schema: Json
    value: Json  # None if the base object lacks the field
    scaffold: tuple[tuple[Path, Json], ...]  # parents to add first


@dataclass
class Mutation:
    site: Site
    label: str
    value: Json

    @property
    def name(self) -> str:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.site.path)
        return f"{path[1:]}={self.label}"

    def describe(self) -> str:
        added = "".join(
            f", inside a new {'.'.join(map(str, path))} {brief(value)}" for path, value in self.site.scaffold
        )
        what = (
            self.label
            if self.value in (DROP, DUPLICATE, REVERSE) or isinstance(self.value, Append)
            else brief(self.value)
        )
        return f"changed: {self.name.rpartition('=')[0]}: {brief(self.site.value)} -> {what}{added}"

    def applied_to(self, target: Json) -> Json:
        for path, value in (*self.site.scaffold, (self.site.path, self.value)):
            target = _replaced(target, path, value)
        return target


def _replaced(target: Json, path: Path, value: Json) -> Json:
    if not path:
        items = target if isinstance(target, list) else []
        if value is DUPLICATE:
            return items + items[:1]
        if value is REVERSE:
            return items[::-1]
        return items + [value.item] if isinstance(value, Append) else value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        items = list(target) if isinstance(target, list) else []
        child = _replaced(items[step] if step < len(items) else None, rest, value)
        items[step : step + 1] = [] if child is DROP else [child]
        return items
    fields = dict(target) if isinstance(target, dict) else {}
    fields[step] = _replaced(fields.get(step), rest, value)
    return {key: item for key, item in fields.items() if item is not DROP}


def sites(catalog: Catalog, schema: Json, value: Json, path: Path = (), scaffold: tuple = ()) -> Iterator[Site]:
    schema = catalog.resolve(schema)
    if path in SKIPPED:
        return
    if path:
        yield Site(path, schema, value, scaffold)
    form = shape(schema, value)
    if value is None:
        if form not in ("object", "array") or len(scaffold) >= ABSENT_DEPTH or schema.get("x-name") == "ObjectMeta":
            return
        value = sample(catalog, schema, str(path[-1]))
        scaffold = (*scaffold, (path, value))
    if form == "array" and isinstance(value, list):
        for index, item in enumerate(value):
            yield from sites(catalog, schema.get("items", {}), item, (*path, index), scaffold)
    elif form == "map" and isinstance(value, dict):
        values = schema.get("additionalProperties")
        for key, item in value.items():
            yield from sites(catalog, values if isinstance(values, dict) else {}, item, (*path, key), scaffold)
    elif form == "object" and isinstance(value, dict):
        for key, child in schema["properties"].items():
            if key in value or not scaffold or shape(catalog.resolve(child), None) not in ("object", "array"):
                yield from sites(catalog, child, value.get(key), (*path, key), scaffold)


def mutations(catalog: Catalog, found: list[Site], count: int, rng: random.Random) -> list[Mutation]:
    """Up to `count` different mutations. Most go to fields that the base object has, spread evenly over them."""
    present = [site for site in found if site.value is not None and not site.scaffold]
    absent = [site for site in found if site.value is None and not site.scaffold]
    deeper = [site for site in found if site.scaffold]
    words = sorted({site.value for site in present if isinstance(site.value, str) and len(site.value) < 64})
    chosen: dict[str, Mutation] = {}
    for pool, share in ((deeper, 0.08), (absent, 0.25), (present, 1)):
        for site in _rounds(pool, rng):
            if len(chosen) >= count * share:
                break
            options = choices(catalog, site.schema, site.value, str(site.path[-1]), words, rng)
            ((_, label, value),) = rng.choices(options, [weight for weight, _, _ in options])
            mutation = Mutation(site, label, value)
            if type(value) is not type(site.value) or value != site.value:
                chosen.setdefault(mutation.name, mutation)
    return sorted(chosen.values(), key=lambda mutation: mutation.name)


def _rounds(pool: list[Site], rng: random.Random) -> Iterator[Site]:
    """Each site once before any twice. Top-level metadata, alike in all kinds, is visited less."""
    for _ in range(40):
        for site in rng.sample(pool, len(pool)):
            if site.path[0] != "metadata" or site.path[1:] == ("name",) or rng.random() < 0.3:
                yield site
