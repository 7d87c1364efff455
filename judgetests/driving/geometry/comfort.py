"""The comfort sub-scores: history comfort (HC) and extended comfort (EC)."""

from functools import cache

import numpy as np
from scipy.signal import savgol_filter

from judgetests.driving.geometry.motion import AXLE_TO_CENTRE, STEP, STEPS_PER_POSE, History, Motion
from judgetests.driving.geometry.world import Finding
from judgetests.stats.statistic import Floats

LIMITS = {
    "acceleration along": (-4.05, 2.40, "m/s²"),
    "acceleration across": (-4.89, 4.89, "m/s²"),
    "jerk": (-8.37, 8.37, "m/s³"),
    "jerk along": (-4.13, 4.13, "m/s³"),
    "yaw rate": (-0.95, 0.95, "rad/s"),
    "yaw acceleration": (-1.93, 1.93, "rad/s²"),
}
CHANGE_LIMITS = {"acceleration": 0.7, "jerk": 0.5, "yaw rate": 0.1, "yaw acceleration": 0.1}
HISTORY_STEPS = np.arange(-15, -1)
"""NAVSIM leaves out the state at -0.1 s, and counts the gap as one step."""


def history_comfort(history: History, motion: Motion) -> list[Finding]:
    times = HISTORY_STEPS * STEP
    past = history.at(times[times >= history.times[0] - 1e-6])

    def joined(before: Floats, after: Floats) -> Floats:
        return np.hstack([np.broadcast_to(before, (len(after), len(before))), after])

    # NAVSIM's history has no yaw rate, and it adds both of the centre's extra terms along the car.
    spin = motion.yaw_rate**2 + np.diff(motion.yaw_rate, prepend=0, axis=1) / STEP
    along, across = joined(past[:, 4], motion.along), joined(past[:, 5], motion.across)
    at_the_centre = joined(past[:, 4], motion.along + AXLE_TO_CENTRE * spin)
    heading = joined(past[:, 2], motion.heading)
    measured = {
        "acceleration along": _smoothed(at_the_centre),
        "acceleration across": _smoothed(across),
        "jerk": _jerk(np.hypot(along, across)),
        "jerk along": _jerk(at_the_centre),
        "yaw rate": _filtered(heading, 5, 2, 1),
        "yaw acceleration": _filtered(heading, 5, 3, 2),
    }
    broken: list[list[str]] = [[] for _ in range(len(motion))]
    for name, (low, high, unit) in LIMITS.items():
        for extremes, limit in ((measured[name].min(axis=1), low), (measured[name].max(axis=1), high)):
            for plan in np.flatnonzero(extremes / limit >= 1):
                broken[plan].append(f"{name} reaches {extremes[plan]:.2f} {unit}, past {limit:g}")
    return [_finding(problems, "is within the comfort limits") for problems in broken]


def extended_comfort(motion: Motion, previous: Motion) -> list[Finding]:
    """Over the 3.5 s that both plans cover."""
    now, before = _compared(motion[:, :-STEPS_PER_POSE]), _compared(previous[:, STEPS_PER_POSE:])
    broken: list[list[str]] = [[] for _ in range(len(motion))]
    for name, limit in CHANGE_LIMITS.items():
        changes = np.sqrt(np.mean((now[name] - before[name]) ** 2, axis=1))
        for plan in np.flatnonzero(changes > limit):
            broken[plan].append(f"{name} differs from the previous plan's by {changes[plan]:.2f}, past {limit:g}")
    return [_finding(problems, "agrees with the previous plan") for problems in broken]


def _compared(motion: Motion) -> dict[str, Floats]:
    size = np.hypot(motion.along, motion.across)
    return {
        "acceleration": _smoothed(size),
        "jerk": _jerk(size),
        "yaw rate": _filtered(motion.heading, 5, 2, 1),
        "yaw acceleration": _filtered(motion.heading, 5, 2, 2),
    }


def _finding(broken: list[str], otherwise: str) -> Finding:
    return Finding(0.0, "; ".join(broken)) if broken else Finding(1.0, otherwise)


def _smoothed(acceleration: Floats) -> Floats:
    return _filtered(acceleration, 8, 2, 0)


def _jerk(acceleration: Floats) -> Floats:
    return _filtered(_smoothed(acceleration), 15, 2, 1)


def _filtered(values: Floats, window: int, order: int, derivative: int) -> Floats:
    return values @ _filter(values.shape[1], window, order, derivative).T


@cache
def _filter(length: int, window: int, order: int, derivative: int) -> Floats:
    """A Savitzky-Golay filter as a matrix, which is far quicker to apply than to fit again."""
    return np.asarray(savgol_filter(np.eye(length), window, order, derivative, STEP, axis=0), float)
