"""Gets replies: from the store where it has them, and from the judge where not."""

import io
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from typing import Any

from judgetests.base.errors import JudgeError, JudgetestsError, NotStoredError, unexpected
from judgetests.base.hashing import digest
from judgetests.base.redaction import Redactor
from judgetests.base.storing import write_to_cache
from judgetests.base.wording import count, short_path
from judgetests.collect.progress import Progress
from judgetests.collect.store import Store, Stored
from judgetests.evidence.replies import Reply, Usage
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge, Metered
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request


def store_keys(judge: Judge, requests: Sequence[Request]) -> tuple[str, list[str]]:
    """The judge's key, and each request's."""
    keys = judge.key_maker()
    judge_key = digest(keys.fingerprint())
    return judge_key, [digest(judge_key, keys.asked(request)) for request in requests]


def priced(judge: Judge, reply: Reply) -> Reply:
    """The reply with its cost at the judge's prices of today.

    A write to the server's cache counts as a read, since it falls to whichever judge and item happen to come first.
    """
    usage = reply.usage and reply.usage._replace(cached=reply.usage.cached + reply.usage.cache_write, cache_write=0)
    cost = judge.cost(usage) if usage and isinstance(judge, Metered) else None
    return reply if cost == reply.cost else replace(reply, cost=cost)


