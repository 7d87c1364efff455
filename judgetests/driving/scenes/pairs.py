"""Which plans of a scene are compared: the best against the rest, or DriveCritic's two hard kinds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from judgetests.driving.epdms import is_perfect
from judgetests.driving.geometry.assess import Assessment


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
    first: Assessment
    """The preferred one, if either is."""
    second: Assessment
    kind: str

    @property
    def preference(self) -> str | None:
        ranks = self.first.plan.rank, self.second.plan.rank
        return None if None in ranks else "tie" if ranks[0] == ranks[1] else "first"


def ranked_pairs(plans: Sequence[Assessment], limits: Limits) -> Iterator[Pair]:
    """The best plan against each other ranked one."""
    ranked = _by_rank([one for one in plans if one.plan.rank is not None])
    return (Pair(ranked[0], other, hard_kind(ranked[0], other, limits) or "other") for other in ranked[1:])


def hard_pairs(plans: Sequence[Assessment], limits: Limits) -> Iterator[Pair]:
    kinds = ((pair, hard_kind(*pair, limits)) for pair in combinations(_by_rank(plans), 2))
    return (Pair(*pair, kind) for pair, kind in kinds if kind)


def hard_kind(one: Assessment, other: Assessment, limits: Limits) -> str | None:
    """All else is perfect. The faster plan gives up lane keeping for its progress, or differs in that alone."""
    slow, fast = sorted((one.subscores, other.subscores), key=lambda scores: scores["EP"])
    rest = [score for scores in (slow, fast) for name, score in scores.items() if name not in ("EP", "LK")]
    apart = fast["EP"] - slow["EP"] >= limits.gap - 1e-9 and fast["EP"] >= limits.fast
    if not (apart and all(map(is_perfect, rest)) and is_perfect(slow["LK"])):
        return None
    if not is_perfect(fast["LK"]):
        return "lane_or_progress"
    return "progress_only" if slow["EP"] <= limits.slow else None


def _by_rank(plans: Sequence[Assessment]) -> list[Assessment]:
    return sorted(plans, key=lambda one: one.plan.rank or 0)
