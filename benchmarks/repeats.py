"""What repeats buy and cost in the regression gate, on seeded synthetic judges."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.gate_errors import FIVE_METRICS, Random, llmbar_chances, noisy_judge, share
from benchmarks.harness import evaluations_of, observed, print_table
from judgetests.evidence.evidence import Evidence
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.repeats import SequentialTest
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
    is_another_judge: bool = False
    """Whether its settings or code changed, rather than what lies behind a server's name."""


def gate(
    evaluation: Evaluation, old: Ask, new: Ask, readings: int, *, is_another_judge: bool = False
) -> tuple[bool, int]:
    """Whether it is red, and how many readings it took."""
    assert evaluation.regression
    (reference, *recorded), today = [old() for _ in range(readings)], new()
    measurer, repeats = Measurer(evaluation, Evidence.from_observations(today)), list[Observations]()
    first = Comparison(evaluation.regression, measurer, Overlap.between(reference, today), most_permutations=4000)
    test = SequentialTest(first, recorded, is_another_judge)
    while (settled := test.settle(repeats)) is None:
        repeats.append(new())
    return bool(settled.worse), 1 + len(repeats)


def on_every_reading(evaluation: Evaluation, old: Ask, new: Ask) -> bool:
    """Whether one test on all the readings is red, which is the most that stopping early could match."""
    assert evaluation.regression
    (reference, *recorded), (today, *repeats) = ([ask() for _ in range(READINGS)] for ask in (old, new))
    measurer = Measurer(evaluation, Evidence.from_observations(today))
    first = Comparison(evaluation.regression, measurer, Overlap.between(reference, today), most_permutations=4000)
    return bool(first.with_repeats(recorded, repeats).worse)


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
    evenly, on_a_third = np.full(200, 0.9), np.repeat([1, 0.7], [133, 67])
    return {
        "No change": Case(pairs(lambda chances, _: chances)),
        "A harmless rewrite": Case(pairs(rewritten)),
        "2 points worse": Case(pairs(lambda chances, _: chances * (1 - 0.02 / 0.83))),
        "3 points worse": Case(pairs(lambda chances, _: chances * (1 - 0.03 / 0.83))),
        "3 points worse, all on the unsure pairs": Case(pairs(worse_where_unsure)),
        "A changed judge, as good as before": Case(
            partial(on_pairs, evenly, lambda same, _: same), is_another_judge=True
        ),
        "A changed judge, from 0.90 to 0.85 on every item": Case(
            partial(on_pairs, evenly, lambda chances, _: chances - 0.05), is_another_judge=True
        ),
        "A changed judge, from 0.90 to 0.85 on a third of the items": Case(
            partial(on_pairs, on_a_third, lambda chances, _: np.where(chances < 1, chances - 0.15, 1)),
            is_another_judge=True,
        ),
        "No change, right 9 times in 10 on every pair": Case(
            partial(on_pairs, np.full(419, 0.9), lambda same, _: same)
        ),
        "No change, five metrics": Case(partial(unchanged, None), "score", tuple(FIVE_METRICS)),
        "No change, five metrics, 20 clusters": Case(partial(unchanged, 20), "score", tuple(FIVE_METRICS)),
    }


def measure(case: Case, runs: int, seed: int) -> tuple[str, ...]:
    (evaluation,) = evaluations_of(task=case.task, perturbations=[], regression={"metrics": list(case.metrics)})

    def drawn() -> Iterator[tuple[Ask, Ask]]:
        """The same readings for each way of testing them."""
        return (case.judges(np.random.default_rng([seed, run])) for run in range(runs))

    once = [gate(evaluation, *judges, 1)[0] for judges in drawn()]
    repeated = [gate(evaluation, *judges, READINGS, is_another_judge=case.is_another_judge) for judges in drawn()]
    every = [on_every_reading(evaluation, *judges) for judges in drawn()]
    taken = np.mean([readings for _, readings in repeated])
    return share(once), share([red for red, _ in repeated]), f"{taken:.2f}", share(every)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    rows = [(name, *measure(case, runs, seed)) for seed, (name, case) in enumerate(cases().items())]
    print_table(
        ("Today's judge", "Red, with one reading", f"With repeats: {READINGS}", "Readings taken", "On all 5"), *rows
    )


if __name__ == "__main__":
    main()
