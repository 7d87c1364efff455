"""Scenes as ordinary datasets, so that any judge can be tested on them: a row for each plan, and one for each pair."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import PIL.Image

from judgetests.driving.geometry.assess import Assessment, assess, with_human_filter
from judgetests.driving.geometry.motion import History, seen_from
from judgetests.driving.scenes.format import RULES_SECONDS, USUAL_STEP, Cameras, Plan, Scene
from judgetests.driving.scenes.pairs import Pair, Scores
from judgetests.driving.scenes.pictures import BirdsEye, camera_frame, stitched
from judgetests.toolkit import DataError, digest, number

Row = dict[str, Any]


@dataclass
class DatasetWriter:
    """Makes rows, and writes the pictures that they name into `folder`."""

    folder: Path
    prefix: str = ""
    """Starts the names of the pictures' folders, so that two datasets in one folder never redraw each other's."""
    by_camera: bool = False
    """Whether to name the cameras even of a scene that has only a front view, as other scenes have a rig."""
    _view: tuple[tuple[str, bool], BirdsEye] | None = None
    _drawn: set[str] = field(default_factory=set)
    _assessments: dict[str, list[Assessment]] = field(default_factory=dict)

    def plans(self, scenes: Iterable[Scene], *, rated: bool = False) -> Iterator[Row]:
        """Gold is people's score where the plans are `rated`, and otherwise the ideal. The two are never mixed."""
        for scene in scenes:
            assessed = _by_plan(with_human_filter(self._assessed(scene), scene.human))
            for plan in scene.plans:
                assessment = assessed.get(plan.id)
                yield {
                    "id": f"{scene.id}.{plan.id}",
                    **self._shared(scene),
                    "planner": plan.id,
                    "tail": _tail(assessment),
                    **self._candidate("candidate", scene, plan, assessment, is_labelled=rated),
                    **_why_unscored(scene, candidate=plan),
                    "gold": plan.score if rated else assessment and round(assessment.ideal.score, 6),
                    "notes": _notes(scene, plan, assessment),
                }

    def pairs(
        self, scenes: Iterable[Scene], choose: Callable[[Sequence[Plan], Scores], Iterable[Pair]]
    ) -> Iterator[Row]:
        chosen = []
        for scene in scenes:
            # The human filter would hide the very lapse in lane keeping that a hard pair is about.
            assessed = _by_plan(self._assessed(scene))
            scores = {key: assessment.subscores for key, assessment in assessed.items()}
            chosen += [(scene, assessed, pair) for pair in choose(scene.plans, scores)]
        # Sides alternate through each case and kind of pair, so that none of them gives the answer away.
        strata = [str((pair.preference, scene.case, pair.kind, pair.second.rank)) for scene, _, pair in chosen]
        swapped = set(sorted(range(len(chosen)), key=strata.__getitem__)[1::2])
        for position, (scene, assessed, pair) in enumerate(chosen):
            a, b = (pair.second, pair.first) if position in swapped else (pair.first, pair.second)
            preferred = "B" if position in swapped else "A"
            assessed_a, assessed_b = assessed.get(a.id), assessed.get(b.id)
            notes = {
                f"{side}: {title}": note
                for side, plan in (("A", a), ("B", b))
                for title, note in _notes(scene, plan, assessed.get(plan.id)).items()
            }
            is_labelled = pair.preference is not None
            yield {
                "id": ".".join([scene.id, *sorted([a.id, b.id])]),
                **self._shared(scene),
                "tail": _tail(assessed_a, assessed_b),
                "kind": pair.kind,
                **self._candidate("a", scene, a, assessed_a, is_labelled=is_labelled),
                **self._candidate("b", scene, b, assessed_b, is_labelled=is_labelled),
                **_why_unscored(scene, a=a, b=b),
                "gold": preferred if pair.preference == "first" else pair.preference,
                "notes": (_what_decides(a, b) if is_labelled else {})
                | (_notes(scene, a, None) if scene.why_no_rules else notes),
            }

    def _assessed(self, scene: Scene) -> list[Assessment]:
        """Without the human filter. Plans and pairs share them."""
        if scene.id not in self._assessments:
            self._assessments[scene.id] = [] if scene.why_no_rules else assess(scene, human_filter=False)
        return self._assessments[scene.id]

    def _draw(self, scene: Scene, plan: Plan, is_cut: bool) -> PIL.Image.Image:
        if self._view is None or self._view[0] != (scene.id, is_cut):
            self._view = (scene.id, is_cut), BirdsEye(scene)
        return self._view[1].with_plan(plan)

    def _shared(self, scene: Scene) -> Row:
        speed, acceleration = History.from_scene(scene).states[-1, 3:5].tolist()
        row: Row = {"scene": scene.id, "log": scene.group, "case": scene.case}
        row["ego"] = f"{number(speed, 1)} m/s, {number(acceleration, 1)} m/s2"
        more = {"intent": scene.intent, "step": scene.step != USUAL_STEP and scene.step, "no_rules": scene.why_no_rules}
        row |= {name: value for name, value in more.items() if value}
        if scene.cameras:
            row["cameras"] = self._cameras(scene, scene.cameras)
        return row

    def _cameras(self, scene: Scene, cameras: Cameras) -> str | dict[str, list[str]]:
        if not (self.by_camera or scene.has_rig):
            return self._picture("cameras", [scene.id], ".jpg", partial(stitched, cameras))
        return {
            name: [
                self._picture("cameras", [scene.id, name, str(position)], ".jpg", partial(camera_frame, path))
                for position, path in enumerate(frames, 1)
            ]
            for name, frames in cameras.items()
        }

    def _candidate(
        self, side: str, scene: Scene, plan: Plan, assessment: Assessment | None, *, is_labelled: bool
    ) -> Row:
        """A judge sees what gold is about: the whole plan if it has a score or rank, or else what the rules score."""
        is_cut = not (is_labelled or scene.why_no_rules) and any(map(scene.is_long, scene.plans))
        if is_cut:
            scene = scene.cut_to_horizon()
            plan = next(cut for cut in scene.plans if cut.id == plan.id)
        ids = [scene.id, plan.id, *(["cut"] if is_cut else [])]
        waypoints = seen_from(scene.history[-1], [pose[:2] for pose in plan.poses])
        return {
            f"{side}_bev": self._picture("bev", ids, ".png", lambda: self._draw(scene, plan, is_cut)),
            f"{side}_waypoints": " ".join(f"({number(ahead, 1)},{number(left, 1)})" for ahead, left in waypoints),
            f"{side}_subscores": assessment and {name: round(score, 6) for name, score in assessment.subscores.items()},
        }

    def _picture(self, kind: str, ids: Sequence[str], suffix: str, draw: Callable[[], PIL.Image.Image]) -> str:
        # The hash separates ids that differ only in case, or in characters that a file's name cannot hold.
        name = f"{self.prefix}{kind}/{re.sub(r'[^A-Za-z0-9-]', '_', '_'.join(ids))[:100]}_{digest(ids)[:6]}{suffix}"
        if name not in self._drawn:
            self._drawn.add(name)
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            draw().save(self.folder / name, optimize=True, quality=90)
        return name


