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
    if not isinstance(written, dict) or not any(map(_is_varied, written.values())):
        return document
    judges: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for name, judge in written.items():
        variants = _variants(document, judge, ["judges", name, "vary"]) if _is_varied(judge) else [("", judge)]
        for suffix, variant in variants:
            variant_name = f"{name}{suffix}"
            if variant_name in judges:
                raise document.error(["judges", name], f"two judges would be named '{variant_name}'")
            judges[variant_name], origins[variant_name] = variant, name
    for name, judge in judges.items():
        if isinstance(judge, dict) and isinstance(judge.get("members"), list):
            members = []
            for member in judge["members"]:
                members += [variant_name for variant_name, origin in origins.items() if origin == member] or [member]
            judges[name] = judge | {"members": members}
    return replace(document, content=document.content | {"judges": judges}).with_lines_of("judges", origins)


def _is_varied(judge: object) -> bool:
    return isinstance(judge, dict) and "vary" in judge


def _variants(document: Document, judge: Mapping[str, Any], where: Where) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each variant of a judge, with the suffix that its name gets."""
    varied, fixed = judge["vary"], {key: value for key, value in judge.items() if key != "vary"}
    if not (
        isinstance(varied, dict) and varied and all(isinstance(values, list) and values for values in varied.values())
    ):
        raise document.error(where, "give each key a list of values, as in vary: {model: [small, large]}")
    total = math.prod(map(len, varied.values()))
    if total > MOST_VARIANTS:
        raise document.error(where, f"that makes {total:,} judges, and the limit is {MOST_VARIANTS}")
    named = [_values_by_name(document, values, [*where, key]) for key, values in varied.items()]
    for combination in product(*(values.items() for values in named)):
        variant, suffix = fixed, "".join(f"-{word}" for word, _ in combination)
        for key, (_, value) in zip(varied, combination, strict=True):
            variant = _with_value(variant, key.split("."), value)
        earlier = {"baseline_from": f"{fixed['baseline_from']}{suffix}"} if fixed.get("baseline_from") else {}
        yield suffix, variant | earlier


def _values_by_name(document: Document, values: list[Any], where: Where) -> dict[str, Any]:
    """Names each value. A name does not depend on the other values, so adding a value renames no judge."""
    key = str(where[-1])
    # A name goes into file names and reports, so it shows nothing of a secret.
    named = {_name_for(value) if masked({key: value})[key] is value else digest(value)[:6]: value for value in values}
    if len({word.casefold() for word in named}) < len(values):
        raise document.error(where, "two of these values would give their judges the same name")
    return named


def _name_for(value: object) -> str:
    """Makes a value fit for a name: org/model becomes org_model, and prompts/strict.j2 becomes prompts_strict."""
    text = str(value).lower() if value is None or isinstance(value, bool) else str(value)
    if isinstance(value, partial):
        text = "_".join(map(_name_for, [value.func, *value.args, *value.keywords.values()]))
    elif callable(value):
        text = getattr(value, "__name__", type(value).__name__)
    text = re.sub(r"\.(j2|jinja2?|txt|md|ya?ml|jsonl?|csv|py)\b", "", text)
    word = re.sub(r"[^\w.+-]+", "_", text).strip("_.")
    is_whole = word and len(word) <= LONGEST_WORD and " " not in text
    return word if is_whole else f"{word[:20].strip('_')}_{digest(text)[:6]}".lstrip("_")


def _with_value(keys: Any, path: list[str], value: object) -> dict[str, Any]:
    """Copies `keys` with the value at a dotted path set. `options.strict` sets one option, and keeps the others."""
    keys = keys if isinstance(keys, dict) else {}
    return {**keys, path[0]: _with_value(keys.get(path[0]), path[1:], value) if path[1:] else value}
