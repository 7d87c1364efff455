"""What a judge is shown of a scene: a bird's-eye view for each plan, and what the cameras saw."""

from pathlib import Path

import numpy as np
import PIL.Image
import shapely
from numpy.typing import ArrayLike
from PIL import ImageDraw, ImageFont

from judgetests.driving.geometry.motion import (
    AXLE_TO_CENTRE,
    LENGTH,
    POSE_STEP,
    STEP,
    WIDTH,
    box_corners,
    direction,
    resampled_path,
    seen_from,
)
from judgetests.driving.geometry.traffic import Traffic
from judgetests.driving.geometry.world import World, lane_polygon
from judgetests.driving.scenes.format import FRONT_CAMERAS, Cameras, Plan, Pose, Scene
from judgetests.stats.statistic import Floats
from judgetests.toolkit import Image

SIZE, CAMERA_HEIGHT = 512, 384
LEAST_AHEAD, BEHIND = 44.0, 6.0
_OVERSAMPLING = 2
GROUND, ROAD, JUNCTION, ROUTE, MARKING = "#dfe8d8", "#8b9097", "#989da4", "#a9b0ba", "#ffffff"
EGO, PLAN, INK, RED, GREEN = "#0b57d0", "#00267a", "#14171c", "#e60f1e", "#00b050"
AGENTS = {"vehicle": "#ffa200", "pedestrian": "#d612c4", "cyclist": "#00e0e0", "object": "#4a3b2a"}


