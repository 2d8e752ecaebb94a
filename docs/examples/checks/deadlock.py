"""deadlock.py PROGRAM: what docs/debugging.md shows of the example deadlock.cpp is what it is and what it prints."""

import contextlib
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2]
PAGE = (DOCS / "debugging.md").read_text(encoding="utf-8")
SOURCE = DOCS / "examples" / "deadlock.cpp"


def without_folders(text: str) -> str:
    return re.sub(r"(?<= at ).*/(?=deadlock\.cpp:)", "", text)


def dump_on_the_page() -> str:
    return re.findall(r"^```text\n(weft: \d+ live jobs\n.*?)^```", PAGE, re.MULTILINE | re.DOTALL)[0]


@contextlib.contextmanager
def deadlocked(program: str, prepare: Callable[[], None] | None = None) -> Iterator[int]:
    """Runs the example until its dump is the page's, and gives its process id."""
    expected = dump_on_the_page()
    with subprocess.Popen([program], stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, preexec_fn=prepare) as process:
        try:
            assert process.stdout and process.stderr
            assert process.stdout.readline() == b"the bank is open\n"
            give_up = time.monotonic() + 30
            while True:
                process.send_signal(signal.SIGUSR1)
                # A dump is one write, and the example has yet to hang if it differs. None comes if ThreadSanitizer is
                # holding a signal that came just as the thread went to sleep; the next one wakes it.
                has_come = select.select([process.stderr], [], [], 1)[0]
                printed = without_folders(process.stderr.read(1 << 16).decode()) if has_come else ""
                if printed == expected:
                    break
                assert time.monotonic() < give_up, f"the page has\n{expected}\nbut the example prints\n{printed}"
            yield process.pid
        finally:
            process.kill()


def main() -> None:
    lines = SOURCE.read_text(encoding="utf-8").splitlines()
    listing = re.findall(r"^(\d\d) \|(?: (.*))?$", PAGE, re.MULTILINE)
    assert listing, "the page lists no source"
    for number, text in listing:
        assert lines[int(number) - 1] == text, f"line {number} of the example is not {text!r}"
    with deadlocked(sys.argv[1]):
        pass


if __name__ == "__main__":
    main()
