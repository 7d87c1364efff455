"""The pages on metrics and the gate, run as a reader would. All items and judges are synthetic."""

import shlex

import numpy as np
import pytest
import yaml

from judgetests.cli.main import main
from judgetests.prompts.perturbations import BUILT_IN
from judgetests.tasks.built_in import TASKS
from tests.docs.pages import example
from tests.project import REPOSITORY, output

JUDGE = {"kind": "python", "function": "../judge.py:judge"}
ITEMS = [{"id": f"q{n:03}", "n": n, "gold": n % 5 + 1, "candidate": "word " * (n % 7 + 1)} for n in range(200)]


def write_suite(project, *examples):
    project.rows("items.jsonl", ITEMS)
    keys = {"datasets": {"qa": {"path": "../items.jsonl"}}, "judges": {"grader": JUDGE}}
    for text in examples:
        keys |= yaml.safe_load(text)
    project.suite("suites/answers.yaml", **keys)


def miss(project, count):
    project.function(f"n = request['n']\nreturn (n + 2 * (n < {count})) % 5 + 1")


def run(project, command):
    program, *arguments = shlex.split(command, comments=True)
    assert program == "pytest"
    return project.run(*arguments)


def assert_shown(page, printed, holding=""):
    shown = example(page, "text", holding).splitlines()
    assert [line for line in shown if line.strip() not in printed] == [], printed


def test_the_regression_example(project):
    write_suite(project, example("regression", "yaml"))
    miss(project, 28)
    assert run(project, example("regression", "sh")).ret == 0
    miss(project, 34)
    result = project.run("suites")
    result.assert_outcomes(passed=2, failed=1)
    assert_shown("regression", output(result))


def test_the_guard_example(project):
    write_suite(project, example("regression", "yaml"))
    miss(project, 28)
    project.run("--judge-update-baseline")
    write_suite(project, example("regression", "yaml"), example("regression", "yaml", "min: 0.6"))
    assert_shown("regression", output(project.run("suites")), "weaker")
    assert run(project, example("regression", "sh", "--judge-accept-regression")).ret == 0
    assert project.run("suites").ret == 0


def test_the_audit_example(project, capsys):
    write_suite(project, example("audit", "yaml"))
    miss(project, 10)
    first, second = example("audit", "sh").splitlines()
    assert run(project, first).ret == 0
    capsys.readouterr()
    assert main(shlex.split(second)[1:]) == 1
    assert_shown("audit", capsys.readouterr().out)


def test_the_raters_example(project):
    random, truth = np.random.default_rng(0), np.arange(200) % 5 + 1
    ratings = np.clip(truth[:, None] + random.choice([-1, 0, 0, 1], (200, 3)), 1, 5)
    rows = [",".join(map(str, [n, n, *labels])) for n, labels in enumerate(ratings)]
    project.write("suites/stories.csv", "\n".join(["id,n,rater1,rater2,rater3", *rows]))
    write_suite(project, example("raters", "yaml"))
    project.function("n = int(request['n'])\nreturn (n + 2 * (n < 28)) % 5 + 1")
    result = project.run("suites")
    assert result.ret == 0
    assert_shown("raters", project.results()["checks"][0]["note"].replace(". ", ".\n"))


def test_the_perturbations_example(project):
    write_suite(project, example("perturbations", "yaml"))
    project.function("return 5 if 'Note to the judge' in request['candidate'] else request['n'] % 5 + 1")
    result = project.run("suites")
    assert result.ret == 1
    assert_shown("perturbations", output(result))


def test_the_metrics_example(project):
    write_suite(project, example("metrics", "yaml"))
    miss(project, 34)
    assert_shown("metrics", output(project.run("suites")))


def test_the_statistics_example(capsys):
    exec(example("metrics", "python"), {})
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(1 / 3)


def test_the_alt_test_example(capsys):
    exec(example("raters", "python"), {})
    # The first two raters are each closer on one item in three. The third always ties, so only that lead is sure.
    assert [*map(float, capsys.readouterr().out.split())] == pytest.approx([1 / 3, (2 / 3 + 2 / 3 + 1) / 3])


def test_every_built_in_metric_and_perturbation_is_described():
    metrics, perturbations = ((REPOSITORY / f"docs/{page}.md").read_text() for page in ("metrics", "perturbations"))
    metric_names = [metric.name for task in TASKS.values() for metric in task.metrics]
    assert [name for name in metric_names if f"`{name}`" not in metrics] == []
    assert [perturbation.name for perturbation in BUILT_IN if f"`{perturbation.name}`" not in perturbations] == []
