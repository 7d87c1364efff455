"""The five trajectory scorers. They are recipes after published ideas, not the published models."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from judgetests import Judge, Reply, Request, SuitePath, Task
from judgetests.driving import epdms, prompts
from judgetests.toolkit import (
    UNIT,
    DataError,
    Item,
    JudgeError,
    Keys,
    LocalKeys,
    Resources,
    TrainingRecord,
    TransformersJudge,
    excerpt,
    file_digest,
    short_path,
)

Pooling = Literal["context", "mean", "query", "score_token"]
SubScore = Literal["NC", "DAC", "DDC", "TLC", "EP", "TTC", "LK", "HC", "EC"]

HEAD_FILE = "head.safetensors"
RECIPES_VERSION = 1
"""Raise this when a change in `driving/` changes a score, so that stored ones are computed again."""
_DIGITS = {str(digit): str(digit / 9) for digit in range(10)}
_LABELS = {"score": _DIGITS, "pairwise": {"A": "A", "B": "B"}}
_SCALES = {"pairwise": UNIT}


def read_subscores(request: Request) -> dict[str, float]:
    given = request.get("candidate_subscores")
    why = None if given else request.get("no_rules") or request.get("candidate_no_rules")
    if why:
        raise DataError(f"item '{request.item_id}': the rules do not apply, since {why}. Mend the scene, or use a VLM.")
    try:
        cells = json.loads(given) if isinstance(given, str) else given
        scores = {name: float(value) for name, value in cells.items() if value is not None}
        epdms.rule_score(scores)
        if all(0 <= score <= 1 for score in scores.values()):
            return scores
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    column = f"{request.side or 'candidate'}_subscores"
    raise DataError(f"item '{request.item_id}': {column} must hold EPDMS sub-scores from 0 to 1, not {excerpt(given)}")


def unscored_reply(request: Request) -> Reply | None:
    """The invalid reply for a plan that the rules cannot score, in a scene where they apply."""
    why = request.get("candidate_no_rules")
    return Reply(problem=f"the rules do not apply, since {why}") if why else None


def failing_unscored(
    requests: Sequence[Request], score: Callable[[Sequence[Request]], Iterable[tuple[int, Reply]]]
) -> Iterator[tuple[int, Reply]]:
    """Fails each plan that the rules cannot score, and has `score` answer for the others."""
    others = []
    for index, request in enumerate(requests):
        if reply := unscored_reply(request):
            yield index, reply
        else:
            others.append(index)
    for position, reply in score([requests[index] for index in others]) if others else ():
        yield others[position], reply


class _PlanKeys(Keys[Any]):
    def shown(self, request: Request) -> object:
        return request.parts, request.texts, request.get("candidate_no_rules") or read_subscores(request)

    def asked(self, request: Request) -> object:
        return self.shown(request), RECIPES_VERSION


class _RulesKeys(_PlanKeys):
    @property
    def replies_are_reusable(self) -> bool:
        return True

    def resolved(self) -> dict[str, Any]:
        return {}


class _BackboneKeys(_PlanKeys, LocalKeys):
    pass


class _HeadKeys(_BackboneKeys):
    judge: "ResidualHead"

    def resolved(self) -> dict[str, Any]:
        return super().resolved() | {"head": file_digest(self.judge.weights)[:16]}

    def fingerprint(self) -> object:
        return self.judge.backbone(), file_digest(self.judge.weights)


class _Scorer(Judge):
    """Scores one plan at a time, so in a pairwise suite the higher score wins."""

    def adapted(self, task: str) -> Self:
        return self.model_copy(update={"scale": self.scale or _SCALES.get(task)})


class Rules(_Scorer):
    def key_maker(self) -> Keys[Any]:
        return _RulesKeys(self)

    @property
    def shows_images(self) -> bool:
        return False

    def reply(self, request: Request) -> Reply:
        return unscored_reply(request) or Reply(share=epdms.rule_score(read_subscores(request)))


def require_hidden_notes(items: Sequence[Item]) -> None:
    for title in ("Ideal", "Gold"):
        if any(title in str(item.fields.get("notes")) for item in items):
            problem = f"the column 'notes' gives the {title.lower()} away"
            raise DataError(f"{problem}. Hide it with 'notes: [notes]' in the dataset.")


class _VisionJudge(TransformersJudge):
    def check_items(self, items: Sequence[Item]) -> None:
        require_hidden_notes(items)
        super().check_items(items)


class NaiveVlm(_VisionJudge):
    def adapted(self, task: str) -> Self:
        labels = _DIGITS if self.scale else _LABELS.get(task)
        return self.model_copy(update={"prompt": self.prompt or "trajectory", "labels": self.labels or labels})

    def check(self, task: Task) -> None:
        super().check(task)
        if self.labels == _DIGITS and (task.scale.low, task.scale.high) != (0, 1):
            raise ValueError("its digits stand for a 'scale' of {min: 0, max: 1}. On another, give 'labels'.")


class TunedText(NaiveVlm):
    adapter: str
    """The folder that `judgetests train` writes."""


class _BackboneScorer(_Scorer, _VisionJudge):
    def adapted(self, task: str) -> Self:
        return super().adapted(task).model_copy(update={"prompt": self.prompt or prompts.ONE_PLAN})

    def check(self, task: Task) -> None:
        super().check(task)
        if unused := self.model_fields_set & {"readout", "labels", "pick", "temperature", "max_new_tokens"}:
            raise ValueError(f"'{min(unused)}' does not apply to {self.kind}")

    @property
    def gets_every_column(self) -> bool:
        return True  # It reads the sub-scores.

    def key_maker(self) -> Keys[Any]:
        return _BackboneKeys(self)

    def backbone(self) -> object:
        """Everything but the request that can change the model's states."""
        keys = TransformersJudge.model_fields.keys()
        return TransformersJudge.model_construct(**{key: getattr(self, key) for key in keys}).key_maker().fingerprint()


