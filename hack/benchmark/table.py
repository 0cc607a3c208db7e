"""The comparison as text and as JSON."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence

from comparison import MEMORY, Comparison, metrics_of
from workloads import Outcomes


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if value >= 99.5 else f"{value:.3g}"


def _times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{_number(ratio)}x"


def _cell(outcomes: Outcomes, workload: str, metric: str) -> str:
    if isinstance(outcomes.get(workload), str):
        return "FAILED"
    metrics = metrics_of(outcomes, workload)
    parts = [metrics.get(f"{part}_{metric}") for part in ("api", "etcd")]
    split = "" if None in parts else f" ({'+'.join(map(_number, parts))})"
    return _number(metrics.get(metric)) + split


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if len(rows) > 1:
        widths = [max(map(len, column)) for column in zip(*rows)]
        yield from (" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        yield ""


def lines(comparison: Comparison) -> Iterator[str]:
    sides = (comparison.upstream, comparison.candidate)

    def row(workload: str, metric: str) -> list[str]:
        cells = (_cell(side, workload, metric) for side in sides)
        return [f"{workload}.{metric}", *cells, _times(comparison.ratio(workload, metric))]

    def pair(workload: str, metric: str) -> str:
        return " / ".join(_number(metrics_of(side, workload).get(metric)) for side in sides if side)

    heading, beside = ["", "upstream (api+etcd)", "candidate", "ratio"], ("per_s", "p50_ms", "p99_ms")
    timed, others = [[*heading, "floor", *beside]], [heading]
    for workload in comparison.upstream:
        metrics = list(metrics_of(comparison.upstream, workload))
        if "cpu_us" in metrics:
            floor = _cell(comparison.floor, workload, "cpu_us")
            timed.append([*row(workload, "cpu_us"), floor, *(pair(workload, metric) for metric in beside)])
            metrics = [MEMORY[workload]] if workload in MEMORY else []
        others += [row(workload, metric) for metric in metrics if not metric.startswith(("api_", "etcd_"))]
    yield from _aligned(timed)
    yield from _aligned(others)
    yield from (f"FAILED {row}: {reason}" for row, reason in comparison.failures().items())


def headline(comparison: Comparison) -> str:
    figures = []
    for figure, unit in (("cpu", "us per operation"), ("memory", "MB")):
        rows = comparison.headline_rows(figure)
        if rows and comparison.candidate:
            figures.append(f"{figure} {_times(comparison.ratio('headline', figure))} over {len(rows)} workloads")
        elif rows:
            mean = statistics.geometric_mean(metrics_of(comparison.upstream, name)[metric] for name, metric in rows)
            figures.append(f"upstream {figure} {_number(mean)} {unit} over {len(rows)} workloads")
    return "headline: " + ", ".join([*figures, f"{len(comparison.failures())} failed"])


def document(comparison: Comparison) -> dict[str, object]:
    def workload(name: str) -> dict[str, object]:
        sides = {side: metrics_of(outcomes, name) for side, outcomes in vars(comparison).items()}
        return sides | {"ratio": {metric: comparison.ratio(name, metric) for metric in sides["candidate"]}}

    return {
        "workloads": {name: workload(name) for name in comparison.upstream},
        "failed": comparison.failures(),
        "headline": {figure: comparison.ratio("headline", figure) for figure in ("cpu", "memory")},
    }
