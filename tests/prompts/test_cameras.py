"""Rigs of cameras, and the frames that each judge sees. Each picture's name says its camera and moment."""

import csv
import json

import PIL.Image
import pyarrow
import pyarrow.parquet
import pytest

from benchmarks.synthetic_drive import write_drive
from judgetests.base.errors import DataError
from judgetests.cli.main import main
from tests.project import output

CAMERAS = ("CAM_FRONT", "CAM_BACK")
BY_CAMERA = {camera: [f"{camera}-{moment}.png" for moment in range(5)] for camera in CAMERAS}
BY_MOMENT = [{camera: f"{camera}-{moment}.png" for camera in CAMERAS} for moment in range(5)]
BY_FILE = [{"camera": camera, "path": path} for moment in BY_MOMENT for camera, path in moment.items()]
FIRST_MOMENT = BY_MOMENT[0]


@pytest.fixture
def rig(project):
    for number, name in enumerate(name for names in BY_CAMERA.values() for name in names):
        PIL.Image.new("L", (4, 4), number).save(project.path / name)
    return project


def request_on(project, row, perturbation="anchor", *, dataset=None, task="score", **judge):
    project.rows("items.jsonl", [{"id": "a", "gold": "A" if task == "pairwise" else 1, "candidate": "x"} | row])
    collector = project.collector(task=task, judge=judge, dataset={"images": "rig"} | (dataset or {}))
    return collector.questions(collector.items, [perturbation])[perturbation][0][0].requests[0]


def names(frames):
    return [frame.name for frame in frames]


@pytest.mark.parametrize("cell", [BY_CAMERA, BY_MOMENT, BY_FILE, json.dumps(BY_CAMERA), repr(BY_MOMENT)])
def test_frames_applies_to_each_camera(rig, cell):
    shown = request_on(rig, {"rig": cell}, dataset={"frames": 3})["rig"]
    assert {camera: names(frames) for camera, frames in shown.items()} == {c: BY_CAMERA[c][::2] for c in CAMERAS}
    assert [(frame.camera, frame.time) for frame in shown["CAM_BACK"]] == [("CAM_BACK", None)] * 3


def test_a_camera_may_be_named_like_a_method_of_a_dict(rig):
    request = request_on(
        rig, {"rig": {"values": "CAM_BACK-0.png", "front": "CAM_FRONT-0.png"}}, prompt="{{ rig.values }}"
    )
    assert names(request.images) == ["CAM_BACK-0.png"]


def test_a_rig_is_the_same_item_in_any_format(rig):
    rows = [
        {"id": "a", "gold": 1, "rig": FIRST_MOMENT},
        {"id": "b", "gold": 2, "rig": {"CAM_FRONT": "CAM_FRONT-1.png"}},
    ]
    rig.rows("items.jsonl", rows)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), rig.path / "items.parquet")
    with (rig.path / "items.csv").open("w") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    first, *others = (
        [item.fields for item in rig.collector(dataset={"path": f"items.{suffix}", "images": "rig"}).items]
        for suffix in ("jsonl", "parquet", "csv")
    )
    assert (others, list(first[1]["rig"])) == ([first, first], ["CAM_FRONT"])


def test_frames_applies_to_a_list_of_paths(rig):
    assert names(request_on(rig, {"rig": BY_CAMERA["CAM_BACK"]}, dataset={"frames": 1})["rig"]) == ["CAM_BACK-2.png"]


LABELLED = "CAM_FRONT: [image: CAM_FRONT-0.png]\nCAM_BACK: [image: CAM_BACK-0.png]\n"


@pytest.mark.parametrize("prompt", ["{{ rig }}Safe?", "{{ all_images }}Safe?", "Safe?"])
def test_cameras_reach_the_judge_with_their_names(rig, prompt):
    assert str(request_on(rig, {"rig": FIRST_MOMENT}, prompt=prompt)) == f"{LABELLED}Safe?"


def test_columns_of_images_are_labelled_and_chosen_like_cameras(rig):
    dataset = {"images": list(CAMERAS)}
    assert str(request_on(rig, FIRST_MOMENT, dataset=dataset, prompt="Safe?")) == f"{LABELLED}Safe?"
    assert names(request_on(rig, FIRST_MOMENT, dataset=dataset, cameras="CAM_BACK").images) == ["CAM_BACK-0.png"]


