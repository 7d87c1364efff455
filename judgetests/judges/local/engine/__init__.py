"""Runs a transformers model on requests."""

from collections.abc import Iterator, Sequence

from judgetests.base.errors import JudgeError
from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine.classify import classify
from judgetests.judges.local.engine.generate import generate
from judgetests.judges.local.engine.model import Model
from judgetests.judges.local.engine.probabilities import label_probabilities
from judgetests.judges.local.engine.shared import readouts as shared
from judgetests.judges.local.options import Options
from judgetests.prompts.requests import Request

__all__ = ["Model", "answer"]


def answer(model: Model, options: Options, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
    if model.family != "vision" and any(request.images for request in requests):
        raise JudgeError(f"the prompt shows images, but {model.name} is not a vision-language model")
    if model.family == "classifier":
        if options.readout == "generate":
            raise JudgeError(f"{model.name} is a classifier, which cannot generate text")
        return classify(model, options, requests)
    if any("text_pair" in request.texts for request in requests):
        raise JudgeError(f"'text_pair' is for classifiers, and {model.name} is not one")
    if options.share_prefixes and shared.is_exact(model, options):
        return (shared.generate if options.readout == "generate" else shared.label_probabilities)(
            model, options, requests
        )
    return (generate if options.readout == "generate" else label_probabilities)(model, options, requests)
