"""The label-probability readout, in padded batches."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch.nn.utils.rnn import pad_sequence

from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine.encode import Encoded, Encoder
from judgetests.judges.local.engine.labels import Tokens, spellings_for
from judgetests.judges.local.engine.model import Model
from judgetests.judges.local.options import Options
from judgetests.prompts.requests import Request


def label_probabilities(model: Model, options: Options, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
    encoder = Encoder(model, options)
    spellings = spellings_for(requests, model.tokenizer, mid_line=encoder.ends_mid_line(requests[0]))
    read = _read_seq2seq if model.family == "seq2seq" else _read_causal

    def run(batch: Sequence[Encoded]) -> list[tuple[int, Reply]]:
        steps: dict[int, dict[Tokens, float]] = defaultdict(dict)
        # One pass for each stem in turn keeps a batch within its token budget.
        for turn in range(max(len(spellings[row.index].stems) for row in batch)):
            rows = [row for row in batch if turn < len(spellings[row.index].stems)]
            stems = [spellings[row.index].stems[turn] for row in rows]
            for row, stem, logits in zip(rows, stems, read(model, encoder, rows, stems), strict=True):
                logprobs = logits.float().log_softmax(-1).cpu()
                for step in spellings[row.index].steps(stem):
                    steps[row.index][step] = float(logprobs[len(step) - 1, step[-1]])
        return [(row.index, Reply(logprobs=spellings[row.index].logprobs(steps[row.index]))) for row in batch]

    return encoder.in_batches(run, requests, max(len(stem) for one in spellings for stem in one.stems))


@torch.inference_mode()
def _read_causal(model: Model, encoder: Encoder, rows: list[Encoded], stems: list[Tokens]) -> list[torch.Tensor]:
    """Each row's logits after its prompt and after each token of its stem."""
    # Padding on the right cannot reach earlier tokens, whatever the architecture does with masks and positions.
    inputs = encoder.collate([row.followed_by(stem) for row, stem in zip(rows, stems, strict=True)], "right")
    width = inputs["input_ids"].shape[1]
    trims = "logits_to_keep" in inspect.signature(model.network.forward).parameters
    tail = {"logits_to_keep": width - min(map(len, rows)) + 1} if trims else {}
    logits = model.network(**inputs, use_cache=False, **tail).logits
    starts = [len(row) - 1 - (width - logits.shape[1]) for row in rows]
    return [logits[i, start : start + len(stem) + 1] for i, (start, stem) in enumerate(zip(starts, stems, strict=True))]


@torch.inference_mode()
def _read_seq2seq(model: Model, encoder: Encoder, rows: list[Encoded], stems: list[Tokens]) -> list[torch.Tensor]:
    start = model.network.generation_config.decoder_start_token_id
    written = pad_sequence([torch.tensor([start, *stem]) for stem in stems], batch_first=True)
    inputs = encoder.collate(rows, "right")
    return list(model.network(**inputs, decoder_input_ids=written.to(model.network.device), use_cache=False).logits)
