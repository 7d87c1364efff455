"""Would today's judge have passed the base's checks, on the base's data?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from judgetests.base.errors import JudgetestsError
from judgetests.data.items import Item
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.item_changes import ItemChanges
from judgetests.gate.guard.item_matching import ItemSet
from judgetests.gate.guard.reasons import NO_REPLY, Failure, changes_in_words
from judgetests.gate.must_pass import check_must_pass
from judgetests.gate.regression import reference
from judgetests.gate.regression.comparison import Comparison, as_if_refitted
from judgetests.gate.thresholds import check_threshold
from judgetests.measure.measurer import Measurer
from judgetests.suite.evaluation import Check, Evaluation, MustPassCheck, RegressionCheck, Target, ThresholdCheck

_ON_THE_BASE = "by the base's checks and data, "
_UNDEFINED = 1e9
"""The shortfall of a figure that cannot be measured."""


@dataclass(frozen=True)
class SecondAnswer:
    """What the base's checks found. It is empty if the second question is the same as the first."""

    failures: Sequence[Failure] = ()
    comparison: Comparison | None = None
    has_the_removed_items: bool = True
    """Whether today's judge could be asked about the items that were removed."""


@dataclass(frozen=True)
class SecondQuestion:
    """Rebuilds the base's evaluation, items and baseline around today's judge."""

    guard: Guard
    todays_evaluation: Evaluation
    item_changes: ItemChanges
    """How today's items differ from the data that the question is asked on."""
    perturbations: Sequence[str]
    """The perturbations of today's run. A check that needs another was removed, which needs a reason anyway."""
    is_updating: bool
    unanswerable: frozenset[str] = frozenset()
    """The ids of the base's rows on which the judge raises. Today's rows stand in for them, if they still exist."""

    @classmethod
    def if_it_differs(cls, guard: Guard, perturbations: Sequence[str], *, is_updating: bool) -> "SecondQuestion | None":
        """The question, or None if it is the same as the first or no item relates today's scale to the base's."""
        item_changes, today = guard.since_base, guard.evaluation
        if not (item_changes and today):
            return None
        if not item_changes.is_on_the_same_scale:
            are_related = len(item_changes.rows[0]) and item_changes.old.seen.scale.any_range == today.scale.any_range
            return cls(guard, today, item_changes, perturbations, is_updating) if are_related else None
        is_on_other_data = item_changes.old is not item_changes.new if item_changes.old.items else guard.has_other_data
        replaces_verdicts = is_updating and bool(guard.since_update and guard.since_update.edited)
        if is_on_other_data or guard.has_other_checks or guard.has_other_baseline_file or replaces_verdicts:
            return cls(guard, today, item_changes, perturbations, is_updating)
        return None

    @cached_property
    def evaluation(self) -> Evaluation:
        """The base's evaluation, with today's judge in the old one's place."""
        today, former = self.todays_evaluation, self.guard.history.base_evaluation or self._evaluation_from_baseline()
        task = former.task if former.scale.any_range == today.scale.any_range else today.task
        task = task if self.item_changes.is_on_the_same_scale else self.item_changes.old.seen.task
        judge = today.judge.model_copy(update={"invalid": former.judge.invalid})
        evaluation = replace(
            former,
            criterion=replace(today.criterion, task=task, spec=former.criterion.spec, judge=judge),
            members=today.members,
            perturbations=tuple(name for name in former.perturbations if name in self.perturbations),
            optional=frozenset(),
        )
        return replace(evaluation, checks=tuple(self._checks_that_apply(evaluation)))

    def items(self, *, with_the_removed: bool) -> list[Item]:
        """The base's items, in today's columns.

        If only a baseline's hashes of them are known, today's rows stand in.
        """
        old_items, todays_items = self.item_changes.old.items, self._todays_item_by_row
        rows = range(len(old_items)) if with_the_removed and old_items else todays_items
        rows_to_ask = (row for row in rows if row in todays_items or old_items[row].id not in self.unanswerable)
        return sorted((self._base_item(row, todays_items.get(row)) for row in rows_to_ask), key=attrgetter("id"))

    @cached_property
    def only_at_the_base(self) -> frozenset[str]:
        """The ids of the removed and edited items, if their earlier texts are known."""
        item_changes = self.item_changes
        return frozenset([*item_changes.removed, *item_changes.edited] if item_changes.old.items else [])

    def failure_to_reply(self, ids: frozenset[str]) -> Failure:
        """What a reason must accept if the judge raises on these of the rows that only the base has."""
        by_kind = {"removed": self.item_changes.removed, "edited": self.item_changes.edited}
        changes = {kind: sorted(ids.intersection(changed)) for kind, changed in by_kind.items() if ids & {*changed}}
        text = f"the judge gives no reply on the base's data, of which {changes_in_words(changes)}"
        return Failure(NO_REPLY, text, dict.fromkeys(sorted(ids), 1))

    @property
    def may_go_unanswered(self) -> bool:
        """Whether that failure is weighed against reasons. Otherwise it is an error, as it may be a passing outage."""
        accepted = (failure.check for reason in self.guard.reasons for failure in reason.failed)
        return self.is_updating or NO_REPLY in accepted

    def on_the_bases_scale(self, verdict: float) -> float:
        return verdict if self.todays_evaluation.scale.any_range else self.item_changes.on_the_old_scale(verdict)

    def items_without_new_columns(self) -> list[Item]:
        """The base's items without the columns that are new, which the base's judge did without.

        This is empty unless today's judge may have learnt to lean on such a column.
        """
        new_columns = [name for name in self.item_changes.new_columns if name not in self._source_columns]
        if not (self.item_changes.old.items and new_columns) or self._has_the_bases_judge:
            return []
        # A template or `args` can test for a blank cell. A function that needs the cell fails only if it is absent.
        judges = [part.judge for part in self.todays_evaluation.parts]
        names_them = any(judge.columns_given() or any(judge.templates().values()) for judge in judges)
        blank = dict.fromkeys(new_columns if names_them else ())
        return [
            replace(
                item,
                fields={name: item.fields[name] for name in item.fields if name not in new_columns} | blank,
            )
            for item in self.items(with_the_removed=True)
        ]

    def baseline_on(self, items: ItemSet) -> Baseline | None:
        """The base's baseline, under the ids of the items that the question is asked on."""
        stored = self.guard.base_baseline_as_stored
        if not stored:
            return None
        baseline = ItemChanges(ItemSet.from_baseline(stored), items, self.evaluation).with_todays_ids(stored)
        return baseline if self._keeps_the_calibrator else replace(baseline, calibration=None)

    def failures(
        self, base_measurer: Measurer, comparison: Comparison | None, todays_measurer: Measurer
    ) -> Iterator[Failure]:
        """The base's checks that the judge fails.

        Those that are red today as well are left out, as no reason would help.
        """
        todays_checks = {check.name: check for check in todays_measurer.evaluation.checks if not check.xfail}
        for check in self.evaluation.checks:
            failure = _find_failure(check, base_measurer)
            todays_check = todays_checks.get(check.name)
            if failure and not (todays_check and _find_failure(todays_check, todays_measurer)):
                yield failure
        if comparison and comparison.worse:
            yield regression_failure(comparison, _ON_THE_BASE)

    @property
    def _has_the_bases_judge(self) -> bool:
        if self.guard.base_baseline_as_stored:
            return self.guard.base_baseline_as_stored.judge == self.guard.judge_identity()
        return self.guard.history.has_changed_nothing_but(self.todays_evaluation.dataset)

    @cached_property
    def _keeps_the_calibrator(self) -> bool:
        """Whether the base's calibrator is used. An update refits it instead, which the base allowed too."""
        base_baseline, baseline = self.guard.base_baseline_as_stored, self.guard.baseline
        then, now = base_baseline and base_baseline.calibration, baseline and baseline.calibration
        if self.is_updating or not self.item_changes.is_on_the_same_scale or not then:
            return False
        former = self.guard.history.base_evaluation or self.todays_evaluation
        noise = [name for name in self.perturbations if name in former.denoised]
        if then.why_incompatible(former.calibration, noise):
            return False
        return not now or not self.guard.has_other_baseline_file or then.as_json() == now.as_json()

    def _checks_that_apply(self, evaluation: Evaluation) -> Iterator[Check]:
        def applies(target: Target) -> bool:
            metric = evaluation.metrics[target.metric]
            return not evaluation.why_not_measurable(metric, target.scope) and set(metric.needs) <= set(
                evaluation.perturbations
            )

        for check in (check for check in evaluation.checks if not check.xfail):
            if isinstance(check, RegressionCheck):
                check = replace(check, targets=tuple(filter(applies, check.targets)))
                yield check if self._keeps_the_calibrator else as_if_refitted(check, evaluation)
            elif not isinstance(check, ThresholdCheck) or applies(Target(check.metric, check.threshold)):
                yield check

    def _evaluation_from_baseline(self) -> Evaluation:
        """Stands in for a base without a suite: today's evaluation, with the limits that the baseline recorded."""
        strictness = self.guard.strictness_in(self.guard.history.base_baseline_file or self.guard.file)

        def with_its_limits(check: Check) -> Check:
            if not isinstance(check, ThresholdCheck):
                return check
            limits = {key: strictness[check.name].get(key) for key in ("min", "max")}
            return replace(check, threshold=check.threshold.model_copy(update=limits))

        return replace(
            self.todays_evaluation,
            checks=tuple(with_its_limits(check) for check in self.todays_evaluation.checks if check.name in strictness),
        )

    def _base_item(self, row: int, today: Item | None) -> Item:
        """The item in this row of the base's data, under the id and columns of `today`, if it still exists."""
        item_changes, is_swapped = self.item_changes, row in self._swapped_rows
        needs_todays_sides = is_swapped and self.todays_evaluation.is_replayed  # A replay's verdict goes with them.
        if today and (not item_changes.old.items or needs_todays_sides or today.id in self.unanswerable):
            return self._with_base_labels(row, today)
        old = item_changes.old.items[row]
        fields = (today or old).fields
        if (
            today is None
            or is_swapped
            or today.id in self._edited
            or self._source_columns != item_changes.former_columns
        ):
            fields = {**fields, **{name: old.fields.get(source) for name, source in self._source_columns.items()}}
        return replace(old, id=(today or old).id, fields=fields, columns=item_changes.new.items[0].columns)

    @cached_property
    def _source_columns(self) -> dict[str, str]:
        """Maps each of today's columns to the base's.

        For a changed judge, a new column stands for the one that it copies, or else for one that is no longer sent.
        """
        item_changes, stored = self.item_changes, self.guard.base_baseline_as_stored
        if not (item_changes.old.items and item_changes.new_columns) or self._has_the_bases_judge:
            return item_changes.former_columns
        sources = item_changes.former_columns | item_changes.copied_columns
        sent_then = stored.cells if stored and stored.cells else {}
        dropped = [name for name in sent_then if name in item_changes.old.columns and name not in sources.values()]
        unmatched = [name for name in item_changes.new_columns if name not in sources]
        return sources | dict(zip(unmatched, dropped, strict=False))

    @cached_property
    def _todays_item_by_row(self) -> dict[int, Item]:
        old_rows, new_rows = (rows.tolist() for rows in self.item_changes.rows)
        return {old_row: self.item_changes.new.items[row] for old_row, row in zip(old_rows, new_rows, strict=True)}

    @cached_property
    def _edited(self) -> set[str]:
        return set(self.item_changes.edited)

    @cached_property
    def _swapped_rows(self) -> set[int]:
        return set(self.item_changes.rows[0][self.item_changes.swapped].tolist())

    def _with_base_labels(self, row: int, item: Item) -> Item:
        """Today's item with the gold, marks and groups that it had at the base."""
        seen, sign = self.item_changes.old.seen, -1 if row in self._swapped_rows else 1
        return replace(
            item,
            gold=sign * float(seen.gold[row]),
            cluster=str(seen.clusters[row]),
            must_pass=bool(seen.must_pass[row]),
            is_sealed=item.is_sealed if seen.sealed is None else bool(seen.sealed[row]),
            slices={**item.slices, **self._base_slices(row)},
            system=item.system if seen.systems is None else str(seen.systems[row]),
            ratings=item.ratings if seen.ratings is None else tuple((sign * seen.ratings[row]).tolist()),
        )

    def _base_slices(self, row: int) -> dict[str, str]:
        """The slices that an item was in, under the names that the checks use."""
        slices = {name: str(values[row]) for name, values in self.item_changes.old.seen.slices.items()}
        if self.guard.history.base_evaluation:
            return slices
        todays = (self._todays_slices.get(f"{name}={value}", f"{name}={value}") for name, value in slices.items())
        return dict(name.split("=", 1) for name in todays)

    @cached_property
    def _todays_slices(self) -> dict[str, str]:
        return {former: name for name, former in self.item_changes.former_slices.items()}


