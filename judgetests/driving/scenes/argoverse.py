"""Scenes from an Argoverse 2 sensor log. Its maps have no traffic lights, and tie no stop sign to a lane."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.feather
import shapely
from scipy.spatial.transform import Rotation

from judgetests.driving.geometry.motion import HISTORY_POSES, POSE_STEP, direction
from judgetests.driving.geometry.traffic import TIMES
from judgetests.driving.scenes.format import Agent, Lane, Plan, Scene
from judgetests.stats.statistic import Floats
from judgetests.toolkit import DataError, read_text, short_path

MAP_METRES, ROUTE_METRES, ROUTE_SECONDS = 100.0, 80.0, 8.0
CAMERA_WITHIN_SECONDS = 0.1
SPEED_WITHIN_SECONDS, ACCELERATION_WITHIN_SECONDS = 0.25, 1.0
"""Over a shorter time, the poses' noise shows as jerk, and fails the driver on comfort."""
_PAST, _FUTURE = np.arange(1 - HISTORY_POSES, 1) * POSE_STEP, np.arange(1, 9) * POSE_STEP
_KINDS = {
    "pedestrian": "PEDESTRIAN OFFICIAL_SIGNALER STROLLER WHEELCHAIR DOG ANIMAL",
    "cyclist": "BICYCLE BICYCLIST MOTORCYCLE MOTORCYCLIST WHEELED_DEVICE WHEELED_RIDER",
    "object": "BOLLARD CONSTRUCTION_BARREL CONSTRUCTION_CONE MOBILE_PEDESTRIAN_CROSSING_SIGN SIGN STOP_SIGN "
    "MESSAGE_BOARD_TRAILER TRAFFIC_LIGHT_TRAILER",
}
_KIND_OF: dict[str, Any] = {category: kind for kind, names in _KINDS.items() for category in names.split()}


def import_log(folder: Path, *, every: float = 0.5) -> list[Scene]:
    """A scene for each window with 1.5 s behind it and 4 s ahead. Its one plan is what the person drove."""
    if not (folder / "annotations.feather").exists():
        raise DataError(f"{short_path(folder)}: there is no annotations.feather. Give each labelled log's own folder.")
    log = _Log(folder)
    try:
        first, last = max(log.ego[0, 0], log.boxes[:, 0].min()), min(log.ego[-1, 0], log.boxes[:, 0].max())
        scenes = [log.scene(float(now)) for now in np.arange(first - _PAST[0], last - _FUTURE[-1], every)]
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise DataError(f"{short_path(folder)}: not an Argoverse 2 sensor log: {error!r}") from None
    if not scenes:
        raise DataError(f"{short_path(folder)}: the log is shorter than the 5.5 s of one scene")
    return scenes


