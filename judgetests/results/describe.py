"""Turns an evaluation's evidence into its record."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest
from judgetests.data.layout import RIVALS_COLUMN
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import repeat_of
from judgetests.evidence.rows import as_stored, to_rows
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.judge_changes import changed_keys, settings_then_and_now
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.reasons import Concessions
from judgetests.gate.regression.repeats import RunReadings
from judgetests.measure import findings
from judgetests.measure.changes import Overlap, shared_ids
from judgetests.measure.estimates import ROUTES, Calibrated
from judgetests.measure.measurer import Measurer, Subject
from judgetests.measure.raters import RaterComparison, rater_alpha
from judgetests.measure.side_by_side import side_by_side
from judgetests.results.details import item_details
from judgetests.results.item_states import BaselineVerdicts, ItemStates, deployed_verdicts
from judgetests.results.records import EvaluationRecord, ImageUse, Place, Routed, Row
from judgetests.results.sealed_rows import anonymous_sealed_part
from judgetests.stats.statistic import Floats
from judgetests.tasks.reading_names import ANCHOR, RERUN

MOST_RATIONALES = 20


@dataclass(frozen=True)
class EvaluationDescriber:
    """Builds the `EvaluationRecord` of one evaluation."""

    measurer: Measurer
    guard: Guard | None
    """None if the evaluation has no regression test."""

    def positions_needing_rationale(self) -> list[int]:
        """The positions of the items whose rationale a reviewer would want."""
        states = self._states
        wanted = [row for row in states.order if states.wrong[row] or states.changed[row]][:MOST_RATIONALES]
        return [self._open_rows[row] for row in wanted]

    @cached_property
    def _open_rows(self) -> list[int]:
        """The position of each open item among all."""
        return [row for row, item in enumerate(self.measurer.evidence.items) if not item.is_sealed]

    @property
    def _shown(self) -> Evidence:
        """Whatever the record says of single items, it says of these."""
        return self.measurer.evidence.open_part

    def record(
        self, place: Place, thumbnails: Path, rationales: Mapping[int, str], cautions: Sequence[str]
    ) -> EvaluationRecord:
        measurer, baseline_verdicts = self.measurer, self._baseline_verdicts
        evidence, evaluation, seen = measurer.evidence, measurer.evaluation, measurer.evidence.seen
        raters = RaterComparison.from_measurer(measurer)
        rater_findings = raters.in_words() if raters else []
        measurements = [*measurer.all_measurements(), *(raters.measurements() if raters else ())]
        can_pool = not evidence.lacks(measurer.noise)
        routing, routed, routed_as_recorded = _routes(measurer) if can_pool and evaluation.calibration else ([], {}, {})
        rationales = (
            {row: rationales[at] for row, at in enumerate(self._open_rows) if at in rationales} if rationales else {}
        )
        details, pictures = item_details(evaluation, self._shown, self._states, rationales, thumbnails)
        image_use = findings.image_use(seen, evaluation.suite.seed, excluding_invalid=evaluation.excludes_invalid)
        on_images = [image_use.sentence] if image_use else []
        is_blind = image_use is not None and not image_use.is_shown_to_look
        where: dict[str, Any] = place.model_dump()
        record = EvaluationRecord(
            **where,
            task=evaluation.task.name,
            failing=evaluation.task.failing,
            description=evaluation.criterion.spec.description or evaluation.suite.description,
            items=len(seen),
            labelled_by=evaluation.dataset.labelled_by,
            identity=dict(evidence.identity),
            environment=dict(evidence.environment),
            seed=evaluation.suite.seed,
            hashes={
                "prompts": digest(_prompts(measurer))[:16],
                "data": digest(seen.ids.tolist(), seen.contents.tolist(), seen.gold.tolist())[:16],
            },
            readings={name: table.size for name, table in seen.readings.items()},
            invalid={name: int(np.isnan(table).sum()) for name, table in seen.readings.items()},
            majority_rate=evaluation.task.majority_rate(seen),
            rater_alpha=rater_alpha(seen),
            alt_test_epsilon=evaluation.suite.epsilon,
            findings=[
                *findings.in_brief(seen, excluding_invalid=evaluation.excludes_invalid),
                *([] if is_blind else on_images),
                *findings.movement(seen, excluding_invalid=evaluation.excludes_invalid),
                *findings.invalid_replies(evidence),
                *rater_findings,
                *routing,
            ],
            cautions=[
                *(on_images if is_blind else []),
                *findings.cautions(evidence),
                *(raters.cautions() if raters else ()),
                *cautions,
            ],
            image_use=ImageUse(**image_use._asdict()) if image_use else None,
            not_applicable=[
                name for name in evaluation.perturbations if name not in evidence.perturbations and name != RERUN
            ],
            estimates=[Row(**where, **asdict(measured)) for measured in (side_by_side(measurer) if can_pool else ())],
            gated=evaluation.gated_metrics,
            scale=seen.scale.as_json(),
            observations=to_rows(self._shown.seen, with_ratings=True),
            sealed_observations=[] if seen.sealed is None else to_rows(anonymous_sealed_part(seen), with_ratings=True),
            slices={name: values.tolist() for name, values in self._shown.seen.slices.items()},
            rivalries=_rivalries(measurer) if seen.scale.numeric and not evaluation.task.candidates else [],
            repeats=self._repeats(),
            excludes_invalid=evaluation.excludes_invalid,
            changed=self._changed_settings(),
            accepted=self._reasons(),
            states=self._states.as_json(),
            routed=routed,
            routed_as_recorded=routed_as_recorded,
            coverage_target=1 - evaluation.calibration.alpha if evaluation.calibration else None,
            details=details,
            pictures=pictures,
            rows=[Row(**where, **vars(measured)) for measured in measurements],
        )
        return record.model_copy(update={"baseline": baseline_verdicts})  # Validating would copy a list for every item.

    def _changed_settings(self) -> list[str]:
        if not (self._baseline_verdicts and self._baseline):
            return []
        return changed_keys(*settings_then_and_now(self._baseline, self.measurer.evidence))

    def _reasons(self) -> list[Mapping[str, Any]]:
        """The baseline's accepted changes, without the values and ids that each is tied to, which can be many."""
        entries = self.guard.file.accepted if self._baseline_verdicts and self.guard and self.guard.file else []
        return [
            {key: value for key, value in entry.items() if key not in Concessions.model_fields} for entry in entries
        ]

    @cached_property
    def _states(self) -> ItemStates:
        return ItemStates.from_observations(as_stored(self._shown.seen), self._baseline_verdicts)

    @cached_property
    def _baseline(self) -> Baseline | None:
        with suppress(DataError):  # The regression test reports a baseline that cannot be read.
            return self.guard.baseline if self.guard else None
        return None

    @cached_property
    def _baseline_verdicts(self) -> BaselineVerdicts:
        baseline, seen = self._baseline, self._shown.seen
        with suppress(DataError):  # The regression test reports a base that cannot be read.
            if baseline and self.guard and self.guard.reasons:
                # After an accepted drop, the items that a reviewer wants are those that got worse since the base.
                baseline = self.guard.base_baseline or baseline
        if not baseline or baseline.reference.scale.any_range != seen.scale.any_range:
            return {}
        before = Overlap.between(baseline.reference, seen, with_changed=True).before
        if not len(before):
            return {}
        return dict(zip(before.ids.tolist(), _nan_as_none(deployed_verdicts(before)), strict=True))

    def _repeats(self) -> dict[str, list[list[float | None]]]:
        """The repeated readings of each item whose readings differ: the baseline's, and then today's."""
        check, evidence = self.measurer.evaluation.regression, self._shown
        if not (check and self._baseline and self._baseline_verdicts):
            return {}
        most = RunReadings(check, self.measurer).max_readings
        if most <= 1:
            return {}
        taken = [number for number in range(1, most) if not evidence.lacks([repeat_of(ANCHOR, number)])]
        today = [
            as_stored(seen) for seen in [evidence.seen, *(evidence.repeated([ANCHOR], number) for number in taken)]
        ]
        overlaps = [Overlap.between(seen, today[0], with_changed=True) for seen in self._baseline.references[:most]]
        ids, rows, _ = shared_ids(today[0], overlaps[0].after)
        old = np.column_stack([overlap.before.anchor for overlap in overlaps])
        new = np.column_stack([seen.anchor[rows] for seen in today])
        both = zip(ids.tolist(), _nan_as_none(old), _nan_as_none(new), strict=True)
        return {item_id: [then, now] for item_id, then, now in both if len(set(then)) > 1 or len(set(now)) > 1}


