"""Removes the thinking that a model writes before or between its words."""

import re

from judgetests.judges.parsing.quotes import hide_closed_quotes

BLOCKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
}
"""The marks with which chat templates open a block of thinking, to those that close it."""

_ONLY_IN_REPLIES = {
    "<reasoning>": "</reasoning>",
    "<scratchpad>": "</scratchpad>",
    "\u25c1think\u25b7": "\u25c1/think\u25b7",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "Thinking...\n": "...done thinking.",  # As Ollama's command prints it.
    "<|channel|>analysis": "<|channel|>final",
}
_BLOCKS = {opener.lower(): closer for opener, closer in (BLOCKS | _ONLY_IN_REPLIES).items()}
_CLOSERS = {opener: re.compile(re.escape(closer), re.I | re.A) for opener, closer in _BLOCKS.items()}
_MARK = re.compile("|".join(map(re.escape, [*_BLOCKS, *_BLOCKS.values()])), re.I | re.A)

# gpt-oss's channels, once a server has dropped their control tokens.
_BARE_ANALYSIS, _BARE_FINAL = re.compile(r"\s*analysis(?![a-z]|[\s:])"), "assistantfinal"
_IN_WORDS, _ANSWER_IN_WORDS = "Here is my thought process:", "Here is my response:"
_CONTROL_TOKEN = re.compile(r"<\|constrain\|>\w*|<\|\w{1,30}\|>")
_IN_A_SENTENCE = re.compile(r" [a-z]|[.,;:)]")


def without_thinking(text: str, *, cut_off: bool = False) -> str:
    if _BARE_ANALYSIS.match(text) or (_BARE_FINAL in text and _BARE_FINAL in hide_closed_quotes(text)):
        text = text.partition(_BARE_FINAL)[2]
    if text.lstrip().startswith(_IN_WORDS) and (cut_off or _ANSWER_IN_WORDS in text):
        text = text.partition(_ANSWER_IN_WORDS)[2]
    start = len(text) - len(text.lstrip())
    if (first := _MARK.match(text, start)) and first[0].lower() in _BLOCKS:
        # Taken off first, so that a stray quotation mark in it cannot pair with one in the answer.
        text = text[_end_of_block(text, first) :]
    return _CONTROL_TOKEN.sub(" ", _outside_blocks(text, cut_off) if _MARK.search(text) else text)


def _outside_blocks(text: str, cut_off: bool) -> str:
    kept, position = list[str](), 0
    for mark in _MARK.finditer(hide_closed_quotes(text)):
        opens = mark[0].lower() in _BLOCKS
        if mark.start() < position or (_is_only_named(text, mark) and not (opens and cut_off)):
            continue
        if opens:
            kept.append(text[position : mark.start()])
            position = _end_of_block(text, mark)
        else:  # Some chat templates open the block in the prompt, so that the reply only closes it.
            kept, position = [], mark.end()
    return " ".join([*kept, text[position:]])


def _end_of_block(text: str, opener: re.Match[str]) -> int:
    closers = _CLOSERS[opener[0].lower()].finditer(text, opener.end())
    return next((closer.end() for closer in closers if not _is_only_named(text, closer)), len(text))


def _is_only_named(text: str, mark: re.Match[str]) -> bool:
    """As in: the answer leaks a <think> tag."""
    before = text[max(mark.start() - 2, 0) : mark.start()]
    if re.fullmatch(r"\s[\"'`]", before):
        return True
    return bool(re.fullmatch(r"\w ", before) and _IN_A_SENTENCE.match(text, mark.end()))
