"""The verdict in the reply's JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace

from judgetests.judges.parsing import vocabulary
from judgetests.judges.parsing.claims import Claim, Rank
from judgetests.judges.parsing.json_objects import Value
from judgetests.judges.parsing.labels import Labels
from judgetests.judges.parsing.quotes import WINDOW, Passage

_TOP_KEYS = {"max", "maximum", "max score", "maximum score", "max rating", "out of"}
_KEY_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W_]")


def json_claims(passage: Passage, labels: Labels, field: str | None) -> Iterator[Claim]:
    """A `field` may hold the verdict itself, or an object with the verdict and a reason."""
    for found, is_sure in passage.objects:
        rank = Rank.EXPLICIT if is_sure else Rank.PERHAPS_QUOTED
        values = found.under(field) if field else found.values
        verdicts = [value for value in values if not value.path] or _likeliest_verdicts(values, labels, found.closed)
        if field and not verdicts:  # Elsewhere "value" could be anything, but the field says what it is a value of.
            verdicts = [value for value in values if value.path == ("value",)]
        tops = [value.text for value in values if " ".join(_key_words(value.path[-1:])) in _TOP_KEYS]
        for value in verdicts:
            written = _written(value, labels)
            # JSON that ends inside a value was cut short, whether or not the judge says so.
            is_cut = not value.finished and labels.could_go_on(value.text, "")
            if is_cut or any(map(labels.ends_elsewhere, tops)):
                written = None
            source = f"{'.'.join(value.path) or field}: {value.text[:40]}"
            yield Claim(rank, written, source, survives_a_cut=is_sure)


def _likeliest_verdicts(values: list[Value], labels: Labels, is_closed: bool) -> list[Value]:
    """The values whose keys have the strongest claim: `score` before `result`, then `final_score` before `score`."""
    has_one_key = is_closed and len({value.path[0] for value in values}) == 1
    has_a_flag = any(value.text in ("true", "false") for value in values)
    class_count = sum(labels.includes(value.text) for value in values) if labels.class_markers else 0
    claims: dict[tuple[bool, bool, int], list[Value]] = {}
    for value in values:
        *qualifiers, name = _key_words(value.path[-1:]) or [""]
        if name.isdigit() or not vocabulary.WRAPPERS.issuperset(_key_words(value.path[has_one_key:-1])):
            continue
        if qualifiers in (["better"], ["best"], ["preferred"], ["winning"]) and not labels.numeric:
            qualifiers, name = [], "choice"
        is_a_confidence = name in vocabulary.SCORE_MARKERS and class_count > labels.includes(value.text)
        if name in labels.markers and vocabulary.QUALIFIERS.issuperset(qualifiers):
            is_the_items = name == "answer" and has_a_flag
            if (
                is_a_confidence
                or is_the_items
                or not (_written(value, labels) or labels.is_attempted(name, value.text))
            ):
                continue
        elif label := _label_of_flag(" ".join([*qualifiers, name]), value.text, labels):
            value = replace(value, text=label)
        else:
            continue
        is_firm = name in vocabulary.FIRM_MARKERS or name not in labels.markers - {"overall"}
        is_final = not vocabulary.FINAL.isdisjoint(_key_words(value.path))
        claims.setdefault((is_firm, is_final, -len(value.path)), []).append(value)
    return claims[max(claims)] if claims else []


def _label_of_flag(key: str, flag: str, labels: Labels) -> str | None:
    """`"passed": false` and `"is_correct": true`, where the key names one of two labels."""
    if len(labels.words) == 2:
        for label, other in (labels.words, labels.words[::-1]):
            if key.removeprefix("is ") in (label.casefold() + ending for ending in ("", "ed", "es")):
                return {"true": label, "false": other}.get(flag.casefold())
    return None


def _key_words(keys: tuple[str, ...]) -> list[str]:
    """The words of keys such as `final_score` and `finalScore`."""
    return [word.casefold() for key in keys for word in _KEY_WORD.findall(key[:60])]


def _written(value: Value, labels: Labels) -> str | None:
    if value.text in labels.words:  # Whatever signs a class has in its name.
        return value.text
    if value.text.casefold() in ("true", "false"):
        return value.text.casefold()
    label = labels.read(value.text[:WINDOW])
    return label.written if label else None
