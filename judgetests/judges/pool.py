"""Keeps several requests in flight, for endpoints and for functions alike. No reply that arrives is lost."""

import contextvars
import itertools
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Generic, TypeVar

from judgetests.evidence.replies import Reply

LONGEST_RETRY_AFTER = 600


@dataclass(eq=False, kw_only=True)
class Lane:
    """A place that requests go, such as one replica, with its own queue of them."""

    waiting: deque[int] = field(default_factory=deque)
    in_flight: set[int] = field(default_factory=set)
    stopped: threading.Event = field(default_factory=threading.Event)
    being_asked: int = 0


L = TypeVar("L", bound=Lane)


class Pool(ABC, Generic[L]):
    def __init__(self, lanes: Sequence[L], order: Sequence[int], longest_wait: float) -> None:
        """`order` has the requests' positions. After an error, those in flight get `longest_wait` seconds."""
        ends = [len(order) * number // len(lanes) for number in range(len(lanes) + 1)]
        for lane, (start, end) in zip(lanes, itertools.pairwise(ends), strict=True):
            lane.waiting.extend(order[start:end])
        self._lanes, self._total, self._longest_wait = lanes, len(order), longest_wait
        self._state, self._ended = threading.Condition(), threading.Event()
        self._events: queue.SimpleQueue[tuple[int, Reply] | BaseException] = queue.SimpleQueue()

    @abstractmethod
    def _begin(self, lane: L) -> None:
        """Starts the lane's first threads."""

    @abstractmethod
    def _work(self, lane: L) -> None:
        """The loop of one thread. It takes requests, and delivers their replies or puts them back."""

    def replies(self) -> Iterator[tuple[int, Reply]]:
        try:
            for lane in self._lanes:
                self._begin(lane)
            for _ in range(self._total):
                event = self._events.get()
                if isinstance(event, BaseException):
                    yield from self._last_replies(event)
                    raise event
                yield event
        finally:
            with self._state:
                self._ended.set()
                for lane in self._lanes:
                    lane.stopped.set()
                self._state.notify_all()

    def _last_replies(self, error: BaseException) -> Iterator[tuple[int, Reply]]:
        """After an error nothing more is sent. What is on its way is paid for, so it is waited for."""
        interrupted = False
        try:
            with self._state:
                self._state.wait_for(
                    lambda: all(lane.stopped.is_set() or not lane.being_asked for lane in self._lanes),
                    self._longest_wait,
                )
        except KeyboardInterrupt:
            interrupted = True
        while not self._events.empty():
            event = self._events.get()
            if not isinstance(event, BaseException):
                yield event
        if interrupted:
            raise KeyboardInterrupt(f"while it waited for the last replies, after this error: {error}")

    def _start(self, job: Callable[[L], None], lane: L, threads: int = 1) -> None:
        def run() -> None:
            try:
                job(lane)
            except BaseException as error:
                self._fail(error)

        for _ in range(threads):  # Daemons, so that one which waits on a hung server cannot block the exit.
            threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()

    def _fail(self, error: BaseException) -> None:
        with self._state:
            self._ended.set()
            self._events.put(error)

    def _take(self, lane: L) -> int | None:
        """The next request in this lane's queue or, if that is empty, the last in the longest queue."""
        with self._state:
            self._state.wait_for(lambda: lane.stopped.is_set() or any(other.waiting for other in self._lanes))
            if lane.stopped.is_set():
                return None
            longest = max((other.waiting for other in self._lanes), key=len)
            index = lane.waiting.popleft() if lane.waiting else longest.pop()
            lane.in_flight.add(index)
            return index

    @contextmanager
    def _asking(self, lane: L) -> Iterator[bool]:
        """Counts a request as being asked, and yields whether it may still be sent."""
        with self._state:
            lane.being_asked += 1
        try:
            yield not self._ended.is_set()
        finally:
            with self._state:
                lane.being_asked -= 1
                if self._ended.is_set():
                    self._state.notify_all()

    def _deliver(self, lane: L, index: int, reply: Reply) -> None:
        with self._state:
            if not lane.stopped.is_set():
                lane.in_flight.remove(index)
                self._events.put((index, reply))

    def _put_back(self, lane: L, index: int) -> None:
        """Queues a request last, so that it holds up no other and an idle lane takes it first."""
        with self._state:
            if not lane.stopped.is_set():
                lane.in_flight.remove(index)
                lane.waiting.append(index)
                self._state.notify_all()
        time.sleep(0.001)  # Or this thread would win it back.


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds for which a server asks to be left alone."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
