"""Which plans of a scene are compared: the rated ones, the best against the rest, or DriveCritic's hard kinds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from judgetests.driving.epdms import SubScores, is_perfect
from judgetests.driving.scenes.format import Plan

Scores = Mapping[str, SubScores]
"""By plan. Empty where the rules do not apply."""


@dataclass(frozen=True)
class Limits:
    gap: float = 0.2
    """The least difference in EP."""
    fast: float = 0.88
    """The least EP of the faster plan."""
    slow: float = 0.75
    """The most EP of the slower plan, where both keep their lane."""


@dataclass(frozen=True)
class Pair:
    first: Plan
    """The preferred one, if either is."""
    second: Plan
    kind: str
    preference: str | None
    """first or tie, where that is known."""


def ranked_pairs(plans: Sequence[Plan], scores: Scores, limits: Limits) -> Iterator[Pair]:
    """Every two that have a score. In a scene with none, the best-ranked plan against each other ranked one."""
    places = _places(plans)
    known = sorted((plan for plan in plans if plan.id in places), key=lambda plan: places[plan.id])
    is_rated = any(plan.score is not None for plan in plans)
    for one, other in combinations(known, 2) if is_rated else ((known[0], other) for other in known[1:]):
        kind = hard_kind(scores[one.id], scores[other.id], limits) if scores else None
        yield _pair(one, other, kind or "other", places)


def hard_pairs(plans: Sequence[Plan], scores: Scores, limits: Limits) -> Iterator[Pair]:
    places = _places(plans)
    for one, other in combinations(sorted(plans, key=lambda plan: places.get(plan.id, 0)), 2) if scores else ():
        if kind := hard_kind(scores[one.id], scores[other.id], limits):
            yield _pair(one, other, kind, places)


def hard_kind(one: SubScores, other: SubScores, limits: Limits) -> str | None:
    """All else is perfect. The faster plan gives up lane keeping for its progress, or differs in that alone."""
    slow, fast = sorted((one, other), key=lambda scores: scores["EP"])
    rest = [score for scores in (slow, fast) for name, score in scores.items() if name not in ("EP", "LK")]
    apart = fast["EP"] - slow["EP"] >= limits.gap - 1e-9 and fast["EP"] >= limits.fast
    if not (apart and all(map(is_perfect, rest)) and is_perfect(slow["LK"])):
        return None
    if not is_perfect(fast["LK"]):
        return "lane_or_progress"
    return "progress_only" if slow["EP"] <= limits.slow else None


def _places(plans: Sequence[Plan]) -> dict[str, float]:
    """The lower is preferred."""
    by_score = {plan.id: -plan.score for plan in plans if plan.score is not None}
    return by_score or {plan.id: plan.rank for plan in plans if plan.rank is not None}


def _pair(one: Plan, other: Plan, kind: str, places: Mapping[str, float]) -> Pair:
    both = places.get(one.id), places.get(other.id)
    return Pair(one, other, kind, None if None in both else "tie" if both[0] == both[1] else "first")
