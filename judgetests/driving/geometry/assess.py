"""Every plan of a scene: its sub-scores, its rule score and its ideal score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from judgetests.driving import epdms
from judgetests.driving.geometry import collisions, comfort, road
from judgetests.driving.geometry.ahead import LaneAhead
from judgetests.driving.geometry.motion import Motion
from judgetests.driving.geometry.world import Finding, World
from judgetests.driving.scenes.format import Plan, Scene


@dataclass(frozen=True)
class Assessment:
    plan: Plan
    findings: Mapping[str, Finding]
    reason_to_stop: str | None

    @cached_property
    def subscores(self) -> dict[str, float]:
        return _scores(self.findings)

    @property
    def score(self) -> float:
        return epdms.epdms(self.subscores)

    @property
    def long_tail(self) -> bool:
        return epdms.is_long_tail(self.subscores)

    @property
    def ideal(self) -> Finding:
        if not self.long_tail:
            return Finding(self.score, "the rule score, as this is not a long-tail case")
        if not self.reason_to_stop:
            return Finding(self.score, "the rule score, as the lane ahead holds nothing to stop for")
        return Finding(epdms.epdms(self.subscores | {"EP": 1.0}), f"progress is forgiven: {self.reason_to_stop}")


def assess(scene: Scene, *, human_filter: bool = True) -> list[Assessment]:
    """With the filter, a sub-score on which the scene's human gets exactly 0 is 1 for every plan."""
    world = World(scene)
    reference = Motion.of(scene.history, scene.reference or next(p.poses for p in scene.plans if p.id == scene.human))
    reference_advance = road.advance(world, reference) * epdms.multiplier(_scores(_multipliers(world, reference)))
    motions = {plan.id: Motion.of(scene.history, plan.poses) for plan in scene.plans}
    findings = {plan.id: _findings(world, plan, motions[plan.id], reference_advance) for plan in scene.plans}
    failed = [name for name, found in findings[scene.human].items() if found.score == 0] if scene.human else []
    for own in findings.values() if human_filter else ():
        for name in own.keys() & failed:
            if own[name].score < 1:
                own[name] = Finding(1.0, f"{own[name].reason}; waived, since the human driver fails this too")
    ahead = LaneAhead(world)
    return [Assessment(plan, findings[plan.id], ahead.reason_to_stop(motions[plan.id])) for plan in scene.plans]


def _multipliers(world: World, motion: Motion) -> dict[str, Finding]:
    return {
        "NC": collisions.no_collision(world, motion),
        "DAC": road.drivable_area(world, motion),
        "DDC": road.driving_direction(world, motion),
        "TLC": road.traffic_light(world, motion),
    }


def _findings(world: World, plan: Plan, motion: Motion, reference_advance: float) -> dict[str, Finding]:
    found, advance = _multipliers(world, motion), road.advance(world, motion)
    found |= {
        "EP": road.progress(advance, max(reference_advance, advance * epdms.multiplier(_scores(found)))),
        "TTC": collisions.time_to_collision(world, motion),
        "LK": road.lane_keeping(world, motion),
        "HC": comfort.history_comfort(motion),
    }
    if plan.previous:
        found["EC"] = comfort.extended_comfort(motion, Motion.of(world.scene.history[:-1], plan.previous))
    return found


def _scores(findings: Mapping[str, Finding]) -> dict[str, float]:
    return {name: found.score for name, found in findings.items()}
