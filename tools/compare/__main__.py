"""Gets the programs, runs the heats, and reports."""

import argparse
import fnmatch
import itertools
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import chart, versus_earlier, versus_peers
from .measure import Entry, Referee, show_progress
from .options import parse
from .programs import Callgrind, PeerProgram, Program, ProgramError, WeftBench
from .record import OtherLoad, Record, Refusal, publish
from .rows import LARGE_TREES, ROWS, Row
from .tables import Table
from .versus_earlier import Change
from .versus_peers import Outcome


def chosen(names: list[str], patterns: list[str]) -> list[str]:
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise Refusal(f"no row matches {pattern!r}. The rows are: {', '.join(names)}")
    return [name for name in names if not patterns or any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]


def build(*arguments: str) -> str:
    done = subprocess.run([Path(__file__).with_name("build.sh"), *arguments], stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise Refusal(f"{' '.join(arguments)} could not be installed or built")
    return done.stdout.strip()


@dataclass
class Heat:
    """Rows that are measured together."""

    title: str
    entries: list[Entry]
    judge: Callable[[], Sequence[Outcome | Change]]


class Session:
    def __init__(self, options: argparse.Namespace, command: str) -> None:
        self.options = options
        self.record = Record(command, options.workers, options.rounds)
        self.programs: dict[str, Program] = {}
        self.referee = Referee(self.programs, options.rounds, options.seconds, side_by_side=options.instructions)
        self.samples = self.referee.samples

    def path_of(self, name: str) -> str:
        path: str = self.options.program.get(name) or build(name)
        if not (os.path.isfile(path) and os.access(path, os.X_OK)):
            raise Refusal(f"{path!r} is not a program")
        return path

    def add_weft_bench(self, name: str, path: str, flags: Sequence[str] = (), counted: bool = False) -> WeftBench:
        timeout = self.options.timeout
        try:
            program = Callgrind(path, timeout, self.path_of("valgrind"), flags) if counted else WeftBench(path, timeout, flags)
        except ProgramError as error:
            raise Refusal(f"{path!r} does not work as weft-bench: {error}") from None
        self.programs[name] = program
        return program

    def skip(self, name: str, reason: str) -> None:
        if name not in self.record.skipped:
            self.record.skipped[name] = reason
            show_progress(f"skipping {name}: {reason}")

    def can_run(self, entry: Entry) -> bool:
        return entry.contender.program in self.programs and self.programs[entry.contender.program].has(entry.contender.row)

    def run(self, heats: list[Heat]) -> None:
        start, other_load = time.monotonic(), OtherLoad()
        try:
            for index, heat in enumerate(heats, 1):
                place = f"[{index}/{len(heats)}]"
                self.referee.run_heat(f"{place} {heat.title}", list(filter(self.can_run, heat.entries)))
                summary = "; ".join(result.summary() for result in heat.judge())
                show_progress(f"{place} {time.monotonic() - start:.0f} s: {summary}")
        except KeyboardInterrupt:
            self.samples.failures.append("the run was interrupted")
        self.record.seconds = round(time.monotonic() - start)
        self.record.other_load = 0 if self.options.instructions else round(other_load.share(), 3)
        self.record.versions = {name: program.version for name, program in self.programs.items() if program.version}

    def report(self, results: Sequence[Outcome | Change], tables: list[Table], bad_news: str, drawing: str = "") -> int:
        self.record.save(self.options.output, self.samples, results, tables, drawing)
        show_progress(f"wrote the results to {self.options.output}\n")
        misses = [miss for result in results for miss in result.misses()]
        print(*(table.as_text() for table in tables), self.record.conditions(), sep="\n\n")
        print(f"{bad_news}: {', '.join(misses) or 'none'}.", *self.samples.failures, sep="\n")
        return 2 if self.samples.failures else 1 if misses else 0

    def add_peers(self, row: Row, weft: WeftBench) -> None:
        if row.is_counted and "callgrind" not in self.programs and "callgrind" not in self.record.skipped:
            try:
                self.add_weft_bench("callgrind", weft.path, ["--short_rounds"], counted=True)
            except Refusal as refusal:
                self.skip("callgrind", str(refusal))
        for peer in () if row.is_counted else versus_peers.peers_of(row, self.options.targets_only):
            if peer.program not in self.programs and peer.name not in self.record.skipped:
                try:
                    warm_up = self.options.jvm_warm_up if peer.program == "kotlin" else None
                    self.programs[peer.program] = PeerProgram(self.path_of(peer.program), self.options.timeout, warm_up)
                except Refusal as refusal:
                    self.skip(peer.name, str(refusal))
            if peer.program == "weft" and not weft.has(versus_peers.peer_in(row, peer, self.options.workers).row):
                self.skip(peer.name, "weft-bench was built without it")

    def against_peers(self) -> int:
        workers, targets_only, large = self.options.workers, self.options.targets_only, self.options.large_trees
        known = LARGE_TREES if large else ROWS
        names = chosen([row.name for row in known], self.options.rows)
        rows = [row for row in known if row.name in names]
        weft = self.add_weft_bench("weft", self.path_of("weft"), ["--counters", *["--large_trees"] * large])
        for row in rows:
            if not weft.has(row.weft_calls_it):
                self.skip(row.name, "weft-bench was built without it")
        rows = [row for row in rows if row.name not in self.record.skipped]
        for row in rows:
            self.add_peers(row, weft)

        def heat(workload: str) -> Heat:
            group = [row for row in rows if row.peers_call_it == workload]
            entries = [entry for row in group for entry in versus_peers.entries(row, workers, targets_only)]
            return Heat(workload, entries, lambda: [versus_peers.judge(row, self.samples, workers) for row in group])

        # After a JVM has freed its heap, a virtual machine can stall again and again for ten seconds.
        heats = [heat(workload) for workload in dict.fromkeys(row.peers_call_it for row in rows)]
        self.run(sorted(heats, key=lambda heat: any(entry.contender.program == "kotlin" for entry in heat.entries)))
        self.record.whole = len(rows) == len(ROWS) and not (targets_only or self.record.skipped or self.samples.failures)
        outcomes = [versus_peers.judge(row, self.samples, workers) for row in rows]
        footnote = f"Medians of paired ratios, on a logarithmic scale. {workers} workers on {self.record.hardware}."
        return self.report(outcomes, versus_peers.tables(outcomes, workers), "Targets missed", chart.draw(outcomes, footnote))

    def against_earlier(self) -> int:
        workers, tolerance, against = self.options.workers, self.options.tolerance, self.options.against
        earlier_path = os.path.abspath(against) if os.path.isfile(against) else build("weft", against)
        earlier = self.add_weft_bench("earlier", earlier_path, counted=self.options.instructions)
        weft = self.add_weft_bench("weft", self.path_of("weft"), counted=self.options.instructions)
        if isinstance(weft, Callgrind) and isinstance(earlier, Callgrind) and weft.can_shorten and earlier.can_shorten:
            weft.flags = earlier.flags = ["--short_rounds"]
        lines = versus_earlier.lines_for(weft.rows, self.options.instructions)
        names = chosen([line.name for line in lines], self.options.rows)
        for line in lines:
            if line.name in names and not earlier.has(line.row):
                self.skip(line.name, "the earlier build has no such row")
        lines = [line for line in lines if line.name in names and earlier.has(line.row)]

        def heat(row: str, group: list[versus_earlier.Line]) -> Heat:
            entries = [entry for line in group for entry in versus_earlier.entries(line, workers)]
            return Heat(row, entries, lambda: [versus_earlier.judge(line, self.samples, workers, tolerance) for line in group])

        self.run([heat(row, list(group)) for row, group in itertools.groupby(lines, lambda line: line.row)])
        changes = [versus_earlier.judge(line, self.samples, workers, tolerance) for line in lines]
        return self.report(changes, versus_earlier.tables(changes, tolerance), "Regressions")


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    try:
        if options.publish:
            publish(options.output, options.publish)
            print(f"wrote performance.md and performance.svg in {options.publish}")
            return 0
        options.output.mkdir(parents=True, exist_ok=True)
        session = Session(options, shlex.join(["tools/run", "compare", *arguments]))
        return session.against_peers() if options.against is None else session.against_earlier()
    except (Refusal, OSError) as error:
        print(f"tools/run compare: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        pass
    return 2


sys.exit(main(sys.argv[1:]))
