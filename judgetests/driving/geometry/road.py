"""The sub-scores for the drivable area, direction, traffic lights, lane keeping and progress."""

import numpy as np
import shapely

from judgetests.driving.geometry.motion import STEP, Motion
from judgetests.driving.geometry.world import Finding, World, when
from judgetests.stats.statistic import Floats, Mask

WRONG_WAY_METRES, WRONG_WAY_STEPS = (2.0, 6.0), 11
LANE_METRES, LANE_STATES = 0.5, 20
LEAST_ADVANCE = 5.0
SAME_ADVANCE = 5e-4
"""Metres. Rounding a plan's poses must not cost it a perfect score, or a tie."""


def drivable_area(off_the_road: Mask) -> list[Finding]:
    return [
        Finding(0.0, f"a corner leaves the road {when(off.argmax())}")
        if off.any()
        else Finding(1.0, "stays on the road")
        for off in off_the_road
    ]


def driving_direction(world: World, motion: Motion, in_a_junction: Mask) -> list[Finding]:
    astray = ~(world.route_area.holds(motion.centre) | in_a_junction)
    distances = np.linalg.norm(np.diff(motion.centre, axis=1), axis=2) * astray[:, 1:]
    windows = np.lib.stride_tricks.sliding_window_view(distances, WRONG_WAY_STEPS, axis=1)
    return [*map(_wrong_way, windows.sum(axis=2).max(axis=1).tolist())]


def _wrong_way(metres: float) -> Finding:
    if not metres:
        return Finding(1.0, "stays in the route's lanes")
    score = 1.0 if metres < WRONG_WAY_METRES[0] else 0.5 if metres < WRONG_WAY_METRES[1] else 0.0
    return Finding(score, f"drives {metres:.1f} m in {WRONG_WAY_STEPS * STEP:g} s outside the route's lanes")


def traffic_light(world: World, motion: Motion) -> list[Finding]:
    running = np.zeros(motion.heading.shape, bool)
    for connector, red in world.red_lights:
        running[:, red] |= shapely.intersects(connector, shapely.polygons(motion.corners[:, red]))
    return [
        Finding(0.0, f"runs a red light {when(steps.argmax())}") if steps.any() else Finding(1.0, "runs no red light")
        for steps in running
    ]


def lane_keeping(offsets: Floats, in_a_junction: Mask) -> list[Finding]:
    return [_in_lane(plan_offsets[~skipped]) for plan_offsets, skipped in zip(offsets, in_a_junction, strict=True)]


def _in_lane(offsets: Floats) -> Finding:
    longest = np.diff(np.flatnonzero(np.r_[True, offsets <= LANE_METRES, True])).max() - 1
    if not longest:
        return Finding(1.0, f"keeps within {LANE_METRES} m of the centreline")
    reason = f"is over {LANE_METRES} m from the centreline for {longest * STEP:.1f} s, by up to {offsets.max():.1f} m"
    return Finding(float(longest < LANE_STATES), reason)


def progress(advance: float, best_safe: float) -> Finding:
    if best_safe <= LEAST_ADVANCE:
        return Finding(1.0, f"advances {advance:.1f} m, where no safe plan makes over {LEAST_ADVANCE:g} m")
    share = 1.0 if advance >= best_safe - SAME_ADVANCE else advance / best_safe
    return Finding(share, f"advances {advance:.1f} m, where the best safe plan makes {best_safe:.1f} m")
