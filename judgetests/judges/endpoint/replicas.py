"""Keeps every replica busy with requests that start alike, through failures, until all are answered or none is left."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from judgetests.base.errors import JudgeError
from judgetests.evidence.replies import Reply
from judgetests.judges.endpoint.connection import Connection
from judgetests.judges.endpoint.credentials import Credentials
from judgetests.judges.endpoint.failures import RetryableError
from judgetests.judges.endpoint.messages import BodyWriter, prefix_order
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.pool import Lane, Pool
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request

FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 4.0
FEWEST_FAILURES_OF_THE_DEAD = 4
PATIENCE_WITH_THE_BUSY = 4
"""Times the usual patience, since rate limits are counted by the minute."""


@dataclass(eq=False)
class _Replica(Lane):
    connection: Connection
    opened: bool = False
    has_answered: bool = False
    heard_at: float = field(default_factory=time.monotonic)
    failures: list[tuple[float, int]] = field(default_factory=list)
    """Since the last reply: when each failed attempt began, and its request."""
    suspects: set[int] = field(default_factory=set)
    """Requests that failed while others were still being answered."""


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
        if not (living := [url for url in urls if url not in shared.outages]):
            raise self._outage()
        # Each replica gets one stretch of the sorted requests, so a prefix is computed on one replica only.
        order = sorted(range(len(requests)), key=lambda index: prefix_order(requests[index]))
        replicas = [_Replica(Connection(judge, url, credentials, shared.remarks.append)) for url in living]
        super().__init__(replicas, order, judge.timeout)
        self._bodies, self._next_start = BodyWriter(judge), 0.0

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

    def _open(self, replica: _Replica) -> None:
        """Lets the other requests follow the first."""
        with self._state:
            was_open, replica.opened = replica.opened, True
        self._start(self._work, replica, 0 if was_open else min(self._judge.concurrency, len(self._requests)) - 1)

    def _work(self, lane: _Replica) -> None:
        backoff = FIRST_BACKOFF
        while (index := self._take(lane)) is not None and not lane.stopped.wait(self._wait_for_rate_limit()):
            request, started = self._requests[index], time.monotonic()
            try:
                with self._asking(lane) as may_ask:
                    if not may_ask:
                        return
                    self._deliver(lane, index, lane.connection.ask(self._bodies.write(request), request))
            except RetryableError as failure:
                self._count(lane, index, started, failure)
                lane.stopped.wait(max(failure.wait, backoff * random.uniform(0.5, 1)))
                backoff = min(2 * backoff, LONGEST_BACKOFF)
                self._put_back(lane, index)
            else:
                backoff = FIRST_BACKOFF

    def _deliver(self, lane: _Replica, index: int, reply: Reply) -> None:
        with self._state:
            if lane.stopped.is_set():
                return
            lane.suspects.update(failed for _, failed in lane.failures)
            lane.failures.clear()
            lane.heard_at, lane.has_answered = time.monotonic(), True
            super()._deliver(lane, index, reply)
        self._open(lane)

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
            if all(other.stopped.is_set() for other in self._lanes):
                self._fail(self._outage())

    def _outage(self) -> JudgeError:
        return JudgeError("\n  ".join(f"{url} {self._outages[url]}" for url in self._urls))
