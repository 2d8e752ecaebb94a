"""Runs `tools/run compare` on stand-ins whose figures each test scripts. See stand_in.py."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "tools"
SVG = "{http://www.w3.org/2000/svg}"
BEGIN, END = "<!-- tools/run compare: begin -->", "<!-- tools/run compare: end -->"
WEFT_BENCH_ROWS = """
    call suspend_inline suspend_cancellable suspend_race suspend_early suspend_late
    yield spawn_join fib fib_jobs skynet skynet_jobs nqueens
    external_submit io_hop timeout cancel ping_pong channel_mpmc mutex parked wake trickle
    flow_chain flow_chain_erased flow_builder flow_builder_erased flow_buffer flow_latest flow_merge flow_zip flow_combine
    state_flow shared_flow
    http_64 http_8 http_1 http_timeout_64 http_timeout_8 http_timeout_1 http_calls_64 http_calls_8 http_calls_1 http_fork
    asio_call tbb_spawn_join tbb_fib tbb_skynet tbb_nqueens tbb_external_submit bare_throw bare_futex
    fib_yield async_await async_await_name async_await_string async_await_dispatcher async_await_owned cancel_deep for_each
    timeout_fires enter_here many_yield failure pipeline fan_in free_mutex request confined loop_hop unlimited busy_timer
    busy_submit busy_hop small_beside_large buried always_ready cancel_tree fail_tree cancel_queued slow_handler
    deadline ticker rate_limit shared_mutex weighted_permits resource_pool once single_flight background join_all
    race_range receive_many select_fair
