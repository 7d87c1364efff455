"""DAC, DDC, TLC, LK and EP."""

import numpy as np
import shapely

from judgetests.driving.geometry.motion import STEP, Motion
from judgetests.driving.geometry.world import Finding, World, when

WRONG_WAY_METRES, WRONG_WAY_STEPS = (2.0, 6.0), 10
LANE_METRES, LANE_STATES = 0.5, 20
LEAST_ADVANCE = 5.0


def drivable_area(world: World, motion: Motion) -> Finding:
    if (off := ~world.drivable.holds(motion.corners).all(axis=1)).any():
        return Finding(0.0, f"a corner leaves the road {when(off.argmax())}")
    return Finding(1.0, "stays on the road")


def driving_direction(world: World, motion: Motion) -> Finding:
    astray = ~(world.route_area.holds(motion.centre) | world.junctions.holds(motion.centre))
    distances = np.hypot(*np.diff(motion.centre, axis=0).T) * astray[1:]
    if not (most := np.convolve(distances, np.ones(WRONG_WAY_STEPS)).max()):
        return Finding(1.0, "stays in the route's lanes")
    score = 1.0 if most < WRONG_WAY_METRES[0] else 0.5 if most < WRONG_WAY_METRES[1] else 0.0
    return Finding(score, f"drives {most:.1f} m in one second outside the route's lanes")


def traffic_light(world: World, motion: Motion) -> Finding:
    for connector, red in world.red_lights:
        if (running := red & shapely.intersects(connector, shapely.polygons(motion.corners))).any():
            return Finding(0.0, f"runs a red light {when(running.argmax())}")
    return Finding(1.0, "runs no red light")


def lane_keeping(world: World, motion: Motion) -> Finding:
    counted = motion.centre[~world.junctions.holds(motion.centre)]
    offsets = world.centreline.distance(counted)
    if not (longest := np.diff(np.flatnonzero(np.r_[True, offsets <= LANE_METRES, True])).max() - 1):
        return Finding(1.0, f"keeps within {LANE_METRES} m of the centreline")
    reason = f"is over {LANE_METRES} m from the centreline for {longest * STEP:.1f} s, by up to {offsets.max():.1f} m"
    return Finding(float(longest < LANE_STATES), reason)


def advance(world: World, motion: Motion) -> float:
    start, end = world.centreline.along(motion.centre[[0, -1]])
    return max(0.0, float(end - start))


def progress(own: float, best_safe: float) -> Finding:
    if best_safe <= LEAST_ADVANCE:
        return Finding(1.0, f"advances {own:.1f} m, where no safe plan makes over {LEAST_ADVANCE:g} m")
    return Finding(min(1.0, own / best_safe), f"advances {own:.1f} m, where the best safe plan makes {best_safe:.1f} m")
