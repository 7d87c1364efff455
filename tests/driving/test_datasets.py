import json
from collections import Counter
from functools import partial

import numpy as np
import pytest

from judgetests.base.errors import DataError
from judgetests.cli.main import main
from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes import pictures
from judgetests.driving.scenes.datasets import DatasetWriter, split
from judgetests.driving.scenes.format import read_scenes, write_scenes
from judgetests.driving.scenes.generator import generate
from judgetests.driving.scenes.pairs import Limits, hard_kind, ranked_pairs
from tests.driving.straight_road import agent, scene, steady

TO_STOP_FOR = {
    "stopped_vehicle": "vehicle stopped",
    "crossing_pedestrian": "pedestrian crossing",
    "stop_sign": "stop sign",
    "red_light": "red light",
}


def test_the_geometry_finds_what_each_generated_scene_was_made_to_hold():
    for made in generate(90, seed=3):
        sensible, second, unsafe = sorted(assess(made), key=lambda one: one.plan.rank)
        assert {name for name, score in sensible.subscores.items() if score < 1} <= {"EP", "LK"}
        assert (second.subscores["NC"], unsafe.score) == (1, 0)
        if made.case in TO_STOP_FOR:
            assert sensible.reason_to_stop.startswith(TO_STOP_FOR[made.case])
            assert sensible.score < sensible.ideal.score == 1
        else:
            assert sensible.reason_to_stop is None


def test_scenes_follow_from_the_seed_and_survive_their_file(tmp_path):
    write_scenes(generate(9), tmp_path / "scenes.jsonl")
    assert [one.model_dump(mode="json") for one in read_scenes(tmp_path / "scenes.jsonl")] == [
        one.model_dump(mode="json") for one in generate(9)
    ]
    assert next(generate(1, seed=1)).history != next(generate(1)).history


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"route": ["onw"]}, "line 1: there is no lane 'onw'. Did you mean 'own'"),
        ({"agent": []}, "unknown key 'agent'. Did you mean 'agents'"),
        ({"plans": [{"id": "p", "poses": [[0, 0, 0], [1, 0]]}]}, "plans.0.poses.1"),
        ({"dynamics": [[5, 0, 0]]}, "an entry for each of the history's 4 poses"),
        ({"history": [[0, 0, float("nan")]] * 3}, "history.0.2: .*finite"),
        ({"format": 4}, "format 4 needs a newer judgetests"),
        ({"cameras": {"back": []}}, "line 1: cameras.back: .*at least 1 item"),
        ({"cameras": {"back": ["a.jpg", 7]}}, "line 1: cameras.back.1: Input is not a valid path"),
        ({"cameras": {"front": None}}, "line 1: cameras: .*at least 1 item"),
    ],
)
def test_a_wrong_scene_names_its_line_and_field(tmp_path, change, message):
    (path := tmp_path / "scenes.jsonl").write_text(json.dumps(scene(steady(5)).model_dump() | change))
    with pytest.raises(DataError, match=message):
        read_scenes(path)


def test_sides_are_balanced_and_gold_is_the_preferred_plan(tmp_path, monkeypatch):
    monkeypatch.setattr(DatasetWriter, "_picture", lambda self, kind, ids, *_: ids[-1])
    scenes = {one.id: one for one in generate(36)}
    rows = list(DatasetWriter(tmp_path).pairs(scenes.values(), partial(ranked_pairs, limits=Limits())))
    assert Counter(row["gold"] for row in rows) == {"A": 36, "B": 36}
    assert set(Counter((row["case"], row["gold"]) for row in rows).values()) <= {3, 4, 5}
    for row in rows:
        assert row[f"{row['gold'].lower()}_bev"] == next(p.id for p in scenes[row["scene"]].plans if p.rank == 1)
        ranks = {plan.id: plan.rank for plan in scenes[row["scene"]].plans}
        assert row["notes"]["Gold"].endswith(
            f"A is ranked {ranks[row['a_bev']]:g} and B is ranked {ranks[row['b_bev']]:g}"
        )


def test_a_split_parts_logs_and_keeps_the_cases_shares():
    parts = split(list(generate(90)), 0.2)
    assert set(Counter(one.case for one in parts["test"]).values()) == {2}
    assert len(parts["train"]) == 72
    logged = [one.model_copy(update={"log": f"log{n // 9}"}) for n, one in enumerate(generate(45))]
    train, test = ({one.log for one in part} for part in split(logged, 0.4).values())
    assert (len(train), len(test), train & test) == (3, 2, set())


def plan_with(**scores):
    return dict.fromkeys(["NC", "DAC", "DDC", "TLC", "EP", "TTC", "LK", "HC"], 1) | scores


@pytest.mark.parametrize(
    ("one", "other", "limits", "kind"),
    [
        ({"LK": 0}, {"EP": 0.8}, {}, "lane_or_progress"),
        ({"LK": 0}, {"EP": 0.81}, {}, None),
        ({"LK": 0}, {"EP": 0.81}, {"gap": 0.1}, "lane_or_progress"),
        ({"LK": 0, "EP": 0.87}, {"EP": 0.5}, {}, None),
        ({}, {"EP": 0.5, "LK": 0}, {}, None),
        ({}, {"EP": 0.75}, {}, "progress_only"),
        ({}, {"EP": 0.76}, {}, None),
        ({"HC": 0}, {"EP": 0.5}, {}, None),
    ],
)
def test_hard_pairs(one, other, limits, kind):
    plans = plan_with(**one), plan_with(**other)
    assert hard_kind(*plans, Limits(**limits)) == hard_kind(*plans[::-1], Limits(**limits)) == kind


def test_mining_leaves_unranked_pairs_unlabelled_and_never_overwrites(tmp_path):
    made = [one for one in generate(9) if one.case in ("parked_car", "needless_swerve", "stop_sign")]
    unranked = [s.model_copy(update={"plans": [p.model_copy(update={"rank": None}) for p in s.plans]}) for s in made]
    write_scenes(unranked, tmp_path / "scenes.jsonl")
    command = ["scenes", "mine", str(tmp_path / "scenes.jsonl"), "--out", str(tmp_path)]
    assert main(command) == 0
    rows = [json.loads(line) for line in (tmp_path / "hard_pairs.jsonl").read_text().splitlines()]
    assert [(row["kind"], row["gold"]) for row in rows] == [
        (kind, None) for kind in ("lane_or_progress", "progress_only", "lane_or_progress")
    ]
    assert not any("Gold" in row["notes"] for row in rows)
    assert main(command) == 2


def test_the_ego_faces_up_and_its_left_is_the_pictures_left():
    made = scene(steady(2), agents=[agent(20, 4)])
    picture = np.asarray(pictures.BirdsEye(made).with_plan(made.plans[0]).convert("RGB")).astype(int)
    rows, columns = np.nonzero(np.abs(picture - [255, 162, 0]).sum(axis=2) < 30)
    # 50 m fill 512 pixels, with the rear axle 6 m above the bottom edge.
    assert (columns.mean(), rows.mean()) == pytest.approx((256 - 4 * 10.24, 512 - 26 * 10.24), abs=2)
