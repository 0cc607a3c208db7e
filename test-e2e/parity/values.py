"""The values that a mutation may put in a field of each shape."""

from __future__ import annotations

import random
from dataclasses import dataclass

from .catalog import Catalog
from .model import Json

DROP, DUPLICATE, REVERSE = object(), object(), object()
Choice = tuple[float, str, Json]  # weight, label, value


@dataclass
class Append:
    item: Json


STRINGS = {
    "uppercase": "UPPER", "bad-name": "Not_a name!", "dotted": "one.two", "leading-dash": "-dash", "trailing-dash": "dash-",
    "digits": "1234", "qualified": "example.test/name", "two-slashes": "a/b/c", "parent-path": "../up",
    "absolute-path": "/abs/path", "dot": ".", "star": "*", "wildcard-host": "*.example.test", "padded": " padded ",
    "unicode": "größe-鯨", "percent": "a%b", "colon": "a:b", "reserved": "kubernetes.io/own", "ipv4": "127.1.2.3",
    "ipv6": "2001:db8::7", "cidr": "127.4.0.0/16", "16-chars": "n" * 16, "63-chars": "n" * 63, "64-chars": "n" * 64,
    "254-chars": "n." * 126 + "nn", "huge": "n" * 4100,
}  # fmt: skip
ADDRESSES = ["0.0.0.0", "127.0.0.1", "192.0.2.300", "192.000.002.001", "192.0.2.9", "192.0.2.9/24", "192.0.2.0/33",
             "224.0.0.1", "::", "::ffff:192.0.2.1", "2001:DB8:0::1", "2001:db8::/64", "fe80::1", "None"]  # fmt: skip
INTEGERS = [0, 1, 2, 100, 101, 512, 3601, 65535, 65536, 86401, 1_000_001, 2**31 - 1]
SCALARS: dict[str, list[Json]] = {
    "Quantity": [
        "0",
        "-1",
        "1m",
        "0.0001",
        "1500m",
        "1.5Gi",
        "1024Mi",
        "1e3",
        "12E",
        "1000000",
        "5K",
        "ten",
        "",
        3,
        0.25,
    ],
    "IntOrString": [0, -1, 1, 101, 65536, "0%", "25%", "100%", "101%", "-5%", "7", "named", "Not_a name", "", 1.5],
    "Time": ["2019-03-04T05:06:07Z", "2019-03-04T05:06:07+02:00", "2019-03-04T05:06:07.5Z", "2019-03-04", "", 5],
    "MicroTime": ["2019-03-04T05:06:07.000008Z", "2019-03-04T05:06:07.000008-07:00", "2019-03-04T05:06:07Z", "soon"],
    "byte": ["", "aGVsbG8=", "aGVsbG8", "not base64!", "-_-_"],
    "number": [0, -1, 0.5, 3, 1e12, -0.001, "1"],
    "any": ["text", 7, 2.5, True, [], [1, "a"], {}, {"some": {"thing": 1}}],
}
SAMPLES = {"Quantity": "1", "IntOrString": 8, "Time": SCALARS["Time"][0], "MicroTime": SCALARS["MicroTime"][0],
           "byte": "aGVsbG8=", "number": 1.5, "any": "text", "integer": 3, "boolean": True}  # fmt: skip
PYTHON_SHAPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "map"}


def shape(schema: Json, value: Json) -> str:
    if schema.get("x-name") in SCALARS:
        return schema["x-name"]
    if schema.get("x-kubernetes-int-or-string"):
        return "IntOrString"
    if schema.get("format") == "byte":
        return "byte"
    if "properties" in schema:
        return "object"
    if schema.get("type") == "object":
        return "map"
    return schema.get("type") or PYTHON_SHAPES.get(type(value), "any")


