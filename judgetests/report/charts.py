"""A judge's charts, as shapes and shaded tables for the templates to draw. Each is made only where it applies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judgetests.base.wording import count
from judgetests.measure.estimates import ROUTES
from judgetests.report.groups import Group, cell_group
from judgetests.results.records import EvaluationRecord, Row
from judgetests.stats.arrays import nearest_label, tiers
from judgetests.stats.codes import Codes, joint_codes, rows_by_code
from judgetests.stats.statistic import Floats
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import FLIP

MOST_LABELS, MOST_CLASSES, BINS, SCATTER_STEPS = 11, 25, 10, 40
MOST_CONFUSIONS = 15
_TIERS = {-1: "fail", 0: "middle", 1: "pass"}

Ticks = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class GridCell:
    """One cell of a `Grid`. Its `depth`, from 0 to 1, is how darkly it is shaded."""

    text: str
    depth: float = 0.0
    marked: bool = False
    group: Group | None = None
    """The items that the cell counts."""


@dataclass(frozen=True)
class Grid:
    """A table whose cells are shaded by their values, such as a confusion matrix."""

    title: str
    caption: str
    corner: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[GridCell]]

    @property
    def is_wide(self) -> bool:
        """Whether it needs a row of the page to itself."""
        return sum(max(len(name), 4) + 2 for name in [max(self.rows, key=len), *self.columns]) > 44


@dataclass(frozen=True)
class Plot:
    """A chart of bars or dots. Coordinates run from 0 to 1, rightward and upward."""

    title: str
    caption: str
    x_title: str
    y_title: str
    x_ticks: Ticks
    y_ticks: Ticks
    bars: Sequence[tuple[float, float, float, str]] = ()
    """Each bar's left edge, right edge, height and style."""
    dots: Sequence[tuple[float, float, float]] = ()
    """Each dot's x, y and weight, which is from 0 to 1."""
    joined: bool = False
    guide: Sequence[float] = ()
    """The ends of a dashed line, as x0, y0, x1 and y1."""


def charts(evaluation: EvaluationRecord, seen: Observations, rows: Sequence[Row]) -> list[Grid | Plot]:
    labels, drawn = seen.scale.labels, list[Grid | Plot | None]()
    fits_a_matrix = (
        len(labels or ()) <= MOST_LABELS
        if seen.task.can_average
        else len(np.union1d(seen.gold, seen.anchor[seen.valid()])) <= MOST_CLASSES
    )
    if labels and fits_a_matrix and not seen.scale.any_range:
        drawn.append(_confusion(seen, labels))
    elif labels and not seen.task.can_average:
        drawn.append(_commonest_confusions(seen, labels))
    valid = seen.take(seen.valid())
    if seen.task.can_average and len(valid):
        drawn.append(_histogram(valid))
        if not np.isin(np.r_[valid.anchor, valid.gold], labels or ()).all():  # Or the matrix says it all.
            drawn.append(_scatter(valid))
        drawn.append(_reliability(valid))
    if seen.scale.any_range and len(valid):
        drawn.append(_scatter(valid))
    drawn += [_uncertainty(evaluation, valid), _coverage(evaluation, rows), _routes(evaluation, seen)]
    return [chart for chart in drawn if chart]


def _rows_by_cell(seen: Observations, labels: Sequence[float]) -> dict[tuple[float, float], Codes]:
    """The items with each gold label and verdict. Infinity stands for an invalid reply."""
    gold, judged = (np.nan_to_num(nearest_label(values, labels), nan=np.inf) for values in (seen.gold, seen.anchor))
    return {(float(gold[rows[0]]), float(judged[rows[0]])): rows for rows in rows_by_code(joint_codes(gold, judged))}


def _gold_totals(rows_by_cell: Mapping[tuple[float, float], Codes]) -> Counter[float]:
    totals = Counter[float]()
    for (truth, _), rows in rows_by_cell.items():
        totals[truth] += len(rows)
    return totals


def _verdict_name(seen: Observations, verdict: float) -> str:
    if verdict < np.inf:
        return seen.scale.label_of(verdict)
    return "no verdict" if "invalid" in seen.scale.by_name else "invalid"


def _cell_name(seen: Observations, truth: float, verdict: float) -> str:
    return f"gold {seen.scale.label_of(truth)}, judged {_verdict_name(seen, verdict)}"


