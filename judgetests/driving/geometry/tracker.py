"""What a car makes of a plan: NAVSIM's LQR tracker, driving its kinematic bicycle.

The speed does not depend on the steering. So all of the speeds come first, and with them all of the steering's gains.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from judgetests.driving.geometry.motion import STATES, STEP, WHEELBASE, Motion, direction
from judgetests.stats.statistic import Floats, Mask

MOVES, LOOK_AHEAD = STATES - 1, 10
JERK_PENALTY, CURVATURE_RATE_PENALTY, FIRST_CURVATURE_PENALTY = 1e-4, 1e-2, 1e-10
SPEED_WEIGHT, OFFSET_WEIGHT, HEADING_WEIGHT = 10.0, 1.0, 10.0
"""Against a weight of 1 on each command."""
STOPPING_SPEED, STOPPING_GAIN = 0.2, 0.5
ACCELERATION_LAG, STEERING_LAG, MOST_STEERING = 0.2, 0.05, np.pi / 3

_SUMS = np.tri(MOVES) * np.r_[1, np.full(MOVES - 1, STEP)]
"""Turns a first value, followed by its rates of change, into its values."""


def track(paths: Floats, starts: Floats) -> Motion:
    """For each plan: x, y and heading every 0.1 s from its start; and the velocity and accelerations there."""
    moves = np.diff(paths, axis=1)
    speeds = (moves[..., :2] * direction(paths[:, :-1, 2])).sum(axis=2) @ _speed_fit().T
    velocity, along, commands, stopping = _drive(speeds, starts)
    gains = _Gains.from_motion(velocity[:, :-1], commands, _curvatures(speeds, moves[..., 2]), stopping)
    axle, heading, steering = _steer(paths, velocity, gains)
    across = np.zeros_like(along)  # As in NAVSIM, whose bicycle keeps no account of it.
    across[:, 0] = starts[:, 2]
    return Motion(axle, heading, velocity, along, across, velocity * np.tan(steering) / WHEELBASE)


@cache
def _speed_fit() -> Floats:
    """The least-squares speeds, as a matrix on the distances of the moves."""
    # NAVSIM means to penalise jerk. Its matrix penalises each acceleration itself, and the jerk only at the very end.
    penalised = np.eye(MOVES)[1:-1]
    penalised[-1, -1] = -1
    distances = _SUMS * STEP
    fit = np.linalg.solve(distances.T @ distances + JERK_PENALTY * penalised.T @ penalised, distances.T)
    return np.asarray(_SUMS @ fit)


def _curvatures(speeds: Floats, turns: Floats) -> Floats:
    """The least-squares curvature of each move."""
    turning = (speeds * STEP)[..., None] * _SUMS
    penalties = np.diag(np.r_[FIRST_CURVATURE_PENALTY, np.full(MOVES - 1, CURVATURE_RATE_PENALTY)])
    return np.asarray(
        np.linalg.solve(turning.mT @ turning + penalties, turning.mT @ turns[..., None])[..., 0] @ _SUMS.T
    )


def _drive(speeds: Floats, starts: Floats) -> tuple[Floats, Floats, Floats, Mask]:
    """The velocity and acceleration at each state; and for each move, its command and whether it is coming to rest."""
    horizon = LOOK_AHEAD * STEP
    gain = horizon * SPEED_WEIGHT / (horizon**2 * SPEED_WEIGHT + 1)
    wanted = speeds[:, np.minimum(np.arange(MOVES) + LOOK_AHEAD, MOVES - 1)]
    velocity, along = np.empty((2, len(speeds), STATES))
    commands, stopping = np.empty_like(wanted), wanted <= STOPPING_SPEED
    velocity[:, 0], along[:, 0] = starts[:, 0], starts[:, 1]
    for move in range(MOVES):
        stopping[:, move] &= velocity[:, move] <= STOPPING_SPEED
        commands[:, move] = np.where(stopping[:, move], STOPPING_GAIN, gain) * (wanted[:, move] - velocity[:, move])
        along[:, move + 1] = along[:, move] + STEP / (STEP + ACCELERATION_LAG) * (commands[:, move] - along[:, move])
        velocity[:, move + 1] = velocity[:, move] + STEP * along[:, move + 1]
    return velocity, along, commands, stopping


class _Gains(NamedTuple):
    """For each move: the terms of the errors a second ahead, and the steering rate for each of the two errors."""

    distance: Floats
    swing: Floats
    """The offset that a curvature of 1 would add."""
    paths_turn: Floats
    paths_swing: Floats
    on_offset: Floats
    on_heading: Floats

    @classmethod
    def from_motion(cls, velocity: Floats, commands: Floats, curvatures: Floats, stopping: Mask) -> "_Gains":
        ahead = np.arange(LOOK_AHEAD)
        lengths = (velocity[..., None] + commands[..., None] * ahead * STEP) * STEP
        distance = lengths.sum(axis=2)
        swings = lengths * (distance[..., None] - lengths.cumsum(axis=2))
        bends = curvatures[:, np.minimum(np.arange(MOVES)[:, None] + ahead, MOVES - 1)]
        offset, turn = (parts @ ahead * STEP / WHEELBASE for parts in (swings, lengths))  # Of a steering rate of 1.
        scale = ~stopping / (OFFSET_WEIGHT * offset**2 + HEADING_WEIGHT * turn**2 + 1)
        paths = (lengths * bends).sum(axis=2), (swings * bends).sum(axis=2)
        return cls(
            distance, swings.sum(axis=2), *paths, -OFFSET_WEIGHT * offset * scale, -HEADING_WEIGHT * turn * scale
        )


def _steer(paths: Floats, velocity: Floats, gains: _Gains) -> tuple[Floats, Floats, Floats]:
    """The position, heading and steering angle at each state. Positions are complex, which halves the steps."""
    places, facing = paths[..., 0] + 1j * paths[..., 1], np.exp(-1j * paths[..., 2])
    axle, heading, steering = places.copy(), paths[..., 2].copy(), np.zeros_like(velocity)
    for move, (distance, swing, paths_turn, paths_swing, on_offset, on_heading) in enumerate(
        np.transpose(gains, (2, 0, 1))
    ):
        here, way, angle, length = axle[:, move], heading[:, move], steering[:, move], velocity[:, move] * STEP
        askew, bend = _wrapped(way - paths[:, move, 2]), angle / WHEELBASE
        offset = ((here - places[:, move]) * facing[:, move]).imag + distance * askew + swing * bend - paths_swing
        rate = on_offset * offset + on_heading * _wrapped(askew + distance * bend - paths_turn)
        axle[:, move + 1] = here + length * np.exp(1j * way)
        heading[:, move + 1] = way + length * np.tan(angle) / WHEELBASE
        steering[:, move + 1] = (angle + STEP / (STEP + STEERING_LAG) * rate * STEP).clip(-MOST_STEERING, MOST_STEERING)
    return np.stack([axle.real, axle.imag], axis=2), heading, steering


def _wrapped(angle: Floats) -> Floats:
    return (angle + np.pi) % (2 * np.pi) - np.pi
