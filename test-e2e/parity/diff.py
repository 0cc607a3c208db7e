"""The differences between two observations, one line each."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice, zip_longest

from .model import Json, Observation
from .tree import lookup

ABSENT = object()
MAX_LINES = 50


def differences(upstream: Observation, candidate: Observation | None) -> list[str]:
    if candidate is None:
        return ["not reached: an earlier answer left nothing to go on with"]
    ours, theirs = candidate.facts, upstream.facts
    if "fault" in ours:
        return [ours["fault"]]
    if json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True):  # unlike ==, tells 1 from true and 1.0
        return []
    if ours.get("status") != theirs.get("status"):
        return [f"status: upstream {theirs.get('status')}, candidate {ours.get('status')}",
                *_explanation("upstream", upstream), *_explanation("candidate", candidate)]  # fmt: skip
    return list(islice(_walk(theirs, ours, ""), MAX_LINES))


def _explanation(who: str, observation: Observation) -> list[str]:
    causes = lookup(observation.facts, "body/details/causes")
    lines = [f"{who} causes: {brief(causes, 400)}"] if causes else []
    return lines + [f"{who} says: {brief(text, 300)}" for text in observation.wording[:3]]


def brief(value: Json, limit: int = 160) -> str:
    text = "nothing" if value is ABSENT else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text if len(text) <= limit else text[:limit] + "..."


def _owner(entry: Json) -> str:
    return (
        "("
        + " ".join(str(entry[key]) for key in ("manager", "operation", "apiVersion", "subresource") if key in entry)
        + ")"
    )


def _walk(theirs: Json, ours: Json, path: str) -> Iterator[str]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in sorted(theirs.keys() | ours.keys()):
            yield from _walk(theirs.get(key, ABSENT), ours.get(key, ABSENT), f"{path}.{key}" if path else key)
    elif isinstance(theirs, list) and isinstance(ours, list):
        if path.endswith("details.causes") and theirs != ours:
            yield from (f"cause missing: {cause}" for cause in theirs if cause not in ours)
            yield from (f"cause not upstream's: {cause}" for cause in ours if cause not in theirs)
            return
        if path.endswith("managedFields") and all(isinstance(entry, dict) for entry in theirs + ours):
            by_owner = [{_owner(entry): entry for entry in entries} for entries in (theirs, ours)]
            if lines := list(_walk(*by_owner, path)):
                yield from lines
                return
        for index, pair in enumerate(zip_longest(theirs, ours, fillvalue=ABSENT)):
            yield from _walk(*pair, f"{path}[{index}]")
    elif type(theirs) is not type(ours) or theirs != ours:
        yield f"{path}: upstream {brief(theirs)}, candidate {brief(ours)}"
