"""The ego's body, its states along a plan, and its history up to now."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from judgetests.driving.scenes.format import Pose, Scene
from judgetests.stats.statistic import Floats

POSE_STEP, STEP = 0.5, 0.1
STEPS_PER_POSE, STATES = 5, 41
HISTORY_POSES = 4
WIDTH, AHEAD_OF_AXLE, BEHIND_AXLE, WHEELBASE = 2.297, 4.049, 1.127, 3.089
LENGTH, AXLE_TO_CENTRE = AHEAD_OF_AXLE + BEHIND_AXLE, (AHEAD_OF_AXLE - BEHIND_AXLE) / 2


@dataclass(frozen=True)
class Motion:
    """The rear axle's states, 0.1 s apart. Arrays are plans x states, or just states for one plan."""

    axle: Floats
    heading: Floats
    velocity: Floats
    """Negative in reverse."""
    along: Floats
    across: Floats
    """The accelerations."""
    yaw_rate: Floats

    def __getitem__(self, index: int | slice | list[int] | tuple[slice, slice]) -> "Motion":
        parts = self.axle, self.heading, self.velocity, self.along, self.across, self.yaw_rate
        return Motion(*(part[index] for part in parts))

    def __len__(self) -> int:
        return len(self.heading)

    @cached_property
    def forward(self) -> Floats:
        return direction(self.heading)

    @cached_property
    def speed(self) -> Floats:
        return np.abs(self.velocity)

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.axle + self.forward * AXLE_TO_CENTRE)

    @cached_property
    def corners(self) -> Floats:
        return box_corners(self.centre, self.heading, LENGTH, WIDTH)


def direction(heading: ArrayLike) -> Floats:
    return np.stack([np.cos(heading), np.sin(heading)], axis=-1)


def box_corners(centre: Floats, heading: Floats, length: ArrayLike, width: ArrayLike) -> Floats:
    """Front left, front right, rear right and rear left, along a new last axis but one."""
    ahead = direction(heading) * np.asarray(length)[..., None] / 2
    left = direction(heading + np.pi / 2) * np.asarray(width)[..., None] / 2
    return np.stack([centre + ahead + left, centre + ahead - left, centre - ahead - left, centre - ahead + left], -2)


def seen_from(pose: Pose, points: ArrayLike) -> Floats:
    """Metres ahead of the pose, and to its left."""
    return np.asarray((np.asarray(points, float) - pose[:2]) @ direction([pose[2], pose[2] + np.pi / 2]).T)


def resampled(times: ArrayLike, known: Floats, rows: Floats) -> Floats:
    """Rows at other times, on straight lines between those at the `known` times."""
    return np.column_stack([np.interp(np.asarray(times, float), known, column) for column in rows.T])


def resampled_path(start: ArrayLike, poses: ArrayLike, step: float, times: ArrayLike) -> Floats:
    """x, y and heading at these times after `start`."""
    knots = np.vstack([start, poses], dtype=float)
    knots[:, 2] = np.unwrap(knots[:, 2])
    return resampled(times, np.arange(len(knots), dtype=float) * step, knots)


@dataclass(frozen=True)
class History:
    times: Floats
    states: Floats
    """x, y, heading, velocity, and the acceleration along and across."""

    @classmethod
    def from_scene(cls, scene: Scene) -> "History":
        times, poses = np.arange(1 - len(scene.history), 1, dtype=float) * scene.step, np.array(scene.history, float)
        poses[:, 2] = np.unwrap(poses[:, 2])
        dynamics = _estimated_dynamics(times, poses) if scene.dynamics is None else np.array(scene.dynamics, float)
        return cls(times, np.hstack([poses, dynamics]))

    def at(self, times: ArrayLike) -> Floats:
        return resampled(times, self.times, self.states)


def _estimated_dynamics(times: Floats, poses: Floats) -> Floats:
    """Fits parabolas to the distance driven. Poses under 0.5 s apart are skipped, as they only add noise."""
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
