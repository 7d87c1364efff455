"""Every plan of a scene: its sub-scores, its rule score and its ideal score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from judgetests.driving import epdms
from judgetests.driving.geometry import collisions, comfort, road
from judgetests.driving.geometry.ahead import LaneAhead
from judgetests.driving.geometry.motion import POSE_STEP, History, Motion, resampled_path
from judgetests.driving.geometry.tracker import track
from judgetests.driving.geometry.traffic import TIMES
from judgetests.driving.geometry.world import Finding, World
from judgetests.driving.scenes.format import Plan, Pose, Scene
from judgetests.stats.statistic import Floats
from judgetests.toolkit import DataError

_FILTERED = ("NC", "DAC", "DDC", "TLC", "TTC", "LK")
"""NAVSIM scores the human with no rival, history or previous plan, so they never fail EP, HC or EC there."""


@dataclass(frozen=True)
class Assessment:
    plan: Plan
    findings: Mapping[str, Finding]
    reason_to_stop: str | None
    motion: Motion | None = field(repr=False, compare=False)
    """The 41 states in which the tracker drove it."""
    problem: str | None = None
    """Why the plan could not be scored. It then has no motion, and each of its scores is NaN."""

    @classmethod
    def failed(cls, plan: Plan, problem: str) -> "Assessment":
        return cls(plan, dict.fromkeys(epdms.NAMES, Finding(math.nan, problem)), None, None, problem)

    @cached_property
    def subscores(self) -> dict[str, float]:
        """NC, DAC, DDC, TLC, EP, TTC, LK and HC, and EC where the plan has a previous one."""
        return {name: found.score for name, found in self.findings.items()}

    @property
    def score(self) -> float:
        return epdms.epdms(self.subscores)

    @property
    def long_tail(self) -> bool:
        return epdms.is_long_tail(self.subscores)

    @property
    def ideal(self) -> Finding:
        if self.problem:
            return Finding(math.nan, self.problem)
        if not self.long_tail:
            return Finding(self.score, "the rule score, as this is not a long-tail case")
        if not self.reason_to_stop:
            return Finding(self.score, "the rule score, as the lane ahead holds nothing to stop for")
        return Finding(epdms.epdms(self.subscores | {"EP": 1.0}), f"progress is forgiven: {self.reason_to_stop}")


def assess(scene: Scene, *, human_filter: bool = True) -> list[Assessment]:
    """A longer plan is scored on its first 4 s. A shorter one fails alone, and changes no other plan's score."""
    if problem := scene.why_no_rules:
        raise DataError(f"the rules do not apply to the scene '{scene.id}': {problem}")
    problems = {plan.id: scene.why_too_short(plan) for plan in scene.plans}
    scored = _scored(scene, [plan for plan in scene.plans if not problems[plan.id]])
    assessments = [
        Assessment.failed(plan, problem) if (problem := problems[plan.id]) else scored[plan.id] for plan in scene.plans
    ]
    return with_human_filter(assessments, scene.human) if human_filter else assessments


def _scored(scene: Scene, plans: Sequence[Plan]) -> dict[str, Assessment]:
    world, history, reference = World(scene), History.from_scene(scene), scene.reference_poses
    continued = [number for number, plan in enumerate(plans) if plan.previous]
    current, previous = [*(plan.poses for plan in plans), reference], [plan.previous for plan in plans if plan.previous]
    tracked = _tracked(scene, history, [*current, *previous], [0.0] * len(current) + [-POSE_STEP] * len(previous))
    motion = tracked[: len(current)]
    places = world.centreline.along(motion.centre)
    findings = _findings(world, history, motion, places)
    for number, found in zip(
        continued, comfort.extended_comfort(motion[continued], tracked[len(current) :]), strict=True
    ):
        findings[number]["EC"] = found
    ahead = LaneAhead(world, history.states[-1, 3])
    return {
        plan.id: Assessment(plan, findings[n], ahead.reason_to_stop(places[n]), motion[n])
        for n, plan in enumerate(plans)
    }


def with_human_filter(assessments: Sequence[Assessment], human: str | None) -> list[Assessment]:
    """A rule of the road on which the plan named `human` gets exactly 0 is 1 for every plan."""
    human_scores = next((assessment.subscores for assessment in assessments if assessment.plan.id == human), {})
    failed = [name for name in _FILTERED if human_scores.get(name) == 0]
    return [_waived(assessment, failed) for assessment in assessments]


def _tracked(scene: Scene, history: History, plans: Sequence[Sequence[Pose]], start_times: Sequence[float]) -> Motion:
    starts = history.at(start_times)
    paths = [resampled_path(start[:3], poses, scene.step, TIMES) for start, poses in zip(starts, plans, strict=True)]
    return track(np.array(paths), starts[:, 3:])


def _findings(world: World, history: History, motion: Motion, places: Floats) -> list[dict[str, Finding]]:
    """All but EC. The last plan is the reference, and `places` are how far along the centreline each state is."""
    off_the_road = np.asarray(~world.drivable.holds(motion.corners).all(axis=2))
    in_a_junction = world.junctions.holds(motion.centre)
    plans = [(world, motion[n], off_the_road[n], hits) for n, hits in enumerate(collisions.overlaps(world, motion))]
    by_rule = {
        "NC": [collisions.no_collision(*plan) for plan in plans],
        "DAC": road.drivable_area(off_the_road),
        "DDC": road.driving_direction(world, motion, in_a_junction),
        "TLC": road.traffic_light(world, motion),
    }
    advances = np.maximum(places[:, -1] - places[:, 0], 0)
    safe = advances * np.prod([[finding.score for finding in by_rule[name]] for name in epdms.MULTIPLIERS], axis=0)
    by_rule |= {
        "EP": [*map(road.progress, advances.tolist(), np.maximum(safe, safe[-1]).tolist())],
        "TTC": [collisions.time_to_collision(*plan) for plan in plans],
        "LK": road.lane_keeping(np.linalg.norm(motion.centre - world.centreline.at(places), axis=2), in_a_junction),
        "HC": comfort.history_comfort(history, motion),
    }
    return [dict(zip(by_rule, findings, strict=True)) for findings in zip(*by_rule.values(), strict=True)]


def _waived(assessment: Assessment, rules: Sequence[str]) -> Assessment:
    findings = dict(assessment.findings)
    for name in rules:
        if findings[name].score < 1:
            findings[name] = Finding(1.0, f"{findings[name].reason}; waived, since the human driver fails this too")
    return replace(assessment, findings=findings)
