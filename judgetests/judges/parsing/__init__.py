"""Finds the verdict in a reply's text. It gives what was written, and the scale gives that its meaning.

A reply has one verdict or none. Thinking is removed, candidates are collected from what the judge says in its own
voice, and the strongest of them must agree. Every step takes time in proportion to the text's length.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from judgetests.base.wording import excerpt, some
from judgetests.judges.parsing import unmarked
from judgetests.judges.parsing.candidate import Candidate, Rank
from judgetests.judges.parsing.delimited import delimited_candidates
from judgetests.judges.parsing.json_verdicts import field_candidates, json_candidates
from judgetests.judges.parsing.labels import Labels, plain_text
from judgetests.judges.parsing.marked import marked_candidates
from judgetests.judges.parsing.prose import Prose
from judgetests.judges.parsing.quotes import Passage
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
    if not (pattern or field or cut_off) and text in labels.words:  # Whatever signs a class has in its name.
        return Found(text)
    if not pattern:
        candidates = _candidates(text, labels, cut_off, field)
        if field and not candidates:
            return Found(problem=f"the reply holds no verdict under '{field}'{CUT_OFF if cut_off else ''}")
        return _strongest(candidates, cut_off)
    if not (matches := list(re.finditer(pattern, text))):
        return _no_verdict(cut_off)
    last = matches[-1]
    group = next((number for number, part in enumerate(last.groups(), 1) if part is not None), 0)
    written = last[group]
    if cut_off:
        # Any match but one that opens the reply, or that is explicit, may be a draft that a later one would replace.
        stands = last.start() == 0 or any(
            candidate.rank == Rank.EXPLICIT and label_key(candidate.written) == label_key(written)
            for candidate in _candidates(text, labels, cut_off, None)
        )
        if not stands or labels.could_go_on(written, text[last.end(group) :]):
            return _no_verdict(cut_off)
    return Found(written)


def _candidates(text: str, labels: Labels, cut_off: bool, field: str | None) -> list[Candidate]:
    passage = Passage.of(plain_text(text), cut_off=cut_off)
    if field:
        return list(field_candidates(passage, labels, field))
    found = list(json_candidates(passage, labels))
    if passage.own:
        found += _prose_candidates(passage, labels)
    ranks = {candidate.rank for candidate in found if candidate.asserted}
    level = Rank.MENTION if Rank.MENTION in ranks and Rank.LINE not in ranks else Rank.LINE
    return [replace(one, rank=level) if one.rank == Rank.PERHAPS_QUOTED else one for one in found]


def _prose_candidates(passage: Passage, labels: Labels) -> list[Candidate]:
    own = Prose(passage, passage.own, labels)
    found = [*delimited_candidates(own), *marked_candidates(own)]
    if passage.fenced.strip():
        fenced = Prose(passage, passage.fenced, labels)
        in_fence = (*delimited_candidates(fenced), *marked_candidates(fenced))
        found += [replace(one, rank=Rank.PERHAPS_QUOTED) if one.rank > Rank.MENTION else one for one in in_fence]
    if any(candidate.rank == Rank.EXPLICIT for candidate in found):
        return found
    found += [*unmarked.declared(own), *unmarked.mentions(own)]
    if opening := unmarked.opening(own):  # "2, since it is no 5/5" is not in doubt.
        return [opening, *(one for one in found if one.asserted or one.rank > Rank.MENTION)]
    return found


def _strongest(candidates: Sequence[Candidate], cut_off: bool) -> Found:
    rank = max((candidate.rank for candidate in candidates), default=None)
    strongest = [candidate for candidate in candidates if candidate.rank == rank]
    if not any(candidate.asserted for candidate in strongest):
        return _no_verdict(cut_off)
    if cut_off and not any(candidate.survives_a_cut for candidate in strongest):
        return _no_verdict(cut_off)
    if len({label_key(candidate.written) for candidate in strongest}) > 1:
        return Found(problem=f"the reply has more than one verdict ({_shown(strongest)}). {ADVICE}")
    if unreadable := [candidate for candidate in strongest if not candidate.readable]:
        others = [candidate for candidate in candidates if candidate.rank != rank]
        weaker = f", and it outranks {_shown(others)}" if others else ""
        return Found(problem=f"the verdict {_shown(unreadable)} cannot be read{weaker}. {ADVICE}")
    return Found(strongest[0].written)


def _no_verdict(cut_off: bool) -> Found:
    return Found(problem=f"the reply holds no verdict{CUT_OFF if cut_off else ''}")


def _shown(candidates: Sequence[Candidate]) -> str:
    return some(list(dict.fromkeys(excerpt(" ".join(candidate.source.split()), 40) for candidate in candidates)), 4)
