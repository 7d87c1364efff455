"""Puts a dataset's questions to one judge, once for all of the criteria that its replies serve."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, cast

from judgetests.base.errors import DataError, JudgeError, SuiteError
from judgetests.base.grouping import grouped
from judgetests.base.wording import nearest, short_path
from judgetests.collect.items import DatasetItems
from judgetests.collect.reply_cache import ReplyCache
from judgetests.data.items import Item
from judgetests.evidence.readings import Reading, split_repeat
from judgetests.evidence.replies import Reply
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.judges.keys import Keys
from judgetests.prompts.frame_choice import require_enough_frames
from judgetests.prompts.image_controls import lenders
from judgetests.prompts.perturbations import Perturbation, at_temperature
from judgetests.prompts.questions import Question, QuestionWriter
from judgetests.prompts.quoted_items import refuse_quoted_items
from judgetests.prompts.requests import Request
from judgetests.suite.criterion import leading
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.reading_names import ANCHOR, BLANK_IMAGES, FLIP, IMAGE_CONTROLS, OTHER_IMAGES, RERUN, SEEDS_AT

Questions = list[list[Question]]
"""For each sample, a question on each item."""


class SampleReplies(NamedTuple):
    """Each item's replies in one sample, before verdicts are read from them."""

    questions: Sequence[Question]
    """A question for each item, with enough to parse its replies. One question may stand for many items."""
    replies: Sequence[tuple[Reply, ...]]
    question_on: Callable[[int], Question]
    """Gives the very question that the item in a row was asked."""


