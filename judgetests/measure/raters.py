"""Compares a judge with the dataset's raters, and with the best judge that always gives the same answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judgetests import stats
from judgetests.base.wording import count, interval, number, signed
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.stats import alt_test
from judgetests.stats.paired import Paired
from judgetests.stats.statistic import Codes, Floats, Interval
from judgetests.suite.check_specs import Estimate
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations
from judgetests.tasks.rater_metrics import ADVANTAGE, win_rate_at
from judgetests.tasks.reading_names import ANCHOR

PASSING_WIN_RATE = 0.5
CONSTANT, MARGIN = "alt_test_constant", "alt_test_margin"
"""Rows of the results: the best constant's advantage, and the judge's lead over it."""

IS_A_RATER = "the judge's verdicts are one rater's labels, so it is compared with itself"


@dataclass(frozen=True)
class RaterComparison:
    evaluation: Evaluation
    seen: Observations
    ratings: Floats

    @classmethod
    def from_measurer(cls, measurer: Measurer, estimate: Estimate = "anchor") -> "RaterComparison | None":
        """None without two raters. It uses all items, since in a slice one answer may be right throughout."""
        return measurer.once((cls, estimate), lambda: cls._build(measurer, estimate))

    @classmethod
    def _build(cls, measurer: Measurer, estimate: Estimate) -> "RaterComparison | None":
        seen = measurer.evidence.seen.only([ANCHOR])
        if seen.ratings is None:
            return None
        if estimate != "anchor":
            seen = measurer.observations(Subject(ADVANTAGE.name, estimate=estimate))
        seen = seen.take(seen.valid()) if measurer.evaluation.excludes_invalid else seen
        assert seen.ratings is not None
        against = cls(measurer.evaluation, seen, seen.ratings)
        return against if len(against._panel.item) else None

    @property
    def is_a_rater(self) -> bool:
        return bool(len(self._copied_raters))

    @property
    def why_not_better_than_constant(self) -> str | None:
        """Why the judge is not shown to beat the best constant."""
        constant, judge = self._against_constant.values
        if self._margin_interval[0] > 0:
            return None
        answer = f"always answering {self._written_constant}"
        if judge <= constant:
            return f"{answer} does {'better' if judge < constant else 'as well'}"
        return f"its lead over {answer} may be chance"

    def measurements(self) -> Iterator[Measurement]:
        if not self._is_testable:
            return
        (constant, judge), n = self._against_constant.values, len(self.seen)
        yield Measurement(CONSTANT, value=constant, n=n)
        if self.is_a_rater:
            yield Measurement(MARGIN, value=np.nan, n=n, reason=IS_A_RATER)
        else:
            yield Measurement(MARGIN, value=judge - constant, ci=self._margin_interval, n=n)

    def cautions(self) -> list[str]:
        advice = "Take that rater out of 'raters', and out of gold too."
        return [f"{IS_A_RATER.capitalize()}. {advice}"] if self.is_a_rater else []

    def in_words(self) -> list[str]:
        """Gives each of the judge's figures beside the same figure for a rater, or for the constant."""
        if not len(self._panel.item):
            return []
        if not self.is_a_rater:
            return [*self._test_in_words(), *self._agreement_in_words()]
        others = np.delete(self.ratings, self._copied_raters, axis=1)
        fair = RaterComparison(self.evaluation, replace(self.seen, ratings=others), others)
        lines = ["These figures leave out the rater whose labels the judge repeats.", *fair.in_words()]
        return [" ".join(lines)] if len(lines) > 1 else []

    def _test_in_words(self) -> list[str]:
        if not self._is_testable:
            return [] if self.seen.scale.any_range else [f"There is no alt-test, because {alt_test.TOO_FEW}."]
        epsilon, (constant, judge) = self.evaluation.suite.epsilon, self._against_constant.values
        win_rate, items = win_rate_at(epsilon).statistic(self.seen).value, self._panel.items_of_rater
        tested = int((items >= alt_test.FEWEST_ITEMS).sum())
        doubt = (
            "it wins against under half of them" if win_rate < PASSING_WIN_RATE else self.why_not_better_than_constant
        )
        conclusion = f"is not shown to match the raters, since {doubt}" if doubt else "is as good as a rater"
        ends = interval(self._margin_interval, 3)
        spread = f", 95% CI {ends}" if ends else ""
        lines = [
            f"The judge {conclusion}. In the alt-test at epsilon {epsilon:g}, it wins against "
            f"{round(win_rate * tested):,} of {count(tested, 'rater')}. "
            f"Its advantage on {count(len(self.seen), 'item')} is {number(judge)}, "
            f"and that of the best constant, {self._written_constant}, is {number(constant)} "
            f"({signed(judge - constant)}{spread})."
        ]
        if untested := self.ratings.shape[1] - tested:
            lines.append(f"Not tested, for having under {alt_test.FEWEST_ITEMS} items: {count(untested, 'rater')}.")
        return lines

    def _agreement_in_words(self) -> list[str]:
        """Gold pools the raters, so agreeing with it is easier than agreeing with any one of them."""
        seen, panel, lines = self.seen, self._panel, []
        verdicts = seen.task.worst_case(seen.gold, seen.anchor)[panel.item]
        among_raters = None if seen.scale.any_range else rater_alpha(seen)
        if among_raters is not None:
            with_judge = seen.task.rater_alpha(np.column_stack([verdicts, panel.label]).tolist())
            lines.append(
                f"The judge agrees with a single rater at alpha {number(with_judge)}, "
                f"and the raters agree with each other at alpha {number(among_raters)}."
            )
        if seen.scale.numeric:
            others = np.round(panel.mean_of_others, seen.scale.stored_digits)  # So that equal means share a rank.
            judge, rater = (number(stats.spearman(others, labels).value) for labels in (verdicts, panel.label))
            lines.append(
                f"With one rater left out, the rank correlation with the others' mean is {judge} for the judge "
                f"and {rater} for that rater."
            )
        return lines

    @cached_property
    def _panel(self) -> alt_test.Panel:
        return alt_test.Panel.from_ratings(self.ratings, numeric=self.seen.scale.numeric)

    @cached_property
    def _copied_raters(self) -> Codes:
        return self._panel.copied_raters(self.seen.anchor)

    @property
    def _is_testable(self) -> bool:
        return not self.seen.scale.any_range and bool(self._panel.items_of_rater.max() >= alt_test.FEWEST_ITEMS)

    @cached_property
    def _constant(self) -> float:
        return self._panel.best_constant()

    @property
    def _written_constant(self) -> str:
        written = self.seen.scale.label_of(self._constant)
        return written if self.seen.scale.numeric else f"'{written}'"

    @cached_property
    def _against_constant(self) -> Paired:
        constant = replace(self.seen, readings={ANCHOR: np.full((len(self.seen), 1), self._constant)})
        return Paired(ADVANTAGE.statistic(constant.followed_by(self.seen)))

    @cached_property
    def _margin_interval(self) -> Interval:
        return self._against_constant.spread(self.seen.cluster_codes, self.evaluation.suite.seed)[1]


def rater_alpha(seen: Observations) -> float | None:
    """The raters' agreement with each other. None without two raters, or without labels."""
    if seen.ratings is None or seen.ratings.shape[1] < 2:
        return None
    # Alpha does not ask who gave a label, so a crowd's many blanks can go.
    most = int((~np.isnan(seen.ratings)).sum(axis=1).max())
    return seen.task.rater_alpha(np.sort(seen.ratings, axis=1)[:, :most].tolist())
