"""Apply a judge and its baseline's calibrator to unlabelled items: a score, an interval and a route for each."""

import argparse
import math
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from judgetests.base.errors import DataError, SuiteError
from judgetests.base.wording import count, printable, short_path
from judgetests.cli.arguments import OpenSuite, add_judging_flags, open_suite
from judgetests.cli.spreadsheet import refuse_suite_input, require_writable_out, write_rows
from judgetests.collect.collector import Collector, describe_items
from judgetests.collect.items import golds_for
from judgetests.collect.new_outputs import collector_for
from judgetests.data.datasets import load_for_criteria, unlabelled_file
from judgetests.data.items import Item
from judgetests.evidence.rows import as_stored
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.judge_changes import changed_keys, judge_changes
from judgetests.measure.changes import Overlap
from judgetests.measure.estimates import ROUTES
from judgetests.measure.unfamiliar import Unfamiliar

_FEWEST_TO_COMPARE = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, metavar="SUITE")
    parser.add_argument(
        "items", type=Path, metavar="ITEMS", help="a file with the dataset's columns; gold is not needed"
    )
    parser.add_argument("--out", type=Path, required=True, help="a .csv or .jsonl file to write")
    add_judging_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    out: Path = arguments.out
    require_writable_out(out, [arguments.items])
    with open_suite(arguments.suite, arguments, may_infer=True) as suite:
        refuse_suite_input(out, [evaluation_run.evaluation for evaluation_run in suite.runs])
        rows, remarks = _score(arguments, suite)
    write_rows(out, rows)
    routes = Counter(row["route"] for row in rows)
    print(f"{out}: {count(len(rows), 'item')}; " + ", ".join(f"{routes[route]:,} {route}" for route in ROUTES.values()))
    for remark in remarks:
        print(printable(remark))
    return 0


def _score(arguments: argparse.Namespace, suite: OpenSuite) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows to write, and what the user should know of them."""
    evaluation_run = suite.pick(arguments, arguments.criterion)
    evaluation, collector = evaluation_run.evaluation, evaluation_run.collector
    path, update_command = (
        evaluation.baseline_source,
        f"pytest {short_path(evaluation.suite_path)} --judge-update-baseline",
    )
    if not evaluation.task.can_average:
        raise SuiteError(f"{evaluation.title}: only scores on the scale have a calibrator")
    baseline = Baseline.read(path, evaluation.task)
    if not (baseline and baseline.calibration):
        is_set_up = evaluation.calibration and evaluation.regression
        advice = "Run" if is_set_up else "Give the suite 'calibration' and 'regression', then run"
        raise SuiteError(f"{short_path(path)}: no calibrator. {advice}: {update_command}")
    # The dataset is not needed here, so the calibrator says which of the optional perturbations apply.
    left_out = evaluation.optional - set(baseline.calibration.calibrator.perturbations)
    if misfit := baseline.calibration.why_incompatible(evaluation.calibration, evaluation.denoised - left_out):
        raise SuiteError(f"{short_path(path)}: {misfit}. Run: {update_command}")
    if evaluation.scale.fail_at_most is None or evaluation.scale.pass_at_least is None:
        raise SuiteError(
            f"{short_path(evaluation.suite_path)}: routes need 'fail_at_most' and 'pass_at_least' on this scale"
        )
    if changes := _changes_since(baseline, collector):
        problem = f"{short_path(path)}: the calibrator was fitted to a different judge. To refit it: {update_command}"
        raise SuiteError("\n".join([problem, *changes]))
    file = unlabelled_file(evaluation.dataset, arguments.items.absolute())
    items = load_for_criteria(file, golds_for(evaluation), labelling="unread").by_criterion[0]
    _refuse_sealed_items(items, baseline, file.path)
    file_collector = collector_for(file, items, collector, suite.registry().perturbations, suite.reply_cache)
    seen = as_stored(file_collector.observe_others(items, baseline.calibration.calibrator.perturbations))
    scored = baseline.calibration.apply(seen)
    unfamiliar = Unfamiliar.among(seen, baseline.observations, baseline.calibration, evaluation.suite.seed)
    calibrated = np.where(unfamiliar.items, np.nan, [scored.anchor, *scored.intervals.T])
    # Escalations stand, or they would stop just when a system gets worse.
    routes = np.where(unfamiliar.items, np.minimum(scored.routes, 0), scored.routes)
    figures = zip(*calibrated, seen.anchor, strict=True)
    rows = []
    for item, (score, lower, upper, anchor), route in zip(items, figures, routes, strict=True):
        rows.append(
            {
                "id": item.id,
                "score": _rounded(score),
                "lower": _rounded(lower),
                "upper": _rounded(upper),
                "route": ROUTES[int(route)],
                "anchor": _rounded(anchor),
            }
        )
    # An id that comes from the content is in no cell of the file, so only the place can join the two.
    placed = sorted((item.place, position) for position, item in enumerate(items) if item.place)
    rows = [rows[position] | {"row": f"{place.path.name}:{place.number}"} for place, position in placed] or rows
    return rows, _remarks(arguments, unfamiliar, len(baseline.observations), update_command)


def _refuse_sealed_items(items: Sequence[Item], baseline: Baseline, path: Path) -> None:
    if baseline.observations.sealed is None:
        return
    sealed, new = baseline.observations.in_part("sealed"), describe_items(baseline.observations.task, items)
    if found := int(np.isin(new.contents, sealed.contents).sum()):
        raise DataError(
            f"{short_path(path)} holds {count(found, 'sealed item')} of the suite's dataset, whose verdicts are never "
            "shown. Take those rows out."
        )


def _changes_since(baseline: Baseline, collector: Collector) -> list[str]:
    """Says in words how the judge differs from the one that the baseline's calibrator was fitted to."""
    evaluation, identity = collector.evaluation, collector.identity()
    if evaluation.judge.is_replay and changed_keys(baseline.judge, identity) == ["file"]:
        # A replay's file grows by the new items' verdicts. It is the same judge while the old ones stand.
        overlap = Overlap.between(baseline.observations, as_stored(collector.collect(collector.perturbations).seen))
        if len(overlap.after) == len(baseline.observations) and not overlap.changed.any():
            identity = dict(baseline.judge)
    return judge_changes(
        {**baseline.judge, "scale": str(baseline.observations.scale)}, identity | {"scale": str(evaluation.scale)}
    )


