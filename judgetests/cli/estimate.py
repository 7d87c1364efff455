"""Estimate the real pass rate or mean of a system's outputs, corrected for the judge's errors."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError, SuiteError
from judgetests.base.wording import count, interval, number, one_line, printable, short_path, some
from judgetests.cli.arguments import OpenSuite, add_judging_flags, open_suite, positive
from judgetests.collect.items import gold_columns, golds_for
from judgetests.collect.new_outputs import judge_new_outputs
from judgetests.data.datasets import load_for_criteria, new_outputs_file
from judgetests.data.reshaping.joins import require_joined_files
from judgetests.measure import new_outputs
from judgetests.measure.new_outputs import Estimated
from judgetests.stats.corrected import Corrected
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations

DEFAULT_WIDTH_SHARE = 0.1
"""The default of --width, as a share of the range of what is estimated."""


@dataclass(frozen=True)
class _Findings:
    evaluation: Evaluation
    seen: Observations
    estimates: Sequence[Estimated]
    """The first estimate is the one that was asked for."""
    left_out: Sequence[str]
    """Why other estimates are missing."""

    @property
    def labelled(self) -> int:
        return self.estimates[0].corrected.labelled

    @property
    def invalid(self) -> int:
        return int((~self.seen.valid()).sum())

    @property
    def notes(self) -> list[str]:
        notes = [f"This assumes that the rows with gold were drawn at random from all {len(self.seen):,}."]
        if self.labelled == len(self.seen):
            notes = ["Every row has gold, so the estimate is that of the labels."]
        elif not self.labelled:
            columns = some(sorted(map(repr, gold_columns(self.evaluation))))
            notes = [
                f"No row has gold in the column {columns}, so this assumes "
                f"that the judge's sensitivity and specificity on the dataset '{self.evaluation.dataset_name}' "
                "carry over to these outputs."
            ]
        if self.invalid:
            remedy = "the labels make up for that" if self.labelled else "the interval allows for any truth there"
            notes.append(f"{count(self.invalid, 'reply is', 'replies are')} invalid, and {remedy}.")
        return [*notes, *self.left_out]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, metavar="SUITE")
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="outputs with the dataset's columns, and gold in a random few or none"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with estimate, ci and raw")
    parser.add_argument("--of", metavar="WHAT", help="pass_rate or mean; for pairs and classes, a label's share")
    parser.add_argument(
        "--width", type=positive(float), help="of the interval that you want (default: a tenth of the range)"
    )
    add_judging_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_suite(arguments.suite, arguments, may_infer=True) as suite:
        findings = _findings(arguments, suite)
    if arguments.json:
        print(json.dumps(_as_json(findings, arguments.width), indent=2))
    else:
        print(printable("\n".join(map(one_line, _as_lines(findings, arguments.file, arguments.width)))))
    return 0


def _findings(arguments: argparse.Namespace, suite: OpenSuite) -> _Findings:
    collector = suite.pick(arguments, arguments.criterion).collector
    evaluation = collector.evaluation
    if evaluation.dataset.preference:
        raise SuiteError(
            f"{evaluation.title}: 'preference' deals the candidates to A and B at random, so neither is one system's. "
            "Name the two systems' columns as a and b."
        )
    require_joined_files(evaluation.dataset)
    file = new_outputs_file(evaluation.dataset, arguments.file)
    loaded = load_for_criteria(file, golds_for(evaluation), labelling="optional", cache=suite.store_folder / "frames")
    items = loaded.by_criterion[[criterion.name for criterion in evaluation.criteria].index(evaluation.criterion.name)]
    has_gold = not all(math.isnan(item.gold) for item in items)
    first, *others = new_outputs.wanted(evaluation, arguments.of, has_gold=has_gold)
    # The dataset comes first, so that a judge which cannot be corrected is not paid to judge the file.
    dataset = None if has_gold else collector.collect().seen
    with _naming_the_file(arguments.file):
        if dataset is not None:
            new_outputs.error_rates(first, dataset)
    seen = judge_new_outputs(collector, file, items, suite.reply_cache)
    with _naming_the_file(arguments.file):
        estimates, left_out = [new_outputs.estimate(first, evaluation, seen, dataset)], []
    for quantity in (other for other in others if other.occurs_in(seen)):
        try:
            estimates.append(new_outputs.estimate(quantity, evaluation, seen, dataset))
        except DataError as error:
            left_out.append(f"The {quantity.title} is left out: {error}.")
    return _Findings(evaluation, seen, estimates, left_out)


@contextmanager
def _naming_the_file(file: Path) -> Iterator[None]:
    """Puts the file's name before the message of a `DataError`."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{short_path(file)}: {error}.") from None


def _width(estimate: Estimated, asked: float | None) -> float:
    low, high = estimate.quantity.bounds
    return asked or float(f"{DEFAULT_WIDTH_SHARE * (high - low):.6g}")


def _as_json(findings: _Findings, width: float | None) -> dict[str, Any]:
    first, *others = (_record(estimate, _width(estimate, width)) for estimate in findings.estimates)
    if not findings.labelled:
        method = "rogan_gladen"
    else:
        method = "ppi++" if findings.labelled < len(findings.seen) else "labels"
    counts = {"items": len(findings.seen), "labelled": findings.labelled, "invalid": findings.invalid}
    return first | {"method": method, **counts, "notes": findings.notes, "others": others}


def _record(estimate: Estimated, width: float) -> dict[str, Any]:
    alone, rates = estimate.labels_alone, estimate.error_rates
    return {
        "of": estimate.quantity.name,
        "estimate": estimate.corrected.value,
        "ci": estimate.corrected.interval,
        "raw": estimate.raw,
        "labels_alone": alone and {"estimate": alone.value, "ci": alone.interval},
        "sensitivity": rates and rates.sensitivity.value,
        "specificity": rates and rates.specificity.value,
        "width": width,
        "more_labels": estimate.corrected.more_labels_for(width),
        "caution": estimate.corrected.note,
    }


def _as_lines(findings: _Findings, file: Path, width: float | None) -> Iterator[str]:
    size = f"{count(len(findings.seen), findings.evaluation.task.noun)}, {findings.labelled:,} with gold"
    yield f"{findings.evaluation.title} on {short_path(file)}: {size}"
    for estimate in findings.estimates:
        yield ""
        yield f"{estimate.quantity.title}: {_figure(estimate.corrected)}"
        yield from (f"  {line}" for line in _remarks(estimate, _width(estimate, width)))
    yield ""
    yield from findings.notes


def _figure(corrected: Corrected) -> str:
    return f"{number(corrected.value, 3)}  (95% CI {interval(corrected.interval, 3)})"


def _remarks(estimate: Estimated, width: float) -> Iterator[str]:
    if estimate.raw is not None:
        yield f"The judge alone gives {number(estimate.raw, 3)}."
    if estimate.labels_alone and estimate.corrected.labelled < estimate.corrected.items:
        yield f"The labels alone give {_figure(estimate.labels_alone)}."
    if rates := estimate.error_rates:
        sensitivity, specificity = number(rates.sensitivity.value), number(rates.specificity.value)
        yield f"On the dataset, the judge's sensitivity is {sensitivity} and its specificity {specificity}."
    if estimate.corrected.note:
        yield estimate.corrected.note
    more = estimate.corrected.more_labels_for(width)
    if more is None:
        yield f"An interval {width:g} wide needs more outputs than these, even with gold for all of them."
    elif more:
        yield f"An interval {width:g} wide needs about {count(more, 'more label')}."
    elif not estimate.corrected.note:
        yield f"An interval {width:g} wide needs no more labels."
