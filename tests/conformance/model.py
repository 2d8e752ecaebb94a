"""The ordering rules as a small executable model: one thread, virtual time, generators for coroutines.

It is shaped as a fast implementation would be: a job has a list of children and at most one
suspended wait.
"""

import heapq
from collections import deque
from collections.abc import Callable, Generator
from typing import Any

Body = Generator[None, Any, Any]
Context = dict[str, Any]
Outcome = BaseException | None


class Cancelled(BaseException):
    pass


class Failure(Exception):
    pass


def describe(outcome: Outcome) -> str:
    return "ok" if outcome is None else "cancelled" if isinstance(outcome, Cancelled) else str(outcome)


def is_failure(outcome: Outcome) -> bool:
    return isinstance(outcome, Failure)


class World:
    """The clock, its event queue, and the thread's loop for coroutines that need no dispatch."""

    def __init__(self) -> None:
        self.now, self.lane, self.added = 0, "-", 0
        self.events: list[list[Any]] = []
        self.inline: deque[Callable[[], None]] | None = None
        self.trace: list[str] = []

    def note(self, text: str) -> None:
        self.trace.append(f"{self.now} {text}")

    def add(self, after: int, on: str, action: Callable[[], Any]) -> Callable[[], None]:
        self.added += 1
        event = [self.now + after, self.added, {"immediate": "A", "unconfined": "-"}.get(on, on), action]
        heapq.heappush(self.events, event)
        return lambda: event.__setitem__(3, None)

    def run_until_idle(self) -> None:
        while self.events:
            time, _, lane, action = heapq.heappop(self.events)
            if action:
                self.now, self.lane = time, lane
                action()
        self.lane = "-"

    def dispatch(self, on: str, action: Callable[[], None]) -> None:
        if on != "unconfined" and (on != "immediate" or self.lane != "A"):
            self.add(0, on, action)
        elif self.inline is not None:
            self.inline.append(action)  # nested inline work is queued, so the stack stays flat
        else:
            self.inline = deque([action])
            while self.inline:
                self.inline.popleft()()
            self.inline = None


class Job:
    def __init__(self, world: World, kind: str, parent: "Job | None", context: Context, lazy: bool = False) -> None:
        self.world, self.kind, self.parent, self.context, self.new = world, kind, parent, context, lazy
        self.body: Body | None = None
        self.body_done = self.sealed = self.done = False
        self.causes: list[BaseException] = []
        self.outcome: Outcome = None
        self.children: list[Job] = []
        self.wait: Wait | None = None
        self.handlers: list[Callable[[], Any]] = []
        self.after: Callable[[bool], None] = lambda by_body: None
        if parent:
            parent.children.append(self)
            if parent.causes:
                self.cancel(parent.cancellation())

    @property
    def active(self) -> bool:
        return not (self.new or self.causes or self.done)

    def cancellation(self) -> Cancelled:
        return self.causes[0] if isinstance(self.causes[0], Cancelled) else Cancelled()

    def ensure_active(self) -> None:
        if self.causes:
            raise self.cancellation()

    def run(self, error: Outcome = None) -> None:
        assert self.body
        try:
            self.body.throw(error) if error else self.body.send(None)
            return
        except StopIteration:
            pass
        except (Cancelled, Failure) as thrown:
            self.cancel(thrown)
        self.body_done = True
        self.try_finish(by_body=True)

    def resume(self, error: Outcome = None, cancellable: bool = True) -> None:
        """Cancellation is looked at when the coroutine is about to run; an error on its way wins over it."""
        self.world.dispatch(
            self.context["on"], lambda: self.run(error or (self.cancellation() if cancellable and self.causes else None))
        )

    def start(self) -> bool:
        if not self.new:
            return False
        self.new = False
        self.resume()
        return True

    def cancel(self, cause: BaseException) -> bool:
        """Children first, in launch order; then this job's own wait; then, for a failure, the parent."""
        if self.sealed:
            return False
        self.causes.append(cause)
        if len(self.causes) > 1:
            return True
        never_started, self.new = self.new, False
        for child in list(self.children):
            child.cancel(self.cancellation())
        if self.wait:
            self.wait.cancel()
        self.tell_parent(cause)
        if never_started:
            self.body_done = True
            self.try_finish(by_body=False)
        return True

    def tell_parent(self, cause: BaseException) -> bool:
        """True if someone else now answers for the cause."""
        if not is_failure(cause) or self.kind in ("scope", "supervisor"):
            return True
        return self.parent is not None and self.parent.kind != "supervisor" and self.parent.cancel(cause)

    def try_finish(self, by_body: bool) -> None:
        if self.sealed or not self.body_done or self.children:
            return
        self.sealed = True
        self.outcome = next(filter(is_failure, self.causes), self.causes[0] if self.causes else None)
        if self.outcome and not self.tell_parent(self.outcome) and self.kind == "launch":
            self.world.note(f"unhandled {self.context['handler']} {describe(self.outcome)}")
        self.done = True
        for handler in list(self.handlers):
            handler()
        if self.parent:
            self.parent.children.remove(self)
            self.parent.try_finish(by_body=False)
        self.after(by_body)