def _remarks(
    arguments: argparse.Namespace, unfamiliar: Unfamiliar, baseline_size: int, update_command: str
) -> list[str]:
    if gap := unfamiliar.gap:
        chosen = {key: getattr(arguments, key) for key in ("judge", "dataset", "criterion")}
        flags = [f"--{key}={name}" for key, name in chosen.items() if name]
        estimate = shlex.join(["judgetests", "estimate", str(arguments.suite), str(arguments.items), *flags])
        return [
            "These items are unlike those that the calibrator saw, so none is released, and none has a calibrated "
            "score or an interval.",
            f"  {gap.new:.0%} of them got {gap.trait}, against {gap.known:.0%} of the baseline's {baseline_size:,}.",
            "  To route them, label a random sample. Copy the suite with that sample in its dataset's place, record "
            "the copy's baseline, and score with the copy.",
            f"  For their pass rate or mean score: {estimate}",
        ]
    remarks = []
    if outside := int(unfamiliar.out_of_range.sum()):
        remarks.append(
            f"The judge scored {count(outside, 'item')} beyond the range that the calibrator saw. Such an item is not "
            "released, and has no calibrated score or interval. Add some like it to the suite's dataset, with labels, "
            f"and recalibrate: {update_command}"
        )
    if sparse := int(unfamiliar.few_readings.sum()):
        remarks.append(
            f"{count(sparse, 'item has', 'items have')} too few valid readings, since the judge's replies under the "
            "perturbations were invalid. Such an item is not released, and has no calibrated score or interval."
        )
    if baseline_size < _FEWEST_TO_COMPARE:
        remarks.append(
            f"The baseline has only {baseline_size} items, so even a large change from them can go unnoticed. "
            f"Label at least {_FEWEST_TO_COMPARE}."
        )
    if len(unfamiliar.items) < _FEWEST_TO_COMPARE:
        remarks.append(
            f"Among fewer than {_FEWEST_TO_COMPARE} items, even a large change from the calibrator's items can go "
            "unnoticed. Score them together with others from the same source."
        )
    return remarks


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 4)
