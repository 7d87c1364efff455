"""A model's chat template, made to give the same prompt every day."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from jinja2 import Environment, meta, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser

from judgetests.judges.local import thinking

_FIXED_DATE = datetime(2024, 7, 26)
"""The date that Llama 3's templates print where they have no clock."""

_CLOCK = "strftime_now"
_DATE_CODES = "aAbBcCdDefFgGhHIjmMpRSTuUVwWxXyYzZ"


@dataclass(frozen=True)
class ChatTemplate:
    source: str

    @classmethod
    def chosen(cls, given: str | Mapping[str, str], chat_options: Mapping[str, Any]) -> "ChatTemplate":
        """As in transformers, the option `chat_template` is a template, or the name of one of the model's."""
        named = {"default": given} if isinstance(given, str) else given
        choice = chat_options.get("chat_template") or "default"
        return cls(named.get(choice, choice))

    @property
    def reads_clock(self) -> bool:
        return _CLOCK in self.source

    @property
    def pinned(self) -> str:
        """The source with a stopped clock. It is a macro, since transformers hands a template no function of ours."""
        return _stopped_clock() + self.source if self.reads_clock else self.source

    @property
    def switches(self) -> list[str]:
        """The variables that turn this template's thinking off."""
        mentioned = [name for name in thinking.SWITCHES if name in self.source]
        return [name for name in mentioned if name in _variables(self.source)]

    def leaves_thinking_to_the_model(self, prompt: str) -> bool:
        """Whether it knows of thinking, but has no switch and neither opens nor closes a block in `prompt`."""
        decided = self.switches or thinking.open_block(prompt) or thinking.is_over(prompt)
        return thinking.is_mentioned(self.source) and not decided


Turns = Sequence[tuple[str, Sequence[str | None]]]
"""Each role with its pieces, where None stands for an image."""


def without_system(turns: Turns) -> Turns:
    """Moves each system message to the start of the next user's turn, as Gemma's makers advise."""
    merged, waiting = [], list[str | None]()
    for role, pieces in turns:
        if role == "system":
            waiting += [*pieces, "\n\n"]
        else:
            merged.append((role, [*waiting, *pieces] if role == "user" else pieces))
            waiting = [] if role == "user" else waiting
    if waiting:  # No user's turn follows it.
        merged.append(("user", waiting[:-1]))
    return merged


def turn(role: str, pieces: Sequence[str | None], *, vision: bool) -> dict[str, object]:
    """One message, where None stands for an image."""
    if not vision:
        return {"role": role, "content": "".join(filter(None, pieces))}
    parts = [{"type": "image"} if piece is None else {"type": "text", "text": piece} for piece in pieces]
    return {"role": role, "content": parts}


@cache
def _stopped_clock() -> str:
    values = {f"%{code}": _FIXED_DATE.strftime(f"%{code}") for code in _DATE_CODES}
    unpadded = {f"%-{code[1]}": value.lstrip("0 ") or "0" for code, value in values.items()}
    filled = "".join(f" | replace('{code}', {json.dumps(value)})" for code, value in (values | unpadded).items())
    pieces = "{% for piece in format.split('%%') %}{{ '' if loop.first else '%' }}{{ piece" + filled + " }}{% endfor %}"
    # Jinja drops the line break after a tag, so the template's own first line is read as before.
    return "{% macro " + _CLOCK + "(format) %}" + pieces + "{% endmacro %}\n"


@cache
def _variables(source: str) -> set[str]:
    return meta.find_undeclared_variables(Environment(extensions=[_Generation, loopcontrols]).parse(source))


class _Generation(Extension):
    """transformers' tag for the assistant's part of a chat. It changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)
