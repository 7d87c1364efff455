"""What a reply says of passing, beside its score. Where the two disagree, it has two verdicts."""

import re
from functools import lru_cache
from typing import NamedTuple

from judgetests.judges.parsing import vocabulary
from judgetests.judges.parsing.labels import Labels
from judgetests.judges.parsing.quotes import split_quotations
from judgetests.judges.parsing.thinking import without_thinking
from judgetests.tasks.scale import label_key

_PASSES = {"pass": True, "passed": True, "passes": True, "fail": False, "failed": False, "fails": False}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
# In prose, a result is often that of something else, such as the answer's unit tests.
_LINE = re.compile(r"^[ *#-]{0,6}(?!result|outcome)(\w[\w ]{0,20})\**:[ *]*+([\w.]{0,9}\w)[ *.]*+$", re.I | re.M)


class Flag(NamedTuple):
    passes: bool
    source: str


def says_it_passes(name: str, value: str, meanings: dict[str, bool] = _PASSES) -> bool | None:
    """What an entry such as `"pass": false` or `Verdict: FAIL` says. None if it is no such flag."""
    name, value = re.sub(r"^(?:is|final|overall)[ _]?", "", name.casefold()), value.casefold()
    if name == "pass" and value in ("0", "1"):  # Under "passed", a number may be a count.
        return value == "1"
    if name in meanings and value in _TRUTH:
        return meanings[name] == _TRUTH[value]
    return meanings.get(value) if name in ("verdict", "result", "decision", "outcome") else None


@lru_cache(1024)
def pass_flags(reply: str, labels: Labels, *, cut_off: bool, field: str | None) -> tuple[Flag, ...]:
    # Beside a verdict in other words, such as "faithful", "correct" would be about another aspect.
    is_about_correctness = labels.numeric or labels.includes("correct")
    meanings = _PASSES | {"correct": True, "incorrect": False} if is_about_correctness else _PASSES
    if not any(word in reply.casefold() for word in ("pass", "fail", "correct")):
        return ()
    passage = split_quotations(without_thinking(reply, cut_off=cut_off))
    entries = [] if field else _LINE.findall(passage.unquoted)
    for found, _ in passage.objects:
        for value in found.under(field) if field else found.values:
            if value.path and vocabulary.WRAPPERS.issuperset(map(str.casefold, value.path[:-1])):
                entries.append((value.path[-1], value.text))
    said = [(says_it_passes(name, text, meanings), f"{name}: {text}") for name, text in entries]
    flags = [Flag(passes, source) for passes, source in said if passes is not None]
    for name, text in entries if flags and not labels.numeric else ():
        if name.casefold() in vocabulary.SCORE_MARKERS and label_key(text) in (0, 1):  # Any other has no known scale.
            flags.append(Flag(label_key(text) == 1, f"{name}: {text}"))
    return tuple(flags)
