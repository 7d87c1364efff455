"""Paired differences from a reference: the first judge, or the first run."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from judgetests.base.errors import DataError
from judgetests.base.wording import interval, number, signed
from judgetests.measure.changes import ComparedMetric, Overlap
from judgetests.report.choosing.entries import Entry, gated_in_all
from judgetests.stats import paired


def _pair(reference: Entry, other: Entry, name: str) -> tuple[paired.Paired, Overlap]:
    overlap, metric = Overlap.between(reference.seen, other.seen), reference.metric(name)
    readings = metric.readings(overlap.after.perturbations)
    try:
        if metric.calibrator:
            raise ValueError("it belongs to one run's calibrator")
        if overlap.after.scale.any_range and not metric.any_range:
            raise ValueError("with 'range: any', only correlations and ranking are defined")
        if not len(overlap.after):
            raise ValueError("they share no items")
        if not set(readings) <= set(overlap.after.readings) or (metric.across and len(readings) == 1):
            raise ValueError("one of them lacks the perturbations that it needs")
        return ComparedMetric(metric, readings).pair(overlap.before, overlap.after), overlap
    except (ValueError, TypeError, AssertionError) as error:
        sides = " and ".join(f"{entry.judge} in {entry.run}" for entry in (reference, other))
        raise DataError(f"{name} cannot be measured on both {sides}: {error}") from None


def rows(group: Sequence[Entry], metrics: Sequence[str] | None, by_run: bool) -> Iterator[tuple[str, ...]]:
    """A header, and a row for each metric and each entry after the first, with its difference from the first."""
    reference, *others = group
    label = attrgetter("run" if by_run else "judge")
    yield "Metric", "Run" if by_run else "Judge", "Value", label(reference), "Difference", "95% CI", "p", "Items"
    for name in group[0].by_class(metrics or gated_in_all(group)):
        for other in others:
            pair, overlap = _pair(reference, other, name)
            clusters, (old, new) = overlap.after.cluster_codes, pair.values
            p = paired.two_sided_p_value(pair, clusters, overlap.changed, seed=0)
            figures = number(new, 3), number(old, 3), signed(new - old), interval(pair.spread(clusters, 0)[1], 3)
            yield name, label(other), *figures, f"{p:.2g}", f"{len(overlap.after):,}"


def across_seeds(group: Sequence[Entry], metrics: Sequence[str] | None) -> Iterator[tuple[str, ...]]:
    first = group[0]
    references = {entry.run: entry for entry in group if entry.judge == first.judge}
    yield "Metric", "Judge", f"Mean difference from {first.judge}", "Seeds in favour", "Paired t", "p", "Sign test p"
    for name in group[0].by_class(metrics or gated_in_all(group)):
        for judge in dict.fromkeys(entry.judge for entry in group if entry.judge != first.judge):
            pairs = [
                _pair(references[entry.run], entry, name)[0]
                for entry in group
                if entry.judge == judge and entry.run in references
            ]
            if not pairs:
                raise DataError(f"no run has both {judge} and {first.judge}")
            differences = paired.across_seeds([pair.values[1] - pair.values[0] for pair in pairs])
            gains = paired.across_seeds([-pair.drop for pair in pairs])
            figures = signed(differences.mean), f"{gains.in_favour} of {len(pairs)}", number(differences.t)
            yield name, judge, *figures, number(differences.t_p, 3), gains.sign_test_in_words
