"""LoRA-tunes a backbone's language model to write the right label first."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

import numpy as np
import peft
import torch

from judgetests import Request
from judgetests.toolkit import JudgeError, Options, Progress
from judgetests.toolkit.models import Encoder, Model, embed, spellings_for

EXAMPLES_PER_STEP = 4


def tune(
    model: Model,
    options: Options,
    examples: Sequence[tuple[Request, float]],
    progress: Progress,
    *,
    epochs: int,
    rank: int,
    learning_rate: float,
    seed: int,
) -> tuple[peft.PeftModel, list[float]]:
    """The tuned model, and its mean loss in each epoch. The vision tower is frozen, so frames are encoded once."""
    requests, prompts = [request for request, _ in examples], {}
    tokens = _label_tokens(model, options, requests[0])
    with progress.track("Encoding", len(examples)) as advance:
        for index, prompt in embed(model, options, requests):
            prompts[index] = prompt
            advance()
    torch.manual_seed(seed)
    decoder = {module for module in model.network.get_decoder().modules() if isinstance(module, torch.nn.Linear)}
    layers = [name for name, module in model.network.named_modules() if module in decoder]
    tuned = peft.PeftModel(model.network, peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=layers))
    weights = [weight for weight in tuned.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, learning_rate)
    steps = epochs * -(-len(examples) // EXAMPLES_PER_STEP)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 8, 1 - step / steps))
    random, losses = Random(seed), np.zeros(epochs)
    with progress.track("Training", epochs * len(examples)) as advance:
        for epoch in range(epochs):
            order = random.sample(range(len(examples)), len(examples))
            for start in range(0, len(order), EXAMPLES_PER_STEP):
                for index in order[start : start + EXAMPLES_PER_STEP]:
                    logits = model.network.get_output_embeddings()(prompts[index].hidden(model)[-1])
                    logprobs, wanted = logits.float().log_softmax(-1), target(*examples[index])
                    loss = -torch.stack([share * logprobs[tokens[label]] for label, share in wanted.items()]).sum()
                    (loss / EXAMPLES_PER_STEP).backward()
                    losses[epoch] += loss.item() / len(examples)
                    advance()
                torch.nn.utils.clip_grad_norm_(weights, 1.0, error_if_nonfinite=True)
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
    return tuned, losses.tolist()


def save(tuned: peft.PeftModel, folder: Path) -> None:
    tuned.save_pretrained(str(folder), save_embedding_layers=False)


def target(request: Request, gold: float) -> Mapping[str, float]:
    """Gold between two labels is shared between them, so that the expected score is gold itself."""
    labels = sorted(request.labels, key=request.labels.__getitem__)
    place = float(np.interp(gold, [request.labels[label] for label in labels], range(len(labels))))
    shares = {label: 1 - abs(position - place) for position, label in enumerate(labels)}
    return {label: share for label, share in shares.items() if share > 0}


def _label_tokens(model: Model, options: Options, request: Request) -> dict[str, int]:
    (spellings,) = spellings_for([request], model.tokenizer, mid_line=Encoder(model, options).ends_mid_line(request))
    single = {label: tokens[0] for tokens, label in reversed(list(spellings.label_of.items())) if len(tokens) == 1}
    if longer := request.labels.keys() - single.keys():
        raise JudgeError(f"training needs labels of one token each, and '{min(longer)}' has more")
    return single
