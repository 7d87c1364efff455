"""Puts a dataset's questions to one judge, once for all of the criteria that its replies serve."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple, cast

from judgetests.base.errors import DataError, JudgeError, SuiteError
from judgetests.base.wording import nearest, short_path
from judgetests.collect.items import DatasetItems, gold_columns, layout_of
from judgetests.collect.reply_cache import ReplyCache
from judgetests.data.items import Item
from judgetests.evidence.repeats import split_repeat
from judgetests.evidence.replies import Reply
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.judges.replay import ReplayJudge
from judgetests.prompts.perturbations import Perturbation, at_temperature
from judgetests.prompts.questions import Question, QuestionWriter
from judgetests.prompts.requests import Request
from judgetests.suite.criterion import leading
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.reading_names import ANCHOR, FLIP, RERUN, SEEDS_AT

Questions = list[list[Question]]
"""For each sample, a question on each item."""


class Answered(NamedTuple):
    """One sample."""

    questions: Sequence[Question]
    """Enough to read each item's replies. In a replay, one item's question stands for all."""
    replies: Sequence[tuple[Reply, ...]]
    question_on: Callable[[int], Question]


Answers = list[Answered]


class Asker:
    def __init__(
        self,
        evaluation: Evaluation,
        dataset: DatasetItems,
        perturbations: Mapping[str, Perturbation],
        reply_cache: ReplyCache,
    ) -> None:
        """`evaluation` is that of any one criterion."""
        self.evaluation = replace(evaluation, criterion=leading(evaluation.criteria, evaluation.suite))
        self.judge, self.work = cast(Judge, self.evaluation.judge), Work()
        if isinstance(self.judge, ReplayJudge):
            self.judge = self.judge.beside(layout_of(evaluation))
        self.title = f"{evaluation.suite_path.stem} [{evaluation.judge_name}-{evaluation.dataset_name}]"
        self._dataset, self._perturbations, self._reply_cache = dataset, perturbations, reply_cache
        self._keys = self.judge.key_maker()
        self.remarks: dict[str, None] = {}
        """What the judge had to tell its owner."""
        self._applies: dict[str, bool] = {}
        self._answers: dict[str, Answers] = {}
        self._failures: dict[str, JudgeError] = {}
        """By reading. A failure stands for the whole run, or a judge that fails now and then could pass."""

    @property
    def items(self) -> Sequence[Item]:
        return self._dataset.selected(self.evaluation)

    def identity(self) -> dict[str, Any]:
        with self._blaming_the_judge():
            return self._keys.identity()

    def questions(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Questions]:
        samples = {name: range(self._samples(split_repeat(name)[0])) for name in names}
        return {name: [[*self._questions(items, name, k)] for k in own] for name, own in samples.items()}

    def answers(self, names: Sequence[str]) -> dict[str, Answers]:
        """On the dataset. Each is asked for once."""
        if missing := [name for name in names if name not in self._answers]:
            if failure := next((self._failures[name] for name in missing if name in self._failures), None):
                raise failure
            try:
                if not self._answers:  # It may walk every item, and earlier answers show that it has passed.
                    self._require_a_fair_test()
                self._answers |= self.answers_on(self.items, missing)
            except JudgeError as error:
                # The anchor may be tried alone, for the tests that need nothing else.
                self._failures |= dict.fromkeys([name for name in missing if name != ANCHOR] or missing, error)
                raise
        return {name: self._answers[name] for name in names}

    def refuse_blank_columns(self, new_items: Sequence[Item]) -> None:
        try:
            self._writer.refuse_blank_columns(new_items)
        except DataError as error:
            raise DataError(f"judge '{self.evaluation.judge_name}' on the new items: {error}") from None

    def answers_on(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Answers]:
        """Asked together, so that the judge can batch and share work across the readings."""
        if isinstance(self.judge, ReplayJudge):
            return self._replayed(self.judge, items, names)
        questions = self.questions(items, names)
        requests = [request for own in questions.values() for request in requests_of(own)]
        with self._blaming_the_judge():
            replies = iter(self.replies(self.judge, requests, self.title))

        def answered(sample: list[Question]) -> Answered:
            return Answered(sample, [tuple(islice(replies, len(one.requests))) for one in sample], sample.__getitem__)

        return {name: [*map(answered, own)] for name, own in questions.items()}

    def _replayed(self, judge: ReplayJudge, items: Sequence[Item], names: Sequence[str]) -> dict[str, Answers]:
        """A replay's requests differ only in their items, so its rows are found without writing them."""
        firsts = {name: [first for (first,) in own] for name, own in self.questions(items[:1], names).items()}
        occasions = [
            (item.id, request.perturbation, request.sample, request.side)
            for requests in (first.requests for own in firsts.values() for first in own)
            for item in items
            for request in requests
        ]
        replies = iter(judge.replies_on(occasions))

        def answered(name: str, sample: int, first: Question) -> Answered:
            in_groups = zip(*[replies] * len(first.requests), strict=True)
            return Answered(
                [first] * len(items),
                list(islice(in_groups, len(items))),
                lambda row: next(self._questions([items[row]], name, sample)),
            )

        return {name: [answered(name, *one) for one in enumerate(own)] for name, own in firsts.items()}

    def replies(self, judge: Judge, requests: Sequence[Request], title: str) -> list[Reply]:
        def spent(work: Work) -> None:
            self.work += work

        try:
            return self._reply_cache.replies(judge, requests, title, spent)
        finally:
            self.remarks |= dict.fromkeys(self._reply_cache.loaded.remarks)
            self._reply_cache.loaded.remarks.clear()

    def applies(self, name: str) -> bool:
        if name not in self._applies:
            self._applies[name] = self._changes_something(name)
        return self._applies[name]

    def _require_a_fair_test(self) -> None:
        try:
            with self._blaming_the_judge():
                self.judge.check_items(self.items)
            self._refuse_to_replay_gold()
            self._writer.refuse_blank_columns(self._dataset.unlimited(self.evaluation))
        except DataError as error:
            raise DataError(
                f"judge '{self.evaluation.judge_name}' on {short_path(self.evaluation.dataset.path)}: {error}"
            ) from None

    def _refuse_to_replay_gold(self) -> None:
        if isinstance(judge := self.judge, ReplayJudge) and judge.shares_rows_with(self.evaluation.dataset):
            sources = {judge.source_of(one.judge.field) for one in self.evaluation.criteria}
            if gold := sorted(sources & gold_columns(self.evaluation)):
                raise DataError(
                    f"it would replay '{gold[0]}', which is gold. Say where its verdicts are with 'columns'."
                )

    def _changes_something(self, name: str) -> bool:
        """For the anchor: whether the items differ at all in what the judge is shown."""
        if isinstance(self.judge, ReplayJudge):
            return name == ANCHOR or self.judge.has_recorded(name)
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
        name, repeat = split_repeat(name)
        perturbation = None if name == ANCHOR or self._is_mirrored(name) else self._perturbation(name)
        questions = (self._writer.write(item, perturbation, sample) for item in items)
        return (question.repeated(repeat) for question in questions) if repeat else questions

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
            key
            for key, perturbation in self._perturbations.items()
            if any(perturbation.applies_to(one.task) for one in self.evaluation.criteria)
        ]
        if name not in known:
            raise SuiteError(f"unknown {self.evaluation.task.name} perturbation '{name}'. {nearest(name, known)}")
        return self._perturbations[name]

    @cached_property
    def _writer(self) -> QuestionWriter:
        with self._blaming_the_judge():
            return QuestionWriter(self.evaluation, self.judge.shows_images, shows_items=not self.judge.recorded)

    @contextmanager
    def _blaming_the_judge(self) -> Iterator[None]:
        try:
            yield
        except JudgeError as error:
            raise JudgeError(f"judge '{self.evaluation.judge_name}' gave no reply: {error}") from None


def requests_of(questions: Questions) -> list[Request]:
    return [request for sample in questions for question in sample for request in question.requests]
