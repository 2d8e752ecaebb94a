"""The tree of coroutines and its text, as in inspector.cpp, snapshot.cpp and dump_text.cpp of core/src/debug."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import gdb  # type: ignore
from weft_objects import (
    Job,
    Object,
    class_at,
    detail,
    dispatcher_name,
    global_named,
    is_in_weft,
    quoted,
    read_as,
    word,
    word_size,
)

DEEPEST_INDENT = 32
MOST_OBJECTS_LISTED = 4


def duration_text(count: int) -> str:
    for unit in ("ns", "us", "ms"):
        if count % 1000 != 0:
            return f"{count}{unit}"
        count //= 1000
    return f"{count}s"


@dataclass(frozen=True)
class Target:
    """What a job waits on: a job, a channel, a lock or a flow, or else only `text`."""

    sort: str = ""
    address: int = 0
    text: str = ""
    holder: int = 0


NAMED_WAITS = {
    "Mutex": ("waits to lock", "mutex"),
    "Semaphore": ("waits for a permit of", "semaphore"),
    "ReadLock": ("waits to share", "shared mutex"),
    "WriteLock": ("waits to lock", "shared mutex"),
    "RateLimiter": ("waits for tokens of", "rate limiter"),
    "Ticker": ("waits for a tick of", "ticker"),
    "ResourcePool": ("waits for a lease from", "resource pool"),
    "Load": ("waits for the end of", "shared load"),
    "Emit": ("waits for room in", "flow buffer"),
    "Collect": ("waits for an element from", "flow buffer"),
    "Close": ("waits for the close of", "flow buffer"),
    "Publish": ("waits for the slowest subscriber of", "hot flow"),
    "Subscribe": ("waits for an element from", "hot flow"),
}


def named_wait_of(address: int, member: str) -> tuple[str, Target]:
    wait = Object(address, detail("DebuggerTypes")[member].type.target())
    kind = wait["kind_"]
    text, sort = NAMED_WAITS[str(read_as(kind.address, kind.type)).rpartition("::")[2]]
    target = int(wait["object_"])
    permits = Object(target, "PermitSource")
    holder = int(permits["holding_coroutine_"]) if sort == "mutex" and int(permits["holder_"]) else 0
    return text, Target(sort, target, holder=holder)


def wait_of(address: int) -> tuple[str, Target | None]:
    kind = class_at(address).removeprefix("weft::detail::")
    if kind.startswith("weft::flows::"):
        return named_wait_of(address, "flow_wait")
    if kind.startswith("AwaitLoop<"):
        return "waits for a parallel algorithm", None
    if kind == "Delay":
        span = int(Object(address, "Delay")["duration_"])
        return ("waits to be cancelled", None) if span == 2**63 - 1 else ("waits in a delay of", Target(text=duration_text(span)))
    if kind == "Join" or kind.startswith("Await<"):
        job = Job(int(Object(address, "JobWait")["job_"]))
        return "waits for", Target("job", job.address, f"the job made at {job.site()}")
    if kind in ("PermitWait", "PacerSleep", "FlightWait"):
        return named_wait_of(address, "named")
    if kind.startswith("TransferWait<"):
        # Its one field, which follows the Wait, refers to the Party.
        party = Object(int(read_as(address + detail("Wait").sizeof, detail("DebuggerTypes")["party"].type)), "Party")
        receives = "waits for a batch from" if kind == "TransferWait<weft::detail::Batch::Receive>" else "waits to receive from"
        return "waits to send to" if int(party["sends_"]) else receives, Target("channel", int(party["channel_"]))
    return "waits in a select" if kind.startswith("Select<") else "waits for a callback", None


def thread_text(number: int) -> str:
    """A core file has no names of threads."""
    if number == 0:
        return ""
    name = next((thread.name for thread in gdb.selected_inferior().threads() if thread.ptid[1] == number), None)
    return f" on thread {number}" + (f" {quoted(name.encode())}" if name else "")


def activity_of(job: Job, children: list[Job]) -> tuple[str, Target | None, tuple[str, ...]]:
    for bit, text in (("Unstarted", "is lazy, and was never started"), ("Open", "is open"), ("Sealed", "is completing")):
        if job.has(bit):
            return text, None, ()
    if job.has("BodyDone"):
        return "waits for its children", None, ()
    if any(child.kind() == "branch" for child in children):
        return "waits for the branches below", None, job.awaits()
    if any(child.has("Scoped") for child in children):
        return "waits for the scope below", None, job.awaits()
    if int(job.core["queued_"]):
        return "is queued", None, job.awaits()
    if job.has("Suspended"):
        if job.has("Cancellable") and "::AsioOperation<" in class_at(int(job.core["wait_"])):
            return "waits for I/O, which can be cancelled", None, job.awaits()
        if int(job.core["awaits_callback_"]):
            return "waits for a callback, even if cancelled", None, job.awaits()
        if job.has("Cancellable"):
            return *wait_of(int(job.core["wait_"])), job.awaits()
    return "is running" + thread_text(int(job.core["thread_"])), None, ()


@dataclass
class Record:
    address: int
    heading: str
    activity: str = "cannot be read: a thread was changing it"
    target: Target | None = None
    awaits: tuple[str, ...] = ()
    parent: Record | None = None
    children: list[Record] = field(default_factory=list)
    id: int = 0


def read_job(job: Job) -> tuple[Record, list[Job]]:
    record = Record(job.address, f"job at {job.address:#x}")
    children: list[Job] = []
    try:
        children = job.children()
        dispatcher = dispatcher_name(int(job.core["dispatcher_"]))
        record.heading = " ".join(filter(None, (job.kind(), job.name(), "on", dispatcher)))
        if not is_in_weft(job.site()):
            record.heading += f", {'launched' if job.kind().endswith('coroutine') else 'opened'} at {job.site()}"
        activity, record.target, record.awaits = activity_of(job, children)
        record.activity = ("is cancelled, and " if job.has("Cancelling") else "") + activity
    except gdb.MemoryError:
        pass  # The record says so.
    return record, children


def read_tree() -> list[Record]:
    """The jobs that have no parent."""
    detail("JobCore")
    table = global_named("weft_root_jobs")
    roots = (word(int(table.address), index) for index in range(table.type.sizeof // word_size()))
    top = Record(0, "")
    pending = [(top, [job for root in roots if root != 0 for job in Job(root).children()])]
    while pending:
        parent, jobs = pending.pop()
        for job in jobs:
            if not job.has("Completed"):
                record, children = read_job(job)
                record.parent = parent
                parent.children.append(record)
                pending.append((record, children))
    return top.children


def groups_of(topmost: list[Record]) -> list[tuple[list[Record], int]]:
    """Each group and its depth, depth first. Gives the records their ids."""

    def split(records: list[Record], depth: int) -> list[tuple[list[Record], int]]:
        parts: dict[object, list[Record]] = {}
        for record in records:
            parts.setdefault((record.heading, record.activity, record.awaits), []).append(record)
        return [(part, depth) for part in reversed(parts.values())]

    groups = []
    ids = itertools.count(1)
    pending = split(topmost, 0)
    while pending:
        members, depth = pending.pop()
        groups.append((members, depth))
        for member in members:
            member.id = next(ids)
        pending += split([child for member in members for child in member.children], depth + 1)
    return groups


def target_names(records: list[Record]) -> dict[Target, str]:
    ids = {record.address: record.id for record in records}
    numbers: dict[str, dict[int, int]] = {}
    names = {}
    for target in filter(None, (record.target for record in records)):
        if target.text:
            names[target] = f"#{ids[target.address]}" if target.address in ids else target.text
        else:
            of_its_sort = numbers.setdefault(target.sort, {})
            names[target] = f"{target.sort} {of_its_sort.setdefault(target.address, len(of_its_sort) + 1)}"
            names[target] += f" (held by #{ids[target.holder]})" if target.holder in ids else ""
    return names


def tree_lines() -> Iterator[str]:
    groups = groups_of(read_tree())
    records = [member for members, _ in groups for member in members]
    names = target_names(records)
    yield f"weft: {len(records)} live job{'' if len(records) == 1 else 's'}"
    for members, depth in groups:
        first = members[0]
        indent = "  " * min(depth, DEEPEST_INDENT)
        others = f"to #{members[-1].id}: {len(members)} x " if len(members) > 1 else ""
        below = f", below #{first.parent.id}" if first.parent and depth > DEEPEST_INDENT else ""
        yield f"{indent}#{first.id} {others}{first.heading}{below}"
        targets = list(dict.fromkeys(names[member.target] for member in members if member.target))
        listed = targets[:MOST_OBJECTS_LISTED] + ["..."] * (len(targets) > MOST_OBJECTS_LISTED)
        yield f"{indent}    {first.activity} {', '.join(listed)}".rstrip()
        for site, run in itertools.groupby(first.awaits):
            count = len(list(run))
            yield f"{indent}    at {site}" + (f" ({count} times)" if count > 1 else "")
