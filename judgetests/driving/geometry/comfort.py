"""HC and EC."""

from functools import cache

import numpy as np
from scipy.signal import savgol_filter

from judgetests.driving.geometry.motion import STATES, STEP, STEPS_A_POSE, Motion, direction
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


def history_comfort(motion: Motion) -> Finding:
    measured = signals(motion, len(motion.states))
    broken = [
        f"{name} reaches {extreme:.2f} {unit}, past {limit:g}"
        for name, (low, high, unit) in LIMITS.items()
        for extreme, limit in ((measured[name].min(), low), (measured[name].max(), high))
        if extreme / limit >= 1
    ]
    return Finding(0.0, "; ".join(broken)) if broken else Finding(1.0, "is within the comfort limits")


def extended_comfort(motion: Motion, previous: Motion) -> Finding:
    """Over the 3.5 s that both plans cover."""
    now, before = signals(motion, STATES), signals(previous, STATES)
    changes = {
        name: np.sqrt(np.mean((now[name][:-STEPS_A_POSE] - before[name][STEPS_A_POSE:]) ** 2)) for name in CHANGE_LIMITS
    }
    broken = [
        f"{name} differs from the previous plan's by {changes[name]:.2f}, past {limit:g}"
        for name, limit in CHANGE_LIMITS.items()
        if changes[name] > limit
    ]
    return Finding(0.0, "; ".join(broken)) if broken else Finding(1.0, "agrees with the previous plan")


def signals(motion: Motion, states: int) -> dict[str, Floats]:
    """Of the last `states` states, with NAVSIM's filters. Its window of 8 is 9 here, as an even one inflates jerk."""
    heading = motion.states[-states:, 2]
    vector = np.gradient(motion.velocities[:, :2], STEP, axis=0, edge_order=2)[-states:]
    along, across = (np.einsum("ij,ij->i", vector, direction(heading + turn)) for turn in (0, np.pi / 2))
    size, smooth = np.hypot(along, across), _filter(states, states, 2, 0)
    jerk = _filter(states, states, 2, 1) @ _filter(states, 9, 2, 0)
    return {
        "acceleration": smooth @ size,
        "acceleration along": smooth @ along,
        "acceleration across": smooth @ across,
        "jerk": jerk @ size,
        "jerk along": jerk @ along,
        "yaw rate": _filter(states, 5, 2, 1) @ heading,
        "yaw acceleration": _filter(states, 5, 3, 2) @ heading,
    }


@cache
def _filter(length: int, window: int, order: int, derivative: int) -> Floats:
    """A Savitzky-Golay filter as a matrix, which is far quicker to apply than to fit again."""
    return np.asarray(savgol_filter(np.eye(length), window, order, derivative, STEP, axis=0), float)
