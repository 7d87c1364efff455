"""Collects from a single judge, by reading one criterion's verdicts out of its replies."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from judgetests.collect.asker import Asker, Questions, SampleReplies, requests_in
from judgetests.collect.collector import Collector
from judgetests.collect.items import DatasetItems
from judgetests.data.items import Item
from judgetests.evidence.readings import Reading, Sample, Samples, Verdict
from judgetests.evidence.replies import Reply
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.judges.parsing import without_thinking
from judgetests.judges.verdicts import read_verdict
from judgetests.prompts.questions import Question
from judgetests.prompts.requests import Request, TurnStart
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.reading_names import ANCHOR

_CRITERION_KEYS = ("field", "pattern", "labels", "range")


class JudgeCollector(Collector):
    def __init__(self, evaluation: Evaluation, dataset: DatasetItems, asker: Asker) -> None:
        super().__init__(evaluation, dataset)
        self._asker, self._judge = asker, cast(Judge, evaluation.judge)

    @property
    def remarks(self) -> Sequence[str]:
        return [*super().remarks, *self._asker.remarks]

    def take_work(self) -> Work:
        work, self._asker.work = self._asker.work, Work()
        return work

    def withhold_errors_on(self, ids: Set[str]) -> None:
        self._asker.kept_sealed.update(ids)

    def identity(self) -> dict[str, Any]:
        """The judge's identity. It is the same for every criterion, except for how the verdict is read from a reply."""
        if self.evaluation.criterion.name is None:
            return self._asker.identity()
        settings = self._judge.key_maker().settings(without=frozenset(), path_as=str)
        shared = {key: value for key, value in self._asker.identity().items() if key not in _CRITERION_KEYS}
        return shared | {key: settings[key] for key in _CRITERION_KEYS if key in settings}

    def environment(self) -> dict[str, Any]:
        return self._asker.judge.key_maker().environment()

    def applies(self, name: str) -> bool:
        is_required = name in self.evaluation.perturbations and name not in self.evaluation.optional
        return self._asker.applies(name, is_required=is_required)

    def questions(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Questions]:
        return self._asker.questions(items, names)

    def take_readings(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Samples]:
        is_the_dataset = self._is_the_dataset(items)
        replies = self._asker.ask_about_the_dataset(names) if is_the_dataset else self._asker.ask_about(items, names)
        samples = {name: [*map(self._sample, by_sample)] for name, by_sample in replies.items()}
        if ANCHOR in samples and is_the_dataset:
            self._asker.check_anchors(self.evaluation, samples[ANCHOR][0].readings)
        return samples

    def batches_on(self, items: Sequence[Item], names: Sequence[str]) -> Iterator[tuple[Judge, list[Request]]]:
        yield self._asker.judge, requests_in(self.questions(items, names))

    def lenders(self, items: Sequence[Item]) -> Mapping[str, Item]:
        return self._asker.lenders(items)

    def refuse_blank_columns(self, items: Sequence[Item]) -> None:
        self._asker.refuse_blank_columns(items)

    def rationales(self, rows: Sequence[int]) -> dict[int, str]:
        anchor, rationales = self.collect().readings[ANCHOR][0], dict[int, str]()
        asked = [
            (row, _asking_why(request, verdict))
            for row in rows
            for request, verdict in zip(anchor[row].requests, anchor[row].verdicts, strict=True)
            if verdict.probabilities and request.labels
        ]
        writer = self._judge.as_text_generator() if asked else None
        if writer:
            replies = self._asker.send(writer, [request for _, request in asked], f"{self.evaluation.title} rationales")
            for (row, request), reply in zip(asked, replies, strict=True):
                side = f"{request.side.upper()}: " if request.side else ""
                rationales[row] = f"{rationales.get(row, '')} {side}{_first_sentence(reply)}".strip()
        return rationales

    def _sample(self, answered: SampleReplies) -> Sample:
        known, readings = dict[tuple[int, ...], Reading](), list[Reading]()
        for question, replies in zip(answered.questions, answered.replies, strict=True):
            key = id(question), *map(id, replies)
            if key not in known:
                known[key] = self._reading(question, replies)
            readings.append(known[key])
        question_on = answered.question_on
        return Sample(readings, lambda row: tuple(chain(*self._sides(question_on(row)))))

    def _sides(self, question: Question) -> Sequence[Sequence[Request]]:
        """The requests for each side of a question, as if this criterion alone had been asked for."""
        criterion = self.evaluation.criterion
        if not criterion.name:
            return question.sides
        return [
            [replace(request, task=criterion.judge_task, labels=criterion.labels) for request in side]
            for side in question.sides
        ]

    def _reading(self, question: Question, replies: Sequence[Reply]) -> Reading:
        criterion, in_order = self.evaluation.criterion, iter(replies)
        task, verdicts, best = criterion.task, list[Verdict](), list[Verdict]()
        for side in self._sides(question):
            on_side = [read_verdict(self._judge, request, next(in_order)) for request in side]
            verdicts += on_side
            if len(on_side) > 1:
                best.append(max(on_side, key=lambda verdict: criterion.to_suite_scale(verdict.value)))
            else:
                best.append(on_side[0])
        if not all(verdict.problem is None for verdict in verdicts):
            return Reading(math.nan, tuple(verdicts), 0.0)
        scores = [criterion.to_suite_scale(verdict.value) for verdict in best]
        value = task.of_candidates(scores) if len(scores) > 1 else scores[0]
        sd = best[0].sd if task.can_average else 0.0
        sd = sd and sd * (task.scale.span / criterion.judge_task.scale.span)
        return Reading(task.unflipped(value) if question.flipped else value, tuple(verdicts), sd)


def _asking_why(request: Request, verdict: Verdict) -> Request:
    """The request with a further question, which asks for the reason behind a verdict from label probabilities."""
    label = min(request.labels, key=lambda label: abs(request.labels[label] - verdict.value))
    question = f'Your verdict was "{label}". Do not repeat it. Explain the reason in one sentence.'
    # Where the prompt starts the reply, the label ends that turn and the question needs one of its own.
    added = (f" {label}", TurnStart.for_role("user"), question) if request.start_of_reply else (f"\n\n{question}",)
    return replace(request, parts=(*request.parts, *added), temperature=0.0)


def _first_sentence(reply: Reply) -> str:
    """The first sentence of a rationale.

    A reply with a problem has none: it is a refusal, or thinking that did not end.
    """
    text = "" if reply.problem else " ".join(without_thinking(reply.text or "", cut_off=reply.cut_off).split())
    if not text:
        return "It gave none, since it was cut off while thinking." if reply.cut_off else "It gave none."
    end = text.find(". ", 20)
    if end > 0:
        return text[: end + 1]
    return f"{text}…" if reply.cut_off else text
