"""Joins LingoQA's evaluation files with your graded predictions, into the dataset that lingoqa.yaml reads.

    python examples/lingoqa/prepare.py $LINGOQA graded.csv

$LINGOQA is the folder that holds val.parquet and images/val/<segment_id>/. Get it from Wayve under their licence.
graded.csv is LingoQA's predictions.csv (question_id, segment_id, answer) with your grade from 1 to 5 as `gold`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.data.cells import cell_text
from judgetests.data.formats import read_table
from judgetests.data.tables import Table


def read(path: Path, *columns: str) -> Table:
    table = read_table(path, id_column="question_id")
    for column in ("question_id", "segment_id", "answer", *columns):
        table.require(column)
    return table


def key(row: dict[str, Any]) -> tuple[str, str]:
    return cell_text(row["segment_id"]), cell_text(row["question_id"])


def join(folder: Path, graded: Path) -> list[dict[str, Any]]:
    questions: dict[tuple[str, str], dict[str, Any]] = {}
    for _, row in read(folder / "val.parquet", "question").rows:  # A row for each reference answer.
        questions.setdefault(key(row), {"question": row["question"], "reference": []})["reference"].append(
            row["answer"]
        )
    predictions, items = read(graded, "gold"), []
    for place, row in predictions.rows:
        segment, question = key(row)
        if (segment, question) not in questions:
            raise place.error(f"val.parquet has no question '{question}' in segment '{segment}'")
        about = {"id": f"{segment}-{question}", "segment_id": segment, "frames": f"images/val/{segment}"}
        items.append(about | questions[segment, question] | {"candidate": row["answer"], "gold": row["gold"]})
    return items


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("graded", type=Path)
    arguments = parser.parse_args()
    try:
        lines = [json.dumps(item) + "\n" for item in join(arguments.folder, arguments.graded)]
    except DataError as error:
        raise SystemExit(str(error)) from None
    (arguments.folder / "items.jsonl").write_text("".join(lines), encoding="utf-8")
