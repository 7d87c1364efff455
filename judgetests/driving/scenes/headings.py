"""Headings for poses that are only x and y, as Waymo's and nuScenes' are."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeGuard

_LEAST_MOVE = 0.2
"""Metres. The direction of a shorter move is noise."""
_NEARLY_OPPOSITE = math.cos(math.pi / 4)

Path = Sequence[Sequence[float]]


def with_headings(scene: Mapping[str, Any]) -> dict[str, Any]:
    """Whatever is not a list of points is left for validation to report."""
    history, plans = scene.get("history"), scene.get("plans")
    plans = plans if isinstance(plans, list) else []
    if _are_points(history, 2):
        onward = [plan["poses"] for plan in plans if isinstance(plan, dict) and _are_points(plan.get("poses"), 2, 3)]
        history = _headed_history(history, _facing(scene, history[-1]), onward)
    if not _are_points(history, 3):
        return dict(scene)

    def add_headings(keys: Any, *names: str) -> Any:
        flat = [name for name in names if isinstance(keys, dict) and _are_points(keys.get(name), 2)]
        return keys | {name: headed(_start(history, name), keys[name]) for name in flat} if flat else keys

    changed = {"history": history} | (
        {"plans": [add_headings(plan, "poses", "previous") for plan in plans]} if plans else {}
    )
    return dict(add_headings({**scene, **changed}, "reference"))


def _facing(scene: Mapping[str, Any], now: Sequence[float]) -> float | None:
    """The way that the route goes by the ego. With no route, an ego at the origin is in its own frame."""
    lanes = scene["lanes"] if isinstance(scene.get("lanes"), list) else []
    route = scene["route"] if isinstance(scene.get("route"), list) else []
    lines = [lane.get("centreline") for lane in lanes if isinstance(lane, dict) and lane.get("id") in route]
    steps = [step for line in lines if _are_points(line, 2) for step in pairwise(line) if math.dist(*step)]
    if not steps:
        return None if any(now) else 0.0

    def detour(step: tuple[Sequence[float], Sequence[float]]) -> float:
        return math.dist(step[0], now) + math.dist(now, step[1]) - math.dist(*step)

    (x, y), (onward_x, onward_y) = min(steps, key=detour)
    return math.atan2(onward_y - y, onward_x - x)


def _headed_history(points: Path, facing: float | None, plans: Sequence[Path]) -> list[tuple[float, float, float]]:
    """Motion shows a car's axis. It cannot tell driving from reversing, and a car that stands has none."""
    ways = [_first_direction(points), facing, *(_first_direction([points[-1], *plan]) for plan in plans)]
    first = next((way for way in ways if way is not None), None)
    if first is None:
        raise ValueError("the ego stands, and no route or plan shows which way it faces. Give the history its headings")
    poses = [(points[0][0], points[0][1], first), *headed((*points[0], first), points[1:])]
    is_reversing = facing is not None and math.cos(poses[-1][2] - facing) < -_NEARLY_OPPOSITE
    return [(x, y, math.remainder(heading + math.pi * is_reversing, math.tau)) for x, y, heading in poses]


def headed(start: Sequence[float], points: Path) -> list[tuple[float, float, float]]:
    """Each faces from the point before it to the one after. A car that stands or reverses keeps facing as it did."""
    path, heading, poses = [start, *points], start[2], []
    for number, (x, y, *_) in enumerate(points, 1):
        before, after = path[number - 1], path[min(number + 1, len(points))]
        way = _first_direction([before, after])
        if way is not None:
            turn = math.remainder(way - heading, math.pi)
            # The last chord is half a step behind its end.
            heading += 2 * turn if number == len(points) and number > 1 else turn
        poses.append((x, y, heading))
    return poses


def _start(history: Path, name: str) -> Sequence[float]:
    """A previous plan starts earlier."""
    return history[-2] if name == "previous" and len(history) > 1 else history[-1]


def _first_direction(path: Path) -> float | None:
    far = next((point for point in path if math.dist(point[:2], path[0][:2]) >= _LEAST_MOVE), None)
    return None if far is None else math.atan2(far[1] - path[0][1], far[0] - path[0][0])


def _are_points(value: object, *sizes: int) -> TypeGuard[Path]:
    def is_point(point: object) -> bool:
        parts = point if isinstance(point, list | tuple) else ()
        return len(parts) in sizes and all(isinstance(part, int | float) and math.isfinite(part) for part in parts)

    return isinstance(value, list | tuple) and bool(value) and all(map(is_point, value))
