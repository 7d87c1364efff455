"""Whole pytest runs, in turns with the same runs of an earlier commit."""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from benchmarks.harness import print_table
from benchmarks.processes import HERE, RELEASE, Cost, run_python, unpack
from benchmarks.synthetic_gates import Gate

PYTEST = ("-m", "pytest", "-q")
REPLAYS = {
    "scores": Gate(100_000),
    "whole-scores": Gate(100_000, suffix=".jsonl", whole_scores=True, with_texts_and_clusters=True),
    "pairs": Gate(100_000, "pairwise", ".jsonl"),
    "slices": Gate(10_000, slices=200),
}
UNCHANGED = "unchanged"

Run = Callable[[], Cost]


def unchanged(code: Path) -> Run:
    """Each version runs its own shipped suites. The first run stores whatever replies are lacking."""
    run_python(code, *PYTEST, "suites", code=code)
    return lambda: run_python(code, *PYTEST, "suites", code=code)


def replay(gate: Gate, code: Path, folder: Path) -> Run:
    """Against a baseline that this version recorded for a better judge."""
    folder.mkdir()
    (folder / "suite.yaml").write_text(yaml.safe_dump(gate.suite(folder)))
    gate.write(folder, seed=0)
    run_python(folder, *PYTEST, "--judge-update-baseline", code=code, statuses=(0, 1))
    gate.write(folder, seed=1, worse=True)

    def run() -> Cost:
        cost = run_python(folder, *PYTEST, code=code, statuses=(0, 1))
        changes = json.loads((folder / "reports/results.json").read_bytes())["checks"][-1]["changes"]
        if not changes or (not gate.slices and changes[0]["p"] != 1 / 1001):
            raise SystemExit(f"{code} did not find the planted regression with 1,000 permutations")
        return cost

    return run


def in_turns(now: Run, then: Run, rounds: int) -> Sequence[str]:
    turns = [(*now(), *then()) for _ in range(rounds)]
    seconds, megabytes, seconds_then, megabytes_then = map(statistics.median, zip(*turns, strict=True))
    times = (f"{value:.2f}" for value in (seconds, seconds_then, seconds_then / seconds))
    return *times, f"{megabytes:.0f}", f"{megabytes_then:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=[UNCHANGED, *REPLAYS], help="(default: all)")
    parser.add_argument("--against", default=RELEASE, metavar="COMMIT")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="for that commit's files and store, which is slow to fill"
    )
    parser.add_argument("--rounds", type=int, default=3)
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if not (earlier := (arguments.keep or scratch / "earlier").absolute()).exists():
            earlier.mkdir(parents=True)
            unpack(arguments.against, earlier)
        for case in arguments.case or [UNCHANGED, *REPLAYS]:
            now, then = (
                unchanged(code) if case == UNCHANGED else replay(REPLAYS[case], code, scratch / f"{case}-{number}")
                for number, code in enumerate((HERE, earlier))
            )
            rows.append((case, *in_turns(now, then, arguments.rounds)))
    at = f"At {arguments.against}"
    print_table(("Case", "Seconds", at, "Times as fast", "Peak MB", at), *rows)


if __name__ == "__main__":
    main()
