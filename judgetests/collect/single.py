"""Collects from a single judge, by reading one criterion's verdicts out of its replies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from judgetests.collect.asker import Asker, Questions, SampleReplies, requests_in
from judgetests.collect.collector import Collector
from judgetests.collect.items import DatasetItems
from judgetests.collect.rationales import asking_why, first_sentence
from judgetests.data.items import Item
from judgetests.evidence.readings import Judgment, Sample, Samples, Verdict
from judgetests.evidence.replies import Reply
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.judges.verdicts import read_verdict
from judgetests.prompts.questions import Question
from judgetests.prompts.requests import Request
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.reading_names import ANCHOR

_OF_A_CRITERION = ("field", "pattern", "labels", "range")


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

    def identity(self) -> dict[str, Any]:
        """The same for every criterion, but for how its verdict is read."""
        if self.evaluation.criterion.name is None:
            return self._asker.identity()
        settings = self._judge.key_maker().settings(without=frozenset(), path_as=str)
        shared = {key: value for key, value in self._asker.identity().items() if key not in _OF_A_CRITERION}
        return shared | {key: settings[key] for key in _OF_A_CRITERION if key in settings}

    def environment(self) -> dict[str, Any]:
        return self._asker.judge.key_maker().environment()

    def applies(self, name: str) -> bool:
        is_required = name in self.evaluation.perturbations and name not in self.evaluation.optional
        return self._asker.applies(name, is_required=is_required)

    def questions(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Questions]:
        return self._asker.questions(items, names)

    def read(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Samples]:
        is_the_dataset = self._is_the_dataset(items)
        replies = self._asker.ask_about_the_dataset(names) if is_the_dataset else self._asker.ask_about(items, names)
        samples = {name: [*map(self._sample, by_sample)] for name, by_sample in replies.items()}
        if ANCHOR in samples and is_the_dataset:
            self._asker.check_anchors(self.evaluation, samples[ANCHOR][0].judgments)
        return samples

    def batches_on(self, items: Sequence[Item], names: Sequence[str]) -> Iterator[tuple[Judge, list[Request]]]:
        yield self._asker.judge, requests_in(self.questions(items, names))

    def refuse_blank_columns(self, items: Sequence[Item]) -> None:
        self._asker.refuse_blank_columns(items)

    def rationales(self, rows: Sequence[int]) -> dict[int, str]:
        anchor, said = self.collect().readings[ANCHOR][0], dict[int, str]()
        asked = [
            (row, asking_why(request, verdict))
            for row in rows
            for request, verdict in zip(anchor[row].requests, anchor[row].verdicts, strict=True)
            if verdict.probabilities and request.labels
        ]
        if asked and (writer := self._judge.as_text_generator()):
            replies = self._asker.send(writer, [r for _, r in asked], f"{self.evaluation.title} rationales")
            for (row, request), reply in zip(asked, replies, strict=True):
                side = f"{request.side.upper()}: " if request.side else ""
                said[row] = f"{said.get(row, '')} {side}{first_sentence(reply)}".strip()
        return said

    def _sample(self, answered: SampleReplies) -> Sample:
        known, judgments = dict[tuple[int, ...], Judgment](), list[Judgment]()
        for question, replies in zip(answered.questions, answered.replies, strict=True):
            if (key := (id(question), *map(id, replies))) not in known:
                known[key] = self._judgment(question, replies)
            judgments.append(known[key])
        question_on = answered.question_on
        return Sample(judgments, lambda row: tuple(chain(*self._sides(question_on(row)))))

    def _sides(self, question: Question) -> Sequence[Sequence[Request]]:
        """As if this criterion alone had been asked for."""
        if not (criterion := self.evaluation.criterion).name:
            return question.sides
        return [[replace(r, task=criterion.judge_task, labels=criterion.labels) for r in own] for own in question.sides]

    def _judgment(self, question: Question, replies: Sequence[Reply]) -> Judgment:
        criterion, in_order = self.evaluation.criterion, iter(replies)
        task, verdicts, best = criterion.task, list[Verdict](), list[Verdict]()
        for side in self._sides(question):
            own = [read_verdict(self._judge, request, next(in_order)) for request in side]
            verdicts += own
            best.append(max(own, key=lambda verdict: criterion.on_scale(verdict.value)) if own[1:] else own[0])
        if not all(verdict.problem is None for verdict in verdicts):
            return Judgment(math.nan, tuple(verdicts), 0.0)
        scores = [criterion.on_scale(verdict.value) for verdict in best]
        value = task.of_candidates(scores) if len(scores) > 1 else scores[0]
        sd = best[0].sd if task.can_average else 0.0
        sd = sd and sd * (task.scale.span / criterion.judge_task.scale.span)
        return Judgment(task.unflipped(value) if question.flipped else value, tuple(verdicts), sd)
