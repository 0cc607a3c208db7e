"""HTTP to one server. Never raises, and loses patience with a candidate that keeps it waiting."""

from __future__ import annotations

import http.client
import re
import threading
import time
from collections import Counter, defaultdict, deque

from servers import ApiServer

from .launch import Candidate
from .model import Reply, Request

MAX_BODY = 64 << 20
SILENCE_SECONDS = 30  # a candidate that answers nothing for this long is given up
NETWORK_ERRORS = (OSError, http.client.HTTPException, ValueError)
ROUTE = re.compile(r"(/api/[^/]+|/apis/[^/]+/[^/]+)(?:/namespaces/[^/]+(?=/))?(/[^/]+)(?:/[^/]+(/.*)?)?")


class Patience:
    """A time limit that shrinks as it keeps running out: (times run out so far, seconds) steps."""

    def __init__(self, *steps: tuple[int, float]):
        self.steps, self.expired = steps, 0

    @property
    def seconds(self) -> float:
        return [seconds for count, seconds in self.steps if self.expired >= count][-1]


class Client:
    def __init__(self, server: ApiServer):
        self.server = server
        self.candidate = server if isinstance(server, Candidate) else None
        self._answers = defaultdict(lambda: Patience((0, 15), (2, 4), (8, 1), (24, 0.2)))  # by method
        self._latencies = deque([0.0], 200)
        self._last_answer = time.monotonic()
        self.waits = Patience((0, 10), (2, 3), (10, 1), (30, 0.2)) if self.candidate else Patience((0, 10))
        self._hangs: Counter[object] = Counter()
        self._local = threading.local()

    def _limit(self, request: Request) -> float:
        """Seconds to wait for an answer: never so few that a busy machine looks like a hang."""
        if not self.candidate:
            return 60
        limit = self._answers[request.method].seconds
        return limit if limit == 15 else max(limit, min(4, 3 * max(self._latencies.copy())))

    def send(self, request: Request) -> Reply:
        if excuse := self._excuse(request):
            return Reply(fault=excuse)
        asked_at = time.monotonic()
        kept, self._local.connection = getattr(self._local, "connection", None), None
        try:
            if kept:
                try:
                    return self._exchange(kept, request)
                except TimeoutError:
                    raise
                except NETWORK_ERRORS:
                    kept.close()  # the server may close an idle connection
            return self._exchange(self.server.connect(self._limit(request)), request)
        except NETWORK_ERRORS as error:
            return self._failed(request, error, asked_at)

    def open(
        self, request: Request
    ) -> tuple[Reply, http.client.HTTPSConnection | None, http.client.HTTPResponse | None]:
        """Sends a request on a connection of its own and leaves the body unread."""
        if excuse := self._excuse(request):
            return Reply(fault=excuse), None, None
        asked_at = time.monotonic()
        connection = self.server.connect(self._limit(request))
        try:
            response = self._ask(connection, request)
            return _head(response), connection, response
        except NETWORK_ERRORS as error:
            connection.close()
            return self._failed(request, error, asked_at), None, None

    def _ask(self, connection: http.client.HTTPSConnection, request: Request) -> http.client.HTTPResponse:
        if connection.sock:
            connection.sock.settimeout(self._limit(request))
        connection.request(request.http_method, request.path, request.payload(), request.all_headers())
        return connection.getresponse()

    def _exchange(self, connection: http.client.HTTPSConnection, request: Request) -> Reply:
        start = time.monotonic()
        deadline = start + self._limit(request)
        response = self._ask(connection, request)
        body = bytearray()
        while chunk := response.read1(1 << 20):
            body += chunk
            if len(body) > MAX_BODY or time.monotonic() > deadline:
                raise TimeoutError
        response.close()
        self._local.connection = connection
        self._last_answer = time.monotonic()
        self._latencies.append(self._last_answer - start)
        reply = _head(response)
        reply.raw = bytes(body)
        return reply

    def _excuse(self, request: Request) -> str:
        if self.candidate and self.candidate.down:
            return "not sent: the server is down or answers nothing"
        if self.candidate and self._hangs[_route(request)] >= 2:
            return "not sent: requests like it hung before"
        return ""

    def _failed(self, request: Request, error: Exception, asked_at: float) -> Reply:
        hung = isinstance(error, TimeoutError)
        if hung:
            self._answers[request.method].expired += 1
            self._hangs[_route(request)] += 1
        if self.candidate:
            self.candidate.revive(asked_at)
            quiet_since = max(self._last_answer, self.candidate.process.started)
            if hung and self._hangs.total() > 3 and time.monotonic() - quiet_since > SILENCE_SECONDS:
                self.candidate.down = True
        return Reply(fault="no answer in time" if hung else f"connection failed: {type(error).__name__}")


def _head(response: http.client.HTTPResponse) -> Reply:
    return Reply(response.status, response.headers.get("Content-Type", ""), response.headers.get_all("Warning", []))


def _route(request: Request) -> object:
    path, _, query = request.path.partition("?")
    match = ROUTE.fullmatch(path)
    return request.method, match.groups() if match else path, "watch=" in query
