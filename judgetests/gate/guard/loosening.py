"""The ways in which one set of checks is weaker than an earlier one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from judgetests.base.wording import count, some
from judgetests.suite.check_specs import EVERY_METRIC
from judgetests.suite.declared import NO_CHECKS, Checks, Compared, Limit


@dataclass(frozen=True)
class Weakening:
    key: str
    """What was weakened. A reason that is given for it names this."""
    text: str


def loosened(old: Checks, new: Checks, default_min_drop: Callable[[str], float]) -> list[Weakening]:
    if new == NO_CHECKS:
        return [] if old == NO_CHECKS else [Weakening("everything", "it was removed or renamed, with all its checks")]
    found = [weakening for limit in old.thresholds if not limit.xfail for weakening in _of_limit(limit, new.thresholds)]
    if old.must_pass and not new.must_pass:
        found.append(Weakening("must_pass", "must_pass was removed, or declared to fail"))
    if old.regression and not new.regression:
        found.append(Weakening("regression", "'regression' was removed"))
    if old.regression and new.regression:
        named = {weakening.key for weakening in found}
        found += [
            one for one in _of_regression(old.regression, new.regression, default_min_drop) if one.key not in named
        ]
    if new.excludes_invalid and not old.excludes_invalid and old.thresholds:
        found.append(Weakening("invalid", "invalid replies are now left out"))
    if old.epsilon is not None and new.epsilon is not None and new.epsilon > old.epsilon:
        found.append(Weakening("alt_test.epsilon", f"alt_test: epsilon {old.epsilon:g} -> {new.epsilon:g}"))
    for key in sorted(old.fixed.keys() & new.fixed.keys()):
        if old.fixed[key] != new.fixed[key]:
            found.append(Weakening(key, f"{key} went from {old.fixed[key]} to {new.fixed[key]}"))
    for key in sorted(old.covered.keys() & new.covered.keys()):
        if lost := [name for name in old.covered[key] if name not in new.covered[key]]:
            found.append(Weakening(key, f"the {key} no longer include {some(lost)}"))
    return found


def of_items(key: str, what_happened: str, ids: Sequence[str]) -> list[Weakening]:
    return [Weakening(key, f"{count(len(ids), 'item was', 'items were')} {what_happened} ({some(ids)})")] if ids else []


def in_words(weakenings: Sequence[Weakening]) -> str:
    return "; ".join(weakening.text for weakening in weakenings)


def drop_for(metric: str, drops: Mapping[str, float], default: float) -> float:
    return drops.get(metric, drops.get(EVERY_METRIC, default))


def _of_limit(old: Limit, limits: Sequence[Limit]) -> Iterator[Weakening]:
    heirs = sorted((new for new in limits if new.target == old.target), key=lambda new: new.bound != old.bound)
    changes = [_changes(old, new) for new in heirs]
    if not heirs:
        yield Weakening(old.name, f"the threshold on {old.name} was removed")
    elif all(changes):
        yield Weakening(old.name, f"{old.name}: {', '.join(changes[0])}")


def _changes(old: Limit, new: Limit) -> list[str]:
    changes = ["declared to fail"] if new.xfail else []
    for key, sign in (("min", 1), ("max", -1)):
        before, after = getattr(old, key), getattr(new, key)
        if before is not None and (after is None or sign * after < sign * before):
            changes.append(f"{key} {before:g} -> {'none' if after is None else f'{after:g}'}")
    if old.bound and not new.bound:
        changes.append("'bound' was removed")
    if (new.significance or 1) < (old.significance or 1):
        changes.append(f"it now fails only at significance {new.significance:g}")
    return changes


def _of_regression(old: Compared, new: Compared, default_min_drop: Callable[[str], float]) -> Iterator[Weakening]:
    if new.alpha < old.alpha:
        yield Weakening("regression.alpha", f"regression: alpha {old.alpha:g} -> {new.alpha:g}")
    if new.repeats < old.repeats:
        yield Weakening("regression.repeats", f"regression: repeats {old.repeats} -> {new.repeats}")
    for name in old.targets:
        if name not in new.targets:
            yield Weakening(name, f"{name} is no longer compared with the baseline")
    metrics = list(dict.fromkeys(metric for name, metric in old.targets.items() if name in new.targets))
    for key, default in (("min_drop", default_min_drop), ("max_drop", lambda metric: math.inf)):
        raised = []
        for metric in metrics:
            before, after = (drop_for(metric, getattr(side, key), default(metric)) for side in (old, new))
            if after > before:
                raised.append(f"{before:g} -> {'none' if after == math.inf else f'{after:g}'} for {metric}")
        if raised:
            yield Weakening(f"regression.{key}", f"regression: {key} {some(raised, 3)}")
