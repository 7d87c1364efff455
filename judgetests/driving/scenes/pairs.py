"""Which plans of a scene are compared: the rated ones, the best against the rest, or DriveCritic's hard kinds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from judgetests.driving.epdms import SubScores, is_perfect
from judgetests.driving.scenes.format import Plan

Scores = Mapping[str, SubScores]
"""By plan, for those that the rules could score."""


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
    """Every pair of plans that have scores. With no scores, the best-ranked plan against each other ranked one."""
    places = _preference_order(plans)
    known = sorted((plan for plan in plans if plan.id in places), key=lambda plan: places[plan.id])
    is_rated = any(plan.score is not None for plan in plans)
    for first, second in combinations(known, 2) if is_rated else ((known[0], second) for second in known[1:]):
        are_scored = first.id in scores and second.id in scores
        kind = hard_kind(scores[first.id], scores[second.id], limits) if are_scored else None
        yield _pair(first, second, kind or "other", places)


def hard_pairs(plans: Sequence[Plan], scores: Scores, limits: Limits) -> Iterator[Pair]:
    places = _preference_order(plans)
    scored = [plan for plan in plans if plan.id in scores]
    for first, second in combinations(sorted(scored, key=lambda plan: places.get(plan.id, 0)), 2):
        if kind := hard_kind(scores[first.id], scores[second.id], limits):
            yield _pair(first, second, kind, places)


def hard_kind(first: SubScores, second: SubScores, limits: Limits) -> str | None:
    """Which of DriveCritic's hard kinds a pair is, if any.

    The plans differ in progress, and the faster one may also leave its lane. All other sub-scores are perfect.
    """
    slow, fast = sorted((first, second), key=lambda scores: scores["EP"])
    rest = [score for scores in (slow, fast) for name, score in scores.items() if name not in ("EP", "LK")]
    apart = fast["EP"] - slow["EP"] >= limits.gap - 1e-9 and fast["EP"] >= limits.fast
    if not (apart and all(map(is_perfect, rest)) and is_perfect(slow["LK"])):
        return None
    if not is_perfect(fast["LK"]):
        return "lane_or_progress"
    return "progress_only" if slow["EP"] <= limits.slow else None


def _preference_order(plans: Sequence[Plan]) -> dict[str, float]:
    """A number for each rated or ranked plan. The lower is preferred."""
    by_score = {plan.id: -plan.score for plan in plans if plan.score is not None}
    return by_score or {plan.id: plan.rank for plan in plans if plan.rank is not None}


def _pair(first: Plan, second: Plan, kind: str, places: Mapping[str, float]) -> Pair:
    both = places.get(first.id), places.get(second.id)
    return Pair(first, second, kind, None if None in both else "tie" if both[0] == both[1] else "first")
