"""A sample judge. Put your own in its place: it returns a verdict, or a model's reply as text."""

import re

from judgetests import Request

SMALL_WORDS = {"a", "the", "is", "it", "its", "in", "at", "by", "for", "from"}


def judge(request: Request) -> int:
    """From 1 to 5, by how many of the reference's key words the answer has."""
    needed, said = key_words(request["reference"]), key_words(request["candidate"])
    return 1 + round(4 * len(needed & said) / len(needed))


def key_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - SMALL_WORDS
