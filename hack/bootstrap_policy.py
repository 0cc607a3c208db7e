#!/usr/bin/env python3
"""Prints the roles and bindings that a fresh upstream kube-apiserver holds, in the form of policy.txt.

    kubectl get clusterroles,clusterrolebindings,roles,rolebindings --all-namespaces -o json \\
        -l kubernetes.io/bootstrapping=rbac-defaults |
        hack/bootstrap_policy.py > crates/kube-apiserver/src/rbac/bootstrap/policy.txt

No controller manager may have run against that server: it would have filled in the aggregated roles.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import Any

HEADER = """\
# The default roles and bindings of Kubernetes 1.34. Written by hack/bootstrap_policy.py; do not edit.
#
# KIND [NAMESPACE/]NAME [ROLE], and below it any of:
#   allow VERBS GROUPS RESOURCES [NAMES]    the core group is written as `core`
#   urls VERBS URLS
#   label KEY, aggregate KEY                a label with the value `true`, and a selector for one
#   subject KIND [NAMESPACE/]NAME"""


def qualified(item: dict[str, Any]) -> str:
    return "/".join(filter(None, (item.get("namespace"), item["name"])))


def details(item: dict[str, Any]) -> Iterator[list[str]]:
    for key, value in item["metadata"]["labels"].items():
        if value == "true":
            yield ["label", key]
    for selector in item.get("aggregationRule", {}).get("clusterRoleSelectors", []):
        yield ["aggregate", *selector["matchLabels"]]
    for rule in item.get("rules") or []:
        if "nonResourceURLs" in rule:
            verb, lists = "urls", [rule["verbs"], rule["nonResourceURLs"]]
        else:
            groups = [group or "core" for group in rule["apiGroups"]]
            verb, lists = "allow", [rule["verbs"], groups, rule["resources"], rule.get("resourceNames", [])]
        yield [verb, *(",".join(words) for words in lists if words)]
    for subject in item.get("subjects", []):
        yield ["subject", subject["kind"], qualified(subject)]


def main() -> None:
    print(HEADER)
    for item in json.load(sys.stdin)["items"]:
        role = [item["roleRef"]["name"]] if "roleRef" in item else []
        print(item["kind"], qualified(item["metadata"]), *role)
        for words in details(item):
            print(" ", *words)


if __name__ == "__main__":
    main()
