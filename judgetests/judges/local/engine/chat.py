"""A request's texts as a chat, ending where the readout needs the reply to start."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch

from judgetests.judges.local import thinking
from judgetests.judges.local.chat_template import ChatTemplate, turn
from judgetests.judges.local.engine.model import Model
from judgetests.judges.local.options import Options

_SAMPLE_QUESTION = "Is 391 a prime number?"
_TOKENS_OF_AN_OPENING = 12


class Chat:
    def __init__(self, model: Model, options: Options) -> None:
        self._model, self._replies = model, model.family != "classifier"
        self._template = ChatTemplate.chosen(model.processor.chat_template, options.chat_options)
        self._reads_labels = self._replies and options.readout == "probabilities"
        variables = options.chat_options
        if self._reads_labels:
            variables = thinking.switched_off(self._template.switches, variables)
        self._variables = variables | ({"chat_template": self._template.pinned} if self._template.reads_clock else {})

    def prompt(self, parts: Sequence[str | None], texts: Mapping[str, str]) -> str:
        """None among `parts` stands for an image."""
        prompt = self._rendered(parts, texts)
        if not self._reads_labels:
            return prompt
        if self._template.leaves_thinking_to_the_model(prompt):
            prompt += self._own_opening
        return thinking.skipped(prompt)

    def _rendered(self, parts: Sequence[str | None], texts: Mapping[str, str]) -> str:
        vision = self._model.family == "vision"
        messages = [turn("user", parts, vision=vision)]
        if "system" in texts:
            messages.insert(0, turn("system", [texts["system"]], vision=vision))
        if "text_pair" in texts:
            messages.append(turn("assistant", [texts["text_pair"]], vision=vision))
        return str(
            self._model.processor.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=self._replies, **self._variables
            )
        )

    @cached_property
    def _own_opening(self) -> str:
        """How the model opens its thinking, if it does. Models that never think can have just the same template.

        The question is fixed, so that an item's prompt does not depend on the other items.
        """
        network, tokenizer = self._model.network, self._model.tokenizer
        tokens = tokenizer.encode(self._rendered([_SAMPLE_QUESTION], {}), add_special_tokens=False)
        inputs = torch.tensor([tokens], device=network.device)
        output = network.generate(
            input_ids=inputs,
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=_TOKENS_OF_AN_OPENING,
            do_sample=False,
            pad_token_id=self._model.pad_id or 0,
        )
        return thinking.opening_of(tokenizer.decode(output[0, 1 if self._model.family == "seq2seq" else len(tokens) :]))
