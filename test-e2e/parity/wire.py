"""Just enough of the protobuf wire format to open Kubernetes' envelope and change an object's identity."""

from __future__ import annotations

MAGIC = b"k8s\0"
Fields = list[tuple[int, int | bytes]]  # Kubernetes objects use only varints and length-delimited fields at the top
UID, RESOURCE_VERSION = 5, 6  # in ObjectMeta, which is field 1 of every object


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        if at >= len(data):
            break
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise ValueError("bad varint")


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def decode(data: bytes) -> Fields:
    fields: Fields = []
    at = 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        value, at = _read_varint(data, at)
        if tag & 7 == 0:
            fields.append((tag >> 3, value))
        elif tag & 7 == 2 and at + value <= len(data):
            fields.append((tag >> 3, data[at : at + value]))
            at += value
        else:
            raise ValueError("bad field")
    return fields


def encode(fields: Fields) -> bytes:
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def first(data: bytes, *numbers: int) -> bytes:
    """The nested field with these numbers, or nothing."""
    for number in numbers:
        data = next((value for n, value in decode(data) if n == number and isinstance(value, bytes)), b"")
    return data


def unwrap(data: bytes) -> tuple[str, str, bytes]:
    """apiVersion, kind and the message inside an envelope."""
    if not data.startswith(MAGIC):
        raise ValueError("no k8s envelope")
    data = data.removeprefix(MAGIC)
    return first(data, 1, 1).decode(), first(data, 1, 2).decode(), first(data, 2)


def wrap(api_version: str, kind: str, message: bytes) -> bytes:
    return MAGIC + encode([(1, encode([(1, api_version.encode()), (2, kind.encode())])), (2, message)])


def with_version(data: bytes, resource_version: str) -> bytes:
    """The same object without a uid and with this resourceVersion, so that another server accepts it as an update."""
    api_version, kind, message = unwrap(data)
    metadata = [field for field in decode(first(message, 1)) if field[0] not in (UID, RESOURCE_VERSION)]
    metadata.append((RESOURCE_VERSION, resource_version.encode()))
    return wrap(api_version, kind, encode([(1, encode(metadata)), *(f for f in decode(message) if f[0] != 1)]))
