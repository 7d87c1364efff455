"""summary.md, for a pull request: the verdict and what changed, with the rest folded."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import lru_cache

from judgetests.base.wording import printable, without_commands
from judgetests.report import notes, overview, table
from judgetests.report.assurance import assurance
from judgetests.report.choosing.cheapest import Choice
from judgetests.report.rendering import templates
from judgetests.results.gather import WORST_FIRST
from judgetests.results.next_step import next_step
from judgetests.results.records import Results

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment, and 1 MiB in a step's summary. This leaves room for a footer."""

# These lengths are in characters. With them, one entry of each leading list fits, whatever the characters are.
_LONGEST_NAME, _LONGEST_SENTENCE, _LONGEST_MESSAGE = 150, 600, 1500
_MOST_ENTRIES = MOST_BYTES // 20
"""No list can have this many entries and still fit."""

_MARKUP = re.compile(
    r"[\\`*\[\]<>|~&$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is not markup.
    r"|:(?=//)|(?<=www)\."  # These would make links.
    r"|^[-+#]"
)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
_MENTION = re.compile(r"@(?=\w)|#(?=\d)")


def render_summary(results: Results, choices: Mapping[str, Choice] | None = None) -> str:
    """Drops whole entries until the summary fits, from the folded lists first, so a cut never breaks the Markdown."""
    environment = templates()
    environment.filters |= {"text": _text, "code": _code, "fenced": _fenced}
    template = environment.get_template("summary.md.j2")
    all_notes = notes.all_notes(results)
    said_at_the_top = {sentence for _, sentence in table.blind_judges(results)[: table.MOST_BLIND_JUDGES]}
    lists = {
        "choices": list((choices or {}).items()),
        "problems": [(check.title, point) for check, points in overview.problems(results) for point in points],
        "accepted": [(check.title, change) for check in results.checks for change in check.accepted],
        "gains": notes.select(all_notes, "gain"),
        "news": [note for note in notes.select(all_notes, "news") if note.text not in said_at_the_top],
        "assurance": assurance(results),
        "failures": table.distinct_failures(results),
        "checks": sorted(results.checks, key=lambda check: WORST_FIRST.index(check.status)),
        "routine": [note for note in all_notes if note.kind == "routine" or note.details],
    }
    at_the_top = {"next_step": next_step(results), "scope": table.scope(results)}

    def render(most_leading: int, most_folded: int) -> str:
        return template.render(lists | at_the_top, run=results, most_leading=most_leading, most_folded=most_folded)

    most_leading = _most_that_fit(lambda most: render(most, 0))
    return render(most_leading, _most_that_fit(lambda most: render(most_leading, most)))


def _most_that_fit(render: Callable[[int], str]) -> int:
    def size(most: int) -> int:
        return len(render(most).encode(errors="replace"))

    if size(_MOST_ENTRIES) <= MOST_BYTES:
        return _MOST_ENTRIES
    return bisect_right(range(1, _MOST_ENTRIES), MOST_BYTES, key=size)


def _in_one_line(text: str, longest: int) -> str:
    return " ".join(without_commands(table.shortened(text, longest)).split())


@lru_cache(_MOST_ENTRIES)  # The search for what fits writes the same entries many times.
def _text(text: str) -> str:
    """Escapes what Markdown could read as markup."""
    escaped = _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", _in_one_line(text, _LONGEST_SENTENCE)))
    # GitHub finds @names and #numbers after it has read the escapes, so these need a space of no width.
    return _MENTION.sub("\\g<0>\u200b", escaped)


@lru_cache(_MOST_ENTRIES)
def _code(text: str, in_a_table: bool = False) -> str:
    text = _in_one_line(text, _LONGEST_NAME)
    ticks = _more_backticks_than(text, at_least=1)
    padding = " " if "`" in text else ""
    return ticks + padding + (text.replace("|", "\\|") if in_a_table else text) + padding + ticks


def _fenced(text: str) -> str:
    text = printable(table.shortened(text, _LONGEST_MESSAGE))
    fence = _more_backticks_than(text, at_least=3)
    return f"{fence}text\n{text}\n{fence}"


def _more_backticks_than(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
