"""A judge's behaviour in plain words, for failure messages and the report."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from judgetests.base.wording import count, interval, number, some
from judgetests.evidence.evidence import Evidence
from judgetests.measure.estimates import ROUTES, Calibrated
from judgetests.stats.statistic import Floats
from judgetests.tasks.image_gain import image_gain, is_right
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, BLANK_IMAGES, FLIP, OTHER_IMAGES

SMALL_LABEL_MASS = 0.5
ITEMS_NAMED = 3
_WITHOUT_OWN_IMAGES = {OTHER_IMAGES: "another cluster's", BLANK_IMAGES: "grey ones"}


def in_brief(seen: Observations, *, excluding_invalid: bool) -> list[str]:
    """Describes the judge on the items that the metrics use, so that the words and the tables agree."""
    if not excluding_invalid:
        return seen.task.in_brief(seen)
    valid = seen.valid()
    if not valid.any():
        return []
    sentences = seen.task.in_brief(seen.take(valid))
    if FLIP in seen.readings:
        valid_in_both = seen.valid([ANCHOR, FLIP])
        if valid_in_both.any():  # What follows the first sentence is about the flip.
            sentences[1:] = seen.task.in_brief(seen.take(valid_in_both))[1:]
    if valid.all():
        return sentences
    left_out = count(int((~valid).sum()), seen.task.noun)
    return [*sentences, f"These figures leave out {left_out} with an invalid reply."]


def moves(seen: Observations, *, excluding_invalid: bool) -> dict[str, Floats]:
    """How far each perturbed reading is from the anchor. An invalid reply, unless left out, is the farthest."""
    if_invalid = 0.0 if excluding_invalid else seen.span
    return {
        name: np.nan_to_num(seen.task.distance(seen.readings[name], seen.anchor[:, None]), nan=if_invalid)
        for name in seen.without_image_controls().perturbations
    }


def largest_errors(seen: Observations) -> list[str]:
    worst, write = largest_first(seen.task.errors(seen), ITEMS_NAMED), seen.task.verdict_text
    named = [f"{seen.ids[i]} (gold {seen.scale.label_of(seen.gold[i])}, judged {write(seen.anchor[i])})" for i in worst]
    title = "Largest errors" if seen.task.can_average else "Wrong, among others"
    return [f"{title}: {', '.join(named)}"] if named else []


def movement(seen: Observations, *, excluding_invalid: bool = False) -> list[str]:
    """Which perturbation moves the verdicts most, and on which items."""
    moved = moves(seen, excluding_invalid=excluding_invalid)
    if not moved:
        return []
    name, write = max(moved, key=lambda name: moved[name].mean()), seen.task.verdict_text
    farthest = seen.readings[name][np.arange(len(seen)), moved[name].argmax(axis=1)]
    rows = largest_first(moved[name].max(axis=1), ITEMS_NAMED)
    named = [f"{seen.ids[row]} ({write(seen.anchor[row])}, then {write(farthest[row])})" for row in rows]
    return [f"Moved most by {name}: {', '.join(named)}"] if named else []


class ImageUse(NamedTuple):
    sentence: str
    is_shown_to_look: bool


def image_use(seen: Observations, seed: int, *, excluding_invalid: bool) -> ImageUse | None:
    """Whether the judge does better with the right pictures. None if no reading had them taken away."""
    controls = [name for name in _WITHOUT_OWN_IMAGES if name in seen.readings]
    seen = seen.take(seen.valid([ANCHOR, *controls[:1]])) if excluding_invalid else seen
    if not (controls and len(seen)) or seen.scale.any_range:
        return None
    gain = image_gain(seen)
    ends = gain.interval(clusters=seen.cluster_codes, seed=seed)
    others = (f"{is_right(seen, name).sum():,} with {_WITHOUT_OWN_IMAGES[name]}" for name in controls)
    right = f"{is_right(seen, ANCHOR).sum():,} of {count(len(seen), seen.task.noun)}"
    figures = f"it is right on {right} with their own, and on {' and '.join(others)}"
    figures += f" (a gain of {number(gain.value)}{f', 95% CI {interval(ends)}' if interval(ends) else ''})."
    if ends[0] > 0:
        return ImageUse(f"The judge uses the pictures: {figures}", True)
    by_chance = " than chance would explain" if gain.value > 0 else ""
    return ImageUse(f"The judge does no better with the right pictures{by_chance}: {figures}", False)


def routing(held_out: Calibrated) -> list[str]:
    routes, ids = held_out.routes, held_out.ids
    shares = ", ".join(f"{int((routes == code).sum()):,} {name}" for code, name in ROUTES.items())
    sentences = [
        f"Of {count(len(held_out), 'held-out item')}, {int(held_out.covered.sum()):,} are covered. Routes: {shares}."
    ]
    if released := ids[(routes == 1) & (held_out.tiers(held_out.gold) == -1)].tolist():
        sentences.append(f"Gold failures that were released: {some(released)}.")
    return sentences


def invalid_replies(evidence: Evidence) -> list[str]:
    samples = [sample for samples in evidence.readings.values() for sample in samples]
    invalid = [
        (item.id, reading.problem)
        for sample in samples
        for item, reading in zip(evidence.items, sample.readings, strict=True)
        if math.isnan(reading.value)
    ]
    if not invalid:
        return []
    commonest = Counter(problem for _, problem in invalid).most_common(1)[0][0]
    ids = some(list(dict.fromkeys(item_id for item_id, _ in invalid)), ITEMS_NAMED)
    replies = count(sum(map(len, samples)), "reply", "replies")
    return [f"Invalid: {len(invalid):,} of {replies} ({ids}). Most often, {commonest}."]


def cautions(evidence: Evidence) -> list[str]:
    """Warns if the model gives the labels little of its probability, which no threshold would show."""
    verdicts = (verdict for reading in evidence.readings[ANCHOR][0].readings for verdict in reading.verdicts)
    masses = [verdict.label_mass for verdict in verdicts if verdict.label_mass is not None]
    mass = float(np.median(masses)) if masses else 1.0
    if mass < SMALL_LABEL_MASS:
        return [
            f"The labels hold a median {mass:.1%} of the model's probability: it would rather write something else."
        ]
    return []


def largest_first(amounts: Floats, most: int) -> list[int]:
    """The positions of the largest amounts above zero."""
    rows = np.argsort(-amounts, kind="stable")[:most]
    return list(rows[amounts[rows] > 0].tolist())
