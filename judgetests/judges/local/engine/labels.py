"""Labels as token sequences, and their probabilities from those of the tokens."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from judgetests.base.errors import JudgeError
from judgetests.prompts.requests import Request

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Spellings:
    label_of: Mapping[Tokens, str]

    @classmethod
    def for_labels(cls, labels: Iterable[str], tokenizer: Any, *, mid_line: bool) -> "Spellings":
        """Each label as written, and after a space.

        At the start of a line a space is unlikely, so there it counts only if it costs no further token.
        """
        label_of: dict[Tokens, str] = {}
        for label in labels:
            plain, spaced = _continuation(tokenizer, label), _continuation(tokenizer, " " + label)
            if not plain or tokenizer.unk_token_id in plain:
                raise JudgeError(f"the model's vocabulary cannot spell the label '{label}'")
            for tokens in [plain, spaced] if mid_line or len(spaced) <= len(plain) else [plain]:
                if label_of.setdefault(tokens, label) != label:
                    raise JudgeError(f"the model cannot tell the labels '{label_of[tokens]}' and '{label}' apart")
        if len(set(label_of.values())) < 2:
            raise JudgeError("label probabilities need two or more 'labels'. Name them, or use 'readout: generate'.")
        return cls(label_of)

    @cached_property
    def stems(self) -> list[Tokens]:
        """The fewest continuations of a prompt that give the probability of every label's every token."""
        stems = {tokens[:-1] for tokens in self.label_of}
        return sorted(stem for stem in stems if not any(_extends(other, stem) for other in stems))

    def steps(self, stem: Tokens) -> list[Tokens]:
        """The starts of spellings whose last token is predicted while the model reads `stem`."""
        starts = {tokens[: end + 1] for tokens in self.label_of for end in range(len(tokens))}
        return sorted(start for start in starts if start[:-1] == stem[: len(start) - 1])

    def logprobs(self, step_logprobs: Mapping[Tokens, float]) -> dict[str, float]:
        """The chance that the reply starts with each label and not a longer one, as 1 and not 10."""
        starts = {
            tokens: math.exp(sum(step_logprobs[tokens[: end + 1]] for end in range(len(tokens))))
            for tokens in self.label_of
        }
        exact: dict[Tokens, float] = {}
        for tokens in sorted(starts, key=len, reverse=True):
            exact[tokens] = starts[tokens] - sum(p for longer, p in exact.items() if _extends(longer, tokens))
        totals = dict.fromkeys(self.label_of.values(), 0.0)
        for tokens, probability in exact.items():
            totals[self.label_of[tokens]] += probability
        return {label: -math.inf if total <= 0 else math.log(total) for label, total in totals.items()}


def spellings_for(requests: Sequence[Request], tokenizer: Any, *, mid_line: bool) -> list[Spellings]:
    label_sets = [tuple(request.labels) for request in requests]
    by_labels = {
        labels: Spellings.for_labels(labels, tokenizer, mid_line=mid_line) for labels in dict.fromkeys(label_sets)
    }
    return [by_labels[labels] for labels in label_sets]


def _extends(longer: Tokens, start: Tokens) -> bool:
    return len(longer) > len(start) and longer[: len(start)] == start


def _continuation(tokenizer: Any, text: str) -> Tokens:
    """Tokenised after other text, since SentencePiece would add a space to text that stands alone."""
    before, joined, alone = (
        tuple(tokenizer.encode(piece, add_special_tokens=False)) for piece in (".\n", ".\n" + text, text)
    )
    return joined[len(before) :] if joined[: len(before)] == before else alone
