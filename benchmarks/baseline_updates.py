"""False alarms while an unchanged, noisy judge has its baseline updated again and again, through real files."""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import observed, print_table
from judgetests.evidence.evidence import Evidence
from judgetests.gate.guard.evaluation_history import EvaluationHistory
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.reasons import ShownFailures
from judgetests.gate.guard.recording import RecordingRule
from judgetests.gate.regression.updating import REFERENCE_STAYS
from judgetests.measure.measurer import Measurer
from judgetests.run.registry import Registry
from judgetests.stats.statistic import Floats
from judgetests.suite.load import load_suite

UPDATES, ITEMS = 20, 200
SUITE = """
task: score
datasets: {d: {path: unread.csv}}
judges: {j: {kind: replay, path: unread.csv}}
regression: {alpha: 0.05, metrics: [accuracy, mae]}
"""


def updates(seed: int, *, reworded: bool = False) -> Iterator[tuple[bool, bool]]:
    """Whether each is refused as a regression, and whether it moves the reference.

    A `reworded` judge gets a new and equally good prompt each time.
    """
    random, registry = np.random.default_rng(seed), Registry()
    gold, lasting_error = random.integers(1, 6, ITEMS).astype(float), random.normal(0, 0.4, ITEMS)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "suite.yaml")).write_text(SUITE)
        (evaluation,) = load_suite(path, registry)
        assert evaluation.regression
        for number in range(1 + UPDATES):
            scores = np.clip(np.round(gold + lasting_error + random.normal(0, 0.4, ITEMS)), 1, 5)
            evidence = Evidence(observed(evaluation.task, gold, scores), (), identity={"revision": number * reworded})
            guard = Guard(
                EvaluationHistory(path, evaluation.baseline_paths), evaluation, partial(dict, evidence.identity)
            )
            rule = RecordingRule(guard, ShownFailures(Path(folder, "shown")))
            outcome = rule.decide(Measurer(evaluation, evidence, with_intervals=False))
            if outcome.new_baseline:
                outcome.new_baseline.write(evaluation.baseline_path)
            if number:
                yield outcome.result != "met", outcome.result == "met" and REFERENCE_STAYS not in outcome.details


def simulate(judges: int, *, reworded: bool = False) -> tuple[Floats, Floats]:
    """Both of those, as judges x updates."""
    table = np.array([list(updates(seed, reworded=reworded)) for seed in range(judges)], float)
    return table[..., 0], table[..., 1]


def main() -> None:
    def rate(red: Floats) -> str:
        return f"{red.mean():.1%} +- {1.96 * red.mean(axis=1).std() / np.sqrt(len(red)):.1%}"

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judges", type=int, default=1000)
    judges = parser.parse_args().judges
    tables = {name: simulate(judges, reworded=name == "reworded") for name in ("unchanged", "reworded")}
    rows = [
        (name, rate(red), rate(red[:, :5]), rate(red[:, -5:]), f"{moved.sum():.0f}")
        for name, (red, moved) in tables.items()
    ]
    print_table(("Judge", f"Red, of {UPDATES} updates", "Of the first 5", "Of the last 5", "References moved"), *rows)


if __name__ == "__main__":
    main()
