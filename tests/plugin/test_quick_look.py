"""--judge-limit: a few items, and never a verdict."""

import re
from collections import Counter

import pytest

import judgetests
from judgetests.cli.main import main
from tests.gate.test_guard import UPDATE, Repository
from tests.project import ECHO, output

ITEMS = [{"id": f"i{n:03}", "n": n, "gold": n % 5 + 1, "group": n // 4, "rare": n == 0} for n in range(200)]
RIGHT, LIMIT = "return request['n'] % 5 + 1", "--judge-limit=30"


@pytest.fixture
def project(project):
    project.rows("items.jsonl", ITEMS)
    project.function(RIGHT)
    project.suite()
    return project


def looked_at(project):
    return [[row["id"] for row in cell["observations"]] for cell in project.results()["cells"]]


def test_the_same_whole_clusters_for_every_judge_and_way_of_running(project):
    project.suite(judges={"j": ECHO, "k": ECHO | {"prompt": "{{ n }}"}}, dataset={"cluster": "group"})
    project.run("--judge-plan", LIMIT).stdout.re_match_lines([r"Total +56 "])
    result = project.run(LIMIT)
    assert (result.ret, project.results()["verdict"], project.results()["partial"]) == (0, None, True)
    assert "no verdict on the merge: 4 passed. It is a quick look, with a limit of 30 items" in output(result)
    ids, others = looked_at(project)
    assert list(Counter(int(key[1:]) // 4 for key in ids).values()) == [4] * 7
    assert ids == others != [item["id"] for item in ITEMS[:28]]
    assert sorted(project.take_calls()) == sorted([f"{key} anchor" for key in ids] * 2)

    project.rows("items.jsonl", ITEMS[::-1])
    assert project.run_apart("-n", "2", LIMIT).ret == 0
    assert (looked_at(project), project.results()["verdict"]) == ([ids, ids], None)
    results = judgetests.evaluate("suite.yaml", limit=30)
    assert (results.passed, results.verdict) == (True, None)
    assert [row["id"] for row in results.evaluations[0].observations] == ids
    assert judgetests.evaluate("suite.yaml", limit=1).evaluations[0].items == 4


def test_a_limit_beyond_the_dataset_is_still_partial_and_cannot_be_merged(project, capsys):
    project.run("--judge-report=whole")
    project.run("--judge-limit=1000")
    assert (len(looked_at(project)[0]), project.results()["verdict"]) == (200, None)
    assert main(["merge", "reports", "--out=merged"]) == main(["merge", "whole", "reports", "--out=merged"]) == 2
    assert "reports is a quick look" in capsys.readouterr().err


@pytest.mark.parametrize(("judge", "asked"), [({"revision": "1"}, 170), ({}, 200)])
def test_the_full_run_reuses_its_replies_where_it_would_any(project, judge, asked):
    project.suite(judge=judge)
    project.run(LIMIT)
    project.take_calls()
    project.run()
    assert (len(project.take_calls()), project.results()["verdict"]) == (asked, "passed")


@pytest.mark.parametrize("flags", [[LIMIT, UPDATE], ["--judge-limit=0"], ["--judge-limit=few"]])
def test_wrong_flags(project, flags):
    assert (project.run(*flags).ret, project.take_calls()) == (pytest.ExitCode.USAGE_ERROR, [])


@pytest.mark.parametrize("keys", [{"limit": 30, "update_baseline": True}, {"limit": 0}, {"limit": 0.5}])
def test_wrong_arguments(project, keys):
    with pytest.raises(ValueError, match="limit"):
        judgetests.evaluate("suite.yaml", **keys)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tox.ini", f"[pytest]\naddopts = {LIMIT}"),
        ("conftest.py", "def pytest_configure(config):\n    config.option.judge_limit = 30"),
    ],
)
def test_a_limit_in_the_projects_files_cannot_pass(project, name, text):
    project.write(name, text)
    result = project.run()
    assert (result.ret, "given on the command line" in output(result)) == (1, True)
    assert project.run(LIMIT).ret == 0
    assert judgetests.evaluate("suite.yaml").evaluations[0].items == 200


def test_the_regression_test_compares_those_items_and_leaves_the_baseline_alone(project):
    project.suite(regression={}, thresholds={"accuracy": {"min": 0.6}})
    project.run(UPDATE)
    baseline = project.path / "baselines/suite/j-d.jsonl"
    recorded = baseline.read_bytes()
    result = project.run(LIMIT)
    result.assert_outcomes(passed=3)
    assert "emoved" not in output(result)
    project.function("return 3")
    assert re.search(r"worse than the baseline on accuracy +\(30 items compared", output(project.run(LIMIT)))
    project.function(RIGHT)
    result = project.run("--judge-limit=2")
    result.assert_outcomes(passed=2, skipped=1)
    assert (result.ret, "skipped in a quick look at 2 items: no drop could fail" in output(result)) == (0, True)
    assert baseline.read_bytes() == recorded


def test_a_better_baseline_since_the_base_is_no_weakening_but_a_looser_threshold_is(project):
    repository = Repository(project)
    project.run("suites/main.yaml", LIMIT)
    among = int(looked_at(project)[0][0][1:])
    repository.project.function(f"n = request['n']\nreturn (n + (n % 2 != {among % 2} and n < 70)) % 5 + 1")
    project.run("suites/main.yaml", UPDATE)
    repository.start()
    repository.miss(1, start=among)
    assert project.run("suites/main.yaml", UPDATE).ret == 0
    assert project.run("suites/main.yaml", LIMIT).ret == 0
    repository.suite(thresholds={"accuracy": {"min": 0.1}, "kappa": {"min": 0.3}})
    assert "the gate is weaker" in output(project.run("suites/main.yaml", LIMIT))


def test_what_so_few_items_cannot_measure_is_skipped_and_something_must_be_measured(project):
    thresholds = {"accuracy": [{"min": 0.8}, {"min": 0.8, "slice": "rare=true"}], "interval_width": {"max": 3}}
    project.suite(thresholds=thresholds, dataset={"slices": "rare", "must_pass": "rare"}, regression={})
    assert project.run(UPDATE).ret == 0
    result = project.run("--judge-limit=10")
    result.assert_outcomes(passed=2, skipped=4)
    assert result.ret == 0

    project.suite("other/suite.yaml", thresholds={"pearson": {"min": 0.5}})
    project.rows("other/items.jsonl", ITEMS)
    project.write("other/judge.py", "def judge(request): return 3")
    result = project.run("other", LIMIT)
    result.assert_outcomes(passed=1, skipped=1)
    assert result.ret == 1
    assert not judgetests.evaluate("other", limit=30).passed


def test_a_judge_that_fails_or_misses_a_threshold_is_still_red(project):
    project.function("return 3")
    project.run(LIMIT).assert_outcomes(passed=1, failed=1)
    project.function("raise ValueError")
    project.run(LIMIT).assert_outcomes(errors=2)
