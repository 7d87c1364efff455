"""A judge's behaviour in plain words, for failure messages and the report."""

import math
from collections import Counter

import numpy as np

from judgetests.base.wording import count, some
from judgetests.evidence.evidence import Evidence
from judgetests.measure.estimates import ROUTES, Calibrated
from judgetests.stats.statistic import Floats
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP

SMALL_LABEL_MASS = 0.5
ITEMS_NAMED = 3


def in_brief(seen: Observations, *, excluding_invalid: bool) -> list[str]:
    """On the items that the metrics are measured on, so that the words and the tables give the same figures."""
    if not excluding_invalid:
        return seen.task.in_brief(seen)
    if not (valid := seen.valid()).any():
        return []
    found = seen.task.in_brief(seen.take(valid))
    if FLIP in seen.readings and (in_both := seen.valid([ANCHOR, FLIP])).any():
        found[1:] = seen.task.in_brief(seen.take(in_both))[1:]  # What follows the first sentence is about the flip.
    left_out = count(int((~valid).sum()), seen.task.noun)
    return found + [f"These figures leave out {left_out} with an invalid reply."] * (not valid.all())


def moves(seen: Observations, *, excluding_invalid: bool) -> dict[str, Floats]:
    """How far each perturbed reading is from the anchor. An invalid reply, unless left out, is the farthest."""
    far = 0.0 if excluding_invalid else seen.span
    return {
        name: np.nan_to_num(seen.task.distance(seen.readings[name], seen.anchor[:, None]), nan=far)
        for name in seen.perturbations
    }


def largest_errors(seen: Observations) -> list[str]:
    worst, write = largest_first(seen.task.errors(seen), ITEMS_NAMED), seen.task.write
    named = [f"{seen.ids[i]} (gold {seen.scale.write(seen.gold[i])}, judged {write(seen.anchor[i])})" for i in worst]
    return (
        [f"{'Largest errors' if seen.task.can_average else 'Wrong, among others'}: {', '.join(named)}"] if named else []
    )


def movement(seen: Observations, *, excluding_invalid: bool = False) -> list[str]:
    """Which perturbation moves the verdicts most, and on which items."""
    if not (moved := moves(seen, excluding_invalid=excluding_invalid)):
        return []
    name, write = max(moved, key=lambda name: moved[name].mean()), seen.task.write
    farthest = seen.readings[name][np.arange(len(seen)), moved[name].argmax(axis=1)]
    rows = largest_first(moved[name].max(axis=1), ITEMS_NAMED)
    named = [f"{seen.ids[row]} ({write(seen.anchor[row])}, then {write(farthest[row])})" for row in rows]
    return [f"Moved most by {name}: {', '.join(named)}"] if named else []


def routing(held_out: Calibrated) -> list[str]:
    routes, ids = held_out.routes, held_out.ids
    shares = ", ".join(f"{int((routes == code).sum()):,} {name}" for code, name in ROUTES.items())
    found = [
        f"Of {count(len(held_out), 'held-out item')}, {int(held_out.covered.sum()):,} are covered. Routes: {shares}."
    ]
    if released := ids[(routes == 1) & (held_out.tiers(held_out.gold) == -1)].tolist():
        found.append(f"Gold failures that were released: {some(released)}.")
    return found


def invalid_replies(evidence: Evidence) -> list[str]:
    found = []
    taken = [sample for samples in evidence.readings.values() for sample in samples]
    of_each_sample = (zip(evidence.items, sample.judgments, strict=True) for sample in taken)
    if invalid := [(item.id, one.problem) for pairs in of_each_sample for item, one in pairs if math.isnan(one.value)]:
        commonest = Counter(problem for _, problem in invalid).most_common(1)[0][0]
        ids = some(list(dict.fromkeys(item_id for item_id, _ in invalid)), ITEMS_NAMED)
        replies = count(sum(map(len, taken)), "reply", "replies")
        found.append(f"Invalid: {len(invalid):,} of {replies} ({ids}). Most often, {commonest}.")
    return found


def cautions(evidence: Evidence) -> list[str]:
    """What no threshold would show: labels that the model hardly considers."""
    anchor, found = evidence.readings[ANCHOR][0].judgments, []
    masses = [verdict.label_mass for one in anchor for verdict in one.verdicts if verdict.label_mass is not None]
    if masses and (mass := float(np.median(masses))) < SMALL_LABEL_MASS:
        found.append(
            f"The labels hold a median {mass:.1%} of the model's probability: it would rather write something else."
        )
    return found


def largest_first(amounts: Floats, most: int) -> list[int]:
    """The positions of the largest amounts above zero."""
    rows = np.argsort(-amounts, kind="stable")[:most]
    return list(rows[amounts[rows] > 0].tolist())
