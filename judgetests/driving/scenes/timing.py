"""The step of a table's poses, and those poses at a scene's step."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np

from judgetests.driving.geometry.motion import resampled_path
from judgetests.driving.scenes.format import LEAST_STEP, MOST_STEP, Pose, Scene, poses_to_horizon
from judgetests.toolkit import count, excerpt, label_key

_USUAL_SECONDS, _MOST_SECONDS = (1.0, 8.0), 30.0
"""How long a plan may last if its table gives no step, and if it does."""
_LEAST_TELLING_SPEED, _LEAST_SHARE_OF_SPEED = 5.0, 0.6
"""From 5 m/s, braking at 8 m/s² covers this share of the usual way in half a second."""
_ROUNDING = 0.01
_REMEDY = "Give the seconds between poses in a 'step' column or with --step, such as 0.1 for 10 Hz"


def read_step(written: object) -> float:
    step = label_key(written)
    if not isinstance(step, float) or not LEAST_STEP <= step <= MOST_STEP:
        raise ValueError(
            f"step is {excerpt(written)}, and must be the seconds between poses, from {LEAST_STEP:g} to {MOST_STEP:g}. "
            "For 10 Hz, give 0.1"
        )
    return step


def require_likely_duration(poses: int, given_step: float | None, scene_step: float) -> None:
    """Poses at another rate would be scored without complaint, as a car that crawls or races."""
    seconds = poses * (given_step or scene_step)
    least, most = (scene_step, _MOST_SECONDS) if given_step else _USUAL_SECONDS
    if not least - _ROUNDING <= seconds <= most + _ROUNDING:
        step = f"a step of {given_step:g} s" if given_step else f"the scene's step of {scene_step:g} s"
        raise ValueError(
            f"at {step}, {count(poses, 'pose')} would last {seconds:g} s, "
            f"and a plan is expected to last {least:g} to {most:g} s. {_REMEDY}"
        )


def require_likely_speeds(scenes_and_poses: Iterable[tuple[Scene, Sequence[Pose]]]) -> None:
    """For plans that give no step. One may brake hard, but not most of those that have the same number of poses."""
    shares_by_length = defaultdict[int, list[float]](list)
    for scene, poses in scenes_and_poses:
        distance = math.dist(scene.history[-1][:2], poses[0][:2])
        before = math.dist(scene.history[-2][:2], scene.history[-1][:2]) if len(scene.history) > 1 else 0
        if distance and before / scene.step >= _LEAST_TELLING_SPEED:
            shares_by_length[len(poses)].append(distance / before)
    for length, shares in shares_by_length.items():
        if not _LEAST_SHARE_OF_SPEED <= median(shares) <= 1 / _LEAST_SHARE_OF_SPEED:
            plans = f"its plans of {count(length, 'pose')}"
            raise ValueError(
                f"at the scenes' step, {plans} start at {median(shares):.0%} of the ego's speed. {_REMEDY}"
            )


def at_step(start: Pose, poses: Sequence[Pose], step: float, new_step: float) -> list[list[float]]:
    """The poses at another step, on straight lines between the given ones. Part of a step at the end is dropped."""
    seconds = len(poses) * step
    size = math.floor((seconds + min(_ROUNDING, new_step / 2)) / new_step)
    path = resampled_path(start, poses, step, [*np.arange(size + 1) * new_step, seconds])
    kept, end = path[1:-1], path[-1]
    if len(poses) >= poses_to_horizon(step) and size < poses_to_horizon(new_step):
        # That part holds the horizon, which the plan must still reach. So it goes straight on to a whole step.
        last = path[-2]
        kept = np.vstack([kept, last + (end - last) * new_step / (seconds - size * new_step)])
    return list(kept.tolist())
