"""What the layout promises: tasks are added in one place, and checks ask for their evidence."""

import ast

import pytest

import judgetests
from judgetests.cli.main import main
from judgetests.gate.outcome import Outcome
from judgetests.gate.rule import Rule
from judgetests.tasks import BUILT_IN_NAMES
from judgetests.tasks.built_in import TASKS
from tests.docs.pages import blocks
from tests.project import REPOSITORY, output


def asks_which_task(node):
    if not isinstance(node, ast.Compare):
        return False
    parts = [part for side in (node.left, *node.comparators) for part in getattr(side, "elts", [side])]
    return any(isinstance(part, ast.Constant) and part.value in BUILT_IN_NAMES for part in parts)


def test_nothing_outside_tasks_asks_which_task_it_is():
    """import-linter keeps their classes out of reach, which leaves their names."""
    assert tuple(TASKS) == BUILT_IN_NAMES
    assert asks_which_task(ast.parse("task in ('score', 'x')", mode="eval").body)
    sources = [path for path in REPOSITORY.glob("judgetests/**/*.py") if path.parent.name != "tasks"]
    nodes = ((path, node) for path in sources for node in ast.walk(ast.parse(path.read_bytes())))
    assert [f"{path}:{node.lineno}" for path, node in nodes if asks_which_task(node)] == []


def test_a_task_from_a_conftest(project, capsys):
    (example,) = [text for *_, text in blocks("docs/extending.md", "python") if "add_task" in text]
    project.write("conftest.py", example)
    points = ["north", "east", "south", "west"]
    project.rows("items.jsonl", [{"id": n, "n": n, "gold": points[n % 4]} for n in range(40)])
    project.function(f"return {points}[(request['n'] - (request['n'] < 4)) % 4]")
    project.suite(task="heading", thresholds={"turn": {"max": 20}}, regression={})
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    assert project.row("turn")["value"] == pytest.approx(4 * 90 / 40)
    assert judgetests.evaluate("suite.yaml").passed
    assert [main(["audit", "suite.yaml", "--seeds=1"]), main(["report"]), main(["schema"])] == [0, 0, 0]
    assert '"heading"' in capsys.readouterr().out

    project.function(f"return {points}[(request['n'] - 2 * (request['n'] < 12)) % 4]")
    printed = output(project.run())
    assert "turn: 9.000 -> 54.000" in printed
    assert "Confusion matrix" in (project.path / "reports/index.html").read_text()


class LooksAgainInDoubt(Rule):
    def needs(self, measurer):
        seen = measurer.evidence.seen
        return ["rerun"] if "anchor" in seen.readings and (seen.anchor != seen.gold).any() else []

    def decide(self, measurer):
        return Outcome("met", ", ".join(measurer.evidence.readings))


@pytest.mark.parametrize(
    ("body", "taken"),
    [("return request['guess']", "anchor, rerun"), ("return int(request.item_id[1:]) % 5 + 1", "anchor")],
)
def test_a_check_may_ask_for_more_once_it_has_seen_some(project, body, taken):
    project.function(body)
    run, rule = project.evaluation(), LooksAgainInDoubt()
    run.collect_for(rule)
    assert rule.decide(run.measurer).headline == taken
    assert len(project.take_calls()) == 20 * len(taken.split())


def test_measuring_never_asks_the_judge(project):
    run = project.evaluation(dataset={"slices": "kind"}, perturbations=["temperature"])
    assert (list(run.measurer.slices), list(run.measurer.all_measurements())) == (["kind=x", "kind=y"], [])
    assert project.take_calls() == []
