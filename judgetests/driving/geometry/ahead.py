"""Whether the lane ahead holds something to stop for. The ideal score rests on this."""

from collections.abc import Iterator

import numpy as np
import shapely
from shapely.ops import substring

from judgetests.driving.geometry.motion import AHEAD_OF_AXLE, STATES, WIDTH, direction, speed_and_acceleration
from judgetests.driving.geometry.world import World

HORIZON_SECONDS, SPARE_METRES, LEAST_METRES = 4.0, 10.0, 20.0
STANDING = 0.5
"""m/s. Labelled boxes of parked cars jitter by about this much."""
BLOCKS_WITHIN = 0.5
"""Metres from the centreline. What stays further out can be passed within the lane, or by a nudge."""
CROSSING_DEGREES = 45


def reason_to_stop(world: World) -> str | None:
    """The nearest one, within the distance that 4 s at the present speed would cover and a little more."""
    x, y, heading = world.scene.history[-1]
    front = float(world.along(np.array([x, y]) + direction(heading) * AHEAD_OF_AXLE))
    reach = max(LEAST_METRES, speed_and_acceleration(world.scene.history)[0] * HORIZON_SECONDS + SPARE_METRES)
    found = [(place - front, what) for place, what in [*_controls(world), *_agents(world, front, front + reach)]]
    if not (near := [(distance, what) for distance, what in found if -1e-6 <= distance <= reach]):
        return None
    distance, what = min(near)
    return what.format(f"{abs(distance):.0f} m ahead")


def _controls(world: World) -> Iterator[tuple[float, str]]:
    for connector, red in world.red_lights:
        if red.any():
            yield float(world.along(shapely.get_coordinates(connector)).min()), "red light {}"
    for sign in world.scene.stop_signs:
        if sign.lane in world.route_lanes:
            yield float(world.along(np.array(sign.position))), "stop sign {}"


def _agents(world: World, start: float, end: float) -> Iterator[tuple[float, str]]:
    path, traffic = substring(world.centreline, start, end), world.traffic
    (low, high), centres = np.reshape(path.bounds, (2, 2)), traffic.centres[:STATES]
    room = traffic.radii[:, None] + WIDTH / 2
    steps, agents = np.nonzero(((low - room <= centres) & (centres <= high + room)).all(axis=2))
    shapely.prepare(path)
    near = shapely.dwithin(path, shapely.points(centres[steps, agents]), room[agents, 0])
    steps, agents = steps[near], agents[near]
    distances = shapely.distance(path, shapely.polygons(traffic.corners[steps, agents]))
    for index in np.unique(agents[distances <= WIDTH / 2]):
        kind, own = world.scene.agents[index].kind, agents == index
        for step, distance in zip(steps[own], distances[own], strict=True):
            if distance > (WIDTH / 2 if kind == "pedestrian" else BLOCKS_WITHIN):
                continue
            place = float(world.along(traffic.corners[step, index]).min())
            if traffic.speeds[step, index] < STANDING:
                yield place, f"{kind} {'stopped ' * (kind in ('vehicle', 'cyclist'))}{{}} in this lane"
            elif _crosses(world, place, traffic.headings[step, index]):
                yield place, f"{kind} crossing {{}}"
            elif kind == "pedestrian":
                yield place, "pedestrian walking {} in this lane"
            else:
                continue
            break


def _crosses(world: World, place: float, heading: float) -> bool:
    before, after = shapely.get_coordinates(shapely.line_interpolate_point(world.centreline, [place, place + 1]))
    return bool(abs(direction(heading) @ (after - before)) < np.cos(np.radians(CROSSING_DEGREES)))
