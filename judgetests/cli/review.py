"""List the gold labels that are most likely to be wrong, as a spreadsheet to go through. Edit its gold, and join it."""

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
from judgetests.cli.arguments import OpenSuite, add_judging_flags, open_suite, select_by_name
from judgetests.cli.spreadsheet import refuse_suite_input, require_writable_out, write_rows
from judgetests.data.cells import is_blank
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.data.reshaping.review_sheets import FORMER_GOLD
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
    require_writable_out(out)
    with open_suite(arguments.suite, arguments, may_infer=True) as suite:
        refuse_suite_input(out, [evaluation_run.evaluation for evaluation_run in suite.runs])
        _require_an_untouched_review(out, suite)
        suite.reply_cache.store.reuses_finished = True
        groups = _runs_by_gold(suite, arguments)
        names_dataset = len({evaluation_run.evaluation.dataset_name for evaluation_run in suite.runs}) > 1
        rows = [row for runs in groups for row in _rows(runs, names_dataset=names_dataset)]
    rows.sort(key=lambda row: -row["suspicion"])
    write_rows(out, [{"rank": rank} | row for rank, row in enumerate(rows, 1)])
    with suppress(OSError):  # Without the receipt, the next review just asks for another name.
        write_to_cache(_receipt(out, suite), b"")
    disputed = sum(row["disputed"] for row in rows)
    judges = count(len({evaluation_run.evaluation.judge_name for runs in groups for evaluation_run in runs}), "judge")
    print(printable(f"{out}: {count(len(rows), 'label')}, most suspect first; {disputed:,} disputed by {judges}."))
    print("Relabelling only the disagreements flatters the judges. Check a random sample of the others too.")
    return 0


def _require_an_untouched_review(out: Path, suite: OpenSuite) -> None:
    """Refuses to overwrite any file but an unedited review, since it may be a dataset or hold a reviewer's notes."""
    if out.is_file() and out.stat().st_size and not _receipt(out, suite).exists():
        raise DataError(
            f"{out}: this file is no earlier review, or has been edited since. Give --out another name, or delete it"
        )


def _receipt(review: Path, suite: OpenSuite) -> Path:
    """The path of an empty file that records that this command wrote a review with exactly these bytes."""
    return suite.store_folder / "reviews" / file_digest(review)


def _runs_by_gold(suite: OpenSuite, arguments: argparse.Namespace) -> list[list[EvaluationRun]]:
    """Groups the selected runs by dataset and criterion, so that the judges of a group share their gold labels."""
    runs = list(suite.runs)
    for flag, key in {"judge": "judge_name", "dataset": "dataset_name", "criterion": "criterion.name"}.items():
        runs = select_by_name(flag, getattr(arguments, flag), runs, attrgetter(f"evaluation.{key}"))
    return list(grouped(runs, attrgetter("evaluation.dataset_name", "evaluation.criterion.name")).values())


def _rows(runs: Sequence[EvaluationRun], *, names_dataset: bool) -> Iterator[Row]:
    judges = {run.evaluation.judge_name: run.collector.collect(run.collector.perturbations).open_part for run in runs}
    evaluation, label_doubts = runs[0].evaluation, doubts(list(judges.values()))
    scale, items = evaluation.scale, next(iter(judges.values())).items
    where = {"dataset": evaluation.dataset_name} if names_dataset else {}
    where |= {"criterion": evaluation.criterion.name} if evaluation.criterion.name else {}
    for position, item in enumerate(items):
        row: Row = {"suspicion": round(float(label_doubts.suspicion[position]), 4) + 0.0, "id": item.id, **where}
        row |= {"row": f"{item.place.path.name}:{item.place.number}"} if item.place else {}
        for name, value in (("gold", item.gold), ("suggested", label_doubts.suggested[position])):
            label = _label(scale, value)
            row[name] = (item.saved_labels or {}).get(str(label), label)
        row |= {f"{letter} is": word for letter, word in sorted((item.saved_labels or {}).items())}
        row |= {"disputed": bool(label_doubts.disputed[position])}
        row |= {"raters": [_label(scale, rating) for rating in item.ratings]} if item.ratings else {}
        row |= {f"judge {name}": _verdicts(evidence, position) for name, evidence in judges.items()}
        row |= {"reason": _reason(judges, label_doubts, position), FORMER_GOLD: row["gold"]}
        yield row | _contents(item, row)


def _label(scale: Scale, value: float) -> str | float | None:
    if math.isnan(value):
        return None
    if not scale.numeric:
        return scale.label_of(value)
    return int(value) if float(value).is_integer() else round(float(value), scale.stored_digits - 2)


def _verdicts(evidence: Evidence, position: int) -> str:
    """The anchor's verdict on an item, followed in brackets by any others that the judge gave for it."""
    seen = evidence.seen.without_image_controls()
    anchor = seen.task.verdict_text(float(seen.anchor[position]))
    given = np.unique(np.concatenate([table[position] for table in seen.readings.values()])).tolist()
    others = [verdict for verdict in dict.fromkeys(map(seen.task.verdict_text, given)) if verdict != anchor]
    return anchor + (f" (also {', '.join(others)})" if others else "")


def _reason(judges: Mapping[str, Evidence], label_doubts: Doubts, position: int) -> str | None:
    """The longest of the replies that speak against gold, which is the likeliest to say why."""
    replies = [
        (name, verdict.reply.text.strip())
        for (name, evidence), against in zip(judges.items(), label_doubts.by_judge[:, position], strict=True)
        for verdict in evidence.readings[ANCHOR][0].readings[position].verdicts
        if against > 0 and verdict.valid and verdict.reply.text
    ]
    return (
        ": ".join(max(replies, key=lambda reply: len(reply[1])))
        if replies and label_doubts.disputed[position]
        else None
    )


def _contents(item: Item, review_columns: Row) -> Row:
    """The item's columns, under names that the review does not use itself."""
    shown = {name: cell for name, cell in item.fields.items() if name != "id" and name not in item.incidental}
    taken = {"rank", "dataset", "criterion", *review_columns}
    return {
        f"item {name}" if name in taken else name: _json_value(cell)
        for name, cell in (shown | dict(item.notes)).items()
    }


def _json_value(cell: object) -> object:
    """Converts a cell to what JSON can hold. A picture becomes its path."""
    if isinstance(cell, Image):
        return cell.label or short_path(cell.path)
    if isinstance(cell, dict):
        return {str(name): _json_value(part) for name, part in cell.items()}
    if isinstance(cell, list | tuple):
        return _json_value(cell[0]) if len(cell) == 1 and isinstance(cell[0], Image) else [*map(_json_value, cell)]
    return None if is_blank(cell) else cell if isinstance(cell, str | int | float) else str(cell)
