"""Planners' outputs from a plain table, added to the scenes that they were made for."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from judgetests.driving.geometry.motion import POSE_STEP, resampled_path
from judgetests.driving.scenes.format import Plan, Pose, Scene, first_problem
from judgetests.driving.scenes.headings import headed
from judgetests.driving.scenes.timing import at_step, read_step, require_likely_duration, require_likely_speeds
from judgetests.toolkit import (
    DataError,
    count,
    excerpt,
    id_text,
    is_blank,
    label_key,
    nearest,
    read_table,
    short_path,
    some,
)

Frame = Literal["scene", "ego"]

_FASTEST, _SLACK = 60.0, 3.0
"""In m/s and metres: how far from the ego a plan's first pose can be."""
_PATHS = ("poses", "previous")
_PLAN_COLUMNS = (*_PATHS, "score", "rank")


def attached(
    scenes: Sequence[Scene], path: Path, frame: Frame | None, step: float | None = None
) -> tuple[list[Scene], str]:
    """A row with no poses gives its `score` or `rank` to a plan that the scene already has.

    `step` is for the rows that give none of their own. Also gives what was taken from the table, in words.
    """
    table, by_id = read_table(path, id_column="scene"), {id_text(scene.id): scene for scene in scenes}
    for column in ("scene", "planner"):
        table.require(column, "The table has a row for each scene and planner, with its poses.")
    if not any(map(table.has, _PLAN_COLUMNS)):
        known = some(sorted(table.columns), 12)
        raise DataError(
            f"{short_path(path)}: it has none of the columns {', '.join(_PLAN_COLUMNS)}, only {known}. Rename one."
        )
    rows = []
    for place, cells in table.rows:
        try:
            rows.append((place, *_parse_row(cells, by_id, step)))
        except ValueError as error:
            raise place.error(str(error)) from None
    frame = frame or _infer_frame(path, [(scene, keys) for _, scene, keys in rows])
    plans = {scene.id: {id_text(plan.id): plan for plan in scene.plans} for scene in scenes}
    for place, scene, keys in rows:
        try:
            plans[scene.id][keys["id"]] = _plan(scene, keys, plans[scene.id], frame)
        except ValidationError as invalid:
            raise place.error(first_problem(invalid)) from None
        except ValueError as error:
            raise place.error(str(error)) from None
    without_a_step = [(scene, keys) for _, scene, keys in rows if "poses" in keys and not keys["has_a_step"]]
    try:
        require_likely_speeds((scene, plans[scene.id][keys["id"]].poses) for scene, keys in without_a_step)
    except ValueError as error:
        raise DataError(f"{short_path(path)}: {error}") from None
    filled = {name: sum(name in keys for *_, keys in rows) for name in _PLAN_COLUMNS}
    taken = ", ".join(f"{name} from {count(amount, 'row')}" for name, amount in filled.items() if amount)
    unread = sorted(table.columns - {"scene", "planner", "step", *_PLAN_COLUMNS})
    summary = f"{short_path(path)}: {taken}" + (f". Not read: {some(unread, 8)}" if unread else "")
    return [scene.model_copy(update={"plans": list(plans[scene.id].values())}) for scene in scenes], summary


def _parse_row(
    cells: Mapping[str, Any], scenes: Mapping[str, Scene], step: float | None
) -> tuple[Scene, dict[str, Any]]:
    for column in ("scene", "planner"):
        if is_blank(cells.get(column)):
            raise ValueError(f"{column} is blank")
    key = id_text(cells["scene"])
    if key not in scenes:
        raise ValueError(f"there is no scene {excerpt(key)}. {nearest(key, scenes)}")
    keys: dict[str, Any] = {name: _points(cells[name], name) for name in _PATHS if not is_blank(cells.get(name))}
    if keys and not is_blank(cells.get("step")):
        step = read_step(cells["step"])
    for points in keys.values():
        require_likely_duration(len(points), step, scenes[key].step)
    keys |= {name: label_key(cells[name]) for name in ("score", "rank") if not is_blank(cells.get(name))}
    timing = {"step": step or scenes[key].step, "has_a_step": step is not None}
    return scenes[key], keys | {"id": id_text(cells["planner"])} | timing


def _points(cell: object, column: str) -> list[list[float]]:
    """A list of lists, or its text as JSON, Python or NumPy prints it."""
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", cell) if isinstance(cell, str) else json.dumps(cell, default=str)
    try:
        inner = re.findall(r"[\[(]([^\[\]()]*)[\])]", text)
        points = [[float(part) for part in point.replace(",", " ").split()] for point in inner]
    except ValueError:
        points = []
    if "..." in text or {*map(len, points)} not in ({2}, {3}) or not all(math.isfinite(sum(point)) for point in points):
        raise ValueError(f"{column} must be a whole list of [x, y] or [x, y, heading], not {excerpt(cell)}")
    return points