def test_only_the_default_prompt_adds_times_by_itself(rig):
    write_drive(rig.path / "v.mp4", range(0, 3000, 50))
    row, dataset = {"rig": {"front": "v.mp4"}, "t0": 1, "t1": 2}, {"window": {"start": "t0", "end": "t1"}, "fps": 2}
    timed = "front, 1.00 s: [image: v.mp4, frame 21]\nfront, 1.50 s: [image: v.mp4, frame 31]\n"
    for prompt in ("default", "frames_first"):
        assert timed in str(request_on(rig, row, dataset=dataset, prompt=prompt))
    prompt = "{% for frame in all_images %}{{ frame.camera }}@{{ frame.time }} {{ frame }}{% endfor %}"
    expected = "front@1.0 [image: v.mp4, frame 21]front@1.5 [image: v.mp4, frame 31]"
    assert str(request_on(rig, row, dataset=dataset, prompt=prompt)) == expected
    assert request_on(rig, row | {"rig": "v.mp4"}, dataset=dataset, prompt="Safe?").prompt == "Safe?"


def test_one_picture_from_two_cameras_keeps_both_names(rig):
    request = request_on(rig, {"rig": dict.fromkeys(CAMERAS, "CAM_BACK-0.png")}, prompt="{{ rig }}")
    assert [image.camera for image in request.images] == list(CAMERAS)


@pytest.mark.parametrize(
    ("judge", "expected"),
    [
        ({"frames": 1}, ["CAM_FRONT-2.png", "CAM_BACK-2.png", "CAM_BACK-0.png"]),
        ({"frames": 2, "cameras": ["cam_front"]}, ["CAM_FRONT-0.png", "CAM_FRONT-4.png", "CAM_BACK-0.png"]),
        ({"frames": 0}, []),
    ],
)
@pytest.mark.parametrize("prompt", [None, "Safe?", "{{ rig }}{{ map }}Safe?"])
def test_a_judge_sees_its_part_of_the_frames(rig, judge, expected, prompt):
    row, dataset = {"rig": BY_CAMERA, "map": "CAM_BACK-0.png"}, {"images": ["rig", "map"]}
    request = request_on(rig, row, dataset=dataset, prompt=prompt, **judge)
    assert names(request.images) == expected
    assert [name for frames in [*request["rig"].values(), request["map"]] for name in names(frames)] == expected
    assert expected or request.prompt == ("Safe?" if prompt else "")


def test_a_shuffle_reorders_time_alike_for_all_cameras(rig):
    shown = request_on(rig, {"rig": BY_CAMERA}, "frame_shuffle")["rig"]
    assert list(shown) == list(CAMERAS)
    front, back = ([BY_CAMERA[camera].index(name) for name in names(shown[camera])] for camera in CAMERAS)
    assert front == back != sorted(front) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("cell", "judge"), [(FIRST_MOMENT, {}), (BY_CAMERA, {"frames": 1})])
def test_a_single_moment_has_nothing_to_shuffle(rig, cell, judge):
    rig.rows("items.jsonl", [{"id": "a", "gold": 1, "rig": cell}])
    assert not rig.collector(judge=judge, dataset={"images": "rig"}).applies("frame_shuffle")


def test_a_flip_leaves_cameras_in_their_places(rig):
    row = {"a": "x", "b": "y", "rig": {"cam_a": "CAM_FRONT-0.png", "cam_b": "CAM_BACK-0.png"}}
    request = request_on(rig, row, "position_flip", task="pairwise")
    assert (request["a"], names(request["rig"]["cam_a"])) == ("y", ["CAM_FRONT-0.png"])


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ({}, "rig names no image"),
        ({"CAM_FRONT": None}, "rig names no image"),
        ({"CAM_FRONT": "gone.png"}, r"the image in rig.CAM_FRONT: gone.png: cannot be read.*'media_root'"),
        ([FIRST_MOMENT, {"CAM_FRONT": "CAM_FRONT-1.png"}], "entry 2 of rig lacks the camera 'CAM_BACK'"),
        ([FIRST_MOMENT, "CAM_FRONT-1.png"], "rig names cameras in some of its entries, and not in others"),
        ({"": "CAM_FRONT-1.png"}, "a camera with no name"),
    ],
)
def test_a_bad_rig_names_its_row(rig, cell, problem):
    with pytest.raises(DataError, match=rf"items.jsonl, line 1: item 'a': .*{problem}"):
        request_on(rig, {"rig": cell})


