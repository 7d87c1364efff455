"""Whether the lane ahead holds something to stop for. The ideal score rests on this."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from judgetests.driving.geometry.motion import AHEAD_OF_AXLE, WIDTH, direction
from judgetests.driving.geometry.traffic import TIMES
from judgetests.driving.geometry.world import World, lane_polygon
from judgetests.stats.statistic import Floats

HORIZON_SECONDS, SPARE_METRES, LEAST_METRES = 4.0, 10.0, 20.0
FIRST_STEP = 10
"""What is gone within a second is no reason to go slowly for four."""
STANDING = 0.5
"""m/s. Labelled boxes of parked cars jitter by about this much."""
BLOCKS_WITHIN = 0.5
"""Metres from the centreline. What stays further out can be passed within the lane, or by a nudge."""
CROSSING_DEGREES = 45


@dataclass(frozen=True)
class _Obstacle:
    place: float
    """Metres along the centreline."""
    template: str
    """Its description, with {} for the distance."""
    step: int | None = None
    """When an agent is there."""


class LaneAhead:
    """The obstacles within the distance of 4 s at the present speed, and a little more."""

    def __init__(self, world: World, speed: float) -> None:
        x, y, heading = world.scene.history[-1]
        self._front = float(world.centreline.along(np.array([x, y]) + direction(heading) * AHEAD_OF_AXLE))
        reach = max(LEAST_METRES, speed * HORIZON_SECONDS + SPARE_METRES)
        found = [*_controls(world), *_agents(world, self._front, self._front + reach)]
        self._obstacles = [obstacle for obstacle in found if -AHEAD_OF_AXLE <= obstacle.place - self._front <= reach]

    def reason_to_stop(self, centres: Floats) -> str | None:
        """Describes the nearest obstacle. An agent counts only while it is ahead of the ego.

        `centres` is how far along the centreline the ego's centre is at each step.
        """
        ahead = [
            obstacle for obstacle in self._obstacles if obstacle.step is None or obstacle.place > centres[obstacle.step]
        ]
        if not ahead:
            return None
        nearest = min(ahead, key=lambda obstacle: obstacle.place)
        return nearest.template.format(f"{max(nearest.place - self._front, 0):.0f} m ahead")


def _controls(world: World) -> Iterator[_Obstacle]:
    scene = world.scene
    for light in scene.lights:
        if light.lane in scene.route and any(a <= TIMES[-1] and b >= TIMES[FIRST_STEP] for a, b in light.red):
            outline = shapely.get_coordinates(lane_polygon(world.lanes[light.lane]))
            yield _Obstacle(float(world.centreline.along(outline).min()), "red light {}")
    for sign in scene.stop_signs:
        if sign.lane in scene.route:
            yield _Obstacle(float(world.centreline.along(np.array(sign.position))), "stop sign {}")


def _agents(world: World, start: float, end: float) -> Iterator[_Obstacle]:
    path = shapely.linestrings(world.centreline.at(np.linspace(start, end, int(end - start) + 1)))
    traffic = world.traffic
    (low, high), centres = np.reshape(path.bounds, (2, 2)), traffic.centres
    room = traffic.radii[:, None] + WIDTH / 2
    boxed = ((low - room <= centres) & (centres <= high + room)).all(axis=2)
    steps, agents = np.nonzero(boxed & (np.arange(len(TIMES)) >= FIRST_STEP)[:, None])
    shapely.prepare(path)
    kinds = np.array([world.scene.agents[index].kind for index in agents.tolist()])
    within = np.where(kinds == "pedestrian", WIDTH / 2, BLOCKS_WITHIN)
    blocking = shapely.dwithin(path, shapely.polygons(traffic.corners[steps, agents]), within)
    steps, agents, kinds = steps[blocking], agents[blocking], kinds[blocking]
    places = world.centreline.along(traffic.corners[steps, agents]).min(axis=1)
    onward = world.centreline.at(places + 1) - world.centreline.at(places)
    crossing = np.abs((direction(traffic.headings[steps, agents]) * onward).sum(axis=1)) < np.cos(
        np.radians(CROSSING_DEGREES)
    )
    for step, speed, kind, place, crosses in zip(
        steps, traffic.speeds[steps, agents], kinds, places, crossing, strict=True
    ):
        if speed < STANDING:
            subject = f"{kind} stopped" if kind in ("vehicle", "cyclist") else kind
            yield _Obstacle(place, f"{subject} {{}} in this lane", step)
        elif crosses:
            yield _Obstacle(place, f"{kind} crossing {{}}", step)
        elif kind == "pedestrian":
            yield _Obstacle(place, "pedestrian walking {} in this lane", step)
