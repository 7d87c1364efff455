"""The residual head: the rule score plus a small network on pooled features, kept within 0..1."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch.nn.utils.rnn import pad_sequence

from judgetests.driving import epdms
from judgetests.driving.learning.features import Features
from judgetests.toolkit import DataError, require_known_format, short_path, write_whole

FORMAT = 1
PARAMETERS = 47_000
STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 800, 64, 2e-3, 0.1, 0.2
_EVERY = slice(None)
_SUBSCORE_GAIN = 8.0
"""Scales up the nine sub-scores, which hundreds of features would otherwise swamp."""


@dataclass(frozen=True)
class Examples:
    states: torch.Tensor
    """Plans x tokens x width, padded with zeros."""
    is_token: torch.Tensor
    """False on the padding."""
    pools: Mapping[str, torch.Tensor]
    """The readouts that learn nothing, and "none" for a control that has the sub-scores alone."""
    subscores: torch.Tensor
    rules: torch.Tensor

    @classmethod
    def from_features(cls, features: Sequence[Features], subscores: Sequence[epdms.SubScores]) -> "Examples":
        pools = {
            "context": [
                (plan.states[plan.pictured] if plan.pictured.any() else plan.states).mean(0) for plan in features
            ],
            "mean": [plan.states.mean(0) for plan in features],
            "score_token": [plan.states[-1] for plan in features],
            "none": [torch.zeros_like(plan.states[0]) for plan in features],
        }
        return cls(
            pad_sequence([plan.states for plan in features], batch_first=True),
            pad_sequence([torch.ones_like(plan.pictured) for plan in features], batch_first=True),
            {name: torch.stack(rows) for name, rows in pools.items()},
            torch.tensor([[scores.get(name, 1.0) for name in epdms.NAMES] for scores in subscores]),
            torch.tensor([epdms.rule_score(scores) for scores in subscores]),
        )


class Head(torch.nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, width: int, pooling: str) -> None:
        super().__init__()
        self.pooling, inputs = pooling, width + len(epdms.NAMES)
        self.query = torch.nn.Parameter(torch.zeros(width)) if pooling == "query" else None
        self.hidden = torch.nn.Linear(inputs, max(8, round(PARAMETERS / (inputs + 2))))
        self.residual = torch.nn.Linear(self.hidden.out_features, 1)
        for weights in self.residual.parameters():
            torch.nn.init.zeros_(weights)  # It starts as the rules.
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def forward(self, examples: Examples, rows: torch.Tensor | slice = _EVERY) -> torch.Tensor:
        pooled = self._pooled(examples, rows)
        if self.training:
            self.mean, self.spread = pooled.mean(0), pooled.std(0) + 1e-4
        features = torch.dropout((pooled - self.mean) / self.spread, DROPOUT, self.training)
        inputs = torch.cat([features, (1 - examples.subscores[rows]) * _SUBSCORE_GAIN], dim=1)
        residual: torch.Tensor = self.residual(torch.nn.functional.gelu(self.hidden(inputs)))[:, 0]
        return examples.rules[rows] + residual

    @torch.no_grad()
    def score(self, examples: Examples) -> torch.Tensor:
        return self.eval().forward(examples).clamp(0, 1)

    def _pooled(self, examples: Examples, rows: torch.Tensor | slice) -> torch.Tensor:
        if self.query is None:
            return examples.pools[self.pooling][rows]
        states = examples.states[rows]
        attention = (states @ self.query).masked_fill(~examples.is_token[rows], -torch.inf).softmax(1)
        return (attention[:, None] @ states)[:, 0]

    @classmethod
    def fit(cls, examples: Examples, targets: Sequence[float], pooling: str, seed: int) -> "Head":
        torch.manual_seed(seed)
        head, gold = cls(examples.states.shape[-1], pooling), torch.tensor(targets)
        optimiser = torch.optim.AdamW(head.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=STEPS)
        # Passing an end of the scale is no error where gold is at that end.
        lowest, highest = torch.where(gold <= 0, 0, -torch.inf), torch.where(gold >= 1, 1, torch.inf)
        for _ in range(STEPS):
            optimiser.zero_grad()
            rows = torch.randperm(len(gold))[:BATCH]
            scores = head(examples, rows).clamp(lowest[rows], highest[rows])
            torch.nn.functional.smooth_l1_loss(scores, gold[rows], beta=0.01).backward()
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            head(examples)  # Leaves the mean and spread of all the examples, and not of the last batch.
        return head.eval()

    def save(self, path: Path, inputs: Mapping[str, Any]) -> None:
        header = {"format": FORMAT, "width": len(self.mean), "pooling": self.pooling, "inputs": inputs}
        write_whole(path, save(self.state_dict(), {"judgetests": json.dumps(header, sort_keys=True)}))

    @classmethod
    def load(cls, path: Path, inputs: Mapping[str, Any]) -> "Head":
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["judgetests"])
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise DataError(f"{short_path(path)}: not a residual head: {error}") from None
        require_known_format(path, header["format"], FORMAT)
        for key, trained in header["inputs"].items():
            if inputs[key] != trained:
                raise DataError(
                    f"{short_path(path)}: it was trained with {key} {trained}, and the judge has {inputs[key]}"
                )
        head = cls(header["width"], header["pooling"])
        head.load_state_dict(load_file(path))
        return head.eval()
