"""How often honest upkeep of the data is red for an unchanged, noisy judge, through a real git repository."""

import argparse
import csv
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import judgetests
from benchmarks.gate_errors import share
from benchmarks.harness import print_table

Rows = list[dict[str, Any]]
ITEMS = 200
SUITE = """
task: score
datasets: {d: {path: items.csv}}
judges: {j: {kind: python, function: "judge.py:judge"}}
thresholds: {accuracy: {min: 0.5}, kappa: {min: 0.3}}
regression: {alpha: 0.05, repeats: %d}
"""
JUDGE = """
import pathlib, random

def judge(request):
    luck = random.Random(f"{pathlib.Path(__file__).with_name('run').read_text()} {request.seed} {request['answer']}")
    return (int(request["answer"].split()[0]) + 2 * (luck.random() < 0.1)) % 5 + 1
"""


def _row(number: int) -> dict[str, Any]:
    return {"id": number, "answer": f"{number} is the answer", "gold": number % 5 + 1}


def _upkeep(rows: Rows) -> Rows:
    typos = [row | {"answer": f"{row['answer']}."} for row in rows[:3]]
    labels = [row | {"gold": row["gold"] % 5 + 1} for row in rows[3:6]]
    return [*typos, *labels, *rows[10:]]


CHANGES: dict[str, Callable[[Rows], Rows]] = {
    "None": lambda rows: rows,
    "3 typos, 3 labels and 4 deletions": _upkeep,
    "A new column": lambda rows: [row | {"source": "new"} for row in rows],
}


def simulate(runs: int, repeats: int) -> dict[str, list[bool]]:
    """For each change, whether each run is red. A run has a baseline of its own, and the same luck for every change."""
    red: dict[str, list[bool]] = {name: [] for name in CHANGES}
    for run in range(runs):
        with tempfile.TemporaryDirectory() as name:
            folder, rows = Path(name), [*map(_row, range(ITEMS))]
            files = {"suite.yaml": SUITE % repeats, "judge.py": JUDGE, "pytest.ini": "", ".gitignore": "run\n"}
            for file, text in files.items():
                (folder / file).write_text(text)
            _passes(folder, rows, f"{run} recorded", update_baseline=True)
            identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.test"]
            for command in (["init"], ["add", "-A"], ["commit", "-m", "The base"]):
                subprocess.run(["git", "-C", folder, *identity, *command], check=True, capture_output=True)
            for change, changed in CHANGES.items():
                red[change].append(not _passes(folder, changed(rows), f"{run} today"))
    return red


def _passes(folder: Path, rows: Rows, luck: str, *, update_baseline: bool = False) -> bool:
    (folder / "run").write_text(luck)
    with (folder / "items.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return judgetests.evaluate(folder / "suite.yaml", update_baseline=update_baseline, progress=False).passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    once, repeated = simulate(runs, 1), simulate(runs, 5)
    rows = [(change, share(once[change]), share(repeated[change])) for change in CHANGES]
    print_table(("Change to the data", "Red, with one reading", "With repeats: 5"), *rows)


if __name__ == "__main__":
    main()
