"""A judge from a notebook keeps its stored replies only while its code and the values that it reads are the same."""

import sys
from functools import partial
from types import ModuleType

import pytest

import judgetests
from tests.project import ITEMS

JUDGES = {
    "closure": "def make(s): return lambda r: s\njudge = make({})",
    "global": "SCORE = '{}'\ndef judge(r): return SCORE",
    "default": "def judge(r, s={}): return s",
    "keyword default": "def judge(r, *, s={}): return s",
    "partial": "judge = partial(lambda r, s: s, s={})",
    "attribute": "class J:\n def __init__(o, s): o.s = s\n def __call__(o, r): return o.s\njudge = J({})",
    "method": "class J:\n s = {}\n def grade(o, r): return o.s\njudge = J().grade",
    "another object's method": "class H:\n def go(o): return {}\nhelper = H()\ndef judge(r): return helper.go()",
    "a module's function": "exec('def go(): return {}', vars(module))\ndef judge(r): return module.go()",
}


@pytest.fixture
def cells(workbench, monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    vars(notebook).update(partial=partial, module=ModuleType("helpers"))
    return vars(notebook)


def run(function):
    """The mean absolute error, and whether stored replies were used."""
    judges = {"j": {"kind": "python", "function": function, "revision": "1"}}
    results = judgetests.evaluate(
        {"task": "score", "datasets": {"d": ITEMS}, "judges": judges, "thresholds": {"mae": {"max": 3}}}, progress=False
    )
    return next(row["value"] for row in results.rows if row["metric"] == "mae"), "reused" in str(results)


@pytest.mark.parametrize("source", JUDGES.values(), ids=JUDGES)
def test_a_changed_value_is_another_judge(cells, source):
    for score, expected in ((3, (1.2, False)), (3, (1.2, True)), (1, (2, False))):
        exec(source.format(score), cells)
        assert run(cells["judge"]) == expected


def test_counters_logs_and_keys_cost_no_reply(cells):
    exec("calls, log = 0, []\ndef judge(r):\n global calls\n calls += 1\n log.append(API_KEY)\n return 3", cells)
    for cells["API_KEY"] in ("first", "second"):
        run(cells["judge"])
    assert cells["calls"] == len(ITEMS)