@dataclass(frozen=True)
class _Log:
    folder: Path

    def scene(self, now: float) -> Scene:
        here = shapely.points(self._poses([now])[0, :2])
        route, driven = self._route(now), self._poses(now + np.r_[0, _FUTURE]).tolist()
        near = [key for key, line in self._centrelines.items() if key in route or line.distance(here) < MAP_METRES]
        rings = {
            "drivable": [_xy(area["area_boundary"]) for area in self._map["drivable_areas"].values()],
            "junctions": [self._outline(key) for key in near if self._lanes[key]["is_intersection"]],
            "crossings": [
                _xy([*crossing["edge1"], *crossing["edge2"][::-1]])
                for crossing in self._map["pedestrian_crossings"].values()
            ],
        }
        return Scene.model_validate(
            {
                "id": f"{self.folder.name}-{now:06.2f}",
                "log": self.folder.name,
                "lanes": [self._lane(key) for key in near],
                "route": route,
                "also_on_route": sorted(self._alongside(route) & set(near) - set(route)),
                "agents": list(self._agents(now)),
                "history": self._poses(now + _PAST).tolist(),
                "dynamics": self._dynamics(now + _PAST).tolist(),
                "cameras": self._cameras(now),
                "plans": [Plan(id="human", poses=driven[1:], previous=driven[:-1])],
                "human": "human",
            }
            | {
                name: [ring for ring in polygons if shapely.Polygon(ring).distance(here) < MAP_METRES]
                for name, polygons in rings.items()
            }
        )

    def _table(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        try:
            table = pyarrow.feather.read_table(path).sort_by("timestamp_ns")
        except (OSError, pyarrow.ArrowException) as error:
            raise DataError(f"{short_path(path)}: cannot be read: {error}") from None
        if not table.num_rows:
            raise DataError(f"{short_path(path)}: the file has no rows")
        return {column: table[column].to_numpy() for column in table.column_names}

    @cached_property
    def _ego_table(self) -> dict[str, Any]:
        return self._table("city_SE3_egovehicle.feather")

    @cached_property
    def _box_table(self) -> dict[str, Any]:
        return self._table("annotations.feather")

    def _seconds(self, nanoseconds: Any) -> Floats:
        return np.asarray((nanoseconds - self._ego_table["timestamp_ns"][0]) / 1e9)

    @cached_property
    def ego(self) -> Floats:
        """t, x, y and heading. The ego's frame is at its rear axle."""
        table = self._ego_table
        heading = np.unwrap(_heading(_rotations(table)))
        return np.column_stack([self._seconds(table["timestamp_ns"]), table["tx_m"], table["ty_m"], heading])

    @cached_property
    def boxes(self) -> Floats:
        """The same for each box, moved from the ego's frame at its time into the city's."""
        table, ego = self._box_table, self._ego_table
        at = np.searchsorted(ego["timestamp_ns"], table["timestamp_ns"]).clip(max=len(self.ego) - 1)
        turn = _rotations(ego)[at]
        places = turn.apply(np.column_stack([table[f"t{axis}_m"] for axis in "xyz"]))[:, :2] + self.ego[at, 1:3]
        return np.column_stack([self._seconds(table["timestamp_ns"]), places, _heading(turn * _rotations(table))])

    def _poses(self, times: Any) -> Floats:
        return np.column_stack([np.interp(times, self.ego[:, 0], column) for column in self.ego.T[1:]]).round(4)

    def _dynamics(self, times: Floats) -> Floats:
        """The log has poses alone, so these come from a parabola through those round each time."""
        axes = direction(self._poses(times)[:, 2:] + [0, np.pi / 2])
        velocities = [self._parabola(time, SPEED_WITHIN_SECONDS)[1] for time in times]
        accelerations = [2 * self._parabola(time, ACCELERATION_WITHIN_SECONDS)[2] for time in times]
        along_and_across = [np.einsum("tij,tj->ti", axes, vectors) for vectors in (velocities, accelerations)]
        return np.column_stack([along_and_across[0][:, 0], along_and_across[1]]).round(3)

    def _parabola(self, time: float, within: float) -> Floats:
        near = self.ego[np.abs(self.ego[:, 0] - time) <= within]
        return np.asarray(np.polynomial.polynomial.polyfit(near[:, 0] - time, near[:, 1:3], 2), float)

    def _agents(self, now: float) -> Iterator[Agent]:
        table, states = self._box_table, (self.boxes - [now, 0, 0, 0]).round(3)
        rows = np.flatnonzero((states[:, 0] > -0.15) & (states[:, 0] < TIMES[-1] + 0.15))
        for track in np.unique(table["track_uuid"][rows]):
            # A lone state would stand for all times, so a box seen once is seen twice, a moment apart.
            track_rows = rows[table["track_uuid"][rows] == track]
            track_states = states[track_rows]
            track_states = (
                track_states if len(track_states) > 1 else track_states + np.array([[0, 0, 0, 0], [0.001, 0, 0, 0]])
            )
            size = {side: round(float(table[f"{side}_m"][track_rows[0]]), 3) for side in ("length", "width")}
            yield Agent(
                id=track,
                kind=_KIND_OF.get(table["category"][track_rows[0]], "vehicle"),
                states=track_states.tolist(),
                **size,
            )

    def _cameras(self, now: float) -> dict[str, Path] | None:
        found = {}
        for camera, sensor in (("left", "left"), ("front", "center"), ("right", "right")):
            frames = (self.folder / "sensors/cameras" / f"ring_front_{sensor}").glob("[0-9]*.jpg")
            gap, path = min(((abs(float(self._seconds(int(p.stem))) - now), p) for p in frames), default=(0, None))
            if path and gap <= CAMERA_WITHIN_SECONDS:
                found[camera] = path
        return found if "front" in found else None

    @cached_property
    def _map(self) -> Any:
        paths = sorted(self.folder.glob("map/log_map_archive_*.json"))
        if not paths:
            raise DataError(f"{short_path(self.folder)}: there is no map/log_map_archive_*.json")
        return json.loads(read_text(paths[0], 1024))

    @cached_property
    def _lanes(self) -> dict[str, Any]:
        return {str(lane["id"]): lane for lane in self._map["lane_segments"].values()}

    @cached_property
    def _centrelines(self) -> dict[str, Any]:
        def middle(lane: Mapping[str, Any]) -> Any:
            sides = [shapely.LineString(_xy(lane[f"{side}_lane_boundary"])) for side in ("left", "right")]
            shares = np.linspace(0, 1, 10)
            points = [
                shapely.get_coordinates(shapely.line_interpolate_point(s, shares, normalized=True)) for s in sides
            ]
            return shapely.LineString(np.mean(points, axis=0).round(3))

        return {key: middle(lane) for key, lane in self._lanes.items()}

    def _outline(self, key: str) -> list[tuple[float, float]]:
        return _xy([*self._lanes[key]["left_lane_boundary"], *self._lanes[key]["right_lane_boundary"][::-1]])

    def _lane(self, key: str) -> Lane:
        return Lane(id=key, centreline=list(self._centrelines[key].coords), outline=self._outline(key))

    def _linked(self, key: str, *links: str) -> list[str]:
        named = (str(other) for link in links for other in np.ravel(self._lanes[key][link]))
        return [other for other in named if other in self._lanes and self._lanes[other]["lane_type"] != "BIKE"]

    def _route(self, now: float) -> list[str]:
        """The chain of lanes, from one that the ego is on, that lies nearest to where the person went on to drive."""
        poses = self._poses(now + np.arange(0, ROUTE_SECONDS, POSE_STEP))
        path = shapely.points(poses[:, :2])
        aligned = [
            key
            for key, line in self._centrelines.items()
            if self._lanes[key]["lane_type"] != "BIKE" and _tangent(line, path[0]) @ direction(poses[0, 2]) > 0
        ]
        gaps = {key: self._centrelines[key].distance(path[0]) for key in aligned}
        starts = [key for key, gap in gaps.items() if gap <= min(gaps.values()) + 1.0]
        chains = [chain for key in starts for chain in self._chains([key], ROUTE_METRES)]
        return min(
            chains,
            key=lambda chain: shapely.MultiLineString([self._centrelines[key] for key in chain]).distance(path).sum(),
        )

    def _chains(self, chain: list[str], metres: float) -> Iterator[list[str]]:
        onward = [key for key in self._linked(chain[-1], "successors") if key not in chain] if metres > 0 else []
        for key in onward:
            yield from self._chains([*chain, key], metres - self._centrelines[key].length)
        if not onward:
            yield chain

    def _alongside(self, route: Sequence[str]) -> set[str]:
        found, waiting = set(), list(route)
        while waiting:
            key = waiting.pop()
            found.add(key)
            line = self._centrelines[key]
            for other in set(self._linked(key, "left_neighbor_id", "right_neighbor_id")) - found:
                if _tangent(line, line.centroid) @ _tangent(self._centrelines[other], line.centroid) > 0:
                    waiting.append(other)
        return found


def _xy(points: Sequence[Mapping[str, float]]) -> list[tuple[float, float]]:
    return [(point["x"], point["y"]) for point in points]


def _rotations(table: Mapping[str, Any]) -> Rotation:
    return Rotation.from_quat(np.column_stack([table[f"q{part}"] for part in "xyzw"]))


def _heading(rotations: Rotation) -> Floats:
    x, y, _ = rotations.apply([1, 0, 0]).T
    return np.asarray(np.arctan2(y, x))


def _tangent(line: Any, near: Any) -> Floats:
    place = line.project(near)
    before, after = shapely.get_coordinates(shapely.line_interpolate_point(line, [max(place - 0.5, 0), place + 0.5]))
    return np.asarray(after - before)
