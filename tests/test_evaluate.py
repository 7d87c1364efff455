"""`judgetests.evaluate`, against pytest on the same suites."""

import asyncio
import csv
import doctest
import gc
import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pyarrow
import pytest

import judgetests
from judgetests import api
from judgetests.cli.main import main
from tests.endpoints import served as stub
from tests.project import ECHO, ITEMS, REPOSITORY

WITHOUT_PYTEST = """
import sys, judgetests
results = judgetests.evaluate(sys.argv[1])
assert not {"pytest", "_pytest", "pluggy"} & set(sys.modules)
results.write(sys.argv[2])
sys.exit(0 if results.passed else 1)
"""


def echo(request):
    return request["guess"]


def inline(rows=ITEMS, judge=echo, **keys):
    content = {"task": "score", "datasets": {"d": rows}, "judges": {"j": judge}}
    return content | {"thresholds": {"accuracy": {"min": 0.8}}} | keys


def value(results, metric="accuracy", judge="j"):
    (row,) = [row for row in results.rows if (row["metric"], row["judge"]) == (metric, judge) and row["status"]]
    return row["value"]


def assert_same_as_pytest(folder, suite, out):
    """Each in a process of its own."""
    run = partial(subprocess.run, cwd=folder, capture_output=True, text=True, check=False)
    ours = run([sys.executable, "-c", WITHOUT_PYTEST, suite, out / "python"])
    theirs = run([sys.executable, "-m", "pytest", suite, f"--judge-report={out / 'pytest'}"])
    assert (ours.returncode, "Traceback" in ours.stderr) == (theirs.returncode, False), ours.stderr
    one, other = (json.loads((out / name / "results.json").read_bytes()) for name in ("python", "pytest"))
    for key in ("results", "checks", "verdict", "not_run", "plan"):
        assert one[key] == other[key]
    return one


@pytest.mark.models
def test_every_shipped_suite(tmp_path):
    results = assert_same_as_pytest(REPOSITORY, "suites", tmp_path)
    assert results["verdict"] == "passed"
    assert {row["suite"] for row in results["results"]} == {path.stem for path in REPOSITORY.glob("suites/*.yaml")}


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({}, "passed"),
        ({"thresholds": {"accuracy": {"min": 0.9}}}, "failed"),
        ({"thresholds": {"accuracy": {"min": 0.9}}, "judge": {"xfail": "accuracy"}}, "failed"),
        ({"judge": {"xfail": "accuracy"}}, "failed"),
        ({"judge": {"function": "judge.py:missing"}}, "failed"),
        ({"regression": {}}, "failed"),
        ({"task": "grade"}, "failed"),
    ],
)
def test_green_red_and_broken_suites(workbench, keys, verdict):
    workbench.suite(**keys)
    assert assert_same_as_pytest(workbench.path, "suite.yaml", workbench.path)["verdict"] == verdict


def test_one_suite_of_several_passes_without_a_verdict(workbench):
    workbench.suite()
    workbench.suite("other.yaml")
    assert assert_same_as_pytest(workbench.path, "suite.yaml", workbench.path)["verdict"] is None
    assert judgetests.evaluate("suite.yaml").passed
    assert judgetests.evaluate(["suite.yaml", "other.yaml"]).verdict == "passed"


def test_a_deleted_suite_is_red(workbench):
    for name in ("suites/kept.yaml", "suites/gone.yaml"):
        judge = {"function": "../judge.py:judge"}
        workbench.suite(name, judge=judge, dataset={"path": "../items.jsonl"}, regression={})
    assert judgetests.evaluate("suites", update_baseline=True).passed
    (workbench.path / "suites/gone.yaml").unlink()
    checks = assert_same_as_pytest(workbench.path, "suites", workbench.path)["checks"]
    assert [check["test"] for check in checks if check["status"] == "failed"] == ["guard[j-d]"]


PLUGIN = """
from judgetests import Metric

def pytest_judgetests_register(registry):
    registry.add_metric(Metric("{name}", lambda seen: 0.5))
"""


