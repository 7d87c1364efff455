"""List the gold labels that are most likely to be wrong, as a spreadsheet to go through. It changes no label."""

import argparse
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from judgetests.base.errors import DataError
from judgetests.base.grouping import grouped
from judgetests.base.hashing import file_digest
from judgetests.base.storing import write_to_cache
from judgetests.base.wording import count, printable, short_path
from judgetests.cli.arguments import OpenSuite, add_judging_flags, open_suite
from judgetests.cli.selection import named
from judgetests.cli.spreadsheet import check_out, refuse_a_suites_file, write_rows
from judgetests.data.cells import is_blank
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.evidence.evidence import Evidence
from judgetests.measure.suspect_labels import Doubts, doubts
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.tasks.reading_names import ANCHOR
from judgetests.tasks.scale import Scale

Row = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, metavar="SUITE")
    parser.add_argument("--out", type=Path, required=True, help="a .csv or .jsonl file to write")
    add_judging_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    out: Path = arguments.out
    check_out(out)
    with open_suite(arguments.suite, arguments, may_infer=True) as suite:
        refuse_a_suites_file(out, [one.evaluation for one in suite.runs])
        _require_an_untouched_review(out, suite)
        suite.reply_cache.store.reuses_finished = True
        groups = _by_labels(suite, arguments)
        names_dataset = len({one.evaluation.dataset_name for one in suite.runs}) > 1
        rows = [row for runs in groups for row in _rows(runs, names_dataset=names_dataset)]
    rows.sort(key=lambda row: -row["suspicion"])
    write_rows(out, [{"rank": rank} | row for rank, row in enumerate(rows, 1)])
    with suppress(OSError):  # Without the receipt, the next review just asks for another name.
        write_to_cache(_receipt(out, suite), b"")
    disputed = sum(row["disputed"] for row in rows)
    judges = count(len({one.evaluation.judge_name for runs in groups for one in runs}), "judge")
    print(printable(f"{out}: {count(len(rows), 'label')}, most suspect first; {disputed:,} disputed by {judges}."))
    print("Relabelling only the disagreements flatters the judges. Check a random sample of the others too.")
    return 0


def _require_an_untouched_review(out: Path, suite: OpenSuite) -> None:
    """Any other file may be somebody's dataset, or hold a reviewer's notes."""
    if out.is_file() and out.stat().st_size and not _receipt(out, suite).exists():
        raise DataError(
            f"{out}: this file is no earlier review, or has been edited since. Give --out another name, or delete it"
        )


def _receipt(review: Path, suite: OpenSuite) -> Path:
    """An empty file, which shows that this command wrote these very bytes."""
    return suite.store_folder / "reviews" / file_digest(review)


def _by_labels(suite: OpenSuite, arguments: argparse.Namespace) -> list[list[EvaluationRun]]:
    """For each dataset and criterion that was asked for, the runs of its judges."""
    runs = list(suite.runs)
    for flag, key in {"judge": "judge_name", "dataset": "dataset_name", "criterion": "criterion.name"}.items():
        runs = named(flag, getattr(arguments, flag), runs, attrgetter(f"evaluation.{key}"))
    return list(grouped(runs, lambda one: (one.evaluation.dataset_name, one.evaluation.criterion.name)).values())


def _rows(runs: Sequence[EvaluationRun], *, names_dataset: bool) -> Iterator[Row]:
    judges = {one.evaluation.judge_name: one.collector.collect(one.collector.perturbations) for one in runs}
    evaluation, found = runs[0].evaluation, doubts(list(judges.values()))
    scale, items = evaluation.scale, runs[0].collector.items
    where = {"dataset": evaluation.dataset_name} if names_dataset else {}
    where |= {"criterion": evaluation.criterion.name} if evaluation.criterion.name else {}
    for place, item in enumerate(items):
        row: Row = {"suspicion": round(float(found.suspicion[place]), 4) + 0.0, "id": item.id, **where}
        row |= {"row": f"{item.place.path.name}:{item.place.number}"} if item.place else {}
        row |= {"gold": _label(scale, item.gold), "suggested": _label(scale, found.suggested[place])}
        row |= {"disputed": bool(found.disputed[place])}
        row |= {"raters": [_label(scale, one) for one in item.ratings]} if item.ratings else {}
        row |= {f"judge {name}": _verdicts(evidence, place) for name, evidence in judges.items()}
        row |= {"reason": _reason(judges, found, place)}
        yield row | _contents(item, row)


def _label(scale: Scale, value: float) -> str | float | None:
    if math.isnan(value):
        return None
    if not scale.numeric:
        return scale.write(value)
    return int(value) if float(value).is_integer() else round(float(value), scale.stored_digits - 2)


def _verdicts(evidence: Evidence, place: int) -> str:
    """The anchor's, and in brackets the others that the judge gave for the item."""
    seen = evidence.seen
    anchor = seen.task.write(float(seen.anchor[place]))
    given = np.unique(np.concatenate([table[place] for table in seen.readings.values()])).tolist()
    others = [verdict for verdict in dict.fromkeys(map(seen.task.write, given)) if verdict != anchor]
    return anchor + (f" (also {', '.join(others)})" if others else "")


def _reason(judges: Mapping[str, Evidence], found: Doubts, place: int) -> str | None:
    """The longest of the replies that speak against gold, which is the likeliest to say why."""
    replies = [
        (name, verdict.reply.text.strip())
        for (name, evidence), against in zip(judges.items(), found.by_judge[:, place], strict=True)
        for verdict in evidence.readings[ANCHOR][0].judgments[place].verdicts
        if against > 0 and verdict.valid and verdict.reply.text
    ]
    return ": ".join(max(replies, key=lambda reply: len(reply[1]))) if replies and found.disputed[place] else None


def _contents(item: Item, own_columns: Row) -> Row:
    """The item's columns, under names that the review does not use itself."""
    shown = {name: cell for name, cell in item.fields.items() if name != "id" and name not in item.incidental}
    taken = {"rank", *own_columns}
    return {
        f"item {name}" if name in taken else name: _plain(cell) for name, cell in (shown | dict(item.notes)).items()
    }


def _plain(cell: object) -> object:
    """As JSON can hold it, with a picture as its path."""
    if isinstance(cell, Image):
        return cell.label or short_path(cell.path)
    if isinstance(cell, dict):
        return {str(name): _plain(part) for name, part in cell.items()}
    if isinstance(cell, list | tuple):
        return _plain(cell[0]) if len(cell) == 1 and isinstance(cell[0], Image) else [*map(_plain, cell)]
    return None if is_blank(cell) else cell if isinstance(cell, str | int | float) else str(cell)
