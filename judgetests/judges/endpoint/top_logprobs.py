"""Label probabilities from the few likeliest tokens that a server lists at each step of a reply."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

from pydantic import BaseModel, Field

from judgetests.base.errors import JudgeError
from judgetests.base.wording import some
from judgetests.judges.base import Judge
from judgetests.judges.parsing.labels import forms
from judgetests.judges.verdicts import NOT_LISTED, written_verdict
from judgetests.prompts.requests import Request
from judgetests.tasks.scale import label_key

_CONTROL_TOKEN = re.compile(r"<\|.*\|>|</s>|<(eos|end_of_turn)>")
_SPACE_MARKS = str.maketrans("\u2581\u0120\u010a", "  \n")  # As some servers leave them in tokens.
_BEFORE_THE_SCALES_TOP = re.compile(r"(?:/|out of|\d ?(?:[-\u2013]|to|of)) ?\Z")  # As in 4/5 and (1-5).
_NO_ALTERNATIVES = (
    "the server listed no alternatives at the verdict's token, so the labels' probabilities are unknown. llama.cpp "
    "does that under speculative decoding, and gives the token a log-probability of 0. Start the server without a "
    "draft model or other speculative decoding, or set 'readout: generate'."
)


class Alternative(BaseModel):
    token: str
    logprob: float | None = Field(le=1e-3)
    """llama.cpp writes minus infinity as null."""
    utf8: list[int] | None = Field(None, alias="bytes")

    @property
    def text(self) -> str:
        if _CONTROL_TOKEN.fullmatch(self.token):
            return "\n"
        return (bytes(self.utf8).decode(errors="ignore") if self.utf8 else self.token).translate(_SPACE_MARKS)

    @property
    def probability(self) -> float:
        return 0.0 if self.logprob is None or self.logprob <= NOT_LISTED else math.exp(self.logprob)


class Step(Alternative):
    top_logprobs: list[Alternative] | None = None


def verdict_step(judge: Judge, request: Request, text: str, steps: Sequence[Step], *, cut_off: bool) -> int | None:
    """The step at which the verdict begins, or None if the text's verdict is not a label."""

    def verdict_key(reply: str) -> object:
        return label_key(written_verdict(judge, request, reply, cut_off=cut_off) or "")

    text, key = text.strip(), verdict_key(text)
    labels = sorted((label.strip() for label in request.labels), key=lambda label: label_key(label) != key)
    if label_key(labels[0]) != key:
        return None
    word = re.compile(rf"(?<![a-z0-9]){forms(labels[0])}(?![a-z0-9])", re.I)
    listed = "".join(step.text for step in steps)
    in_text, start = [*word.finditer(text)], listed.rfind(text)
    # The tokens may start with thinking that the text leaves out, so they are matched from the end.
    places = (
        [start + match.start() for match in in_text]
        if start >= 0
        else [match.start() for match in word.finditer(listed)]
    )
    for match, place in reversed(list(zip(reversed(in_text), reversed(places), strict=False))):
        # The label may occur in the reasoning too. The verdict is the first occurrence that changes it when changed,
        # since saying it again is no choice.
        is_the_scales_top = _BEFORE_THE_SCALES_TOP.search(text, max(match.start() - 10, 0), match.start())
        if not is_the_scales_top and verdict_key(text[: match.start()] + labels[1] + text[match.end() :]) != key:
            step = bisect_right(list(accumulate(len(step.text) for step in steps)), place)
            return step - (step > 0 and steps[step - 1].text == " ")  # Where " 5" was a rival of the space.
    raise JudgeError(f"on item '{request.item_id}', the verdict '{labels[0]}' is not among the reply's listed tokens")


class UndecidedError(Exception):
    """The likeliest label cannot be told from the tokens that are listed."""


def label_logprobs(labels: Collection[str], steps: Sequence[Step], *, cut_off: bool) -> dict[str, float]:
    """Follows the written tokens while they could still be the start of a longer label, as 1 is of 10."""
    spellings = {_normalised(label.strip()) or label.strip(): label for label in labels}
    totals, undecided = defaultdict[str, float](float), defaultdict[tuple[str, ...], float](float)
    written, chance = "", 1.0
    for position, step in enumerate(steps):
        listed = step.top_logprobs
        if not listed:
            raise JudgeError(_NO_ALTERNATIVES)  # Alone, the written token would look certain.
        listed = listed if any(alternative.token == step.token for alternative in listed) else [*listed, step]
        starts = [(_normalised(written + alternative.text), alternative) for alternative in listed]
        whole = {start for start, _ in starts} & spellings.keys()
        written, is_last = _normalised(written + step.text), position + 1 == len(steps)
        follows = not is_last and bool(_longer_labels(written, spellings.keys() - whole))
        for start, alternative in starts:
            is_written = alternative.token == step.token
            if not (follows and is_written):
                ends_here = is_written and is_last and not cut_off and start in spellings
                possible = (start,) if ends_here else _possible_labels(start, spellings.keys(), whole)
                if len(possible) == 1:
                    totals[possible[0]] += chance * alternative.probability
                elif possible:
                    undecided[possible] += chance * alternative.probability
        if not follows:
            break
        chance *= step.probability
    _require_a_leader(totals, undecided)
    return {spellings[label]: min(math.log(total), 0.0) for label, total in totals.items() if total > 0}


def _require_a_leader(totals: Mapping[str, float], undecided: Mapping[tuple[str, ...], float]) -> None:
    leader = max(totals, key=totals.__getitem__, default="")
    for label in {label for possible in undecided for label in possible} - {leader}:
        at_most = totals.get(label, 0) + sum(chance for possible, chance in undecided.items() if label in possible)
        if at_most > totals.get(leader, 0):
            rivals = some(sorted({rival for possible in undecided if label in possible for rival in possible}), 3)
            raise UndecidedError(
                f"the likeliest tokens could start any of {rivals}. "
                "Raise max_new_tokens, or give 'labels' that start differently"
            )


def _normalised(text: str) -> str:
    """Drops leading marks, case and separators, so that `card_lost` equals `Card lost`."""
    return re.sub(r"(?<=[^\W_])[_-]", " ", text.lstrip(" \t\n*_`\"'([:>=").casefold())


def _longer_labels(start: str, labels: Collection[str]) -> list[str]:
    return [label for label in labels if label != start and label.startswith(start)]


def _possible_labels(start: str, labels: Collection[str], whole: Collection[str]) -> tuple[str, ...]:
    """The labels that a reply with this start could be. A label that is listed `whole` is not spelt in pieces."""
    spelt = [label for label in labels if start.startswith(label) and not start[len(label) :][:1].isalnum()]
    begun = [label for label in _longer_labels(start, labels) if start and label not in whole]
    return *sorted(spelt, key=len)[-1:], *sorted(begun)
