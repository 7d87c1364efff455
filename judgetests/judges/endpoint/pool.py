"""Keeps every replica busy with requests that start alike, through failures, until all are answered or none is left."""

import itertools
import queue
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import SecretStr

from judgetests.base.errors import JudgeError
from judgetests.evidence.replies import Reply
from judgetests.judges.endpoint.completion import read_completion
from judgetests.judges.endpoint.connection import Connection, RetryableError
from judgetests.judges.endpoint.messages import BodyWriter, prefix_order
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.prompts.requests import Request

FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 4.0
FEWEST_FAILURES_OF_THE_DEAD = 4
PATIENCE_WITH_THE_BUSY = 4
"""Times the usual patience, since rate limits are counted by the minute."""


@dataclass(eq=False)
class _Replica:
    connection: Connection
    waiting: deque[int]
    in_flight: set[int] = field(default_factory=set)
    stopped: threading.Event = field(default_factory=threading.Event)
    being_asked: int = 0
    opened: bool = False
    has_answered: bool = False
    heard_at: float = field(default_factory=time.monotonic)
    failures: list[tuple[float, int]] = field(default_factory=list)
    """Since the last reply: when each failed attempt began, and its request."""
    suspects: set[int] = field(default_factory=set)
    """Requests that failed while others were still being answered."""


