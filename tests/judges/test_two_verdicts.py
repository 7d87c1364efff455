"""A flag that contradicts its score, and a mean that lies between failing and passing."""

import math

import pytest

from judgetests.measure.estimates import pooled

WORDS, BITS, STARS = ["fail", "pass"], [0, 1], [1, 2, 3, 4, 5]


def verdict(workbench, returned, scale, **judge):
    """On the first item. The second is there so that not every reply is invalid."""
    workbench.rows("items.jsonl", [{"id": name, "gold": scale[0]} for name in "ab"])
    valid = {"grade": scale[0]} if "field" in judge else judge.get("range", scale)[0]
    workbench.function(f"return {returned!r} if request.item_id == 'a' else {valid!r}")
    value = workbench.observe(scale=scale, judge=judge).anchor[0]
    return None if math.isnan(value) else value


@pytest.mark.parametrize(
    ("returned", "scale", "expected"),
    [
        ('{"pass": false, "score": 1}', BITS, None),
        ('{"pass": false, "score": 1}', WORDS, None),
        ('{"score": 0.0, "passed": true}', BITS, None),
        ('{"score": 0, "passed": true}', WORDS, None),
        ('{"verdict": "FAIL", "score": 1}', BITS, None),
        ('{"result": {"is_correct": false, "score": 1}}', BITS, None),
        ('{"failed": true, "score": 5}', STARS, None),
        ('{"pass": true, "score": 1}', STARS, None),
        ('{"pass": 0, "score": 1}', BITS, None),
        ('{"passed": false, "score": 4, "threshold": 5}', STARS, 4),
        ("Unit tests\nResult: passed\nBut it hard-codes them.\nFinal score: 1", STARS, 1),
        ("**Verdict:** fail\nScore: 1", BITS, None),
        ({"pass": False, "score": 1}, BITS, None),
        ({"passed": True, "score": 1, "reason": "Fine."}, STARS, None),
        ('{"pass": true, "score": 1}', BITS, 1),
        ('{"pass": true, "score": 1}', WORDS, 2),
        ('{"pass": false, "score": 0}', WORDS, 1),
        ('{"pass": false, "score": 3}', WORDS, 1),
        ('{"pass": false, "score": 3}', STARS, 3),
        ('{"pass": false, "score": 1}', STARS, 1),
        ('{"pass": false, "score": 6}', list(range(1, 11)), 6),
        ('{"tone": {"pass": false}, "score": 5}', STARS, 5),
        ('{"reason": "It printed {\\"pass\\": false}", "score": 1}', BITS, 1),
        ({"pass": False, "score": 0}, BITS, 0),
    ],
)
def test_a_flag_must_agree_with_its_score(workbench, returned, scale, expected):
    assert verdict(workbench, returned, scale) == expected


@pytest.mark.parametrize(
    ("returned", "judge", "expected"),
    [
        ('{"pass": false, "grade": 1}', {"field": "grade"}, 1),
        ('{"grade": {"pass": false, "score": 1}}', {"field": "grade"}, None),
        ('{"pass": false, "score": 1}', {"range": [1, 0]}, 0),
        ('{"pass": true, "score": 1}', {"range": [1, 0]}, None),
    ],
)
def test_a_field_settles_it_and_a_range_says_which_end_passes(workbench, returned, judge, expected):
    assert verdict(workbench, returned, BITS, **judge) == expected


@pytest.mark.parametrize("pick", ["expected", "likeliest"])
def test_two_equally_likely_labels(workbench, pick):
    assert verdict(workbench, {"fail": -0.7, "pass": -0.7}, WORDS, pick=pick) is None


@pytest.mark.parametrize("combine", ["mean", "median"])
@pytest.mark.parametrize(
    ("keys", "votes", "expected"),
    [
        ({"scale": WORDS}, WORDS, None),
        ({"scale": BITS}, [0, 0, 1, 1], None),
        ({"scale": BITS}, [0.3, 0.7], None),
        ({"scale": STARS, "fail_at_most": 3}, [2, 5], None),
        ({"scale": [1, 2, 3], "pass_at_least": 3}, [2, 3], None),
        ({"scale": STARS}, [2, 4], 3),
        ({"scale": STARS}, [4, 5], 4.5),
        ({"scale": BITS}, [0.4, 0.8], 0.6),
    ],
)
def test_members_that_split_between_failing_and_passing(workbench, combine, keys, votes, expected):
    best = keys["scale"][-1]
    split, agreed = ({f"v{n}": vote for n, vote in enumerate(cast)} for cast in (votes, [best] * len(votes)))
    workbench.rows("items.jsonl", [{"id": "a", "gold": best, **split}, {"id": "b", "gold": best, **agreed}])
    members = {name: {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": name}} for name in split}
    judges = {"panel": {"kind": "ensemble", "members": list(members), "combine": combine}, **members}
    assert workbench.observe(judges=judges, **keys).anchor[0] == pytest.approx(expected or math.nan, nan_ok=True)


def test_an_items_readings_that_split(workbench):
    workbench.rows("items.jsonl", [{"id": name, "gold": "pass"} for name in "ab"])
    workbench.function("return 'fail' if request.item_id == 'a' and request.temperature else 'pass'")
    seen = workbench.observe("temperature", scale=WORDS, samples=1, perturbations=["temperature"])
    assert pooled(seen, ["temperature"], denoise=False).anchor == pytest.approx([math.nan, 2], nan_ok=True)
