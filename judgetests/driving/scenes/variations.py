"""More candidates for a recorded scene: the human's path at other speeds, and to either side."""

import numpy as np

from judgetests.driving.geometry.motion import direction
from judgetests.driving.scenes.format import Plan, Pose, Scene

PACES, OFFSETS = (0.6, 1.0, 1.3), (-0.9, 0.0, 0.9)


def with_variations(scene: Scene) -> Scene:
    plans = [varied(scene, pace, offset) for pace in PACES for offset in OFFSETS if (pace, offset) != (1, 0)]
    return scene.model_copy(update={"plans": [*scene.plans, *plans]})


def varied(scene: Scene, pace: float, offset: float) -> Plan:
    """It ends after `pace` times the distance, and `offset` metres to the left. Both set in gradually."""
    path = np.array([scene.history[-1], *next(plan.poses for plan in scene.plans if plan.id == scene.human)])
    path = np.vstack([path, [*(path[-1, :2] + 100 * direction(path[-1, 2])), path[-1, 2]]])
    path[:, 2] = np.unwrap(path[:, 2])
    driven = np.r_[0, np.hypot(*np.diff(path[:, :2], axis=0).T).cumsum()]
    times = np.arange(1, 9) / 8
    distances = np.maximum.accumulate(np.maximum(driven[1:9] + (pace - 1) * driven[8] * times**2, 0))
    x, y, heading = (np.interp(distances, driven, column) for column in path.T)
    length = max(distances[-1] / 2, 8.0)  # A car cannot move sideways without moving on.
    share = np.minimum(distances / length, 1)
    aside, slope = offset * share**2 * (3 - 2 * share), offset * 6 * share * (1 - share) / length
    moved = np.column_stack([x - aside * np.sin(heading), y + aside * np.cos(heading), heading + np.arctan(slope)])
    poses: list[Pose] = moved.round(4).tolist()
    return Plan(id=f"pace{pace:g}_left{offset:g}", poses=poses)
