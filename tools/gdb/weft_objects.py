"""Reads weft's objects out of a process or a core file.

Fields are found by name, in the debug information of core/src/debug/debugger_types.cpp, which every program has.
"""

from __future__ import annotations

import functools
import re

import gdb  # type: ignore

# Memory.


@functools.cache
def detail(name: str) -> gdb.Type:
    try:
        return gdb.lookup_type(f"weft::detail::{name}")
    except gdb.error:
        raise gdb.GdbError(
            "weft's types are not in this program's symbols: it does not use weft, or it has been stripped. "
            "Give gdb the file as it was linked."
        ) from None


def word_size() -> int:
    return int(detail("JobCore").pointer().sizeof)


def read_bytes(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""


def read_as(address: int, kind: gdb.Type) -> gdb.Value:
    return gdb.Value(address).cast(kind.pointer()).dereference()


def read_number(address: int, size: int) -> int:
    return int(read_as(address, gdb.selected_inferior().architecture().integer_type(8 * size, False)))


def word(address: int, index: int = 0) -> int:
    return read_number(address + index * word_size(), word_size())


def find_field(kind: gdb.Type, name: str) -> tuple[int, gdb.Type] | None:
    """Its offset and type. It may be in a base class or an anonymous union."""
    for each in kind.strip_typedefs().fields():
        if each.name == name:
            return each.bitpos // 8, each.type
        if (each.is_base_class or not each.name) and (inner := find_field(each.type, name)):
            return each.bitpos // 8 + inner[0], inner[1]
    return None


known_fields: dict[tuple[str, str], tuple[int, gdb.Type] | None] = {}


class Object:
    """In place of gdb.Value, which looks up each object's dynamic type, and warns if that has no debug information."""

    def __init__(self, address: int, kind: gdb.Type | str) -> None:
        self.address = address
        self.type = detail(kind) if isinstance(kind, str) else kind

    def __getitem__(self, name: str) -> Object:
        key = (self.type.name, name)
        found = known_fields[key] = known_fields.get(key) or find_field(self.type, name)
        if found is None:
            raise gdb.GdbError(f"{self.type} has no field {name}: use the script of the weft that the program was built with.")
        return Object(self.address + found[0], found[1])

    def __int__(self) -> int:
        """Also of what only wraps a number or a pointer, such as std::atomic, std::source_location, Ring and Ref."""
        return read_number(self.address, self.type.sizeof)


def c_string(address: int) -> str:
    return str(gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string("utf-8", "backslashreplace"))


@functools.cache
def class_of_vtable(vtable: int) -> str:
    mangled = c_string(word(word(vtable, -1), 1)).lstrip("*")
    return str(gdb.execute(f"demangle -l c++ -- _ZTS{mangled}", to_string=True)).strip().removeprefix("typeinfo name for ")


def class_at(address: int) -> str:
    """From the run-time type information, which needs no symbols."""
    return class_of_vtable(word(address))


def ring(owner: Object, kind: str) -> list[int]:
    """A thread may have been stopped while it changed the ring, so any repeat or null pointer ends it."""
    members: dict[int, None] = {}
    address = int(owner)
    while address != 0 and address not in members:
        members[address] = None
        address = int(Object(address, kind)["next_"])
    return list(members)


# Text.


def quoted(text: bytes) -> str:
    escaped = re.sub(rb"[\x00-\x1f\x7f]", lambda match: b"\\x%02x" % match[0][0], re.sub(rb'["\\]', rb"\\\g<0>", text))
    return '"' + escaped.decode("utf-8", "backslashreplace") + '"'


def printable(text: str) -> str:
    """gdb refuses characters that its locale lacks."""
    return text if gdb.host_charset().upper() == "UTF-8" else text.encode().decode("ascii", "backslashreplace")


@functools.cache
def site_at(address: int) -> str:
    return f"{c_string(word(address))}:{read_number(address + 2 * word_size(), 4)}"


def site_text(location: Object) -> str:
    return site_at(int(location))


def global_named(name: str) -> gdb.Value:
    """GCC describes one of weft's globals as a member of its namespace, and Clang by its linkage name."""
    return (gdb.lookup_global_symbol(name) or gdb.lookup_global_symbol(f"weft::detail::{name}")).value()


def is_in_weft(site: str) -> bool:
    folder = global_named("weft_source_folder")
    return "include/weft/" in site or site.startswith(folder["text"].string(length=int(folder["size"])))


# Contexts.


def dispatcher_name(address: int) -> str:
    views = ""
    while class_at(address) == "weft::detail::LimitedDispatcher":
        view = Object(address, "LimitedDispatcher")
        views = f".limited_parallelism({int(view['limit_'])}){views}"
        address = int(view["next_"])
    label = int(Object(address, "LimitedDispatcher")["report_label_"])
    return (c_string(label) if label != 0 else class_at(address)) + views


def element_boxes(elements: int) -> dict[str, int]:
    """The address of each element's box, by the element's type."""
    if elements == 0:
        return {}
    held = Object(elements, "Elements")
    boxes = (word(int(held["boxes_"]), index) for index in range(int(held["size_"])))
    return {class_at(box).partition("<")[2][:-1].strip(): box for box in boxes}


def name_in(box: int) -> str:
    """Quoted; empty if there is no name."""
    if box == 0:
        return ""
    string = Object(box, "TypedElementBox<weft::Name>")["element"]["value"].address
    text = read_bytes(word(string), word(string, 1))
    return quoted(text) if text else ""


# Jobs.


@functools.cache
def state_bits(enumeration: str) -> dict[str, int]:
    return {each.name.rpartition("::")[2]: each.enumval for each in detail(enumeration).fields()}


class Job:
    def __init__(self, address: int) -> None:
        self.address = address
        self.core = Object(address, "JobCore")
        self.state = int(self.core["word_"])
        self.kind_bits = int(self.core["kind_"])

    def has(self, bit: str) -> bool:
        if bit in state_bits("DebuggerKind"):
            return bool(self.kind_bits & state_bits("DebuggerKind")[bit])
        return bool(self.state & state_bits("DebuggerState")[bit])

    def children(self) -> list[Job]:
        linked = (Job(child) for child in ring(self.core["children_"], "JobCore"))
        seen = (job for job in linked if int(job.core["queued_"]) != state_bits("DebuggerQueued")["Cached"])
        return [each for job in seen for each in (job.children() if job.has("Cohort") else [job])]

    def site(self) -> str:
        return site_text(self.core["site_"])

    def name(self) -> str:
        if self.has("Completed"):
            return name_in(int(self.core["name_"]))
        return name_in(element_boxes(int(self.core["elements_"])).get("weft::Name", 0))

    def kind(self) -> str:
        if self.has("Scoped") and self.has("Concurrent"):
            return "branch"
        if not self.has("Scoped"):
            return "OwnedScope" if self.has("Supervisor") else "background " * self.has("Background") + "coroutine"
        if self.has("Shielded"):
            return "non_cancellable"
        return "supervisor_scope" if self.has("Supervisor") else "scope"

    def awaits(self) -> tuple[str, ...]:
        sites: dict[int, str] = {}
        frame = int(self.core["top_"])
        while frame != 0 and frame not in sites:
            sites[frame] = site_text(Object(frame, "Frame")["await_site"])
            then = int(Object(frame, "Frame")["then"])  # See next.hpp.
            frame = 0 if then & 1 else then & ~3
        return tuple(site for site in sites.values() if not is_in_weft(site))


def forget_addresses() -> None:
    """The program may have been rebuilt, or run again elsewhere in memory."""
    known_fields.clear()
    for cached in (detail, class_of_vtable, site_at, state_bits):
        cached.cache_clear()
