"""Keeps every replica busy with requests that start alike, through failures, until all are answered or none is left."""

import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from judgetests.base.errors import JudgeError
from judgetests.evidence.replies import Reply
from judgetests.judges.endpoint.bodies import BodyWriter, prefix_order
from judgetests.judges.endpoint.connection import Connection
from judgetests.judges.endpoint.credentials import Credentials
from judgetests.judges.endpoint.failures import RetryableError
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.pool import Lane, Pool
from judgetests.judges.resources import Resources
from judgetests.prompts.chat_formats import SharedStart
from judgetests.prompts.requests import Request

FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 4.0
FEWEST_FAILURES_TO_GIVE_UP = 4
PATIENCE_FACTOR_WHEN_BUSY = 4
"""A busy server gets this many times the usual patience, since rate limits are counted by the minute."""


@dataclass(eq=False)
class _Replica(Lane):
    connection: Connection
    has_all_workers: bool = False
    has_answered: bool = False
    heard_at: float = field(default_factory=time.monotonic)
    failures: list[tuple[float, int]] = field(default_factory=list)
    """Since the last reply: when each failed attempt began, and its request."""
    suspects: set[int] = field(default_factory=set)
    """Requests that failed while others were still being answered."""
    cached_starts: set[SharedStart] = field(default_factory=set)
    start_locks: dict[SharedStart, threading.Lock] = field(default_factory=dict)
    """Each is held by the request that is putting that start in the server's cache."""


class ReplicaPool(Pool[_Replica]):
    def __init__(
        self,
        judge: EndpointOptions,
        urls: Sequence[str],
        credentials: Credentials,
        requests: Sequence[Request],
        shared: Resources,
    ) -> None:
        """A server that this run gave up on is not waited for again."""
        self._judge, self._urls, self._requests, self._outages = judge, urls, requests, shared.outages
        living = [url for url in urls if url not in shared.outages]
        if not living:
            raise self._outage_error()
        # Each replica gets one stretch of the sorted requests, so a prefix is computed on one replica only.
        order = sorted(range(len(requests)), key=lambda index: prefix_order(requests[index]))
        bodies = BodyWriter(judge)
        replicas = [_Replica(Connection(judge, url, credentials, bodies, shared.remarks.append)) for url in living]
        super().__init__(replicas, order, judge.timeout)
        self._next_start = 0.0

    def replies(self) -> Iterator[tuple[int, Reply]]:
        try:
            yield from super().replies()
            for replica in self._lanes:
                if replica.failures and not replica.has_answered:
                    self._outages.setdefault(
                        replica.connection.url, "gave no reply while the other replicas did its work"
                    )
        finally:
            for replica in self._lanes:
                replica.connection.close()

    def _begin(self, lane: _Replica) -> None:
        """One request goes ahead alone. It finds a wrong key or model once, and fills the prefix cache."""
        self._start(self._work, lane)
        self._start(self._watch, lane)

    def _start_other_workers(self, replica: _Replica) -> None:
        """Lets the other requests follow the first."""
        with self._state:
            had_all_workers, replica.has_all_workers = replica.has_all_workers, True
        if not had_all_workers:
            self._start(self._work, replica, min(self._judge.concurrency, len(self._requests)) - 1)

    def _work(self, lane: _Replica) -> None:
        backoff = FIRST_BACKOFF
        while (index := self._take(lane)) is not None:
            request = self._requests[index]
            start = lane.connection.start_to_mark(request)
            try:
                with self._one_at_a_time_until_cached(lane, start):
                    if lane.stopped.wait(self._rate_limit_delay()):
                        return
                    started = time.monotonic()
                    with self._asking(lane) as may_ask:
                        if not may_ask:
                            return
                        reply = lane.connection.ask(request)
                        if reply.usage or not lane.connection.start_to_mark(request):  # A refused prompt fills nothing.
                            lane.cached_starts.add(start)
                        self._deliver(lane, index, reply)
            except RetryableError as failure:
                self._record_failure(lane, index, started, failure)
                lane.stopped.wait(max(failure.wait, backoff * random.uniform(0.5, 1)))
                backoff = min(2 * backoff, LONGEST_BACKOFF)
                self._put_back(lane, index)
            else:
                backoff = FIRST_BACKOFF

    @contextmanager
    def _one_at_a_time_until_cached(self, replica: _Replica, start: SharedStart) -> Iterator[None]:
        """A start can be read only once a reply to it has begun. Until then, each request pays to write it."""
        with ExitStack() as held:
            lock = replica.start_locks.setdefault(start, threading.Lock())
            if start and lock.acquire(timeout=self._judge.timeout):
                held.callback(lock.release)
                if start in replica.cached_starts:
                    held.close()
            yield

    def _deliver(self, lane: _Replica, index: int, reply: Reply) -> None:
        with self._state:
            if lane.stopped.is_set():
                return
            lane.suspects.update(failed for _, failed in lane.failures)
            lane.failures.clear()
            lane.heard_at, lane.has_answered = time.monotonic(), True
            super()._deliver(lane, index, reply)
        self._start_other_workers(lane)

    def _rate_limit_delay(self) -> float:
        if self._judge.requests_per_minute is None:
            return 0.0
        with self._state:
            now = time.monotonic()
            start = max(now, self._next_start)
            self._next_start = start + 60 / self._judge.requests_per_minute
        return start - now

    def _record_failure(self, replica: _Replica, index: int, started: float, failure: RetryableError) -> None:
        patience, item = self._judge.patience, self._requests[index].item_id
        patience = max(patience * PATIENCE_FACTOR_WHEN_BUSY, 2 * failure.wait) if failure.busy else patience
        with self._state:
            replica.failures.append((max(started, replica.heard_at), index))
            lasted = time.monotonic() - replica.failures[0][0]
            if lasted <= patience or len(replica.failures) < FEWEST_FAILURES_TO_GIVE_UP:
                return
            if not failure.busy and replica.suspects >= {failed for _, failed in replica.failures}:
                raise JudgeError(
                    f"{replica.connection.url} answers others but keeps failing on item '{item}': {failure}"
                )
            self._give_up(replica, f"has only failed for {lasted:.0f} s. On item '{item}', {failure}")

    def _watch(self, replica: _Replica) -> None:
        """Gives up on a hung server. It looks like a slow one, but only a slow one answers a second request."""
        patience = self._judge.patience
        while not replica.stopped.wait(patience / 6):
            asked = time.monotonic()
            if asked - replica.heard_at > patience / 3:
                self._start_other_workers(replica)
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
            if all(other.stopped.is_set() for other in self._lanes):
                self._fail(self._outage_error())

    def _outage_error(self) -> JudgeError:
        return JudgeError("\n  ".join(f"{url} {self._outages[url]}" for url in self._urls))
