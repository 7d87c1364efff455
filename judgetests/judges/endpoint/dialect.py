"""The fields that one server takes, learnt from its errors and replies."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from judgetests.judges.endpoint.apis.api import Generation
from judgetests.judges.endpoint.apis.chat import NEUTRAL
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.prompts.chat_formats import SharedStart

USUAL_MOST_ALTERNATIVES = 5
_RAREST_FIRST = (("top_k", "min_p", "repetition_penalty"), tuple(NEUTRAL), ("seed",))


class Dialect:
    """Adapts requests to a server. It changes only our defaults, and never what the suite asks for."""

    def __init__(self, judge: EndpointOptions, remark: Callable[[str], None]) -> None:
        self._judge, self._remark = judge, remark
        self._left_out: set[str] = set()
        self._renamed: dict[str, str] = {}
        self._replaced: dict[str, object] = {}
        self._heeds_marks = False
        self._longest_ignored_start = 0.0

    def adapt(self, body: Mapping[str, Any]) -> dict[str, Any]:
        left_out = self._left_out - ({"temperature"} if body.get("temperature") else set())
        kept = (name for name in body if name not in left_out)
        return {self._renamed.get(name, name): self._replaced.get(name, body[name]) for name in kept}

    def learn(self, sent: Mapping[str, Any], message: str) -> bool:
        """Adapts to the server's error about the request `sent`. Returns whether to send it again."""
        message = re.sub(r"Did you mean .*", "", message)
        named = {_field_key(word) for word in re.findall(r"\w+", message)}
        defaults = sent.keys() - self._judge.options.keys()
        penalties = {name for name in NEUTRAL if "penalty" in name and "penalty" in named}  # Gemini names none.
        refused = {name for name in (*NEUTRAL, "seed") if _field_key(name) in named or name in penalties} & defaults
        self._left_out |= refused
        if "max_tokens" in sent and "maxcompletiontokens" in named:
            self._renamed["max_tokens"] = "max_completion_tokens"
            return True
        if refused:
            return True
        is_about_logprobs = "top_logprobs" in defaults and named & {"logprobs", "toplogprobs"}
        most = _top_logprobs_limit(message, sent["top_logprobs"]) if is_about_logprobs else None
        if most:
            self._replaced["top_logprobs"] = most
            self._remark(f"The server lists at most {most} tokens, so a label that is not among them gets 0.")
            return True
        return "temperature" in named and self._leave_out_the_default_temperature(sent)

    def drop_a_default(self, sent: Mapping[str, Any]) -> bool:
        """Leaves out more defaults, after an error that names no field. Returns False if none is left."""
        defaults = sent.keys() - self._judge.options.keys()
        for names in _RAREST_FIRST:
            if suspects := defaults.intersection(names):
                self._left_out |= suspects
                return True
        return self._leave_out_the_default_temperature(sent)

    def may_heed_a_mark_on(self, start: SharedStart) -> bool:
        return sum(map(len, start)) > self._longest_ignored_start

    def learn_that_a_mark_was_ignored(self, start: SharedStart, generation: Generation) -> bool:
        """Returns whether it was. A longer start is still tried, in case this one was only too short."""
        self._heeds_marks = self._heeds_marks or generation.heeds_marks
        if self._heeds_marks:
            return False
        self._longest_ignored_start = max(self._longest_ignored_start, sum(map(len, start)))
        return True

    def stop_marking(self) -> None:
        """After a marked request was refused, whatever the server's words."""
        self._longest_ignored_start = math.inf

    def _leave_out_the_default_temperature(self, sent: Mapping[str, Any]) -> bool:
        if sent.get("temperature") != 0 or "temperature" in self._judge.model_fields_set:
            return False
        self._left_out.add("temperature")
        self._remark("The model refuses temperature 0, so it was asked at its own, and its verdicts may vary.")
        return True


def _field_key(name: str) -> str:
    """Ignores case and underscores, since xAI writes presence_penalty as presencePenalty."""
    return name.replace("_", "").lower()


def _top_logprobs_limit(message: str, asked: int) -> int | None:
    """The limit that the message gives. With none, the commonest one, unless the field itself is refused."""
    numbers = [int(number) for number in re.findall(r"(?<![\w.-])\d{1,2}(?!\w|\.\d)", message)]
    if lower := [number for number in numbers if 2 <= number < asked]:
        return max(lower)
    is_about_a_limit = re.search(r"range|between|less|great|at most|max|exceed|too ", message, re.I)
    return USUAL_MOST_ALTERNATIVES if is_about_a_limit and asked > USUAL_MOST_ALTERNATIVES else None
