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
_CLOSERS = {opener.lower(): closer.lower() for opener, closer in (BLOCKS | _ONLY_IN_REPLIES).items()}
_MARK = re.compile("|".join(map(re.escape, [*_CLOSERS, *_CLOSERS.values()])), re.I | re.A)
_CONTROL_TOKEN = re.compile(r"<\|constrain\|>\w*|<\|\w{1,30}\|>")


def without_thinking(text: str, *, cut_off: bool = False) -> str:
    # These are gpt-oss's channels, once a server has dropped their control tokens.
    has_a_final_channel = "assistantfinal" in text and "assistantfinal" in hide_closed_quotes(text)
    if has_a_final_channel or re.match(r"\s*analysis(?![a-z\s:])", text):
        text = text.partition("assistantfinal")[2]
    if text.lstrip().startswith("Here is my thought process:") and (cut_off or "Here is my response:" in text):
        text = text.partition("Here is my response:")[2]
    first = _MARK.match(text.lstrip())
    if first and first[0].lower() in _CLOSERS:
        # Taken off first, so that a stray quotation mark in it cannot pair with one in the answer.
        text = first.string[_end_of_block(first.string, first) :]
    kept, position = list[str](), 0
    for mark in _MARK.finditer(hide_closed_quotes(text) if _MARK.search(text) else ""):
        opens = mark[0].lower() in _CLOSERS
        if mark.start() < position or (_is_only_named(text, mark) and not (opens and cut_off)):
            continue
        if opens:
            kept.append(text[position : mark.start()])
            position = _end_of_block(text, mark)
        else:  # Some chat templates open the block in the prompt, so that the reply only closes it.
            kept, position = [], mark.end()
    return _CONTROL_TOKEN.sub(" ", " ".join([*kept, text[position:]]))


def _end_of_block(text: str, opener: re.Match[str]) -> int:
    closers = (mark for mark in _MARK.finditer(text, opener.end()) if mark[0].lower() == _CLOSERS[opener[0].lower()])
    return next((closer.end() for closer in closers if not _is_only_named(text, closer)), len(text))


def _is_only_named(text: str, mark: re.Match[str]) -> bool:
    """As in: the answer leaks a <think> tag."""
    before, after = text[max(mark.start() - 2, 0) : mark.start()], text[mark.end() : mark.end() + 2]
    is_in_a_sentence = after.startswith(tuple(".,;:)")) or (after[:1] == " " and after[1:].islower())
    return before in (' "', " '", " `") or (before[:1].isalnum() and before[1:] == " " and is_in_a_sentence)