class BirdsEye:
    """The ego faces up. All of a scene's plans get the same view."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._world, self._pose = scene, World(scene), scene.history[-1]
        reach = seen_from(self._pose, [pose[:2] for plan in scene.plans for pose in plan.poses])
        self._metres = max(
            LEAST_AHEAD + BEHIND, reach[:, 0].max() + LENGTH + BEHIND, 2 * (abs(reach[:, 1]).max() + LENGTH)
        )
        self._per_metre = SIZE * _OVERSAMPLING / self._metres
        self._background = PIL.Image.new("RGB", (SIZE * _OVERSAMPLING,) * 2, GROUND)
        self._draw = ImageDraw.Draw(self._background)
        self._roads()
        self._controls()
        self._agents()
        if not (scene.drivable or scene.lanes):  # With no road, only this shows which way the car has been going.
            self._line([pose[:2] for pose in scene.history], ROAD, 0.25)
        self._scale_bar()

    def with_plan(self, plan: Plan) -> PIL.Image.Image:
        """The plan as it was given, and not as a tracker would drive it."""
        picture, step = self._background.copy(), self._scene.step
        self._draw, seconds = ImageDraw.Draw(picture), len(plan.poses) * step
        first, last = (_body(pose) for pose in (self._pose, plan.poses[-1]))
        self._fill(first, EGO, MARKING)
        self._line([*last, last[0]], EGO, 0.2)
        self._line([pose[:2] for pose in (self._pose, *plan.poses)], PLAN, 0.25)
        for pose in resampled_path(self._pose, plan.poses, step, np.arange(POSE_STEP, seconds + 1e-6, POSE_STEP)):
            self._disc(pose[:2], 0.4, PLAN, MARKING)
        return picture.reduce(_OVERSAMPLING).quantize(64, PIL.Image.Quantize.FASTOCTREE, dither=PIL.Image.Dither.NONE)

    def _roads(self) -> None:
        world, scene = self._world, self._scene
        for ring in scene.drivable:
            self._fill(ring, ROAD)
        for ring in scene.junctions:
            self._fill(ring, JUNCTION)
        for key in scene.route:
            self._fill(lane_polygon(world.lanes[key]).exterior.coords, ROUTE)
        for lane in scene.lanes:
            outline = np.array(lane_polygon(lane).exterior.coords)
            edges = np.stack([outline[:-1], outline[1:]], 1)
            ends = shapely.multipoints(np.array(lane.centreline)[[0, -1]])
            sides = shapely.distance(ends, shapely.linestrings(edges)) > 0.1
            for edge in edges[sides & ~world.junctions.holds(edges.mean(axis=1))]:
                self._line(edge, MARKING, 0.12)
        for ring in scene.crossings:
            self._line([*ring, ring[0]], "#fff3a0", 0.3)

    def _controls(self) -> None:
        for light in self._scene.lights:
            lane = self._world.lanes[light.lane]
            start, onward = np.array(lane.centreline[:2])
            across = direction(np.arctan2(*(onward - start)[::-1]) + np.pi / 2) * lane.width / 2
            colour = RED if any(begin <= 0 <= end for begin, end in light.red) else GREEN
            self._line([start - across, start + across], colour, 0.9)
            self._disc(start - 2.4 * across, 1.3, colour, INK)
        for sign in self._scene.stop_signs:
            ((x, y),) = self._pixels([sign.position])
            self._draw.regular_polygon((x, y, 1.9 * self._per_metre), 8, fill=RED, outline=MARKING, width=3)
            self._draw.text((x, y), "STOP", MARKING, ImageFont.load_default(1.2 * self._per_metre), "mm")

    def _agents(self) -> None:
        seconds = max(len(plan.poses) for plan in self._scene.plans) * self._scene.step
        traffic = Traffic.from_agents(self._scene.agents, np.arange(round(seconds / STEP) + 1, dtype=float) * STEP)
        for index, agent in enumerate(self._scene.agents):
            steps = np.flatnonzero(~np.isnan(traffic.headings[:, index]))
            if not len(steps):
                continue
            colour, path = AGENTS[agent.kind], traffic.centres[steps, index]
            if np.hypot(*(path[-1] - path[0])) > 1:
                self._line(path, colour, 0.22)
                tip = box_corners(path[-1], traffic.headings[steps[-1], index], 1.2, 1.1)
                self._fill([tip[:2].mean(axis=0), *tip[2:]], colour)
            if agent.kind == "pedestrian":
                self._disc(path[0], 0.75, colour, INK)
            elif steps[0] == 0:
                self._fill(traffic.corners[0, index], colour, INK)
            else:  # Not in sight yet.
                corners = traffic.corners[steps[0], index]
                self._line([*corners, corners[0]], colour, 0.15)

    def _scale_bar(self) -> None:
        left, bottom = 30, SIZE * _OVERSAMPLING - 30
        self._draw.line([(left, bottom), (left + 10 * self._per_metre, bottom)], INK, 4)
        self._draw.text((left, bottom - 8), "10 m", INK, ImageFont.load_default(28), "lb")

    def _pixels(self, points: ArrayLike) -> list[tuple[float, float]]:
        ahead, left = seen_from(self._pose, points).T
        pixels = np.column_stack([self._metres / 2 - left, self._metres - BEHIND - ahead]) * self._per_metre
        return [(x, y) for x, y in pixels.round(1).tolist()]

    def _fill(self, points: ArrayLike, colour: str, outline: str | None = None) -> None:
        self._draw.polygon(self._pixels(points), colour, outline, 2 if outline else 0)

    def _line(self, points: ArrayLike, colour: str, metres: float) -> None:
        self._draw.line(self._pixels(points), colour, max(2, round(metres * self._per_metre)), "curve")

    def _disc(self, point: Floats, metres: float, colour: str, outline: str) -> None:
        self._draw.circle(self._pixels([point])[0], metres * self._per_metre, colour, outline, 2)


def _body(pose: Pose) -> Floats:
    return box_corners(pose[:2] + direction(pose[2]) * AXLE_TO_CENTRE, np.array(pose[2]), LENGTH, WIDTH)


def camera_frame(path: Path) -> PIL.Image.Image:
    view = Image.read(path).pixels()
    return view.resize((max(1, round(view.width * CAMERA_HEIGHT / view.height)), CAMERA_HEIGHT))


def stitched(cameras: Cameras) -> PIL.Image.Image:
    """The front cameras side by side."""
    views = [camera_frame(cameras[name][-1]) for name in FRONT_CAMERAS if name in cameras]
    return PIL.Image.fromarray(np.hstack([np.asarray(view) for view in views]))
