"""Signs that a server cut a prompt short. Only the server has the tokenizer, so they rest on its count."""

import re
import string
from collections.abc import Mapping
from typing import Any

from judgetests.base.errors import JudgeError
from judgetests.judges.endpoint.apis.api import Api
from judgetests.prompts.requests import Request

# Tokenizers split at spaces and punctuation first, though some keep "don't" whole.
_WORD = re.compile("[^\\s" + re.escape(string.punctuation.replace("'", "")) + "]+")
# Scripts without spaces: Chinese characters; and kana, Thai, Lao, Burmese and Khmer.
_IDEOGRAPH = re.compile("[\u4e00-\u9fff]")
_UNSPACED_LETTER = re.compile("[\u3041-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")

# The most characters that a token holds on average, of those and of any other long word.
_IDEOGRAPHS_PER_TOKEN, _UNSPACED_LETTERS_PER_TOKEN, _LETTERS_PER_TOKEN = 2.5, 6, 16
_SHARE_ALLOWED, _TOKENS_ALLOWED = 0.1, 50

# Ollama cuts a prompt to its context window, to a token less, or to half of it and two or three tokens.
_ROUND_SIZES, _SMALLEST_WINDOW, _AROUND_A_WINDOW = (1024, 1000), 1024, range(-1, 4)
_MORE_WORDS = " and more" * 8
_LIMIT_FIELDS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}


def fewest_tokens(text: str) -> float:
    """A lower bound on a text's tokens. Spaces and symbols count for nothing, since one token can hold many."""
    total = 0.0
    for word in _WORD.findall(text):
        if letters := sum(map(str.isalnum, word)):
            ideographs = len(_IDEOGRAPH.findall(word)) / _IDEOGRAPHS_PER_TOKEN
            unspaced = len(_UNSPACED_LETTER.findall(word)) / _UNSPACED_LETTERS_PER_TOKEN
            total += max(1, letters // _LETTERS_PER_TOKEN, ideographs + unspaced)
    return total


def tokens_needed(request: Request) -> int:
    """A server that counts fewer than this has not read the whole text. Images may or may not be counted."""
    fewest = fewest_tokens(request.prompt) + fewest_tokens(request.texts.get("system", ""))
    return int(fewest * (1 - _SHARE_ALLOWED)) - _TOKENS_ALLOWED


def may_fill_a_window(request: Request, counted: int) -> bool:
    """Whether the count is one that a cut would give. About one whole prompt in a hundred has such a count too."""
    is_round = any((counted - extra) % size == 0 for size in _ROUND_SIZES for extra in _AROUND_A_WINDOW)
    most_tokens = len(str(request).encode(errors="replace"))  # A token is at least a byte.
    return counted >= _SMALLEST_WINDOW and is_round and (bool(request.images) or most_tokens > counted)


def lengthened(body: Mapping[str, Any], api: Api) -> dict[str, Any]:
    """The same request with a few more words, asking for the shortest reply. Only a cut prompt gets the same count."""
    *earlier, last = body[api.turns_field]
    more = _MORE_WORDS if isinstance(last["content"], str) else [{"type": api.text_type, "text": _MORE_WORDS}]
    # Anthropic's API refuses a limit below the budget for thinking.
    limits = {} if "thinking" in body else dict.fromkeys(body.keys() & _LIMIT_FIELDS, api.fewest_new_tokens)
    return {**body, **limits, api.turns_field: [*earlier, last | {"content": last["content"] + more}]}


def truncation_error(request: Request, counted: int, symptom: str) -> JudgeError:
    return JudgeError(
        f"the server cut the prompt for item '{request.item_id}' short: it counted {counted:,} tokens, and {symptom}. "
        "Ollama truncates a prompt that does not fit its context window. "
        "Raise that (OLLAMA_CONTEXT_LENGTH, or num_ctx in the Modelfile), or shorten the prompt. "
        "If the server reads it all and only miscounts, set 'check_prompt_tokens: false'."
    )
