"""The fewest tokens that a prompt can take. Only the server has the tokenizer, so this is a cautious bound."""

import re
import string

from judgetests.prompts.requests import Request

# Tokenizers split at spaces and punctuation first, though some keep "don't" whole.
_WORD = re.compile("[^\\s" + re.escape(string.punctuation.replace("'", "")) + "]+")
# Scripts without spaces: Chinese characters; and kana, Thai, Lao, Burmese and Khmer.
_IDEOGRAPH = re.compile("[\u4e00-\u9fff]")
_UNSPACED_LETTER = re.compile("[\u3041-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")

# The most characters that a token holds on average, of those and of any other long word.
_IDEOGRAPHS_A_TOKEN, _UNSPACED_LETTERS_A_TOKEN, _LETTERS_A_TOKEN = 2.5, 6, 16
_SHARE_ALLOWED, _TOKENS_ALLOWED = 0.1, 50


def fewest_tokens(text: str) -> float:
    """Runs of spaces, rules and other symbols count for nothing, since one token can hold very many of them."""
    total = 0.0
    for word in _WORD.findall(text):
        if letters := sum(map(str.isalnum, word)):
            ideographs = len(_IDEOGRAPH.findall(word)) / _IDEOGRAPHS_A_TOKEN
            unspaced = len(_UNSPACED_LETTER.findall(word)) / _UNSPACED_LETTERS_A_TOKEN
            total += max(1, letters // _LETTERS_A_TOKEN, ideographs + unspaced)
    return total


def tokens_needed(request: Request) -> int:
    """A server that counts fewer than this has not read the whole text. Images may or may not be counted."""
    fewest = fewest_tokens(request.prompt) + fewest_tokens(request.texts.get("system", ""))
    return int(fewest * (1 - _SHARE_ALLOWED)) - _TOKENS_ALLOWED