def _commonest_confusions(seen: Observations, labels: Sequence[float]) -> Grid | None:
    """Stands in for a confusion matrix that would be too large to read."""
    rows_by_cell = _rows_by_cell(seen, labels)
    totals = _gold_totals(rows_by_cell)
    confusions = [(cell, rows) for cell, rows in rows_by_cell.items() if cell[0] != cell[1]]
    shown = sorted(confusions, key=lambda confusion: -len(confusion[1]))[:MOST_CONFUSIONS]
    lines = {}
    for (truth, verdict), rows in shown:
        name = _cell_name(seen, truth, verdict)
        group = cell_group(name, rows, seen.task.noun, "confusion matrix")
        lines[name] = [GridCell(f"{len(rows):,} of {totals[truth]:,}", len(rows) / totals[truth], group=group)]
    listed, errors = (sum(len(rows) for _, rows in cells) for cells in (shown, confusions))
    caption = (
        f"There are too many classes for a matrix. These hold {listed:,} of the {count(errors, 'error')}. "
        "Each count is out of its gold class, and links to its items."
    )
    return Grid("Commonest confusions", caption, "Confusion", ["Items"], lines) if lines else None


def _confusion(seen: Observations, labels: Sequence[float]) -> Grid:
    write, label_by_name, rows_by_cell = seen.scale.label_of, seen.scale.by_name, _rows_by_cell(seen, labels)
    used, totals = {label for cell in rows_by_cell for label in cell}, _gold_totals(rows_by_cell)
    order = [
        label_by_name[name]
        for name in seen.task.listed(label_by_name)
        if seen.task.can_average or label_by_name[name] in used
    ]
    columns = [*order, np.inf] if np.inf in used else order

    def cell(truth: float, verdict: float) -> GridCell:
        rows = rows_by_cell.get((truth, verdict))
        if rows is None:
            return GridCell("0", marked=truth == verdict)
        group = cell_group(_cell_name(seen, truth, verdict), rows, seen.task.noun, "confusion matrix")
        return GridCell(f"{len(rows):,}", len(rows) / totals[truth], truth == verdict, group)

    in_one_order = ", in the order given" if FLIP in seen.readings else ""
    caption = f"Gold down, the judge across{in_one_order}. Framed cells agree, and each count links to its items."
    grid_cells = {write(truth): [cell(truth, verdict) for verdict in columns] for truth in order}
    return Grid("Confusion matrix", caption, "Gold", [_verdict_name(seen, verdict) for verdict in columns], grid_cells)


def _normalised(seen: Observations, values: Floats) -> Floats:
    """Maps values from the scale to the range 0 to 1."""
    return (values - seen.scale.low) / seen.scale.span


def _scale_ticks(seen: Observations) -> Ticks:
    scale = seen.scale
    values = np.array(
        scale.labels if scale.labels and len(scale.labels) <= 7 else np.linspace(scale.low, scale.high, 5)
    )
    return list(zip(_normalised(seen, values).tolist(), map(scale.label_of, values), strict=True))


def _ticks_to(largest: float) -> tuple[float, Ticks]:
    """Gives a round number that is at least `largest`, and the ticks of an axis that ends there."""
    unit = 10 ** np.floor(np.log10(largest or 1))
    top = float(next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if step * unit >= largest))
    return top, [(share, f"{top * share:,g}") for share in (0, 0.5, 1)]


def _histogram(seen: Observations) -> Plot:
    steps = len(seen.scale.labels) - 1 if seen.scale.labels and len(seen.scale.labels) <= MOST_LABELS else BINS
    gold, judged = (
        np.bincount(np.floor(_normalised(seen, values) * steps + 0.5).astype(int), minlength=steps + 1)
        for values in (seen.gold, seen.anchor)
    )
    top, y_ticks = _ticks_to(max(gold.max(), judged.max()))
    width = 1 / (steps + 1)
    bars = [
        ((step + start) * width, (step + start + 0.42) * width, amount / top, style)
        for amounts, start, style in ((gold, 0.06, "hollow"), (judged, 0.52, "solid"))
        for step, amount in enumerate(amounts.tolist())
        if amount
    ]
    x_ticks = [((share * steps + 0.5) * width, text) for share, text in _scale_ticks(seen)]
    return Plot(
        "Scores against gold", "Hollow bars are gold, solid ones the judge.", "Score", "Items", x_ticks, y_ticks, bars
    )


def _scatter(seen: Observations) -> Plot:
    (low, high), ticks = seen.ends, _scale_ticks(seen)
    judged = (seen.anchor - low) / (high - low or 1)
    points = np.round(np.column_stack([_normalised(seen, seen.gold), judged]) * SCATTER_STEPS)
    _, first, counts = np.unique(joint_codes(*points.T), return_index=True, return_counts=True)
    dots = np.column_stack([points[first] / SCATTER_STEPS, counts / max(counts.max(), 4)]).tolist()
    if seen.scale.any_range:
        judge_ticks = [(share, f"{low + share * (high - low):.2g}") for share in (0, 0.5, 1)]
        return Plot("Each item", "Larger dots hold more items.", "Gold", "Judge", ticks, judge_ticks, dots=dots)
    caption = "Larger dots hold more items. The line is a perfect judge."
    return Plot("Each item", caption, "Gold", "Judge", ticks, ticks, dots=dots, guide=(0, 0, 1, 1))


