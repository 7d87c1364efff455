"""Calls a function for each request: in turn, or many at once, and again after an exception."""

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
_ON_ARGUMENTS = "\n  To call it with columns in place of the request, give 'args', as in args: [question, candidate]"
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
        returned, seconds = self._returned(request, ended)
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

    def _returned(self, request: Request, ended: threading.Event) -> tuple[object, float]:
        """With the seconds that the attempt which succeeded took."""
        attempts = 0
        while True:
            try:
                own, started = request.with_own_fields(), time.perf_counter()
                returned = self.judge.reply(own)
                returned = self.wait_for(returned) if inspect.isawaitable(returned) else returned
                return returned, time.perf_counter() - started
            except (JudgetestsError, KeyboardInterrupt):
                raise
            except BaseException as error:  # Neither sys.exit() nor pytest.skip() may end in a green run.
                attempts += 1
                if attempts > self.retries or not isinstance(error, Exception) or ended.wait(_pause(error, attempts)):
                    tries = f", at the last of {count(attempts, 'attempt')}," if attempts > 1 else ""
                    advice = _ON_ARGUMENTS if re.search("required .*argument|'Request' object", str(error)) else ""
                    raise JudgeError(
                        f"on item '{request.item_id}'{tries} it raised {unexpected(error)}{advice}"
                    ) from None


def in_turn(caller: Caller, requests: Sequence[Request], remark: Callable[[str], None]) -> Iterator[tuple[int, Reply]]:
    """On the calling thread, to which a connection or a signal handler may be tied."""
    never, seconds, worked = threading.Event(), 0.0, 0.0
    for index, request in enumerate(requests):
        started, cpu = time.perf_counter(), time.process_time()
        reply = caller.reply(request, never)
        if index:  # The first may load a model.
            seconds, worked = seconds + time.perf_counter() - started, worked + time.process_time() - cpu
        yield index, reply
    if len(requests) >= _FEWEST_CALLS and seconds >= _FEWEST_SECONDS and worked < _MOST_SHARE_OF_WORK * seconds:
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


def _pause(error: Exception, attempts: int) -> float:
    """The errors of OpenAI's and Anthropic's clients, and of httpx and requests, carry the server's response."""
    asked = retry_after(getattr(getattr(error, "response", None), "headers", None) or {})
    backoff = min(FIRST_BACKOFF * 2.0 ** min(attempts - 1, 10), LONGEST_BACKOFF) * random.uniform(0.5, 1)
    return max(backoff, min(asked, LONGEST_RETRY_AFTER))
