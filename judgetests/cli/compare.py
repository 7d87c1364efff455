"""Put judges or runs side by side, with paired differences from the first."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import aligned, interval, nearest, number, printable, signed
from judgetests.cli.arguments import add_folder_flags, local_registry, open_suite
from judgetests.cli.stored import LastRuns, stored_observations
from judgetests.evidence.rows import from_rows
from judgetests.measure.changes import Comparand, Overlap
from judgetests.registry import Registry
from judgetests.results.read import read_results
from judgetests.stats import paired
from judgetests.tasks.built_in import TASKS, stored_task
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations


@dataclass(frozen=True)
class _Entry:
    """One judge on one dataset in one run."""

    run: str
    suite: str
    dataset: str
    judge: str
    seen: Observations
    metrics: Mapping[str, Metric]
    gated: Sequence[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a report folder, results.json or suite. One compares its judges; several compare each judge across them",
    )
    parser.add_argument("--metric", action="append", help="a metric to show (default: those that are gated)")
    parser.add_argument("--reference", metavar="JUDGE", help="the judge that the others are compared with")
    parser.add_argument("--seeds", action="store_true", help="each run is one seed: compare the judges across them")
    add_folder_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    entries = [entry for path in arguments.runs for entry in _entries(path, arguments)]
    if arguments.reference not in (None, *(judges := {entry.judge for entry in entries})):
        raise DataError(f"there is no judge '{arguments.reference}'. {nearest(arguments.reference, judges)}")
    by_run = len(arguments.runs) > 1 and not arguments.seeds
    groups: dict[str, list[_Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: not by_run and entry.judge != arguments.reference):
        groups[f"{entry.suite}: {f'{entry.judge} on ' if by_run else ''}{entry.dataset}"].append(entry)
    tables = {
        title: list(_seed_rows(group, arguments.metric) if arguments.seeds else _rows(group, arguments.metric, by_run))
        for title, group in groups.items()
        if len({entry.run if by_run else entry.judge for entry in group}) > 1
    }
    if not tables:
        takes = "the same judge and dataset in two runs" if by_run else "two judges on one dataset"
        raise DataError(f"nothing to compare: that takes {takes}")
    for title, rows in tables.items():
        print(printable("\n  ".join([title, *aligned(rows)])), end="\n\n")
    return 0


def _entries(path: Path, arguments: argparse.Namespace) -> list[_Entry]:
    if path.suffix in (".yaml", ".yml"):
        last_runs = LastRuns()
        with open_suite(path, arguments) as suite:
            stored = [(opened.evaluation, stored_observations(suite, opened, last_runs)[0]) for opened in suite.runs]
        return [
            _Entry(
                str(path),
                path.stem,
                _subject(one.dataset_name, one.criterion.name),
                one.judge_name,
                seen,
                one.metrics,
                one.gated_metrics,
            )
            for one, seen in stored
        ]
    entries = []
    for evaluation in read_results(path).evaluations:
        registry = Registry() if evaluation.task in TASKS else local_registry()
        seen = from_rows(stored_task(evaluation.task, evaluation.scale, registry.tasks), evaluation.observations)
        metrics = registry.metrics(evaluation.task)
        gated = [name for name in evaluation.gated if name in metrics]
        entries.append(
            _Entry(
                str(path),
                evaluation.suite,
                _subject(evaluation.dataset, evaluation.criterion),
                str(evaluation.judge),
                seen,
                metrics,
                gated,
            )
        )
    return entries


def _subject(dataset: str | None, criterion: str | None) -> str:
    return ", ".join(filter(None, [dataset, criterion]))


def _gated_in_all(group: Sequence[_Entry]) -> list[str]:
    return [
        name
        for name in group[0].gated
        if all(name in entry.gated for entry in group) and not group[0].metrics[name].calibrator
    ]


def _by_class(names: Sequence[str], entry: _Entry) -> Iterator[str]:
    """`recall` stands for `recall.cat`, `recall.dog` and so on."""
    for name in names:
        if name in entry.metrics and entry.metrics[name].per_class:
            yield from (f"{name}.{entry.seen.scale.write(label)}" for label in sorted(set(entry.seen.gold.tolist())))
        else:
            yield name


def _pair(reference: _Entry, other: _Entry, name: str) -> tuple[paired.Paired, Overlap]:
    label = None
    if name not in reference.metrics and (base := reference.metrics.get(name.partition(".")[0])) and base.per_class:
        label = reference.seen.scale.read(name.partition(".")[2])
        name = name if label is None else base.name
    if name not in reference.metrics:
        raise DataError(f"unknown metric '{name}' for this task. {nearest(name, reference.metrics)}")
    overlap, metric = Overlap.of(reference.seen, other.seen), reference.metrics[name].for_class(label)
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
        return Comparand(metric, readings).pair(overlap.before, overlap.after), overlap
    except (ValueError, TypeError, AssertionError) as error:
        sides = " and ".join(f"{entry.judge} in {entry.run}" for entry in (reference, other))
        raise DataError(f"{name} cannot be measured on both {sides}: {error}") from None


def _rows(group: Sequence[_Entry], metrics: Sequence[str] | None, by_run: bool) -> Iterator[tuple[str, ...]]:
    reference, *others = group
    label = attrgetter("run" if by_run else "judge")
    yield "Metric", "Run" if by_run else "Judge", "Value", label(reference), "Difference", "95% CI", "p", "Items"
    for name in _by_class(metrics or _gated_in_all(group), group[0]):
        for other in others:
            pair, overlap = _pair(reference, other, name)
            clusters, (old, new) = overlap.after.cluster_codes, pair.values
            p = paired.two_sided_p_value(pair, clusters, overlap.changed, seed=0)
            figures = number(new, 3), number(old, 3), signed(new - old), interval(pair.spread(clusters, 0)[1], 3)
            yield name, label(other), *figures, f"{p:.2g}", f"{len(overlap.after):,}"


def _seed_rows(group: Sequence[_Entry], metrics: Sequence[str] | None) -> Iterator[tuple[str, ...]]:
    first = group[0]
    references = {entry.run: entry for entry in group if entry.judge == first.judge}
    yield "Metric", "Judge", f"Mean difference from {first.judge}", "Seeds in favour", "Paired t", "p", "Sign test p"
    for name in _by_class(metrics or _gated_in_all(group), group[0]):
        for judge in dict.fromkeys(entry.judge for entry in group if entry.judge != first.judge):
            pairs = [_pair(references[e.run], e, name)[0] for e in group if e.judge == judge and e.run in references]
            if not pairs:
                raise DataError(f"no run has both {judge} and {first.judge}")
            differences = paired.across_seeds([pair.values[1] - pair.values[0] for pair in pairs])
            gains = paired.across_seeds([-pair.drop for pair in pairs])
            figures = signed(differences.mean), f"{gains.in_favour} of {len(pairs)}", number(differences.t)
            yield name, judge, *figures, number(differences.t_p, 3), gains.sign_test_in_words
