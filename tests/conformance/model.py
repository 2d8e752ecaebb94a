"""The ordering rules as a small executable model: one thread, virtual time, generators for coroutines.

It is shaped as a fast implementation would be: a job has a list of children and at most one
suspended wait. record.py keeps a program only when this model and Kotlin give the same trace.
"""

import heapq
from collections import deque
from collections.abc import Callable, Generator
from functools import partial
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


class Run:
    def __init__(self, program: dict[str, Any]) -> None:
        self.world = world = World()
        self.jobs: dict[int, Job] = {}
        self.channels = [Channel(*spec) for spec in program["channels"]]
        self.locks = {"locked": Semaphore(1), "permit": Semaphore(2)}
        root = Job(world, "launch", None, {"on": "A", "handler": 0})
        root.body = self.block(root, program["body"])
        root.handlers.append(lambda: world.note(f"end {describe(root.outcome)}"))
        root.resume()
        world.run_until_idle()
        if not root.done:
            world.note("stuck")
            root.cancel(Cancelled())
            world.run_until_idle()

    def block(self, job: Job, body: list[Any]) -> Body:
        for statement in body:
            yield from self.execute(job, *statement)

    def scoped(self, caller: Job, scope: Job, body: list[Any]) -> Body:
        """A scope's caller runs on at once if the block itself ended the scope on the caller's dispatcher."""
        scope.body = self.block(scope, body)
        same_dispatcher, suspended = scope.context["on"] == caller.context["on"], False

        def after(by_body: bool) -> None:
            if suspended and by_body and same_dispatcher:
                caller.run(scope.outcome)
            elif suspended:
                caller.resume(scope.outcome)

        scope.after = after
        scope.run() if same_dispatcher else scope.resume()
        if not scope.done:
            suspended = True
            yield
        elif scope.outcome:
            raise scope.outcome

    def timed(self, job: Job, ms: int, body: list[Any]) -> Body:
        if ms <= 0:
            return False
        scope, expired = Job(self.world, "scope", job, job.context), Cancelled()
        scope.handlers.append(self.world.add(ms, job.context["on"], lambda: scope.cancel(expired)))
        try:
            yield from self.scoped(job, scope, body)
        except Cancelled as thrown:
            if thrown is not expired:
                raise
            return False
        return True

    def select(self, job: Job, clauses: list[Any]) -> Body:
        chosen: list[str] = []
        undo: list[Callable[[], None]] = []
        wait: Wait | None = None

        def choose(text: str, committed: bool = False) -> bool:
            won = wait is not None and wait.resume(committed=committed)
            if won:
                chosen.append(text)
            return won

        def received(channel: int, value: Any) -> bool:
            return choose(f"receive {channel} {value}", value != "closed")

        try:
            for kind, n in clauses:
                if kind == "timeout":
                    undo.append(self.world.add(n, job.context["on"], partial(choose, f"timeout {n}")))
                elif kind == "join":
                    self.jobs[n].start()
                    if self.jobs[n].done:
                        return f"join {n}"
                    self.jobs[n].handlers.append(partial(choose, f"join {n}"))
                elif (value := self.channels[n].try_receive()) != "empty":
                    return f"receive {n} {value}"
                else:
                    self.channels[n].receivers.append(partial(received, n))
            wait = Wait(job)
            yield from wait.suspend()
            return chosen[0]
        finally:
            for action in undo:
                action()

    def execute(self, job: Job, op: str, *args: Any) -> Body:
        world, note, on = self.world, self.world.note, job.context["on"]
        n = args[0] if args else None
        if op in ("send", "receive", "locked", "permit", "select"):
            job.ensure_active()
        match op:
            case "log":
                note(f"log {n} on={world.lane} name={job.context.get('name', '-')} {'' if job.active else 'in'}active")
            case "delay" if n > 0:
                wait = Wait(job)
                wait.on_cancel(world.add(n, on, lambda: wait.resume(direct=True)))
                yield from wait.suspend()
            case "yield":
                job.ensure_active()
                if on != "unconfined":
                    world.add(0, on, lambda: job.run(job.cancellation() if job.causes else None))
                    yield
                elif world.inline:
                    job.resume()
                    yield
            case "forever":
                yield from Wait(job).suspend()
            case "ensure_active":
                job.ensure_active()
            case "throw":
                raise Failure(f"error {n}")
            case "cancel_self":
                job.cancel(Cancelled())
            case "callback" | "cancellable":
                wait = Wait(job, op == "cancellable")
                wait.on_cancel(lambda: note(f"on_cancel {n}"))
                error = Failure(f"error {n}") if args[2] else None
                wait.resume(error) if args[1] < 0 else world.add(args[1], "B", lambda: wait.resume(error))
                try:
                    yield from wait.suspend()
                except Cancelled:
                    if not wait.was_cancelled:
                        wait.cleanup()  # resumed, then cancelled before running: the handler still runs
                    raise

            case "launch" | "async":
                child = Job(world, op, job, job.context | args[2], lazy=args[1] == "lazy")
                child.body = self.block(child, args[3])
                if args[1] == "undispatched":
                    child.run()
                elif args[1] != "lazy":
                    child.resume(cancellable=args[1] == "default")
                self.jobs[n] = child
            case "on_completion":
                other = self.jobs[n]
                other.handlers.append(lambda: note(f"completion {n} {describe(other.outcome)}"))
                if other.done:
                    other.handlers[-1]()
            case "start":
                note(f"start {n} {str(self.jobs[n].start()).lower()}")
            case "join":
                other = self.jobs[n]
                other.start()
                if other.done:
                    job.ensure_active()
                else:
                    wait = Wait(job)
                    other.handlers.append(wait.resume)
                    yield from wait.suspend()
            case "await":
                other = self.jobs[n]
                other.start()
                if not other.done:  # a cancelled awaiter is given the awaited job's own cause, if it has one
                    wait = Wait(job, cause=lambda: other.outcome or (other.causes[0] if other.causes else None))
                    other.handlers.append(lambda: wait.resume(other.outcome))
                    yield from wait.suspend()
                elif other.outcome:
                    raise other.outcome
                note(f"await {n} = {n}")
            case "cancel":
                self.jobs[n].cancel(Cancelled())
            case "cancel_children":
                for child in list(self.jobs[n].children):
                    child.cancel(Cancelled())
            case "state":
                other = self.jobs[n]
                ended = "cancelled" if other.causes else "completed"
                going = "cancelling" if other.causes else "new" if other.new else "active"
                note(f"state {n} {ended if other.done else going}")

            case "scope" | "supervisor":
                yield from self.scoped(job, Job(world, op, job, job.context), n)
            case "with":
                job.ensure_active()
                yield from self.scoped(job, Job(world, "scope", job, job.context | n), args[1])
            case "non_cancellable":
                yield from self.scoped(job, Job(world, "scope", None, job.context), n)
            case "timeout":
                if not (yield from self.timed(job, args[1], args[2])):
                    raise Failure("timeout")
            case "timeout_or_null":
                in_time = yield from self.timed(job, args[1], args[2])
                note(f"timeout {n} {'in time' if in_time else 'expired'}")
            case "try" | "try_all":
                try:
                    yield from self.block(job, args[1])
                except (Failure, Cancelled) as thrown:
                    if op == "try" and not is_failure(thrown):
                        raise
                    note(f"caught {n} {describe(thrown)}")
            case "finally":
                pending: Outcome = None
                try:
                    yield from self.block(job, n)
                except (Failure, Cancelled) as thrown:
                    pending = thrown
                yield from self.block(job, args[1])
                if pending:
                    raise pending

            case "send":
                result = self.channels[n].try_send(args[1])
                if result == "closed":
                    raise Failure("closed")
                if result == "full":
                    wait = Wait(job)
                    self.channels[n].senders.append((wait, args[1]))
                    yield from wait.suspend()
            case "receive":
                note((yield from self.select(job, [["receive", n]])))
            case "try_send":
                note(f"try_send {n} {self.channels[n].try_send(args[1])}")
            case "try_receive":
                note(f"try_receive {n} {self.channels[n].try_receive()}")
            case "close":
                note(f"close {n} {str(self.channels[n].close()).lower()}")
            case "locked" | "permit":
                yield from self.locks[op].acquire(job)
                try:
                    yield from self.block(job, n)
                finally:
                    self.locks[op].release()
            case "select":
                chosen = yield from self.select(job, args[1])
                note(f"select {n} {chosen}")
