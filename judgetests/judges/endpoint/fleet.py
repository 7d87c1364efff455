"""Keeps every replica busy with requests that start alike, through failures, until all are answered or none is left."""

import itertools
import queue
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import SecretStr

from judgetests.errors import OutageError
from judgetests.judges.endpoint.completion import read_completion
from judgetests.judges.endpoint.connection import Connection, RetryableError
from judgetests.judges.endpoint.messages import BodyWriter, prefix_order
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.replies import Reply
from judgetests.prompts.requests import Request

FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 4.0
FEWEST_FAILURES_OF_THE_DEAD = 5
PATIENCE_WITH_THE_BUSY = 4
"""Times the usual patience, since rate limits are counted by the minute."""
PATIENCE_AFTER_AN_OUTAGE = 1.0
"""Seconds, so that each further judge on a dead server does not wait it out again."""


@dataclass(eq=False)
class _Replica:
    connection: Connection
    patience: float
    waiting: deque[int]
    in_flight: set[int] = field(default_factory=set)
    stopped: threading.Event = field(default_factory=threading.Event)
    has_answered: bool = False
    heard_at: float = field(default_factory=time.monotonic)
    failures: list[float] = field(default_factory=list)
    """When each failure since the last reply came."""


class Fleet:
    def __init__(
        self,
        judge: EndpointOptions,
        urls: Sequence[str],
        key: SecretStr,
        requests: Sequence[Request],
        outages: dict[str, str],
    ) -> None:
        """`outages` has each server that this run gave up on, and why."""
        self._judge, self._requests, self._outages = judge, requests, outages
        self._bodies = BodyWriter(judge)
        # Each replica gets one stretch of the sorted requests, so a prefix is computed on one replica only.
        order = sorted(range(len(requests)), key=lambda index: prefix_order(requests[index]))
        ends = [len(order) * number // len(urls) for number in range(len(urls) + 1)]
        self._replicas = [
            _Replica(
                Connection(judge, url, key),
                min(PATIENCE_AFTER_AN_OUTAGE, judge.patience) if url in outages else judge.patience,
                deque(order[start:end]),
            )
            for url, (start, end) in zip(urls, itertools.pairwise(ends), strict=True)
        ]
        self._state = threading.Condition()
        self._next_start = 0.0
        self._events: queue.SimpleQueue[tuple[int, Reply] | Exception] = queue.SimpleQueue()

    def replies(self) -> Iterator[tuple[int, Reply]]:
        try:
            for replica in self._replicas:
                # One request goes ahead alone. It finds a wrong key or model once, and fills the prefix cache.
                self._start(self._work, replica)
                self._start(self._watch, replica)
            for _ in self._requests:
                if isinstance(event := self._events.get(), Exception):
                    raise event
                yield event
        finally:
            with self._state:
                for replica in self._replicas:
                    replica.stopped.set()
                self._state.notify_all()
            for replica in self._replicas:
                replica.connection.close()

    def _start(self, job: Callable[[_Replica], None], replica: _Replica) -> None:
        def run() -> None:
            try:
                job(replica)
            except Exception as error:
                self._events.put(error)

        threading.Thread(target=run, daemon=True).start()  # One that waits on a hung server is left behind.

    def _work(self, replica: _Replica) -> None:
        while (index := self._take(replica)) is not None and (reply := self._ask(replica, self._requests[index])):
            with self._state:
                if replica.stopped.is_set():
                    return
                replica.in_flight.remove(index)
                replica.failures.clear()
                replica.heard_at, replica.patience = time.monotonic(), self._judge.patience
                self._outages.pop(replica.connection.url, None)
                self._events.put((index, reply))
                first, replica.has_answered = not replica.has_answered, True
            for _ in range(min(self._judge.concurrency, len(self._requests)) - 1 if first else 0):
                self._start(self._work, replica)

    def _take(self, replica: _Replica) -> int | None:
        """From the front of its own stretch, or else from the far end of the longest."""
        with self._state:
            self._state.wait_for(lambda: replica.stopped.is_set() or any(other.waiting for other in self._replicas))
            if replica.stopped.is_set():
                return None
            longest = max((other.waiting for other in self._replicas), key=len)
            replica.in_flight.add(index := replica.waiting.popleft() if replica.waiting else longest.pop())
            return index

    def _ask(self, replica: _Replica, request: Request) -> Reply | None:
        """None once the replica is stopped."""
        connection, body, backoff = replica.connection, self._bodies.write(request), FIRST_BACKOFF
        while not replica.stopped.wait(self._wait_for_rate_limit()):
            try:
                completion = connection.complete(body, request.item_id)
            except RetryableError as failure:
                self._count(replica, failure, request)
                replica.stopped.wait(max(failure.wait, backoff * random.uniform(0.5, 1)))
                backoff = min(2 * backoff, LONGEST_BACKOFF)
            else:
                return read_completion(self._judge, request, completion, connection.redact)
        return None

    def _wait_for_rate_limit(self) -> float:
        if self._judge.requests_per_minute is None:
            return 0.0
        with self._state:
            start = max(now := time.monotonic(), self._next_start)
            self._next_start = start + 60 / self._judge.requests_per_minute
        return start - now

    def _count(self, replica: _Replica, failure: RetryableError, request: Request) -> None:
        with self._state:
            replica.failures.append(now := time.monotonic())
            lasted = now - replica.failures[0]
            patience = (
                max(replica.patience * PATIENCE_WITH_THE_BUSY, 2 * failure.wait) if failure.busy else replica.patience
            )
            if lasted > patience and len(replica.failures) >= FEWEST_FAILURES_OF_THE_DEAD:
                self._give_up(replica, f"has only failed for {lasted:.0f} s. On item '{request.item_id}', {failure}")

    def _watch(self, replica: _Replica) -> None:
        """Until the timeout a hung server looks like a slow one, but only the slow one answers another question."""
        while not replica.stopped.wait(replica.patience / 6):
            quiet = (asked := time.monotonic()) - replica.heard_at > replica.patience / 3
            if quiet and not replica.connection.answers_within(replica.patience):
                silent = time.monotonic() - asked >= replica.patience and replica.heard_at < asked
                if silent:
                    self._give_up(replica, f"has been silent for {time.monotonic() - replica.heard_at:.0f} s")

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
                urls = [other.connection.url for other in self._replicas]
                lines = [f"{url} {self._outages[url]}" for url in urls]
                lines.append("The replies so far are stored. If the server is only slow, raise 'patience'.")
                self._events.put(OutageError("\n  ".join(lines)))
