"""Finds the keys that are written among a judge's settings, which go into baselines and reports."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from judgetests.base.redaction import LOOKS_LIKE_A_KEY, MASK, NAME_OF_A_SECRET, secrets_in

NAME_OF_A_CREDENTIAL = re.compile(r"api.?key|secret|passw(or)?d|(?:^|access.?|auth.?|api.?|hf.?)token$", re.I)
"""Matches the name of an option or a variable. It is narrow, since `answer_key` is no secret."""
NAME_OF_A_SECRET_HEADER = re.compile(
    r"(?:key|token|secret|password|authorization|auth|cookie|signature|^sig|^code)$", re.I
)
_WHOLLY_SECRET = re.compile(r"authorization|auth|bearer|cookies?|credentials?", re.I)
_HEADERS_OR_QUERY = re.compile(r"(?:headers|query)$", re.I)
_API_KEY = re.compile(r"(?:api.?key|token)$", re.I)
_SURELY_A_KEY = re.compile(r"(?:api.?key|authorization|cookie|passw(?:or)?d|secret|(?:access|auth|api).?token)$", re.I)
_HAS_LETTERS_AND_DIGITS = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])\S{12,}")
_RANDOM = re.compile(r"(?=[^\W_]*\d[A-Za-z]|[^\W_]{20})[^\W_]{12,}")
_WITHIN_A_TEXT = re.compile(
    r"""(?:(?:key|token|secret|signature|\bsig|\bcode|auth)(?=["']?[=:] ?["']?[^\s"'&;,]*\d)|password|\bpwd)"""
    r"""["']?[=:] ?["']?([^\s"'&;,]{8,})""",
    re.I,
)
"""Finds a secret in an address, a connection string, or a header that is written as text."""
_PASSWORD_IN_AN_ADDRESS = re.compile(r"(?<=://)[^\s/@:]*:[^\s/@]+(?=@)")
_SCHEME = re.compile(r"^(?:bearer|basic|token) ", re.I)
_NAMED_BY_LABELS = {"labels", "levels", "scale"}
"""A class may well be called "secret"."""


def with_each_text(settings: Mapping[str, Any], change: Callable[[str, str], str]) -> dict[str, Any]:
    """`change` is given each text, at any depth, after its dotted path. A list's entries share the list's path."""

    def changed(path: str, value: Any) -> Any:
        new: Any
        if isinstance(value, dict):
            new = {name: changed(f"{path}.{name}", part) for name, part in value.items()}
        elif type(value) in (list, tuple):
            paths = [path] * len(value)
            if len(value) == 2 and isinstance(value[0], str) and _HEADERS_OR_QUERY.search(path):
                paths[1] = f"{path}.{value[0]}"  # A header as a pair of its name and its value.
            new = type(value)(map(changed, paths, value))
        else:
            return change(path, value) if isinstance(value, str) else value
        return value if new == value else new  # A function may be meant to fill the very list that it is given.

    return {name: changed(str(name), value) for name, value in settings.items()}


def is_named_as_a_secret(path: str) -> bool:
    *parents, name = path.split(".")
    if _NAMED_BY_LABELS.intersection(parents):
        return False
    if parents and _HEADERS_OR_QUERY.search(parents[-1]) and NAME_OF_A_SECRET_HEADER.search(name):
        return True
    return bool(NAME_OF_A_CREDENTIAL.search(name) or any(map(_WHOLLY_SECRET.fullmatch, [*parents[1:], name])))


def masked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with their secrets hidden. The result is the same on every machine, and if masked again."""

    def mask(path: str, text: str) -> str:
        for secret in _secrets_at(path, text):
            text = text.replace(secret, MASK)
        return text

    return with_each_text(settings, mask)


def secrets_among(settings: Mapping[str, Any]) -> list[str]:
    """What to take out of the judge's replies and errors. A reply may need a value such as `result_key: score_v2`."""
    found: list[str] = []

    def note(path: str, text: str) -> str:
        for secret in _secrets_at(path, text):
            if _SURELY_A_KEY.search(path) or _RANDOM.search(secret):
                found.extend(secrets_in(_SCHEME.sub("", secret)))
        return text

    with_each_text(settings, note)
    return found


def is_a_replaceable_key(name: str, text: str) -> bool:
    """Whether changing it leaves the judge the same, as `secret_policy: strict` would not."""
    return bool(NAME_OF_A_CREDENTIAL.search(name) and (_RANDOM.search(text) or "${" in text or _API_KEY.search(name)))


def _secrets_at(path: str, text: str) -> list[str]:
    """A name such as `openai_key` or `stop_token` may or may not hold a secret, so its value decides."""
    may_be_a_secret = NAME_OF_A_SECRET.search(path.rpartition(".")[2]) and _HAS_LETTERS_AND_DIGITS.fullmatch(text)
    if text and (may_be_a_secret or is_named_as_a_secret(path)):
        return [text]
    found = [*LOOKS_LIKE_A_KEY.findall(text), *_PASSWORD_IN_AN_ADDRESS.findall(text)]
    return found + _WITHIN_A_TEXT.findall(text) if "options" in path.split(".") else found
