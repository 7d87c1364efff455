"""Finds the verdict in a reply's text. It gives what was written, and the scale gives that its meaning.

A reply has one verdict or none. Thinking is removed, quotations are hidden, and claims are collected from the
rest. The strongest of them must agree. Every step takes time in proportion to the text's length.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from judgetests.base.wording import excerpt, some
from judgetests.judges.parsing.claims import Claim, Rank
from judgetests.judges.parsing.json_verdicts import json_claims
from judgetests.judges.parsing.labels import Labels
from judgetests.judges.parsing.prose import prose_claims
from judgetests.judges.parsing.quotes import split_quotations
from judgetests.judges.parsing.thinking import without_thinking
from judgetests.tasks.scale import label_key

__all__ = ["ADVICE", "CUT_OFF", "Found", "Labels", "find_verdict", "without_thinking"]

CUT_OFF = ": it was cut off, so raise max_new_tokens"
ADVICE = "Say where the verdict is with 'pattern' or 'field'"


@dataclass(frozen=True, slots=True)
class Found:
    written: str | None = None
    problem: str | None = None
    """Why there is no verdict."""


@lru_cache(1024)  # Short replies repeat.
def find_verdict(
    reply: str, labels: Labels, *, cut_off: bool = False, pattern: str | None = None, field: str | None = None
) -> Found:
    text = without_thinking(reply, cut_off=cut_off).strip()
    if pattern:
        found = _last_match(pattern, text, labels, cut_off)
    elif text in labels.words and not (field or cut_off):
        found = Found(text)
    else:
        found = _strongest(_claims(text, labels, cut_off, field), cut_off)
    place = f" under '{field}'" if field and not pattern else ""
    return found or Found(problem=f"the reply holds no verdict{place}{CUT_OFF if cut_off else ''}")


def _last_match(pattern: str, text: str, labels: Labels, cut_off: bool) -> Found | None:
    matches = list(re.finditer(pattern, text))
    if not matches:
        return None
    last = matches[-1]
    group = next((number for number, part in enumerate(last.groups(), 1) if part is not None), 0)
    if cut_off:  # Unless it opens the reply or is explicit, it may be a draft that a later match would replace.
        explicit = [found.written for found in _claims(text, labels, cut_off, None) if found.rank == Rank.EXPLICIT]
        is_a_draft = last.start() > 0 and label_key(last[group]) not in map(label_key, explicit)
        if is_a_draft or labels.could_go_on(last[group], text[last.end(group) :]):
            return None
    return Found(last[group])


def _claims(text: str, labels: Labels, cut_off: bool, field: str | None) -> list[Claim]:
    passage = split_quotations(text, cut_off=cut_off)
    in_prose = [] if field or not passage.unquoted else prose_claims(passage, labels)
    return [*json_claims(passage, labels, field), *in_prose]


def _strongest(claims: list[Claim], cut_off: bool) -> Found | None:
    if any(claim.rank == Rank.PERHAPS_QUOTED for claim in claims):
        claims = [claim for claim in claims if claim.is_given or claim.rank > Rank.MENTION]
    rank = max((claim.rank for claim in claims), default=None)
    ranks = (rank,) if rank == Rank.EXPLICIT else (rank, Rank.PERHAPS_QUOTED)
    strongest = [claim for claim in claims if claim.rank in ranks]
    given = [claim for claim in strongest if claim.is_given]
    if not given or (cut_off and not any(claim.written and claim.survives_a_cut for claim in given)):
        return None
    verdicts = {label_key(claim.written) for claim in strongest}
    if len(verdicts) == 1 and given[0].written is not None:
        return Found(given[0].written)
    shown = some(list(dict.fromkeys(excerpt(" ".join(claim.source.split()), 40) for claim in strongest)), 4)
    if len(verdicts) > 1:
        return Found(problem=f"the reply has more than one verdict ({shown}). {ADVICE}")
    return Found(problem=f"the verdict {shown} cannot be read. {ADVICE}")
