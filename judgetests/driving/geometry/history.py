"""The ego's states up to now."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from judgetests.driving.geometry.motion import POSE_STEP, direction, resampled
from judgetests.driving.scenes.format import Scene
from judgetests.stats.statistic import Floats


@dataclass(frozen=True)
class History:
    times: Floats
    states: Floats
    """x, y, heading, velocity, and the acceleration along and across."""

    @classmethod
    def from_scene(cls, scene: Scene) -> "History":
        times, poses = np.arange(1 - len(scene.history), 1, dtype=float) * scene.step, np.array(scene.history, float)
        poses[:, 2] = np.unwrap(poses[:, 2])
        dynamics = _estimated(times, poses) if scene.dynamics is None else np.array(scene.dynamics, float)
        return cls(times, np.hstack([poses, dynamics]))

    def at(self, times: ArrayLike) -> Floats:
        return resampled(times, self.times, self.states)


def _estimated(times: Floats, poses: Floats) -> Floats:
    """From parabolas through the distance driven. Poses under 0.5 s apart would only add their noise."""
    every = max(1, min(round(POSE_STEP / (times[1] - times[0])), (len(times) - 1) // 2))
    moves, facing = np.diff(poses[:, :2], axis=0), direction((poses[1:, 2] + poses[:-1, 2]) / 2)
    driven = np.r_[0, (np.hypot(*moves.T) * np.sign((moves * facing).sum(axis=1))).cumsum()]
    kept = slice((len(times) - 1) % every, None, every)
    seconds, chords = every * (times[1] - times[0]), np.diff(driven[kept])
    velocity, yaw_rate = (np.gradient(values[kept], seconds, edge_order=2) for values in (driven, poses[:, 2]))
    along = np.pad(np.diff(chords) / seconds**2, 1, "edge")
    # A parabola would have a car that has just stopped, or is about to start, going backwards.
    stands = velocity * np.r_[chords[0], chords] <= 0
    stands[1:-1] = False
    velocity, along = np.where(stands, 0, velocity), np.where(stands, 0, along)
    return resampled(times, times[kept], np.column_stack([velocity, along, velocity * yaw_rate]))
