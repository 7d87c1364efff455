"""Collects from a single judge, by reading one criterion's verdicts out of its replies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path
from judgetests.collect.asker import Asker, Questions, requests_of
from judgetests.collect.collector import Collector
from judgetests.collect.items import DatasetItems, gold_columns
from judgetests.collect.rationales import asking_why, first_sentence
from judgetests.data.items import Item
from judgetests.evidence.readings import Reading, Samples
from judgetests.evidence.replies import Reply
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.judges.replay import ReplayJudge
from judgetests.judges.verdicts import read_verdict
from judgetests.prompts.questions import Question
from judgetests.prompts.requests import Request
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.readings import ANCHOR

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
        reading = self._judge.key_maker().settings(without=frozenset(), path_as=str)
        shared = {key: value for key, value in self._asker.identity().items() if key not in _OF_A_CRITERION}
        return shared | {key: reading[key] for key in _OF_A_CRITERION if key in reading}

    def environment(self) -> dict[str, Any]:
        return self._asker.judge.key_maker().environment()

    def applies(self, name: str) -> bool:
        # Asked for by name, a perturbation that a replay file lacks is reported as its missing rows.
        is_named = name in self.evaluation.perturbations and name not in self.evaluation.optional
        return (self._judge.recorded and is_named) or self._asker.applies(name)

    def questions(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Questions]:
        return self._asker.questions(items, names)

    def read(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Samples]:
        answers = self._asker.answers(names) if self._is_the_dataset(items) else self._asker.answers_on(items, names)
        samples = {}
        for name, (questions, replies) in answers.items():
            in_order = iter(replies)
            samples[name] = [[self._reading(question, in_order) for question in sample] for sample in questions]
        if ANCHOR in samples and self._is_the_dataset(items):
            self._refuse_a_copy_of_gold(samples[ANCHOR][0])
        return samples

    def batches(self, names: Sequence[str]) -> Iterator[tuple[str, Judge, list[Request]]]:
        questions = self.questions(self.items, names).values()
        yield self._asker.title, self._asker.judge, [request for own in questions for request in requests_of(own)]

    def rationales(self, rows: Sequence[int]) -> dict[int, str]:
        anchor, said = self.collect().readings[ANCHOR][0], dict[int, str]()
        asked = [
            (row, asking_why(request, verdict))
            for row in rows
            for request, verdict in zip(anchor[row].requests, anchor[row].verdicts, strict=True)
            if verdict.probabilities and request.labels
        ]
        if asked and (writer := self._judge.writing()):
            replies = self._asker.replies(writer, [r for _, r in asked], f"{self.evaluation.title} rationales")
            for (row, request), reply in zip(asked, replies, strict=True):
                side = f"{request.side.upper()}: " if request.side else ""
                said[row] = f"{said.get(row, '')} {side}{first_sentence(reply)}".strip()
        return said

    def _refuse_a_copy_of_gold(self, readings: Sequence[Reading]) -> None:
        """An export of the dataset, with a judge's columns added, has gold under each criterion's name."""
        judge, field = self._asker.judge, self._judge.field
        if not (isinstance(judge, ReplayJudge) and judge.criteria_fields and judge.may_hold_gold(field)):
            return
        is_gold = all(reading.value == item.gold for reading, item in zip(readings, self.items, strict=True))
        if is_gold and (column := judge.source_of(field)) in gold_columns(self.evaluation):
            raise DataError(
                f"{short_path(judge.path)}: the column '{column}' has gold's name and equals gold on every item. "
                f"Say which holds the verdicts of judge '{self.evaluation.judge_name}': columns: {{{field}: NAME}}"
            )

    def _reading(self, question: Question, replies: Iterator[Reply]) -> Reading:
        criterion, task, sides = self.evaluation.criterion, self.evaluation.task, question.sides
        if criterion.name:
            sides = tuple(
                tuple(replace(r, task=criterion.judge_task, labels=criterion.labels) for r in side) for side in sides
            )
        groups = [[read_verdict(self._judge, request, next(replies)) for request in side] for side in sides]
        asked, answered = tuple(chain(*sides)), tuple(chain(*groups))
        if not all(verdict.valid for verdict in answered):
            return Reading(math.nan, asked, answered)
        best = [max(group, key=lambda verdict: criterion.on_scale(verdict.value)) for group in groups]
        scores = [criterion.on_scale(verdict.value) for verdict in best]
        value = task.of_candidates(scores) if len(scores) > 1 else scores[0]
        sd = best[0].sd * (task.scale.span / criterion.judge_task.scale.span) if task.can_average else 0.0
        return Reading(task.unflipped(value) if question.flipped else value, asked, answered, sd)
