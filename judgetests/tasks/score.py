"""`task: score`: the judge puts an item on an ordered scale."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from judgetests import stats
from judgetests.base.wording import number
from judgetests.stats.arrays import significant, tiers
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks import default_prompts, score_findings, score_metrics
from judgetests.tasks.faults import COMMON_FAULTS, SCORE_FAULTS
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import ANY_NUMBER, DEFAULT_SCALE, Range, Scale
from judgetests.tasks.task import KeyProblemError, ScaleKeys, Task

WRONG_BEYOND = 0.1
"""On a continuous scale, a score is wrong if it is further from gold than this share of the scale."""


class Score(Task):
    name = "score"
    metrics = score_metrics.ALL
    faults = SCORE_FAULTS | COMMON_FAULTS
    prompt, rubric = default_prompts.SCORE, default_prompts.SCORE_RUBRIC
    verdict_words = ()
    can_average = True

    @classmethod
    def declared(cls, keys: ScaleKeys) -> Task:
        keys.allow(["scale", "fail_at_most", "pass_at_least"], "classes need 'task: classify'. Scores have a 'scale'.")
        scale = keys.scale or DEFAULT_SCALE

        def read_limit(key: str, written: str | None, default: float | None) -> float | None:
            if written is not None and scale.value_of(written) is None:
                raise KeyProblemError(key, f"'{written}' is not on the scale ({scale})")
            return default if written is None else scale.value_of(written)

        fails = read_limit("fail_at_most", keys.fail_at_most, scale.fail_at_most)
        passes = read_limit("pass_at_least", keys.pass_at_least, scale.pass_at_least)
        if fails == scale.high:
            raise KeyProblemError("fail_at_most", "every score would be a failure")
        if passes == scale.low:
            raise KeyProblemError("pass_at_least", "every score would be a pass")
        if fails is not None and passes is not None and fails >= passes:
            key = "pass_at_least" if keys.fail_at_most is None else "fail_at_most"
            raise KeyProblemError(key, f"fail_at_most ({fails:g}) must be below pass_at_least ({passes:g})")
        return cls(replace(scale, fail_at_most=fails, pass_at_least=passes))

    def with_judge_range(self, ends: Range) -> tuple[Task, Task]:
        measured = RankedScore(replace(self.scale, any_range=True)) if ends == "any" else self
        return measured, Score(Scale.of_range(ends))

    def objection_to(self, key: str, value: object) -> str | None:
        return "scores are combined by 'mean' or 'median'" if (key, value) == ("combine", "vote") else None

    def listed(self, labels: Mapping[str, float]) -> list[str]:
        """Worst first, or the two ends of a continuous scale."""
        return sorted(labels, key=labels.__getitem__) or [f"{self.scale.low:g}", f"{self.scale.high:g}"]

    def pick(self, probabilities: Mapping[float, float], how: str) -> float:
        if how == "likeliest":
            peak = max(probabilities.values())
            leaders = [value for value, p in probabilities.items() if p == peak]
            return math.nan if self.scale.is_on_the_border(sum(leaders) / len(leaders)) else leaders[0]
        expected = sum(value * p for value, p in probabilities.items())
        if self.scale.is_on_the_border(expected):
            return math.nan
        return min(max(expected, min(probabilities)), max(probabilities))

    def combine(self, verdicts: Sequence[float], how: str) -> float:
        middle = float(np.clip(getattr(np, how)(verdicts), min(verdicts), max(verdicts)))
        return math.nan if self.scale.is_on_the_border(middle) else middle

    def json_value(self, verdict: float) -> float | None:
        return None if math.isnan(verdict) else verdict

    def worst_case(self, gold: Floats, verdicts: Floats) -> Floats:
        return stats.worst_case(gold, verdicts, low=self.scale.low, high=self.scale.high)

    def distance(self, one: Floats, other: Floats) -> Floats:
        return np.abs(one - other)

    def span(self, seen: Observations) -> float:
        return self.scale.span

    def is_wrong(self, seen: Observations, verdicts: Floats) -> Mask:
        if self.scale.labels:
            return super().is_wrong(seen, verdicts)
        return ~(np.abs(verdicts - seen.gold[:, None]) <= WRONG_BEYOND * self.scale.span)

    def regions(self, verdicts: Floats) -> Floats:
        """Fail, middle and pass, where the scale has those."""
        scale = self.scale
        if scale.fail_at_most is None and scale.pass_at_least is None:
            return self.nearest(verdicts)
        return tiers(verdicts, fail_at_most=scale.fail_at_most, pass_at_least=scale.pass_at_least, labels=scale.labels)

    def rater_alpha(self, ratings: Sequence[Sequence[float]]) -> float | None:
        return stats.rater_alpha(ratings, labels=self.scale.labels).value if self.scale.labels else None

    def other_verdicts(self, seen: Observations, random: np.random.Generator) -> Floats:
        if self.scale.labels:
            return super().other_verdicts(seen, random)
        return random.uniform(self.scale.low, self.scale.high, len(seen))

    def inverted(self, seen: Observations) -> Floats:
        return self.scale.low + self.scale.high - seen.anchor

    def on_stored_scale(self, stored: Mapping[str, Any]) -> Task:
        scale = Scale.from_json(stored)
        if scale.any_range:
            return RankedScore(scale)
        return Score(scale) if self.scale.any_range else replace(self, scale=scale)

    def is_comparable(self, earlier: Scale) -> bool:
        return (earlier.low, earlier.high) == (self.scale.low, self.scale.high)

    def fixed_settings(self) -> dict[str, str]:
        scale = self.scale
        ends = {"fail_at_most": scale.fail_at_most, "pass_at_least": scale.pass_at_least}
        written = {
            key: f"{end:g}" if scale.numeric else scale.label_of(end) for key, end in ends.items() if end is not None
        }
        return super().fixed_settings() | written

    def usual_thresholds(self, gold: Collection[str | float]) -> dict[str, tuple[str, float]]:
        if self.scale.any_range:
            return {"spearman": ("min", 0.6)}
        labels = self.scale.labels
        if labels is None:
            return {"spearman": ("min", 0.6), "mae": ("max", round(0.2 * self.scale.span, 6))}
        low_scores = [label for label in gold if isinstance(label, float) and label <= 2]
        has_failures = len(labels) == 2 or (self.scale.names == DEFAULT_SCALE.names and low_scores)
        return {"kappa": ("min", 0.6)} | ({"fail_f1": ("min", 0.7)} if has_failures else {})

    @property
    def failing(self) -> str | None:
        return score_findings.failing_class(self.scale)

    def majority_rate(self, seen: Observations) -> None:
        return None

    def behaviour(self, seen: Observations) -> list[str]:
        return score_findings.behaviour(seen)

    def in_brief(self, seen: Observations) -> list[str]:
        return score_findings.in_brief(seen)


class RankedScore(Score):
    """For `range: any`. To find its error, each score is first replaced by the gold value of the same rank."""

    faults = COMMON_FAULTS
    can_average = False

    def verdict_text(self, verdict: float) -> str:
        return ANY_NUMBER.label_of(verdict)

    def worst_case(self, gold: Floats, verdicts: Floats) -> Floats:
        valid = verdicts[~np.isnan(verdicts)]
        low, high = (valid.min(), valid.max()) if len(valid) else (0.0, 1.0)
        return np.where(np.isnan(verdicts), np.where(gold > gold.mean(), low, high), verdicts)

    def span(self, seen: Observations) -> float:
        low, high = seen.ends
        return high - low or 1.0

    def errors(self, seen: Observations, readings: Collection[str] = ()) -> Floats:
        return np.abs(super().worst_case(seen.gold, _gold_of_same_rank(seen.gold, seen.anchor)) - seen.gold)

    def is_wrong(self, seen: Observations, verdicts: Floats) -> Mask:
        on_golds_scale = np.column_stack([_gold_of_same_rank(seen.gold, column) for column in verdicts.T])
        return Score(self.scale).is_wrong(seen, on_golds_scale)

    def nearest(self, verdicts: Floats) -> Floats:
        return verdicts

    def rounded(self, verdicts: Floats) -> Floats:
        return significant(verdicts, 9)

    def other_verdicts(self, seen: Observations, random: np.random.Generator) -> Floats:
        return random.permutation(seen.anchor)

    def inverted(self, seen: Observations) -> Floats:
        return sum(seen.ends) - seen.anchor

    @property
    def failing(self) -> None:
        return None

    def behaviour(self, seen: Observations) -> list[str]:
        rho = number(stats.spearman(seen.gold, self.worst_case(seen.gold, seen.anchor)).value)
        ends = " to ".join(map(self.verdict_text, seen.ends))
        return [
            f"The judge's scores run from {ends}, on a range of its own. Their rank correlation with gold is {rho}."
        ]

    in_brief = behaviour


def _gold_of_same_rank(gold: Floats, verdicts: Floats) -> Floats:
    """Replaces each valid verdict by the gold value of the same rank. Ties take their middle rank."""
    valid, matched = ~np.isnan(verdicts), np.full(len(gold), np.nan)
    _, position, counts = np.unique(verdicts[valid], return_inverse=True, return_counts=True)
    matched[valid] = np.sort(gold[valid])[(counts.cumsum() - (counts + 1) // 2)[position]]
    return matched
