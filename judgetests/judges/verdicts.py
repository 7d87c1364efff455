"""Reads a reply as a verdict on the judge's scale."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from random import Random

import numpy as np

from judgetests.base.wording import excerpt, some
from judgetests.evidence.readings import Verdict
from judgetests.evidence.replies import Reply
from judgetests.judges.parsing import ADVICE, Found, Labels, find_verdict
from judgetests.judges.parsing.pass_flags import Flag, pass_flags
from judgetests.prompts.requests import Request
from judgetests.suite.judge_spec import JudgeSpec
from judgetests.tasks.booleans import opposite_meaning
from judgetests.tasks.scale import label_key

NOT_LISTED = -9999.0
LEAST_LABEL_MASS = 0.01
"""Below this the model is writing something else, and the labels' ratio is noise."""
_MAP_BOOLEANS = "Say what true and false mean under 'labels'"
_cached_labels = cache(Labels)  # Each compiles a pattern.


def read_verdict(judge: JudgeSpec, request: Request, reply: Reply) -> Verdict:
    if reply.problem:
        return Verdict(math.nan, reply, reply.problem)
    if (reply.logprobs, reply.share, reply.verdict) != (None, None, None) and judge.criteria_fields:
        return Verdict(math.nan, reply, "the reply is a single verdict, and each criterion needs its own")
    if reply.logprobs is not None:
        return _from_probabilities(judge, request, reply, reply.logprobs)
    if reply.share is not None and 0 <= reply.share <= 1 and request.task.can_average:
        if judge.range == "any":
            return Verdict(reply.share, reply)
        return Verdict(request.scale.low + reply.share * request.scale.span, reply)
    if reply.verdict is not None:
        return _from_written(judge, request, reply, reply.verdict)
    if not reply.text:
        return Verdict(math.nan, reply, "the reply is empty")
    found = _find_in_text(judge, request, reply.text, reply.cut_off)
    if found.written is None:
        return Verdict(math.nan, reply, found.problem)
    return _from_written(judge, request, reply, found.written)


def _from_written(judge: JudgeSpec, request: Request, reply: Reply, written: str | float) -> Verdict:
    scale, labels = request.scale, request.labels
    value = _meaning(written, labels)
    if value is None and (_writes_the_scale(request) or _returns_a_score(reply, labels)):
        value = scale.value_of(written)
        opposite = opposite_meaning(judge.verdict_name, scale) if label_key(written) in ("true", "false") else None
        if opposite:
            problem = f"under the name '{judge.verdict_name}', true may well mean {opposite}. {_MAP_BOOLEANS}"
            return Verdict(math.nan, reply, problem)
    if value is None:
        expected = f"{request.task.among} ({scale})" if _writes_the_scale(request) else f"a label ({', '.join(labels)})"
        is_boolean = written in ("true", "false") and len(labels) == 2
        advice = f". {_MAP_BOOLEANS}" if is_boolean else ""
        if isinstance(reply.verdict, float) and 0 <= reply.verdict <= 1 and request.task.can_average:
            advice = ". If the judge scores from 0 to 1, give it range: [0, 1]"
        return Verdict(math.nan, reply, f"{excerpt(written, 30)} is not {expected}{advice}")
    contradicting = [flag for flag in _flags(judge, request, reply) if _contradicts(flag, value, judge, request)]
    if contradicting:
        shown = some([excerpt(written, 30), *(excerpt(flag.source, 40) for flag in contradicting)])
        return Verdict(math.nan, reply, f"the reply has more than one verdict ({shown}). {ADVICE}")
    return Verdict(value, reply)


def _flags(judge: JudgeSpec, request: Request, reply: Reply) -> Sequence[Flag]:
    if not request.task.can_average:  # Pairs and classes have no worst or best verdict to contradict.
        return ()
    if reply.says_it_passes is not None:
        return [Flag(reply.says_it_passes, f"pass: {reply.says_it_passes}")]
    if reply.verdict is not None or not reply.text or judge.pattern:
        return ()
    return pass_flags(reply.text, _allowed_labels(request), cut_off=reply.cut_off, field=judge.field)


