"""The collision sub-scores: no at-fault collisions (NC) and time to collision (TTC)."""

import math
from collections.abc import Iterable

import numpy as np
import shapely

from judgetests.driving.geometry.motion import LENGTH, STATES, STEP, WIDTH, Motion
from judgetests.driving.geometry.world import Finding, World, when
from judgetests.driving.scenes.format import ROAD_USERS, Agent
from judgetests.stats.statistic import Floats, Mask

STOPPED, TTC_STOPPED = 0.05, 0.005
AHEAD_DEGREES, BEHIND_DEGREES = 30, 150
LOOK_AHEAD_STEPS = (0, 3, 6, 9)
LAST_TTC_STEP = STATES - 1 - LOOK_AHEAD_STEPS[-1]
_EGO_RADIUS = math.hypot(LENGTH, WIDTH) / 2

Overlap = tuple[int, int, int]
"""A step, how many steps the ego is carried on from it, and the agent that it then overlaps."""


def overlaps(world: World, motion: Motion) -> list[list[Overlap]]:
    """Each plan's overlaps with agents, in order of time."""
    traffic = world.traffic
    moments = [
        (step, later) for step in range(STATES) for later in LOOK_AHEAD_STEPS if step <= LAST_TTC_STEP or not later
    ]
    steps, laters = np.array(moments).T
    shifts = motion.forward[:, steps] * (motion.speed[:, steps] * laters * STEP)[..., None]
    centres, reach = motion.centre[:, steps] + shifts, traffic.radii + _EGO_RADIUS
    # A box round all of the plans, and then circles, rule out nearly every pair before its corners are looked at.
    others, low, high = traffic.centres[steps + laters], centres.min(axis=0)[:, None], centres.max(axis=0)[:, None]
    moment, agents = np.nonzero(((low - reach[:, None] <= others) & (others <= high + reach[:, None])).all(axis=2))
    plans, near = np.nonzero(np.square(centres[:, moment] - others[moment, agents]).sum(axis=2) <= reach[agents] ** 2)
    moment, agents = moment[near], agents[near]
    egos = motion.corners[plans, steps[moment]] + shifts[plans, moment][:, None]
    hit = _boxes_touch(egos, traffic.corners[(steps + laters)[moment], agents])
    found: list[list[Overlap]] = [[] for _ in range(len(motion))]
    for plan, at, agent in zip(plans[hit].tolist(), moment[hit].tolist(), agents[hit].tolist(), strict=True):
        found[plan].append((*moments[at], agent))
    # NAVSIM takes out an agent that the ego already touches, which is a fault of the labels.
    at_the_start = {agent for plan_overlaps in found for step, later, agent in plan_overlaps if not (step or later)}
    return [[overlap for overlap in plan_overlaps if overlap[2] not in at_the_start] for plan_overlaps in found]


def _boxes_touch(first: Floats, second: Floats) -> Mask:
    """Whether rectangles touch, by the separating axis test."""
    first, second = first - first[:, :1], second - first[:, :1]
    sides = np.concatenate([np.diff(box[:, :3], axis=1) for box in (first, second)], axis=1)
    first_shadow, second_shadow = first @ sides.mT, second @ sides.mT
    return np.asarray(
        (
            (first_shadow.min(axis=1) <= second_shadow.max(axis=1))
            & (second_shadow.min(axis=1) <= first_shadow.max(axis=1))
        ).all(axis=1)
    )


def no_collision(world: World, motion: Motion, off_the_road: Mask, found: Iterable[Overlap]) -> Finding:
    worst, excused = Finding(1.0, "no collision"), set()
    for step, later, index in found:
        agent = world.scene.agents[index]
        if later or index in excused:
            continue
        if how := _fault(world, motion, step, index, off_the_road):
            score = 0.0 if agent.kind in ROAD_USERS else 0.5
            worst = Finding(score, f"hits {_with_article(agent)} {how} {when(step)}") if score < worst.score else worst
            if not score:
                break
        else:
            excused.add(index)
            worst = Finding(1.0, f"is hit by {_with_article(agent)}, without fault") if worst.score == 1 else worst
    return worst


def time_to_collision(world: World, motion: Motion, off_the_road: Mask, found: Iterable[Overlap]) -> Finding:
    excused = set()
    for step, later, index in found:
        if step > LAST_TTC_STEP or index in excused or motion.speed[step] < TTC_STOPPED:
            continue
        bearing = _bearing(motion, step, world.traffic.centres[step + later, index])
        exposed = (
            off_the_road[step]
            or world.is_across_lanes(motion.corners[step])
            or world.junctions.holds(motion.axle[step])
        )
        if bearing < AHEAD_DEGREES or (exposed and bearing <= BEHIND_DEGREES):
            other = _with_article(world.scene.agents[index])
            return Finding(0.0, f"{when(step)} it is {later * STEP:.1f} s or less from hitting {other}")
        excused.add(index)
    return Finding(1.0, "never within 0.9 s of a collision")


def _fault(world: World, motion: Motion, step: int, index: int, off_the_road: Mask) -> str | None:
    traffic = world.traffic
    if motion.speed[step] <= STOPPED:
        return None
    # As in NAVSIM, an object always stands, and a road user does if it did when it was first seen.
    if world.scene.agents[index].kind not in ROAD_USERS or traffic.first_speeds[index] <= STOPPED:
        return "that was standing"
    if _bearing(motion, step, traffic.centres[step, index]) > BEHIND_DEGREES:
        return None
    if shapely.intersects(
        shapely.linestrings(motion.corners[step, :2]), shapely.polygons(traffic.corners[step, index])
    ):
        return "with its front"
    return "sideways, out of its lane," if off_the_road[step] or world.is_across_lanes(motion.corners[step]) else None


def _bearing(motion: Motion, step: int, point: Floats) -> float:
    """Degrees between the heading and the line from the rear axle to the point."""
    (x, y), (ahead_x, ahead_y) = point - motion.axle[step], motion.forward[step]
    return abs(math.degrees(math.atan2(ahead_x * y - ahead_y * x, ahead_x * x + ahead_y * y)))


def _with_article(agent: Agent) -> str:
    return f"{'an' if agent.kind == 'object' else 'a'} {agent.kind}"