def sample(catalog: Catalog, schema: Json, name: str, depth: int = 0) -> Json:
    """A plausible value, with the required fields of an object filled in."""
    schema = catalog.resolve(schema)
    form = shape(schema, None)
    if schema.get("enum"):
        return schema["enum"][-1]
    if form == "object":
        required = schema.get("required", []) if depth < 4 else []
        return {key: sample(catalog, schema["properties"].get(key, {}), key, depth + 1) for key in required}
    if form == "array":
        return [sample(catalog, schema.get("items", {}), name, depth + 1)]
    if form == "map":
        values = schema.get("additionalProperties")
        return {"extra": sample(catalog, values if isinstance(values, dict) else {}, name, depth + 1)}
    return SAMPLES.get(form, "/some/path" if name.lower().endswith("path") else "extra")


def choices(
    catalog: Catalog, schema: Json, value: Json, name: str, words: list[str], rng: random.Random
) -> list[Choice]:
    """`words` are strings found elsewhere in the object, which make duplicates and dangling references."""
    form = shape(schema, value)
    options: list[Choice] = [(0.25, "wrong-type", 7 if form in ("string", "array", "byte") else ["seven"])]
    if value is not None:
        options += [(2, "drop", DROP), (0.4, "null", None)]
    if form in SCALARS:
        return options + _spread(
            8, {str(v) or "empty" if isinstance(v, str) else f"json:{v}": v for v in SCALARS[form]}
        )
    if form == "boolean":
        return options + [(3, str(flag).lower(), flag) for flag in (True, False) if flag is not value]
    if form == "integer":
        near = (value if isinstance(value, int) else 10) + rng.randint(1, 9)
        return options + [(2.5, "negative", -rng.randint(1, 3)), (1.5, "0", 0), (1, str(near), near), (0.2, "fraction", 1.5),
                          (0.4, "2^31", 2**31), *_spread(3, {str(n): n for n in INTEGERS})]  # fmt: skip
    if form == "string":
        return options + _strings(schema, value, name, words, rng)
    fresh = sample(catalog, schema, name)
    if form == "array":
        blank = {"object": {}, "map": {}, "string": ""}.get(shape(catalog.resolve(schema.get("items", {})), None), 0)
        options += [
            (1, "empty", []),
            (2, "append", Append(fresh[0] if isinstance(fresh, list) else fresh)),
            (1, "append-blank", Append(blank)),
            (0.2, "append-null", Append(None)),
        ]
        return options + ([(4, "duplicate-item", DUPLICATE), (0.7, "reverse", REVERSE)] if value else [])
    if form == "map":
        own = value if isinstance(value, dict) else {}
        fresh = fresh if isinstance(fresh, dict) else {"extra": fresh}  # an untyped field that holds a map
        item = next(iter((own or fresh).values()))
        keys = {
            f"key-{label}": own | {STRINGS[label]: item}
            for label in ("bad-name", "qualified", "two-slashes", "254-chars", "dot")
        }
        return options + [
            (1.5, "empty", {}),
            (2, "add-key", own | fresh),
            (0.5, "empty-key", own | {"": item}),
            *_spread(4, keys),
        ]
    unknown = (value if isinstance(value, dict) else fresh) | {"noSuchField": 1}
    return options + [(2.5, "empty", {}), (1 if value else 4, "required-only", fresh), (0.3, "unknown-field", unknown)]


def _strings(schema: Json, value: Json, name: str, words: list[str], rng: random.Random) -> list[Choice]:
    options: list[Choice] = [(1.5, "empty", "")] if value is not None else []
    if members := [member for member in schema.get("enum", []) if member != value and isinstance(member, str)]:
        wrong = [(2, "not-in-enum", "Unheard"), (0.5, "wrong-case", members[0].swapcase())]
        return options + wrong + _spread(6, {member or "empty": member for member in members})
    word = "".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 9)))
    options += [(1, f"word:{word}", word), (2, "bad-name", STRINGS["bad-name"]), *_spread(6, STRINGS)]
    if words:
        borrowed = rng.choice(words)
        options.append((1, f"borrowed:{borrowed}", borrowed))
    if any(part in name for part in ("IP", "CIDR", "cidr")) or str(value).startswith(
        ("192.", "198.", "203.", "127.", "2001:")
    ):
        options += _spread(8, {address: address for address in ADDRESSES})
    return options


def _spread(weight: float, values: dict[str, Json]) -> list[Choice]:
    return [(weight / len(values), label, value) for label, value in values.items()]
