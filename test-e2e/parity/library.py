"""Loads the cases that are data: base objects, scenarios, CEL expressions and plain manifests."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .catalog import Catalog, Resource, custom_resources
from .model import Json
from .tree import clone, merged

BUILT_IN = Path(__file__).with_name("cases")


class Loader(yaml.CSafeLoader):
    """Leaves dates and `=` as strings."""


for _tag in ("timestamp", "value"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", Loader.construct_yaml_str)


class CaseLoader(Loader):
    """Also refuses a repeated key, which would silently drop a step."""

    def construct_mapping(self, node, deep=False):
        if not hasattr(node, "checked"):
            node.checked = True
            keys = [key.value for key, _ in node.value]
            if repeated := {key for key in keys if keys.count(key) > 1}:
                raise yaml.MarkedYAMLError(problem=f"repeated key {repeated}", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


@dataclass
class Base:
    """A valid object from which many cases are derived."""

    label: str  # Kind.variant
    resource: Resource
    manifest: Json  # without status
    status: Json  # a valid status, or None
    change: Json  # a merge patch that is a valid update
    crd: Json  # the definition, if this is a custom resource

    @property
    def rich(self) -> bool:
        return not self.label.endswith(".minimal")

    @property
    def about_crds(self) -> bool:
        return bool(self.crd) or self.resource.kind == "CustomResourceDefinition"


@dataclass
class Library:
    bases: list[Base] = field(default_factory=list)
    scenarios: dict[str, Json] = field(default_factory=dict)  # by suite/name
    expressions: dict[str, Json] = field(default_factory=dict)
    manifests: dict[str, Json] = field(default_factory=dict)  # by file#position


def holds_cases(folder: Path) -> bool:
    return (folder / "objects").is_dir() or (folder / "scenarios").is_dir()


def load(folders: Sequence[Path], catalog: Catalog) -> Library:
    library = Library()
    for folder in folders:
        if not holds_cases(folder):
            library.manifests |= _manifests(folder)
            continue
        for file in sorted(folder.glob("objects/*.yaml")):
            library.bases += [_base(label, entry, catalog) for label, entry in _entries(file).items()]
        for file in sorted(folder.glob("scenarios/*.yaml")):
            suite = file.stem.partition("-")[0]
            library.scenarios |= {f"{suite}/{name}": steps for name, steps in _entries(file).items()}
        for file in folder.glob("cel.yaml"):
            library.expressions |= _entries(file)
    return library


def _entries(file: Path) -> dict[str, Json]:
    """A file's top-level entries, apart from `shared`, which only holds YAML anchors."""
    with file.open() as text:
        entries = clone(yaml.load(text, CaseLoader))
    entries.pop("shared", None)
    return entries


def _base(label: str, entry: Json, catalog: Catalog) -> Base:
    kind = label.partition(".")[0]
    status, change, crd = entry.pop("status", None), entry.pop("x-change", {}), entry.pop("x-crd", None)
    served = custom_resources(crd) if crd else catalog.resources
    resource = next(
        (r for r in served if r.kind == kind and entry.get("apiVersion", r.api_version) == r.api_version), None
    )
    if resource is None:
        sys.exit(f"base object {label}: no such kind")
    manifest = {"apiVersion": resource.api_version, "kind": kind} | entry
    if resource.stored:
        manifest["metadata"] = merged({"name": "sample" if resource.namespaced else "$ns"}, entry.get("metadata", {}))
    return Base(label, resource, manifest, status, change, crd)


def _manifests(folder: Path) -> dict[str, Json]:
    found = {}
    for file in sorted(
        path for path in folder.rglob("*") if path.suffix in (".yaml", ".yml", ".json") and path.is_file()
    ):
        try:
            documents = clone(list(yaml.load_all(file.read_bytes(), Loader)))
        except (yaml.YAMLError, TypeError, ValueError):
            continue  # a template, not a manifest
        documents = [d for d in documents if isinstance(d, dict)]
        documents = [item for d in documents for item in (d["items"] if isinstance(d.get("items"), list) else [d])]
        for position, document in enumerate(documents):
            shape = {"apiVersion": str, "kind": str, "metadata": dict}
            if isinstance(document, dict) and all(isinstance(document.get(key), t) for key, t in shape.items()):
                found[f"{folder.name}/{file.relative_to(folder)}#{position}"] = document
    return found