def regression_failure(comparison: Comparison, start: str = "") -> Failure:
    text = f"{start}the judge is worse than the baseline ({reference.old_and_new_values(comparison, comparison.worse)})"
    return Failure(comparison.check.name, text, {name: comparison.pairs[name].drop for name in comparison.worse})


def _find_failure(check: Check, measurer: Measurer) -> Failure | None:
    start = f"{_ON_THE_BASE}the judge fails {check.name}: "
    if isinstance(check, MustPassCheck):
        outcome = check_must_pass(measurer)
        if outcome.result != "missed":
            return None
        text = f"{start}{outcome.headline}: {outcome.details[0]}"
        return Failure(check.name, text, dict.fromkeys(outcome.against, 1))
    if not isinstance(check, ThresholdCheck):
        return None
    try:
        outcome = check_threshold(check, measurer)
    except JudgetestsError as error:  # Such as for a slice that has no items.
        return Failure(check.name, f"{start}{error}", {check.name: _UNDEFINED})
    if outcome.result == "met":
        return None
    value, limits = outcome.figures["value"], ((1, check.threshold.min), (-1, check.threshold.max))
    shortfall = max(sign * (limit - value) for sign, limit in limits if limit is not None)
    return Failure(
        check.name, start + outcome.headline, {check.name: shortfall if outcome.result == "missed" else _UNDEFINED}
    )