def _contradicts(flag: Flag, value: float, judge: JudgeSpec, request: Request) -> bool:
    """A flag contradicts only the far end of the scale, since the judge may draw the line anywhere in between."""
    worst, best = judge.range if isinstance(judge.range, tuple) else (request.scale.low, request.scale.high)
    return float(request.task.nearest(np.array(value))) == (worst if flag.passes else best)


def written_verdict(judge: JudgeSpec, request: Request, text: str, *, cut_off: bool = False) -> str | None:
    return _find_in_text(judge, request, text, cut_off).written


def _find_in_text(judge: JudgeSpec, request: Request, text: str, cut_off: bool) -> Found:
    labels = _allowed_labels(request)
    if request.start_of_reply:  # Some servers go on from a reply's given start, and some start afresh.
        whole_text = request.start_of_reply + text
        found = find_verdict(whole_text, labels, cut_off=cut_off, pattern=judge.pattern, field=judge.field)
        if found.written is not None:
            return found
    return find_verdict(text, labels, cut_off=cut_off, pattern=judge.pattern, field=judge.field)


def _allowed_labels(request: Request) -> Labels:
    scale = request.scale
    ends = (scale.low, scale.high) if scale.numeric and _writes_the_scale(request) else None
    return _cached_labels(tuple(request.labels), ends, request.task.verdict_words)


def _writes_the_scale(request: Request) -> bool:
    """Whether the judge writes the scale's labels, rather than words or numbers that stand for them."""
    return request.labels is request.scale.by_name or all(
        request.scale.value_of(label) == value for label, value in request.labels.items()
    )


def _returns_a_score(reply: Reply, labels: Mapping[str, float]) -> bool:
    """Where the labels are words, a number that is returned as the verdict can only be a score."""
    return reply.verdict is not None and all(isinstance(label_key(label), str) for label in labels)


def _meaning(written: object, labels: Mapping[str, float]) -> float | None:
    if isinstance(written, str) and written in labels:
        return labels[written]
    label = _labels_by_key(*labels).get(label_key(written))
    return None if label is None else labels[label]


@lru_cache(256)
def _labels_by_key(*labels: str) -> dict[str | float, str]:
    """The first label with each key."""
    return {label_key(label): label for label in reversed(labels)}


def _from_probabilities(judge: JudgeSpec, request: Request, reply: Reply, logprobs: Mapping[str, float]) -> Verdict:
    meanings = (
        (_meaning(label, request.labels) if request.labels else request.scale.value_of(label), logprob)
        for label, logprob in logprobs.items()
    )
    listed = [(value, logprob) for value, logprob in meanings if value is not None and logprob > NOT_LISTED]
    if not listed:
        return Verdict(math.nan, reply, f"none of the labels has a probability, only {excerpt(list(logprobs))}")
    peak = max(logprob for _, logprob in listed)
    weights: dict[float, float] = defaultdict(float)
    for value, logprob in sorted(listed):
        weights[value] += math.exp(logprob - peak)
    total = sum(weights.values())
    mass = total * math.exp(peak)
    if mass < LEAST_LABEL_MASS:
        problem = (
            f"the labels hold under {LEAST_LABEL_MASS:.0%} of the probability, so the model would write something "
            "else. Spell 'labels' as it does, ask for the label alone, or use 'readout: generate'"
        )
        return Verdict(math.nan, reply, problem)
    probabilities = {value: weight / total for value, weight in weights.items()}
    value = _pick(judge, request, probabilities)
    tied = "the likeliest labels are equally likely" if math.isnan(value) else None
    return Verdict(value, reply, tied, probabilities, mass)


def _pick(judge: JudgeSpec, request: Request, probabilities: Mapping[float, float]) -> float:
    values, peak = list(probabilities), max(probabilities.values())
    if request.temperature > 0 and not judge.is_replay:
        tempered = [(p / peak) ** (1 / request.temperature) for p in probabilities.values()]
        return Random(request.seed).choices(values, tempered)[0]
    return request.task.pick(probabilities, judge.pick)
