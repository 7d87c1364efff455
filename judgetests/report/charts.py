"""A judge's charts, as shapes and shaded tables for the templates to draw. Each is made only where it applies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from judgetests.base.wording import count
from judgetests.measure.estimates import ROUTES
from judgetests.report.groups import Group, of_cell
from judgetests.results.records import EvaluationRecord, Row
from judgetests.stats.arrays import nearest_label, tiers
from judgetests.stats.codes import joint_codes, rows_by_code
from judgetests.stats.statistic import Floats
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import FLIP

MOST_LABELS, MOST_CLASSES, BINS, SCATTER_STEPS = 11, 25, 10, 40
_TIERS = {-1: "fail", 0: "middle", 1: "pass"}

Ticks = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Shade:
    text: str
    depth: float = 0.0
    marked: bool = False
    group: Group | None = None
    """The items that it counts."""


@dataclass(frozen=True)
class Grid:
    title: str
    caption: str
    corner: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[Shade]]

    @property
    def is_wide(self) -> bool:
        """Whether it needs a row of the page to itself."""
        return sum(max(len(name), 4) + 2 for name in [max(self.rows, key=len), *self.columns]) > 44


@dataclass(frozen=True)
class Plot:
    """Coordinates run from 0 to 1, rightward and upward."""

    title: str
    caption: str
    x_title: str
    y_title: str
    x_ticks: Ticks
    y_ticks: Ticks
    bars: Sequence[tuple[float, float, float, str]] = ()
    """Left, right, height and style."""
    dots: Sequence[tuple[float, float, float]] = ()
    """With their weight from 0 to 1."""
    joined: bool = False
    guide: Sequence[float] = field(default_factory=tuple)
    """The ends of a dashed line."""


def charts(evaluation: EvaluationRecord, seen: Observations, rows: Sequence[Row]) -> list[Grid | Plot]:
    labels, made = seen.scale.labels, list[Grid | Plot | None]()
    is_small = (
        len(labels or ()) <= MOST_LABELS
        if seen.task.can_average
        else len(np.union1d(seen.gold, seen.anchor[seen.valid()])) <= MOST_CLASSES
    )
    if labels and is_small and not seen.scale.any_range:
        made.append(_confusion(seen, labels))
    valid = seen.take(seen.valid())
    if seen.task.can_average and len(valid):
        made.append(_histogram(valid))
        if not np.isin(np.r_[valid.anchor, valid.gold], labels or ()).all():  # Or the matrix says it all.
            made.append(_scatter(valid))
        made.append(_reliability(valid))
    if seen.scale.any_range and len(valid):
        made.append(_scatter(valid))
    made += [_uncertainty(evaluation, valid), _coverage(evaluation, rows), _routes(evaluation, seen)]
    return [chart for chart in made if chart]


def _confusion(seen: Observations, labels: Sequence[float]) -> Grid:
    write, named = seen.scale.write, seen.scale.by_name
    gold, judged = (np.nan_to_num(nearest_label(v, labels), nan=np.inf).tolist() for v in (seen.gold, seen.anchor))
    used = {*gold, *judged}
    order = [named[name] for name in seen.task.listed(named) if seen.task.can_average or named[name] in used]
    columns, totals = order + [np.inf] * (np.inf in judged), Counter(gold)
    cells = {
        (gold[rows[0]], judged[rows[0]]): rows for rows in rows_by_code(joint_codes(np.array(gold), np.array(judged)))
    }
    no_verdict = "no verdict" if "invalid" in named else "invalid"
    names = {said: write(said) if said < np.inf else no_verdict for said in columns}

    def shade(truth: float, said: float) -> Shade:
        if (rows := cells.get((truth, said))) is None:
            return Shade("0", marked=truth == said)
        group = of_cell(f"gold {write(truth)}, judged {names[said]}", rows, seen.task.noun, "confusion matrix")
        return Shade(f"{len(rows):,}", len(rows) / totals[truth], truth == said, group)

    in_one_order = ", in the order given" if FLIP in seen.readings else ""
    caption = f"Gold down, the judge across{in_one_order}. Framed cells agree, and each count links to its items."
    shades = {write(truth): [shade(truth, said) for said in columns] for truth in order}
    return Grid("Confusion matrix", caption, "Gold", list(names.values()), shades)


def _shares(seen: Observations, values: Floats) -> Floats:
    return (values - seen.scale.low) / seen.scale.span


def _scale_ticks(seen: Observations) -> Ticks:
    scale = seen.scale
    values = np.array(
        scale.labels if scale.labels and len(scale.labels) <= 7 else np.linspace(scale.low, scale.high, 5)
    )
    return list(zip(_shares(seen, values).tolist(), map(scale.write, values), strict=True))


def _ticks_to(most: float) -> tuple[float, Ticks]:
    """A round top that is no less than `most`, and its ticks."""
    unit = 10 ** np.floor(np.log10(most or 1))
    top = float(next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if step * unit >= most))
    return top, [(share, f"{top * share:,g}") for share in (0, 0.5, 1)]


def _histogram(seen: Observations) -> Plot:
    steps = len(seen.scale.labels) - 1 if seen.scale.labels and len(seen.scale.labels) <= MOST_LABELS else BINS
    gold, judged = (
        np.bincount(np.floor(_shares(seen, v) * steps + 0.5).astype(int), minlength=steps + 1)
        for v in (seen.gold, seen.anchor)
    )
    (top, y_ticks), width = _ticks_to(max(gold.max(), judged.max())), 1 / (steps + 1)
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
    places = np.round(np.column_stack([_shares(seen, seen.gold), judged]) * SCATTER_STEPS)
    _, first, counts = np.unique(joint_codes(*places.T), return_index=True, return_counts=True)
    dots = np.column_stack([places[first] / SCATTER_STEPS, counts / max(counts.max(), 4)]).tolist()
    if seen.scale.any_range:
        own_ticks = [(share, f"{low + share * (high - low):.2g}") for share in (0, 0.5, 1)]
        return Plot("Each item", "Larger dots hold more items.", "Gold", "Judge", ticks, own_ticks, dots=dots)
    caption = "Larger dots hold more items. The line is a perfect judge."
    return Plot("Each item", caption, "Gold", "Judge", ticks, ticks, dots=dots, guide=(0, 0, 1, 1))


def _means(groups: Floats, x: Floats, y: Floats) -> list[tuple[float, float, float]]:
    masks = [groups == group for group in np.unique(groups)]
    most = max(int(mask.sum()) for mask in masks)
    return [(float(x[mask].mean()), float(y[mask].mean()), int(mask.sum()) / most) for mask in masks]


def _reliability(seen: Observations) -> Plot:
    score, ticks = _shares(seen, seen.anchor), _scale_ticks(seen)
    dots = _means(np.minimum(np.floor(score * BINS), BINS - 1), score, _shares(seen, seen.gold))
    caption = "Above the line the judge is too harsh, and below it too lenient."
    return Plot("Reliability", caption, "Judge's score", "Mean gold", ticks, ticks, (), dots, True, (0, 0, 1, 1))


def _uncertainty(evaluation: EvaluationRecord, seen: Observations) -> Plot | None:
    sd, score, source = seen.label_sd, seen.anchor, "the label probabilities"
    routed = {key: one for key, one in evaluation.routed.items() if one.score is not None}
    if len({one.sd for one in routed.values()}) > 1:
        seen, source = seen.take(np.isin(seen.ids, list(routed))), "the calibrator"
        sd, score = np.array([(routed[key].sd, routed[key].score) for key in seen.ids.tolist()], float).T
    if len(sd) < BINS or np.ptp(sd) == 0:
        return None
    fifths = np.searchsorted(np.quantile(sd, [0.2, 0.4, 0.6, 0.8]), sd).astype(float)
    means = _means(fifths, sd, np.abs(score - seen.gold))
    (right, x_ticks), (top, y_ticks) = (_ticks_to(max(mean[axis] for mean in means)) for axis in (0, 1))
    dots = [(x / right, y / top, 0.3) for x, y, _ in means]
    caption = f"Items in fifths, by the s.d. from {source}. A useful s.d. rises with the error."
    return Plot("Uncertainty against error", caption, "Stated s.d.", "Mean error", x_ticks, y_ticks, (), dots, True)


def _coverage(evaluation: EvaluationRecord, rows: Sequence[Row]) -> Plot | None:
    names = {"coverage": "all"} | {f"coverage_{tier}": tier for tier in _TIERS.values()}
    values = {names[r.metric]: r.value for r in rows if r.metric in names and not r.slice and r.value is not None}
    if not values or (target := evaluation.coverage_target) is None:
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
    route_of = np.array([one.route if (one := evaluation.routed.get(key)) else "" for key in seen.ids.tolist()])
    routes = list(ROUTES.values())
    cells = {(code, route): np.flatnonzero((tier == code) & (route_of == route)) for code in _TIERS for route in routes}
    most = max(map(len, cells.values()))

    def shade(code: int, route: str) -> Shade:
        rows = cells[code, route]
        group = of_cell(f"{_TIERS[code]} gold, routed to {route}", rows, "held-out item", "table of routes")
        return Shade(f"{len(rows):,}", len(rows) / most, route == ROUTES[code], group if len(rows) else None)

    caption = (
        f"Where a calibrator that is fitted today sends {count(len(evaluation.routed), 'held-out item')}. "
        "A released failure is the costly mistake."
    )
    return Grid(
        "Routes",
        caption,
        "Gold",
        routes,
        {name: [shade(code, route) for route in routes] for code, name in _TIERS.items()},
    )
