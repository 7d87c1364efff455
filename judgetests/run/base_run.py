"""Asks the second question: it puts the base's items to today's judge, and has the base's checks decide."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property

from judgetests.base.errors import JudgetestsError
from judgetests.collect.collector import Collector
from judgetests.collect.other_items import OtherItemsCollector
from judgetests.collect.reply_cache import ReplyCache
from judgetests.data.items import Item
from judgetests.evidence.work import Work
from judgetests.gate.guard.item_changes import ItemChanges
from judgetests.gate.guard.item_matching import ItemSet
from judgetests.gate.guard.second_question import SecondAnswer, SecondQuestion
from judgetests.gate.regression.rule import RegressionRule
from judgetests.measure.changes import differing
from judgetests.measure.measurer import Measurer
from judgetests.run.rule_evidence import RuleEvidence
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations

_HOW_IT_IS_ASKED = ("seed", "samples", "stability")


class BaseRun:
    def __init__(
        self,
        question: SecondQuestion,
        today: Collector,
        open_collector: Callable[[Evaluation], Collector],
        reply_cache: ReplyCache,
    ) -> None:
        self._question, self._today = question, today
        self._open_collector, self._reply_cache = open_collector, reply_cache

    @property
    def collector(self) -> Collector:
        """The first that is tried."""
        return self._without_new_columns or self._with_todays_columns

    def answer(self, today: Measurer) -> SecondAnswer:
        if self._without_new_columns:
            with self._reply_cache.allowing_failure():  # It cannot do without them, so today's cells stand in.
                return self._answer(self._without_new_columns, today)
        with self._reply_cache.allowing_failure() if self._may_lack_what_removed_items_need else nullcontext():
            return self._answer(self._with_todays_columns, today)
        if same_replay := self._the_same_replay(today):
            return self._answer(same_replay, today)
        shared = self._on_the_bases_items(with_the_removed=False)
        answer = self._answer(shared, today) if shared.items else SecondAnswer()
        return replace(answer, has_the_removed_items=False)

    def take_work(self) -> Work:
        return Work() if self._judges_collector is self._today else self._judges_collector.take_work()

    @cached_property
    def _without_new_columns(self) -> Collector | None:
        if not (items := self._question.items_without_new_columns()):
            return None
        try:
            self._today.refuse_blank_columns(items)
        except JudgetestsError:
            return None
        return self._collector_for(items)

    @cached_property
    def _with_todays_columns(self) -> Collector:
        return self._on_the_bases_items(with_the_removed=True)

    @property
    def _may_lack_what_removed_items_need(self) -> bool:
        """A column that is new since the base, or their rows in a replay. Any other error is the judge's own."""
        changes, parts = self._question.changes, self._question.today.parts
        if not (changes.old.items and changes.removed):
            return False
        return bool(changes.new_columns) or any(part.judge.recorded for part in parts)

    def _answer(self, collector: Collector, today: Measurer) -> SecondAnswer:
        question, check = self._question, self._question.evaluation.regression
        seen = collector.collect(collector.perturbations).seen
        baseline = question.baseline_on(ItemSet(seen, collector.items, question.changes.new.columns))
        collecting, comparison = RuleEvidence(collector, lambda: baseline.calibration if baseline else None), None
        if check and baseline:
            rule = RegressionRule(check, baseline, baseline.judge != self._today.identity())
            collecting.take_readings_for(rule)
            comparison = rule.comparison(collecting.measurer)
        return SecondAnswer(list(question.failures(collecting.measurer, comparison, today)), comparison)

    def _on_the_bases_items(self, *, with_the_removed: bool) -> Collector:
        return self._collector_for(self._question.items(with_the_removed=with_the_removed))

    def _collector_for(self, items: Sequence[Item]) -> Collector:
        question = self._question
        rescale = None if question.changes.is_on_the_same_scale else question.on_the_bases_scale
        return OtherItemsCollector(question.evaluation, items, self._judges_collector, rescale)

    @cached_property
    def _judges_collector(self) -> Collector:
        """Another seed would be another try for a sampled judge, so it is asked as the base asked."""
        today = self._today.evaluation
        keys = {key: getattr(self._question.evaluation.suite, key) for key in _HOW_IT_IS_ASKED}
        if all(getattr(today.suite, key) == value for key, value in keys.items()):
            return self._today

        def asked_as_then(one: Evaluation) -> Evaluation:
            return replace(one, suite=one.suite.model_copy(update=keys), members=tuple(map(asked_as_then, one.members)))

        return self._open_collector(asked_as_then(today))

    def _the_same_replay(self, today: Measurer) -> Collector | None:
        """The base's own, if today's says the same on every item that both have. Its rows went with their items."""
        recorded, changes = self._question.guard.recorded, self._question.changes
        if not (recorded.at_base and recorded.at_base.judge.recorded and today.evaluation.judge.recorded):
            return None
        replay = self._open_collector(recorded.with_the_bases_files(recorded.at_base))
        collector = OtherItemsCollector(self._question.evaluation, changes.old.items, replay)
        try:
            then = collector.collect(collector.perturbations).seen
        except JudgetestsError:
            return None
        return None if _says_otherwise(changes, then, today) else collector


def _says_otherwise(changes: ItemChanges, then: Observations, today: Measurer) -> bool:
    old_rows, new_rows = changes.rows
    now = today.evidence.seen.only(then.readings).take(new_rows)
    return bool(set(now.ids[differing(then.take(old_rows), now)].tolist()) - set(changes.edited))
