"""A plan's 8 poses as 41 states.

NAVSIM tracks a plan with an LQR controller and a bicycle model. These states pass through the poses exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from judgetests.driving.scenes.format import Pose
from judgetests.stats.statistic import Floats

POSE_STEP, STEP = 0.5, 0.1
STEPS_A_POSE, STATES = 5, 41
HISTORY_POSES = 4
WIDTH, AHEAD_OF_AXLE, BEHIND_AXLE = 2.297, 4.049, 1.127
LENGTH = AHEAD_OF_AXLE + BEHIND_AXLE


@dataclass(frozen=True)
class Motion:
    states: Floats
    """x, y and heading of the rear axle every 0.1 s: the recent history, then now and the plan."""
    velocities: Floats

    @classmethod
    def of(cls, history: Sequence[Pose], poses: Sequence[Pose]) -> "Motion":
        knots = np.array([*history[-HISTORY_POSES:], *poses], float)
        knots[:, 2] = np.unwrap(knots[:, 2])
        origin = knots[0].copy()
        knots -= origin
        slopes_of, values_of, rates_of = _spline(len(knots))
        slopes = slopes_of @ knots
        slopes *= _without_overshoot(knots[:, :2], slopes[:, :2])
        both = np.vstack([knots, slopes])
        return cls(values_of @ both + origin, rates_of @ both)

    @property
    def axle(self) -> Floats:
        return self.states[-STATES:, :2]

    @property
    def heading(self) -> Floats:
        return self.states[-STATES:, 2]

    @cached_property
    def forward(self) -> Floats:
        return direction(self.heading)

    @cached_property
    def speed(self) -> Floats:
        return np.asarray(np.hypot(*self.velocities[-STATES:, :2].T))

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.axle + self.forward * (AHEAD_OF_AXLE - BEHIND_AXLE) / 2)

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


def speed_and_acceleration(history: Sequence[Pose]) -> tuple[float, float]:
    """Now, from the history alone."""
    earlier, later = np.hypot(*np.diff(np.array(history[-3:])[:, :2], axis=0).T) / POSE_STEP
    return max(0.0, float(later + (later - earlier) / 2)), float((later - earlier) / POSE_STEP)


@cache
def _spline(knots: int) -> tuple[Floats, Floats, Floats]:
    """Splines are linear in their knots, so each is a matrix: knots to slopes, and both to values and to rates."""
    times, steps = np.arange(knots) * POSE_STEP, np.arange((knots - 1) * STEPS_A_POSE + 1) * STEP
    through = CubicHermiteSpline(times, np.eye(knots, 2 * knots), np.eye(knots, 2 * knots, knots))
    return CubicSpline(times, np.eye(knots))(times, 1), through(steps), through(steps, 1)


def _without_overshoot(knots: Floats, slopes: Floats) -> Floats:
    """Factors that keep each slope within three times its neighbouring chords, so that a stopped car stands still."""
    chords = np.pad(np.linalg.norm(np.diff(knots, axis=0), axis=1) / POSE_STEP, 1, "edge")
    limit = 3 * np.minimum(chords[:-1], chords[1:])
    return np.asarray(np.minimum(1, limit / np.maximum(np.linalg.norm(slopes, axis=1), 1e-12)))[:, None]
