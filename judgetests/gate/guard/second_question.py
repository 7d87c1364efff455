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
from judgetests.gate.guard.reasons import Failure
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
    """Empty where the second question is the same as the first."""

    failures: Sequence[Failure] = ()
    comparison: Comparison | None = None
    has_the_removed_items: bool = True
    """False where today's judge could not be asked about them."""


@dataclass(frozen=True)
class SecondQuestion:
    guard: Guard
    today: Evaluation
    changes: ItemChanges
    """Since the data that it is asked on."""
    perturbations: Sequence[str]
    """Those that today's run takes. A check that needs another was removed, which needs a reason anyway."""
    is_updating: bool

    @classmethod
    def if_it_differs(cls, guard: Guard, perturbations: Sequence[str], *, is_updating: bool) -> "SecondQuestion | None":
        """None where it is the same as the first, and where no item relates today's scale to the base's."""
        changes, today = guard.since_base, guard.evaluation
        if not (changes and today):
            return None
        if not changes.is_on_the_same_scale:
            are_related = len(changes.rows[0]) and changes.old.seen.scale.any_range == today.scale.any_range
            return cls(guard, today, changes, perturbations, is_updating) if are_related else None
        is_on_other_data = changes.old is not changes.new if changes.old.items else guard.has_other_data
        replaces_verdicts = is_updating and bool(guard.since_update and guard.since_update.edited)
        if is_on_other_data or guard.has_other_checks or guard.has_another_file or replaces_verdicts:
            return cls(guard, today, changes, perturbations, is_updating)
        return None

    @cached_property
    def evaluation(self) -> Evaluation:
        """The base's, with today's judge in the old one's place."""
        today, former = self.today, self.guard.recorded.at_base or self._as_recorded()
        task = former.task if former.scale.any_range == today.scale.any_range else today.task
        task = task if self.changes.is_on_the_same_scale else self.changes.old.seen.task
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
        """The base's, in today's columns. Where only a record of them is known, today's rows stand in."""
        changes = self.changes
        old_rows, new_rows = (rows.tolist() for rows in changes.rows)
        todays_items = {old_row: changes.new.items[row] for old_row, row in zip(old_rows, new_rows, strict=True)}
        rows = range(len(changes.old.items)) if with_the_removed and changes.old.items else todays_items
        return sorted((self._as_at_base(row, todays_items.get(row)) for row in rows), key=attrgetter("id"))

    def on_the_bases_scale(self, verdict: float) -> float:
        return verdict if self.today.scale.any_range else self.changes.on_the_old_scale(verdict)

    def items_without_new_columns(self) -> list[Item]:
        """Empty unless the judge may have learnt to lean on one. The base's judge did without them."""
        new_columns = [name for name in self.changes.new_columns if name not in self._sources]
        if not (self.changes.old.items and new_columns) or self._has_the_bases_judge:
            return []
        # A template or `args` can test for a blank cell. A function that needs the cell fails only if it is absent.
        judges = [part.judge for part in self.today.parts]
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
        """The base's, for the items that `items` gave."""
        if not (stored := self._stored):
            return None
        baseline = ItemChanges(ItemSet.recorded_in(stored), items, self.evaluation).with_todays_ids(stored)
        return baseline if self._keeps_the_calibrator else replace(baseline, calibration=None)

    def failures(self, measurer: Measurer, comparison: Comparison | None, today: Measurer) -> Iterator[Failure]:
        """But for the checks that are red today as well, where a reason would not help."""
        todays = {check.name: check for check in today.evaluation.checks if not check.xfail}
        for check in self.evaluation.checks:
            failure = _failure_of(check, measurer)
            if failure and not (check.name in todays and _failure_of(todays[check.name], today)):
                yield failure
        if comparison and comparison.worse:
            yield regression_failure(comparison, _ON_THE_BASE)

    @property
    def _stored(self) -> Baseline | None:
        return self.guard.stored_at_base

    @property
    def _has_the_bases_judge(self) -> bool:
        if self._stored:
            return self._stored.judge == self.guard.identity()
        return self.guard.recorded.has_changed_nothing_but(self.today.dataset)

    @cached_property
    def _keeps_the_calibrator(self) -> bool:
        """An update refits it, which the base allowed too."""
        then, now = (one and one.calibration for one in (self._stored, self.guard.baseline))
        former = self.guard.recorded.at_base or self.today
        noise = [name for name in self.perturbations if name in former.denoised]
        if (
            self.is_updating
            or not self.changes.is_on_the_same_scale
            or not then
            or then.misfit(former.calibration, noise)
        ):
            return False
        return not now or not self.guard.has_another_file or then.plain() == now.plain()

    def _checks_that_apply(self, evaluation: Evaluation) -> Iterator[Check]:
        def applies(target: Target) -> bool:
            metric = evaluation.metrics[target.metric]
            return not evaluation.why_not(metric, target.scope) and set(metric.needs) <= set(evaluation.perturbations)

        for check in (check for check in evaluation.checks if not check.xfail):
            if isinstance(check, RegressionCheck):
                check = replace(check, targets=tuple(filter(applies, check.targets)))
                yield check if self._keeps_the_calibrator else as_if_refitted(check, evaluation)
            elif not isinstance(check, ThresholdCheck) or applies(Target(check.metric, check.threshold)):
                yield check

    def _as_recorded(self) -> Evaluation:
        """Without the base's suite, today's stands in, with the limits that the baseline recorded."""
        recorded = self.guard.strictness_in(self.guard.recorded.base_file or self.guard.file)

        def with_its_limits(check: Check) -> Check:
            if not isinstance(check, ThresholdCheck):
                return check
            limits = {key: recorded[check.name].get(key) for key in ("min", "max")}
            return replace(check, threshold=check.threshold.model_copy(update=limits))

        return replace(
            self.today, checks=tuple(with_its_limits(one) for one in self.today.checks if one.name in recorded)
        )

    def _as_at_base(self, row: int, today: Item | None) -> Item:
        changes, is_swapped = self.changes, row in self._swapped_rows
        # A replay's verdict goes with today's sides.
        if today and (not changes.old.items or (is_swapped and self.today.is_replayed)):
            item = self._as_labelled_then(row, today)
            return replace(item, gold=-item.gold) if is_swapped else item
        old = changes.old.items[row]
        fields = (today or old).fields
        if today is None or is_swapped or today.id in self._edited or self._sources != changes.former_columns:
            fields = {**fields, **{name: old.fields.get(source) for name, source in self._sources.items()}}
        return replace(old, id=(today or old).id, fields=fields, columns=changes.new.items[0].columns)

    @cached_property
    def _sources(self) -> dict[str, str]:
        """The base's column for each of today's. A changed judge may read a copy in place of its original."""
        changes = self.changes
        may_read_a_copy = changes.old.items and changes.new_columns and not self._has_the_bases_judge
        return changes.former_columns | (changes.copied_columns if may_read_a_copy else {})

    @cached_property
    def _edited(self) -> set[str]:
        return set(self.changes.edited)

    @cached_property
    def _swapped_rows(self) -> set[int]:
        return set(self.changes.rows[0][self.changes.swapped].tolist())

    def _as_labelled_then(self, row: int, item: Item) -> Item:
        seen = self.changes.old.seen
        return replace(
            item,
            gold=float(seen.gold[row]),
            cluster=str(seen.clusters[row]),
            must_pass=bool(seen.must_pass[row]),
            slices={**item.slices, **self._recorded_slices(row)},
            system=item.system if seen.systems is None else str(seen.systems[row]),
            ratings=item.ratings if seen.ratings is None else tuple(seen.ratings[row].tolist()),
        )

    def _recorded_slices(self, row: int) -> dict[str, str]:
        """Under the names that the checks use."""
        slices = {name: str(values[row]) for name, values in self.changes.old.seen.slices.items()}
        if self.guard.recorded.at_base:
            return slices
        todays = (self._todays_slices.get(f"{name}={value}", f"{name}={value}") for name, value in slices.items())
        return dict(name.split("=", 1) for name in todays)

    @cached_property
    def _todays_slices(self) -> dict[str, str]:
        return {former: name for name, former in self.changes.former_slices.items()}


