"""gdb support for weft: the command `info coroutines`, and printers for Job, Context and Channel.

Load it with `source weft_gdb.py`; docs/debugging.md says more. It only reads memory, so it works on a core file too.
"""

import os
import sys

import gdb.printing  # type: ignore

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

import weft_objects
import weft_printers
import weft_tree


class InfoCoroutines(gdb.Command):
    """Print the tree of weft's live coroutines, as weft::dump_coroutines does.
    Usage: info coroutines"""

    def __init__(self) -> None:
        super().__init__("info coroutines", gdb.COMMAND_STATUS)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError("info coroutines takes no argument.")
        if gdb.selected_inferior().pid == 0:
            raise gdb.GdbError("There is no process or core file.")
        weft_objects.forget_addresses()
        for line in weft_tree.tree_lines():
            gdb.write(weft_objects.printable(line) + "\n")


InfoCoroutines()
gdb.printing.register_pretty_printer(None, weft_printers.Printers(), replace=True)
