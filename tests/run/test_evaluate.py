"""`judgetests.evaluate`, against pytest on the same suites."""

import asyncio
import csv
import doctest
import gc
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pyarrow
import pytest

import judgetests
from judgetests import api
from judgetests.cli.main import main
from tests.judges.endpoint import served as stub
from tests.project import ECHO, ITEMS, REPOSITORY
from tests.report.runs import guessing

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


@pytest.mark.parametrize(
    ("helper", "line"),
    [
        ("helping.py", "import helping"),
        ("bare/helping.py", "from bare import helping"),
        ("../outside/helping.py", "import sys; sys.path.insert(0, '../outside'); import helping"),
    ],
)
def test_a_second_call_sees_an_edit_to_what_the_judge_imports(workbench, monkeypatch, helper, line):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    workbench.write("judge.py", f"{line}\njudge = helping.answer")
    workbench.suite()
    for factor, expected in ((1, 17 / 20), (0, 4 / 20)):
        path = workbench.write(helper, f"def answer(request):\n    return {factor} * request['guess'] or 3")
        os.utime(path, (1e9, 1e9))
        assert value(judgetests.evaluate("suite.yaml")) == expected


def test_calls_from_two_threads_keep_their_modules_apart(workbench):
    for name, body in (("good", "request['guess']"), ("bad", "3")):
        workbench.write(f"{name}/helping.py", f"def answer(request):\n    return {body}")
        workbench.write(
            f"{name}/judge.py",
            "import time\ndef judge(r):\n time.sleep(0.002); import helping; return helping.answer(r)",
        )
        workbench.suite(f"{name}/suite.yaml", dataset={"path": "../items.jsonl"})
    threshold = gc.get_threshold()
    with ThreadPoolExecutor() as pool:
        assert [*map(value, pool.map(judgetests.evaluate, ["good", "bad"]))] == [17 / 20, 4 / 20]
    assert gc.get_threshold() == threshold


def test_a_revision_does_not_outlive_an_edit_to_a_function_that_the_judge_calls(workbench):
    cells, asked = {}, []
    exec("def logged(f):\n return lambda r: asked.append(1) or f(r)\n@logged\ndef judge(r): return helping(r)", cells)
    for body, expected, calls in (("r['guess']", 17 / 20, 20), ("r['guess']", 17 / 20, 20), ("3", 4 / 20, 40)):
        exec(f"def helping(r): return {body}", cells)
        cells["asked"] = asked
        results = judgetests.evaluate(inline(judge={"kind": "python", "function": cells["judge"], "revision": "1"}))
        assert (value(results), len(asked)) == (expected, calls)


@pytest.mark.parametrize(
    "files",
    [
        {
            "conftest.py": "pytest_plugins = ['plug']",
            "plug/__init__.py": "from .inner import *",
            "plug/inner.py": PLUGIN,
        },
        {
            "conftest.py": "import pytest"
            + PLUGIN.replace(
                "def pytest_judgetests_register",
                "@pytest.hookimpl(specname='pytest_judgetests_register')\ndef pytest_mine",
            )
        },
        {
            "tox.ini": "[pytest]\naddopts = -o pythonpath=lib -p plug",
            "lib/plug.py": PLUGIN,
            "conftest.py": "def pytest_judgetests_register(): pass",
        },
    ],
)
def test_the_ways_in_which_pytest_finds_a_hook(workbench, files):
    for name, text in files.items():
        workbench.write(name, text.replace("{name}", "mine"))
    workbench.suite(thresholds={"mine": {"min": 0.4}})
    assert judgetests.evaluate("suite.yaml").passed


@pytest.mark.parametrize("text", ["pytest_plugins = ['nosuch']", "import pytest; pytest.importorskip('nosuch')"])
def test_plugins_that_cannot_be_loaded_do_not_pass(workbench, text):
    workbench.write("conftest.py", text)
    workbench.suite()
    assert "cannot be loaded" in repr(judgetests.evaluate("suite.yaml"))


def test_dicts_and_environments_are_no_part_of_a_folders_suites(workbench):
    workbench.suite()
    workbench.write(".venv/suites/broken.yaml", "")
    assert judgetests.evaluate(inline(regression={}), name="gpt-4.1", update_baseline=True).passed
    assert "Record it: evaluate(..., update_baseline=True)" in repr(
        judgetests.evaluate(inline(regression={}), name="gpt-4.5")
    )
    assert assert_same_as_pytest(workbench.path, ".", workbench.path)["verdict"] == "passed"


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
    assert (workbench.path / "baselines/dicts/mine/j-d.jsonl").exists()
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
        ({"rows": [{"id": 1, "gold": 9}]}, "inline.dict, row 1: item '1': gold 9 is not on the scale"),
        ({"rows": "items.jsonl"}, "inline.dict: datasets.d.rows: this names a place inside a file"),
        ({"rows": {"rows": ITEMS, "path": "items.jsonl"}}, "give 'path' or the rows themselves, not both"),
        ({"rows": []}, "there are no rows"),
        ({"judge": ECHO | {"functoin": 1}}, "inline.dict: judges.j.functoin: unknown key"),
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


@pytest.mark.parametrize("accept_all", [False, True])
def test_a_reason_covers_a_drop_that_no_run_has_shown_only_with_accept_all(workbench, accept_all):
    def update(right, most_invalid, **options):
        guessing(workbench, right)
        workbench.suite(thresholds={"accuracy": {"min": 0.5}, "invalid_rate": {"max": most_invalid}}, regression={})
        return judgetests.evaluate("suite.yaml", progress=False, update_baseline=True, **options)

    assert update(90, 0.01).passed
    assert update(60, 0.02, accept_regression="A cheaper judge", accept_all=accept_all).passed == accept_all