@dataclass
class ReplyCache:
    store: Store
    progress: Progress
    loaded: Resources = field(default_factory=Resources)
    may_infer: bool = True
    resume_command: str = "pytest --judge-resume"
    stop_if_interrupted: Callable[[], None] = lambda: None
    has_failed: bool = False
    """Whether a judge failed, which leaves the run unfinished."""
    _counted: set[str] = field(default_factory=set)
    """The keys of the earlier runs' replies that some judge's work already counts."""
    _answering_since: float = 0.0

    def replies(
        self, judge: Judge, requests: Sequence[Request], title: str, add_work: Callable[[Work], None]
    ) -> list[Reply]:
        """A reply to each request. `add_work` is told of the work, even if the judge then fails."""
        if self.may_infer:
            judge.require_ready()
        judge_key, keys = store_keys(judge, requests)
        with ExitStack() as locks:
            with self.progress.waiting_for_others(title):
                self._wait_for_device(judge, keys)
                locks.enter_context(self.store.locked(judge_key))
            stored = self.store.get(set(keys))
            known = {key: entry.reply for key, entry in stored.items()}
            pending = {key: request for key, request in zip(keys, requests, strict=True) if key not in known}
            if pending and not self.may_infer:
                raise NotStoredError(f"{count(len(pending), 'verdict')} of {title} are not stored")
            add_work(self._claim_stored(judge, stored))
            try:
                for key, reply in self._ask_and_store(judge, pending, title, add_work) if pending else ():
                    known[key] = reply
            except JudgetestsError as error:
                self.has_failed = True
                _clear_frames(error)
                problem = _redactor_for(judge)(str(error))
                raise type(error)(problem + self._what_is_kept(judge, len(known), len(set(keys)))) from None
        known = {key: priced(judge, reply) for key, reply in known.items()}
        return [known[key] for key in keys]

    @contextmanager
    def allowing_failure(self, *allowed: type[JudgetestsError]) -> Iterator[None]:
        """A context for requests that a judge may be unable to answer. These errors are dropped, so the run can end."""
        had_failed = self.has_failed
        try:
            yield
        except allowed:
            self.has_failed = had_failed

    @contextmanager
    def withholding_errors(self) -> Iterator[None]:
        """For requests on sealed items. The words of a failure go to a file, and to no terminal or report.

        What the judge prints or warns of is dropped.
        """
        path, outages = self.store.folder / "sealed-error.txt", self.loaded.outages
        earlier = set(outages)
        try:
            with warnings.catch_warnings(record=True), redirect_stdout(io.StringIO()):
                yield
        except JudgeError as error:
            write_to_cache(path, str(error).encode(errors="replace"))
            raise JudgeError(
                f"it failed on the sealed items. The error may quote one, so it is only in {short_path(path)}"
            ) from None
        finally:
            outages |= dict.fromkeys(outages.keys() - earlier, "failed on the sealed items")

    def _wait_for_device(self, judge: Judge, keys: Sequence[str]) -> None:
        """Workers take turns at a device, since one model already uses all of it.

        This comes before the judge's lock, so that two workers never each hold what the other waits for.
        """
        if self.loaded.worker is None or not self.may_infer:
            return
        device = judge.device_for(self.loaded)
        if device is None:
            return
        with self.store.locked("look"):
            is_needed = len(self.store.get(set(keys))) < len(set(keys))
        if is_needed:
            self.loaded.hold(device, self.store.locked(digest(device)))

    def _claim_stored(self, judge: Judge, stored: Mapping[str, Stored]) -> Work:
        """Claims stored replies for this run, and gives the work that they stand for."""
        if resumed := [key for key, entry in stored.items() if entry.source == "unfinished"]:
            self.store.adopt_unfinished(resumed)
        reused = {key for key, entry in stored.items() if entry.source == "lasting"} - self._counted
        self._counted |= reused
        work = _tokens_and_cost(judge, (stored[key].reply.usage for key in [*resumed, *reused]))
        return work + Work(resumed=len(resumed), reused=len(reused), paid_earlier=work.cost)

    def _what_is_kept(self, judge: Judge, kept: int, needed: int) -> str:
        """The end of an error message, which says how to go on from the replies that were stored."""
        if not kept:
            return ""
        advice = (
            "The next run asks only for the rest."
            if judge.key_maker().replies_are_reusable
            else f"If the judge is unchanged, ask only for the rest: {self.resume_command}"
        )
        return f"\n  {count(kept, 'reply is', 'replies are')} kept, of {needed:,}. {advice}"

    def _ask_and_store(
        self, judge: Judge, pending: Mapping[str, Request], title: str, add_work: Callable[[Work], None]
    ) -> Iterator[tuple[str, Reply]]:
        """Asks the judge, and stores and yields each reply as it arrives.

        A reply that its judge did not time is yielded again at the end, with its share of the time.
        """
        keys, are_reusable, untimed = list(pending), judge.key_maker().replies_are_reusable, dict[str, Reply]()
        self.stop_if_interrupted()
        with self.progress.track(title, len(keys)) as advance:
            started, usages = time.monotonic(), list[Usage | None]()
            try:
                for index, reply in self._checked_replies(judge, list(pending.values())):
                    if not usages:  # Not sooner, or a run that gets nowhere would end the chance to resume.
                        self.store.supersede(keys)
                    self.store.put(keys[index], reply, reusable=are_reusable)
                    usages.append(reply.usage)
                    if reply.seconds is None:
                        untimed[keys[index]] = reply
                    advance()
                    self.stop_if_interrupted()
                    yield keys[index], reply
            finally:
                add_work(
                    _tokens_and_cost(judge, usages) + Work(computed=len(usages), seconds=time.monotonic() - started)
                )
        if untimed:
            share = (time.perf_counter() - self._answering_since) / len(keys)
            batched = type(judge).answer is not Judge.answer
            timed = {key: replace(reply, seconds=share, batched=batched) for key, reply in untimed.items()}
            self.store.amend(timed)
            yield from timed.items()

    def _checked_replies(self, judge: Judge, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Yields the judge's replies with their positions, once they are checked and their secrets are hidden."""
        waiting, redact = set(range(len(requests))), _redactor_for(judge)
        try:
            asked = time.perf_counter()
            answers = judge.answer(requests, self.loaded)
            # By now a local judge has loaded its model, which is no part of the time that an item takes.
            self._answering_since = time.perf_counter() if judge.device_for(self.loaded) else asked
            for index, returned in answers:
                if index not in waiting:
                    raise JudgeError(f"it answered request {index!r} twice, or there is no such request")
                waiting.remove(index)
                try:
                    reply = judge.as_reply(returned, requests[index])
                except ValueError as error:
                    raise JudgeError(f"on item '{requests[index].item_id}': {error}") from None
                yield index, _redacted(reply, redact)
        except (JudgetestsError, KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # Neither sys.exit() nor pytest.skip() may end in a green run.
            raise JudgeError(f"it raised {unexpected(error)}") from None
        if waiting:
            raise JudgeError(
                f"it returned no verdicts for {len(waiting):,} of {count(len(requests), 'request')}, "
                f"such as item '{requests[min(waiting)].item_id}'"
            )


def _clear_frames(error: BaseException | None) -> None:
    """A failure is kept for the whole run, and its traceback would keep the model in memory."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _tokens_and_cost(judge: Judge, usages: Iterable[Usage | None]) -> Work:
    counted = [usage for usage in usages if usage]
    total = Usage.total(counted)
    if total is None:
        return Work()
    tokens = {f"{name}_tokens": amount for name, amount in total._asdict().items()}
    return Work(counted=len(counted), cost=judge.cost(total) if isinstance(judge, Metered) else None, **tokens)


def _redactor_for(judge: Judge) -> Redactor:
    return Redactor.for_secrets(*judge.key_maker().secrets())


def _redacted(reply: Reply, redact: Redactor) -> Reply:
    names = "text", "thinking", "verdict", "problem"
    changed: dict[str, Any] = {}
    for name in names:
        text = getattr(reply, name)
        if not isinstance(text, str):
            continue
        redacted = redact(text)
        if redacted != text:
            changed[name] = redacted
    return replace(reply, **changed) if changed else reply
