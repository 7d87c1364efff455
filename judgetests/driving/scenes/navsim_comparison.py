"""Two NAVSIM result files, compared on the scenes that they share."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from judgetests.driving.scenes.navsim import SAME_SCORE, Result, Results
from judgetests.stats.statistic import mean
from judgetests.toolkit import count, number, signed

_Shared = Sequence[tuple[Result, Result]]


def comparison(first: Results, second: Results, names: tuple[str, str]) -> Iterator[str]:
    """The lines to print. Each stage of a two-stage file is compared alone, as its mean is taken alone."""
    shared = [(scene, second.scenes[token]) for token, scene in first.scenes.items() if token in second.scenes]
    if not shared:
        yield f"{names[0]} and {names[1]} share no valid scene"
    for stage in sorted({a.stage or b.stage for a, b in shared}, key=str):
        in_stage = [(a, b) for a, b in shared if (a.stage or b.stage) == stage]
        yield f"{names[0]} minus {names[1]}{f' in stage {stage}' if stage else ''}: {_difference(in_stage)}"
        yield f"  {names[0]} {_wins_and_losses(in_stage)}"
    if unlike := sum(a.subscores.keys() != b.subscores.keys() for a, b in shared):
        yield f"  In {count(unlike, 'scene')} the files have different sub-scores, so their formulas differ too"


def _difference(shared: _Shared) -> str:
    """Scenes of one log are alike, so the log is the cluster wherever the files name it."""
    logs = [a.log or b.log or "" for a, b in shared]
    difference = mean([a.score - b.score for a, b in shared], bounds=(-1, 1))
    low, high = difference.interval(clusters=logs if all(logs) else None)
    interval = "no interval" if math.isnan(low) else f"95% CI {signed(low, 4)} to {signed(high, 4)}"
    units = f" of {count(len(set(logs)), 'log')}" if all(logs) else ", taken as independent"
    verdict = "" if low > 0 or high < 0 else ". Neither is shown to be better"
    return f"{signed(difference.value, 4)} ({interval}, {count(len(shared), 'shared scene')}{units}){verdict}"


def _wins_and_losses(shared: _Shared) -> str:
    """With their sizes, since many small wins can be outweighed by a few large losses."""
    gaps = [a.score - b.score for a, b in shared]
    wins, losses = [gap for gap in gaps if gap > SAME_SCORE], [-gap for gap in gaps if gap < -SAME_SCORE]
    counts = f"wins {len(wins):,}, ties {len(gaps) - len(wins) - len(losses):,} and loses {len(losses):,}"
    sizes = [f"mean {name} {number(fmean(found), 3)}" for name, found in (("win", wins), ("loss", losses)) if found]
    return f"{counts} ({', '.join(sizes)})" if sizes else counts
