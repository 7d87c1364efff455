"""The scene format: metres, seconds and radians, all in one frame, with now at t = 0."""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, ValidationError, model_validator

from judgetests import SuitePath
from judgetests.toolkit import Spec, nearest, read_table

FORMAT = 1
LARGEST_GAP = 10.0
ROAD_USERS = ("vehicle", "pedestrian", "cyclist")

Point = tuple[float, float]
Ring = Annotated[Sequence[Point], Field(min_length=3)]
Pose = tuple[float, float, float]
"""x, y and heading of the rear axle."""
Poses = Annotated[Sequence[Pose], Field(min_length=8, max_length=8)]
"""At 0.5 s, 1 s and so on to 4 s."""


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


class Cameras(Spec):
    left: SuitePath | None = None
    front: SuitePath
    right: SuitePath | None = None


class Scene(Spec):
    format: Literal[1] = 1
    id: str
    log: str | None = None
    """Scenes of one log are alike, so they are split and resampled together."""
    case: str | None = None
    lanes: Sequence[Lane] = Field(min_length=1)
    route: Sequence[str] = Field(min_length=1)
    """The lanes to follow, in order. They make the centreline."""
    also_on_route: Sequence[str] = ()
    """Other lanes that go the same way."""
    drivable: Sequence[Ring] = Field(min_length=1)
    junctions: Sequence[Ring] = ()
    crossings: Sequence[Ring] = ()
    lights: Sequence[Light] = ()
    stop_signs: Sequence[StopSign] = ()
    agents: Sequence[Agent] = ()
    history: Sequence[Pose] = Field(min_length=3)
    """The ego's, 0.5 s apart, ending with now."""
    cameras: Cameras | None = None
    plans: Sequence[Plan] = Field(min_length=1)
    human: str | None = None
    """The plan that a person drove."""
    reference: Poses | None = None
    """The plan that progress is measured against. By default the human's."""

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
            if (gap := math.dist(lines[earlier][-1], lines[later][0])) > LARGEST_GAP:
                raise ValueError(f"on the route, lane '{later}' starts {gap:.0f} m from the end of '{earlier}'")
        if not (self.reference or self.human):
            raise ValueError("progress needs a 'reference' plan, or a 'human' one, to be measured against")
        return self

    @property
    def group(self) -> str:
        return self.log or self.id


def read_scenes(path: Path) -> list[Scene]:
    table, scenes = read_table(path, id_column="id"), dict[str, Scene]()
    for place, fields in table.rows:
        if isinstance(version := fields.get("format"), int) and version > FORMAT:
            raise place.error(f"format {version} needs a newer judgetests")
        try:
            scene = Scene.model_validate(fields, context={"folder": path.parent})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            problem = [".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")]
            raise place.error(": ".join(filter(None, problem))) from None
        if scenes.setdefault(scene.id, scene) is not scene:
            raise place.error(f"duplicate id '{scene.id}'")
    return list(scenes.values())


def write_scenes(scenes: Iterable[Scene], path: Path) -> None:
    write_rows(({"format": FORMAT} | scene.model_dump(mode="json", exclude_defaults=True) for scene in scenes), path)


def write_rows(rows: Iterable[object], path: Path) -> None:
    text = "".join(json.dumps(row) + "\n" for row in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
