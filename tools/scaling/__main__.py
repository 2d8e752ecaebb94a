"""The command line, the model's table and the measured curve."""

import argparse
import fnmatch
import math
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from compare.options import positive
from compare.programs import ProgramError, Turn, WeftBench
from compare.tables import Table, number, verdict

from .counts import TARGET, WORKERS, Counts, Report, bound

ROOT = Path(__file__).resolve().parents[2]
TREES = ("fib", "fib_jobs", "skynet", "skynet_jobs", "nqueens")
SERVER = "http_64"
MANY = (
    *("many_yield", "many_timeouts", "many_delays", "many_io_hops"),
    *("crowded_io_hops", "many_contexts", "many_launches"),
)
ROWS = (*TREES, "request", *MANY, SERVER)
PLANTED = "planted_counter"  # It is `many_yield` with a fault, and only the counted program has it.

ROUND_FACTOR = 16  # The rows are sized for two workers. With 64, starting and ending would be most of a round.
TIMEOUT = 600


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/run scaling",
        description=f"Bounds the throughput of {WORKERS} workers by their hottest cache line. See docs/scaling.md.",
        epilog=f"Exit status: 0; 1 if a bound is under {TARGET}; 2 if a program failed or the planted counter was missed.",
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names of rows, or patterns such as 'fib*' (default: all)")
    add("--measure", action="store_true", help="no model: time the rows with 1, 2, 4 and more workers")
    add("--workers", type=positive(int), metavar="N", help="with --measure: the most workers (default: the usable CPUs)")
    add("--move-ns", type=positive(float), metavar="NS", help="the cost of moving a line (default: measured)")
    add("--lines", type=int, choices=range(1, 6), default=1, help="how many of each row's hottest lines to show")
    add("--bench", metavar="PATH", help="an ordinary weft-bench to use, in place of building one")
    options = parser.parse_intermixed_args()
    if options.workers and not options.measure:
        parser.error(f"--workers needs --measure: the model has {WORKERS}")
    known = ROWS if options.measure else (*ROWS, PLANTED)
    for pattern in options.rows:
        if not fnmatch.filter(known, pattern):
            parser.error(f"no row matches {pattern!r}; the rows are {', '.join(known)}")
    options.rows = [row for row in known if any(fnmatch.fnmatch(row, pattern) for pattern in options.rows or ["*"])]
    return options


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def say(text: str) -> None:
    print(f"tools/run scaling: {text}", file=sys.stderr)


def one_workers_ns(bench: WeftBench, row: str) -> float:
    """The server's is its CPU time, since it also waits for its client."""
    if row == SERVER:
        return bench.measure(Turn(row, 1, 1, warm_up=False))["cpu_us_each"] * 1e3
    return statistics.median(bench.measure(Turn(row, 1, 0.03, warm_up=False))["ns"] for _ in range(3))


def count(program: WeftBench, row: str) -> Counts:
    """So short a turn is exactly one round."""
    with Report(program.path) as report:
        figures = program.run_row(Turn(row, WORKERS, 1e-9, warm_up=False), report.command)
        return report.read(figures["requests" if row == SERVER else "iterations"])


def model(options: argparse.Namespace, bench_path: str) -> int:
    folder = Path(output_of(ROOT / "tools/scaling/build.sh"))
    bench = WeftBench(bench_path, TIMEOUT)
    counted = WeftBench(str(folder / "weft-bench-counted"), TIMEOUT, [f"--round_factor={ROUND_FACTOR}"])
    move_ns = options.move_ns or float(output_of(folder / "weft-line-move"))
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # As slow_clock.cpp expects.

    table = Table(
        f"A model of {WORKERS} workers, not a measurement. A move takes {number(move_ns)} ns. Moves are for each operation.",
        ["row", "one worker, ns", "busy threads", "all moves", "the line's", "bound", f"{TARGET} or more", "line"],
    )
    status = 0
    for row in options.rows:
        say(f"counting {row}")
        ns = one_workers_ns(bench, "many_yield" if row == PLANTED else row)
        counts = count(counted, row)
        cells = [row, number(ns), str(counts.busy_threads), number(counts.moves)]
        bounds = [bound(ns, line.moves, move_ns) for line in counts.hottest]
        for line, limit in zip(counts.hottest[: options.lines], bounds, strict=False):
            table.lines.append([*cells, number(line.moves), number(limit), verdict(limit >= TARGET), line.place])
            cells = [""] * len(cells)
        is_met = min(bounds, default=math.inf) >= TARGET
        if row != PLANTED:
            status = max(status, 0 if is_met else 1)
        elif is_met or "planted_row.cpp" not in counts.hottest[0].place:
            say("the count missed the planted counter, so its other figures mean nothing")
            status = 2
    print(table.as_text())
    return status


def timed(bench_path: str, row: str, workers: int) -> float:
    """Nanoseconds for each operation. Each worker gets about as much to do in a round, however many there are."""
    bench = WeftBench(bench_path, TIMEOUT, ["--large_trees", f"--round_factor={max(1, workers // 2)}"])
    figures = bench.measure(Turn(f"large_{row}" if row in TREES else row, workers, 0.5, warm_up=False))
    return figures["us_each"] * 1e3 if row == SERVER else figures["ns"]


def measure(options: argparse.Namespace, bench_path: str) -> int:
    cpus = len(os.sched_getaffinity(0))
    most = options.workers or cpus
    steps = sorted({most, *(2**power for power in range(1, most.bit_length()))} - {1})
    table = Table(
        f"Measured on {cpus} CPUs: the throughput with more workers, as a multiple of one worker's.",
        ["row", "one worker, ns", *(f"{workers} workers" for workers in steps)],
    )
    for row in options.rows:
        say(f"timing {row}")
        alone = timed(bench_path, row, 1)
        table.lines.append([row, number(alone), *(number(alone / timed(bench_path, row, workers)) for workers in steps)])
    print(table.as_text())
    return 0


def main() -> int:
    options = parse()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # For the server's connections.
    try:
        bench_path = options.bench or output_of(ROOT / "tools/compare/build.sh", "weft")
        return (measure if options.measure else model)(options, bench_path)
    except (ProgramError, subprocess.CalledProcessError, OSError) as error:
        say(f"a program failed: {error}")
        return 2


if __name__ == "__main__":
    sys.exit(main())
