"""One job's view of one server: sends requests and records what is to be compared."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Sequence

from .client import Client
from .model import Json, Observation, Reply, Request
from .normalise import observe, parse, tidy
from .stream import Stream
from .tree import lookup, merged, substitute


def variables_for(name: str) -> dict[str, Json]:
    """Names and an address that no other job uses."""
    digest = hashlib.sha256(name.encode()).digest()
    namespace = "p" + digest[:5].hex()
    return {
        "ns": namespace,
        "group": f"{namespace}.example.test",
        "ip": "127.{}.{}.{}".format(128 + digest[5] % 100, *digest[6:8]),
    }


class Probe:
    def __init__(self, job_id: str, client: Client, upstream: Client, variables: dict[str, Json]):
        self.job_id, self.client, self.upstream = job_id, client, upstream
        self.variables = variables | variables_for(job_id)
        self.ns: str = self.variables["ns"]
        self.observations: dict[str, Observation] = {}
        self.surprises: list[str] = []  # expectations that did not hold; on upstream, each is a mistake in a case
        self._seen: dict[str, tuple[Json, Json, Json]] = {}  # by uid
        self._litter: list[str] = []
        self._streams: list[Stream] = []

    def fill(self, value: Json) -> Json:
        return substitute(value, self.variables)

    def send(self, request: Request) -> Reply:
        """A request that is not compared."""
        reply = self.client.send(request)
        if reply.status == 201 and "dryRun" not in request.path:
            self._note_litter(request, reply)
        return reply

    def given(self, request: Request, want: int | Sequence[int] = (200, 201)) -> Reply:
        reply = self.send(request)
        self.expect(f"{request.method} {request.path}", reply, want)
        return reply

    def ask(self, name: str, request: Request, want: int | Sequence[int] | None, note: str = "") -> Reply:
        """A request that is one case. `want` is upstream's status, if it is known beforehand."""
        reply = self.send(request)
        self.expect(name, reply, want)
        self.record(name, request, reply, forgive_clock=True).note = note
        return reply

    def until(self, request: Request, done: Callable[[Reply], bool]) -> Reply:
        """Repeats a request until its reply is `done` or time is up."""
        start, pause = time.monotonic(), 0.02
        while not done(reply := self.send(request)) and not reply.fault:
            if time.monotonic() - start > self.client.waits.seconds:
                self.client.waits.expired += 1
                break
            time.sleep(pause)
            pause = min(pause * 1.5, 0.3)
        return reply

    def expect(self, name: str, reply: Reply, want: int | Sequence[int] | None) -> None:
        if want is not None and reply.status not in ([want] if isinstance(want, int) else want):
            said = reply.fault or reply.json.get("message") or reply.raw[:200]
            self.surprises.append(f"{name}: expected {want}, got {reply.status} {str(said)[:900]}")

    def record(self, name: str, request: Request, reply: Reply, forgive_clock: bool = False) -> Observation:
        observation = observe(request, reply)
        if lookup(observation.facts, "body/metadata/resourceVersion") == "<version>":
            self._track_version(request, reply, observation.facts["body"], forgive_clock)
        return self.keep(name, observation)

    def keep(self, name: str, observation: Observation) -> Observation:
        if name in self.observations:
            self.surprises.append(f"{name}: two cases have this name")
        self.observations[name] = observation
        return observation

    def watch(self, request: Request) -> Stream:
        self._streams.append(Stream(self.client, request))
        return self._streams[-1]

    def read(
        self, name: str, stream: Stream, types: Sequence[str], want: int = 200, to_end: bool = False
    ) -> Observation:
        """One case: the events that arrive on a watch. `types` are the ones upstream sends."""
        lines = stream.read(len(types), to_end)
        head = stream.head
        if not head.ok:
            head.raw = b"".join(lines)
        self.expect(name, head, want)
        observation = observe(stream.request, head)
        if head.ok:
            events = [parse(line) for line in lines]
            for event in events:
                tidy(lookup(event, "object"), observation.wording)
            observation.facts |= {"body": events, "closed": stream.ended}
            if (seen := lookup(events, "*/type")) != list(types) or (to_end and not stream.ended):
                self.surprises.append(f"{name}: expected events {list(types)}, got {seen}, closed: {stream.ended}")
        return self.keep(name, observation)

    def enter_namespace(self, name: str | None = None) -> None:
        """Creates a namespace and the service account that a controller would put in it."""
        name = name or self.ns
        self.given(Request("POST", "/api/v1/namespaces", _named("Namespace", name)), (201, 409))
        self.given(
            Request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", _named("ServiceAccount", "default")),
            (201, 409),
        )

    def close(self) -> None:
        for stream in self._streams:
            stream.close()

    def clean_up(self) -> None:
        """Deletes what later suites could notice: services, and objects outside namespaces."""
        for path in reversed(self._litter):
            self.client.send(Request("DELETE", path))

    def _note_litter(self, request: Request, reply: Reply) -> None:
        kind, metadata = reply.json.get("kind"), reply.json.get("metadata")
        if (
            not isinstance(metadata, dict)
            or not metadata.get("uid")
            or kind in ("Namespace", "CustomResourceDefinition")
        ):
            return
        if kind == "Service" or "/namespaces/" not in request.path:
            path = request.path.partition("?")[0]
            self._litter.append(f"{path}/{metadata.get('name')}" if request.method == "POST" else path)

    def _track_version(self, request: Request, reply: Reply, shown: Json, forgive_clock: bool) -> None:
        """A resourceVersion is opaque, but whether it moved since the object was last seen is behaviour.

        On upstream some writes change nothing but a time in managedFields, and so move the version only if
        a new second has begun. `forgive_clock` counts those as unchanged.
        """
        uid, version = lookup(reply.json, "metadata/uid"), lookup(reply.json, "metadata/resourceVersion")
        if not isinstance(uid, str) or reply.json.get("kind") == "FlowSchema":  # upstream rewrites those at will
            return
        content = merged(shown, {"metadata": {"resourceVersion": None}})
        times = lookup(reply.json, "metadata/managedFields/*/time")
        if uid in self._seen:
            old_version, old_content, old_times = self._seen[uid]
            only_clock = forgive_clock and times != old_times and content == old_content
            shown["metadata"]["resourceVersion"] = (
                "<unchanged>" if version == old_version or only_clock else "<changed>"
            )
        if "dryRun" not in request.path:
            self._seen[uid] = version, content, times


def _named(kind: str, name: str) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}
