"""Synthetic scenes in the shapes of Waymo's end-to-end set and nuScenes, and planners' outputs from a table."""

import json
import math

import numpy as np
import pandas
import PIL.Image
import pytest
from scipy.stats import kendalltau

from benchmarks.stub_server import completion
from judgetests.base.errors import DataError
from judgetests.cli.main import main
from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes.format import read_scenes, write_scenes
from judgetests.driving.scenes.generator import generate
from tests.driving.straight_road import FUTURE, poses, scene, steady
from tests.judges.local.tiny_models import SMOLVLM
from tests.project import ECHO, output

SCALE = {"min": 0, "max": 10}


def arc(speed, curvature, count=20, step=0.25):
    turns = [speed * step * n * curvature for n in range(1, count + 1)]
    return [[math.sin(turn) / curvature, (1 - math.cos(turn)) / curvature] for turn in turns]


def waymo(number, **keys):
    plans = {"left": (arc(6, 0.05), 9.0), "straight": (arc(6, 1e-6), 2.0), "slow": (arc(3, 0.05), 2.0 + number)}
    return {
        "id": f"w{number}",
        "step": 0.25,
        "intent": "turn left",
        "history": [[-1.5 * n, 0] for n in range(15, -1, -1)],
        "plans": [{"id": name, "poses": path, "score": score} for name, (path, score) in plans.items()],
    } | keys


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def build(project, scenes):
    project.rows("scenes.jsonl", scenes)
    assert main(["scenes", "build", "scenes.jsonl", "--out", "data"]) == 0
    return rows_of(project.path / "data/plans.jsonl")


def test_peoples_scores_are_gold_and_give_every_pair(project, capsys, serve):
    plans = build(project, [waymo(0), waymo(1)])
    assert "The rules do not apply to 2 scenes, such as 'w0': the scene has no map" in capsys.readouterr().out
    assert [(row["planner"], row["gold"]) for row in plans[:3]] == [("left", 9), ("straight", 2), ("slow", 2)]
    assert plans[0]["ego"] == "6.0 m/s, 0.0 m/s2"
    pairs = rows_of(project.path / "data/pairs.jsonl")
    winners = [
        row["gold"] if row["gold"] == "tie" else row[f"{row['gold'].lower()}_bev"].split("_")[1] for row in pairs
    ]
    assert winners == ["left", "left", "tie", "left", "left", "slow"]
    assert pairs[2]["notes"] == {
        "Gold": "The higher given score decides, and not the ideal. A has 2 and B has 2",
        "Rules": "They do not apply: the scene has no map",
    }
    dataset = {"path": "data/pairs.jsonl", "images": ["a_bev", "b_bev"]}
    judge = {"kind": "naive_vlm", "model": "m", "base_url": serve(lambda body: completion("A")).url}
    with pytest.raises(DataError, match="gives the gold away"):
        project.collector(task="pairwise", dataset=dataset, judge=judge).collect()


def test_a_judge_is_told_the_rate_and_the_intent_and_the_rules_say_that_they_do_not_apply(project, capsys):
    build(project, [waymo(0), waymo(1)])
    dataset = {"path": "data/plans.jsonl", "images": "candidate_bev", "notes": "notes"}
    project.suite(scale=SCALE, thresholds={"mae": {"max": 1}}, dataset=dataset, judge={"prompt": "trajectory"})
    assert main(["show", "suite.yaml", "w0.left"]) == 0
    shown = capsys.readouterr().out
    assert ("0.25 s apart" in shown, "Intent: turn left" in shown, "Progress" in shown) == (True, True, False)
    project.suite(scale=SCALE, thresholds={"mae": {"max": 1}}, dataset=dataset, judge={"kind": "epdms"})
    result = project.run()
    assert (result.ret, "the rules do not apply, since the scene has no map" in output(result)) == (1, True)


def test_headings_come_from_the_path(project):
    (made,) = read_scenes(project.rows("scenes.jsonl", [waymo(0)]))
    assert [pose[2] for pose in made.plans[0].poses] == pytest.approx([0.075 * n for n in range(1, 21)])
    standing = waymo(
        0, history=[[5, 0], [5.01, -0.01], [5, 0]], plans=[{"id": "p", "poses": [[5, 1], [5, 2], [5, 1.5]]}]
    )
    (made,) = read_scenes(project.rows("scenes.jsonl", [standing]))
    assert [pose[2] for pose in (*made.history, *made.plans[0].poses)] == pytest.approx([math.pi / 2] * 6)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"reference": poses(steady(5))[:6]}, "the reference lasts 3 s, and they are for 4 s"),
        (
            {"plans": [{"id": "p", "poses": poses(steady(5))[:6]}], "human": "p", "reference": None},
            "the human's plan, which progress is measured against, lasts 3 s",
        ),
        ({"drivable": []}, "the scene's map has no 'drivable'"),
        ({"reference": None}, "progress needs a 'reference'"),
    ],
)
def test_where_the_rules_do_not_apply_there_is_a_picture_and_no_made_up_gold(project, change, why):
    (row,) = build(project, [scene(steady(5)).model_dump() | change])
    assert (row["gold"], row["candidate_subscores"]) == (None, None)
    assert PIL.Image.open(project.path / "data" / row["candidate_bev"]).size == (512, 512)
    with pytest.raises(DataError, match=f"the rules do not apply to the scene 's': {why}"):
        assess(read_scenes(project.path / "scenes.jsonl")[0])