def regression_failure(comparison: Comparison, start: str = "") -> Failure:
    text = f"{start}the judge is worse than the baseline ({reference.moves(comparison, comparison.worse)})"
    return Failure(comparison.check.name, text, {name: comparison.pairs[name].drop for name in comparison.worse})


def _failure_of(check: Check, measurer: Measurer) -> Failure | None:
    start = f"{_ON_THE_BASE}the judge fails {check.name}: "
    if isinstance(check, MustPassCheck) and (outcome := check_must_pass(measurer)).result == "missed":
        return Failure(
            check.name, f"{start}{outcome.headline}: {outcome.details[0]}", dict.fromkeys(outcome.against, 1)
        )
    if not isinstance(check, ThresholdCheck):
        return None
    try:
        outcome = check_threshold(check, measurer)
    except JudgetestsError as error:  # Such as for a slice that has no items.
        return Failure(check.name, f"{start}{error}", {check.name: _UNDEFINED})
    if outcome.result == "met":
        return None
    value, limits = outcome.figures["value"], ((1, check.threshold.min), (-1, check.threshold.max))
    past = max(sign * (limit - value) for sign, limit in limits if limit is not None)
    return Failure(
        check.name, start + outcome.headline, {check.name: past if outcome.result == "missed" else _UNDEFINED}
    )