@pytest.mark.parametrize(
    ("config", "text"),
    [
        ("pytest.ini", "[pytest]\npythonpath = lib\naddopts = -p by_flag\njudge_store = kept"),
        ("setup.cfg", "[tool:pytest]\npythonpath = lib\naddopts =\n  -pby_flag\n  --judge-store=kept"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath=['lib']\naddopts='-p by_flag'\njudge_store='kept'"),
    ],
)
def test_conftest_files_plugins_and_ini_keys_apply(workbench, config, text):
    (workbench.path / "tox.ini").unlink()
    workbench.write(config, text)
    workbench.write("conftest.py", "pytest_plugins = ['pytester', 'mine.named']" + PLUGIN.format(name="of_the_root"))
    workbench.write("mine/named.py", PLUGIN.format(name="named"))
    workbench.write("lib/by_flag.py", PLUGIN.format(name="by_flag"))
    workbench.write("inner/__init__.py", "")
    workbench.write("inner/beside.py", PLUGIN.format(name="inner"))
    workbench.write("inner/conftest.py", "from .beside import pytest_judgetests_register")
    thresholds = {name: {"min": 0.4} for name in ("of_the_root", "named", "by_flag", "inner")}
    judge, dataset = {"function": "../judge.py:judge"}, {"path": "../items.jsonl"}
    workbench.suite("inner/suite.yaml", judge=judge, dataset=dataset, thresholds=thresholds)
    assert assert_same_as_pytest(workbench.path, "inner", workbench.path)["verdict"] == "passed"
    assert not (workbench.path / ".judgetests").exists()


def test_the_commands_do_not_start_pytest(workbench):
    workbench.suite()
    code = "import sys; from judgetests.cli.main import main; assert not main(['show', 'suite.yaml'])"
    subprocess.run([sys.executable, "-c", code + "; assert 'pytest' not in sys.modules"], check=True)


def test_the_docstring(workbench):
    outcome = doctest.testmod(api)
    assert (outcome.failed, outcome.attempted) == (0, 6)


def test_a_judge_may_run_its_own_loop_inside_a_notebooks(workbench, serve):
    async def answer(request):
        await asyncio.sleep(0)
        return request["guess"]

    async def cell():
        loop = asyncio.get_running_loop()
        judges = {"j": lambda request: asyncio.run(answer(request)), "served": served}
        results = judgetests.evaluate(inline(judges=judges))
        assert asyncio.get_running_loop() is loop
        await asyncio.sleep(0)
        return results

    served = stub.endpoint(serve(stub.echo))
    results = asyncio.run(cell())
    assert (value(results), value(results, judge="served")) == (17 / 20, 17 / 20)


@pytest.mark.parametrize("body", ["return request['guess']", "raise KeyboardInterrupt"])
def test_the_process_is_left_as_it_was(workbench, body):
    def state():
        return list(sys.path), gc.get_threshold(), gc.get_freeze_count(), csv.field_size_limit(), dict(os.environ)

    workbench.write("conftest.py", "import sys; sys.path.append('added')")
    workbench.write("items.csv", f"id,gold,guess,long\n1,1,1,{'x' * 200_000}\n2,2,2,y\n")
    workbench.function(body)
    workbench.suite(dataset={"path": "items.csv"})
    before = state()
    try:
        assert judgetests.evaluate("suite.yaml").passed
    except KeyboardInterrupt:
        assert body.startswith("raise")
    assert state() == before


def test_a_second_call_sees_an_edit_to_what_the_judge_imports(workbench):
    workbench.write("judge.py", "from helping import answer as judge")
    workbench.suite()
    for body, expected in (("request['guess']", 17 / 20), ("3", 4 / 20)):
        workbench.write("helping.py", f"def answer(request):\n    return {body}")
        assert value(judgetests.evaluate("suite.yaml")) == expected


FRAME = pd.DataFrame(ITEMS)


@pytest.mark.parametrize(
    "rows",
    [
        lambda: ITEMS,
        lambda: {"rows": ITEMS},
        lambda: iter(ITEMS),
        lambda: FRAME,
        lambda: FRAME.set_index("id"),
        lambda: FRAME.convert_dtypes().assign(unused=pd.NA),
        lambda: pyarrow.Table.from_pylist(ITEMS),
        lambda: [item | {"gold": np.int64(item["gold"]), "more": np.arange(2)} for item in ITEMS],
    ],
)
def test_rows_as_objects(workbench, rows):
    results = judgetests.evaluate(inline(rows()))
    assert (results.verdict, value(results)) == ("passed", 17 / 20)
    assert list(pd.DataFrame(results.rows).query("status == 'passed'").metric) == ["accuracy", "invalid_rate"]


def test_judges_that_share_their_code_do_not_share_their_verdicts(workbench):
    class Constant:
        def __init__(self, score):
            self.score = score

        def __call__(self, request):
            return self.score or request["guess"]

    def shifted(by):
        return lambda request: min(request["guess"] + by, 5)

    judges = {"a": shifted(0), "b": shifted(4), "c": Constant(0), "d": Constant(1)}
    results = judgetests.evaluate(inline(judges=judges))
    assert [value(results, judge=name) for name in judges] == [17 / 20, 4 / 20, 17 / 20, 4 / 20]


def test_a_dict_has_baselines_and_leaves_the_folders_suites_alone(workbench):
    workbench.suite()
    verdicts = [{"id": item["id"], "verdict": item["guess"]} for item in ITEMS]
    keys = {"thresholds": {}, "regression": {"metrics": ["mae"]}}
    good = inline(judge={"kind": "replay", "rows": verdicts}, **keys)
    assert not judgetests.evaluate(good, name="mine").passed
    assert judgetests.evaluate(good, name="mine", update_baseline=True).verdict == "passed"
    assert (workbench.path / "baselines/mine/j-d.jsonl").exists()
    assert judgetests.evaluate(good, name="mine").verdict == "passed"
    worse = judgetests.evaluate(inline(judge=lambda request: 6 - request["guess"], **keys), name="mine")
    assert "regression[j-d]: worse than the baseline on mae" in repr(worse)
    loosened = judgetests.evaluate(good | {"regression": {"metrics": ["mae"], "alpha": 0.01}}, name="mine")
    assert "alpha 0.05 -> 0.01" in repr(loosened)


def test_a_failed_run_is_resumed(workbench):
    asked, down = [], {"i15"}

    def judge(request):
        assert request.item_id not in down
        asked.append(request.item_id)
        return request["guess"]

    assert "evaluate(..., resume=True)" in repr(judgetests.evaluate(inline(judge=judge)))
    down.clear()
    assert judgetests.evaluate(inline(judge=judge), resume=True).passed
    assert asked == [item["id"] for item in ITEMS]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rows": [{"id": 1, "gold": 9}]}, "inline, row 1: item '1': gold 9 is not on the scale"),
        ({"rows": "items.jsonl"}, "inline: datasets.d.rows: expected a list of rows, not 'items.jsonl'"),
        ({"rows": {"rows": ITEMS, "path": "items.jsonl"}}, "give 'path' or 'rows', not both"),
        ({"rows": []}, "it has no rows"),
        ({"judge": ECHO | {"functoin": 1}}, "inline: judges.j.functoin: unknown key"),
    ],
)
def test_a_wrong_dict_fails_with_its_cause(workbench, keys, message):
    results = judgetests.evaluate(inline(**keys))
    assert not results.passed
    assert message in repr(results)


@pytest.mark.parametrize("path", ["missing.yaml", "items.jsonl", ".", []])
def test_no_suite_is_an_error(workbench, path):
    with pytest.raises(judgetests.JudgetestsError, match=r"no such file|not a suite|there is no suite"):
        judgetests.evaluate(path)


def test_results_are_written_and_shown_with_users_text_as_text(workbench):
    rows = [item | {"id": f"<b>{item['id']}"} for item in ITEMS]
    results = judgetests.evaluate(inline(rows, thresholds={"accuracy": {"min": 0.9}}))
    assert not (workbench.path / "reports").exists()
    shown = results._repr_html_()
    assert ("Do not merge" in shown, "&lt;b&gt;i19" in shown, "<b>i19" in shown) == (True, True, False)
    results.write("out")
    assert workbench.results("out")["results"] == results.rows
    assert main(["report", "out"]) == 0
