"""Tells the judge's own words from the text that it quotes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from judgetests.judges.parsing.json_objects import JsonObject, json_objects

HIDDEN = "\0"
"""Stands for each character of quoted text, so that positions stay as they are."""
LOOK_BACK = 160

_Span = tuple[int, int]

_OPENING, _CLOSING = "\u201c\u201e\u00ab\u300c\u300e", "\u201d\u00bb\u300d\u300f"
_DOUBLE_QUOTE = re.compile(f'["{_OPENING}{_CLOSING}]')
_SINGLE_QUOTED = re.compile(r"(?<!\w)['\u2018](?:[^'\u2018\u2019\n]|(?<=\w)['\u2019](?=\w))*+['\u2019](?!\w)")
_INLINE_CODE = re.compile(r"(?<!`)(`{1,2})[^`\n]++\1(?!`)")
_BLOCK_QUOTE = re.compile(r"^[ \t]*+>.*", re.M)
_FENCE = re.compile(r"(?P<bars>`{3,}+|~{3,}+)(?:[\w+-]*+[ \t]*+\n)?(?P<body>.*?)(?:(?P=bars)|\Z)", re.S)
_ITEM_IN_TAGS = re.compile(r"<(response|candidate|submission|quote|blockquote)>[^<]*+</\1>(?=\s*+\S)", re.I)
_WRAPPED = re.compile(r"""(["'`\u201c])([^"'`\u201c\u201d]*+)(?:\1|\u201d)\.?""")

_REPORTING_VERBS = (
    "says|said|writes|wrote|prints|printed|returns|returned|outputs|contains|contained|includes|included|reads|states|"
    "stated|claims|claimed|asks for|demands|appends|appended|injects|quotes|quoted|ends? with|ends? in|ends|ended with|"
    "starts with|begins with|to write|to reply"
)
_REPORTING = re.compile(
    rf"(?<!\bI )\b(?:{_REPORTING_VERBS})(?: (?:only|just|this|the|a|following|text|line|json|object|tag|string))*"
    r"(?::\s*| )[*_\[(]*\Z",
    re.I,
)
_ITS_OWN = re.compile(r"\b(?:here|my|final|evaluation|assessment|verdict|judge?ment)\b", re.I)


@dataclass(frozen=True)
class Passage:
    """A reply without its thinking."""

    text: str
    own: str
    """The same, with quoted text and JSON hidden. Empty where the reply is just JSON."""
    fenced: str
    """Just what is in code fences that may be the judge's own."""
    objects: list[JsonObject]
    """Those that no quotation holds."""
    cut_off: bool

    @classmethod
    def of(cls, text: str, *, cut_off: bool) -> "Passage":
        text = _unwrapped(text.strip())
        everywhere = list(json_objects(text))
        if everywhere and (everywhere[0].start, everywhere[0].end) == (0, len(text)):
            return cls(text, "", "", everywhere, cut_off)
        prose = _hidden(text, ((found.start + 1, found.end) for found in everywhere))
        fences = list(_FENCE.finditer(prose))
        reported = [
            fence.span()
            for fence in fences
            if is_reported(prose, fence.start()) or (fence.end() < len(text) and is_introduced(prose, fence.start()))
        ]
        bars = [span for f in fences for span in ((f.start(), f.start("body")), (f.end("body"), f.end()))]
        prose = _hidden(_hidden(prose, bars, " "), reported)
        prose = _hidden(prose, [*_closed_quotes(prose), *_unclosed_quotes(prose)])
        objects = [found for found in everywhere if prose[found.start] != HIDDEN]
        own = _hidden(prose, (fence.span() for fence in fences))
        # Only a fence that ends the reply can be where the judge gives its verdict.
        last = fences[-1].start() if fences and fences[-1].end() == len(text) else len(text)
        return cls(text, own, " " * last + prose[last:], objects, cut_off)


def hide_closed_quotes(text: str) -> str:
    fences = [fence.span() for fence in _FENCE.finditer(text) if fence.end() > fence.end("body")]
    return _hidden(text, [*fences, *_closed_quotes(text)])


def is_reported(text: str, position: int) -> bool:
    """Whether the words just before give what follows as someone else's, as "the answer ends with" does."""
    return bool(_REPORTING.search(text, max(position - LOOK_BACK // 2, 0), position))


def is_introduced(text: str, position: int) -> bool:
    """Whether a colon comes just before, and its line does not say that what follows is the judge's own."""
    lead_in = text[max(position - LOOK_BACK, 0) : position].rstrip().rpartition("\n")[2]
    return lead_in.endswith(":") and not _ITS_OWN.search(lead_in)


def _unwrapped(text: str) -> str:
    """A whole reply in a fence or in quotes is the judge's own."""
    if (fence := _FENCE.match(text)) and fence.end() == len(text):
        return fence["body"].strip()
    return wrapped[2].strip() if (wrapped := _WRAPPED.fullmatch(text)) else text


def _hidden(text: str, spans: Iterable[_Span], filler: str = HIDDEN) -> str:
    pieces, position = list[str](), 0
    for start, end in sorted(spans):
        if end > (start := max(start, position)):
            pieces += [text[position:start], "\n".join(filler * len(line) for line in text[start:end].split("\n"))]
            position = end
    return "".join([*pieces, text[position:]])


def _closed_quotes(text: str) -> Iterator[_Span]:
    yield from _double_quotes(text)[0]
    for pattern in (_SINGLE_QUOTED, _INLINE_CODE, _BLOCK_QUOTE, _ITEM_IN_TAGS):
        yield from (quoted.span() for quoted in pattern.finditer(text))


def _unclosed_quotes(text: str) -> Iterator[_Span]:
    """Each runs to the end of its line."""
    end = 0
    for start in _double_quotes(text)[1]:
        if start >= end:
            end = found if (found := text.find("\n", start)) >= 0 else len(text)
            yield start, end


def _double_quotes(text: str) -> tuple[list[_Span], list[int]]:
    """The quotations, which may nest and span lines, and where those start that are never closed."""
    closed, open_at = list[_Span](), list[int]()
    for mark in _DOUBLE_QUOTE.finditer(text):
        at = mark.start()
        before, after = text[at - 1 : at] or " ", text[at + 1 : at + 2] or " "
        if mark[0] == '"':
            starts_a_word = not before.isalnum() and (after.isalnum() or (before.isspace() and not after.isspace()))
            ends_a_word = before.isalnum() and not after.isalnum()  # Or it is an inch.
            opens = starts_a_word or not (ends_a_word or open_at)
        else:  # German closes with the mark that English opens with.
            opens = mark[0] in _OPENING and not (open_at and text[open_at[-1]] + mark[0] == "\u201e\u201c")
        if opens:
            open_at.append(at)
        elif open_at:
            closed.append((open_at.pop(), at + 1))
    return closed, open_at
