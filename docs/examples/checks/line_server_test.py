"""Runs the line server, whose path is the first argument, against clients on loopback.

Nothing here has a time limit: CTest's catches a wait that never ends.
"""

import resource
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest

PROGRAM = sys.argv.pop(1)
AN_HOUR = 3_600_000


class Client(socket.socket):
    def __init__(self, port: int) -> None:
        super().__init__()
        self.connect(("127.0.0.1", port))
        self.label = f"client {self.getsockname()[1]}"

    def receive(self, size: int) -> bytes:
        """Fewer bytes only if the server has closed the connection."""
        return self.recv(size, socket.MSG_WAITALL)

    def ask(self, line: bytes) -> bytes:
        self.sendall(line)
        return self.receive(len(line))

    def reset(self) -> None:
        self.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()


class LineServerTest(unittest.TestCase):
    def start(self, *flags: str) -> None:
        self.log = tempfile.NamedTemporaryFile()
        self.addCleanup(self.log.close)
        command = [PROGRAM, "--port=0", f"--idle-ms={AN_HOUR}", f"--drain-ms={AN_HOUR}", *flags]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.log, text=True)
        self.addCleanup(self.server.__exit__, None, None, None)
        self.addCleanup(self.server.kill)
        address, port = self.next_output().rsplit(":", 1)
        self.assertEqual(address, "listening on 127.0.0.1")
        self.port = int(port)

    def next_output(self) -> str:
        assert self.server.stdout
        return str(self.server.stdout.readline()).rstrip()

    def logged(self) -> list[str]:
        with open(self.log.name, encoding="utf-8") as log:
            return log.read().splitlines()

    def connect(self) -> Client:
        client = Client(self.port)
        self.addCleanup(client.close)
        return client

    def terminate(self) -> None:
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(self.next_output(), "draining")

    def assert_ends(self, last_output: str) -> None:
        self.assertEqual((self.next_output(), self.server.wait()), (last_output, 0), self.logged()[-50:])

    def test_holds_5000_connections(self) -> None:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.assertGreater(most, 5100, "the hard limit on open files is too low for this test")
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most))  # The server must raise its own.
        self.start("--drain-ms=0")
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        clients = []
        for number in range(5000):
            clients.append(self.connect())
            clients[-1].sendall(b"client ")
            if number % 100 == 0:  # Lets the server catch up, so that its listen queue does not overflow.
                self.assertEqual(self.connect().ask(b"\n"), b"\n")
        for number, client in enumerate(clients):
            client.sendall(b"%04d\n" % number)
        for number, client in enumerate(clients):
            self.assertEqual(client.receive(12), b"client %04d\n" % number)
        self.terminate()
        self.assert_ends("cancelled the rest")
        self.assertEqual(self.logged(), [])

    def test_answers_lines_that_come_together_and_drops_an_unfinished_one(self) -> None:
        self.start()
        client = self.connect()
        client.sendall(b"one\n\x00\xff\n\nunfinished")
        client.shutdown(socket.SHUT_WR)
        self.assertEqual(client.receive(100), b"one\n\x00\xff\n\n")

    def test_clients_that_vanish_in_mid_line_end_alone_and_free_their_places(self) -> None:
        self.start("--max-connections=2")
        steady = self.connect()
        expected = []
        for number in range(40):
            client = self.connect()
            client.sendall(b"whole\nhal")
            self.assertEqual(client.receive(6), b"whole\n")
            if number % 2:
                expected.append(f"{client.label}: Connection reset by peer")
                client.reset()
            client.close()
            self.assertEqual(steady.ask(b"still here\n"), b"still here\n")
        steady.close()
        self.terminate()
        self.assert_ends("drained")
        self.assertCountEqual(self.logged(), expected)  # A place is free before its failure is logged.

    def test_refuses_a_line_that_is_too_long(self) -> None:
        self.start()
        client = self.connect()
        longest = b"x" * 4095 + b"\n"
        self.assertEqual(client.ask(longest), longest)
        self.assertEqual(client.ask(b"x" * 4096), b"")
        self.terminate()
        self.assert_ends("drained")
        self.assertEqual(self.logged(), [f"{client.label}: the line is too long"])

    def test_closes_an_idle_connection(self) -> None:
        self.start("--idle-ms=100")
        before = time.monotonic()
        client = self.connect()
        self.assertEqual(client.receive(1), b"")
        self.assertGreaterEqual(time.monotonic() - before, 0.1)
        self.terminate()
        self.assert_ends("drained")
        self.assertEqual([line.split(" after ")[0] for line in self.logged()], [f"{client.label}: weft: timed out"])

    def test_closes_a_connection_that_never_reads(self) -> None:
        self.start("--idle-ms=100")
        client = self.connect()
        with self.assertRaises(ConnectionError):
            while True:
                client.sendall(b"x" * 4095 + b"\n")
        self.terminate()
        self.assert_ends("drained")
        self.assertEqual([line.split(" after ")[0] for line in self.logged()], [f"{client.label}: weft: timed out"])

    def test_a_client_beyond_the_cap_waits_for_a_place(self) -> None:
        self.start("--max-connections=2")
        first, second, third = self.connect(), self.connect(), self.connect()
        third.sendall(b"third\n")
        for client in [first, second] * 20:
            self.assertEqual(client.ask(b"in\n"), b"in\n")
        self.assertRaises(BlockingIOError, third.recv, 1, socket.MSG_DONTWAIT)
        first.close()
        self.assertEqual(third.receive(6), b"third\n")

    def test_sigterm_stops_listening_and_serves_the_open_connections_to_their_end(self) -> None:
        self.start()
        client = self.connect()
        client.sendall(b"whole\nha")
        self.assertEqual(client.receive(6), b"whole\n")
        self.terminate()
        socket.create_server(("127.0.0.1", self.port)).close()  # Fails while the server listens.
        client.sendall(b"lf\n")
        self.assertEqual(client.receive(5), b"half\n")
        client.close()
        self.assert_ends("drained")

    def test_the_drain_ends_at_its_deadline(self) -> None:
        self.start("--drain-ms=100")
        client = self.connect()
        self.assertEqual(client.ask(b"hello\n"), b"hello\n")
        before = time.monotonic()
        self.terminate()
        self.assertEqual(client.receive(1), b"")
        self.assertGreaterEqual(time.monotonic() - before, 0.1)
        self.assert_ends("cancelled the rest")

    def test_names_a_port_in_use_and_a_bad_flag(self) -> None:
        self.start()
        for flag, status, message in [
            (f"--port={self.port}", 1, "Address already in use"),
            ("--max-connections=0", 2, '--max-connections needs a whole number from 1 to 1000000000, not "0"'),
        ]:
            ended = subprocess.run([PROGRAM, "--port=0", flag], capture_output=True, text=True, check=False)
            self.assertEqual(ended.returncode, status)
            self.assertIn(message, ended.stderr)


unittest.main()
