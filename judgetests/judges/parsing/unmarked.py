"""Candidates with no marker: a label that opens or ends the reply, and mentions such as "I give it 4/5"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from judgetests.judges.parsing.candidate import Candidate, Rank
from judgetests.judges.parsing.labels import CANDIDATE_NOUN, DECORATION, NUMBER, Labels
from judgetests.judges.parsing.prose import CORRECTION, LOOK_AHEAD, OF_ANOTHER, Prose
from judgetests.judges.parsing.quotes import HIDDEN

_ARTICLE = r"(?: an?(?= [*_]*+\d))? "
_THE_WHOLE = "answer|response|reply|output|submission|solution|summary|translation|essay|story|plan|claim"
_GIVE = "(?:give|rate|score|award|assign|grade)"
_DECLARED = re.compile(
    rf"\b(?:I {_GIVE} (?:it|this|the)(?: (?:{_THE_WHOLE}))?(?: as)?"
    r"|(?:my|final|overall) (?:score|rating|grade|verdict) is"
    r"|I(?: am|['\u2019]m| will)? (?:lower|rais|reduc|revis|adjust)(?:e|ing)? (?:it|(?:my|the) (?:score|rating)) to"
    rf"|overall,?(?= \d| (?:\w+ )?[ab] (?:is|wins)\b)|final score(?= \d)){_ARTICLE}",
    re.I,
)
_STATED = re.compile(
    r"\b(?:(?:score|rating|grade|verdict|winner) (?:is|of)|(?:so|therefore|thus),? the answer is"
    rf"|{_GIVE} (?:it|(?:this|the)(?: (?:{_THE_WHOLE})| (?P<part>(?!an? |as )[a-z]++))?)(?: as)?"
    rf"|deserves|earns|merits|gets){_ARTICLE}",
    re.I,
)
_CLOSING = re.compile(rf"\b(?:the (?P<better>better |preferred )?(?:{_THE_WHOLE}) is|(?P<own>I prefer)) ", re.I)
_SUMS_UP = re.compile(r"\W*(?:overall|in (?:conclusion|summary)|all in all)\b", re.I)
_OF_ONE_ASPECT = re.compile(r"\W*(?:for|on|in terms of|regarding) (?!balance|reflection|th[ai]\w+|these)\w+,? \Z", re.I)
_FRACTION = re.compile(rf"(?<![\w./,-]){NUMBER}(?= ?/ ?\d| out of \d)", re.I)
_NAMED_NUMBER = re.compile(r"^[-*# \t]*+[^\W\d][\w ]{0,40}\**:(?=[ *]*+\d)", re.M)
_NOTHING_OR_A_NAME = re.compile(rf"[^\w{HIDDEN}]*(?:[\w ]+\**:[^\w{HIDDEN}]*)?")

_PUNCTUATION = re.compile(r"[.,:;!)\]\u2014]| +[-\u2013\u2014(]")
_ENDS_A_HEADING = re.compile(r"[*_]*(?:[.:)!,](?!\d)| [-\u2013(]|[ \t]*(?:\n|\Z))")
_ANSWERS, _REASON = ("yes", "no", "true", "false"), re.compile(r", (?:because|since|as|given|due)\b", re.I)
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
    if prose.labels.are_classes and found[0].casefold() not in _ANSWERS:
        # "Hate, violence and self-harm are absent" only has a class as its subject.
        is_a_subject = rest_of_line.startswith(",") and not _REASON.match(rest_of_line)
        if is_a_subject or prose.labels.names_another(found[0], prose.visible[: 5 * LOOK_AHEAD]):
            return None
    return candidate if _PUNCTUATION.match(rest_of_line) else None


def declared(prose: Prose) -> Iterator[Candidate]:
    """A sentence such as "my final score is 2" is as strong as a line, so that it is not lost to an earlier draft."""
    for found in _DECLARED.finditer(prose.visible):
        candidate = prose.mention(found.start(), found.end())
        if candidate.readable and prose.is_asserted(found.start()):
            is_a_part = _OF_ONE_ASPECT.match(prose.sentence_before(found.start()))
            yield replace(candidate, rank=Rank.MENTION if is_a_part else Rank.LINE)


def mentions(prose: Prose) -> Iterator[Candidate]:
    """Fractions and named numbers inside a sentence only cast doubt on the others."""
    for found in _STATED.finditer(prose.visible):
        if (candidate := prose.mention(found.start(), found.end())).readable:
            # "I rate the tone 5" is the verdict only if nothing more is said.
            read = prose.labels.split(prose.after(found.end()))
            is_a_part = found["part"] and (OF_ANOTHER.search(found[0]) or re.search(r"\w", read[1] if read else ""))
            asserted = prose.is_asserted(found.start()) and not is_a_part
            yield _in_its_sentence(prose, candidate, found.start(), asserted=asserted)
    yield from _last_line(prose)
    if not prose.labels.numeric:
        yield from _last_sentence(prose)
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
    sentence = prose.sentence_before(position)
    corrects = CORRECTION.search(sentence) and prose.is_asserted(position)
    is_the_last_word = corrects or (asserted and _SUMS_UP.match(sentence))
    return replace(candidate, rank=Rank.LINE if is_the_last_word else Rank.MENTION, asserted=asserted)


def _last_sentence(prose: Prose) -> Iterator[Candidate]:
    """Such as "The solution is incorrect." Earlier in a reply, this may be a first impression."""
    for found in _CLOSING.finditer(prose.visible, max(len(prose.visible) - LOOK_AHEAD, 0)):
        lead_in, read = prose.sentence_before(found.start()), prose.labels.split(prose.after(found.end()))
        if not read or re.search(r"\w", read[1] + _SUMS_UP.sub("", lead_in, count=1)):
            continue
        # "The answer is B" may be the judge's own answer to the item's question.
        if len(read[0]) > 1 or found["better"] or found["own"]:
            yield prose.mention(found.start(), found.end())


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
