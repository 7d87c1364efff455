"""Gets replies: from the store where it has them, and from the judge where not."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass, field

from judgetests.errors import JudgeError, JudgetestsError, NotStoredError, OutageError, unexpected
from judgetests.hashing import digest
from judgetests.judges.base import Judge
from judgetests.judges.replies import Reply, as_reply
from judgetests.judges.resources import Resources
from judgetests.judges.store import Store
from judgetests.prompts.requests import Request
from judgetests.run.progress import Progress
from judgetests.wording import count


@dataclass
class Work:
    """What one judge on one dataset cost in this process."""

    computed: int = 0
    resumed: int = 0
    seconds: float = 0.0
    counted: int = 0
    """The computed replies whose tokens the server counted."""
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def __add__(self, other: "Work") -> "Work":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Work(*(ours if theirs is None else (ours or 0) + theirs for ours, theirs in pairs))

    def add(self, judge: Judge, reply: Reply) -> None:
        self.computed += 1
        if usage := reply.usage:
            self.counted += 1
            self.input_tokens += usage.input
            self.cached_tokens += usage.cached
            self.output_tokens += usage.output
            if (cost := judge.cost(usage)) is not None:
                self.cost = (self.cost or 0.0) + cost


def store_keys(judge: Judge, requests: Sequence[Request]) -> tuple[str, list[str]]:
    """The judge's key, and each request's."""
    judge_key = digest(judge.fingerprint())
    return judge_key, [digest(judge_key, judge.asked(request)) for request in requests]


@dataclass
class Runner:
    store: Store
    progress: Progress
    loaded: Resources = field(default_factory=Resources)
    may_infer: bool = True
    _finished: dict[Hashable, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By model, the keys that go when this run ends."""

    def replies(self, judge: Judge, requests: Sequence[Request], title: str, work: Work) -> list[Reply]:
        if judge.recorded:
            recorded = dict(self._answers(judge, requests))
            return [recorded[index] for index in range(len(requests))]
        if self.may_infer:
            judge.require_ready()
        judge_key, keys = store_keys(judge, requests)
        with self.store.locked(judge_key):
            known = self.store.get(set(keys))
            pending = {key: request for key, request in zip(keys, requests, strict=True) if key not in known}
            if pending and not self.may_infer:
                raise NotStoredError(f"{count(len(pending), 'verdict')} of {title} are not stored")
            work.resumed += 0 if judge.reusable else self.store.count_resumed(known)
            try:
                known |= self._compute(judge, pending, title, work) if pending else {}
            except OutageError:
                self.store.mark_unfinished(self._finished.pop(judge.model_key, ()))
                raise
            except JudgetestsError:
                # The usual answer to an error is to change the judge, so its replies so far must not outlive this run.
                self.store.mark_done(keys)
                raise
            if not judge.reusable:
                self.store.mark_done(keys)
                self._finished[judge.model_key].update(keys)
        return [known[key] for key in keys]

    def _compute(self, judge: Judge, pending: Mapping[str, Request], title: str, work: Work) -> dict[str, Reply]:
        keys, replies = list(pending), {}
        # Workers take turns at a device, since one model already uses all of it.
        device = None if self.loaded.worker is None else judge.device_for(self.loaded)
        with self.store.locked(digest(device)) if device else nullcontext():
            started = time.monotonic()
            with self.progress.track(title, len(pending)) as advance:
                for index, reply in self._answers(judge, list(pending.values())):
                    self.store.put(keys[index], reply, reusable=judge.reusable)
                    replies[keys[index]] = reply
                    work.add(judge, reply)
                    advance()
            work.seconds += time.monotonic() - started
        return replies

    def _answers(self, judge: Judge, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        waiting = set(range(len(requests)))
        try:
            for index, returned in judge.answer(requests, self.loaded):
                if index not in waiting:
                    raise JudgeError(f"it answered request {index!r} twice, or there is no such request")
                waiting.remove(index)
                try:
                    reply = as_reply(returned, has_field=bool(judge.field))
                except ValueError as error:
                    raise JudgeError(f"on item '{requests[index].item_id}': {error}") from None
                yield index, reply
        except (JudgetestsError, KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # Neither sys.exit() nor pytest.skip() may end in a green run.
            raise JudgeError(f"it raised {unexpected(error)}") from None
        if waiting:
            raise JudgeError(
                f"it returned no verdicts for {len(waiting):,} of {count(len(requests), 'request')}, "
                f"such as item '{requests[min(waiting)].item_id}'"
            )
