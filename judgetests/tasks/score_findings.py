"""A scoring judge's behaviour in plain words."""

import numpy as np

from judgetests import stats
from judgetests.base.wording import count, number
from judgetests.tasks.metric import scores
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import Scale

NARROW_SHARE, NOTABLE_BIAS = 0.75, 0.05


def behaviour(seen: Observations) -> list[str]:
    scale, valid = seen.scale, seen.anchor[seen.valid()]
    if not len(valid):
        return []
    lowest, highest, varies = scale.label_of(valid.min()), scale.label_of(valid.max()), np.ptp(valid) > 0
    is_binary = len(scale.labels or ()) == 2
    if is_binary and np.isin(valid, scale.labels or ()).all():
        sentence = "The judge uses both labels" if varies else f"The judge uses only {lowest}"
    else:
        used = f"{lowest} to {highest}" if varies else f"only {lowest}"
        sentence = f"The judge uses {used} of a {scale.label_of(scale.low)} to {scale.label_of(scale.high)} scale"
    if scale.fail_at_most is not None:
        found, failures = _count_failures(seen, scale.fail_at_most)
        sentence += f" and found {found:,} of {count(failures, 'failure')}"
    failing = failing_class(scale) if is_binary or not scale.numeric else None
    return [sentence + ".", failing] if failing else [sentence + "."]


def in_brief(seen: Observations) -> list[str]:
    if not seen.valid().any():
        return []
    scale, valid, r = seen.scale, seen.anchor[seen.valid()], stats.pearson(seen.gold, scores(seen)).value
    if np.ptp(valid) == 0:
        return [f"The judge gives every item {scale.label_of(valid[0])}."]
    tracking = "tracks gold" if r >= 0.6 else "loosely tracks gold" if r >= 0.3 else "does not track gold"
    is_narrow, conjunction = np.ptp(valid) < NARROW_SHARE * np.ptp(seen.gold), "but" if r >= 0.3 else "and"
    sentence = f"The judge {tracking} (r = {number(r)})"
    if is_narrow:
        sentence += (
            f" {conjunction} uses only {scale.label_of(valid.min())} to {scale.label_of(valid.max())} of the scale"
        )
    if scale.fail_at_most is not None:
        found, failures = _count_failures(seen, scale.fail_at_most)
        if failures:
            sentence += f", and finds {found / failures:.0%} of failures ({found:,} of {failures:,})"
    if not seen.valid().all():
        sentence += ", with its invalid replies counted as the worst answer"
    bias = float(np.mean(valid - seen.gold[seen.valid()]))
    sentences = [sentence + "."]
    if abs(bias) >= NOTABLE_BIAS * scale.span:
        sentences.append(f"It is {'lenient' if bias > 0 else 'harsh'}, by {number(abs(bias))} on average.")
    return sentences + _weakest_slice(seen)


def failing_class(scale: Scale) -> str | None:
    if scale.fail_at_most is None:
        return None
    if scale.labels and (not scale.numeric or len(scale.labels) == 2):
        failing = [f"'{name}'" for name, value in scale.by_name.items() if value <= scale.fail_at_most]
        return f"The failing class is {' or '.join(failing)}."
    return f"The failing class is a score of {scale.fail_at_most:g} or less."


def _count_failures(seen: Observations, at_most: float) -> tuple[int, int]:
    """How many of gold's failures the judge found, and how many there are."""
    recall = stats.fail_recall(seen.gold, seen.anchor, at_most=at_most, labels=seen.scale.labels)
    return int(recall.hits.sum()), int(recall.trials.sum())


def _weakest_slice(seen: Observations) -> list[str]:
    errors = seen.task.errors(seen)
    means = {name: float(errors[rows].mean()) for name, rows in seen.slice_rows.items() if len(rows) >= 5}
    if not means:
        return []
    name, overall = max(means, key=means.__getitem__), float(errors.mean())
    if means[name] <= 1.5 * overall:
        return []
    return [f"Its mean error is largest on {name}: {number(means[name])}, against {number(overall)} overall."]
