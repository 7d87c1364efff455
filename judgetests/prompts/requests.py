"""One thing that a judge is asked."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from judgetests.base.hashing import stable_seed
from judgetests.data.images import Image
from judgetests.prompts import chat_formats
from judgetests.prompts.aliases import AliasedFields
from judgetests.prompts.templates import Parts
from judgetests.tasks.scale import Scale
from judgetests.tasks.task import Task


class TurnStart(str):
    """Among a prompt's parts, where a turn of a chat starts. As text it is a heading, for a judge that has no turns."""

    __slots__ = ()

    @classmethod
    def for_role(cls, role: str) -> "TurnStart":
        return cls(f"\n\n[{role}]\n")

    @property
    def role(self) -> str:
        return self.strip()[1:-1]


@dataclass(frozen=True, slots=True)
class Request:
    item_id: str
    perturbation: str
    sample: int
    side: str | None
    """The candidate, a or b, where a scoring judge is shown one candidate of a pair."""
    fields: Mapping[str, Any]
    """The item's columns as perturbed, without gold. `request["x"]` is short for `request.fields["x"]`."""
    parts: Parts
    """The rendered prompt: text and images, in order."""
    texts: Mapping[str, str]
    """The judge's other templates, such as `system`, rendered."""
    labels: Mapping[str, float]
    task: Task
    temperature: float
    suite_seed: int
    repeat: int = 0
    """Counts up where the regression gate puts the same question again."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each renamed column, to its name in `fields`."""
    shared_start: chat_formats.SharedStart = ()
    """Empty unless the judge `needs_shared_start`."""

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __str__(self) -> str:
        """The prompt for a person to read, with each image's name in its place."""
        body = "".join(part if isinstance(part, str) else f"[image: {part.name}]" for part in self.parts)
        texts = {key: f"[{key}]\n{text}" for key, text in self.texts.items()}
        system = texts.pop("system", None)
        has_turns = bool(self.parts) and isinstance(self.parts[0], TurnStart)
        body = body.lstrip() if has_turns else f"[user]\n{body}" if system else body
        return "\n\n".join([*([system] if system else []), body, *texts.values()])

    def get(self, name: str, default: Any = None) -> Any:
        return self.fields.get(name, default)

    def with_copied_fields(self) -> "Request":
        """With a copy of the fields, for code that may change them, such as by adding a turn to a chat."""
        shared = {name: cell for name, cell in self.fields.items() if isinstance(cell, dict | list)}
        return replace(self, fields=AliasedFields({**self.fields, **copy.deepcopy(shared)}, self.aliases))

    @property
    def scale(self) -> Scale:
        return self.task.scale

    @property
    def prompt(self) -> str:
        return chat_formats.text_in(self.parts)

    @property
    def turns(self) -> list[tuple[str, Parts]]:
        """Each role with its text and images, from `messages` or from `system` and `prompt`."""
        turns: list[tuple[str, list[str | Image]]] = [("user", [])]
        for part in self.parts:
            if isinstance(part, TurnStart):
                turns.append((part.role, []))
            else:
                turns[-1][1].append(part)
        system: list[tuple[str, Parts]] = [("system", (self.texts["system"],))] if "system" in self.texts else []
        return system + [(role, tuple(parts)) for role, parts in turns[1:] or turns]

    @property
    def start_of_reply(self) -> str:
        """The text of the last turn if that is the assistant's, which the judge is to continue."""
        if not (self.parts and isinstance(self.parts[0], TurnStart)):
            return ""
        role, parts = self.turns[-1]
        return chat_formats.text_in(parts) if role == "assistant" else ""

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The turns, with their images, as OpenAI's chat completions take them."""
        return chat_formats.openai_messages(self.turns)

    @property
    def anthropic_arguments(self) -> dict[str, Any]:
        """The same as `system` and `messages`, the keyword arguments of Anthropic's client."""
        return chat_formats.anthropic_arguments(self.turns)

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.parts if isinstance(part, Image))

    @property
    def seed(self) -> int:
        """For any sampling. It differs between items, perturbations, samples and repeats."""
        seed = stable_seed(self.suite_seed, self.perturbation, self.sample, self.item_id, self.side)
        return stable_seed(seed, self.repeat) if self.repeat else seed
