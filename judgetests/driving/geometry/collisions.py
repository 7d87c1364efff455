"""NC and TTC."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from judgetests.driving.geometry.motion import LENGTH, STATES, STEP, WIDTH, Motion
from judgetests.driving.geometry.traffic import LOOK_AHEAD_STEPS
from judgetests.driving.geometry.world import Finding, World, when
from judgetests.driving.scenes.format import ROAD_USERS, Agent
from judgetests.stats.statistic import Floats

STOPPED, TTC_STOPPED = 0.05, 0.005
AHEAD_DEGREES, BEHIND_DEGREES = 30, 150
_EGO_RADIUS = math.hypot(LENGTH, WIDTH) / 2


def no_collision(world: World, motion: Motion) -> Finding:
    worst, excused = Finding(1.0, "no collision"), set()
    for step, _, index in _overlaps(world, motion, (0,)):
        agent = world.scene.agents[index]
        if index in excused:
            continue
        if how := _fault(world, motion, step, index):
            score = 0.0 if agent.kind in ROAD_USERS else 0.5
            worst = Finding(score, f"hits {_named(agent)} {how} {when(step)}") if score < worst.score else worst
        else:
            excused.add(index)
            worst = Finding(1.0, f"is hit by {_named(agent)}, without fault") if worst.score == 1 else worst
    return worst


def time_to_collision(world: World, motion: Motion) -> Finding:
    excused = set()
    for step, later, index in _overlaps(world, motion, LOOK_AHEAD_STEPS):
        if index in excused or motion.speed[step] < TTC_STOPPED:
            continue
        bearing = _bearing(motion, step, world.traffic.centres[step + later, index])
        exposed = _is_out_of_lane(world, motion, step) or world.junctions.holds(motion.axle[step])
        if bearing < AHEAD_DEGREES or (exposed and bearing <= BEHIND_DEGREES):
            other = _named(world.scene.agents[index])
            return Finding(0.0, f"{when(step)} it is {later * STEP:.1f} s or less from hitting {other}")
        excused.add(index)
    return Finding(1.0, "never within 0.9 s of a collision")


def _overlaps(world: World, motion: Motion, laters: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
    """In order of time: a step, how many steps the ego is carried on from it, and the agent that it then overlaps."""
    traffic, ahead = world.traffic, np.array(laters)
    shifts = motion.forward[:, None] * (motion.speed[:, None] * ahead * STEP)[..., None]
    gaps = traffic.centres[np.arange(STATES)[:, None] + ahead] - (motion.centre[:, None] + shifts)[:, :, None]
    # Circles rule out nearly every pair before a polygon is made.
    steps, which, agents = np.nonzero(np.einsum("...i,...i", gaps, gaps) <= (traffic.radii + _EGO_RADIUS) ** 2)
    egos = shapely.polygons(motion.corners[steps] + shifts[steps, which][:, None])
    hit = shapely.intersects(egos, shapely.polygons(traffic.corners[steps + ahead[which], agents]))
    return zip(steps[hit].tolist(), ahead[which][hit].tolist(), agents[hit].tolist(), strict=True)


def _fault(world: World, motion: Motion, step: int, index: int) -> str | None:
    traffic = world.traffic
    if motion.speed[step] <= STOPPED:
        return None
    if traffic.speeds[step, index] <= STOPPED:
        return "that stands still"
    if _bearing(motion, step, traffic.centres[step, index]) > BEHIND_DEGREES:
        return "in reverse" if motion.velocities[step - STATES, :2] @ motion.forward[step] < 0 else None
    if shapely.intersects(
        shapely.linestrings(motion.corners[step, :2]), shapely.polygons(traffic.corners[step, index])
    ):
        return "with its front"
    return "sideways, out of its lane," if _is_out_of_lane(world, motion, step) else None


def _is_out_of_lane(world: World, motion: Motion, step: int) -> bool:
    corners = motion.corners[step]
    return not world.drivable.holds(corners).all() or world.is_across_lanes(corners)


def _bearing(motion: Motion, step: int, point: Floats) -> float:
    """Degrees between the heading and the line from the rear axle to the point."""
    (x, y), (ahead_x, ahead_y) = point - motion.axle[step], motion.forward[step]
    return abs(math.degrees(math.atan2(ahead_x * y - ahead_y * x, ahead_x * x + ahead_y * y)))


def _named(agent: Agent) -> str:
    return f"{'an' if agent.kind == 'object' else 'a'} {agent.kind}"