class Wait:
    """One suspension. The first of resume and cancel wins; if that comes before the suspension, there is none."""

    def __init__(self, job: Job, cancellable: bool = True, cause: Callable[[], Outcome] = lambda: None) -> None:
        self.job, self.cancellable, self.cause = job, cancellable, cause
        self.suspended = self.settled = self.was_cancelled = False
        self.error: Outcome = None
        self.cleanup: Callable[[], Any] = lambda: None
        if cancellable:
            job.wait = self
            if job.causes:
                self.cancel()

    def on_cancel(self, cleanup: Callable[[], Any]) -> None:
        self.cleanup = cleanup
        if self.was_cancelled:
            cleanup()

    def cancel(self) -> None:
        if not self.settled:
            self.was_cancelled = True
            self.cleanup()
            self.resume(self.cause() or self.job.cancellation())

    def resume(self, error: Outcome = None, direct: bool = False, committed: bool = False) -> bool:
        if self.settled:
            return False
        self.settled, self.error = True, error
        if self.suspended and direct:
            self.job.run(error)
        elif self.suspended:
            self.job.resume(error, self.cancellable and not committed)
        return True

    def suspend(self) -> Body:
        if not self.settled:
            self.suspended = True
            yield
        elif self.error:
            raise self.error
        elif self.cancellable:
            self.job.ensure_active()


class Channel:
    def __init__(self, capacity: int, overflow: str) -> None:
        self.capacity, self.overflow, self.closed = capacity, overflow, False
        self.buffer: deque[int] = deque()
        self.senders: deque[tuple[Wait, int]] = deque()
        self.receivers: deque[Callable[[Any], bool]] = deque()

    def try_send(self, value: int) -> str:
        if self.closed:
            return "closed"
        while self.receivers:
            if self.receivers.popleft()(value):
                return "sent"
        if self.capacity < 0 or len(self.buffer) < self.capacity:
            self.buffer.append(value)
        elif self.overflow == "suspend":
            return "full"
        elif self.overflow == "drop_oldest":
            self.buffer.popleft()
            self.buffer.append(value)
        return "sent"

    def try_receive(self) -> int | str:
        while self.senders:
            wait, value = self.senders.popleft()
            if wait.resume(committed=True):
                self.buffer.append(value)
                break
        return self.buffer.popleft() if self.buffer else "closed" if self.closed else "empty"

    def close(self) -> bool:
        first, self.closed = not self.closed, True
        while self.receivers:
            self.receivers.popleft()("closed")
        return first


class Semaphore:
    def __init__(self, permits: int) -> None:
        self.permits = permits
        self.waiters: deque[Wait] = deque()

    def acquire(self, job: Job) -> Body:
        if self.permits:
            self.permits -= 1
            return
        wait = Wait(job)
        self.waiters.append(wait)
        try:
            yield from wait.suspend()
        except Cancelled:
            if not wait.was_cancelled:
                self.release()  # handed a permit, then cancelled before running: pass it on
            raise

    def release(self) -> None:
        while self.waiters:
            if self.waiters.popleft().resume():
                return
        self.permits += 1
