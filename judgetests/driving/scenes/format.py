"""The scene format: metres, seconds and radians, all in one frame, with now at t = 0."""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    ValidationError,
    WrapSerializer,
    field_validator,
    model_validator,
)

from judgetests import SuitePath
from judgetests.driving.scenes.headings import with_headings
from judgetests.toolkit import Spec, nearest, read_table

FORMAT = 3
_FORMAT_WITHOUT_RIGS = 2
"""A scene that needs no more is written in this, so that earlier releases can read it."""
RULES_SECONDS, USUAL_STEP, LEAST_HISTORY_SECONDS = 4.0, 0.5, 1.0
LEAST_STEP, MOST_STEP = 0.01, 5.0
LARGEST_GAP = 10.0
_SAME_SECONDS = 0.01
"""A step such as a third of a second is written rounded."""
FRONT_CAMERAS = ("left", "front", "right")
ROAD_USERS = ("vehicle", "pedestrian", "cyclist")

Point = tuple[float, float]
Ring = Annotated[Sequence[Point], Field(min_length=3)]
Pose = tuple[float, float, float]
"""x, y and heading of the rear axle."""
Poses = Annotated[Sequence[Pose], Field(min_length=1)]
"""One for each of the scene's steps, from the first after now."""


class Lane(Spec):
    id: str
    centreline: Sequence[Point] = Field(min_length=2)
    """In the direction of travel."""
    width: PositiveFloat = 3.6
    outline: Ring | None = None
    """By default the centreline, widened."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if max(math.dist(*step) for step in pairwise(self.centreline)) < 0.01:
            raise ValueError("a centreline needs two points at least 1 cm apart")
        return self


class Light(Spec):
    lane: str
    """The connector through the junction that it controls."""
    red: Sequence[tuple[float, float]] = ()
    """From when to when. It is green otherwise."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(start > end for start, end in self.red):
            raise ValueError("a red time is [from, to], the earlier first")
        return self


class StopSign(Spec):
    lane: str
    position: Point


class Agent(Spec):
    id: str
    kind: Literal["vehicle", "pedestrian", "cyclist", "object"]
    length: PositiveFloat
    width: PositiveFloat
    states: Sequence[tuple[float, float, float, float]] = Field(min_length=1)
    """t, x, y and heading of its centre. One state alone stands for all times."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(earlier[0] >= later[0] for earlier, later in pairwise(self.states)):
            raise ValueError("the times of an agent's states must rise")
        return self


class Plan(Spec):
    id: str
    poses: Poses
    previous: Poses | None = None
    """The same planner's plan of 0.5 s ago. EC needs it."""
    rank: float | None = None
    """Among the scene's plans, where that is known. The lower is preferred."""
    score: float | None = None
    """People's rating of it, on any scale. The higher is preferred."""


Frames = Annotated[
    tuple[SuitePath, ...],
    Field(min_length=1),
    BeforeValidator(lambda paths: paths if isinstance(paths, list | tuple) else [paths]),
    WrapSerializer(lambda paths, written: written(paths)[0] if len(paths) == 1 else written(paths)),
]
"""One camera's images, oldest first and ending with now. One alone needs no list."""
Cameras = Annotated[dict[Annotated[str, Field(pattern=r"\S")], Frames], Field(min_length=1)]