def _prompts(measurer: Measurer) -> list[object]:
    anchor = measurer.evidence.readings[ANCHOR][0]
    if measurer.evaluation.is_replayed:
        return [((), {})] * (len(anchor) * len(anchor[0].requests))  # Nothing was rendered.
    return [(request.parts, request.texts) for row in range(len(anchor)) for request in anchor.requests_on(row)]


def _rivalries(measurer: Measurer) -> list[str]:
    """A cluster may hold many sets of rivals, so their column counts, unless a metric ranks within clusters."""
    items, gated = measurer.evidence.open_part.items, measurer.evaluation.gated_metrics
    ranks_clusters = bool({"top1_accuracy", "ranking_accuracy"} & set(gated))
    if not ranks_clusters and all(RIVALS_COLUMN in item.fields for item in items):
        return [digest(item.fields[RIVALS_COLUMN])[:12] for item in items]
    are_candidates = ranks_clusters or (items[0].system and items[0].cluster != items[0].id)
    return [digest(item.cluster)[:12] for item in items] if are_candidates else []


def _nan_as_none(verdicts: Floats) -> list[Any]:
    return list(np.where(np.isnan(verdicts), np.array(None), verdicts).tolist())


def _routes(measurer: Measurer) -> tuple[list[str], dict[str, Routed], dict[str, Routed]]:
    """Gives the findings on routing, the held-out items under today's calibrator, and those under the baseline's.

    The last is empty if the two calibrators agree.
    """
    today, recorded = Subject("interval_width"), Subject("coverage")
    if not measurer.measure(today).n:
        return [], {}, {}
    fresh = cast(Calibrated, measurer.observations(today))
    stored = cast(Calibrated, measurer.observations(recorded)) if measurer.measure(recorded).n else fresh
    now, then = _routed(fresh), _routed(stored)
    if then == now:
        return findings.routing(fresh), now, {}
    calibrators = (
        ("The baseline's calibrator, which coverage and the regression test use", stored),
        ("A calibrator fitted today", fresh),
    )
    return [f"{name}: {' '.join(findings.routing(seen))}" for name, seen in calibrators], now, then


def _routed(held_out: Calibrated) -> dict[str, Routed]:
    held_out = held_out.in_part("open")
    figures = np.column_stack([held_out.anchor, held_out.intervals, held_out.sd]).round(4).tolist()
    return {
        item_id: Routed(score=score, interval=(low, high), sd=sd, route=ROUTES[int(route)])
        for item_id, (score, low, high, sd), route in zip(held_out.ids.tolist(), figures, held_out.routes, strict=True)
    }