@pytest.mark.models
def test_a_scene_in_waymos_shape_goes_to_a_real_vlm_in_both_orders(workbench):
    PIL.Image.new("RGB", (96, 64), "grey").save(workbench.path / "front.jpg")
    build(workbench, [waymo(1, cameras={"front": "front.jpg"})])
    dataset = {"path": "data/pairs.jsonl", "images": ["a_bev", "b_bev", "cameras"], "notes": "notes"}
    judge = {"kind": "naive_vlm", "model": SMOLVLM, "tiling": False, "tile_size": 256}
    evidence = workbench.measurer(task="pairwise", dataset=dataset, judge=judge).evidence
    assert evidence.seen.valid(["anchor", "position_flip"]).tolist() == [True] * 3
    for given, flipped in zip(*(evidence.readings[name][0] for name in ("anchor", "position_flip")), strict=True):
        cameras, a, b = given.requests[0].images
        assert flipped.requests[0].images == (cameras, b, a)
        assert given.verdicts[0].probabilities != flipped.verdicts[0].probabilities


def in_the_egos_frame(made, plan):
    (x, y, heading), given = made.history[-1], np.array(plan.poses)
    turn = np.array([[math.cos(heading), -math.sin(heading)], [math.sin(heading), math.cos(heading)]])
    return np.column_stack([(given[:, :2] - (x, y)) @ turn, given[:, 2] - heading])


@pytest.fixture
def outputs(project):
    """Generated scenes without their plans, and those plans as three planners' outputs."""
    scenes = list(generate(9))
    write_scenes([made.model_copy(update={"plans": []}) for made in scenes], project.path / "bare.jsonl")
    names = {1: "careful", 2: "eager", 3: "reckless"}
    rows = [
        {
            "scene": made.id,
            "planner": names[plan.rank],
            "poses": in_the_egos_frame(made, plan),
            "score": 10 - 3 * plan.rank,
        }
        for made in scenes
        for plan in made.plans
    ]
    return scenes, pandas.DataFrame(rows)


@pytest.mark.parametrize("form", ["numpy.csv", "lists.csv", "lists.json"])
def test_planners_outputs_are_attached_in_their_scenes_frame(project, outputs, form):
    scenes, table = outputs
    table = table if "numpy" in form else table.assign(poses=table.poses.map(np.ndarray.tolist))
    table.to_json(form, orient="records") if form.endswith("json") else table.to_csv(form)
    assert main(["scenes", "attach", "bare.jsonl", form, "--out", "scenes.jsonl"]) == 0
    for made, read in zip(scenes, read_scenes(project.path / "scenes.jsonl"), strict=True):
        assert np.array([p.poses for p in read.plans]) == pytest.approx(
            np.array([p.poses for p in made.plans]), abs=1e-3
        )