class RequestPool:
    def __init__(
        self,
        judge: EndpointOptions,
        urls: Sequence[str],
        key: SecretStr,
        requests: Sequence[Request],
        outages: dict[str, str],
    ) -> None:
        """`outages` has each server that this run gave up on, and why. None of those is waited for again."""
        self._judge, self._urls, self._requests, self._outages = judge, urls, requests, outages
        if not (living := [url for url in urls if url not in outages]):
            raise self._outage()
        self._bodies = BodyWriter(judge)
        # Each replica gets one stretch of the sorted requests, so a prefix is computed on one replica only.
        order = sorted(range(len(requests)), key=lambda index: prefix_order(requests[index]))
        ends = [len(order) * number // len(living) for number in range(len(living) + 1)]
        self._replicas = [
            _Replica(Connection(judge, url, key), deque(order[start:end]))
            for url, (start, end) in zip(living, itertools.pairwise(ends), strict=True)
        ]
        self._state = threading.Condition()
        self._next_start, self._has_failed = 0.0, False
        self._events: queue.SimpleQueue[tuple[int, Reply] | Exception] = queue.SimpleQueue()

    def replies(self) -> Iterator[tuple[int, Reply]]:
        try:
            for replica in self._replicas:
                # One request goes ahead alone. It finds a wrong key or model once, and fills the prefix cache.
                self._start(self._work, replica)
                self._start(self._watch, replica)
            for _ in self._requests:
                if isinstance(event := self._events.get(), Exception):
                    yield from self._last_replies()
                    raise event
                yield event
            for replica in self._replicas:
                if replica.failures and not replica.has_answered:
                    self._outages.setdefault(
                        replica.connection.url, "gave no reply while the other replicas did its work"
                    )
        finally:
            with self._state:
                for replica in self._replicas:
                    replica.stopped.set()
                self._state.notify_all()
            for replica in self._replicas:
                replica.connection.close()

    def _last_replies(self) -> Iterator[tuple[int, Reply]]:
        """After an error nothing more is sent. What is on its way is paid for, so it is waited for."""
        with self._state:
            self._has_failed = True
            self._state.wait_for(
                lambda: all(one.stopped.is_set() or not one.being_asked for one in self._replicas), self._judge.timeout
            )
        while not self._events.empty():
            if not isinstance(event := self._events.get(), Exception):
                yield event

    @contextmanager
    def _asking(self, replica: _Replica) -> Iterator[None]:
        with self._state:
            replica.being_asked += 1
        try:
            yield
        finally:
            with self._state:
                replica.being_asked -= 1
                if self._has_failed:
                    self._state.notify_all()

    def _start(self, job: Callable[[_Replica], None], replica: _Replica) -> None:
        def run() -> None:
            try:
                job(replica)
            except Exception as error:
                self._events.put(error)

        threading.Thread(target=run, daemon=True).start()  # One that waits on a hung server is left behind.

    def _open(self, replica: _Replica) -> None:
        """Lets the other requests follow the first."""
        with self._state:
            was_open, replica.opened = replica.opened, True
        for _ in range(0 if was_open else min(self._judge.concurrency, len(self._requests)) - 1):
            self._start(self._work, replica)

    def _work(self, replica: _Replica) -> None:
        connection, backoff = replica.connection, FIRST_BACKOFF
        while (index := self._take(replica)) is not None and not replica.stopped.wait(self._wait_for_rate_limit()):
            request, started = self._requests[index], time.monotonic()
            try:
                with self._asking(replica):
                    if self._has_failed:
                        return
                    completion = connection.complete(self._bodies.write(request), request.item_id)
                    self._deliver(replica, index, read_completion(self._judge, request, completion, connection.redact))
            except RetryableError as failure:
                self._count(replica, index, started, failure)
                replica.stopped.wait(max(failure.wait, backoff * random.uniform(0.5, 1)))
                backoff = min(2 * backoff, LONGEST_BACKOFF)
                self._put_back(replica, index)
            else:
                backoff = FIRST_BACKOFF

    def _take(self, replica: _Replica) -> int | None:
        """From the front of its own stretch, or else from the far end of the longest."""
        with self._state:
            self._state.wait_for(lambda: replica.stopped.is_set() or any(other.waiting for other in self._replicas))
            if replica.stopped.is_set():
                return None
            longest = max((other.waiting for other in self._replicas), key=len)
            replica.in_flight.add(index := replica.waiting.popleft() if replica.waiting else longest.pop())
            return index

    def _put_back(self, replica: _Replica, index: int) -> None:
        """At the far end, so that it holds up no other request and an idle replica takes it first."""
        with self._state:
            if not replica.stopped.is_set():
                replica.in_flight.remove(index)
                replica.waiting.append(index)
                self._state.notify_all()
        time.sleep(0.001)  # Or this thread would win it back.

    def _deliver(self, replica: _Replica, index: int, reply: Reply) -> None:
        with self._state:
            if replica.stopped.is_set():
                return
            replica.in_flight.remove(index)
            replica.suspects.update(failed for _, failed in replica.failures)
            replica.failures.clear()
            replica.heard_at, replica.has_answered = time.monotonic(), True
            self._events.put((index, reply))
        self._open(replica)

    def _wait_for_rate_limit(self) -> float:
        if self._judge.requests_per_minute is None:
            return 0.0
        with self._state:
            start = max(now := time.monotonic(), self._next_start)
            self._next_start = start + 60 / self._judge.requests_per_minute
        return start - now

    def _count(self, replica: _Replica, index: int, started: float, failure: RetryableError) -> None:
        patience, item = self._judge.patience, self._requests[index].item_id
        patience = max(patience * PATIENCE_WITH_THE_BUSY, 2 * failure.wait) if failure.busy else patience
        with self._state:
            replica.failures.append((max(started, replica.heard_at), index))
            lasted = time.monotonic() - replica.failures[0][0]
            if lasted <= patience or len(replica.failures) < FEWEST_FAILURES_OF_THE_DEAD:
                return
            if not failure.busy and replica.suspects >= {failed for _, failed in replica.failures}:
                raise JudgeError(
                    f"{replica.connection.url} answers others but keeps failing on item '{item}': {failure}"
                )
            self._give_up(replica, f"has only failed for {lasted:.0f} s. On item '{item}', {failure}")

    def _watch(self, replica: _Replica) -> None:
        """Until the timeout a hung server looks like a slow one, but only the slow one answers another question."""
        patience = self._judge.patience
        while not replica.stopped.wait(patience / 6):
            if (asked := time.monotonic()) - replica.heard_at > patience / 3:
                self._open(replica)
                answered = replica.connection.answers_within(patience)
                if not answered and time.monotonic() - asked >= patience and replica.heard_at < asked:
                    silence = time.monotonic() - replica.heard_at
                    self._give_up(
                        replica, f"has been silent for {silence:.0f} s. If it is just slow, raise 'patience'."
                    )

    def _give_up(self, replica: _Replica, why: str) -> None:
        """Leaves its requests to the other replicas."""
        with self._state:
            if replica.stopped.is_set():
                return
            replica.stopped.set()
            replica.waiting.extendleft(replica.in_flight)
            self._outages[replica.connection.url] = why
            self._state.notify_all()
            if all(other.stopped.is_set() for other in self._replicas):
                self._events.put(self._outage())

    def _outage(self) -> JudgeError:
        return JudgeError("\n  ".join(f"{url} {self._outages[url]}" for url in self._urls))
