"""The judges of one dataset, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from judgetests.base.grouping import grouped
from judgetests.base.wording import number
from judgetests.report.charts import Grid, Shade
from judgetests.results.records import ChangeRecord, CheckRecord, EvaluationRecord, Row
from judgetests.tasks.reading_names import FLIP


@dataclass(frozen=True)
class Line:
    check: CheckRecord
    change: ChangeRecord | None
    marks: Mapping[str, float]
    """Where value, low, high, min and max lie, from 0 to 100 along an axis that the check's judges share."""


def lines_by_check(checks: Sequence[CheckRecord]) -> dict[str, list[Line]]:
    changes = {(check.judge, change.name): change for check in checks for change in check.changes}
    in_order = sorted(checks, key=lambda check: (check.name == "regression", check.name == "invalid_rate"))
    return {name: list(_lines(own, changes)) for name, own in grouped(in_order, lambda check: check.name).items()}


def _lines(checks: Sequence[CheckRecord], changes: Mapping[tuple[str | None, str], ChangeRecord]) -> Iterator[Line]:
    figures = [_figures(check) for check in checks]
    values = [value for own in figures for value in own.values()] or [0.0]
    low, span = min(values), (max(values) - min(values)) or 1.0
    for check, own in zip(checks, figures, strict=True):
        marks = {name: round(6 + 88 * (value - low) / span, 1) for name, value in own.items()}
        yield Line(check, changes.get((check.judge, check.name.removesuffix(".bound"))), marks)


def _figures(check: CheckRecord) -> dict[str, float]:
    if not check.row or check.row.value is None:
        return {}
    low, high = check.row.ci or (None, None)
    figures = {"value": check.row.value, "low": low, "high": high, "min": check.min, "max": check.max}
    return {name: value for name, value in figures.items() if value is not None}


def heat_map(evaluations: Sequence[EvaluationRecord], rows: Sequence[Row]) -> Grid | None:
    moves = {
        (row.judge, row.perturbation): row.value
        for row in rows
        if row.metric in ("shift", "flip_rate") and row.perturbation and not row.slice and row.estimate == "anchor"
    }
    names = list(
        dict.fromkeys(
            [*(name for _, name in moves), *(n for evaluation in evaluations for n in evaluation.not_applicable)]
        )
    )
    if not {name for _, name in moves} - {FLIP}:
        return None
    most = max(value or 0 for value in moves.values()) or 1

    def shade(evaluation: EvaluationRecord, name: str) -> Shade:
        if (evaluation.judge, name) not in moves:
            return Shade("not applicable" if name in evaluation.not_applicable else "not run")
        return Shade(number(value := moves[evaluation.judge, name]), (value or 0) / most)

    measure = (
        "The mean move of a score" if any(r.metric == "shift" for r in rows) else "The share of verdicts that change"
    )
    return Grid(
        "Judge by perturbation",
        f"{measure}. A rerun is the noise floor.",
        "Perturbation",
        [str(evaluation.judge) for evaluation in evaluations],
        {name: [shade(evaluation, name) for evaluation in evaluations] for name in names},
    )


def slice_table(evaluation: EvaluationRecord, rows: Sequence[Row]) -> tuple[list[str], dict[str, list[Row | None]]]:
    """The gated metrics, and each slice's row for each of them."""
    sliced = {
        (r.slice, r.metric): r for r in rows if r.slice and not (r.perturbation or r.class_) and r.estimate == "anchor"
    }
    metrics = [name for name in evaluation.gated if any(metric == name for _, metric in sliced)]
    return metrics, {name: [sliced.get((name, metric)) for metric in metrics] for name, _ in sliced}


def class_table(rows: Sequence[Row]) -> tuple[list[str], dict[str, list[Row | None]]]:
    """The metrics that are measured for each class, and each class's row for each of them."""
    own = {(row.class_, row.metric): row for row in rows if row.class_ and not row.slice}
    metrics = list(dict.fromkeys(metric for _, metric in own))
    return metrics, {name: [own.get((name, metric)) for metric in metrics] for name, _ in own}
