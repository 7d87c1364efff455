"""Plans that last longer or shorter than the 4 s that the rules score, and tables of poses at another step."""

import math

import numpy as np
import pytest

from judgetests.cli.main import main
from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes.format import read_scenes, write_scenes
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


def attach(project, row, *flags, step=0.5, speed=5):
    bare = scene(steady(speed), plans=[], step=step, history=poses(steady(speed), np.arange(-8, 1) * step))
    write_scenes(
        [bare.model_copy(update={"reference": plan("", 6, speed, step)["poses"]})], project.path / "bare.jsonl"
    )
    project.rows("table.jsonl", [{"scene": "s", "planner": "p"} | row])
    return main(["scenes", "attach", "bare.jsonl", "table.jsonl", "--frame", "ego", "--out", "out.jsonl", *flags])


def attached_scene(project):
    return read_scenes(project.path / "out.jsonl")[0]


@pytest.mark.parametrize(("true_step", "share"), [(0.25, "50%"), (0.1, "20%"), (1, "200%")])
def test_another_rate_is_refused_though_the_duration_is_likely(project, capsys, true_step, share):
    row = {"poses": plan("", 12 * true_step, 10, true_step)["poses"]}
    assert attach(project, row, speed=10) == 2
    assert (
        f"table.jsonl: at the scenes' step, its plans of 12 poses start at {share} of the ego's"
        in capsys.readouterr().err
    )
    assert attach(project, row, "--step", "0.5", speed=10) == 0


def test_one_planners_other_rate_is_refused_beside_planners_at_the_scenes(project, capsys):
    assert attach(project, {"poses": plan("", 4, 10, 0.5)["poses"]}, speed=10) == 0
    steps = {"p": 0.5, "q": 0.5, "fine": 0.25}
    rows = [{"scene": "s", "planner": name, "poses": plan("", 4, 10, step)["poses"]} for name, step in steps.items()]
    project.rows("table.jsonl", rows)
    assert main(["scenes", "attach", "bare.jsonl", "table.jsonl", "--frame", "ego", "--out", "all.jsonl"]) == 2
    assert "its plans of 16 poses start at 50% of the ego's speed" in capsys.readouterr().err


def test_hard_braking_is_no_other_rate(project):
    assert attach(project, {"poses": [[4, 0], [6, 0], *[[6.25, 0]] * 6]}, speed=10) == 0  # At 8 m/s², from 10 m/s.


def bend(t):
    """A circle of 50 m at 0.8 m/s, which is too slow for points at 10 Hz to show a heading."""
    return 50 * math.sin(0.016 * t), 50 * (1 - math.cos(0.016 * t)), 0.016 * t


@pytest.mark.parametrize("values", [2, 3])
@pytest.mark.parametrize(
    ("row", "flags"), [({"step": 0.1}, []), ({}, ["--step", "0.1"]), ({"step": "0.1"}, ["--step", "0.25"])]
)
def test_poses_at_10_hz_are_taken_at_the_scenes_step(project, row, flags, values):
    given = [pose[:values] for pose in poses(bend, np.arange(1, 41) / 10)]
    assert attach(project, row | {"poses": given}, *flags, speed=0.8) == 0
    assert np.array(attached_scene(project).plans[0].poses) == pytest.approx(np.array(poses(bend)), abs=1e-4)


@pytest.mark.parametrize(
    ("seconds", "given_step", "step", "size"),
    [(4, 1, 0.5, 8), (4, 0.1, 0.3, 14), (3.9, 0.1, 0.3, 13), (3.9, 0.1, 0.5, 7), (20, 0.5, 0.5, 40)],
)
def test_resampling_neither_takes_a_plan_to_the_horizon_nor_leaves_it_short(project, seconds, given_step, step, size):
    given = plan("", seconds, step=given_step)["poses"]
    assert attach(project, {"poses": given, "previous": given, "step": given_step}, step=step) == 0
    (assessment,) = assess(attached_scene(project))
    times = np.arange(1, size + 1) * step
    assert np.array(assessment.plan.poses) == pytest.approx(np.array(poses(steady(5), times)))
    assert np.array(assessment.plan.previous) == pytest.approx(np.array(poses(steady(5), times - 0.5)))
    assert assessment.score == pytest.approx(1 if seconds >= 4 else math.nan, nan_ok=True)


@pytest.mark.parametrize(
    ("row", "step", "cause"),
    [
        ({}, 0.5, "at the scene's step of 0.5 s, 40 poses would last 20 s, and a plan is expected to last 1 to 8 s"),
        ({"poses": plan("", 4)["poses"]}, 0.1, "at the scene's step of 0.1 s, 8 poses would last 0.8 s"),
        ({"step": 4}, 0.5, "at a step of 4 s, 40 poses would last 160 s"),
        ({"step": 0.01}, 0.5, "at a step of 0.01 s, 40 poses would last 0.4 s"),
        ({"step": 10}, 0.5, "step is 10, and must be the seconds between poses"),
        ({"step": "fast"}, 0.5, "step is 'fast'"),
    ],
)
def test_a_duration_that_cannot_be_meant_is_refused(project, capsys, row, step, cause):
    assert attach(project, {"poses": plan("", 4, step=0.1)["poses"]} | row, step=step) == 2
    error = capsys.readouterr().err
    assert (f"table.jsonl, line 1: {cause}" in error, "10 Hz" in error) == (True, True)
