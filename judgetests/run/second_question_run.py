"""Asks the second question: it puts the base's items to today's judge, and has the base's checks decide."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from judgetests.base.errors import DataError, JudgeError, JudgetestsError, SuiteError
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
from judgetests.tasks.reading_names import ANCHOR

_SAMPLING_KEYS = ("seed", "samples", "stability")


class SecondQuestionRun:
    """Collects the evidence for one evaluation's second question."""

    def __init__(
        self,
        question: SecondQuestion,
        todays_collector: Collector,
        open_collector: Callable[[Evaluation], Collector],
        reply_cache: ReplyCache,
    ) -> None:
        self._question, self._todays_collector = question, todays_collector
        self._open_collector, self._reply_cache = open_collector, reply_cache

    @property
    def collector(self) -> Collector:
        """The collector that `answer` tries first."""
        return self._without_new_columns or self._with_todays_columns

    def answer(self, todays_measurer: Measurer) -> SecondAnswer:
        """A row may have been deleted or rewritten because the judge cannot take it, which a reason can accept."""
        question, suspects = self._question, self._question.only_at_the_base
        if not suspects:
            return self._most_faithful_answer(todays_measurer)
        allowed = [JudgeError] if question.may_go_unanswered else []
        try:
            with self._reply_cache.allowing_failure(*allowed):
                return self._most_faithful_answer(todays_measurer)
        except JudgeError as error:
            cause = question.failure_to_reply(suspects).text
            command = question.guard.command(with_reason=True, accepting_all=True)
            raise JudgeError(f"{cause}\n{error}\nIf it need no longer take those rows: {command}") from None
        items = (item for item in question.items(with_the_removed=True) if item.id in suspects)
        unanswerable = frozenset(item.id for item in items if not self._replies_on(item)) or suspects
        others = SecondQuestionRun(
            replace(question, unanswerable=unanswerable),
            self._judges_collector,
            self._open_collector,
            self._reply_cache,
        )
        answer = others._most_faithful_answer(todays_measurer) if others.collector.items else SecondAnswer()
        return replace(answer, failures=[question.failure_to_reply(unanswerable), *answer.failures])

    def take_work(self) -> Work:
        return Work() if self._judges_collector is self._todays_collector else self._judges_collector.take_work()

    def _replies_on(self, item: Item) -> bool:
        with self._reply_cache.allowing_failure(JudgetestsError):
            self._judges_collector.take_readings([item], [ANCHOR])
            return True
        return False

    def _most_faithful_answer(self, todays_measurer: Measurer) -> SecondAnswer:
        """Asks about the base's items in the most faithful form that today's judge can take."""
        if self._without_new_columns:
            with self._reply_cache.allowing_failure(*self._errors_of_a_missing_column):  # Today's cells then stand in.
                return self._answer(self._without_new_columns, todays_measurer)
        allowed = [JudgetestsError] if self._may_lack_what_removed_items_need else []
        with self._reply_cache.allowing_failure(*allowed):
            return self._answer(self._with_todays_columns, todays_measurer)
        if same_replay := self._base_replay_if_it_agrees(todays_measurer):
            return self._answer(same_replay, todays_measurer)
        shared = self._on_the_bases_items(with_the_removed=False)
        answer = self._answer(shared, todays_measurer) if shared.items else SecondAnswer()
        return replace(answer, has_the_removed_items=False)

    @cached_property
    def _without_new_columns(self) -> Collector | None:
        items = self._question.items_without_new_columns()
        if not items:
            return None
        try:
            self._todays_collector.refuse_blank_columns(items)
        except JudgetestsError:
            return None
        return self._collector_for(items)

    @cached_property
    def _with_todays_columns(self) -> Collector:
        return self._on_the_bases_items(with_the_removed=True)

    @property
    def _errors_of_a_missing_column(self) -> list[type[JudgetestsError]]:
        """A judge that gets only a prompt cannot miss a column once that is written, so its failure is its own."""
        judges = [part.judge for part in self._question.todays_evaluation.parts]
        is_given_cells = any(judge.gets_every_column or judge.columns_given() for judge in judges)
        return [JudgetestsError] if is_given_cells else [SuiteError, DataError]

    @property
    def _may_lack_what_removed_items_need(self) -> bool:
        """Whether a removed item may lack a new column, or its row in a replay.

        Any other error is the judge's fault.
        """
        item_changes, parts = self._question.item_changes, self._question.todays_evaluation.parts
        if not (item_changes.old.items and item_changes.removed):
            return False
        return bool(item_changes.new_columns) or any(part.judge.is_replay for part in parts)

    def _answer(self, collector: Collector, todays_measurer: Measurer) -> SecondAnswer:
        question, check = self._question, self._question.evaluation.regression
        seen = collector.collect(collector.perturbations).seen
        baseline = question.baseline_on(ItemSet(seen, collector.items, question.item_changes.new.columns))
        rule_evidence, comparison = RuleEvidence(collector, lambda: baseline.calibration if baseline else None), None
        if check and baseline:
            rule = RegressionRule(check, baseline, baseline.judge != self._todays_collector.identity())
            rule_evidence.take_readings_for(rule)
            comparison = rule.comparison(rule_evidence.measurer)
        return SecondAnswer(list(question.failures(rule_evidence.measurer, comparison, todays_measurer)), comparison)

    def _on_the_bases_items(self, *, with_the_removed: bool) -> Collector:
        return self._collector_for(self._question.items(with_the_removed=with_the_removed))

    def _collector_for(self, items: Sequence[Item]) -> Collector:
        question = self._question
        rescale = None if question.item_changes.is_on_the_same_scale else question.on_the_bases_scale
        return OtherItemsCollector(question.evaluation, items, self._judges_collector, rescale)

    @cached_property
    def _judges_collector(self) -> Collector:
        """Today's judge, asked with the base's settings. Another seed would be another try for a sampled judge."""
        today = self._todays_collector.evaluation
        keys = {key: getattr(self._question.evaluation.suite, key) for key in _SAMPLING_KEYS}
        if all(getattr(today.suite, key) == value for key, value in keys.items()):
            return self._todays_collector

        def with_base_settings(evaluation: Evaluation) -> Evaluation:
            return replace(
                evaluation,
                suite=evaluation.suite.model_copy(update=keys),
                members=tuple(map(with_base_settings, evaluation.members)),
            )

        return self._open_collector(with_base_settings(today))

    def _base_replay_if_it_agrees(self, todays_measurer: Measurer) -> Collector | None:
        """A collector for the base's replay file, if today's file says the same on every item that both have.

        The rows of the removed items are in the base's file alone.
        """
        history, item_changes = self._question.guard.history, self._question.item_changes
        former = history.base_evaluation
        if not (former and former.judge.is_replay and todays_measurer.evaluation.judge.is_replay):
            return None
        replay = self._open_collector(history.with_the_bases_files(former))
        collector = OtherItemsCollector(self._question.evaluation, item_changes.old.items, replay)
        try:
            at_base = collector.collect(collector.perturbations).seen
        except JudgetestsError:
            return None
        return None if _verdicts_differ(item_changes, at_base, todays_measurer) else collector


def _verdicts_differ(item_changes: ItemChanges, at_base: Observations, todays_measurer: Measurer) -> bool:
    """Whether today's verdict differs from the base's on an item that was not edited."""
    old_rows, new_rows = item_changes.rows
    now = todays_measurer.evidence.seen.only(at_base.readings).take(new_rows)
    return bool(set(now.ids[differing(at_base.take(old_rows), now)].tolist()) - set(item_changes.edited))