def _means(groups: Floats, x: Floats, y: Floats) -> list[tuple[float, float, float]]:
    """Gives each group's mean x, its mean y, and its size as a share of the largest group's."""
    masks = [groups == group for group in np.unique(groups)]
    largest = max(int(mask.sum()) for mask in masks)
    return [(float(x[mask].mean()), float(y[mask].mean()), int(mask.sum()) / largest) for mask in masks]


def _reliability(seen: Observations) -> Plot:
    score, ticks = _normalised(seen, seen.anchor), _scale_ticks(seen)
    dots = _means(np.minimum(np.floor(score * BINS), BINS - 1), score, _normalised(seen, seen.gold))
    caption = "Above the line the judge is too harsh, and below it too lenient."
    guide = (0, 0, 1, 1)
    return Plot("Reliability", caption, "Judge's score", "Mean gold", ticks, ticks, dots=dots, joined=True, guide=guide)


def _uncertainty(evaluation: EvaluationRecord, seen: Observations) -> Plot | None:
    sd, score, source = seen.label_sd, seen.anchor, "the label probabilities"
    routed = {item_id: item for item_id, item in evaluation.routed.items() if item.score is not None}
    if len({item.sd for item in routed.values()}) > 1:
        seen, source = seen.take(np.isin(seen.ids, list(routed))), "the calibrator"
        sd, score = np.array([(routed[item_id].sd, routed[item_id].score) for item_id in seen.ids.tolist()], float).T
    if len(sd) < BINS or np.ptp(sd) == 0:
        return None
    fifths = np.searchsorted(np.quantile(sd, [0.2, 0.4, 0.6, 0.8]), sd).astype(float)
    means = _means(fifths, sd, np.abs(score - seen.gold))
    (right, x_ticks), (top, y_ticks) = (_ticks_to(max(mean[axis] for mean in means)) for axis in (0, 1))
    dots = [(x / right, y / top, 0.3) for x, y, _ in means]
    caption = f"Items in fifths, by the s.d. from {source}. A useful s.d. rises with the error."
    return Plot(
        "Uncertainty against error", caption, "Stated s.d.", "Mean error", x_ticks, y_ticks, dots=dots, joined=True
    )


def _coverage(evaluation: EvaluationRecord, rows: Sequence[Row]) -> Plot | None:
    names = {"coverage": "all"} | {f"coverage_{tier}": tier for tier in _TIERS.values()}
    values = {
        names[row.metric]: row.value for row in rows if row.metric in names and not row.slice and row.value is not None
    }
    target = evaluation.coverage_target
    if not values or target is None:
        return None
    width = 1 / len(values)
    bars = [((n + 0.2) * width, (n + 0.8) * width, value, "solid") for n, value in enumerate(values.values())]
    x_ticks = [((n + 0.5) * width, name) for n, name in enumerate(values)]
    whose = "The baseline's intervals" if evaluation.routed_as_recorded else "Intervals"
    caption = f"{whose} hold gold {values.get('all', 0):.0%} of the time. The line is the aim, {target:.0%}."
    return Plot(
        "Coverage by region of gold",
        caption,
        "Gold's region",
        "Coverage",
        x_ticks,
        _ticks_to(1)[1],
        bars,
        guide=(0, target, 1, target),
    )


def _routes(evaluation: EvaluationRecord, seen: Observations) -> Grid | None:
    scale = seen.scale
    if not evaluation.routed or scale.fail_at_most is None or scale.pass_at_least is None:
        return None
    tier = tiers(seen.gold, fail_at_most=scale.fail_at_most, pass_at_least=scale.pass_at_least, labels=scale.labels)
    routed = evaluation.routed
    item_routes = np.array([routed[item_id].route if item_id in routed else "" for item_id in seen.ids.tolist()])
    routes = list(ROUTES.values())
    rows_by_cell = {
        (code, route): np.flatnonzero((tier == code) & (item_routes == route)) for code in _TIERS for route in routes
    }
    largest = max(map(len, rows_by_cell.values()))

    def cell(code: int, route: str) -> GridCell:
        rows = rows_by_cell[code, route]
        group = cell_group(f"{_TIERS[code]} gold, routed to {route}", rows, "held-out item", "table of routes")
        return GridCell(f"{len(rows):,}", len(rows) / largest, route == ROUTES[code], group if len(rows) else None)

    caption = (
        f"Where a calibrator that is fitted today sends {count(len(evaluation.routed), 'held-out item')}. "
        "A released failure is the costly mistake."
    )
    return Grid(
        "Routes",
        caption,
        "Gold",
        routes,
        {name: [cell(code, route) for route in routes] for code, name in _TIERS.items()},
    )