""".split()
PARALLEL_KINDS = ("for", "reduce", "scan", "uneven", "sort", "sort_sorted", "sort_few")
PARALLEL_ROWS = ["loops", "nested", "fib", *(f"{kind}_{size}" for kind in PARALLEL_KINDS for size in ("1k", "100k", "10m"))]
WEFT_BENCH_ROWS += [f"{library}parallel_{row}" for library in ("", "tbb_") for row in PARALLEL_ROWS]
WEFT_BENCH_ROWS += [f"serial_parallel_{kind}_1k" for kind in PARALLEL_KINDS]


class CompareTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="weft compare ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        stand_in = self.folder / "stand_in"
        stand_in.write_text(f"#!{sys.executable} -S\n{(HERE / 'stand_in.py').read_text()}")
        stand_in.chmod(0o755)
        for name in ("weft", "earlier", "kotlin", "go", "tokio", "rayon", "valgrind"):
            (self.folder / name).symlink_to(stand_in)

    def compare(self, script: dict[str, list[Any]], arguments: str, status: int) -> None:
        (self.folder / "script.json").write_text(json.dumps(script))
        command = [sys.executable, "-B", "-m", "compare", "--output=out"]
        command += [f"--program={name}={name}" for name in ("weft", "kotlin", "go", "tokio", "rayon", "valgrind")]
        environment = os.environ | {"PYTHONPATH": str(TOOLS), "PYTHONUTF8": "1"}
        done = subprocess.run(
            command + arguments.split(), cwd=self.folder, env=environment, capture_output=True, encoding="utf-8"
        )
        self.out, self.err = done.stdout, done.stderr
        self.assertNotIn("Traceback", self.err)
        self.assertEqual(done.returncode, status, self.out + self.err)

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def results(self) -> Any:
        return json.loads(self.read("out/results.json"))

    def row(self, name: str) -> Any:
        return next(row for row in self.results()["rows"] if row["row"] == name)

    def log(self) -> list[str]:
        return self.read("log").splitlines()

    def assert_line(self, words: str) -> None:
        self.assertIn(words, [" ".join(line.split()) for line in self.out.splitlines()])


class PairingTest(CompareTest):
    def test_the_ratio_is_the_median_of_the_rounds_ratios_and_not_the_ratio_of_medians(self) -> None:
        self.compare({"weft yield": [10, 20, 90], "kotlin yield": [100, 50, 300]}, "yield --rounds=3 --targets-only", 0)
        self.assert_line("yield ns 20.0 Kotlin 100 0.30 0.20–0.35 0.3 yes")

    def test_turns_alternate_and_one_warmed_jvm_serves_them_all(self) -> None:
        self.compare({"weft yield": [1], "kotlin yield": [10]}, "yield --rounds=3 --targets-only", 0)
        kotlin, weft = "kotlin yield 2", "weft yield 2"
        self.assertEqual(self.log(), ["start kotlin", "warm kotlin 5", kotlin, weft, weft, kotlin, kotlin, weft])

    def test_rows_with_no_jvm_run_first_but_keep_their_place_in_the_report(self) -> None:
        script = {"weft yield": [1], "kotlin yield": [10], "weft cancel": [1], "tokio cancel": [10]}
        self.compare(script, "yield cancel --rounds=1 --targets-only", 0)
        self.assertLess(self.log().index("weft cancel 2"), self.log().index("start kotlin"))
        self.assertEqual([row["row"] for row in self.results()["rows"]], ["yield", "cancel"])

    def test_a_native_peer_gets_a_fresh_process_for_each_turn(self) -> None:
        self.compare({"weft cancel": [1], "tokio cancel": [10]}, "cancel --rounds=2 --targets-only", 0)
        self.assertEqual(self.log().count("start tokio"), 2)

    def test_a_peer_without_a_target_is_paired_with_the_rounds_that_it_ran_in(self) -> None:
        self.compare({"weft yield": [1, 5, 5, 2], "kotlin yield": [100], "go yield": [10, 20]}, "yield --rounds=4", 0)
        (go,) = self.row("yield")["others"]
        self.assertEqual((go["peer"], go["ratio"]), ("Go", {"median": 0.1, "low": 0.1, "high": 0.1, "pairs": 2}))

    def test_rows_of_one_workload_share_the_peers_turns(self) -> None:
        script = {"weft fib": [1e6], "weft fib_jobs": [4e6], "weft tbb_fib": [10e6]}
        self.compare(script, "fib fib_jobs --rounds=1 --targets-only", 0)
        self.assertEqual(self.log(), ["weft tbb_fib 2", "weft fib 2", "weft fib_jobs 2"])
        self.assert_line("fib_jobs ms 4.00 oneTBB 10.0 0.40 0.5 yes")


class TargetTest(CompareTest):
    def test_a_near_miss_is_a_miss_and_looks_like_one(self) -> None:
        self.compare({"weft yield": [301], "kotlin yield": [1000]}, "yield --rounds=1 --targets-only", 1)
        self.assert_line("yield ns 301 Kotlin 1,000 0.301 0.3 NO")
        self.assert_line("Targets missed: yield.")

    def test_ping_pong_is_judged_against_the_best_peer(self) -> None:
        script = {"weft ping_pong": [40], "tokio ping_pong": [400], "kotlin ping_pong": [100], "go ping_pong": [200]}
        self.compare(script, "ping_pong --rounds=1", 1)
        self.assert_line("ping_pong ns 40.0 Kotlin 100 0.40 0.25 NO tokio 400 (0.10), Go 200 (0.20)")

    def test_each_percentile_of_wake_has_its_own_verdict(self) -> None:
        script = {"weft wake": [{"p50_us": 10, "p99_us": 60}], "weft bare_futex": [{"p50_us": 10, "p99_us": 30}]}
        self.compare(script, "wake* --rounds=1 --targets-only", 1)
        self.assert_line("Targets missed: wake_p99.")

    def test_a_promise_is_missed_past_its_limit_though_every_peer_is_later(self) -> None:
        script = {"weft cancel_tree": [{"p50_us": 100, "p99_us": 6000}], "kotlin cancel_tree": [{"p50_us": 200, "p99_us": 9000}]}
        self.compare(script, "cancel_tree* --rounds=4 --jvm-warm-up=2", 1)
        self.assert_line("cancel_tree_p99 µs 6,000 5,000 NO")
        self.assert_line("Targets missed: cancel_tree_p99 (limit).")
        self.assertEqual(self.log().count("weft cancel_tree 2"), 2)
        self.assertIn("warm kotlin 2.0", self.log())

    def test_a_row_with_no_peer_has_only_its_limit(self) -> None:
        self.compare({"weft cancel_queued": [{"p50_us": 3, "p99_us": 40}]}, "cancel_queued* --rounds=1", 0)
        self.assert_line("cancel_queued_p50 µs 3.00")
        self.assert_line("cancel_queued_p99 µs 40.0 2,050 yes")
        self.assertNotIn("not measured", self.out)

    def test_a_child_is_counted_once_on_one_worker_and_held_to_the_plain_one(self) -> None:
        script = {"weft async_await": [{"ns": 200, "locked": 0}], "weft async_await_name": [{"ns": 240, "locked": 4}]}
        self.compare(script, "async_await_[il]* async_await_name_* --rounds=3", 1)
        self.assertCountEqual(self.log(), ["weft async_await 1", "weft async_await_name 1"])
        self.assert_line("async_await_name_instructions instructions 240 a plain child 200 1.20 1.15 NO")
        self.assert_line("async_await_locked locked operations 0 3 yes")
        self.assert_line("Targets missed: async_await_name_instructions, async_await_name_locked (limit).")

    def test_the_large_trees_keep_the_targets_of_the_small(self) -> None:
        self.compare({"weft large_fib": [2e8], "weft tbb_large_fib": [1e9]}, "large_fib --large-trees --targets-only", 1)
        self.assert_line("large_fib ms 200 oneTBB 1,000 0.20 0.20–0.20 0.18 NO")

    def test_memory_speed_up_many_workers_and_counters(self) -> None:
        counters = {"tasks": 5, "wake_ups": 1, "steals": 2, "failed_steals": 3, "global_ops": 4000}
        script: dict[str, list[Any]] = {
            "weft nqueens": [{"ns": 10e6, "peak_MB": 17} | counters],
            "weft nqueens 1": [17e6],
            "weft nqueens 16": [12.5e6],
            "weft nqueens 64": [25e6],
            "weft tbb_nqueens": [20e6],
            "kotlin nqueens": [100e6],
        }
        self.compare(script, "nqueens --rounds=1", 1)
        self.assert_line("nqueens 17.0 NO 1.70 NO")
        self.assert_line("nqueens 1.00 0.80 0.40 NO")
        self.assert_line("nqueens 5.00 1 2 3 4,000")
        self.assert_line("Targets missed: nqueens (memory), nqueens (speed-up), nqueens (many workers).")

        script |= {"weft nqueens": [{"ns": 10e6, "peak_MB": 15}], "weft nqueens 1": [19e6], "weft nqueens 64": [15e6]}
        self.compare(script, "nqueens --rounds=1", 0)


class TroubleTest(CompareTest):
    def test_a_missing_peer_is_skipped_by_name_and_meets_no_target(self) -> None:
        (self.folder / "kotlin").unlink()
        self.compare({"weft yield": [1], "go yield": [10], "weft call": [1]}, "yield call --rounds=1", 0)
        self.assertEqual(self.err.count("skipping Kotlin"), 1)
        self.assertIn("skipping Asio", self.err)
        self.assert_line("yield ns 1.00 0.3 not measured Go 10.0 (0.10)")
        self.assertEqual(list(self.results()["skipped"]), ["Kotlin", "Asio"])

    def test_a_peer_that_misbehaves_is_named_and_the_rest_is_kept(self) -> None:
        for reply, complaint in (
            ("crash", "it exited with status 1: 'wrong result: 1, not 2'"),
            ("12 ns", "it printed '12 ns', not a JSON object"),
            ("[12]", "it printed '[12]', not a JSON object"),
            ('{"ns": NaN}', "it reported no positive 'ns'"),
            ({"ns": "12"}, "it reported no positive 'ns'"),
            (0, "it reported no positive 'ns'"),
        ):
            with self.subTest(reply):
                (self.folder / "log").write_text("")
                self.compare({"weft yield": [1], "kotlin yield": [10, reply], "go yield": [10]}, "yield --rounds=3", 2)
                self.assert_line(f"kotlin yield with 2 workers failed: {complaint}")
                self.assert_line("yield ns 1.00 0.3 not measured Go 10.0 (0.10)")
                self.assertEqual(self.log().count("kotlin yield 2"), 2)

    def test_a_wrong_result_of_weft_is_no_figure(self) -> None:
        wrong = {"ns": 1, "error_occurred": True, "error_message": "wrong result"}
        script: dict[str, list[Any]] = {
            "weft yield": [wrong],
            "weft timeout": ["oops"],
            "kotlin yield": [9],
            "kotlin timeout": [9],
        }
        self.compare(script, "yield timeout --rounds=1 --targets-only", 2)
        self.assert_line("weft yield with 2 workers failed: it reported 'wrong result'")
        self.assert_line("weft timeout with 2 workers failed: it printed 'oops', not the JSON of one row")
        self.assertIsNone(self.row("yield")["weft"])

    def test_a_peer_that_hangs_is_stopped(self) -> None:
        # weft-bench answers from the shell, so that only the peer can be the one that is late.
        (self.folder / "weft").unlink()
        (self.folder / "weft").write_text("#!/bin/sh\necho yield\n")
        (self.folder / "weft").chmod(0o755)
        self.compare({"kotlin yield": ["hang"]}, "yield --rounds=1 --targets-only --timeout=3", 2)
        self.assert_line("kotlin yield with 2 workers failed: it gave no answer in 3 s")

    def test_bad_arguments_are_refused_before_anything_runs(self) -> None:
        for arguments, complaint in (
            ("yeild", "no row matches 'yeild'. The rows are: call, "),
            ("--rounds=0", "needs a whole number above zero, not '0'"),
            ("--instructions", "need --against"),
            ("--program=rust=x", "NAME is one of weft, "),
        ):
            with self.subTest(arguments):
                self.compare({}, arguments, 2)
                self.assertIn(complaint, self.err)
                self.assertFalse((self.folder / "log").exists())


class EarlierBuildTest(CompareTest):
    def test_only_a_steady_change_beyond_the_tolerance_is_a_regression(self) -> None:
        now = {"yield": [120], "select": [105], "mutex": [200, 120, 50], "call": [50], "new": [1], "tbb_fib": [1]}
        script = {f"weft {row}": times for row, times in now.items()} | {f"earlier {row}": [100] for row in now if row != "new"}
        self.compare(script, "--against=earlier --rounds=3", 1)
        verdicts = {row["row"]: row["verdict"] for row in self.results()["rows"]}
        self.assertEqual(verdicts, {"yield": "REGRESSION", "select": "same", "mutex": "noisy", "call": "better"})
        self.assertIn("skipping new: the earlier build has no such row", self.err)

        self.compare(script, "yield --against=earlier --rounds=1 --tolerance=25", 0)

    def test_instructions_are_counted_for_each_operation_without_the_start_up(self) -> None:
        script = {"weft yield": [51], "earlier yield": [50], "weft wake": [1], "earlier wake": [1]}
        self.compare(script, "--against=earlier --instructions", 1)
        self.assert_line("yield instructions 51.0 50.0 1.020 REGRESSION")
        self.assertCountEqual(self.log(), ["weft yield 1", "earlier yield 1"])


class FilesTest(CompareTest):
    def setUp(self) -> None:
        super().setUp()
        script = {"weft call": [10], "weft asio_call": [5], "kotlin call": [40], "weft yield": [10], "kotlin yield": [40]}
        self.compare(script | {"go yield": [80]}, "call yield --rounds=1", 0)
        (self.folder / "performance.md").write_text(f"above\n{BEGIN}\nstale\n{END}\nbelow\n")

    def test_the_json_the_markdown_and_the_chart(self) -> None:
        results = self.results()
        self.assertEqual(results["versions"], {"weft": "weft 1.0", "kotlin": "kotlin <1.0>", "go": "go <1.0>"})
        self.assertEqual(results["hardware"]["cpus"], len(os.sched_getaffinity(0)))
        self.assertIn({"program": "go", "row": "yield", "workers": 2, "by_round": {"0": {"ns": 80}}}, results["samples"])
        self.assertIn("| `call` | ns | 10.0 | Kotlin 40.0 | 0.25 |  | Asio 5.00 (2.00) |", self.read("out/table.md"))
        self.assertIn(r"\<1.0\>", self.read("out/table.md"))

        # The chart takes the best peer and not the target's, so a row that weft loses shows as lost.
        chart = ElementTree.fromstring(self.read("out/chart.svg"))
        _, ahead, behind = chart.iter(f"{SVG}rect")
        self.assertEqual((ahead.get("class"), behind.get("class")), ("ahead", "behind"))
        self.assertAlmostEqual(float(ahead.attrib["width"]), 2 * float(behind.attrib["width"]), delta=0.2)
        self.assertIn("10.0 / 5.00 ns, Asio", [text.text for text in chart.iter(f"{SVG}text")])

    def test_only_a_whole_run_is_published_and_only_between_the_marks(self) -> None:
        self.compare({}, "--publish=.", 2)
        self.assertIn("left out rows or peers", self.err)
        self.assertIn("stale", self.read("performance.md"))

        figures = [dict.fromkeys(("ns", "bytes_each", "p50_us", "p99_us", "cpu_us_each", "us_each", "calls_each"), 10)]
        programs = ("weft", "kotlin", "go", "tokio", "rayon")
        script = {f"{program} {row}": figures for program in programs for row in WEFT_BENCH_ROWS}
        self.compare(script, "--rounds=1", 1)
        self.compare({}, "--publish=.", 0)
        self.assertEqual(self.read("performance.md"), f"above\n{BEGIN}\n\n{self.read('out/table.md')}\n{END}\nbelow\n")
        self.assertEqual(self.read("performance.svg"), self.read("out/chart.svg"))

        (self.folder / "performance.md").write_text("no marks\n")
        self.compare({}, "--publish=.", 2)
        self.assertEqual(self.read("performance.md"), "no marks\n")


if __name__ == "__main__":
    unittest.main()
