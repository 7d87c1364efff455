"""Reads one label or number, at a place where a verdict is expected."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from typing import NamedTuple

from judgetests.judges.parsing import vocabulary
from judgetests.judges.parsing.quotes import plain_text
from judgetests.judges.parsing.vocabulary import first_sentence, words_in
from judgetests.tasks.scale import label_key

OPENING_MARKS = " \t\n*_`\"'([{$\u201c\u2018"
CLOSING_MARKS = "*_`\"')]}$\u201d\u2019"
_EMOJI = re.compile(r"^[\u2600-\u27bf\u2b50\U0001f000-\U0001faff\ufe0f *]+")

NUMBER = r"[-+]?(?:\d++(?:[.,]\d++)?|\.\d++)(?:e[-+]?\d++)?"
_UNIT = r"(?:\** ?(?:points?|stars?|pts)\b)?"
_OUT_OF = rf"[*_\])]* *\(?(?:/|(?:out )?of|on a scale (?:of|from) \d+ ?(?:to|-)|max(?:imum)?:?) *\**(?P<top>{NUMBER})"
_SCORE = re.compile(rf"(?![1-9]\d{{0,2}},\d{{3}})(?P<number>{NUMBER})(?P<percent>%)?{_UNIT}(?:{_OUT_OF})?{_UNIT}", re.I)
_COMPARISON = re.compile(r"([ab]) ?(>>?|<<?|=) ?(?!\1)([ab])\b", re.I)

# A label that other words follow may be just the start of a sentence: "no idea", "a close call", "3 facts are wrong".
_STANDS_ALONE = re.compile(
    rf"""[ \t]*+ (?: \Z | [\n!;|(\[] | [,:](?!\d) | \.(?!\d|\w\.) | </ | (?!\u2013)[^\x00-\x7f\w] )
    | \ ++ (?: [-\u2013](?!\w) | (?:{"|".join(vocabulary.REASONS)}|(?:to\ )?(?:the|this)|it)\b
             | [a-z]++: | (?-i:[A-Z][a-z]++\ ) )
    | \ ++ (?: wins | (?:is|was)\ (?:\w+ly\ )?(?:the\ )?(?:better|best|safer|preferred|correct|right|winner|stronger) )
      \b (?! [^.\n]*\b(?:{"|".join(vocabulary.CONTRASTS)})\b )""",
    re.I | re.X,
)
_TURNS = vocabulary.CONTRASTS | {"actually", "wait", "really", "rather", "also", "only", "somewhat"}
_JOINING = "|".join(_TURNS | vocabulary.HEDGES | {"or", "and", "to", "vs", "if", "it is"})
_JOINING_MARKS = r"[ /|,;&~<>=(\u2013\u2014\u2190-\u22ff-]"  # The range holds arrows and mathematical signs.
_JOINT = re.compile(rf"(?:\. (?={'|'.join(_TURNS)}))?(?:{_JOINING_MARKS}|\b(?:{_JOINING})\b\.?)++", re.I)


class Label(NamedTuple):
    """A label or number, as found at the start of some text."""

    written: str
    rest: str
    has_a_name: bool = False
    """Whether a word comes before it, as in "Trajectory B"."""

    @property
    def opens_a_clause(self) -> bool:
        """Whether an ordinary word comes next, as in "No fact is missing" but not "3 or 4"."""
        return bool(re.match(r" (?!or |to |and )[a-z]", self.rest.lstrip(CLOSING_MARKS)))


def forms(label: str) -> str:
    """A pattern for the label's spellings, such as `partially_correct` for `partially correct`."""
    ending = "(?:ed)?" if label.casefold() in ("pass", "fail") else ""
    return r"\**[ _-]\**".join(map(re.escape, re.split(r" |(?<=[^\W_])[_-](?=[^\W_])", label))) + ending


def is_a_number(written: str) -> bool:
    return isinstance(label_key(written), float)


@dataclass(frozen=True)
class Labels:
    """What a judge may write."""

    words: tuple[str, ...]
    """Its labels, which may be numbers."""
    ends: tuple[float, float] | None = None
    """The ends of the scale, if any number between them is a verdict."""
    class_markers: tuple[str, ...] = ()
    """The words that announce a class, such as "category". Empty unless the labels are classes."""

    @cached_property
    def numeric(self) -> bool:
        return self.ends is not None or any(map(is_a_number, self.words))

    @cached_property
    def markers(self) -> set[str]:
        return vocabulary.MARKERS | set(self.class_markers)

    @cached_property
    def phrases(self) -> set[str]:
        return {word for word in self.words if len(words_in(word)) >= 3}

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Matches any label that is no number, with a group for each."""
        groups = "|".join(f"({forms(plain_text(word).strip())})" for word in self._longest_first) or "(?!)"
        return re.compile(rf"(?<![^\W_])(?:{groups})(?![^\W_]|['\u2019]\w)", re.I)

    @cached_property
    def _longest_first(self) -> list[str]:
        return sorted((word for word in self.words if not is_a_number(word)), key=len, reverse=True)

    def matched(self, match: re.Match[str]) -> str:
        """The label that `pattern` matched, as the user spelt it."""
        return match[0] if match[0] in self.words else self._longest_first[(match.lastindex or 1) - 1]

    def includes(self, written: str) -> bool:
        return label_key(written) in map(label_key, self.words)

    def ends_elsewhere(self, top: str) -> bool:
        """Whether a scale that is said to end at `top` is a different one."""
        return self.ends is not None and label_key(top) != self.ends[1]

    def read(self, text: str) -> Label | None:
        """The label that `text` opens with, if it stands alone and the next words leave it in no doubt."""
        label = self.leading(text)
        if not label:
            return None
        rest = label.rest.lstrip(CLOSING_MARKS)
        if label.has_a_name and rest.startswith((":", ", while", ", although", ", though")):  # It is being discussed.
            return None
        after_brackets = rest.partition(")")[2] if rest.startswith(" (") else ""
        if label.written.isalpha() and len(label.written) == 1 and not _STANDS_ALONE.match(after_brackets.lstrip("*_")):
            return None  # As in "A (the red one) is unsafe".
        is_in_doubt = self._is_qualified(label.written, rest) or self._has_a_rival(label.written, rest)
        return label if _STANDS_ALONE.match(rest) and not is_in_doubt else None

    def leading(self, text: str) -> Label | None:
        """The label or number that `text` opens with, whatever follows it."""
        text = text.lstrip(OPENING_MARKS)
        text = text if self.pattern.match(text) else _EMOJI.sub("", text)
        comparison = _COMPARISON.match(text)
        if comparison and self.includes("a") and self.includes("b") and not self.includes(comparison[0]):
            first, sign, second = comparison.groups()
            return Label({">": first, "<": second, "=": "tie"}[sign[0]], text[comparison.end() :])
        if match := self.pattern.match(text, 2 if text.casefold().startswith("a tie") else 0):
            has_a_name = [len(word) for word in words_in(match[0])[1:]] == [1]  # As the label "Output (a)" has.
            return Label(self.matched(match), text[match.end() :], has_a_name)
        name, _, rest = text.partition(" ")
        letter = self.pattern.match(rest.lstrip("(*"))
        if letter and len(letter[0]) == 1 and name.isalpha() and name.casefold() not in vocabulary.NOT_NAMES:
            return Label(self.matched(letter), letter.string[1:], has_a_name=True)
        score = _SCORE.match(text) if self.numeric else None
        if not score or (score["percent"] and self.ends != (0, 100)):
            return None
        is_on_another_scale = score["top"] and (not self.ends or self.ends_elsewhere(score["top"]))
        return None if is_on_another_scale else Label(score["number"], text[score.end() :])

    def is_attempted(self, marker: str, text: str) -> bool:
        """Whether the text after a marker is meant as a verdict, as in "Score: N/A" but not "Overall: it is fair"."""
        text = text.lstrip(OPENING_MARKS).casefold()
        if not text or text.startswith(("n/a", "none", "null", "unknown", "unclear", "unable", "cannot")):
            return True
        if marker in vocabulary.SCORE_MARKERS:  # Beside a verdict in words, a score is the judge's confidence.
            return self.numeric or not _SCORE.match(text)
        if marker in vocabulary.CHOICE_MARKERS and not self.numeric:
            return True
        score = _SCORE.match(text) if self.numeric else None
        label = Label(score["number"], text[score.end() :]) if score else self.leading(text)
        return label is not None and not label.opens_a_clause

    def could_go_on(self, written: str, rest: str) -> bool:
        """Whether a reply that was cut off after `written` and `rest` might have given another verdict."""
        if rest not in ("", "."):
            return bool(_JOINT.fullmatch(rest.lstrip(CLOSING_MARKS)) and (words_in(rest) or is_a_number(written)))
        start = (written + rest).casefold()
        if not self.words:
            return self.ends_elsewhere(written)
        return start == "1." or any(word != start and word.startswith(start) for word in map(str.casefold, self.words))

    def _is_qualified(self, written: str, rest: str) -> bool:
        """Whether the next words of the sentence set a condition, or make another label of this one."""
        following = words_in(first_sentence(rest))
        remark = list(dropwhile(lambda word: word in _TURNS or word in ("it", "is", "in"), following))
        doubts = vocabulary.CONDITIONS | vocabulary.HEDGES | {"or"}
        if remark and not is_a_number(written):  # In "3 (partially correct)", the words say what the number means.
            label_words = set(words_in(written))
            others = [set(words_in(word)) for word in self.words if word != written]
            longer_labels = [other - label_words for other in others if other > label_words]
            doubts = doubts.union(vocabulary.PARTLY, *longer_labels, {"no"} if remark == ["no"] else ())
            is_limited = following[0] in vocabulary.CONTRASTS | {"except"} or rest.startswith(" (")
            if is_limited and any(other & vocabulary.PARTLY for other in others):
                doubts |= {"incomplete", "missing", "misses", "omits", "except"}
            doubts -= label_words
        is_hypothetical = remark[:1] == ["if"] and "would" in remark  # As in "4 (if it had a date, it would be 5)".
        return not (doubts.isdisjoint(remark[:1]) or is_hypothetical)

    def _has_a_rival(self, written: str, rest: str) -> bool:
        """Whether another label follows, as in "3 or 4", "4, but really 3" and "pass (tone), fail (facts)"."""
        after_brackets = rest.partition(")")[2] if rest.startswith(" (") else ""
        for joint in filter(None, map(_JOINT.match, (rest, after_brackets))):
            other = self.leading(joint.string[joint.end() :].partition("\n")[0])
            if other and label_key(other.written) != label_key(written):
                # In "4, but 2 facts are missing" and "yes, no fact is missing", it only starts a remark.
                starts_a_remark = "(" in joint[0] or not _TURNS.isdisjoint(words_in(joint[0])) or "it is" in joint[0]
                is_another_score = is_a_number(other.written) and not (starts_a_remark or other.rest.startswith(" of "))
                if is_another_score or _STANDS_ALONE.match(other.rest.lstrip(CLOSING_MARKS)):
                    return True
        return False
