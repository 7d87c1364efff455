"""Runs a transformers model on requests."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from judgetests.base.errors import JudgeError
from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine.budget import Budget, within_memory
from judgetests.judges.local.engine.classify import check_labels, classify
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.generate import generate
from judgetests.judges.local.engine.model import Model, release_memory
from judgetests.judges.local.engine.probabilities import label_probabilities
from judgetests.judges.local.engine.shared import families, fused, generation, readouts
from judgetests.judges.local.options import Options
from judgetests.prompts.requests import Request

__all__ = ["Model", "answer", "release_memory"]

_PADDED = {"classes": classify, "probabilities": label_probabilities, "generate": generate}
_SHARED = {"classes": readouts.classify, "probabilities": readouts.label_probabilities, "generate": generation.generate}
_ONE_AT_A_TIME = Budget(tokens=1, rows=1, cache_bytes=1, padded_tokens=1)


def answer(
    model: Model, options: Options, requests: Sequence[Request], remark: Callable[[str], None] = lambda text: None
) -> Iterator[tuple[int, Reply]]:
    _check(model, options, requests)
    readout = "classes" if model.family == "classifier" else options.readout
    encoder, budget = Encoder(model, options), Budget.for_model(model, options)
    shares = options.share_prefixes and families.covers(model, images=any(request.images for request in requests))
    obstacle = fused.obstacle(model) if shares and model.is_on_cuda else None
    if obstacle:
        remark(f"The model runs without the GPU's attention kernel, and so more slowly: {obstacle}.")
    # A batch is rescaled by its longest row, so a prompt that may set that off must run alone.
    rescaled = _may_be_rescaled(model, options, encoder, requests)
    for indexes, run, allowed in (
        ([i for i in range(len(requests)) if i not in rescaled], (_SHARED if shares else _PADDED)[readout], budget),
        (sorted(rescaled), _PADDED[readout], _ONE_AT_A_TIME),
    ):
        for place, reply in within_memory(partial(run, encoder), [requests[index] for index in indexes], allowed):
            yield indexes[place], reply


def _check(model: Model, options: Options, requests: Sequence[Request]) -> None:
    if model.family != "vision" and any(request.images for request in requests):
        raise JudgeError(f"the prompt shows images, but {model.name} is not a vision-language model")
    if model.family == "classifier":
        if options.readout == "generate":
            raise JudgeError(f"{model.name} is a classifier, which cannot generate text")
        check_labels(model, requests[0])
    elif any("text_pair" in request.texts for request in requests):
        raise JudgeError(f"'text_pair' is for classifiers, and {model.name} is not one")


def _may_be_rescaled(model: Model, options: Options, encoder: Encoder, requests: Sequence[Request]) -> set[int]:
    """Some models, such as Phi-4-mini, rescale every position once a sequence passes a certain length."""
    length = model.rescaling_length
    if length is None or length >= encoder.token_limit:
        return set()

    def reply_tokens(request: Request) -> int:
        if options.readout == "generate":
            return options.max_new_tokens
        return max((len(label.encode()) + 1 for label in request.labels), default=0)  # A token is at least a byte.

    return {
        index
        for index, request in enumerate(requests)
        if len(encoder.encode(index, request, 0)) + reply_tokens(request) > length
    }
