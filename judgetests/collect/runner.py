"""Gets replies: from the store where it has them, and from the judge where not."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from judgetests.base.errors import JudgeError, JudgetestsError, NotStoredError, unexpected
from judgetests.base.hashing import digest
from judgetests.base.redaction import Redactor
from judgetests.base.wording import count
from judgetests.collect.progress import Progress
from judgetests.collect.store import Store, Stored
from judgetests.evidence.replies import Reply, as_reply
from judgetests.judges.base import Judge
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request


@dataclass
class Work:
    """What one judge on one dataset cost in this process."""

    computed: int = 0
    resumed: int = 0
    reused: int = 0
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
    resume_command: str = "pytest --judge-resume"
    on_error: Callable[[], None] = lambda: None
    """Called when a judge fails, which leaves the run unfinished."""
    _counted: set[str] = field(default_factory=set)
    """The earlier runs' replies that some judge's work already counts."""

    def replies(self, judge: Judge, requests: Sequence[Request], title: str, work: Work) -> list[Reply]:
        if judge.recorded:
            recorded = dict(self._answers(judge, requests))
            return [recorded[index] for index in range(len(requests))]
        if self.may_infer:
            judge.require_ready()
        judge_key, keys = store_keys(judge, requests)
        with self.store.locked(judge_key):
            stored = self.store.get(set(keys))
            known = {key: one.reply for key, one in stored.items()}
            pending = {key: request for key, request in zip(keys, requests, strict=True) if key not in known}
            if pending and not self.may_infer:
                raise NotStoredError(f"{count(len(pending), 'verdict')} of {title} are not stored")
            self._use(stored, work)
            try:
                for key, reply in self._compute(judge, pending, title, work) if pending else ():
                    known[key] = reply
            except JudgetestsError as error:
                self.on_error()
                raise type(error)(f"{error}{self._what_is_kept(judge, len(known), len(set(keys)))}") from None
        return [known[key] for key in keys]

    def _use(self, stored: Mapping[str, Stored], work: Work) -> None:
        if resumed := [key for key, one in stored.items() if one.source == "unfinished"]:
            self.store.take_over(resumed)
        reused = {key for key, one in stored.items() if one.source == "lasting"} - self._counted
        self._counted |= reused
        work.resumed += len(resumed)
        work.reused += len(reused)

    def _what_is_kept(self, judge: Judge, kept: int, needed: int) -> str:
        if not kept:
            return ""
        onward = (
            "The next run asks only for the rest."
            if judge.reusable
            else f"If the judge is unchanged, ask only for the rest: {self.resume_command}"
        )
        return f"\n  {count(kept, 'reply is', 'replies are')} kept, of {needed:,}. {onward}"

    def _compute(
        self, judge: Judge, pending: Mapping[str, Request], title: str, work: Work
    ) -> Iterator[tuple[str, Reply]]:
        keys = list(pending)
        # Workers take turns at a device, since one model already uses all of it.
        device = None if self.loaded.worker is None else judge.device_for(self.loaded)
        with self.store.locked(digest(device)) if device else nullcontext():
            started = time.monotonic()
            with self.progress.track(title, len(pending)) as advance:
                for number, (index, reply) in enumerate(self._answers(judge, list(pending.values()))):
                    if number == 0:  # Not sooner, or a run that gets nowhere would end the chance to resume.
                        self.store.supersede(keys)
                    self.store.put(keys[index], reply, reusable=judge.reusable)
                    work.add(judge, reply)
                    advance()
                    yield keys[index], reply
            work.seconds += time.monotonic() - started

    def _answers(self, judge: Judge, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        waiting, redact = set(range(len(requests))), Redactor.of()
        try:
            for index, returned in judge.answer(requests, self.loaded):
                if index not in waiting:
                    raise JudgeError(f"it answered request {index!r} twice, or there is no such request")
                waiting.remove(index)
                try:
                    reply = as_reply(returned, has_field=bool(judge.field))
                except ValueError as error:
                    raise JudgeError(f"on item '{requests[index].item_id}': {error}") from None
                yield index, reply if judge.recorded else _redacted(reply, redact)
        except (JudgetestsError, KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # Neither sys.exit() nor pytest.skip() may end in a green run.
            raise JudgeError(f"it raised {unexpected(error)}") from None
        if waiting:
            raise JudgeError(
                f"it returned no verdicts for {len(waiting):,} of {count(len(requests), 'request')}, "
                f"such as item '{requests[min(waiting)].item_id}'"
            )


def _redacted(reply: Reply, redact: Redactor) -> Reply:
    texts = {name: text for name in ("text", "verdict", "problem") if isinstance(text := getattr(reply, name), str)}
    changed: dict[str, Any] = {name: safe for name, text in texts.items() if (safe := redact(text)) != text}
    return replace(reply, **changed) if changed else reply
