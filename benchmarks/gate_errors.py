"""How often the regression gate is wrong, and how often intervals cover, on seeded synthetic judges."""

import argparse
import json
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.harness import REFERENCE_DATA, evaluations_of, observed, print_table
from judgetests.evidence.evidence import Evidence
from judgetests.gate.regression.comparison import Comparison
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.run.registry import Registry
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Floats, Observations
from judgetests.tasks.pairwise import CHOICES, Pairwise
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score

FIVE = Score(Scale.of_labels([1, 2, 3, 4, 5]))
FIVE_METRICS = ["accuracy", "kappa", "pearson", "mae", "fail_f1"]
ITEMS = 200
REGISTRY = Registry()
Random = np.random.Generator


def is_red(evaluation: Evaluation, old: Observations, new: Observations) -> bool:
    assert evaluation.regression
    measurer = Measurer(evaluation, Evidence.from_observations(new))
    return bool(Comparison(evaluation.regression, measurer, Overlap.between(old, new), most_permutations=4000).worse)


def noisy_judge(random: Random, clusters: int | None, items: int = ITEMS) -> Callable[[], Observations]:
    """Draws items, and gives a function that runs a judge with kappa near 0.6 on them.

    Half of the judge's error stays with an item from run to run. With clusters, a third of both halves, and of the
    variance of gold, is shared within a cluster.
    """
    cluster_of = np.arange(items) % (clusters or items)

    def noise() -> Floats:
        shared = random.normal(size=clusters or items)[cluster_of]
        return np.asarray(math.sqrt(1 / 3) * shared + math.sqrt(2 / 3) * random.normal(size=items))

    gold = np.clip(np.round(3 + 1.4 * noise()), 1, 5)
    lasting = noise()
    return lambda: observed(FIVE, gold, np.clip(gold + 1.05 * (lasting + noise()), 1, 5), cluster_of)


def share(events: Sequence[bool]) -> str:
    rate = float(np.mean(events))
    return f"{rate:.1%} ± {196 * math.sqrt(rate * (1 - rate) / len(events)):.1f}"


def false_alarms(runs: int) -> Iterator[tuple[str, str]]:
    cases = {
        "One metric": (["kappa"], 1, None),
        "Five correlated metrics": (FIVE_METRICS, 1, None),
        "Five metrics, four judges in one suite": (FIVE_METRICS, 4, None),
        "Five metrics, 20 clusters": (FIVE_METRICS, 1, 20),
    }
    for seed, (name, (metrics, judges, clusters)) in enumerate(cases.items()):
        evaluations = evaluations_of(judges, task="score", regression={"metrics": metrics})
        random, red = np.random.default_rng(seed), []
        for _ in range(runs):
            runners = [noisy_judge(random, clusters) for _ in evaluations]
            red.append(
                any(is_red(evaluation, run(), run()) for evaluation, run in zip(evaluations, runners, strict=True))
            )
        yield name, share(red)


def llmbar_chances() -> Floats:
    """For each pair, the share of its four gpt4 and gpt4-cot verdicts that are right."""

    def rows(name: str) -> list[dict[str, str]]:
        return [json.loads(line) for line in (REFERENCE_DATA / "llmbar" / name).read_bytes().splitlines()]

    gold = {pair["id"]: pair["gold"] for pair in rows("pairs.jsonl")}
    right = dict.fromkeys(gold, 0.0)
    for row in rows("verdicts/gpt4.jsonl") + rows("verdicts/gpt4-cot.jsonl"):
        right[row["id"]] += ((row["verdict"] == gold[row["id"]]) == (row["perturbation"] == "anchor")) / 4
    return np.array(list(right.values()))


def power(runs: int) -> Iterator[tuple[str, str]]:
    (evaluation,) = evaluations_of(task="pairwise", perturbations=[], regression={"metrics": ["accuracy"]})
    chances, random = llmbar_chances(), np.random.default_rng(0)

    def run(drop: float) -> Observations:
        right = random.random(len(chances)) < chances * (1 - drop / 0.83)
        return observed(Pairwise(CHOICES), np.ones(len(chances)), np.where(right, 1.0, -1.0))

    for points in (0, 3, 5):
        yield f"{points} points", share([is_red(evaluation, run(0), run(points / 100)) for _ in range(runs)])


def coverage(runs: int) -> Iterator[tuple[str, ...]]:
    random, metrics = np.random.default_rng(0), REGISTRY.metrics("score")
    population = noisy_judge(random, None, items=2_000_000)()
    samples = [[noisy_judge(random, clusters)() for _ in range(runs)] for clusters in (None, 20)]
    for name in ("accuracy", "kappa", "fail_f1"):
        truth = metrics[name].statistic(population).value
        intervals = [[metrics[name].statistic(s).interval(clusters=s.clusters) for s in group] for group in samples]
        yield name, f"{truth:.2f}", *(share([low <= truth <= high for low, high in group]) for group in intervals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    runs = parser.parse_args().runs
    print_table(("Metric", "True value", "Independent items", "20 clusters"), *coverage(runs))
    print_table(("Drop in accuracy", "Red"), *power(runs))
    print_table(("Unchanged judge", "Red"), *false_alarms(runs))


if __name__ == "__main__":
    main()
