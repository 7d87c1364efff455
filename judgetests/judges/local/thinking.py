"""How models mark their thinking, how to skip it, and how to keep it apart from the answer."""

from collections.abc import Collection, Mapping
from typing import Any

from judgetests.base.errors import JudgeError
from judgetests.judges.parsing.thinking import BLOCKS

SWITCHES = ("enable_thinking", "thinking")
"""The variables by which chat templates turn thinking on and off."""

# gpt-oss's format, harmony, has no switch. Each message names its channel, and the answer is in the final one.
CHANNEL = "<|channel|>"
_HARMONY_TOKENS = {CHANNEL, "<|start|>", "<|message|>", "<|end|>", "<|constrain|>"}
_HARMONY_TURN, _HARMONY_ANSWER = "<|start|>assistant", "<|channel|>final<|message|>"
_BLOCK_TOKENS = {*BLOCKS, *BLOCKS.values(), "<|channel>"}


def is_mentioned(template: str) -> bool:
    return any(mark in template for mark in (*BLOCKS, *BLOCKS.values()))


def switched_off(switches: Collection[str], chat_options: Mapping[str, Any]) -> dict[str, Any]:
    """`chat_options`, with each of a template's `switches` off."""
    for name in switches:
        if chat_options.get(name):
            raise JudgeError(
                f"'chat_options' turns '{name}' on, so the reply would open with thinking where label probabilities "
                "are read. Leave it out, or set 'readout: generate'."
            )
    return {**chat_options, **dict.fromkeys(switches, False)}


def open_block(prompt: str) -> str | None:
    """The mark of the block that the prompt opens at its end, so that the reply starts inside it."""
    return next((mark for mark in BLOCKS if prompt.rstrip().endswith(mark)), None)


def is_over(prompt: str) -> bool:
    return prompt.rstrip().endswith((*BLOCKS.values(), _HARMONY_ANSWER))


def skipped(prompt: str) -> str:
    """The prompt, carried on to where the answer starts."""
    if prompt.endswith(_HARMONY_TURN):
        return prompt + _HARMONY_ANSWER
    if mark := open_block(prompt):
        on_separate_lines = prompt.endswith("\n")
        return prompt + (f"\n{BLOCKS[mark]}\n\n" if on_separate_lines else BLOCKS[mark])
    return prompt


def opening_of(reply: str) -> str:
    """The start of a reply, up to where its thinking begins. Empty if it does not open with thinking."""
    for mark in BLOCKS:
        before, found, after = reply.partition(mark)
        if found and not before.strip():
            return before + mark + ("\n" if after.startswith("\n") else "")
    return ""


def marks_among(special_tokens: Collection[str]) -> set[str]:
    """The tokens that tell thinking from the answer, and so must stay in a reply."""
    return set(special_tokens) & (_BLOCK_TOKENS | _HARMONY_TOKENS if CHANNEL in special_tokens else _BLOCK_TOKENS)


def marked(reply: str, opened: str | None, *, cut_off: bool) -> str:
    """The reply with the mark that its thinking began with, so that thinking which never ended is seen as such.

    `opened` is the mark that the prompt ended with. A model that finished without closing it did not think.
    """
    return opened + reply if opened and (cut_off or BLOCKS[opened] in reply) else reply
