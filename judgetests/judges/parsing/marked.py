"""Candidates after a marker: `Score: 4`, a heading with the value below it, or a table's row."""

import re
from collections.abc import Iterator
from dataclasses import replace

from judgetests.judges.parsing import markers
from judgetests.judges.parsing.candidate import Candidate, Rank
from judgetests.judges.parsing.prose import CORRECTION, LINE_START, OF_ANOTHER, Prose
from judgetests.judges.parsing.quotes import is_reported

_MARKED = re.compile(
    rf"(?<![^\W_])(?P<marker>{'|'.join(markers.ALL)})(?: is(?=:))?(?: ?\((?P<note>[^()\n]{{1,20}})\))?[*_ \t]*+"
    r"(?P<sign>[:=|]|(?=\n)|[-\u2013\u2014] )",
    re.I,
)
_LIST_BELOW = re.compile(r"[*_ \t]*\n\s*1[.)] \S")
_UNDER_A_FINAL_HEADING = re.compile(rf"(?m)^[#*_ ]*(?:{'|'.join(markers.FINAL)})(?: \w+)?[*_: ]*\n[\W_]*\Z", re.I)
_LAST_WORD = re.compile(r"\b(?:final|overall|my)\b", re.I)


def marked_candidates(prose: Prose) -> Iterator[Candidate]:
    for found in _MARKED.finditer(prose.visible):
        marker, following = found["marker"].lower(), prose.after(found.end())
        start = LINE_START.fullmatch(prose.line_before(found.start()))
        candidate = prose.mention(found.start() - len(start["words"] if start else ""), found.end())
        if not candidate.readable and re.fullmatch(r"[\d.]+ ?/ ?\d+", found["note"] or ""):  # As in Overall (3/5).
            candidate = prose.mention(found.start(), *found.span("note"))
        noted_top = re.findall(r"\d+(?:\.\d+)?", found["note"] or "")[-1:]  # As in Score (1-10).
        if _LIST_BELOW.match(following) or any(map(prose.labels.ends_elsewhere, noted_top)):
            candidate = replace(candidate, readable=False)
        if found["sign"] in (":", "="):
            counts = candidate.readable or markers.announces_a_verdict(marker, following, prose.labels)
        else:
            counts = bool(start) and candidate.readable
        if counts:
            yield _ranked(prose, candidate, marker, found)


def _ranked(prose: Prose, candidate: Candidate, marker: str, found: re.Match[str]) -> Candidate:
    position = found.start()
    line, sentence = prose.line_before(position), prose.sentence_before(position)
    if is_reported(prose.visible, position - len(sentence)) or is_reported(prose.visible, position):
        return replace(candidate, asserted=False)
    start = LINE_START.fullmatch(sentence)
    qualifiers = set(re.findall(r"[^\W_]+", start["words"].lower())) - markers.PLAIN if start else None
    is_the_whole = qualifiers is not None and qualifiers <= set(markers.FINAL)
    if is_the_whole:
        candidate = replace(candidate, opens_the_reply=position == len(line) and sentence == line)
    if marker == "answer":  # Judges restate the item's answer, or work out their own, in just this way.
        is_last = qualifiers == {"final"} and "\n" not in prose.after(found.end()).strip()
        return replace(candidate, rank=Rank.PERHAPS_QUOTED if is_last else Rank.MENTION, asserted=is_the_whole)
    if is_the_whole:
        is_final = qualifiers or marker == "overall" or _UNDER_A_FINAL_HEADING.search(prose.before(position))
        return replace(candidate, rank=Rank.EXPLICIT if is_final and sentence == line else Rank.LINE)
    if (CORRECTION.search(sentence) or _LAST_WORD.search(sentence)) and not OF_ANOTHER.search(sentence):
        return replace(candidate, rank=Rank.LINE, asserted=prose.is_asserted(position))
    return replace(candidate, asserted=marker not in markers.LOOSE and prose.is_asserted(position))
