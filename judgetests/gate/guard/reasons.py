"""What needs a reason, and what a recorded reason covers."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from judgetests.base.storing import write_to_cache
from judgetests.base.wording import count, some
from judgetests.gate.guard.strictness import Loosening

Loss = Literal["removed", "regrouped", "unrated", "unmarked", "lowered"]
NO_REPLY = "no reply"
"""In place of a check's name, for a judge that raises on rows which only the base has."""
_WHAT_HAPPENED = {
    "regrouped": "moved to another cluster, system or gated slice, or unsealed",
    "unrated": "left with fewer raters' labels",
    "unmarked": "taken off must_pass",
    "lowered": "given other reference verdicts",
}


@dataclass(frozen=True)
class Update:
    """A request to record baselines."""

    reason: str | None = None
    accepts_all: bool = False
    """Whether the reason is meant for a worse judge too, though the checks or the data changed as well."""


@dataclass(frozen=True)
class LostItems:
    """Items that the gate guards less well than before, all in the same way."""

    loss: Loss
    ids: Sequence[str]
    effect: str = ""
    """Words that end the sentence about them."""
    names_ids: bool = True

    @property
    def text(self) -> str:
        return items_in_words(self.loss, self.ids, with_ids=self.names_ids) + self.effect


@dataclass(frozen=True)
class Failure:
    """A check of the base, or a comparison with the baseline, that today's judge does not pass."""

    check: str
    text: str
    shortfalls: Mapping[str, float] = field(default_factory=dict)
    """How far short each metric falls. For must_pass, 1 for each item that is missed."""

    def is_within(self, accepted: "Failure") -> bool:
        """Whether it falls short by no more than a failure that was accepted."""
        return all(size <= accepted.shortfalls.get(name, -math.inf) + 1e-9 for name, size in self.shortfalls.items())


class Concessions(BaseModel):
    """All that needs a reason in one evaluation."""

    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)

    loosened: Sequence[Loosening] = ()
    lost: Sequence[LostItems] = ()
    unreadable: Mapping[str, str] = Field(default_factory=dict)
    """Maps each thing that cannot be read, and so cannot be compared with, to the words that say so."""
    failed: Sequence[Failure] = ()

    def __bool__(self) -> bool:
        return bool(self.weakenings or self.failed)

    @property
    def weakenings(self) -> list[str]:
        return [
            *(loosening.text for loosening in self.loosened),
            *(lost.text for lost in self.lost),
            *self.unreadable.values(),
        ]

    @property
    def texts(self) -> list[str]:
        return [*(failure.text for failure in self.failed), *self.weakenings]


class Acceptance(Concessions):
    """A reason with all that it was given for, as a baseline's header stores it.

    Before format 3 it had only the reason and its words, and so covers nothing.
    """

    reason: str
    in_words: str = Field(alias="for")
    state: str = ""
    """A hash of the judge and the data that it was given for."""

    def covers(self, failure: Failure, state: str, *, has_other_data: bool) -> bool:
        """Whether the reason covers a failure.

        A noisy judge's figures vary, so the very same judge on the very same data is covered at any figure.
        A row without a reply was not measured, so it is covered only if the reason names it.
        """
        is_unchanged = state == self.state and failure.check != NO_REPLY
        for accepted in self.failed:
            if accepted.check == failure.check and (is_unchanged or failure.is_within(accepted)):
                return True
        was_loosened = any(loosening.check == failure.check for loosening in self.loosened)
        return is_unchanged and was_loosened and not has_other_data


@dataclass(frozen=True)
class ShownFailures:
    """Remembers, on this machine, which failures of a judge a run has already shown to the user."""

    folder: Path

    def add(self, key: str) -> None:
        with suppress(OSError):  # The message's own command works without this.
            write_to_cache(self.folder / key, b"")

    def __contains__(self, key: str) -> bool:
        return (self.folder / key).exists()


def changes_in_words(by_kind: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(items_in_words(kind, ids) for kind, ids in by_kind.items())


def items_in_words(what_happened: str, ids: Sequence[str], *, with_ids: bool = True) -> str:
    words = f"{count(len(ids), 'item was', 'items were')} {_WHAT_HAPPENED.get(what_happened, what_happened)}"
    return f"{words} ({some(ids)})" if with_ids else words
