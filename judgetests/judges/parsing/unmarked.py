"""Candidates with no marker: a label that opens or ends the reply, and mentions such as "I give it 4/5"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from judgetests.judges.parsing.candidate import Candidate, Rank
from judgetests.judges.parsing.labels import CANDIDATE_NOUN, DECORATION, NUMBER, Labels
from judgetests.judges.parsing.prose import CORRECTION, LOOK_AHEAD, OF_ANOTHER, Prose
from judgetests.judges.parsing.quotes import HIDDEN

_ARTICLE = r"(?: an?(?= \d))? "
_GIVE_IT = r"(?:give|rate|score|award|assign|grade) (?:it|this|the)(?: answer| response)?(?: as)?"
_DECLARED = re.compile(
    rf"\b(?:I {_GIVE_IT}|(?:my|final|overall) (?:score|rating|grade|verdict) is"
    rf"|overall,?(?= \d)|final score(?= \d)){_ARTICLE}",
    re.I,
)
_STATED = re.compile(
    rf"\b(?:(?:score|rating|grade|verdict|winner) (?:is|of)|(?:so|therefore|thus),? the answer is|{_GIVE_IT}"
    rf"|deserves|earns|merits|gets){_ARTICLE}",
    re.I,
)
_FRACTION = re.compile(rf"(?<![\w./,-]){NUMBER}(?= ?/ ?\d| out of \d)", re.I)
_NAMED_NUMBER = re.compile(r"^[-*# \t]*+[^\W\d][\w ]{0,40}\**:(?=[ *]*+\d)", re.M)
_NOTHING_OR_A_NAME = re.compile(rf"[^\w{HIDDEN}]*(?:[\w ]+\**:[^\w{HIDDEN}]*)?")

_PUNCTUATION = re.compile(r"[.,:;!)\]\u2014]| +[-\u2013\u2014(]")
_ENDS_A_HEADING = re.compile(r"[*_]*(?:[.:)!,](?!\d)| [-\u2013(]|[ \t]*(?:\n|\Z))")
_ANSWERED = re.compile(r":\W*(?:yes|no|true|false|none|not|\d)", re.I)


def opening(prose: Prose) -> Candidate | None:
    """A reply that is a label, or opens with one and a punctuation mark."""
    start = prose.after(0)
    text = start.lstrip("# ")
    if not (found := prose.labels.split(text)) or _is_two_scores(found[0], prose.labels):
        return None
    candidate = replace(prose.mention(0, len(start) - len(text)), opens_the_reply=True)
    if not re.search(r"\w", found[1]) and len(start) < LOOK_AHEAD:
        is_a_heading = prose.passage.cut_off and (CANDIDATE_NOUN.match(text.lstrip(DECORATION)) or ":" in found[1])
        return None if is_a_heading else replace(candidate, rank=Rank.LINE)
    rest_of_line = found[1].lstrip("*_`\"'").partition("\n")[0]
    if prose.visible.startswith(HIDDEN) or _heads_a_part(prose, found[0], rest_of_line):
        return None
    if not re.search(r"\w", rest_of_line):
        return replace(candidate, rank=Rank.LINE)
    return candidate if _PUNCTUATION.match(rest_of_line) else None


def declared(prose: Prose) -> Iterator[Candidate]:
    """A sentence such as "my final score is 2" is as strong as a line, so that it is not lost to an earlier draft."""
    for found in _DECLARED.finditer(prose.visible):
        candidate = prose.mention(found.start(), found.end())
        if candidate.readable and prose.is_asserted(found.start()):
            yield replace(candidate, rank=Rank.LINE)


def mentions(prose: Prose) -> Iterator[Candidate]:
    """Fractions and named numbers inside a sentence only cast doubt on the others."""
    for found in _STATED.finditer(prose.visible):
        if (candidate := prose.mention(found.start(), found.end())).readable:
            yield _in_its_sentence(prose, candidate, found.start(), asserted=prose.is_asserted(found.start()))
    yield from _last_line(prose)
    if not prose.labels.numeric:
        return
    for found in _FRACTION.finditer(prose.visible):
        if leading := prose.labels.leading(prose.after(found.start())):
            candidate = prose.mention(found.start(), found.start())
            stands_out = candidate.readable and _NOTHING_OR_A_NAME.fullmatch(prose.sentence_before(found.start()))
            asserted = bool(stands_out) and prose.is_asserted(found.start())
            candidate = replace(candidate, written=leading[0], readable=True)
            yield _in_its_sentence(prose, candidate, found.start(), asserted=asserted)
    for found in _NAMED_NUMBER.finditer(prose.visible):
        candidate = prose.mention(found.start(), found.end())
        if candidate.readable and not OF_ANOTHER.search(found[0]):
            is_the_whole_reply = found.start() == 0 and not re.search(r"[^\W\d]", prose.after(found.end()))
            yield replace(candidate, asserted=is_the_whole_reply)


def _in_its_sentence(prose: Prose, candidate: Candidate, position: int, *, asserted: bool) -> Candidate:
    corrects = CORRECTION.search(prose.sentence_before(position)) and prose.is_asserted(position)
    return replace(candidate, rank=Rank.LINE if corrects else Rank.MENTION, asserted=asserted)


def _last_line(prose: Prose) -> Iterator[Candidate]:
    before, _, line = prose.visible.rpartition("\n")
    found = prose.labels.split(line[:LOOK_AHEAD])
    is_alone = found and not re.search(r"\w", found[1]) and not _is_two_scores(found[0], prose.labels)
    if is_alone and before.rstrip().endswith((".", "!", f"\n{line}")):  # Some prompts ask for the label twice.
        yield prose.mention(len(before) + 1, len(before) + 1)


def _heads_a_part(prose: Prose, label: str, rest_of_line: str) -> bool:
    """As "1. It is accurate" heads a list, "Response A" a discussion, and "Correct: no" a checklist."""
    text, sign = prose.passage.text, rest_of_line.lstrip()[:1]
    is_named = CANDIDATE_NOUN.match(text.lstrip("# " + DECORATION)[:20])
    goes_on = prose.passage.cut_off or "\n" in text
    if text.startswith("#") or _ANSWERED.match(rest_of_line) or (is_named and (goes_on or sign != ".")):
        return True
    if (sign == ":" and goes_on) or (label, sign) in (("1", "."), ("1", ")"), ("I", ",")):
        return bool(re.search(r"\w", rest_of_line)) or sign == ":"
    starts = (part.end() for part in re.finditer(r"\n[-# ]*|[.!?] ", prose.visible))
    others = filter(None, (prose.labels.leading(prose.after(start)) for start in starts))
    # Below a score that stands alone, a numbered list gives its reasons.
    is_reasoned = prose.labels.numeric and not re.search(r"\w", rest_of_line)
    return any(
        other != label and _ENDS_A_HEADING.match(rest) and not (is_reasoned and re.match(r"[.)] \S", rest))
        for other, rest in others
    )


def _is_two_scores(written: str, labels: Labels) -> bool:
    """With no marker before it, 8,6 may be two scores as well as a decimal."""
    return "," in written and all(map(labels.is_on_the_scale, written.split(",")))