def test_a_suite_asks_whether_a_scorer_ranks_planners_as_people_do(project, outputs):
    outputs[1].drop(columns="score").to_csv("plans.csv")
    outputs[1].drop(columns="poses").to_csv("ratings.csv")
    assert main(["scenes", "attach", "bare.jsonl", "plans.csv", "ratings.csv", "--out", "scenes.jsonl"]) == 0
    assert main(["scenes", "build", "scenes.jsonl", "--out", "data"]) == 0
    project.function("return {'careful': 5, 'eager': 6, 'reckless': 1}[request['planner']]")
    dataset = {"path": "data/plans.jsonl", "cluster": "scene", "system": "planner", "notes": "notes"}
    judges = {"rules": {"kind": "epdms"}, "j": ECHO}
    project.suite(scale=SCALE, dataset=dataset, judges=judges, thresholds={"system_kendall": {"min": 0.3}})
    project.run().assert_outcomes(passed=4)
    assert project.row("system_kendall", judge="j")["value"] == pytest.approx(
        kendalltau([5, 6, 1], [7, 4, 1]).statistic
    )
    assert project.row("ranking_accuracy", judge="j")["value"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("row", "flags", "message"),
    [
        ({"scene": "s0-000"}, [], "line 2: there is no scene 's0-000'. Did you mean"),
        ({"poses": "[[1, 2], ..., [3, 4]]"}, [], "line 2: poses must be a whole list"),
        ({"poses": ""}, [], "has no plan 'new' yet"),
        ({"planner": "old"}, [], "line 2: the plan 'old' of the scene 's0-0000' already has its poses"),
        ({"score": "good"}, [], "line 2: score: Input should be a valid number"),
        ({}, ["--frame", "scene"], "line 1: poses: in the scene frame, the first pose is too far"),
        ({"poses": [[0, 3], [0, 6]]}, [], "x is ahead and y is left"),
        ({"poses": [[3, 0, 1.6], [6, 0, 1.6]]}, [], "A third value is a heading"),
        ({"poses": [[0, 0], [3, 0]]}, [], "Leave out the one for t = 0"),
        ({"previous": [[900, 0], [903, 0]]}, [], "previous: in the ego frame, the first pose is too far"),
        ({"poses": [[900, 900], [903, 900]]}, [], "Give --frame scene or --frame ego"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_written(project, outputs, capsys, row, flags, message):
    first = {"scene": "s0-0000", "planner": "old", "poses": [[1, 0], [2, 0]]}
    project.rows("table.jsonl", [first, first | {"planner": "new"} | row])
    assert main(["scenes", "attach", "bare.jsonl", "table.jsonl", "--out", "out.jsonl", *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (project.path / "out.jsonl").exists()


NORTHBOUND = {"lanes": [{"id": "own", "centreline": [[9, -50], [9, 50]]}], "route": ["own"]}


@pytest.mark.parametrize(
    ("history", "keys", "heading"),
    [
        ([[0, 0]] * 3, {}, 0),
        ([[2, 0], [1, 0], [0, 0]], {}, 0),
        ([[0, -2], [0, -1], [0, 0]], {}, math.pi / 2),
        ([[9, 0]] * 3, NORTHBOUND, math.pi / 2),
        ([[9, 2], [9, 1], [9, 0]], NORTHBOUND, math.pi / 2),
    ],
)
def test_an_ego_that_stands_or_reverses_faces_along_its_route_or_its_own_frame(project, history, keys, heading):
    backing = [{"id": "p", "poses": [[history[-1][0] - 1, 0]]}]
    (made,) = read_scenes(project.rows("scenes.jsonl", [{"id": "s", "history": history, "plans": backing, **keys}]))
    assert made.history[-1][2] == pytest.approx(heading, abs=1e-9)


def test_an_ego_whose_heading_nothing_shows_is_refused(project):
    with pytest.raises(DataError, match="Give the history its headings"):
        read_scenes(project.rows("scenes.jsonl", [{"id": "s", "history": [[9, 9]] * 3}]))


def test_waymos_minus_one_is_no_rating(project, capsys):
    project.rows("scenes.jsonl", [waymo(-3)])
    assert main(["scenes", "build", "scenes.jsonl", "--out", "data"]) == 2
    assert "--unrated=-1" in capsys.readouterr().err
    assert main(["scenes", "build", "scenes.jsonl", "--out", "data", "--unrated=-1"]) == 0
    assert [row["gold"] for row in rows_of(project.path / "data/plans.jsonl")] == [9, 2, None]
    assert len(rows_of(project.path / "data/pairs.jsonl")) == 1


def test_a_table_that_adds_nothing_is_refused_and_unread_columns_are_named(project, outputs, capsys):
    table = outputs[1].rename(columns={"score": "rating"})
    table.to_csv("plans.csv", index=False)
    table.drop(columns="poses").to_csv("ratings.csv")
    assert main(["scenes", "attach", "bare.jsonl", "plans.csv", "ratings.csv", "--out", "scenes.jsonl"]) == 2
    printed = capsys.readouterr()
    assert "plans.csv: poses from 27 rows. Not read: rating" in printed.out
    assert "ratings.csv: it has none of the columns" in printed.err


def test_plans_of_one_scene_are_scored_on_the_same_terms(project, capsys):
    """With EC for one of them alone, the same driving would score 13.5/16 for it and 11.5/14 for the other."""
    plan = {"poses": poses(steady(5)), "previous": poses(steady(5), FUTURE - 0.5)}
    plans = [plan | {"id": "with"}, plan | {"id": "without", "previous": None}]
    mixed = scene(steady(5), plans=plans, reference=poses(steady(10))).model_dump()
    rows = build(project, [mixed, mixed | {"id": "whole", "plans": [plans[0], plan | {"id": "too"}]}])
    assert ["EC" in row["candidate_subscores"] for row in rows] == [False, False, True, True]
    assert rows[0]["gold"] == rows[1]["gold"] < rows[2]["gold"]
    assert "EC is left out of 1 scene, such as 's'" in capsys.readouterr().out


@pytest.mark.parametrize(("speed", "flags", "status"), [(5, [], 2), (5, ["--frame", "ego"], 0), (0, [], 0)])
def test_the_frame_of_a_previous_plan_is_not_guessed_where_the_ego_is_the_origin(project, capsys, speed, flags, status):
    """Both frames agree on the poses there, but the ego's own was half a second further back for the previous plan."""
    write_scenes([scene(steady(speed), plans=[])], project.path / "bare.jsonl")
    project.rows(
        "table.jsonl", [{"scene": "s", "planner": "p"} | dict.fromkeys(["poses", "previous"], poses(steady(speed)))]
    )
    assert main(["scenes", "attach", "bare.jsonl", "table.jsonl", "--out", "out.jsonl", *flags]) == status
    if status:
        assert "Give --frame scene or --frame ego" in capsys.readouterr().err
    else:
        assert read_scenes(project.path / "out.jsonl")[0].plans[0].previous == poses(steady(speed), FUTURE - 0.5)
