"""Calls a judge's function for each request, one at a time or concurrently, and retries after an exception."""

import inspect
import random
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from judgetests.base.errors import JudgeError, JudgetestsError, unexpected
from judgetests.base.wording import count
from judgetests.evidence.replies import Reply
from judgetests.judges.base import Judge
from judgetests.judges.function.event_loop import Awaiter
from judgetests.judges.pool import LONGEST_RETRY_AFTER, Lane, Pool, retry_after
from judgetests.prompts.requests import Request

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30.0
SECONDS_FOR_THOSE_IN_FLIGHT = 60
_OBJECTS_REMEMBERED = 1024
_ADVICE_ON_ARGS = "\n  To call it with columns in place of the request, give 'args', as in args: [question, candidate]"
_FEWEST_CALLS, _FEWEST_SECONDS, _MOST_SHARE_OF_WORK = 5, 1.0, 0.2


@dataclass(frozen=True)
class Caller:
    judge: Judge
    retries: int
    wait_for: Awaiter
    is_concurrent: bool
    _recent: OrderedDict[int, tuple[object, Reply]] = field(default_factory=OrderedDict)
    """The last objects that were returned, by identity."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def reply(self, request: Request, ended: threading.Event) -> Reply:
        returned, seconds = self._call_with_retries(request, ended)
        try:  # At once, since a library's object may be given the next item's score.
            reply = self.judge.as_reply(returned, request)
        except ValueError as error:
            raise JudgeError(f"on item '{request.item_id}': {error}") from None
        if self.is_concurrent and returned is not None:
            self._refuse_a_shared_object(returned, reply)
        return replace(reply, seconds=seconds)

    def _refuse_a_shared_object(self, returned: object, reply: Reply) -> None:
        with self._lock:
            _, earlier = self._recent.setdefault(id(returned), (returned, reply))
            if len(self._recent) > _OBJECTS_REMEMBERED:
                self._recent.popitem(last=False)
        if repr(earlier) != repr(reply):  # As text, since NaN is not equal to itself.
            raise JudgeError(
                f"its calls share one {type(returned).__name__} and overwrite each other's scores. "
                "Make a new one in each call, or give 'concurrency: 1'."
            )

    def _call_with_retries(self, request: Request, ended: threading.Event) -> tuple[object, float]:
        """What the function returned, and the seconds that the successful attempt took."""
        attempts = 0
        while True:
            try:
                copied, started = request.with_copied_fields(), time.perf_counter()
                returned = self.judge.reply(copied)
                returned = self.wait_for(returned) if inspect.isawaitable(returned) else returned
                return returned, time.perf_counter() - started
            except (JudgetestsError, KeyboardInterrupt):
                raise
            except BaseException as error:  # Neither sys.exit() nor pytest.skip() may end in a green run.
                attempts += 1
                if (
                    attempts > self.retries
                    or not isinstance(error, Exception)
                    or ended.wait(_retry_delay(error, attempts))
                ):
                    tries = f", at the last of {count(attempts, 'attempt')}," if attempts > 1 else ""
                    advice = _ADVICE_ON_ARGS if re.search("required .*argument|'Request' object", str(error)) else ""
                    raise JudgeError(
                        f"on item '{request.item_id}'{tries} it raised {unexpected(error)}{advice}"
                    ) from None


def call_in_turn(
    caller: Caller, requests: Sequence[Request], remark: Callable[[str], None]
) -> Iterator[tuple[int, Reply]]:
    """Makes each call on this thread, to which the user's connection or signal handler may be tied."""
    never, seconds, cpu_seconds = threading.Event(), 0.0, 0.0
    for index, request in enumerate(requests):
        started, cpu_started = time.perf_counter(), time.process_time()
        reply = caller.reply(request, never)
        if index:  # The first may load a model.
            seconds, cpu_seconds = (
                seconds + time.perf_counter() - started,
                cpu_seconds + time.process_time() - cpu_started,
            )
        yield index, reply
    if len(requests) >= _FEWEST_CALLS and seconds >= _FEWEST_SECONDS and cpu_seconds < _MOST_SHARE_OF_WORK * seconds:
        remark(
            "The function spent most of its time waiting, one item at a time. "
            "If it is safe to call from several threads, 'concurrency: 16' would help."
        )


class FunctionPool(Pool[Lane]):
    def __init__(self, caller: Caller, requests: Sequence[Request], concurrency: int) -> None:
        super().__init__([Lane()], range(len(requests)), SECONDS_FOR_THOSE_IN_FLIGHT)
        self._caller, self._requests, self._threads = caller, requests, min(concurrency, len(requests))

    def _begin(self, lane: Lane) -> None:
        self._start(self._work, lane, self._threads)

    def _work(self, lane: Lane) -> None:
        while (index := self._take(lane)) is not None:
            with self._asking(lane) as may_ask:
                if not may_ask:
                    return
                self._deliver(lane, index, self._caller.reply(self._requests[index], self._ended))


def _retry_delay(error: Exception, attempts: int) -> float:
    """Backs off, or waits as the server asks. Errors from openai, anthropic, httpx and requests carry its response."""
    asked = retry_after(getattr(getattr(error, "response", None), "headers", None) or {})
    backoff = min(FIRST_BACKOFF * 2.0 ** min(attempts - 1, 10), LONGEST_BACKOFF) * random.uniform(0.5, 1)
    return max(backoff, min(asked, LONGEST_RETRY_AFTER))
