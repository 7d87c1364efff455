"""A judge with several criteria. It goes by words alone, where yours would ask a model for JSON."""

import re

from judgetests import Request

SMALL_WORDS = {"a", "an", "and", "the", "is", "are", "it", "its", "in", "of", "on", "to", "our", "we", "us", "car"}
ADMITS_A_GAP = re.compile(r"cannot tell|not sure|hard to|all I can")


def judge(request: Request) -> dict[str, object]:
    said, reference = key_words(request["candidate"]), key_words(request["reference"])
    is_about_the_scene = bool(said & (reference | key_words(request["question"])))
    return {
        "grade": len(said & reference) / len(reference),
        "complete": not ADMITS_A_GAP.search(request["candidate"]),
        "topic": "this scene" if is_about_the_scene else "another scene",
    }


def key_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - SMALL_WORDS