class Asker:
    """Writes a judge's requests and gets their replies.

    A `name` here is the name of a reading: the anchor, a perturbation, or a repeat of either.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        dataset: DatasetItems,
        perturbations: Mapping[str, Perturbation],
        reply_cache: ReplyCache,
    ) -> None:
        """`evaluation` may be that of any of the judge's criteria."""
        self.evaluation = replace(evaluation, criterion=leading(evaluation.criteria, evaluation.suite))
        self.work = Work()
        self.remarks: dict[str, None] = {}
        """What the judge had to tell the user, in order and without duplicates."""
        self.kept_sealed: set[str] = set()
        """The ids of items that the dataset no longer seals, and that may not be shown yet."""
        self._dataset, self._perturbations, self._reply_cache = dataset, perturbations, reply_cache
        self._applies: dict[str, bool] = {}
        self._replies: dict[str, list[SampleReplies]] = {}
        self._failures: dict[str, JudgeError] = {}
        """The error of each reading that failed.

        It stands for the whole run, or a judge that fails now and then could pass.
        """

    @cached_property
    def judge(self) -> Judge:
        return cast(Judge, self.evaluation.judge)

    @property
    def items(self) -> Sequence[Item]:
        return self._dataset.selected(self.evaluation)

    def identity(self) -> dict[str, Any]:
        with self._naming_the_judge():
            return self._keys.identity()

    def questions(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Questions]:
        return {
            name: [list(self._questions(items, name, sample)) for sample in range(self._sample_count(name))]
            for name in names
        }

    def ask_about_the_dataset(self, names: Sequence[str]) -> dict[str, list[SampleReplies]]:
        """The replies on the dataset's items. Each reading is asked for only once in a run."""
        missing = [name for name in names if name not in self._replies]
        for name in missing:
            if name in self._failures:
                raise self._failures[name]
        if missing:
            try:
                if not self._replies:  # The check may walk every item, and earlier replies show that it passed.
                    self._require_a_fair_test()
                self._replies |= self.ask_about(self.items, missing)
            except JudgeError as error:
                # The anchor may be tried alone, for the tests that need nothing else.
                self._failures |= dict.fromkeys([name for name in missing if name != ANCHOR] or missing, error)
                raise
        return {name: self._replies[name] for name in names}

    def ask_about(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, list[SampleReplies]]:
        """Asks for all readings together, so that the judge can batch and share work across them."""
        questions = self.questions(items, names)
        evaluation = self.evaluation
        title = f"{evaluation.suite_path.stem} [{evaluation.judge_name}-{evaluation.dataset_name}]"
        with self._naming_the_judge():
            sealed_ids = {item.id for item in items if item.is_sealed or item.id in self.kept_sealed}
            replies = iter(self._send_open_then_sealed(requests_in(questions), sealed_ids, title))

        def with_replies(sample: list[Question]) -> SampleReplies:
            by_item = [tuple(islice(replies, len(question.requests))) for question in sample]
            return SampleReplies(sample, by_item, sample.__getitem__)

        return {name: [with_replies(sample) for sample in samples] for name, samples in questions.items()}

    def _send_open_then_sealed(self, requests: Sequence[Request], sealed_ids: Set[str], title: str) -> list[Reply]:
        """An error may quote an item, so the sealed ones are asked about apart."""
        if not sealed_ids:
            return self.send(self.judge, requests, title)
        on_open = [request for request in requests if request.item_id not in sealed_ids]
        on_sealed = [request for request in requests if request.item_id in sealed_ids]
        open_replies = iter(self.send(self.judge, on_open, title) if on_open else ())
        with self._reply_cache.withholding_errors():
            sealed_replies = iter(self.send(self.judge, on_sealed, f"{title} sealed"))
        return [next(sealed_replies if request.item_id in sealed_ids else open_replies) for request in requests]

    def send(self, judge: Judge, requests: Sequence[Request], title: str) -> list[Reply]:
        """Gets the replies through the cache, and notes the work and the judge's remarks."""

        def add_work(work: Work) -> None:
            self.work += work

        try:
            return self._reply_cache.replies(judge, requests, title, add_work)
        finally:
            self.remarks |= dict.fromkeys(self._reply_cache.loaded.remarks)
            self._reply_cache.loaded.remarks.clear()

    def refuse_blank_columns(self, new_items: Sequence[Item]) -> None:
        try:
            self._writer.refuse_blank_columns(new_items)
        except DataError as error:
            raise DataError(f"judge '{self.evaluation.judge_name}' on the new items: {error}") from None

    def check_anchors(self, evaluation: Evaluation, anchors: Sequence[Reading]) -> None:
        """Raises if one criterion's verdicts on the dataset cannot have come from this judge."""

    def applies(self, name: str, *, is_required: bool) -> bool:
        """Whether a perturbation changes what the judge is shown.

        For the anchor, whether it is shown different items.
        """
        if name not in self._applies:
            self._applies[name] = self._changes_something(name)
        return self._applies[name]

    def _require_a_fair_test(self) -> None:
        try:
            self._check_the_dataset()
        except DataError as error:
            raise DataError(
                f"judge '{self.evaluation.judge_name}' on {short_path(self.evaluation.dataset.path)}: {error}"
            ) from None

    def _check_the_dataset(self) -> None:
        with self._naming_the_judge():
            self.judge.check_items(self.items)
            if self.judge.frames and not self.judge.shows_images:
                raise DataError("it has 'frames', but takes no images")
            tables = [table for table in self.evaluation.dataset.tables if not table.is_missing]
            fixed_texts = self.judge.fixed_texts(but_for=[path for table in tables for path in table.files()])
        items = self._dataset.unlimited(self.evaluation)
        refuse_quoted_items(fixed_texts, items)
        require_enough_frames(self.judge, items)
        self._writer.refuse_blank_columns(items)
        self.remarks |= dict.fromkeys(self._writer.remarks_on_missing_background(items))

    def _changes_something(self, name: str) -> bool:
        if name == RERUN or self._is_flip_without_order(name):
            return True
        if name in IMAGE_CONTROLS:  # A judge that is shown none of the images gains nothing from them.
            return bool(self.evaluation.dataset.images)
        if name == ANCHOR:
            first = self._shown(self.items[0])
            return len(self.items) == 1 or any(self._shown(item) != first for item in self.items)
        return self._reaches_the_judge(name)

    def _reaches_the_judge(self, name: str) -> bool:
        perturbation = self._perturbation(name)
        return any(
            self._writer.touches(item, perturbation, sample)
            and self._shown(item, perturbation, sample) != self._shown(item)
            for sample in range(self._sample_count(name))
            for item in self.items
        )

    def _shown(self, item: Item, perturbation: Perturbation | None = None, sample: int = 0) -> list[object]:
        return [self._keys.shown(request) for request in self._writer.write(item, perturbation, sample).requests]

    def _questions(self, items: Sequence[Item], name: str, sample: int) -> Iterator[Question]:
        name, repeat = split_repeat(name)
        perturbation = None if self._asks_as_the_anchor_does(name) else self._perturbation(name)
        lent_by = self.lenders(items) if name == OTHER_IMAGES else {}
        questions = (self._writer.write(item, perturbation, sample, lent_by.get(item.id)) for item in items)
        return (question.repeated(repeat) for question in questions) if repeat else questions

    def _asks_as_the_anchor_does(self, name: str) -> bool:
        return name == ANCHOR or self._is_flip_without_order(name) or (name in IMAGE_CONTROLS and self._is_blind)

    @cached_property
    def _is_blind(self) -> bool:
        return not self._reaches_the_judge(BLANK_IMAGES)

    def lenders(self, items: Sequence[Item]) -> dict[str, Item]:
        """The dataset's items borrow from all of it. Other items, such as the base's, borrow from each other."""
        if self._is_blind:
            return {}
        known = {id(item) for criterion in self._dataset.whole(self.evaluation).by_criterion for item in criterion}
        pool = self._dataset.unlimited(self.evaluation) if known.issuperset(map(id, items)) else items
        try:
            parts = grouped(pool, attrgetter("is_sealed")).values()
            return {key: item for part in parts for key, item in lenders(part, self.judge).items()}
        except DataError as error:
            raise DataError(f"{short_path(self.evaluation.dataset.path)}: {error}") from None

    def _is_flip_without_order(self, name: str) -> bool:
        """Whether this is the flip for a judge that is shown one candidate at a time, and so has no order to flip."""
        return name == FLIP and self.evaluation.scores_candidates

    def _sample_count(self, name: str) -> int:
        name, _ = split_repeat(name)
        return 1 if name == ANCHOR else self._perturbation(name).samples or self.evaluation.suite.samples

    def _perturbation(self, name: str) -> Perturbation:
        if name in self.evaluation.suite.stability.names:
            sample = partial(at_temperature, temperature=float(name.removeprefix(SEEDS_AT)))
            return Perturbation(name, sample, samples=self.evaluation.suite.stability.seeds)
        known = [
            key
            for key, perturbation in self._perturbations.items()
            if any(perturbation.applies_to(criterion.task) for criterion in self.evaluation.criteria)
        ]
        if name not in known:
            raise SuiteError(f"unknown {self.evaluation.task.name} perturbation '{name}'. {nearest(name, known)}")
        return self._perturbations[name]

    @cached_property
    def _keys(self) -> Keys[Any]:
        return self.judge.key_maker()

    @cached_property
    def _writer(self) -> QuestionWriter:
        with self._naming_the_judge():
            return QuestionWriter(self.evaluation, self.judge.shows_images, sealed_items=self._sealed_items)

    def _sealed_items(self) -> list[Item]:
        items = self._dataset.unlimited(self.evaluation) if self.evaluation.dataset.sealed else ()
        return [item for item in items if item.is_sealed]

    @contextmanager
    def _naming_the_judge(self) -> Iterator[None]:
        try:
            yield
        except JudgeError as error:
            raise JudgeError(f"judge '{self.evaluation.judge_name}' gave no reply: {error}") from None


def requests_in(questions: Mapping[str, Questions]) -> list[Request]:
    samples = (sample for by_sample in questions.values() for sample in by_sample)
    return [request for sample in samples for question in sample for request in question.requests]
