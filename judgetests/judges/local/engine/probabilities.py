"""The label-probability readout, in padded batches."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch.nn.utils.rnn import pad_sequence

from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine.budget import Budget
from judgetests.judges.local.engine.encode import Encoded, Encoder
from judgetests.judges.local.engine.labels import Spellings, Tokens, spellings_for
from judgetests.prompts.requests import Request


def label_probabilities(encoder: Encoder, requests: Sequence[Request], budget: Budget) -> Iterator[tuple[int, Reply]]:
    spellings, longest_stem = spelt(encoder, requests)
    reader = _Seq2SeqReader if encoder.model.family == "seq2seq" else _CausalReader
    for batch in encoder.batches(requests, budget.tokens, longest_stem):
        read = reader(encoder, batch)
        steps: dict[int, dict[Tokens, float]] = defaultdict(dict)
        # One pass for each stem in turn keeps a batch within its token budget. A row with fewer repeats its last.
        for turn in range(max(len(spellings[row.index].stems) for row in batch)):
            stems = [spellings[row.index].stems[: turn + 1][-1] for row in batch]
            for row, stem, logits in zip(batch, stems, read(stems), strict=True):
                predicted = spellings[row.index].steps(stem)
                logprobs = logprobs_at(logits, [len(step) - 1 for step in predicted], [step[-1] for step in predicted])
                steps[row.index].update(zip(predicted, logprobs, strict=True))
        for row in batch:
            yield row.index, Reply(logprobs=spellings[row.index].logprobs(steps[row.index]))


def spelt(encoder: Encoder, requests: Sequence[Request]) -> tuple[list[Spellings], int]:
    """Each request's labels, and the most tokens that reading one adds to a prompt."""
    spellings = spellings_for(requests, encoder.model.tokenizer, mid_line=encoder.ends_mid_line(requests[0]))
    return spellings, max(len(stem) for spelling in spellings for stem in spelling.stems)


def logprobs_at(logits: torch.Tensor, rows: Sequence[int], tokens: Sequence[int]) -> list[float]:
    """Only these leave the device, since a row is as long as the vocabulary."""
    return logits.float().log_softmax(-1)[list(rows), list(tokens)].tolist()


class _CausalReader:
    def __init__(self, encoder: Encoder, rows: Sequence[Encoded]) -> None:
        self._encoder, self._rows = encoder, rows

    @torch.inference_mode()
    def __call__(self, stems: Sequence[Tokens]) -> list[torch.Tensor]:
        """Each row's logits after its prompt and after each token of its stem."""
        network, rows = self._encoder.model.network, self._rows
        # Padding on the right cannot reach earlier tokens, whatever the architecture does with masks and positions.
        inputs = self._encoder.collate([row.followed_by(stem) for row, stem in zip(rows, stems, strict=True)], "right")
        width = inputs["input_ids"].shape[1]
        trims = "logits_to_keep" in inspect.signature(network.forward).parameters
        tail = {"logits_to_keep": width - min(map(len, rows)) + 1} if trims else {}
        logits = network(**inputs, use_cache=False, **tail).logits
        starts = [len(row) - 1 - (width - logits.shape[1]) for row in rows]
        return [row[start : start + len(stem) + 1] for row, start, stem in zip(logits, starts, stems, strict=True)]


class _Seq2SeqReader:
    """The prompts are encoded once, for all of the stems."""

    @torch.inference_mode()
    def __init__(self, encoder: Encoder, rows: Sequence[Encoded]) -> None:
        self._network, inputs = encoder.model.network, encoder.collate(rows, "right")
        self._mask = inputs["attention_mask"]
        self._encoded = self._network.get_encoder()(input_ids=inputs["input_ids"], attention_mask=self._mask)

    @torch.inference_mode()
    def __call__(self, stems: Sequence[Tokens]) -> list[torch.Tensor]:
        start = self._network.generation_config.decoder_start_token_id
        written = pad_sequence([torch.tensor([start, *stem]) for stem in stems], batch_first=True)
        output = self._network(
            encoder_outputs=self._encoded,
            attention_mask=self._mask,
            decoder_input_ids=written.to(self._network.device),
            use_cache=False,
        )
        return list(output.logits)
