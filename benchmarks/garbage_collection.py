"""The CPU time of whole pytest runs, with the tuning in `base/garbage.py` and `plugin/garbage.py`, and without it."""

import argparse
import resource
import shutil
import statistics
import tempfile
from pathlib import Path

import yaml

from benchmarks.harness import print_table
from benchmarks.processes import run_python
from benchmarks.synthetic_gates import Gate

TUNED = "import pytest; raise SystemExit(pytest.main())"
UNTUNED = f"import gc; gc.set_threshold = gc.freeze = lambda *_: None; {TUNED}"
CASES = {"small": Gate(200), "replay": Gate(100_000), "local": Gate(20, with_texts_and_clusters=True)}
LOCAL_JUDGE = {
    "kind": "transformers",
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "prompt": "{{ candidate }} Is that a good answer? Reply Yes or No.",
    "labels": {"No": 1, "Yes": 5},
}


def prepare(case: str, folder: Path) -> None:
    gate = CASES[case]
    suite = gate.suite(folder) | ({"judges": {"local": LOCAL_JUDGE}} if case == "local" else {})
    (folder / "suite.yaml").write_text(yaml.safe_dump(suite))
    gate.write(folder, seed=0)
    run_python(folder, "-c", TUNED, "--judge-update-baseline", statuses=(0, 1))
    gate.write(folder, seed=1, worse=True)


def cpu_seconds(program: str, folder: Path) -> float:
    """For a run that starts with no stored replies."""
    shutil.rmtree(folder / ".judgetests", ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_python(folder, "-c", program, statuses=(0, 1))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=list(CASES), help="(default: all)")
    parser.add_argument("--rounds", type=int, default=3)
    arguments, rows = parser.parse_args(), []
    for case in arguments.case or CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            prepare(case, folder)
            rounds = [(cpu_seconds(TUNED, folder), cpu_seconds(UNTUNED, folder)) for _ in range(arguments.rounds)]
        tuned, untuned = map(statistics.median, zip(*rounds, strict=True))
        rows.append((case, f"{tuned:.2f}", f"{untuned:.2f}", f"{untuned / tuned:.2f}"))
    print_table(("Case", "CPU seconds", "Without the tuning", "Times as long"), *rows)


if __name__ == "__main__":
    main()
