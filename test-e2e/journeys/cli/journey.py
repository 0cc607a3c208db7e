"""Our CLI beside upstream's kubectl: the same command lines, each on its own copy of upstream's server."""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import servers
from cluster import Running, reference
from harness import Failure, Options, Tally, check, equal, matches, patience, reason

from . import casefile, compare
from .casefile import Line, Scenario
from .side import Side, side


def poll(seconds: float, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)


class Pair:
    """Upstream's kubectl on one side, the CLI under test on the other."""

    def __init__(self, expected: Side, actual: Side) -> None:
        self.sides = self.expected, self.actual = expected, actual
        self.hangs = 0

    @property
    def grace(self) -> float:
        """How much longer than kubectl the tested CLI may take."""
        return 5 if self.hangs < 3 else 1

    def prepare(self, line: Line, folder: Path) -> None:
        if line.given:
            for one in self.sides:
                one.give((folder / line.given).read_text())
        else:
            self.run_kubectl(line.setup, *self.sides)

    def run_kubectl(self, command: str, *sides: Side) -> None:
        with ExitStack() as stack:
            for running in [stack.enter_context(one.start(one.kubectl, command)) for one in sides]:
                check(running.result().code == 0, f"`{command}` failed: {running.err}")

    def compare(self, line: Line) -> None:
        check(self.hangs < 20, "not run after too many time-outs")
        settings = self.expected.kubeconfig.read_bytes(), self.actual.kubeconfig.read_bytes()
        with ExitStack() as stack:
            for one in self.sides:
                one.mark()
            theirs, ours = [stack.enter_context(one.start(one.tested, line.command, line.editor)) for one in self.sides]
            if line.meanwhile:
                poll(patience.seconds, lambda: theirs.child.poll() is not None or self.expected.watching())
                poll(1.5, lambda: ours.child.poll() is not None or self.actual.watching())
                for command in line.meanwhile:
                    self.run_kubectl(command, *self.sides)
            codes = self.finish(theirs, line, patience.seconds), self.finish(ours, line, self.grace)
            outputs = self.expected.neutral(theirs.out), self.actual.neutral(ours.out)
            errors = theirs.err, ours.err
        self.hangs += codes[1] == "time-out"
        try:
            check(
                codes[0] != "time-out" and (codes[0] not in (0, "running")) == bool(line.fails),
                f"bad case: kubectl gave {codes[0]}: {errors[0]}",
            )
            check(codes[1] == codes[0], f"exit code: expected {codes[0]}, got {codes[1]}: {errors[1]}")
            if line.shows:
                for output in outputs:
                    matches(output, *line.shows)
            else:
                same("standard output", *outputs)
            equal(errors[1] if bool(errors[0]) != bool(errors[1]) else errors[0], errors[0], "standard error")
            for path in sorted(self.expected.written() | self.actual.written()):
                same(path, self.expected.stored(path), self.actual.stored(path))
            if settings != (self.expected.kubeconfig.read_bytes(), self.actual.kubeconfig.read_bytes()):
                same("kubeconfig", self.expected.settings(), self.actual.settings())
        except Failure:
            self.catch_up(line)
            raise

    @staticmethod
    def finish(running: Running, line: Line, seconds: float) -> int | str:
        if line.until:
            poll(
                seconds,
                lambda: running.child.poll() is not None or (line.until in running.out and running.out.endswith("\n")),
            )
            if running.child.poll() is None:
                return "running" if line.until in running.out else "time-out"
        try:
            return running.child.wait(seconds)
        except subprocess.TimeoutExpired:
            return "time-out"

    def catch_up(self, line: Line) -> None:
        """Lets kubectl do what the tested CLI left undone, so that the lines that follow are judged on their own."""
        if (
            self.expected.written()
            and not self.actual.written()
            and not line.meanwhile
            and "dry-run" not in line.command
        ):
            with (
                self.actual.start(self.actual.kubectl, line.command, line.editor) as running,
                suppress(subprocess.TimeoutExpired),
            ):
                running.child.wait(10)


def same(what: str, expected: str, actual: str) -> None:
    if expected != actual:
        raise Failure(f"{what}: {compare.difference(expected, actual)}")


def attempt(action: Callable[..., object], *args: object) -> str | None:
    try:
        action(*args)
    except (Exception, SystemExit) as error:
        return reason(error)
    return None


def start(options: Options, scratch: Path, stack: ExitStack) -> Pair:
    kubectl = reference("kubectl")
    tested = (
        kubectl
        if options.cli == "reference"
        else Path(options.cli).resolve()
        if options.cli
        else servers.built("keelctl")
    )
    check(tested.is_file(), f"{tested} does not exist")
    with ThreadPoolExecutor() as pool:
        starts = [
            pool.submit(stack.enter_context, side(binary, scratch / name))
            for name, binary in (("side-1", kubectl), ("side-2", tested))
        ]
    return Pair(*(future.result() for future in starts))


def play(pair: Pair, scenario: Scenario) -> list[str | None]:
    """The problem of each step of the scenario."""
    broken = attempt(lambda: [one.enter(scenario) for one in pair.sides])
    problems = []
    for line in scenario.lines:
        if line.command:
            problems.append(f"setup: {broken}" if broken else attempt(pair.compare, line))
        else:
            broken = broken or attempt(pair.prepare, line, scenario.folder)
    return problems


def run(options: Options, tally: Tally) -> None:
    passed, total = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory(prefix="cli-") as scratch, ExitStack() as stack:
        scenarios = casefile.load(options.cases or Path(__file__).with_name("cases"), Path(scratch))
        try:
            pair = start(options, Path(scratch), stack)
        except (Exception, SystemExit) as error:
            pair = None
            print(f"-- cli could not start: {reason(error)}")
        for scenario in scenarios:
            commands = [line.command for line in scenario.lines if line.command]
            problems = play(pair, scenario) if pair else ["could not start"] * len(commands)
            for command, problem in zip(commands, problems, strict=True):
                tally.record(f"[{scenario.name}] {command}", problem)
                verb = scenario.topic or command.split()[0]
                total[verb] += 1
                passed[verb] += problem is None
    for verb, count in total.most_common():
        print(f"-- cli {verb}: {passed[verb]} of {count}")
