"""Turns an evaluation's state into records."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from judgetests.base.errors import DataError, JudgetestsError
from judgetests.base.hashing import digest
from judgetests.base.wording import number
from judgetests.baselines.baseline import Baseline
from judgetests.baselines.judge_changes import changed_keys, settings_then_and_now
from judgetests.checks.cell_gate import CellGate
from judgetests.evidence.rows import as_stored, to_rows
from judgetests.measure import findings
from judgetests.measure.changes import Overlap
from judgetests.measure.estimates import ROUTES, Calibrated
from judgetests.measure.measurer import Subject
from judgetests.measure.side_by_side import side_by_side
from judgetests.results.details import item_details
from judgetests.results.item_states import Earlier, ItemStates, deployed
from judgetests.results.records import EvaluationRecord, Place, Routed, Row
from judgetests.tasks.observations import Observations
from judgetests.tasks.readings import ANCHOR, RERUN

MOST_RATIONALES = 20


@dataclass(frozen=True)
class Extras:
    thumbnails: Path
    """The folder that keeps them."""
    rationales: bool


def describe_evaluation(gate: CellGate, place: Place, extras: Extras) -> EvaluationRecord:
    trial, evaluation = gate.trial, gate.evaluation
    seen = trial.observe(trial.readings)
    raters = (
        evaluation.task.rater_alpha([item.ratings for item in trial.items])
        if len(evaluation.dataset.raters) > 1
        else None
    )
    notes = [] if raters is None else [f"The dataset's own raters agree with each other at alpha {number(raters)}."]
    pooled, routes, routed = set(gate.measurer.noise) <= set(trial.readings), Subject("interval_width"), {}
    if pooled and evaluation.calibration and gate.measurer.measure(routes).n:
        held_out = cast(Calibrated, gate.measurer.observations(routes))
        notes, routed = notes + findings.routing(held_out), _routed(held_out)
    earlier = _earlier(gate, seen)
    states, rationales, cautions = ItemStates.of(as_stored(seen), earlier), {}, findings.cautions(trial)
    if extras.rationales:
        try:
            rationales = trial.rationales(
                [r for r in states.order if states.wrong[r] or states.changed[r]][:MOST_RATIONALES]
            )
        except JudgetestsError as error:
            cautions.append(f"There are no rationales: {error}")
    details, pictures = item_details(trial, states.order, rationales, extras.thumbnails)
    where: dict[str, Any] = place.model_dump()
    return EvaluationRecord(
        **where,
        task=evaluation.task.name,
        failing=evaluation.task.failing,
        description=evaluation.suite.description,
        items=len(seen),
        labelled_by=evaluation.dataset.labelled_by,
        identity=trial.identity(),
        environment=trial.environment(),
        seed=evaluation.suite.seed,
        hashes={
            "prompts": digest([(r.parts, r.texts) for reading in trial.readings[ANCHOR][0] for r in reading.requests])[
                :16
            ],
            "data": digest(seen.ids.tolist(), seen.contents.tolist(), seen.gold.tolist())[:16],
        },
        readings={name: table.size for name, table in seen.readings.items()},
        invalid={name: int(np.isnan(table).sum()) for name, table in seen.readings.items()},
        majority_rate=evaluation.task.majority_rate(seen),
        rater_alpha=raters,
        findings=[*evaluation.task.in_brief(seen), *findings.movement(seen), *findings.invalid_replies(trial), *notes],
        cautions=cautions,
        not_applicable=[name for name in evaluation.perturbations if name not in trial.perturbations and name != RERUN],
        estimates=[Row(**where, **asdict(measured)) for measured in (side_by_side(gate.measurer) if pooled else ())],
        gated=evaluation.gated_metrics,
        scale=asdict(seen.scale),
        observations=to_rows(seen),
        slices={name: values.tolist() for name, values in seen.slices.items()},
        baseline=earlier,
        changed=changed_keys(*settings_then_and_now(gate.baseline, trial)) if earlier and gate.baseline else [],
        accepted=gate.guard.file.accepted if earlier and gate.guard.file else [],
        routed=routed,
        coverage_target=1 - evaluation.calibration.alpha if evaluation.calibration else None,
        details=details,
        pictures=pictures,
        rows=[Row(**where, **vars(measured)) for measured in gate.measurer.everything(trial.readings)],
    )


def _earlier(gate: CellGate, seen: Observations) -> Earlier:
    with suppress(DataError):  # The regression test reports a baseline that cannot be read.
        # After an accepted drop, the items that a reviewer wants are those that got worse since the base.
        baseline = (
            gate.baseline and gate.guard.new_acceptances and Baseline.of(gate.guard.base_file, seen.task)
        ) or gate.baseline
        if baseline and len(before := Overlap.of(baseline.reference, seen).before):
            verdicts = deployed(before)
            return dict(
                zip(before.ids.tolist(), np.where(np.isnan(verdicts), np.array(None), verdicts).tolist(), strict=True)
            )
    return {}


def _routed(held_out: Calibrated) -> dict[str, Routed]:
    figures = np.column_stack([held_out.anchor, held_out.intervals, held_out.sd]).round(4).tolist()
    return {
        key: Routed(score=score, interval=(low, high), sd=sd, route=ROUTES[int(route)])
        for key, (score, low, high, sd), route in zip(held_out.ids.tolist(), figures, held_out.routes, strict=True)
    }
