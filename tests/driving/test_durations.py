"""Plans that last longer or shorter than the 4 s that the rules score."""

import math

import numpy as np
import pytest

from judgetests.driving.geometry.assess import assess
from tests.driving.straight_road import agent, driven, poses, scene, steady
from tests.driving.test_other_benchmarks import build, rows_of
from tests.project import output

SLOW_PROGRESS = driven(5, 3) / 20
SLOW_SCORE = (5 * SLOW_PROGRESS + 5 + 2 + 2) / 14


def plan(name, seconds, speed=5, step=0.5, **keys):
    times = np.arange(1, round(seconds / step) + 1) * step
    return {"id": name, "poses": poses(steady(speed), times)} | keys


def with_plans(*plans, **keys):
    """The human holds 5 m/s, unless one of the plans is theirs."""
    human = [] if any(given["id"] == "human" for given in plans) else [plan("human", 4)]
    return scene(steady(5), **{"plans": [*human, *plans], "human": "human", "reference": None} | keys)


def test_what_a_plan_does_after_4_s_is_not_scored():
    """Both long plans would hit the car at about 7 s, and the human's would be twice as far on."""
    previous = poses(steady(5), np.arange(16) / 2)
    made = with_plans(plan("human", 8, previous=previous), plan("slow", 4, speed=3), agents=[agent(40)])
    human, slow = assess(made, human_filter=False)
    assert (human.score, human.subscores["EC"]) == (1, 1)
    assert slow.subscores["EP"] == pytest.approx(SLOW_PROGRESS, abs=1e-3)


@pytest.mark.parametrize(("step", "whole"), [(0.3, 14), (0.333, 12), (0.1, 40), (0.75, 6)])
def test_a_plan_must_reach_4_s_whatever_the_step(step, whole):
    plans = [plan(name, size * step, 3, step) for name, size in (("whole", whole), ("short", whole - 1))]
    history = poses(steady(5), np.arange(-20, 1) * step)
    _, scored, short = assess(with_plans(plan("human", 9, step=step), *plans, step=step, history=history))
    assert scored.subscores["EP"] == pytest.approx(SLOW_PROGRESS, abs=5e-3)
    assert short.problem == f"the plan 'short' lasts {(whole - 1) * step:g} s, and they are for 4 s"


def test_a_short_plan_has_no_score_and_changes_no_other():
    """In its 3 s it gets further than the human does in 4."""
    human, short, slow = assess(with_plans(plan("short", 3, speed=9), plan("slow", 4, speed=3)))
    assert (human.score, slow.score) == pytest.approx((1, SLOW_SCORE), abs=1e-3)
    assert all(map(math.isnan, [short.score, short.ideal.score, *short.subscores.values()]))
    assert "lasts 3 s" in short.findings["TTC"].reason


def test_a_short_human_plan_forgives_nothing(project, capsys):
    crashing = with_plans(plan("human", 3), plan("p", 4), reference=poses(steady(1)), agents=[agent(12)])
    assert [row["gold"] for row in build(project, [crashing.model_dump()])] == [None, 0]
    assert "The human filter is off in the scenes of 1 plan, such as 'human' in 's'" in capsys.readouterr().out


def test_a_short_plan_does_not_take_ec_from_the_others(project):
    human = plan("human", 4, previous=poses(steady(5), np.arange(8) / 2))
    whole, short = build(project, [with_plans(human, plan("short", 3)).model_dump()])
    assert (whole["candidate_subscores"]["EC"], short["candidate_subscores"]) == (1, None)


def test_a_judge_sees_what_gold_is_about(project, capsys):
    """The plans' gold is the ideal, which is about 4 s. The pairs' gold is a rank of the whole plan."""
    ranked = with_plans(plan("human", 4, rank=1), plan("long", 16, rank=2), plan("short", 3, rank=3))
    human, long, short = build(project, [ranked.model_dump()])
    printed = capsys.readouterr().out
    assert "only the first 4 s of 1 plan, such as 'long' in 's', which lasts 16 s" in printed
    assert "cannot score 1 plan, such as 'short' in 's', which lasts 3 s" in printed
    assert [row["gold"] for row in (human, long, short)] == [1, 1, None]
    assert long["notes"]["Rules"] == "They score the first 4 s of its 16 s"
    assert long["candidate_waypoints"] == human["candidate_waypoints"]

    def picture(name):
        return (project.path / "data" / name).read_bytes()

    pair, _ = rows_of(project.path / "data/pairs.jsonl")
    assert picture(human["candidate_bev"]) == picture(long["candidate_bev"]) != picture(pair["b_bev"])
    assert pair["b_waypoints"].endswith("(80.0,0.0)")


@pytest.mark.parametrize(("task", "file", "invalid"), [("score", "plans", 1 / 3), ("pairwise", "pairs", 2 / 3)])
def test_the_rules_give_a_short_plan_an_invalid_verdict(project, task, file, invalid):
    rated = with_plans(plan("human", 4, score=1), plan("slow", 4, 3, score=0.5), plan("short", 3, score=0.2))
    build(project, [rated.model_dump()])
    keys = {"scale": {"min": 0, "max": 1}, "thresholds": {"mae": {"max": 0.9}}} if task == "score" else {}
    project.suite(task=task, dataset={"path": f"data/{file}.jsonl", "notes": "notes"}, judge={"kind": "epdms"}, **keys)
    result = project.run()
    row = project.row("invalid_rate")
    assert (row["value"], row["status"]) == (pytest.approx(invalid), "failed")
    assert "the plan 'short' lasts 3 s" in output(result)
