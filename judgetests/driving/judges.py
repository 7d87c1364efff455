"""The five trajectory scorers. They are recipes after published ideas, not the published models."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from judgetests import Judge, Reply, Request, SuitePath
from judgetests.driving import epdms, plan_requests
from judgetests.driving.plan_requests import failing_unscored, read_subscores, unscored_reply
from judgetests.driving.recipes import Gate, Naive, RulesWithModel, Scorer
from judgetests.driving.served import MayBeServed, ServedGatedRules, ServedNaiveVlm
from judgetests.toolkit import (
    Item,
    JudgeError,
    Keys,
    LocalKeys,
    Resources,
    TrainingRecord,
    TransformersJudge,
    file_digest,
    short_path,
)

Pooling = Literal["context", "mean", "query", "score_token"]

HEAD_FILE = "head.safetensors"


class _PlanKeys(Keys[Any]):
    def shown(self, request: Request) -> object:
        return request.parts, request.texts, plan_requests.rules_input(request)

    def asked(self, request: Request) -> object:
        return self.shown(request), plan_requests.RECIPES_VERSION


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


class Rules(Scorer):
    def key_maker(self) -> Keys[Any]:
        return _RulesKeys(self)

    @property
    def shows_images(self) -> bool:
        return False

    def reply(self, request: Request) -> Reply:
        return unscored_reply(request) or Reply(share=epdms.rule_score(read_subscores(request)))


class NaiveVlm(MayBeServed, Naive, TransformersJudge):
    served = ServedNaiveVlm


class TunedText(Naive, TransformersJudge):
    adapter: str
    """The folder that `judgetests train` writes."""


class _BackboneScorer(RulesWithModel, TransformersJudge):
    unused_keys = RulesWithModel.unused_keys | {"readout", "max_new_tokens"}

    def key_maker(self) -> Keys[Any]:
        return _BackboneKeys(self)

    def backbone(self) -> object:
        """Everything but the request that can change the model's states."""
        keys = TransformersJudge.model_fields.keys()
        return TransformersJudge.model_construct(**{key: getattr(self, key) for key in keys}).key_maker().fingerprint()


class GatedRules(MayBeServed, Gate, _BackboneScorer):
    served = ServedGatedRules

    def is_waived(self, question: Request, reply: Reply) -> bool:
        logprobs = reply.logprobs or {}
        return logprobs["Yes"] > logprobs["No"]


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
