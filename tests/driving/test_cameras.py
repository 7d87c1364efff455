"""Scenes with a front view, and with a rig of cameras over time."""

import PIL.Image
import pytest

from judgetests.driving.scenes.format import read_scenes, write_scenes
from tests.driving.test_other_benchmarks import build, rows_of, waymo

RIG = {"front": ["red.png", "lime.png", "blue.png"], "back": "lime.png"}


@pytest.fixture(autouse=True)
def frames(project):
    for colour in ("red", "lime", "blue"):
        PIL.Image.new("RGB", (40, 20), colour).save(project.path / f"{colour}.png")


def shown(project, **judge):
    """What the first plan's prompt has for the cameras, with each frame as the initial of its colour."""
    dataset = {"path": "data/plans.jsonl", "images": ["cameras", "candidate_bev"], "notes": "notes"}
    collector = project.collector(
        scale={"min": 0, "max": 10},
        thresholds={"mae": {"max": 1}},
        dataset=dataset,
        judge={"prompt": "trajectory"} | judge,
    )
    (request,) = collector.questions(collector.items[:1], ["anchor"])["anchor"][0][0].requests

    def initial(image):
        pixel = image.pixels().getpixel((0, 0))
        return "RGB"[pixel.index(max(pixel))]

    text = "".join(part if isinstance(part, str) else initial(part) for part in request.parts)
    return text.partition(" s apart.")[2].partition("Ego:")[0].strip()


@pytest.mark.parametrize(
    ("judge", "cameras"),
    [({}, "front: RGB\nback: G"), ({"cameras": ["back"]}, "back: G"), ({"frames": 2}, "front: RB\nback: G")],
)
def test_a_judge_is_shown_each_cameras_name_and_frames(project, judge, cameras):
    build(project, [waymo(0, cameras=RIG)])
    assert shown(project, **judge) == f"Cameras: {cameras}"


def test_a_front_view_is_one_picture_unless_another_scene_has_a_rig(project):
    front = waymo(0, cameras={"front": ["lime.png"], "left": "red.png", "right": None})
    row, *_ = build(project, [front])
    assert PIL.Image.open(project.path / "data" / row["cameras"]).size == (2 * 768, 384)
    assert shown(project) == "Front cameras: R"
    (project.path / "data").rename(project.path / "earlier")
    build(project, [front, waymo(1, cameras=RIG)])
    assert shown(project) == "Cameras: front: G\nleft: R"


def test_only_a_rig_needs_the_new_format(project):
    cameras = [None, {"front": "red.png"}, {"front": RIG["front"]}, {"back": "red.png"}]
    scenes = read_scenes(project.rows("in.jsonl", [waymo(n, cameras=given) for n, given in enumerate(cameras)]))
    write_scenes(scenes, project.path / "out.jsonl")
    rows = rows_of(project.path / "out.jsonl")
    assert [row["format"] for row in rows] == [2, 2, 3, 3]
    assert rows[1]["cameras"] == {"front": str(project.path.resolve() / "red.png")}
    assert [scene.cameras for scene in read_scenes(project.path / "out.jsonl")] == [scene.cameras for scene in scenes]
