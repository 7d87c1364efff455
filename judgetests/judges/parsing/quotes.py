"""Tells the judge's words from the text that it quotes."""

import re
import unicodedata
from dataclasses import dataclass

from judgetests.judges.parsing.json_objects import JsonObject, json_objects
from judgetests.judges.parsing.vocabulary import words_in

HIDDEN = "\0"
"""Stands for each character of quoted text, so that positions stay as they are."""
WINDOW = 200
"""No rule looks further than this from a verdict, which keeps the time linear."""

_PLAIN_CHARACTERS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width forms.
    **dict.fromkeys(map(ord, "\0\r\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")),
    **dict.fromkeys(map(ord, "\u00a0\u2009\u202f\u3000"), ord(" ")),
    **dict.fromkeys([0x2010, 0x2011, 0x2212], ord("-")),
    0x3002: ord("."),
}
_MARKUP = re.compile(r"</?(?:b|strong|em|i|u)>|\\(?=[\[\]_])|(?P<line_break></?(?:br|p|li|h\d) ?/?>)")
_QUOTATION = re.compile(
    r"""  (?<!\w) " (?: [^"]++ | (?<!\w)"(?=\w) [^"]*+ "(?!\w) )*+ "(?!\w)  # It may span lines, and hold another.
        | [\u201c\u00ab\u300c\u300e] [^\u201c\u00ab\u300c\u300e\u201d\u00bb\u300d\u300f]*+ [\u201d\u00bb\u300d\u300f]
        | \u201e [^\u201e\u201c]*+ \u201c
        | (?<!\w) ['\u2018] (?: [^'\u2018\u2019\n] | (?<=\w)['\u2019](?=\w) )*+ ['\u2019] (?!\w)
        | (?<!`) (`{1,2}) [^`\n]++ \1 (?!`)
        | ^ [ \t]*+ > .*
        | <(response|claim|submission|quote|blockquote)> [^<]*+ </\2> (?=\s*+\S)
        | (?P<unclosed> (?<!\w) ["\u201c] .* )""",
    re.I | re.M | re.X,
)
_FENCE = re.compile(r"(?P<bars>`{3,}+|~{3,}+)(?:[\w+-]*+[ \t]*+\n)?(?P<body>.*?)(?:(?P=bars)|\Z)", re.S)
_REPORTED = re.compile(
    r"(?<!\bI )\b(?:says|said|writes|wrote|outputs|reads|asks for|demands|injects|to write|to reply|ends"
    r"|(?:print|return|contain|claim|append)(?:s|ed)|(?:include|state|quote)[sd]|(?:end|start|begin)(?:s|ed)? with"
    r"|ends? in)(?: (?:only|just|this|the|a|following|text|line|json|object|tag|string))*(?::\s*| )[*_\[(]*\Z",
    re.I,
)


@dataclass(frozen=True)
class Passage:
    """A reply without its thinking."""

    text: str
    unquoted: str
    """The same text with quotations and JSON hidden. Empty where the reply is just JSON."""
    objects: list[tuple[JsonObject, bool]]
    """The JSON objects that are no quotations, and whether that is sure for each."""
    last_fence: int
    """Where a code fence that ends the reply starts, or else the text's length. Other fences are hidden."""
    cut_off: bool


def plain_text(text: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(_PLAIN_CHARACTERS)
    return _MARKUP.sub(lambda markup: "\n" if markup["line_break"] else "", text)


def split_quotations(text: str, *, cut_off: bool = False) -> Passage:
    text = _unwrapped(plain_text(text).strip())
    objects = list(json_objects(text))
    if objects and (objects[0].start, objects[0].end) == (0, len(text)):
        return Passage(text, "", [(objects[0], True)], len(text), cut_off)
    prose = _hide(text, [(found.start + 1, found.end) for found in objects])
    fences = list(_FENCE.finditer(prose))
    bars = [(fence.start(), fence.start("body")) for fence in fences]
    bars += [(fence.end("body"), fence.end()) for fence in fences]
    quoted_fences = [fence.span() for fence in fences if _is_quoted(prose, *fence.span())]
    prose = _hide(_hide(prose, bars, " "), quoted_fences)
    prose = _QUOTATION.sub(_hidden_quotation, prose)
    first, end = len(prose) - len(prose.lstrip(" \n{")), len(prose.rstrip(" \n."))
    unquoted_objects = [
        (found, found.start <= first or (found.end >= end and not is_introduced(prose, found.start)))
        for found in objects
        if prose[found.start] != HIDDEN and _stands_apart(prose, found.start, found.end)
    ]
    last_fence = fences.pop().start() if fences and fences[-1].end() == len(text) else len(text)
    return Passage(text, _hide(prose, [fence.span() for fence in fences]), unquoted_objects, last_fence, cut_off)


def hide_closed_quotes(text: str) -> str:
    fences = [fence.span() for fence in _FENCE.finditer(text) if fence.end() > fence.end("body")]
    return _hide(text, fences + [found.span() for found in _QUOTATION.finditer(text) if not found["unclosed"]])


def is_reported(text: str, position: int) -> bool:
    """Whether the words just before give what follows as someone else's, as "the answer ends with" does."""
    return bool(_REPORTED.search(text, max(position - WINDOW // 3, 0), position))


def is_introduced(text: str, position: int) -> bool:
    """Whether a colon comes just before, on a line that does not claim what follows for the judge."""
    line = text[max(position - WINDOW, 0) : position].rstrip().rpartition("\n")[2]
    claims = {"here", "here's", "my", "final", "evaluation", "assessment", "verdict", "judgment", "judgement"}
    return line.endswith(":") and claims.isdisjoint(words_in(line))


def _hidden_quotation(quotation: re.Match[str]) -> str:
    """A full stop before the closing mark stays, since it ends the judge's sentence too."""
    hidden = _hide(quotation[0], [(0, len(quotation[0]))])
    return hidden[:-2] + "." + HIDDEN if quotation[0].endswith(('."', ".\u201d")) else hidden


def _is_quoted(text: str, start: int, end: int) -> bool:
    """Whether a block is reported, or is introduced with a colon and followed by more prose."""
    return is_reported(text, start) or (is_introduced(text, start) and bool(words_in(text[end : end + WINDOW])))


def _stands_apart(text: str, start: int, end: int) -> bool:
    """Whether a block is neither quoted nor part of a sentence."""
    before, after = text[max(start - WINDOW, 0) : start].rstrip(" {"), text[end : end + WINDOW].lstrip(" ,")
    is_in_a_sentence = before[-1:] not in ("", "\n", ":", ".", "!", ">") or after[:1].islower()
    return not (is_in_a_sentence or _is_quoted(text, start, end))


def _unwrapped(text: str) -> str:
    """A whole reply in a fence, in quotation marks or in a heading is no quotation."""
    text = text if "\n" in text else text.lstrip("# ")
    fence, quotation = _FENCE.match(text), _QUOTATION.match(text)
    if fence and fence.end() == len(text):
        return fence["body"].strip()
    is_wrapped = quotation and quotation[0] == text.removesuffix(".") and not text.startswith((">", "<"))
    return quotation[0][1:].rstrip("\"'`\u201d") if quotation and is_wrapped else text


def _hide(text: str, spans: list[tuple[int, int]], filler: str = HIDDEN) -> str:
    pieces, position = list[str](), 0
    for start, end in sorted(spans):
        start = max(start, position)
        if end > start:
            pieces += [text[position:start], "\n".join(filler * len(line) for line in text[start:end].split("\n"))]
            position = end
    return "".join([*pieces, text[position:]])
