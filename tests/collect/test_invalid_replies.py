"""Where most replies are invalid, the message shows how three of them end."""

import math

from judgetests.evidence.readings import Reading, Verdict, how_invalid_replies_end
from judgetests.evidence.replies import Reply
from tests.project import output


def reading(text, value=math.nan):
    return Reading(value, (Verdict(value, Reply(text), "it has no verdict" if math.isnan(value) else None),), 0.0)


def test_three_different_endings_are_shown_without_their_starts():
    texts = ["Fine.", "Fine.", "Start. " + "x" * 200 + " So it is good.", "Two\nlines", "A fourth"]
    assert how_invalid_replies_end([*map(reading, texts)]) == [
        "A reply ends: 'Fine.'",
        f"A reply ends: '...{'x' * 105} So it is good.'",
        "A reply ends: 'Two\\nlines'",
    ]


def test_none_is_shown_where_half_are_valid():
    assert how_invalid_replies_end([reading("Fine."), reading("4", 4.0)]) == []


def test_a_run_shows_them_whether_most_or_all_are_invalid(project):
    project.rows("items.jsonl", [{"id": n, "n": n, "gold": n % 5 + 1} for n in range(10)])
    project.suite(thresholds={"accuracy": {"min": 0.5}})
    for valid in (0, 2):
        project.function(f"return 3 if request['n'] < {valid} else 'It is ' + 'very ' * request['n'] + 'good'")
        assert "A reply ends: 'It is very very good'" in output(project.run())
