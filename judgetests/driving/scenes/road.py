"""The stage of a synthetic scene: a gently curved two-way road, placed anywhere, and motion along it.

Positions are `s` metres along the ego's lane from its rear axle now, and `d` metres to the left of that lane's centre.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from judgetests.driving.geometry.motion import HISTORY_POSES, POSE_STEP, resampled_path
from judgetests.driving.geometry.tracker import track
from judgetests.driving.geometry.traffic import TIMES
from judgetests.driving.scenes.format import Agent, Lane, Light, Point, Pose, StopSign
from judgetests.stats.statistic import Floats

LANE_WIDTH = 3.6
RIGHT_KERB, LEFT_KERB = -3.4, 5.8
JUNCTION_LENGTH = 10.0
START, END = -25.0, 85.0
SIZES = {"vehicle": (4.5, 1.9), "pedestrian": (0.6, 0.6), "cyclist": (1.8, 0.7)}
PLAN_TIMES = np.arange(1, 9) * POSE_STEP


@dataclass
class Road:
    random: Random
    agents: list[Agent] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)
    stop_signs: list[StopSign] = field(default_factory=list)
    crossings: list[list[Point]] = field(default_factory=list)
    junction_at: float | None = None

    def __post_init__(self) -> None:
        uniform = self.random.uniform
        self.speed = uniform(6, 9.5)
        self._curvature = self.random.choice([-1, 1]) / uniform(120, 900)
        self._origin = uniform(-500, 500), uniform(-500, 500), uniform(-np.pi, np.pi)

    def poses(self, s: ArrayLike, d: ArrayLike = 0.0, turn: ArrayLike = 0.0) -> list[Pose]:
        (x, y, start), radius = self._origin, 1 / self._curvature
        heading, reach = start + np.atleast_1d(s) * self._curvature, radius - np.asarray(d)
        xs = x + reach * np.sin(heading) - radius * np.sin(start)
        ys = y - reach * np.cos(heading) + radius * np.cos(start)
        return [(a, b, c) for a, b, c in np.column_stack(np.broadcast_arrays(xs, ys, heading + turn)).round(4).tolist()]

    def line(self, s: ArrayLike, d: ArrayLike) -> list[Point]:
        return [pose[:2] for pose in self.poses(s, d)]

    def strip(self, start: float, end: float, right: float, left: float) -> list[Point]:
        return [*self.line(_steps(start, end), right), *self.line(_steps(end, start), left)]

    def add(self, kind: Any, s: float, d: float, along: float = 0.0, across: float = 0.0) -> None:
        """An agent at a steady velocity."""
        times = np.arange(6.0) if along or across else np.zeros(1)
        poses = self.poses(s + along * times, d + across * times, np.arctan2(across, along))
        states = [(float(t), *pose) for t, pose in zip(times, poses, strict=True)]
        length, width = SIZES[kind]
        self.agents.append(Agent(id=f"{kind}{len(self.agents)}", kind=kind, length=length, width=width, states=states))

    def plan(self, s: Floats, offset: float = 0.0, within: float = 12.0) -> list[Pose]:
        """It moves `offset` metres to the left over its first `within` metres."""
        share = np.minimum(s / within, 1)
        slope = offset * 30 * (share * (1 - share)) ** 2 / within
        return self.poses(s, offset * share**3 * (10 - 15 * share + 6 * share**2), np.arctan(slope))

    def reaching(self, share_of_speed: float, seconds: float = 4.0, delay: float = 0.0) -> Floats:
        """Distances of a plan that waits `delay`, then changes speed evenly over `seconds`."""
        changing, after = np.clip(PLAN_TIMES - delay, 0, seconds), np.maximum(PLAN_TIMES - delay - seconds, 0)
        return np.asarray(self.speed * (PLAN_TIMES + (share_of_speed - 1) * (changing**2 / (2 * seconds) + after)))

    def stopping_at(self, s: float, delay: float = 0.0) -> Floats:
        return self.reaching(0, 2 * (s / self.speed - delay), delay)

    def driven(self, s: Floats) -> float:
        """How far the tracker takes a car on this plan. When it brakes, that is further than planned."""
        path = resampled_path([0, 0, 0], np.pad(s[:, None], [(0, 0), (0, 2)]), POSE_STEP, TIMES)
        return float(track(path[None], np.array([[self.speed, 0, 0]])).axle[0, -1, 0])

    def driven_to(self, s: float, delay: float) -> Floats:
        """A stop whose tracked car is at `s` when the plan ends."""
        aim = s
        for _ in range(4):
            aim += s - self.driven(self.stopping_at(aim, delay))
        return self.stopping_at(aim, delay)

    def layout(self) -> dict[str, Any]:
        """The fields of a scene that are the same for all of its plans."""
        cuts, drivable, junctions = [START, END], [self.strip(START, END, RIGHT_KERB, LEFT_KERB)], []
        at = self.junction_at
        if at is not None:
            cuts = [START, at, at + JUNCTION_LENGTH, END]
            junctions.append(self.strip(at, at + JUNCTION_LENGTH, RIGHT_KERB, LEFT_KERB))
            drivable.append(self.strip(at + 1, at + JUNCTION_LENGTH - 1, -40, 40))
        names = ["approach", "connector", "exit"][: len(cuts) - 1]
        lanes = [self._lane(name, cuts[n], cuts[n + 1], 0) for n, name in enumerate(names)]
        return {
            "lanes": [
                *lanes,
                *(self._lane(f"oncoming_{name}", cuts[n + 1], cuts[n], LANE_WIDTH) for n, name in enumerate(names)),
            ],
            "route": names,
            "drivable": drivable,
            "junctions": junctions,
            "history": self.poses(self.speed * np.arange(1 - HISTORY_POSES, 1) * POSE_STEP),
        } | {name: getattr(self, name) for name in ("agents", "lights", "stop_signs", "crossings")}

    def _lane(self, name: str, start: float, end: float, d: float) -> Lane:
        return Lane(id=name, centreline=self.line(_steps(start, end), d), width=LANE_WIDTH)


Case = Callable[[Road], "Choices"]


@dataclass(frozen=True)
class Choices:
    sensible: list[Pose]
    second_best: list[Pose]
    """Harms no one, and is often the one that the rules prefer."""
    unsafe: list[Pose]
    reference: list[Pose]
    """Gets as far as the rules allow, as NAVSIM's reference planner does."""


def _steps(start: float, end: float) -> Floats:
    metres = round(abs(end - start), 6)  # A junction is 10 m long, so its last bit would decide the number of steps.
    return np.linspace(start, end, int(metres // 5) + 2)
