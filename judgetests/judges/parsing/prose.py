"""Candidates in the judge's own words. Each form of verdict has its own small pattern."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from judgetests.judges.parsing import markers
from judgetests.judges.parsing.candidate import Candidate, Rank
from judgetests.judges.parsing.labels import DECORATION, NUMBER, Labels
from judgetests.judges.parsing.quotes import HIDDEN, LOOK_BACK, Passage, is_reported
from judgetests.suite.scale import label_key

_LOOK_AHEAD = 200
_MARKER = "|".join(markers.ALL)

_BRACKETS = re.compile(r"\[\[([^\[\]\n]{1,40})\]\]")
_TAG = re.compile(rf"<((?:final_|overall_)?({_MARKER}))>([^<]*+)(?:</\1>|\Z)", re.I)
_RESULT = re.compile(r"\[RESULT\]:?", re.I)
_BOXED = re.compile(r"\\boxed\{(?:\\text\w*\{)?")
_MARKED = re.compile(
    rf"(?<![^\W_])({_MARKER})(?: ?\(([^()\n]{{1,20}})\))?[*_ \t]*+([:=|]|(?=\n)|[-\u2013\u2014] )", re.I
)
_OVERALL = re.compile(r"\b(?:overall|final score),? (?=\d)", re.I)
_STATED = re.compile(
    r"\b(?:(?:score|rating|grade|verdict|winner) (?:is|of)(?: an?(?= \d))?"
    r"|(?:give|rate|score|award|assign|grade) (?:it|this|the)(?: answer| response)?(?: as)?(?: an?(?= \d))?"
    r"|(?:deserves|earns|merits|gets)(?: an?(?= \d))?) ",
    re.I,
)
_FRACTION = re.compile(rf"(?<![\w./,-]){NUMBER}(?= ?/ ?\d| out of \d)", re.I)
_NAMED_NUMBER = re.compile(r"^[-*# \t]*+[^\W\d][\w ]{0,40}\**:(?=[ *]*+\d)", re.M)

_LINE_START = re.compile(
    rf"[^\w{HIDDEN}]*+(?:<\w++>|_++)?(?:\d{{1,2}}[.)] [\W_]*+)?(?P<words>(?:[^\W_]++[ _-]){{0,3}})\**"
)
_SENTENCE_END = re.compile(r"[.!?][*_]* |</\w+>")
_CLAUSE_START = re.compile(r"\b(?:so|but|therefore|thus|hence)\b|[;\u2014]|, (?=I\b)", re.I)
_CONDITION = re.compile(r"\b(?:if|unless|otherwise)\b|^\W*(?:with|without|had)\b.*(?:would|['\u2019]d)\b", re.I)
_HEDGE = re.compile(
    r"\b(?:not|never|no|than|could|might|should|to (?:earn|get|be|give|merit)|(?<!I )would|for an?)\b|n['\u2019]t", re.I
)
_OF_ANOTHER = re.compile(
    r"\w['\u2019]s |\b(?:its|their|reference|confidence|certainty|max|maximum|min|minimum|sub|example|expected|previous"
    r"|initial|draft|perfect|full)\b",
    re.I,
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:actually|wait|reflection|correction|revised|corrected|updated|adjusted|final|overall|my)\b|\bno,", re.I
)
_OWN = {"my", "the", "our", "judge", "quality", "numeric", "numerical"}


def prose_candidates(passage: Passage, labels: Labels) -> list[Candidate]:
    own, fenced = _Prose(passage, passage.own, labels), _Prose(passage, passage.fenced, labels)
    found = [*own.explicit(), *own.marked()]
    if passage.fenced.strip():
        in_fence = (*fenced.explicit(), *fenced.marked())
        found += [replace(one, rank=Rank.PERHAPS_QUOTED) if one.rank > Rank.MENTION else one for one in in_fence]
    opening = own.opening()
    if all(candidate.rank <= Rank.MENTION for candidate in found):
        found += [*own.mentions(), *own.last_line()]
    if opening:  # "2, since it is no 5/5" is not in doubt.
        return [opening, *(candidate for candidate in found if candidate.asserted)]
    return found


@dataclass(frozen=True)
class _Prose:
    passage: Passage
    visible: str
    """Markers are sought here. Values are read from the whole text, since a judge may put its own in quotes."""
    labels: Labels

    def explicit(self) -> Iterator[Candidate]:
        for found in _BRACKETS.finditer(self.visible):
            yield self._delimited(found, *found.span(1))
        for found in _TAG.finditer(self.visible):
            inside = self.passage.text[found.start(3) : found.end(3)].strip()[:_LOOK_AHEAD]
            candidate = self._delimited(found, *found.span(3))
            if candidate.readable or markers.announces_a_verdict(found[2].lower(), inside, self.labels):
                yield candidate
        for found in _RESULT.finditer(self.visible):
            yield self._delimited(found, found.end(), None)
        for found in _BOXED.finditer(self.visible):
            # A judge of mathematics repeats the item's boxed answer, so only one that ends the reply counts.
            if re.fullmatch(r"[^{}]{1,20}[\W_]*", self._after(found.end())):
                candidate = self._delimited(found, found.end(), None)
                yield replace(candidate, rank=min(candidate.rank, Rank.LINE))

    def marked(self) -> Iterator[Candidate]:
        """`Score: 4`, a heading with the value below it, or a table's row."""
        for found in _MARKED.finditer(self.visible):
            marker, note, sign = found[1].lower(), found[2] or "", found[3]
            line = self._line_before(found.start())
            start = _LINE_START.fullmatch(line)
            candidate = self._at(found.start() - len(start["words"] if start else ""), found.end())
            following = self._after(found.end())
            if sign not in (":", "="):
                if not (start and candidate.readable) or self._is_a_list(following):
                    continue
            elif self._is_a_list(following) or self._is_another_scale(note):
                candidate = replace(candidate, readable=False)
            if candidate.readable or markers.announces_a_verdict(marker, following, self.labels):
                yield self._ranked(candidate, marker, found.start(), line)
        for found in _OVERALL.finditer(self.visible):
            candidate = self._at(found.start(), found.end())
            if candidate.readable and self._is_asserted(found.start()):
                yield replace(candidate, rank=Rank.LINE)

    def opening(self) -> Candidate | None:
        """A reply that is a label, or opens with one and a punctuation mark."""
        text = self._after(0).lstrip("# ")
        if not (found := self.labels.split(text)) or self._is_two_scores(found[0]):
            return None
        rest_of_line = found[1].lstrip("*_`\"'").partition("\n")[0]
        candidate = self._at(0, len(self._after(0)) - len(text))
        if not re.search(r"\w", rest_of_line):
            only_quoted = self.visible.startswith(HIDDEN) and len(self.passage.text.split()) > 1
            return replace(candidate, rank=Rank.MENTION if only_quoted else Rank.LINE, opens_the_reply=True)
        if self.visible.startswith(HIDDEN) or not re.match(r"[.,:;!)\]\u2014]| +[-\u2013\u2014(]", rest_of_line):
            return None
        return None if self._heads_a_part(found[0], rest_of_line) else replace(candidate, opens_the_reply=True)

    def last_line(self) -> Iterator[Candidate]:
        before, _, line = self.visible.rpartition("\n")
        found = self.labels.split(line[:_LOOK_AHEAD])
        is_alone = found and not re.search(r"\w", found[1]) and not self._is_two_scores(found[0])
        if is_alone and before.rstrip().endswith((".", "!")):
            yield self._at(len(before) + 1, len(before) + 1)

    def mentions(self) -> Iterator[Candidate]:
        """As in "I give it a 4". Other fractions and named numbers only cast doubt on those."""
        for found in _STATED.finditer(self.visible):
            if (candidate := self._at(found.start(), found.end())).readable:
                yield replace(candidate, asserted=self._is_asserted(found.start()))
        if not self.labels.numeric:
            return
        for found in _FRACTION.finditer(self.visible):
            candidate, sentence = self._at(found.start(), found.start()), self._sentence_before(found.start())
            stands_out = re.fullmatch(r"[\W_]*(?:[\w ]+\**:[\W_]*)?", sentence) and HIDDEN not in sentence
            asserted = bool(stands_out) and candidate.readable and self._is_asserted(found.start())
            if leading := self.labels.leading(self._after(found.start())):
                yield replace(candidate, written=leading[0], readable=True, asserted=asserted)
        for found in _NAMED_NUMBER.finditer(self.visible):
            candidate = self._at(found.start(), found.end())
            if candidate.readable and not _OF_ANOTHER.search(found[0]):
                yield replace(candidate, asserted=False)

    def _ranked(self, candidate: Candidate, marker: str, position: int, line: str) -> Candidate:
        sentence = self._sentence_before(position)
        if is_reported(self.visible, position - len(sentence)) or is_reported(self.visible, position):
            return replace(candidate, asserted=False)
        start = _LINE_START.fullmatch(sentence)
        words = set(re.findall(r"[^\W_]+", start["words"].lower())) - _OWN if start else {"others"}
        opens = position == len(line) and sentence == line
        if marker == "answer":  # Judges restate the item's answer in just this way.
            rank = Rank.LINE if words == {"final"} else Rank.MENTION
            return replace(candidate, rank=rank, asserted=words <= {"final"}, opens_the_reply=opens and not words)
        if words <= set(markers.FINAL):
            final = bool(words) or marker == "overall"
            return replace(
                candidate, rank=Rank.EXPLICIT if final and sentence == line else Rank.LINE, opens_the_reply=opens
            )
        if _SECOND_THOUGHT.search(sentence) and not _OF_ANOTHER.search(sentence):
            return replace(candidate, rank=Rank.LINE, asserted=self._is_asserted(position))
        return replace(candidate, asserted=marker not in markers.LOOSE and self._is_asserted(position))

    def _delimited(self, found: re.Match[str], start: int, end: int | None) -> Candidate:
        candidate = self._at(found.start(), start, end)
        if is_reported(self.visible, found.start()):
            return replace(candidate, asserted=False)
        return replace(candidate, rank=Rank.EXPLICIT)

    def _at(self, marker_start: int, start: int, end: int | None = None) -> Candidate:
        """A mention of whatever stands at `start`."""
        text = self.passage.text
        following = self._after(start) if end is None else text[start:end].strip()[:_LOOK_AHEAD]
        found = self.labels.split(following)
        in_its_place = following.lstrip(DECORATION).partition("\n")[0][:30]
        source = (text[marker_start:start] + following[: len(following) - len(found[1] if found else "")])[:60]
        if not found:
            return Candidate(Rank.MENTION, in_its_place, source, readable=False)
        at_the_cut = self.passage.cut_off and (len(text) - start < _LOOK_AHEAD if end is None else end == len(text))
        return Candidate(Rank.MENTION, found[0], source, could_go_on=at_the_cut and self.labels.could_go_on(*found))

    def _after(self, position: int) -> str:
        return self.passage.text[position : position + _LOOK_AHEAD]

    def _line_before(self, position: int) -> str:
        start = max(position - LOOK_BACK, 0)
        return ("x " * 4 * (start > 0) + self.visible[start:position]).rpartition("\n")[2]

    def _sentence_before(self, position: int) -> str:
        line = self._line_before(position)
        return line if _LINE_START.fullmatch(line) else _SENTENCE_END.split(line)[-1]

    def _is_asserted(self, position: int) -> bool:
        """Whether the judge gives this as its verdict, and not as another's or as what might have been."""
        sentence = self._sentence_before(position)
        clause = _CLAUSE_START.split(sentence)[-1]
        after = re.split(r"\.\s|\n", self._after(position), maxsplit=1)[0]
        conditional = re.search(r"\b(?:if|unless|would|needs?|requires?|means)\b", after, re.I)
        return not (conditional or _CONDITION.search(sentence) or _HEDGE.search(clause) or _OF_ANOTHER.search(clause))

    def _heads_a_part(self, label: str, rest_of_line: str) -> bool:
        """As "1. It is accurate" heads a list, "A: too short" a discussion and "Correct: no" a checklist."""
        text, sign = self.passage.text, rest_of_line.lstrip()[0]
        answered = re.match(r":\W*(?:yes|no|true|false|none|not|\d)", rest_of_line, re.I)
        may_be_first = (label == "1" and sign in ".)") or sign == ":"
        if answered or (may_be_first and (self.passage.cut_off or "\n" in text)):
            return True
        for part in re.finditer(r"\n|[.!?] ", self.visible):
            other = self.labels.leading(self._after(part.end()))
            if other and other[0] != label and re.match(r"[*_]*(?:[.:)!,](?!\d)| [-\u2013(]|\Z)", other[1]):
                return True
        return False

    def _is_a_list(self, following: str) -> bool:
        return bool(re.match(r"[*_ \t]*\n\s*1[.)] \S", following))

    def _is_another_scale(self, note: str) -> bool:
        """As in `Score (1-10): 4`, on a scale that ends at 5."""
        numbers = re.findall(r"\d+(?:\.\d+)?", note)
        return bool(numbers and self.labels.ends and float(numbers[-1]) != self.labels.ends[1])

    def _is_two_scores(self, written: str) -> bool:
        """With no marker before it, 8,6 may be two scores as well as a decimal."""
        if "," not in written or not (ends := self.labels.ends):
            return False
        return all(
            isinstance(key := label_key(half), float) and ends[0] <= key <= ends[1] for half in written.split(",")
        )