@pytest.mark.parametrize(
    ("judge", "problem"),
    [
        ({"cameras": ["CAM_BACK"]}, "judge 'j' on item 'b' of items.jsonl: it has no camera 'CAM_BACK'"),
        ({"frames": 2, "cameras": "CAM_SIDE"}, "on item 'a' of items.jsonl: it has no camera 'CAM_SIDE'"),
        (
            {"prompt": "{{ rig.CAM_BACK }}", "cameras": "CAM_FRONT"},
            "this judge sees no camera 'CAM_BACK'. Known: CAM_FRONT",
        ),
        ({"frames": 6}, "it is to see 6 frames, and no item has more than 5"),
    ],
)
def test_a_judge_is_not_tested_on_less_than_it_asks_for(rig, judge, problem):
    rig.rows(
        "items.jsonl",
        [{"id": "a", "gold": 1, "rig": BY_CAMERA}, {"id": "b", "gold": 2, "rig": {"CAM_FRONT": "CAM_FRONT-0.png"}}],
    )
    rig.suite(judge=judge, dataset={"images": "rig"})
    result = rig.run()
    assert (result.ret, problem in output(result), rig.take_calls()) == (1, True, [])


def test_media_root_starts_from_the_suite(rig):
    rig.rows("data/sets/items.jsonl", [{"id": "a", "gold": 1, "rig": "CAM_BACK-0.png"}])
    dataset = {"path": "../data/sets/items.jsonl", "images": "rig"}
    (item,) = rig.collector(name="suites/s.yaml", dataset=dataset | {"media_root": ".."}).items
    assert item.fields["rig"][0].path == rig.path / "CAM_BACK-0.png"
    with pytest.raises(DataError, match=r"line 1: item 'a': .*nowhere/CAM_BACK-0.png: cannot be read.*media_root"):
        _ = rig.collector(name="suites/s.yaml", dataset=dataset | {"media_root": "../nowhere"}).items


def test_one_suite_compares_a_text_judge_with_judges_of_one_frame_and_of_three(rig, capsys):
    """The light is red in the middle frame of 10 clips, and in the last frame of 10 more. 20 have no red light."""
    for colour in ("red", "green"):
        PIL.Image.new("RGB", (4, 4), colour).save(rig.path / f"{colour}.png")
    clips = [["red.png" if at == red_at else "green.png" for at in range(5)] for red_at in (2, 4, None, None)]
    rig.rows(
        "items.jsonl",
        [{"id": n, "gold": int(n % 4 < 2), "clip": clips[n % 4], "question": f"Red in {n}?"} for n in range(40)],
    )
    rig.function("return int(any(frame.pixels().getpixel((0, 0))[0] for frame in request.images))")
    thresholds = {"accuracy": {"min": 0.5}}
    rig.suite(scale=[0, 1], judge={"vary": {"frames": [0, 1, 3]}}, dataset={"images": "clip"}, thresholds=thresholds)
    rig.run().assert_outcomes(passed=6)
    capsys.readouterr()
    assert main(["compare", "reports"]) == 0
    rows = [line.split()[:5] for line in capsys.readouterr().out.splitlines()]
    assert ["accuracy", "j-1", "0.750", "0.500", "+0.250"] in rows
    assert ["accuracy", "j-3", "1.000", "0.500", "+0.500"] in rows


def test_only_the_cameras_that_a_judge_sees_count_towards_its_frames(rig):
    rig.rows("items.jsonl", [{"id": "a", "gold": 1, "rig": BY_CAMERA | {"CAM_FRONT": "CAM_FRONT-0.png"}}])
    with pytest.raises(DataError, match="it is to see 3 frames, and no item has more than 1"):
        rig.observe(judge={"frames": 3, "cameras": "CAM_FRONT"}, dataset={"images": "rig"})


def test_init_asks_whether_rows_that_share_a_video_are_events_in_it(rig, capsys):
    write_drive(rig.path / "v.mp4", range(0, 30_000, 50))
    rig.write(
        "data/e.csv", "id,drive,t0,t1,gold\n" + "".join(f"e{n},v.mp4,{n},{n + 2},{n % 5 + 1}\n" for n in range(20))
    )
    words = [
        "init",
        "data/e.csv",
        "--gold",
        "gold",
        "--candidate",
        "",
        "--function",
        "judge.py:judge",
        "--media-root",
        ".",
    ]
    assert (main(words), "--window t0,t1" in capsys.readouterr().err) == (2, True)
    assert main([*words, "--window", "t0,t1"]) == 0
    items = rig.open(rig.path / "suites/e.yaml").collector.items
    assert {item.id: item.fields["drive"][0].time for item in items} == {f"e{n}": n for n in range(20)}
