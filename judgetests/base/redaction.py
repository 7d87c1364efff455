"""Keeps keys out of everything that is stored or shown."""

import base64
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from urllib.parse import quote

MASK = "[key]"

_SHORTEST_SECRET = 8  # Anything shorter is a placeholder, such as EMPTY, and may be a word of a reply.
_SHORTEST_PART, _SHORTEST_END = 8, 4
NAME_OF_A_SECRET = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTH|_PAT)(?![A-Z])", re.I)
_NAME_OF_A_POINTER = re.compile(r"_(?:FILE|PATH|DIR|URL|URI|NAME|ENV|SOCK|TYPE|METHOD)$", re.I)
_GAP = r"(?:\.{2,}|\u2026|\*{2,}|\u2022+|x{4,}|X{4,})"

# For a key that a function read from a file or a vault, and that is in no variable.
LOOKS_LIKE_A_KEY = re.compile(
    r"(?:(?<![\w-])(?:sk-|hf_|gsk_|xai-|nvapi-|pplx-|AIza)|(?<=[Bb]earer )|(?<=[?&_-]key=))(?=[\w%./+=-]{0,200}\d)"
    r"[\w%./+=-]{16,}"
)


@dataclass(frozen=True)
class Redactor:
    """Replaces a secret wherever it shows: whole or in part, escaped for a URL or JSON, in Base64, or masked."""

    secrets: frozenset[str] = field(repr=False)

    @staticmethod
    def for_secrets(*more: str) -> "Redactor":
        """Hides these secrets, and the values of environment variables that are named like secrets."""
        named = (
            secret
            for name in os.environ
            if NAME_OF_A_SECRET.search(name) and not _NAME_OF_A_POINTER.search(name)
            for secret in secrets_in(os.environ[name].strip())
        )
        return _redactor(frozenset(secret for secret in (*named, *more) if len(secret) >= _SHORTEST_SECRET))

    def __call__(self, text: str) -> str:
        if not self.secrets:
            return text
        text = self._shortened.sub(MASK, text)
        pieces, shown_from = list[str](), 0
        for start, end in self._runs(text):
            part = text[start:end]
            # A key such as my-incorrect-key must not take a word out of a reply.
            if part in self.secrets or len(part) >= 16 or not re.fullmatch(r"[A-Za-z][a-z]*", part):
                pieces += [text[shown_from:start], MASK]
                shown_from = end
        return re.sub(rf"{re.escape(MASK)}(?:{_GAP}?{re.escape(MASK)})+", MASK, "".join([*pieces, text[shown_from:]]))

    def _runs(self, text: str) -> Iterable[list[int]]:
        """The stretches that are made of parts of a secret."""
        runs: list[list[int]] = []
        for word in re.finditer(rf"\S{{{_SHORTEST_PART},}}", text):
            for start in range(word.start(), word.end() - _SHORTEST_PART + 1):
                if text[start : start + _SHORTEST_PART].lower() in self._parts:
                    if not runs or runs[-1][1] < start:
                        runs.append([start, start])
                    runs[-1][1] = start + _SHORTEST_PART
        return runs

    @cached_property
    def _parts(self) -> set[str]:
        forms = [form.lower() for secret in self.secrets for form in _forms(secret)]
        return {form[at : at + _SHORTEST_PART] for form in forms for at in range(len(form) - _SHORTEST_PART + 1)}

    @cached_property
    def _shortened(self) -> re.Pattern[str]:
        """The few characters that are left on either side of a gap, as in sk-ab...wxyz."""
        lengths = range(_SHORTEST_PART - 1, _SHORTEST_END - 1, -1)
        secrets = sorted(secret for secret in self.secrets if len(secret) >= 2 * _SHORTEST_PART)
        heads = "|".join(re.escape(secret[:length]) for length in lengths for secret in secrets) or "(?!)"
        tails = "|".join(re.escape(secret[-length:]) for length in lengths for secret in secrets) or "(?!)"
        return re.compile(rf"(?<!\w)(?:{heads})(?={_GAP})|(?<=[.\u2026*\u2022xX])(?:{tails})(?!\w)")


_redactor = lru_cache(8)(Redactor)


def redact_message(text: str) -> str:
    """An error's text. Unlike a reply, it also loses whatever merely looks like a key."""
    return Redactor.for_secrets()(LOOKS_LIKE_A_KEY.sub(MASK, text))


def secrets_in(value: str) -> list[str]:
    """A short word, a number or a path holds none, as in AUTH=disabled. In JSON or prose, only long tokens count."""
    if re.fullmatch(r"[a-z_]{0,15}|[\d.]{0,15}|~?(?:/[a-z_.-][\w.-]*){2,}", value):
        return []
    return re.findall(r"[\w+/=-]{20,}", value) if re.search(r'[\s"]', value) else [value]


def _forms(secret: str) -> set[str]:
    escaped = quote(secret, safe="")
    # Base64 gives other characters for each of three alignments, as inside "Bearer ..." or "user:...".
    encoded = {base64.b64encode(os.fsencode(secret[shift:])).decode() for shift in range(3)}
    return {secret, escaped, quote(secret), quote(escaped), secret.replace("/", "\\/"), *encoded}