class Scene(Spec):
    format: Literal[1, 2, 3] = 2
    id: str
    log: str | None = None
    """Scenes of one log are alike, so they are split and resampled together."""
    case: str | None = None
    intent: str | None = None
    """Where the ego means to go, such as "turn left"."""
    step: float = Field(USUAL_STEP, ge=LEAST_STEP, le=MOST_STEP)
    """The seconds between poses, in the history and the plans."""
    lanes: Sequence[Lane] = ()
    route: Sequence[str] = ()
    """The lanes to follow, in order. They make the centreline."""
    also_on_route: Sequence[str] = ()
    """Other lanes that go the same way."""
    drivable: Sequence[Ring] = ()
    junctions: Sequence[Ring] = ()
    crossings: Sequence[Ring] = ()
    lights: Sequence[Light] = ()
    stop_signs: Sequence[StopSign] = ()
    agents: Sequence[Agent] = ()
    history: Sequence[Pose] = Field(min_length=3)
    """The ego's past poses, ending with now."""
    dynamics: Sequence[tuple[float, float, float]] | None = None
    """For each pose of the history: the speed, and the acceleration along and across, at the rear axle."""
    cameras: Cameras | None = None
    plans: Sequence[Plan] = ()
    human: str | None = None
    """The plan that a person drove."""
    reference: Poses | None = None
    """The plan that progress is measured against. By default the human's."""

    @model_validator(mode="before")
    @classmethod
    def _poses_may_lack_headings(cls, fields: Any) -> Any:
        return with_headings(fields) if isinstance(fields, dict) else fields

    @field_validator("cameras", mode="before")
    @classmethod
    def _without_absent_cameras(cls, cameras: Any) -> Any:
        if not isinstance(cameras, dict):
            return cameras
        return {name: paths for name, paths in cameras.items() if paths is not None}

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        lanes, plans = [lane.id for lane in self.lanes], [plan.id for plan in self.plans]
        controlled = [control.lane for controls in (self.lights, self.stop_signs) for control in controls]
        for noun, known, named in (
            ("lane", lanes, [*self.route, *self.also_on_route, *controlled]),
            ("plan", plans, [self.human] if self.human else []),
        ):
            if len(set(known)) < len(known):
                raise ValueError(f"two {noun}s have the id '{max(known, key=known.count)}'")
            if unknown := [name for name in named if name not in known]:
                raise ValueError(f"there is no {noun} '{unknown[0]}'. {nearest(unknown[0], known)}")
        lines = {lane.id: lane.centreline for lane in self.lanes}
        for earlier, later in pairwise(self.route):
            gap = math.dist(lines[earlier][-1], lines[later][0])
            if gap > LARGEST_GAP:
                raise ValueError(f"on the route, lane '{later}' starts {gap:.0f} m from the end of '{earlier}'")
        if self.dynamics is not None and len(self.dynamics) != len(self.history):
            raise ValueError(f"'dynamics' needs an entry for each of the history's {len(self.history)} poses")
        for plan in self.plans:
            if plan.previous and len(plan.previous) != len(plan.poses):
                raise ValueError(
                    f"the plan '{plan.id}' has {len(plan.poses)} poses, and its previous {len(plan.previous)}"
                )
        return self

    @property
    def group(self) -> str:
        return self.log or self.id

    @property
    def has_rig(self) -> bool:
        """Whether its cameras are more than one front view, which can be shown as a single picture."""
        if not self.cameras:
            return False
        are_in_front = "front" in self.cameras and self.cameras.keys() <= set(FRONT_CAMERAS)
        return not are_in_front or any(len(frames) > 1 for frames in self.cameras.values())

    @property
    def why_no_rules(self) -> str | None:
        """Why EPDMS applies to none of its plans."""
        if lacking := [key for key in ("lanes", "route", "drivable") if not getattr(self, key)]:
            return "the scene has no map" if len(lacking) == 3 else f"the scene's map has no '{lacking[0]}'"
        if (len(self.history) - 1) * self.step < LEAST_HISTORY_SECONDS - 1e-6:
            return f"the history is shorter than {LEAST_HISTORY_SECONDS:g} s"
        if not self.reference_poses:
            return "progress needs a 'reference' plan, or a 'human' one, to be measured against"
        name = "the reference" if self.reference else "the human's plan, which progress is measured against,"
        return self._why_short(name, self.reference_poses)

    def why_too_short(self, plan: Plan) -> str | None:
        """Why EPDMS cannot score this plan, though it may score the others."""
        return self._why_short(f"the plan '{plan.id}'", plan.poses)

    def is_long(self, plan: Plan) -> bool:
        return len(plan.poses) > poses_to_horizon(self.step)

    def _why_short(self, name: str, poses: Sequence[Pose]) -> str | None:
        if len(poses) >= poses_to_horizon(self.step):
            return None
        return f"{name} lasts {len(poses) * self.step:g} s, and they are for {RULES_SECONDS:g} s"

    @property
    def reference_poses(self) -> Sequence[Pose]:
        return self.reference or next((plan.poses for plan in self.plans if plan.id == self.human), ())

    def cut_to_horizon(self) -> Self:
        """With only the part of each plan that the rules score."""
        kept = poses_to_horizon(self.step)
        plans = [
            plan.model_copy(update={"poses": plan.poses[:kept], "previous": plan.previous and plan.previous[:kept]})
            for plan in self.plans
        ]
        return self.model_copy(update={"plans": plans})


def poses_to_horizon(step: float) -> int:
    """How many poses reach the end of what the rules score. The last is past it if the step does not divide it."""
    return math.ceil((RULES_SECONDS - min(_SAME_SECONDS, step / 2)) / step)


def read_scenes(path: Path) -> list[Scene]:
    table, scenes = read_table(path, id_column="id"), dict[str, Scene]()
    for place, fields in table.rows:
        version = fields.get("format")
        if isinstance(version, int) and version > FORMAT:
            raise place.error(f"format {version} needs a newer judgetests")
        try:
            scene = Scene.model_validate(fields, context={"folder": path.parent})
        except ValidationError as invalid:
            raise place.error(first_problem(invalid)) from None
        if scenes.setdefault(scene.id, scene) is not scene:
            raise place.error(f"duplicate id '{scene.id}'")
    return list(scenes.values())


def first_problem(invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")]))


def write_scenes(scenes: Iterable[Scene], path: Path) -> None:
    def as_row(scene: Scene) -> dict[str, Any]:
        version = FORMAT if scene.has_rig else _FORMAT_WITHOUT_RIGS
        return {"format": version} | scene.model_dump(mode="json", exclude_defaults=True, exclude={"format"})

    write_rows(map(as_row, scenes), path)


def write_rows(rows: Iterable[object], path: Path) -> None:
    text = "".join(json.dumps(row) + "\n" for row in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
