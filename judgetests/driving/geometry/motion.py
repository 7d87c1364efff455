"""The ego's body, and its states along a plan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from judgetests.driving.scenes.format import Pose
from judgetests.stats.statistic import Floats

POSE_STEP, STEP = 0.5, 0.1
STEPS_A_POSE, STATES = 5, 41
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


def path_of(start: ArrayLike, poses: ArrayLike, step: float, times: ArrayLike) -> Floats:
    """x, y and heading at these times after `start`."""
    knots = np.vstack([start, poses], dtype=float)
    knots[:, 2] = np.unwrap(knots[:, 2])
    return resampled(times, np.arange(len(knots), dtype=float) * step, knots)
