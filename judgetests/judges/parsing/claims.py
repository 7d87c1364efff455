"""What in a reply may be its verdict, and how strong a claim its sentence gives it."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import takewhile

from judgetests.judges.parsing import vocabulary
from judgetests.judges.parsing.labels import Label, Labels
from judgetests.judges.parsing.quotes import WINDOW, Passage, is_reported
from judgetests.judges.parsing.vocabulary import SENTENCE_BREAK, first_sentence, words_in

_SCALE_TOP = re.compile(r"(?:scale of |scale from |\()(?:\d+ ?(?:to|-) ?|out of )(\d+)|\d(?: to |-)(\d+) scale", re.I)
_CLAUSE_BREAK = re.compile(r"\b(?:so|but|therefore|thus|hence|I would|I'd)\b|[;\u2014]|, (?=I\b|\W*\Z)", re.I)


class Rank(IntEnum):
    """The rows of the table in docs/replies.md, weakest first."""

    PERHAPS_QUOTED = 0
    """Such as a code fence, which may hold the item. It ties with a statement or a mention, and outranks neither."""
    MENTION = 1
    STATEMENT = 2
    EXPLICIT = 3


@dataclass(frozen=True, slots=True)
class Claim:
    rank: Rank
    written: str | None
    """The label or number, or None where something else stands in its place."""
    source: str
    """The words around it, for a message."""
    is_given: bool = True
    """A score that the judge did not give, as in "to earn 5/5", can contradict a verdict but cannot be one."""
    survives_a_cut: bool = False
    """Whether it stands though the reply was cut off: it opens the reply or is explicit, and was written in full."""


class Place:
    """A form such as `Score:` opens at `start`, and its value at `value_start`. Some forms close the value too."""

    def __init__(self, passage: Passage, labels: Labels, start: int, value_start: int, value_end: int | None = None):
        self.passage, self.labels, self.start, self.value_end = passage, labels, start, value_end
        self.before = passage.unquoted[max(start - WINDOW, 0) : start]
        self.lead_in = SENTENCE_BREAK.split(self.before)[-1]  # The sentence up to the form.
        self.lead_in_words = words_in(self.lead_in)
        self.form = passage.text[start:value_start]
        self.following = passage.text[value_start : value_start + WINDOW]
        self.label = self._read(self.following if value_end is None else self.following[: value_end - value_start])

    @cached_property
    def is_given(self) -> bool:
        """Whether the judge gives this as its verdict, and not as another's or as what might have been."""
        rest = takewhile(lambda word: word not in ("because", "since", "as"), words_in(first_sentence(self.following)))
        is_conditional = (vocabulary.CONDITIONS | {"needs", "requires", "means"}) & {*self.lead_in_words, *rest}
        is_imagined = self.lead_in_words[:1] in (["with"], ["without"], ["had"]) and "would" in self.lead_in_words
        clause = words_in(_CLAUSE_BREAK.split(self.lead_in)[-1])
        is_in_doubt = (vocabulary.DENIALS | vocabulary.HEDGES) & set(clause)
        is_anothers = _names_an_owner(clause + words_in(self.form)) or is_reported(self.passage.unquoted, self.start)
        return not (is_conditional or is_imagined or is_in_doubt or is_anothers)

    def is_about_an_aspect(self) -> bool:
        """As in "For tone, I give it a 5", but not "For these reasons"."""
        words = self.lead_in_words[:4]
        has_a_topic = words[:1] in (["for"], ["on"], ["regarding"]) or words[:2] == ["in", "terms"]
        return has_a_topic and vocabulary.NOT_ASPECTS.isdisjoint(words)

    def mention(self) -> Claim:
        """A mention counts as a statement where the judge speaks as "I", or claims the last word."""
        words = self.lead_in_words + words_in(self.form)
        is_first_person = self.is_given and "i" in self.lead_in_words[-3:]
        is_stressed = is_first_person or vocabulary.LAST_WORD & set(words) or "no," in self.lead_in
        is_a_statement = is_stressed and not (_names_an_owner(words) or self.is_about_an_aspect())
        return self.claim(Rank.STATEMENT if is_a_statement else Rank.MENTION, is_given=self.is_given)

    def claim(self, rank: Rank, *, is_given: bool = True) -> Claim:
        passage, label = self.passage, self.label
        is_at_the_cut = passage.cut_off and len(self.following) < WINDOW and self.value_end in (None, len(passage.text))
        is_whole = not (label and is_at_the_cut and self.labels.could_go_on(label.written, label.rest))
        opens_the_reply = self.start < WINDOW and vocabulary.QUALIFIERS.issuperset(words_in(self.before))
        return Claim(
            Rank.PERHAPS_QUOTED if self.start >= passage.last_fence and rank > Rank.MENTION else rank,
            label.written if label else None,
            self.lead_in[-30:] + self.form + first_sentence(self.following.lstrip("\n")),
            is_given,
            survives_a_cut=is_whole and (rank == Rank.EXPLICIT or opens_the_reply),
        )

    def _read(self, value: str) -> Label | None:
        """None if the sentence says that the value is on another scale, before it or after a closing mark."""
        top = _SCALE_TOP.search(self.lead_in + self.form)
        if top and self.labels.ends_elsewhere(top[1] or top[2]):
            return None
        return self.labels.read(value) if self.value_end is None or self.labels.leading(self.following) else None


def _names_an_owner(words: list[str]) -> bool:
    """As in "the student's answer" and "the maximum score"."""
    return any(word in vocabulary.OTHER_OWNERS or word.endswith("'s") for word in set(words) - {"it's", "here's"})
