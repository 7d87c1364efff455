"""Candidates in the reply's own JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace

from judgetests.judges.parsing import markers
from judgetests.judges.parsing.candidate import Candidate, Rank
from judgetests.judges.parsing.json_objects import JsonObject, Path, Value
from judgetests.judges.parsing.labels import Labels
from judgetests.judges.parsing.quotes import LOOK_BACK, Passage, is_introduced, is_reported

_TOP = re.compile(r"max(?:imum)?(?:_?(?:score|rating))?|out_?of", re.I)
_THE_BETTER = re.compile(r"(?:better|best|preferred|winning) (?:response|candidate|option|output|model|plan)")
_SENTENCE_GOES_ON = re.compile(r",? [a-z]")
_FENCE_BEFORE, _FENCE_AFTER = re.compile(r"(?:```|~~~)\w*\s*\Z"), re.compile(r"\s*+(?:```++|~~~++)?")


def json_candidates(passage: Passage, labels: Labels) -> Iterator[Candidate]:
    for found, rank in own_objects(passage):
        yield from _of_object(found, rank, labels)


def field_candidates(passage: Passage, labels: Labels, field: str) -> Iterator[Candidate]:
    """The field may hold the verdict, or an object with the verdict and a reason."""
    for found, rank in own_objects(passage):
        within = []
        is_alone_in_a_list = found.closed and all(value.path[0] == 0 for value in found.values)
        for value in found.values:
            if is_alone_in_a_list and field.partition(".")[0] != "0":
                value = replace(value, path=value.path[1:])
            depths = range(1, len(value.path) + 1)
            depth = next((n for n in depths if _is_named(value.path[:n], field)), None)
            if depth == len(value.path):
                yield _candidate(value, rank, labels)
            elif depth:
                within.append(replace(value, path=value.path[depth:]))
        if within:
            named = list(_of_object(replace(found, values=within), rank, labels))
            # Elsewhere "value" could be anything, but here the field has said what it is a value of.
            yield from named or (_candidate(one, rank, labels) for one in within if _is_named(one.path, "value"))


def _is_named(path: Path, field: str) -> bool:
    return ".".join(map(str, path)).casefold() == field.casefold()


def _of_object(found: JsonObject, rank: Rank, labels: Labels) -> Iterator[Candidate]:
    graded = [pair for value in found.values if (pair := _graded(found, value, labels))]
    best = max((priority for priority, _ in graded), default=None)
    tops = [value.text for value in found.values if _TOP.fullmatch(str(value.path[-1]))]
    is_on_the_scale = not any(map(labels.ends_elsewhere, tops))
    for priority, value in graded:
        if priority == best:
            candidate = _candidate(value, rank, labels)
            yield candidate if is_on_the_scale else replace(candidate, readable=False)


def own_objects(passage: Passage) -> Iterator[tuple[JsonObject, Rank]]:
    """An object inside a sentence is quoted. So is one that follows "it has:" and is followed by more prose."""
    text = passage.text
    for found in passage.objects:
        start = max(found.start - LOOK_BACK, 0)
        before = _FENCE_BEFORE.sub("", text[start : found.start])
        fence = _FENCE_AFTER.match(text, found.end)
        end = fence.end() if fence else found.end
        opens, closes = start == 0 and before.strip() in ("", "{"), text[end : end + 2] in ("", ".")
        after_a_break = before.rstrip(" \t").endswith(("\n", ":", ".", "!", ">"))
        ends_its_line = closes or "\n" in text[found.end : end + 1] or text.startswith("</", end)
        if opens and not _SENTENCE_GOES_ON.match(text, found.end):
            yield found, Rank.EXPLICIT
        elif after_a_break and ends_its_line and not is_reported(before, len(before)):
            introduced = is_introduced(before, len(before))
            if closes or not introduced:
                yield found, Rank.EXPLICIT if closes and not introduced else Rank.PERHAPS_QUOTED


def _graded(found: JsonObject, value: Value, labels: Labels) -> tuple[tuple[int, ...], Value] | None:
    """A value that may be the verdict, and how strong a claim its key has."""
    is_alone_in_a_list = value.path[0] == found.values[-1].path[0] == 0 and found.closed and len(value.path) > 1
    *parents, key = value.path[1:] if is_alone_in_a_list else value.path
    if isinstance(key, int) or not all(_wraps(found, parent) for parent in parents):
        return None
    words = _words(key)
    final = any(word in markers.FINAL for part in value.path for word in _words(str(part)))
    if not labels.numeric and _THE_BETTER.fullmatch(" ".join(words)):
        words = ["choice"]
    if words and words[-1] in markers.ALL and set(words[:-1]) <= {*markers.FINAL, "binary"}:
        is_verdict = _written(value, labels) is not None or markers.announces_a_verdict(words[-1], value.text, labels)
        if words[-1] == "answer" and any(other.text in ("true", "false") for other in found.values):
            return None  # The flag is the verdict, on the item's answer.
        is_firm = words[-1] not in markers.LOOSE or words[-1] == "overall"
        if labels.are_classes and words[-1] in markers.OF_SCORES:
            others = (_written(other, labels) for other in found.values if other is not value)
            if any(labels.is_a_label(other) for other in others if other):
                return None  # This is the confidence in that class.
        return ((is_firm, final, -len(parents)), value) if is_verdict else None
    if (label := _label_of_flag(words, value.text, labels)) is not None:
        return (True, final, -len(parents)), Value(value.path, label, value.finished)
    return None


def _wraps(found: JsonObject, key: str | int) -> bool:
    """Whether the object under this key is the whole evaluation, rather than one aspect of it."""
    if isinstance(key, int):
        return False
    return set(_words(key)) <= markers.WRAPPERS or (
        found.closed and found.values[0].path[0] == found.values[-1].path[0] == key
    )


def _label_of_flag(key_words: list[str], flag: str, labels: Labels) -> str | None:
    """`"passed": false` and `"is_correct": true`, where the key names one of two labels."""
    name = " ".join(key_words).removeprefix("is ")
    for label in labels.words:
        if name in (label.casefold(), label.casefold() + "ed", label.casefold() + "es") and labels.opposite(label):
            return {"true": label, "false": labels.opposite(label)}.get(flag.casefold())
    return None


def _words(key: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\w", key.replace("_", " ")[:60])]


def _written(value: Value, labels: Labels) -> str | None:
    if value.finished and value.text in labels.words:
        return value.text
    return value.text.casefold() if value.text.casefold() in ("true", "false") else labels.read(value.text[:200])


def _candidate(value: Value, rank: Rank, labels: Labels) -> Candidate:
    written = _written(value, labels)
    source = f"{'.'.join(map(str, value.path))}: {value.text[:40]}"
    could_go_on = not value.finished and labels.could_go_on(written or "", "." * value.text.endswith("."))
    # JSON that ends inside a value was cut short, whether or not the judge says so.
    is_whole = written is not None and not could_go_on
    return Candidate(rank, written or value.text, source, is_whole, could_go_on=could_go_on)
