"""How often the best of 20 equally good prompts is called better than the baseline, with and without sealed items."""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.gate_errors import FIVE, Random, share
from benchmarks.harness import evaluations_of, observed, print_table
from judgetests.evidence.evidence import Evidence
from judgetests.gate.regression.comparison import Comparison
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.tasks.observations import Observations

PROMPTS, ACCURACY, SEALED_SHARE = 20, 0.8, 0.4


def called_better(runs: int, items: int, *, seals: bool) -> list[bool]:
    """In each run, an author picks the prompt that does best on the items that they can see."""
    (evaluation,) = evaluations_of(task="score", regression={"metrics": ["accuracy"]})
    check, random, called = evaluation.regression, np.random.default_rng(0), []
    assert check
    for _ in range(runs):
        baseline, *tried = _equally_good_prompts(random, items, seals)
        best = max(tried, key=lambda seen: float(np.mean(seen.in_part("open").anchor == seen.in_part("open").gold)))
        measurer = Measurer(evaluation, Evidence.from_observations(best))
        comparison = Comparison(check, measurer, Overlap.between(baseline, best), most_permutations=4000)
        called.append(bool(comparison.significant_gains(check.alpha)))
    return called


def _equally_good_prompts(random: Random, items: int, seals: bool) -> list[Observations]:
    gold = random.integers(1, 6, items).astype(float)
    sealed = random.random(items) < SEALED_SHARE if seals else None
    verdicts = np.where(random.random((PROMPTS + 1, items)) < ACCURACY, gold, gold % 5 + 1)
    return [replace(observed(FIVE, gold, anchor), sealed=sealed) for anchor in verdicts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    rows = [
        (f"{items:,}", *(share(called_better(runs, items, seals=seals)) for seals in (False, True)))
        for items in (200, 1000)
    ]
    print_table(("Items", "Called better", f"With sealed: {SEALED_SHARE}"), *rows)


if __name__ == "__main__":
    main()
