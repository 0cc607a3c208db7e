"""Plays jobs on both servers and turns the two sets of observations into cases."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from .client import Client
from .diff import differences
from .model import Case, Job, Json
from .probe import Probe


@dataclass
class Runner:
    upstream: Client
    candidate: Client
    variables: dict[str, Json]
    wanted: Callable[[str], bool]  # by case id
    keep_passed: bool
    cases: list[Case] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)  # cases that do not do on upstream what they claim

    def run(self, jobs: Sequence[Job], width: int) -> None:
        self.candidate.waits.expired = min(self.candidate.waits.expired, 2)  # one suite's gaps must not fail the next
        self._batch([job for job in jobs if job.first], 1)
        self._batch([job for job in jobs if not (job.first or job.exclusive)], width)
        self._batch([job for job in jobs if job.exclusive], 1)

    def _batch(self, jobs: Sequence[Job], width: int) -> None:
        pools = {client: ThreadPoolExecutor(width) for client in (self.upstream, self.candidate)}
        try:
            pairs = [[pool.submit(self._play, job, client) for client, pool in pools.items()] for job in jobs]
            probes = []
            for job, pair in zip(jobs, pairs, strict=True):
                probes += [future.result() for future in pair]
                self._compare(job, *probes[-2:])
            if self.upstream.server.process.child.poll() is not None:
                self.broken.append("the upstream server exited")
            for cleaning in [pools[probe.client].submit(probe.clean_up) for probe in probes]:
                cleaning.result()
        finally:
            for pool in pools.values():
                pool.shutdown(wait=False, cancel_futures=True)

    def _play(self, job: Job, client: Client) -> Probe:
        probe = Probe(job.id, client, self.upstream, self.variables)
        try:
            job.play(probe)
        except Exception:  # on the candidate, an answer of any shape at all; the job's remaining cases fail
            probe.surprises.append(traceback.format_exc(limit=-3))
        probe.close()
        if job.exclusive:
            probe.clean_up()
        return probe

    def _compare(self, job: Job, upstream: Probe, candidate: Probe) -> None:
        self.broken += [f"{job.id}/{surprise}" for surprise in upstream.surprises]
        for name, theirs in upstream.observations.items():
            if (
                not self.wanted(case_id := f"{job.id}/{name}") or "fault" in theirs.facts
            ):  # some inputs make upstream panic
                continue
            ours = candidate.observations.get(name)
            same_wording = bool(ours and ours.wording == theirs.wording) if theirs.wording else None
            case = Case(case_id, job.kind, theirs.facts.get("status", 0), same_wording, differences(theirs, ours))
            if case.differences or self.keep_passed or same_wording is False:
                case.upstream, case.candidate = theirs, ours
                if not self.keep_passed:
                    for observation in filter(None, (theirs, ours)):
                        observation.facts = {}
            self.cases.append(case)
        upstream.observations.clear()
        candidate.observations.clear()
