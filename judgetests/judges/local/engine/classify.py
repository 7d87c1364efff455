"""Sequence classifiers: NLI models, reward models and single-logit graders."""

from collections.abc import Iterator, Sequence

import torch

from judgetests.base.errors import JudgeError
from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine.encode import Encoded, Encoder
from judgetests.judges.local.engine.model import Model
from judgetests.judges.local.options import Options
from judgetests.prompts.requests import Request
from judgetests.tasks.scale import label_key


def classify(model: Model, options: Options, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
    config = model.network.config
    classes = [str(config.id2label[index]) for index in range(config.num_labels)]
    _check_labels(model.name, classes, requests[0])
    encoder = Encoder(model, options)

    def reply(logits: torch.Tensor) -> Reply:
        if len(classes) > 1:
            return Reply(logprobs=dict(zip(classes, logits.log_softmax(-1).tolist(), strict=True)))
        return Reply(verdict=float(logits)) if options.logit == "raw" else Reply(share=float(logits.sigmoid()))

    @torch.inference_mode()
    def run(batch: Sequence[Encoded]) -> list[tuple[int, Reply]]:
        config.get_text_config().pad_token_id = encoder.pad_id(batch)
        logits = model.network(**encoder.collate(batch, "right")).logits.cpu().double()
        if not logits.isfinite().all():
            raise JudgeError("the model's logits are not finite. Try a wider 'dtype'.")
        return [(row.index, reply(own)) for row, own in zip(batch, logits, strict=True)]

    return encoder.in_batches(run, requests)


def _check_labels(name: str, classes: Sequence[str], request: Request) -> None:
    if len(classes) == 1:
        if not request.task.can_average:
            advice = "Give the judge 'scale: {min: 0, max: 1}'" if request.task.candidates else "It needs 'task: score'"
            raise JudgeError(f"{name} scores one answer at a time. {advice}.")
    elif set(map(label_key, classes)) != set(map(label_key, request.labels)):
        raise JudgeError(f"'labels' must give a meaning to each class of {name}, and no other: {', '.join(classes)}")
