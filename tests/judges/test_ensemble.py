import pytest

from judgetests.base.errors import SuiteError
from tests.project import ECHO, ITEMS, output


def replay(project, name, verdicts, **keys):
    project.rows(f"{name}.jsonl", [{"id": key, "verdict": verdict} for key, verdict in verdicts.items()])
    return {"kind": "replay", "path": f"{name}.jsonl", "datasets": [], **keys}


@pytest.mark.parametrize(("combine", "first"), [("mean", 8 / 3), ("median", 2)])
def test_scores_are_combined_and_a_members_refusal_is_not_dropped(project, combine, first):
    project.rows("items.jsonl", ITEMS[:2])
    members = {f"m{v}": replay(project, f"m{v}", {"i00": v, "i01": None if v == 5 else v}) for v in (1, 2, 5)}
    panel = {"kind": "ensemble", "members": list(members), "combine": combine}
    anchor = project.observe(judges={"panel": panel, **members}).anchor
    assert anchor.tolist() == pytest.approx([first, float("nan")], nan_ok=True)


def test_pairs_go_to_the_majority(project):
    project.rows("items.jsonl", [{"id": n, "gold": "A"} for n in "xy"])
    votes = {"p": {"x": "A", "y": "A"}, "q": {"x": "B", "y": "B"}, "r": {"x": "B", "y": "tie"}}
    judges = {"panel": {"kind": "ensemble", "members": list(votes)}} | {
        n: replay(project, n, v) for n, v in votes.items()
    }
    assert project.observe(task="pairwise", perturbations=[], judges=judges).anchor.tolist() == [-1, 0]


def test_members_verdicts_are_reused_and_perturbations_reach_those_they_can(project):
    project.function("return 5 if request.temperature else request['guess']")
    fixed = replay(project, "fixed", {item["id"]: 1 for item in ITEMS})
    panel = {"kind": "ensemble", "members": ["j", "fixed"], "perturbations": "all"}
    project.suite(judges={"panel": panel, "j": ECHO, "fixed": fixed}, thresholds={"mae": {"max": 2}}, regression={})
    project.run("--judge-update-baseline").assert_outcomes(passed=6)
    assert sum(call.endswith("anchor") for call in project.take_calls()) == 20
    expected = sum(5 - item["guess"] for item in ITEMS) / 20 / 2
    assert project.row("shift", judge="panel", perturbation="temperature")["value"] == pytest.approx(expected)
    project.function("return 1")
    assert "j.code: " in output(project.run("-k", "panel"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"members": ["j", "jj"]}, "unknown judge 'jj'"),
        ({"members": ["j", "panel"]}, "cannot be its own member"),
        ({"members": ["j", "j"], "prompt": "{{ x }}"}, "'prompt' belongs on the members"),
    ],
)
def test_a_bad_ensemble(project, keys, message):
    with pytest.raises(SuiteError, match=message):
        project.evaluation(judges={"panel": {"kind": "ensemble", **keys}, "j": ECHO})
