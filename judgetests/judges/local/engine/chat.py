"""A request's texts as a chat, ending where the readout needs the reply to start."""

from functools import cached_property

import torch
from jinja2 import TemplateError

from judgetests.base.errors import JudgeError
from judgetests.judges.local import thinking
from judgetests.judges.local.chat_template import ChatTemplate, Turns, turn, without_system
from judgetests.judges.local.engine.model import Model
from judgetests.judges.local.options import Options

_SAMPLE_SYSTEM_MESSAGE = "Be fair to all"
_SAMPLE_QUESTION = "Is 391 a prime number?"
_TOKENS_OF_AN_OPENING = 12


class Chat:
    def __init__(self, model: Model, options: Options) -> None:
        self._model, self._writes_replies = model, model.family != "classifier"
        self._template = ChatTemplate.chosen(model.processor.chat_template, options.chat_options)
        self._skips_thinking = self._writes_replies and not options.may_think
        variables = options.chat_options
        if self._skips_thinking:
            variables = thinking.switched_off(self._template.switches, variables)
        self._variables = variables | ({"chat_template": self._template.pinned} if self._template.reads_clock else {})

    def prompt(self, turns: Turns) -> str:
        """A last turn of the assistant's is the start of the reply, unless the model only rates replies."""
        turns = [("system" if role == "developer" else role, pieces) for role, pieces in turns]
        start = "".join(filter(None, turns.pop()[1])) if self._writes_replies and turns[-1][0] == "assistant" else ""
        has_system = any(role == "system" for role, _ in turns)
        try:
            prompt = self._rendered(without_system(turns) if has_system and not self._takes_system else turns)
        except TemplateError as error:
            raise JudgeError(f"the chat template of {self._model.name} refuses these turns: {error}") from None
        if not self._skips_thinking:
            return prompt + start
        if self._template.leaves_thinking_to_the_model(prompt):
            prompt += self._opening_of_thinking
        return thinking.skipped(prompt) + start

    def _rendered(self, turns: Turns) -> str:
        messages = [turn(role, pieces, vision=self._model.family == "vision") for role, pieces in turns]
        return str(
            self._model.processor.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=self._writes_replies, **self._variables
            )
        )

    @cached_property
    def _takes_system(self) -> bool:
        """Some templates raise at that role, and some leave its text out."""
        turns = [("system", [_SAMPLE_SYSTEM_MESSAGE]), ("user", [_SAMPLE_QUESTION])]
        try:
            return _SAMPLE_SYSTEM_MESSAGE in self._rendered(turns)
        except TemplateError:
            return False

    @cached_property
    def _opening_of_thinking(self) -> str:
        """How the model opens its thinking, if it does. Models that never think can have just the same template.

        The question is fixed, so that an item's prompt does not depend on the other items.
        """
        network, tokenizer = self._model.network, self._model.tokenizer
        tokens = tokenizer.encode(self._rendered([("user", [_SAMPLE_QUESTION])]), add_special_tokens=False)
        inputs = torch.tensor([tokens], device=network.device)
        output = network.generate(
            input_ids=inputs,
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=_TOKENS_OF_AN_OPENING,
            do_sample=False,
            pad_token_id=self._model.pad_id or 0,
        )
        return thinking.opening_of(tokenizer.decode(output[0, 1 if self._model.family == "seq2seq" else len(tokens) :]))
