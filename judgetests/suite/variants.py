"""`vary`: one judge for each combination of some settings."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from judgetests.base.hashing import digest
from judgetests.base.setting_secrets import masked
from judgetests.suite.document import Document, Where

MOST_VARIANTS, LONGEST_WORD = 256, 40


def with_variants(document: Document) -> Document:
    """The suite as if each combination had been written out. An ensemble's member stands for all of its variants."""
    written = document.content.get("judges") if isinstance(document.content, dict) else None
    if not isinstance(written, dict) or not any(isinstance(one, dict) and "vary" in one for one in written.values()):
        return document
    judges: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for name, judge in written.items():
        is_varied = isinstance(judge, dict) and "vary" in judge
        for suffix, variant in _variants(document, judge, ["judges", name, "vary"]) if is_varied else [("", judge)]:
            if (own := f"{name}{suffix}") in judges:
                raise document.error(["judges", name], f"two judges would be named '{own}'")
            judges[own], origins[own] = variant, name
    for name, judge in judges.items():
        if isinstance(judge, dict) and isinstance(members := judge.get("members"), list):
            each = ([own for own, origin in origins.items() if origin == member] or [member] for member in members)
            judges[name] = judge | {"members": [own for variants in each for own in variants]}
    return replace(document, content=document.content | {"judges": judges}).with_lines_of("judges", origins)


def _variants(document: Document, judge: Mapping[str, Any], where: Where) -> Iterator[tuple[str, dict[str, Any]]]:
    varied, fixed = judge["vary"], {key: value for key, value in judge.items() if key != "vary"}
    if not (isinstance(varied, dict) and varied and all(isinstance(one, list) and one for one in varied.values())):
        raise document.error(where, "give each key a list of values, as in vary: {model: [small, large]}")
    if (total := math.prod(map(len, varied.values()))) > MOST_VARIANTS:
        raise document.error(where, f"that makes {total:,} judges, and the limit is {MOST_VARIANTS}")
    named = [_named(document, values, [*where, key]) for key, values in varied.items()]
    for combination in product(*(values.items() for values in named)):
        variant, suffix = fixed, "".join(f"-{word}" for word, _ in combination)
        for key, (_, value) in zip(varied, combination, strict=True):
            variant = _with(variant, key.split("."), value)
        earlier = {"baseline_from": f"{fixed['baseline_from']}{suffix}"} if fixed.get("baseline_from") else {}
        yield suffix, variant | earlier


def _named(document: Document, values: list[Any], where: Where) -> dict[str, Any]:
    """A name does not depend on the other values, so that adding one renames no judge."""
    key = str(where[-1])
    # A name goes into file names and reports, so it shows nothing of a secret.
    named = {_word(one) if masked({key: one})[key] is one else digest(one)[:6]: one for one in values}
    if len({word.casefold() for word in named}) < len(values):
        raise document.error(where, "two of these values would give their judges the same name")
    return named


def _word(value: object) -> str:
    """org/model is org_model, and prompts/strict.j2 is prompts_strict."""
    text = str(value).lower() if value is None or isinstance(value, bool) else str(value)
    if isinstance(value, partial):
        text = "_".join(map(_word, [value.func, *value.args, *value.keywords.values()]))
    elif callable(value):
        text = getattr(value, "__name__", type(value).__name__)
    text = re.sub(r"\.(j2|jinja2?|txt|md|ya?ml|jsonl?|csv|py)\b", "", text)
    word = re.sub(r"[^\w.+-]+", "_", text).strip("_.")
    is_whole = word and len(word) <= LONGEST_WORD and " " not in text
    return word if is_whole else f"{word[:20].strip('_')}_{digest(text)[:6]}".lstrip("_")


def _with(keys: Any, path: list[str], value: object) -> dict[str, Any]:
    """`options.strict` sets one option, and keeps the others."""
    keys = keys if isinstance(keys, dict) else {}
    return {**keys, path[0]: _with(keys.get(path[0]), path[1:], value) if path[1:] else value}
