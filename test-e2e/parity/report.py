"""Prints results."""

from __future__ import annotations

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from .diff import brief
from .model import Case, Json

SHORT_DIFF = 8


def tally(cases: Sequence[Case]) -> dict[str, Json]:
    passed = sum(not case.differences for case in cases)
    worded = [case.same_wording for case in cases if case.same_wording is not None]
    return {
        "passed": passed, "total": len(cases), "percent": _percent(passed, len(cases)),
        "wording": _percent(sum(worded), len(worded)) if worded else None,
        "upstream_refuses": _percent(sum(case.upstream_status >= 400 for case in cases), len(cases)),
    }  # fmt: skip


def _percent(part: int, whole: int) -> float:
    return math.floor(10000 * part / whole) / 100 if whole else 0.0  # rounded down: 100 means all


def grouped(cases: Sequence[Case], key: Callable[[Case], str]) -> dict[str, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return groups


def by_suite(cases: Sequence[Case]) -> dict[str, list[Case]]:
    return grouped(cases, lambda case: case.suite)


def by_kind(cases: Sequence[Case]) -> dict[str, list[Case]]:
    return dict(sorted(grouped(cases, lambda case: case.kind or "(scenarios)").items()))


def print_table(cases: Sequence[Case], seconds: dict[str, float], kinds: bool) -> None:
    def row(label: str, group: Sequence[Case], time: str = "") -> None:
        t = tally(group)
        wording = "-" if t["wording"] is None else f"{t['wording']:.1f}"
        print(
            f"{label:<36}{t['passed']:>7}/{t['total']:<6}{t['percent']:>7.2f}{wording:>9}{t['upstream_refuses']:>9.0f}{time:>9}"
        )

    print(f"{'suite':<36}{'passed':>7}/{'total':<6}{'%':>7}{'wording':>9}{'refused':>9}{'seconds':>9}")
    for suite, group in by_suite(cases).items():
        row(suite, group, f"{seconds[suite]:.1f}")
        if kinds:
            for kind, of_kind in by_kind(group).items():
                row(f"  {kind}", of_kind)
    total = tally(cases)
    print(f"overall {total['passed']}/{total['total']} {total['percent']:.2f}%")


def print_case(case: Case, full: bool) -> None:
    request = case.upstream.request
    print(f"{'FAIL' if case.differences else 'PASS'} {case.id}\n  {request.http_method} {request.path}")
    for name, value in request.all_headers().items():
        if name != "User-Agent" and value not in ("Bearer admin-token", "application/json"):
            print(f"  {name}: {value[:200]}")
    if case.upstream.note:
        print(f"  {case.upstream.note}")
    if request.body is not None and (full or not case.upstream.note):
        body = repr(request.body)[1:] if isinstance(request.body, bytes) else brief(request.body, 10**9)
        limit = 100_000 if full else 400
        print(f"  {body[:limit]}{'...' if len(body) > limit else ''}")
    if full:
        for who, seen in (("upstream", case.upstream), ("candidate", case.candidate)):
            if seen:
                print(
                    f"  {who}: {brief(seen.facts, 100_000)}",
                    *(f"  {who} says: {text}" for text in seen.wording),
                    sep="\n",
                )
    shown = case.differences if full else case.differences[:SHORT_DIFF]
    for line in shown:
        print(f"    {line}")
    if len(shown) < len(case.differences):
        print("    and more: see --show")
    print()


def print_wording(case: Case) -> None:
    ours = case.candidate.wording if case.candidate else []
    print(f"WORDING {case.id}\n    upstream:  {brief(case.upstream.wording, 500)}\n    candidate: {brief(ours, 500)}\n")


def print_commonest(cases: Sequence[Case], limit: int = 15) -> None:
    """One mistake often fails hundreds of cases; this lists what to fix first."""
    groups = grouped([c for c in cases if c.differences], lambda c: re.sub(r"\[\d+\]", "[]", c.differences[0])[:140])
    if groups:
        print("commonest first differences")
        for line, count in Counter({line: len(group) for line, group in groups.items()}).most_common(limit):
            print(f"{count:>6}  {line}\n        e.g. {groups[line][0].id}")
        print()


def print_json(cases: Sequence[Case], seconds: dict[str, float], broken: Sequence[str], seed: int) -> None:
    suites = {
        suite: tally(group) | {
            "seconds": round(seconds[suite], 1),
            "upstream_statuses": dict(sorted(Counter(case.upstream_status for case in group).items())),
            "kinds": {kind: tally(of_kind) for kind, of_kind in by_kind(group).items()},
        }
        for suite, group in by_suite(cases).items()
    }  # fmt: skip
    failures = [{"id": case.id, "differences": case.differences[:SHORT_DIFF]} for case in cases if case.differences]
    print(json.dumps({"seed": seed, "suites": suites, "failures": failures, "broken": broken, "overall": tally(cases)}))
