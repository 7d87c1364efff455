"""What repeats buy and cost in the regression gate, on seeded synthetic judges."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.gate_errors import FIVE_METRICS, Random, llmbar_chances, noisy_judge, share
from benchmarks.harness import evaluations_of, observed, print_table
from judgetests.evidence.evidence import Evidence
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.repeats import Looks
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Floats, Observations
from judgetests.tasks.pairwise import CHOICES, Pairwise

READINGS = 5
Ask = Callable[[], Observations]


@dataclass(frozen=True)
class Case:
    judges: Callable[[Random], tuple[Ask, Ask]]
    """That of the baseline, and today's."""
    task: str = "pairwise"
    metrics: tuple[str, ...] = ("accuracy",)


def gate(evaluation: Evaluation, old: Ask, new: Ask, readings: int) -> tuple[bool, int]:
    """Whether it is red, and how many readings it took."""
    assert evaluation.regression
    (reference, *recorded), today = [old() for _ in range(readings)], new()
    measurer, repeats = Measurer(evaluation, Evidence.of(today)), list[Observations]()
    first = Comparison(evaluation.regression, measurer, Overlap.of(reference, today), most_permutations=4000)
    looks = Looks(first, recorded)
    while (settled := looks.settle(repeats)) is None:
        repeats.append(new())
    return bool(settled.worse), 1 + len(repeats)


def on_pairs(chances: Floats, change: Callable[[Floats, Random], Floats], random: Random) -> tuple[Ask, Ask]:
    def ask(own: Floats) -> Observations:
        return observed(Pairwise(CHOICES), np.ones(len(own)), np.where(random.random(len(own)) < own, 1.0, -1.0))

    return partial(ask, chances), partial(ask, change(chances, random))


def rewritten(chances: Floats, random: Random) -> Floats:
    """As good on average, but a fifth of the items get the chance of another."""
    return np.where(random.random(len(chances)) < 0.2, random.choice(chances, len(chances)), chances)


def worse_where_unsure(chances: Floats, random: Random) -> Floats:
    is_unsure = (chances > 0) & (chances < 1)
    return np.where(is_unsure, chances - 0.03 / is_unsure.mean(), chances)


def unchanged(clusters: int | None, random: Random) -> tuple[Ask, Ask]:
    ask = noisy_judge(random, clusters)
    return ask, ask


def cases() -> dict[str, Case]:
    pairs = partial(partial, on_pairs, llmbar_chances())
    return {
        "No change": Case(pairs(lambda chances, _: chances)),
        "A harmless rewrite": Case(pairs(rewritten)),
        "2 points worse": Case(pairs(lambda chances, _: chances * (1 - 0.02 / 0.83))),
        "3 points worse": Case(pairs(lambda chances, _: chances * (1 - 0.03 / 0.83))),
        "3 points worse, all on the unsure pairs": Case(pairs(worse_where_unsure)),
        "No change, right 9 times in 10 on every pair": Case(
            partial(on_pairs, np.full(419, 0.9), lambda same, _: same)
        ),
        "No change, five metrics": Case(partial(unchanged, None), "score", tuple(FIVE_METRICS)),
        "No change, five metrics, 20 clusters": Case(partial(unchanged, 20), "score", tuple(FIVE_METRICS)),
    }


def measure(case: Case, runs: int, seed: int) -> tuple[str, str, str]:
    (evaluation,) = evaluations_of(task=case.task, perturbations=[], regression={"metrics": list(case.metrics)})
    random = np.random.default_rng(seed)
    once, repeated = ([gate(evaluation, *case.judges(random), most) for _ in range(runs)] for most in (1, READINGS))
    taken = np.mean([readings for _, readings in repeated])
    return share([red for red, _ in once]), share([red for red, _ in repeated]), f"{taken:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    rows = [(name, *measure(case, runs, seed)) for seed, (name, case) in enumerate(cases().items())]
    print_table(("Today's judge", "Red, with one reading", f"With repeats: {READINGS}", "Readings taken"), *rows)


if __name__ == "__main__":
    main()
