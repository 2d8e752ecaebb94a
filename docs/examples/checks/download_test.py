"""Runs the downloader, whose path is the first argument, against HTTP servers on loopback.

Nothing here has a time limit: CTest's catches a wait that never ends.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAM = sys.argv.pop(1)
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
AN_HOUR = 3_600_000


class Request(BaseHTTPRequestHandler):
    server: "Server"

    def do_GET(self) -> None:
        self.server.arrivals.append((self.path, time.monotonic()))
        self.server.answer(self)

    def log_message(self, *_: object) -> None:
        pass

    def reply(self, status: int = 200, body: bytes = b"", missing: int = 0) -> None:
        """By default, the body is the path."""
        body = body or self.path.encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)

    def wait_for_hang_up(self) -> None:
        try:
            self.rfile.read()
        except ConnectionResetError:
            pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, host: str, answer: Callable[[Request], None]) -> None:
        super().__init__((host, 0), Request, bind_and_activate=False)
        self.socket.bind((host, 0))  # The base class would also look the address's name up.
        self.server_activate()
        self.url = f"http://{host}:{self.socket.getsockname()[1]}"
        self.answer = answer
        self.arrivals: list[tuple[str, float]] = []

    def paths(self) -> list[str]:
        return [path for path, _ in self.arrivals]


class DownloadTest(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def serve(self, answer: Callable[[Request], None], host: str = "127.0.0.1") -> Server:
        server = Server(host, answer)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def start(self, *arguments: str) -> None:
        command = [PROGRAM, f"--timeout-ms={AN_HOUR}", "--backoff-ms=0", str(self.directory), *arguments]
        self.program = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(self.program.__exit__, None, None, None)
        self.addCleanup(self.program.kill)

    def finish(self, status: int) -> list[str]:
        """Gives the lines of standard error."""
        _, errors = self.program.communicate()
        self.assertEqual(self.program.returncode, status, errors)
        return str(errors).splitlines()

    def files(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.directory.iterdir()}

    def test_keeps_to_the_limit_of_each_host_and_reaches_it_on_both_at_once(self) -> None:
        """Requests are answered in rounds of four. Another one from a host that has two waiting is one too many."""
        round_is_full = threading.Barrier(4)
        places = {"a": threading.Semaphore(2), "b": threading.Semaphore(2)}

        def answer(request: Request) -> None:
            host = places[request.path[1]]
            within_limit = host.acquire(blocking=False)
            round_is_full.wait()
            host.release()
            request.reply(200 if within_limit else 403)

        first, second = self.serve(answer), self.serve(answer, "127.0.0.2")
        self.start("--per-host=2", *(f"{first.url}/a{i}" for i in range(8)), *(f"{second.url}/b{i}" for i in range(8)))
        self.assertEqual(self.finish(0), [])
        self.assertEqual(self.files(), {f"{host}{i}": f"/{host}{i}".encode() for host in "ab" for i in range(8)})

    def test_retries_with_a_pause_that_doubles(self) -> None:
        large = bytes(range(256)) * 8192
        script: list[Callable[[Request], None]] = [
            lambda request: request.reply(503),
            lambda request: request.reply(429),
            lambda request: request.reply(body=b"cut short", missing=1),
            lambda request: request.reply(body=large),
        ]
        server = self.serve(lambda request: script.pop(0)(request))
        self.start("--backoff-ms=20", f"{server.url}/file")
        errors = self.finish(0)
        self.assertEqual([line.split(":")[0] for line in errors], [f"retrying file in {ms} ms" for ms in (20, 40, 80)])
        self.assertEqual(self.files(), {"file": large})
        times = [arrived for _, arrived in server.arrivals]
        for index, pause in enumerate((0.02, 0.04, 0.08)):
            self.assertGreaterEqual(times[index + 1] - times[index], pause)

    def test_a_try_times_out_and_the_last_one_fails(self) -> None:
        server = self.serve(Request.wait_for_hang_up)
        self.start("--timeout-ms=50", "--retries=1", f"{server.url}/slow")
        self.assertEqual(self.finish(1), ["retrying slow in 0 ms: timed out", f'failed "{server.url}/slow": timed out'])
        self.assertEqual(self.files(), {})

    def test_bad_urls_are_not_retried_and_do_not_stop_the_others(self) -> None:
        server = self.serve(lambda request: request.reply(404 if request.path == "/missing" else 200))
        (self.directory / "taken").write_bytes(b"mine")
        causes = {
            f"{server.url}/missing": "HTTP status 404",
            f"{server.url}/taken": "cannot write the file: File exists",
            f"{server.url}x/port": "Port number",
            f"{server.url.replace('http', 'ftp')}/scheme": "only http and https",
        }
        self.start(f"{server.url}/first", *causes, f"{server.url}/deep/../")
        errors = self.finish(1)
        self.assertEqual(len(errors), len(causes), errors)
        for url, cause in causes.items():
            self.assertIn(f'failed "{url}": {cause}', "\n".join(errors))
        self.assertEqual(self.files(), {"first": b"/first", "index.html": b"/", "taken": b"mine"})
        self.assertCountEqual(server.paths(), ["/first", "/missing", "/"])

    def test_ctrl_c_ends_transfers_pauses_and_the_queue_and_keeps_only_whole_files(self) -> None:
        stalled = threading.Event()

        def answer(request: Request) -> None:
            if request.path != "/stalls":
                request.reply(503 if request.path == "/pauses" else 200)
                return
            request.reply(missing=1)
            stalled.set()
            request.wait_for_hang_up()

        server = self.serve(answer)
        paths = ["/whole", "/pauses", "/stalls", "/queued"]
        self.start("--per-host=1", f"--backoff-ms={AN_HOUR}", *(server.url + path for path in paths))
        stalled.wait()
        self.assertCountEqual(self.files(), ["whole", "stalls"])
        self.program.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(130), [f"retrying pauses in {AN_HOUR} ms: HTTP status 503", "interrupted"])
        self.assertEqual(self.files(), {"whole": b"/whole"})
        self.assertEqual(server.paths(), paths[:3])


unittest.main()
