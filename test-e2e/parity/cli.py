"""Compares an API server with upstream kube-apiserver 1.34, request by request."""

from __future__ import annotations

import argparse
import gc
import signal
import sys
import time
from pathlib import Path

from servers import built, reference

from . import library, report
from .catalog import Catalog
from .client import Client
from .launch import both_servers
from .mock import webhook_mock
from .model import Job
from .plan import Plan
from .runner import Runner
from .suites import SUITES, jobs_of


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="parity/run", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all that have cases)")
    add("--kind", action="append", default=[], help="only cases derived from objects of this kind (repeatable)")
    add("--only", metavar="TEXT", default="", help="only jobs whose id contains TEXT, or cases whose id starts with it")
    add("--show", metavar="ID", help="run one case and print its request and both answers in full")
    add("-v", "--verbose", action="store_true", help="print every failing case and the commonest differences")
    add("--wording", action="store_true", help="print passing cases whose messages differ")
    add("--by-kind", action="store_true", help="a row per kind (default when only `validation` is run)")
    add("--seed", type=int, default=1, help="chooses the random cases (default 1)")
    add("--scale", type=float, default=1, help="multiplies the number of random cases")
    add("--cases", action="append", type=Path, metavar="DIR", help="a folder of cases or of plain manifests, "
        "used instead of the tool's own cases/ (repeatable: name cases/ too to add to it)")  # fmt: skip
    add("--candidate", metavar="BINARY", help="default: the built kube-apiserver; `reference` is upstream itself")
    add("--flag", action="append", default=[], help="a flag for the candidate, as --flag=--name=value (repeatable)")
    add("--etcd", action="store_true", help="run the candidate on etcd instead of its embedded store")
    add("--min", type=float, default=0, metavar="PERCENT", help="exit 1 if any suite is below this")
    add("--json", action="store_true", help="print one JSON document instead of the table")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    if missing := [str(folder) for folder in options.cases or [] if not folder.is_dir()]:
        parser.error(f"no such folder: {', '.join(missing)}")
    if options.candidate not in (None, "reference") and not Path(options.candidate).is_file():
        parser.error(f"no such file: {options.candidate}")
    options.only = options.show or options.only
    return options


def _selected(job: Job, options: argparse.Namespace) -> bool:
    of_kind = not options.kind or job.kind.lower() in map(str.lower, options.kind)
    return of_kind and (options.only in job.id or options.only.startswith(f"{job.id}/"))


def _measure(options: argparse.Namespace) -> tuple[Runner, dict[str, float]]:
    itself = options.candidate == "reference"
    binary = (
        reference() if itself else Path(options.candidate).resolve() if options.candidate else built("kube-apiserver")
    )
    folders = [folder.resolve() for folder in options.cases or [library.BUILT_IN]]
    seconds = {}
    with webhook_mock() as variables, both_servers(binary, options.flag, not (options.etcd or itself)) as servers:
        upstream, candidate = map(Client, servers)
        catalog = Catalog(upstream)
        own_cases = library.BUILT_IN in folders or "discovery" in options.suites
        plan = Plan(upstream, catalog, library.load(folders, catalog), options.seed, options.scale, own_cases)
        runner = Runner(upstream, candidate, variables, lambda case_id: options.only in case_id, bool(options.show))
        for suite, (_, width) in SUITES.items():
            if suite in (options.suites or SUITES):
                start = time.monotonic()
                runner.run([job for job in jobs_of(suite, plan) if _selected(job, options)], width)
                seconds[suite] = time.monotonic() - start
    return runner, seconds


def main() -> int:
    options = _arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the servers are stopped
    gc.set_threshold(200_000)  # millions of small acyclic values
    runner, seconds = _measure(options)
    cases = runner.cases
    if options.show:
        cases = [case for case in cases if case.id == options.show] or cases
    for line in runner.broken:
        print(f"BROKEN ON UPSTREAM {line}", file=sys.stderr)
    if options.json:
        report.print_json(cases, seconds, runner.broken, options.seed)
    else:
        for case in cases:
            if options.show or (options.verbose and case.differences):
                report.print_case(case, full=bool(options.show))
            elif options.wording and not case.differences and case.same_wording is False:
                report.print_wording(case)
        if options.verbose:
            report.print_commonest(cases)
        report.print_table(cases, seconds, options.by_kind or options.suites == ["validation"])
    suites = report.by_suite(cases)
    if runner.broken or not cases:
        return 2
    percents = [report.tally(suites.get(suite, []))["percent"] for suite in options.suites or suites]
    return int(min(percents) < options.min)
