"""Collects from a single judge: questions out, verdicts back."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, cast

from judgetests.base.errors import DataError, JudgeError, SuiteError
from judgetests.base.wording import nearest, short_path
from judgetests.collect.collector import Collector
from judgetests.collect.rationales import asking_why, first_sentence
from judgetests.collect.runner import Runner
from judgetests.data.items import Item
from judgetests.evidence.readings import Reading, Samples, Verdict
from judgetests.judges.base import Judge
from judgetests.judges.replay import ReplayJudge
from judgetests.judges.verdicts import read_verdict
from judgetests.prompts.perturbations import Perturbation, at_temperature
from judgetests.prompts.questions import Question, QuestionWriter
from judgetests.prompts.requests import Request
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.readings import ANCHOR, FLIP, RERUN, SEEDS_AT
from judgetests.tasks.task import Task


class JudgeCollector(Collector):
    def __init__(self, evaluation: Evaluation, perturbations: Mapping[str, Perturbation], runner: Runner) -> None:
        super().__init__(evaluation)
        self._judge, self._perturbations, self._runner = cast(Judge, evaluation.judge), perturbations, runner
        self._keys = self._judge.key_maker()
        self._applies: dict[str, bool] = {}

    def identity(self) -> dict[str, Any]:
        with self._blaming_the_judge():
            return self._keys.identity()

    def environment(self) -> dict[str, Any]:
        return self._keys.environment()

    def questions(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, list[list[Question]]]:
        return {name: [[*self._questions(items, name, k)] for k in range(self._samples(name))] for name in names}

    def read(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Samples]:
        if items is self.__dict__.get("items"):  # Other items do not need the dataset loaded.
            self._require_unseen_items()
        questions = self.questions(items, names)
        requests = _requests(questions)
        with self._blaming_the_judge():
            replies = self._runner.replies(self._judge, requests, self.evaluation.title, self.spent)
        verdicts = (read_verdict(self._judge, *pair) for pair in zip(requests, replies, strict=True))
        return {
            name: [[_reading(self.evaluation.task, question, verdicts) for question in sample] for sample in samples]
            for name, samples in questions.items()
        }

    def batches(self, names: Sequence[str]) -> Iterator[tuple[str, Judge, list[Request]]]:
        yield self.evaluation.title, self._judge, _requests(self.questions(self.items, names))

    def rationales(self, rows: Sequence[int]) -> dict[int, str]:
        anchor, said = self.collect().readings[ANCHOR][0], dict[int, str]()
        asked = [
            (row, asking_why(request, verdict))
            for row in rows
            for request, verdict in zip(anchor[row].requests, anchor[row].verdicts, strict=True)
            if verdict.probabilities and request.labels
        ]
        if asked and (writer := self._judge.writing()):
            replies = self._runner.replies(
                writer, [r for _, r in asked], f"{self.evaluation.title} rationales", self.spent
            )
            for (row, request), reply in zip(asked, replies, strict=True):
                side = f"{request.side.upper()}: " if request.side else ""
                said[row] = f"{said.get(row, '')} {side}{first_sentence(reply)}".strip()
        return said

    def applies(self, name: str) -> bool:
        if name not in self._applies:
            self._applies[name] = self._changes_something(name)
        return self._applies[name]

    def _require_unseen_items(self) -> None:
        try:
            with self._blaming_the_judge():
                self._judge.check_items(self.items)
        except DataError as error:
            raise DataError(
                f"judge '{self.evaluation.judge_name}' on {short_path(self.evaluation.dataset.path)}: {error}"
            ) from None

    def _changes_something(self, name: str) -> bool:
        """For the anchor: whether the items differ at all in what the judge is shown."""
        if isinstance(self._judge, ReplayJudge):
            # Asked for by name, a perturbation that the file lacks is reported as its missing rows.
            named = {ANCHOR, *self.evaluation.perturbations} - self.evaluation.optional
            return name in named or self._judge.has_recorded(name)
        if name == RERUN or self._is_mirrored(name):
            return True
        if name == ANCHOR:
            first = self._shown(self.items[0])
            return len(self.items) == 1 or any(self._shown(item) != first for item in self.items)
        perturbation = self._perturbation(name)
        return any(
            self._writer.touches(item, perturbation, sample)
            and self._shown(item, perturbation, sample) != self._shown(item)
            for sample in range(self._samples(name))
            for item in self.items
        )

    def _shown(self, item: Item, perturbation: Perturbation | None = None, sample: int = 0) -> list[object]:
        return [self._keys.shown(request) for request in self._writer.write(item, perturbation, sample).requests]

    def _questions(self, items: Sequence[Item], name: str, sample: int) -> Iterator[Question]:
        perturbation = None if name == ANCHOR or self._is_mirrored(name) else self._perturbation(name)
        return (self._writer.write(item, perturbation, sample) for item in items)

    def _is_mirrored(self, name: str) -> bool:
        """A judge that is shown one candidate at a time has no order to flip."""
        return name == FLIP and self.evaluation.scores_candidates

    def _samples(self, name: str) -> int:
        return 1 if name == ANCHOR else self._perturbation(name).samples or self.evaluation.suite.samples

    def _perturbation(self, name: str) -> Perturbation:
        if name in self.evaluation.suite.stability.names:
            sample = partial(at_temperature, temperature=float(name.removeprefix(SEEDS_AT)))
            return Perturbation(name, sample, samples=self.evaluation.suite.stability.seeds)
        known = [
            key for key, perturbation in self._perturbations.items() if perturbation.applies_to(self.evaluation.task)
        ]
        if name not in known:
            raise SuiteError(f"unknown {self.evaluation.task.name} perturbation '{name}'. {nearest(name, known)}")
        return self._perturbations[name]

    @cached_property
    def _writer(self) -> QuestionWriter:
        with self._blaming_the_judge():
            return QuestionWriter(self.evaluation, self._judge.shows_images, shows_items=not self._judge.recorded)

    @contextmanager
    def _blaming_the_judge(self) -> Iterator[None]:
        try:
            yield
        except JudgeError as error:
            raise JudgeError(f"judge '{self.evaluation.judge_name}' gave no reply: {error}") from None


def _requests(questions: Mapping[str, list[list[Question]]]) -> list[Request]:
    return [r for samples in questions.values() for sample in samples for q in sample for r in q.requests]


def _reading(task: Task, question: Question, verdicts: Iterator[Verdict]) -> Reading:
    groups = [[next(verdicts) for _ in side] for side in question.sides]
    asked, answered = tuple(question.requests), tuple(verdict for group in groups for verdict in group)
    if not all(verdict.valid for verdict in answered):
        return Reading(math.nan, asked, answered)
    best = [max(group, key=lambda verdict: verdict.value) for group in groups]
    value = task.of_candidates([one.value for one in best]) if len(best) > 1 else best[0].value
    sd = best[0].sd if task.can_average else 0.0
    return Reading(task.unflipped(value) if question.flipped else value, asked, answered, sd)
