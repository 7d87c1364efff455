"""Sequence classifiers: NLI models, reward models and single-logit graders."""

from collections.abc import Iterator, Sequence

import torch

from judgetests.base.errors import JudgeError
from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine.budget import Budget
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.model import Model
from judgetests.prompts.requests import Request
from judgetests.tasks.scale import label_key


def classify(encoder: Encoder, requests: Sequence[Request], budget: Budget) -> Iterator[tuple[int, Reply]]:
    network = encoder.model.network
    for batch in encoder.batches(requests, budget.tokens):
        network.config.get_text_config().pad_token_id = encoder.pad_id(batch)
        with torch.inference_mode():
            logits = network(**encoder.collate(batch, "right")).logits
        yield from zip((row.index for row in batch), class_replies(encoder, logits), strict=True)


def class_replies(encoder: Encoder, logits: torch.Tensor) -> list[Reply]:
    classes, logits = _classes(encoder.model), logits.cpu().double()
    if not logits.isfinite().all():
        raise JudgeError("the model's logits are not finite. Try a wider 'dtype'.")
    if len(classes) > 1:
        return [Reply(logprobs=dict(zip(classes, row, strict=True))) for row in logits.log_softmax(-1).tolist()]
    if encoder.options.logit == "raw":
        return [Reply(verdict=logit) for logit in logits[:, 0].tolist()]
    return [Reply(share=share) for share in logits[:, 0].sigmoid().tolist()]


def check_labels(model: Model, request: Request) -> None:
    name, classes = model.name, _classes(model)
    if len(classes) == 1:
        if not request.task.can_average:
            advice = "Give the judge 'scale: {min: 0, max: 1}'" if request.task.candidates else "It needs 'task: score'"
            raise JudgeError(f"{name} scores one answer at a time. {advice}.")
    elif set(map(label_key, classes)) != set(map(label_key, request.labels)):
        raise JudgeError(f"'labels' must give a meaning to each class of {name}, and no other: {', '.join(classes)}")


def _classes(model: Model) -> list[str]:
    config = model.network.config
    return [str(config.id2label[index]) for index in range(config.num_labels)]
