#!/usr/bin/env python3
"""Rewrites api/removed/ from the Go types of the releases that last had each version.

One Go program cannot import several releases of a module, so this reads their struct tags as text. A struct with the
same fields as today's is not recorded: today's stands in for it. List semantics come from today's field of that name.
"""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

API = Path(__file__).resolve().parent.parent / "api"
Facts = dict[str, Any]

CURRENT = "k8s.io/api@v0.34.3"
# The apiVersion, the module that has it, its folder there, today's packages to share with, and its root types.
SOURCES = [
    ("admissionregistration.k8s.io/v1alpha1", "k8s.io/kubernetes@v1.9.8", "staging/src/k8s.io/api", "", "InitializerConfiguration"),
    ("admissionregistration.k8s.io/v1beta1", CURRENT, "", "admissionregistration.v1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
    ("apps/v1beta1", CURRENT, "", "apps.v1", "StatefulSet"),
    ("authorization.k8s.io/v1beta1", CURRENT, "", "authorization.v1", "SubjectAccessReview LocalSubjectAccessReview"),
    ("autoscaling/v2beta1", CURRENT, "", "autoscaling.v2", "HorizontalPodAutoscaler"),
    ("certificates.k8s.io/v1beta1", CURRENT, "", "certificates.v1", "CertificateSigningRequest"),
    ("extensions/v1beta1", CURRENT, "", "autoscaling.v1 apps.v1 networking.v1", "DaemonSet Deployment Ingress ReplicaSet Scale"),
    ("policy/v1beta1", "k8s.io/api@v0.24.17", "", "", "PodSecurityPolicy"),
    ("rbac.authorization.k8s.io/v1alpha1", CURRENT, "", "rbac.v1", "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("settings.k8s.io/v1alpha1", "k8s.io/api@v0.19.16", "", "", "PodPreset"),
]  # fmt: skip
PLAIN = {"bool", "int32", "int64", "string", "Time", "Quantity", "IntOrString"}
SHAPE = ("name", "tag", "type", "omitEmpty")
STRUCT = re.compile(r"^type (\w+) struct \{(.*?)^\}", re.DOTALL | re.MULTILINE)
FIELD = re.compile(r"^\t(?:(\w+)\s+)?([^\s/]+)\s+`(.*)`", re.MULTILINE)


def today(package: str) -> dict[str, Facts]:
    return {facts["name"]: facts for facts in json.loads((API / f"{package}.json").read_text())}


def download(module: str) -> Path:
    with tempfile.TemporaryDirectory() as outside_any_module:
        command = ["go", "mod", "download", "-json", module]
        return Path(json.loads(subprocess.check_output(command, cwd=outside_any_module))["Dir"])


@dataclass
class Package:
    name: str
    source: dict[str, str]
    # By name, each with its package.
    counterparts: dict[str, tuple[str, Facts]]
    recorded: dict[str, Facts] = field(default_factory=dict)

    def structure(self, name: str) -> str:
        """The type that stands for a struct, which is recorded unless today's is the same."""
        home, counterpart = self.counterparts.get(name, ("", {"fields": []}))
        known = {member["name"]: member for member in counterpart["fields"]}
        fields = [self.member(go_name, ty, tags, known) for go_name, ty, tags in FIELD.findall(self.source[name])]
        if home and shape(fields) == shape(counterpart["fields"]):
            return f"{home}.{name}"
        self.recorded[name] = {"name": name, "openapiPackage": f"io.k8s.api.{self.name}", "fields": fields}
        if "mapType" in counterpart:
            self.recorded[name]["mapType"] = counterpart["mapType"]
        return f"{self.name}.{name}"

    def member(self, go_name: str, go_type: str, tag_text: str, known: dict[str, Facts]) -> Facts:
        tags = dict(re.findall(r'(\w+):"([^"]*)"', tag_text))
        json_name, *options = tags["json"].split(",")
        name = json_name or go_name or go_type.rpartition(".")[2]
        is_optional = "omitempty" in options
        facts = {"name": name, "tag": int(tags.get("protobuf", ",0").split(",")[1]), "type": self.type_of(go_type)}
        facts |= {"inline": not json_name, "omitEmpty": is_optional, "required": bool(json_name) and not is_optional}
        facts |= {key: tags[key] for key in ("patchStrategy", "patchMergeKey") if key in tags}
        inherited = known.get(name, {})
        if inherited:
            facts["required"] &= inherited.get("required", False)
        facts = {key: value for key, value in facts.items() if value}
        return facts | {key: value for key, value in inherited.items() if key not in (*SHAPE, "required", "default")}

    def type_of(self, go_type: str) -> str:
        if go_type in ("[]byte", "ExtraValue"):
            return "bytes" if go_type == "[]byte" else "[]string"
        for go_prefix, prefix in (("*", "*"), ("[]", "[]"), ("map[string]", "{}")):
            if go_type.startswith(go_prefix):
                return prefix + self.type_of(go_type.removeprefix(go_prefix))
        imported, _, name = go_type.rpartition(".")
        if name in PLAIN:
            return name
        if not imported and name in self.source:
            return self.structure(name)
        if name in self.counterparts and imported != "metav1":
            return f"{self.counterparts[name][0]}.{name}"
        home = "meta.v1" if imported == "metav1" else "core.v1"
        # Every named type that is no struct is text.
        return f"{home}.{name}" if imported and name in today(home) else "string"


def shape(fields: list[Facts]) -> list[list[Any]]:
    return [[member.get(key) for key in SHAPE] for member in fields]


def render(structs: dict[str, Facts]) -> str:
    """Each field on a line of its own, as in api/."""

    def compact(value: Facts) -> str:
        return json.dumps(value, separators=(",", ":"))

    entries = []
    for _, facts in sorted(structs.items()):
        fields = ",".join(f"\n    {compact(member)}" for member in facts.pop("fields"))
        entries.append(f'  {compact(facts)[:-1]},"fields":[{fields}\n  ]}}')
    return "[\n" + ",\n".join(entries) + "\n]\n"


def main() -> None:
    for api_version, module, folder, shared, roots in SOURCES:
        group, version = api_version.split("/")
        short = group.partition(".")[0]
        text = (download(module) / folder / short / version / "types.go").read_text()
        counterparts = {name: (home, facts) for home in shared.split() for name, facts in today(home).items()}
        package = Package(f"{short}.{version}", dict(STRUCT.findall(text)), counterparts)
        for kind in roots.split():
            package.structure(kind)
            package.recorded[kind] |= {"apiVersion": api_version, "kind": kind}
        (API / "removed" / f"{package.name}.json").write_text(render(package.recorded))


if __name__ == "__main__":
    main()
