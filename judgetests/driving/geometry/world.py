"""A scene's geometry, prepared once for all of its plans."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely

from judgetests.driving.geometry.motion import STEP
from judgetests.driving.geometry.traffic import TIMES, Traffic
from judgetests.driving.scenes.format import Lane, Ring, Scene
from judgetests.stats.statistic import Floats, Mask

_SEAM = 0.01
"""Metres. Real maps leave slivers between polygons, so what is this near to two of them is in the area."""


class Finding(NamedTuple):
    score: float
    reason: str


class Area:
    """Polygons that may touch or overlap. Joining them would take longer than scoring a plan."""

    def __init__(self, polygons: Sequence[Any]) -> None:
        self._polygons = np.array(polygons, object)
        self._boxes = shapely.bounds(self._polygons).reshape(-1, 4) + np.array([-1, -1, 1, 1]) * _SEAM
        shapely.prepare(self._polygons)

    @classmethod
    def from_rings(cls, rings: Sequence[Ring]) -> "Area":
        return cls([shapely.polygons(np.array(ring)) for ring in rings])

    def holds(self, points: Floats) -> Mask:
        flat = points.reshape(-1, 2)
        if not len(flat):
            return np.zeros(points.shape[:-1], bool)
        held = np.zeros(len(flat), bool)
        near = np.flatnonzero(((self._boxes[:, :2] <= flat.max(0)) & (flat.min(0) <= self._boxes[:, 2:])).all(axis=1))
        boxed = (self._boxes[near, None, :2] <= flat) & (flat <= self._boxes[near, None, 2:])
        polygon, point = np.nonzero(boxed[..., 0] & boxed[..., 1])
        polygon = near[polygon]
        held[point[shapely.intersects_xy(self._polygons[polygon], *flat[point].T)]] = True
        in_doubt = (~held & (np.bincount(point, minlength=len(flat)) > 1))[point]
        polygon, point = polygon[in_doubt], point[in_doubt]
        beside = shapely.dwithin(self._polygons[polygon], shapely.points(flat[point]), _SEAM)
        held |= np.bincount(point[beside], minlength=len(flat)) > 1
        return held.reshape(points.shape[:-1])


class Centreline:
    """The route's centreline. It counts as going straight on past both ends, for a plan that outruns the map."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        points = np.array([point for lane in lanes for point in lane.centreline])
        self._points = points = points[np.r_[True, np.hypot(*np.diff(points, axis=0).T) > 1e-3]]
        self._line, lengths = shapely.linestrings(points), np.hypot(*np.diff(points, axis=0).T)
        self._starts, self._directions = np.r_[0, lengths.cumsum()[:-1]], np.diff(points, axis=0) / lengths[:, None]

    def along(self, points: Floats) -> Floats:
        """How far along it each point lies."""
        places = np.asarray(shapely.line_locate_point(self._line, shapely.points(points)))
        before, beyond = ((points - self._points[end]) @ self._directions[end] for end in (0, -1))
        return np.where(places <= 0, before, np.where(places >= self._line.length - 1e-9, places + beyond, places))

    def at(self, places: Floats) -> Floats:
        segment = np.maximum(np.searchsorted(self._starts, places) - 1, 0)
        return np.asarray(
            self._points[segment] + (places - self._starts[segment])[..., None] * self._directions[segment]
        )


@dataclass(frozen=True)
class World:
    scene: Scene

    @cached_property
    def lanes(self) -> dict[str, Lane]:
        return {lane.id: lane for lane in self.scene.lanes}

    @cached_property
    def route_lanes(self) -> list[str]:
        return [*self.scene.route, *self.scene.also_on_route]

    @cached_property
    def drivable(self) -> Area:
        return Area.from_rings([*self.scene.drivable, *self.scene.junctions])

    @cached_property
    def junctions(self) -> Area:
        return Area.from_rings(self.scene.junctions)

    @cached_property
    def route_area(self) -> Area:
        return Area([lane_polygon(self.lanes[key]) for key in self.route_lanes])

    @cached_property
    def centreline(self) -> Centreline:
        return Centreline([self.lanes[key] for key in self.scene.route])

    @cached_property
    def traffic(self) -> Traffic:
        return Traffic.from_agents(self.scene.agents)

    @cached_property
    def red_lights(self) -> list[tuple[Any, Mask]]:
        """Each connector of the route that turns red, and at which states."""
        times = TIMES.round(6)
        return [
            (lane_polygon(self.lanes[light.lane]), (start <= times) & (times <= end))
            for light in self.scene.lights
            if light.lane in self.route_lanes
            for start, end in light.red
        ]

    def is_across_lanes(self, corners: Floats) -> bool:
        """In several lanes and wholly in none. As in NAVSIM, a lane and the one that it leads into are two."""
        held = shapely.intersects_xy(self._every_lane[:, None], *corners.T)
        return bool(held.any(axis=1).sum() > 1 and not held.all(axis=1).any())

    @cached_property
    def _every_lane(self) -> Any:
        return np.array([lane_polygon(lane) for lane in self.scene.lanes])


def lane_polygon(lane: Lane) -> Any:
    if lane.outline:
        return shapely.polygons(np.array(lane.outline))
    return shapely.LineString(lane.centreline).buffer(lane.width / 2, cap_style="flat", join_style="mitre")


def when(step: int | np.integer[Any]) -> str:
    return f"at {step * STEP:.1f} s"