def _infer_frame(path: Path, rows: Sequence[tuple[Scene, Mapping[str, Any]]]) -> Frame:
    """The only frame in which every plan starts near its ego."""
    starts = [_start(scene, column) for scene, keys in rows for column in _PATHS if column in keys]
    if not any(map(any, starts)):
        return "scene"  # Every path starts at the origin, so the two frames are the same.
    plans = [(scene, keys["poses"], keys["step"]) for scene, keys in rows if "poses" in keys]
    frames: tuple[Frame, ...] = ("scene", "ego")
    fitting = [
        frame
        for frame in frames
        if all(_starts_near(scene, _in_scene_frame(scene, points, frame), step) for scene, points, step in plans)
    ]
    if len(fitting) != 1:
        raise DataError(
            f"{short_path(path)}: are the poses in the scenes' own frame, or ahead and left of the ego? "
            "Give --frame scene or --frame ego."
        )
    return fitting[0]


def _plan(scene: Scene, keys: Mapping[str, Any], plans: Mapping[str, Plan], frame: Frame) -> Plan:
    name, known = keys["id"], plans.get(keys["id"])
    if "poses" not in keys and known is None:
        raise ValueError(f"poses is blank, and the scene '{scene.id}' has no plan '{name}' yet")
    if again := [key for key in _PLAN_COLUMNS if key in keys and known and getattr(known, key) is not None]:
        advice = {"score": ". Give each plan one, such as its raters' mean"}.get(again[0], "")
        raise ValueError(f"the plan '{name}' of the scene '{scene.id}' already has its {again[0]}{advice}")
    ratings = {key: keys[key] for key in ("score", "rank") if key in keys}
    paths = {key: _as_the_scene_holds_it(scene, keys[key], keys["step"], frame, key) for key in _PATHS if key in keys}
    plan = Plan.model_validate(
        {"id": name, **ratings, **paths, **(known.model_dump(exclude_none=True) if known else {})}
    )
    if plan.previous and len(plan.previous) != len(plan.poses):
        seconds = len(plan.poses) * scene.step, len(plan.previous) * scene.step
        raise ValueError(f"the plan lasts {seconds[0]:g} s, and its previous one {seconds[1]:g} s")
    return plan


def _as_the_scene_holds_it(
    scene: Scene, points: Sequence[Sequence[float]], step: float, frame: Frame, column: str
) -> list[Pose]:
    start, poses = _start(scene, column), _in_scene_frame(scene, points, frame, column)
    _require_drivable_start(start, poses, step, column, frame)
    if step == scene.step:
        return poses
    resampled = at_step(start, poses, step, scene.step)
    # Points that are close in time may be too close to show a heading.
    return _rounded(headed(start, resampled) if len(points[0]) == 2 else resampled)


def _in_scene_frame(scene: Scene, points: Sequence[Sequence[float]], frame: Frame, column: str = "poses") -> list[Pose]:
    """In the ego's frame, a previous plan is as seen from where the ego was then."""
    x, y, heading = start = _start(scene, column)
    if frame == "ego":
        cos, sin = math.cos(heading), math.sin(heading)
        points = [
            [x + cos * a - sin * b, y + sin * a + cos * b, *(heading + h for h in turn)] for a, b, *turn in points
        ]
    return _rounded(headed(start, points) if len(points[0]) == 2 else points)


def _rounded(poses: Sequence[Sequence[float]]) -> list[Pose]:
    return [(round(a, 6), round(b, 6), round(c, 7)) for a, b, c in poses]


def _start(scene: Scene, column: str) -> Pose:
    if column != "previous":
        return scene.history[-1]
    first, *later = scene.history
    x, y, heading = resampled_path(first, later, scene.step, [len(later) * scene.step - POSE_STEP])[0].tolist()
    return x, y, heading


def _require_drivable_start(start: Pose, poses: Sequence[Pose], step: float, column: str, frame: Frame) -> None:
    """Other conventions would be scored without complaint, as very bad driving."""
    x, y, heading = poses[0]
    distance, way = math.dist(start[:2], (x, y)), math.atan2(y - start[1], x - start[0])
    if distance > _FASTEST * step + _SLACK:
        raise ValueError(f"{column}: in the {frame} frame, the first pose is too far from the ego. Is --frame right?")
    if distance > 1 and abs(math.cos(way - start[2])) < 0.5:
        raise ValueError(
            f"{column}: the first pose is to the side of the ego. In the ego's frame, x is ahead and y is left"
        )
    if math.cos(heading - start[2]) < 0.5:
        raise ValueError(
            f"{column}: the first pose faces another way than the ego. A third value is a heading in radians"
        )
    if distance < 0.01 and len(poses) > 1 and math.dist(poses[0][:2], poses[1][:2]) > 2 * step:
        raise ValueError(f"{column}: the first pose is where the ego already is. Leave out the one for t = 0")


def _starts_near(scene: Scene, poses: Sequence[Pose], step: float) -> bool:
    return math.dist(poses[0][:2], scene.history[-1][:2]) <= _FASTEST * step + _SLACK
