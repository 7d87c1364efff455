"""What a reply says of passing, beside its score. Where the two disagree, it has two verdicts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from judgetests.judges.parsing import markers
from judgetests.judges.parsing.json_verdicts import own_objects
from judgetests.judges.parsing.labels import Labels, plain_text
from judgetests.judges.parsing.quotes import Passage
from judgetests.judges.parsing.thinking import without_thinking
from judgetests.tasks.scale import label_key

_PASSES = dict.fromkeys(("pass", "passed", "passes"), True) | dict.fromkeys(("fail", "failed", "fails"), False)
_IS_RIGHT = {"correct": True, "incorrect": False}
"""Beside a verdict in other words, such as "faithful", these would be about another aspect."""
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_NAMES_OF_A_VERDICT = ("verdict", "result", "decision", "outcome")
_MAY_HAVE_A_FLAG = re.compile(r"pass|fail|correct", re.I)
_LINE = re.compile(r"^[ *#-]{0,6}(\w[\w ]{0,20})[*]{0,2}:[ *]{0,6}([\w.]{0,9}\w)[ *.]{0,6}$", re.M)


class Flag(NamedTuple):
    passes: bool
    source: str


def meaning_of_a_flag(name: str, value: str, words: dict[str, bool] = _PASSES) -> bool | None:
    """Whether an entry such as `"pass": false` or `Verdict: FAIL` says that the item passes."""
    name, value = re.sub(r"^(?:is|final|overall)[ _]?", "", name.casefold()), value.casefold()
    if name == "pass" and value in ("0", "1"):  # Under "passed", a number may be a count.
        return value == "1"
    if name in words and value in _TRUTH:
        return words[name] == _TRUTH[value]
    return words.get(value) if name in _NAMES_OF_A_VERDICT else None


@lru_cache(1024)
def pass_flags(reply: str, labels: Labels, *, cut_off: bool, field: str | None) -> tuple[Flag, ...]:
    if not _MAY_HAVE_A_FLAG.search(reply):
        return ()
    passage = Passage.of(plain_text(without_thinking(reply, cut_off=cut_off).strip()), cut_off=cut_off)
    entries = list(_entries(passage, field))
    words = _PASSES | _IS_RIGHT if labels.numeric or labels.is_a_label("correct") else _PASSES
    meanings = ((meaning_of_a_flag(name, value, words), f"{name}: {value}") for name, value in entries)
    flags = [Flag(passes, source) for passes, source in meanings if passes is not None]
    if flags and not labels.numeric:  # No other score can be read without knowing its scale.
        scores = [(name, value) for name, value in entries if name.casefold() in markers.OF_SCORES]
        flags += [
            Flag(label_key(value) == 1, f"{name}: {value}") for name, value in scores if label_key(value) in (0, 1)
        ]
    return tuple(flags)


def _entries(passage: Passage, field: str | None) -> Iterator[tuple[str, str]]:
    """The names and values that are about the whole item, or else those of the object at `field`."""
    for found, _ in own_objects(passage):
        for value in found.values:
            *parents, name = (str(part).casefold() for part in value.path)
            if ".".join(parents) == field.casefold() if field else markers.WRAPPERS.issuperset(parents):
                yield name, value.text
    if not field:
        # In prose, a result is often that of something else, such as the answer's own tests.
        yield from (line for line in _LINE.findall(passage.own) if line[0].casefold() not in ("result", "outcome"))