def split(scenes: Sequence[Scene], holdout: float) -> dict[str, list[Scene]]:
    """By log, or by scene where there is none, and in the same shares for each case."""
    groups: dict[str | None, list[str]] = defaultdict(list)
    for group, case in sorted(
        {scene.group: scene.case for scene in scenes}.items(), key=lambda entry: digest(entry[0])
    ):
        groups[case].append(group)
    dealt = [group for case_groups in groups.values() for group in case_groups]
    held = {group for n, group in enumerate(dealt) if int((n + 1) * holdout + 0.5) > int(n * holdout + 0.5)}
    if not 0 < len(held) < len(dealt):
        raise DataError(f"a holdout of {holdout:g} leaves one part empty: there are {len(dealt)} logs or lone scenes")
    return {
        name: [scene for scene in scenes if (scene.group in held) == (name == "test")] for name in ("train", "test")
    }


def _tail(*plans: Assessment | None) -> str:
    if None in plans:
        return "no_rules"
    return "long_tail" if any(plan and plan.long_tail for plan in plans) else "ordinary"


def _by_plan(assessments: Iterable[Assessment]) -> dict[str, Assessment]:
    return {assessment.plan.id: assessment for assessment in assessments if not assessment.problem}


def _why_unscored(scene: Scene, **plans: Plan) -> Row:
    """A column for each side, where a plan fails alone."""
    reasons = {f"{side}_no_rules": scene.why_too_short(plan) for side, plan in plans.items()}
    return reasons if any(reasons.values()) and not scene.why_no_rules else {}


def _what_decides(a: Plan, b: Plan) -> Row:
    """The ideal scores in a pair's notes may be equal, or even favour the other plan."""
    if a.score is not None:
        return {"Gold": f"The higher given score decides, and not the ideal. A has {a.score:g} and B has {b.score:g}"}
    return {"Gold": f"The lower rank decides, and not the ideal. A is ranked {a.rank:g} and B is ranked {b.rank:g}"}


def _notes(scene: Scene, plan: Plan, assessment: Assessment | None) -> Row:
    if assessment is None:
        return {"Rules": f"They do not apply: {scene.why_no_rules or scene.why_too_short(plan)}"}
    cut = f"They score the first {RULES_SECONDS:g} s of its {len(plan.poses) * scene.step:g} s"
    return {
        **({"Rules": cut} if scene.is_long(plan) else {}),
        "Ideal": f"{number(assessment.ideal.score)}: {assessment.ideal.reason}",
        f"EPDMS {number(assessment.score)}": {
            f"{name} {found.score:.2g}": found.reason for name, found in assessment.findings.items()
        },
    }
