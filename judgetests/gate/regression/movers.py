"""Which items moved a metric since the baseline, and which way. Sealed items are never among them."""

import numpy as np

from judgetests.gate.outcome import Movers
from judgetests.gate.regression.comparison import Comparison
from judgetests.measure.findings import largest_first
from judgetests.stats.statistic import Codes

NOISE = 1e-4
"""A share of the largest effect that any item has. A smaller effect is a model's rounding."""

# Trying an item takes as long as the metric has totals, and a rank correlation has one for every distinct score.
_MOST_CELLS, _FEWEST_TRIED = 10_000_000, 500


def movers(comparison: Comparison, name: str) -> Movers:
    pair, ids = comparison.pairs[name].in_worst_slice(), comparison.overlap.after.ids
    changed, sealed = _largest_changes_first(comparison, name), comparison.overlap.after.sealed
    changed = changed if sealed is None else changed[~sealed[changed]]
    if not len(changed) or comparison.compared_metrics[name].only_sealed:
        return Movers()
    tried = np.sort(changed[: max(_MOST_CELLS // pair.stacked.formula.terms.width, _FEWEST_TRIED)])
    units = np.arange(len(tried))
    if (
        comparison.compared_metrics[name].metric.groups_by == "cluster"
    ):  # Its items win or lose only against each other.
        clusters = comparison.cluster_codes
        tried = np.sort(changed[np.isin(clusters[changed], clusters[tried])])
        units = np.unique(clusters[tried], return_inverse=True)[1]
    effects = pair.effects_of_each(tried, units)[units]
    largest = np.abs(effects).max(initial=0)
    if not largest > 1e-12:
        return Movers(together=tuple(ids[changed].tolist()))
    effects = np.round(effects / largest / NOISE)  # So that equal effects keep the items' order.
    worse, better = (
        tuple(ids[tried[largest_first(signed_effects, len(signed_effects))]].tolist())
        for signed_effects in (effects, -effects)
    )
    return Movers(worse, better, untried=len(changed) - len(tried))


def _largest_changes_first(comparison: Comparison, name: str) -> Codes:
    """The positions of the items that have another verdict in a reading that the metric reads."""
    readings = comparison.compared_metrics[name].readings
    earlier = [*comparison.readings_before, *([comparison.newest_overlap.before] if comparison.newest_overlap else [])]
    first, *others = (seen.only(readings) for seen in [*comparison.readings_after, *earlier])
    verdicts, moves = np.hstack([*first.readings.values()]), np.zeros(len(first))
    for other in others:
        other_verdicts = np.hstack([*other.readings.values()])
        distances = np.where(
            np.isnan(other_verdicts) != np.isnan(verdicts), first.span, first.task.distance(other_verdicts, verdicts)
        )
        moves += np.nansum(distances, axis=1) + np.abs(other.label_sd - first.label_sd)
    return np.array(largest_first(moves, len(moves)), np.intp)