class GatedRules(_BackboneScorer):
    waivable: tuple[SubScore, ...] = ("DDC", "EP", "LK", "HC", "EC")
    """The penalties that the model may waive."""

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, Reply]]:
        return failing_unscored(requests, partial(self._score, loaded=loaded))

    def _score(self, requests: Sequence[Request], loaded: Resources) -> Iterator[tuple[int, Reply]]:
        scores = [read_subscores(request) for request in requests]
        asked = [
            (index, name)
            for index, subscores in enumerate(scores)
            for name in dict.fromkeys(self.waivable)
            if not epdms.is_perfect(subscores.get(name, 1))
        ]
        waiting, decisions = Counter(index for index, _ in asked), defaultdict[int, list[str]](list)
        for index in set(range(len(requests))) - waiting.keys():
            yield index, Reply("There is no penalty to waive.", share=epdms.rule_score(scores[index]))
        questions = [self._question(requests[index], name) for index, name in asked]
        for position, reply in TransformersJudge.answer(self, questions, loaded) if questions else ():
            (index, name), logprobs = asked[position], reply.logprobs or {}
            if waived := logprobs["Yes"] > logprobs["No"]:
                scores[index][name] = 1.0
            decisions[index].append(f"{name} {'is waived' if waived else 'applies'}.")
            if len(decisions[index]) == waiting[index]:
                yield index, Reply(" ".join(sorted(decisions[index])), share=epdms.rule_score(scores[index]))

    def _question(self, request: Request, name: str) -> Request:
        return replace(request, parts=(*request.parts, prompts.gate_question(name)), labels={"No": 0, "Yes": 1})


class ResidualHead(_BackboneScorer):
    head: SuitePath
    """The folder that `judgetests train` writes."""

    def key_maker(self) -> Keys[Any]:
        return _HeadKeys(self)

    def check_items(self, items: Sequence[Item]) -> None:
        super().check_items(items)
        TrainingRecord.read(self.weights.parent).refuse(items)

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, Reply]]:
        return failing_unscored(requests, partial(self._score, loaded=loaded))

    def _score(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, Reply]]:
        from judgetests.driving.learning.features import extract
        from judgetests.driving.learning.head import Examples, Head

        head = Head.load(self.weights, self.inputs())
        for index, features in extract(self.load(loaded), self, requests):
            scores = read_subscores(requests[index])
            score, rules = float(head.score(Examples.from_features([features], [scores]))[0]), epdms.rule_score(scores)
            yield index, Reply(f"Rules {rules:.3f}, head {score - rules:+.3f}.", share=score)

    def inputs(self) -> dict[str, Any]:
        """The settings without which a head's weights mean nothing."""
        settings = self.model_dump(include={"image_size", "tile_size", "tiling", "image_options", "chat_template"})
        return settings | {"model": Path(self.model).name}

    @property
    def weights(self) -> Path:
        path = self.head / HEAD_FILE
        if not path.is_file():
            raise JudgeError(f"there is no {short_path(path)}. Make it with `judgetests train`.")
        return path


KINDS: dict[str, type[Judge]] = {
    "epdms": Rules,
    "naive_vlm": NaiveVlm,
    "tuned_text": TunedText,
    "gated_rules": GatedRules,
    "residual_head": ResidualHead,
}
