"""A judge's behaviour in plain words, for failure messages and the report."""

from collections import Counter

import numpy as np

from judgetests import stats
from judgetests.base.wording import count, number, some
from judgetests.collect.collector import Trial
from judgetests.measure.catalogue import scores
from judgetests.measure.estimates import ROUTES, Calibrated
from judgetests.measure.item_errors import item_errors, largest_first
from judgetests.stats import pairwise
from judgetests.suite.evaluation import ANCHOR, FLIP
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import Scale

SMALL_LABEL_MASS = 0.5
NARROW_SHARE, NOTABLE_BIAS = 0.75, 0.05
ITEMS_NAMED = 3


def behaviour(seen: Observations) -> list[str]:
    return _of_pairs(seen) if seen.pairwise else _of_scores(seen)


def in_brief(seen: Observations) -> list[str]:
    """The report's first words on a judge."""
    if seen.pairwise or not seen.valid().any():
        return behaviour(seen)
    scale, valid, r = seen.scale, seen.anchor[seen.valid()], stats.pearson(seen.gold, scores(seen)).value
    if np.ptp(valid) == 0:
        return [f"The judge gives every item {scale.write(valid[0])}."]
    tracking = "tracks gold" if r >= 0.6 else "loosely tracks gold" if r >= 0.3 else "does not track gold"
    narrow, joint = np.ptp(valid) < NARROW_SHARE * np.ptp(seen.gold), "but" if r >= 0.3 else "and"
    sentence = f"The judge {tracking} (r = {number(r)})"
    if narrow:
        sentence += f" {joint} uses only {scale.write(valid.min())} to {scale.write(valid.max())} of the scale"
    if scale.fail_at_most is not None:
        recall = stats.fail_recall(seen.gold, seen.anchor, at_most=scale.fail_at_most, labels=scale.labels)
        if failures := int(recall.trials.sum()):
            sentence += f", and finds {recall.value:.0%} of failures ({int(recall.hits.sum()):,} of {failures:,})"
    if not seen.valid().all():
        sentence += ", with its invalid replies counted as the worst answer"
    bias = float(np.mean(valid - seen.gold[seen.valid()]))
    leaning = f"It is {'lenient' if bias > 0 else 'harsh'}, by {number(abs(bias))} on average."
    return [sentence + ".", *([leaning] if abs(bias) >= NOTABLE_BIAS * scale.span else []), *_weakest_slice(seen)]


def failing_class(scale: Scale) -> str | None:
    if scale.fail_at_most is None:
        return None
    if scale.labels and (not scale.numeric or len(scale.labels) == 2):
        failing = [f"'{name}'" for name, value in scale.by_name.items() if value <= scale.fail_at_most]
        return f"The failing class is {' or '.join(failing)}."
    return f"The failing class is a score of {scale.fail_at_most:g} or less."


def _weakest_slice(seen: Observations) -> list[str]:
    errors = item_errors(seen)
    means = {name: float(errors[mask].mean()) for name, mask in seen.slice_masks().items() if mask.sum() >= 5}
    if not means or (worst := means[name := max(means, key=means.__getitem__)]) <= 1.5 * errors.mean():
        return []
    return [f"Its mean error is largest on {name}: {number(worst)}, against {number(float(errors.mean()))} overall."]


def largest_errors(seen: Observations) -> list[str]:
    worst, write = largest_first(item_errors(seen), ITEMS_NAMED), seen.scale.write
    named = [f"{seen.ids[i]} (gold {write(seen.gold[i])}, judged {write(seen.anchor[i])})" for i in worst]
    return [f"{'Wrong, among others' if seen.pairwise else 'Largest errors'}: {', '.join(named)}"] if named else []


def movement(seen: Observations) -> list[str]:
    """Which perturbation moves the verdicts most, and on which items."""
    if not seen.perturbations:
        return []
    moves = {
        name: np.nan_to_num(np.abs(seen.readings[name] - seen.anchor[:, None]), nan=seen.scale.span)
        for name in seen.perturbations
    }
    name, write = max(moves, key=lambda name: moves[name].mean()), seen.scale.write
    farthest = seen.readings[name][np.arange(len(seen)), moves[name].argmax(axis=1)]
    rows = largest_first(moves[name].max(axis=1), ITEMS_NAMED)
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


def reply_problems(trial: Trial) -> list[str]:
    return invalid_replies(trial) + cautions(trial)


def invalid_replies(trial: Trial) -> list[str]:
    found = []
    taken = [sample for samples in trial.readings.values() for sample in samples]
    readings = [(item.id, reading) for sample in taken for item, reading in zip(trial.items, sample, strict=True)]
    if invalid := [(item_id, reading.problem) for item_id, reading in readings if reading.problem]:
        commonest = Counter(problem for _, problem in invalid).most_common(1)[0][0]
        ids = some(list(dict.fromkeys(item_id for item_id, _ in invalid)), ITEMS_NAMED)
        found.append(
            f"Invalid: {len(invalid):,} of {count(len(readings), 'reply', 'replies')} ({ids}). Most often, {commonest}."
        )
    return found


def cautions(trial: Trial) -> list[str]:
    """What no threshold would show: labels that the model hardly considers."""
    verdicts, found = [verdict for reading in trial.readings[ANCHOR][0] for verdict in reading.verdicts], []
    masses = [verdict.label_mass for verdict in verdicts if verdict.label_mass is not None]
    if masses and (mass := float(np.median(masses))) < SMALL_LABEL_MASS:
        found.append(
            f"The labels hold a median {mass:.1%} of the model's probability: it would rather write something else."
        )
    return found


def rater_agreement(trial: Trial) -> float | None:
    """Ordinal alpha among the dataset's own raters."""
    if len(trial.evaluation.dataset.raters) < 2 or trial.evaluation.scale.labels is None:
        return None
    return stats.rater_alpha([item.ratings for item in trial.items], labels=trial.evaluation.scale.labels).value


def _of_scores(seen: Observations) -> list[str]:
    scale, valid = seen.scale, seen.anchor[seen.valid()]
    if not len(valid):
        return []
    extent = f"{scale.write(scale.low)} to {scale.write(scale.high)}"
    used = (
        f"{scale.write(valid.min())} to {scale.write(valid.max())}"
        if np.ptp(valid)
        else f"only {scale.write(valid[0])}"
    )
    sentence = f"The judge uses {used} of a {extent} scale"
    if scale.fail_at_most is not None:
        recall = stats.fail_recall(seen.gold, seen.anchor, at_most=scale.fail_at_most, labels=scale.labels)
        sentence += f" and found {int(recall.hits.sum()):,} of {count(int(recall.trials.sum()), 'failure')}"
    is_plain = scale.numeric and len(scale.labels or ()) != 2
    return [sentence + ".", *filter(None, [None if is_plain else failing_class(scale)])]


def _of_pairs(seen: Observations) -> list[str]:
    right, majority = int((seen.gold == seen.anchor).sum()), number(pairwise.majority_rate(seen.gold))
    found = [f"The judge is right on {right:,} of {count(len(seen), 'pair')}; the majority-class rate is {majority}."]
    if FLIP in seen.readings:
        changed, first = (
            int((seen.anchor != seen.flipped).sum()),
            pairwise.first_position_rate(seen.anchor, seen.flipped),
        )
        leaning = "" if first.reason else f" and picks the one shown first {first.value:.0%} of the time"
        found.append(f"It is inconsistent on {count(changed, 'pair')} when they are flipped{leaning}.")
    return found
