"""Gives each evaluation its kind of collector."""

from collections.abc import Mapping, Sequence

from judgetests.collect.asking import JudgeCollector
from judgetests.collect.collector import Collector
from judgetests.collect.ensemble import EnsembleCollector
from judgetests.collect.runner import Runner
from judgetests.judges.ensemble import EnsembleJudge
from judgetests.prompts.perturbations import Perturbation
from judgetests.suite.evaluation import Evaluation


def open_collectors(
    evaluations: Sequence[Evaluation], perturbations: Mapping[str, Perturbation], runner: Runner
) -> list[Collector]:
    """A collector for each evaluation. A judge that is tested itself and is a member too has just one."""
    opened: dict[str, Collector] = {}

    def collector_of(evaluation: Evaluation) -> Collector:
        if evaluation.name not in opened:
            if isinstance(evaluation.judge, EnsembleJudge):
                opened[evaluation.name] = EnsembleCollector(
                    evaluation, evaluation.judge, [collector_of(tested.get(m.name, m)) for m in evaluation.members]
                )
            else:
                opened[evaluation.name] = JudgeCollector(evaluation, perturbations, runner)
        return opened[evaluation.name]

    tested = {evaluation.name: evaluation for evaluation in evaluations}
    return [collector_of(evaluation) for evaluation in evaluations]
