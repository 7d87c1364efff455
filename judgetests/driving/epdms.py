"""NAVSIM's scores, from their sub-scores."""

import math
from collections.abc import Mapping

SubScores = Mapping[str, float]

NAMES = {
    "NC": "no at-fault collisions",
    "DAC": "drivable area compliance",
    "DDC": "driving direction compliance",
    "TLC": "traffic light compliance",
    "EP": "ego progress",
    "TTC": "time to collision within bound",
    "LK": "lane keeping",
    "HC": "history comfort",
    "EC": "two frame extended comfort",
}
MULTIPLIERS = ("NC", "DAC", "DDC", "TLC")
WEIGHTS = {"EP": 5, "TTC": 5, "LK": 2, "HC": 2, "EC": 2}
SAFETY = ("NC", "DAC", "TLC", "TTC")
_ROUNDING = 1e-6


def epdms(scores: SubScores) -> float:
    """NC * DAC * DDC * TLC * (5 EP + 5 TTC + 2 LK + 2 HC + 2 EC) / 16, or / 14 without EC."""
    weights = {name: weight for name, weight in WEIGHTS.items() if name != "EC" or name in scores}
    return multiplier(scores) * sum(scores[name] * weight for name, weight in weights.items()) / sum(weights.values())


def pdms(scores: SubScores) -> float:
    """NAVSIM v1: NC * DAC * (5 EP + 5 TTC + 2 C) / 12."""
    return scores["NC"] * scores["DAC"] * (5 * scores["EP"] + 5 * scores["TTC"] + 2 * scores["C"]) / 12


def rule_score(scores: SubScores) -> float:
    return pdms(scores) if "C" in scores else epdms(scores)


def multiplier(scores: SubScores) -> float:
    return math.prod(scores[name] for name in MULTIPLIERS)


def is_perfect(score: float) -> bool:
    return score >= 1 - _ROUNDING


def is_long_tail(scores: SubScores) -> bool:
    """Progress is penalised though nothing is unsafe. v1 has no TLC."""
    return not is_perfect(scores["EP"]) and all(is_perfect(scores.get(name, 1)) for name in SAFETY)
