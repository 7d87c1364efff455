"""Gives each evaluation its kind of trial."""

from collections.abc import Mapping, Sequence

from judgetests.collect.asking import JudgeTrial
from judgetests.collect.collector import Trial
from judgetests.collect.ensemble import EnsembleTrial
from judgetests.collect.runner import Runner
from judgetests.judges.ensemble import EnsembleJudge
from judgetests.prompts.perturbations import Perturbation
from judgetests.suite.evaluation import Evaluation


def open_trials(
    evaluations: Sequence[Evaluation], perturbations: Mapping[str, Perturbation], runner: Runner
) -> list[Trial]:
    """A trial for each evaluation. A judge that is tested itself and is a member too has just one."""
    opened: dict[str, Trial] = {}

    def trial_of(evaluation: Evaluation) -> Trial:
        if evaluation.name not in opened:
            if isinstance(evaluation.judge, EnsembleJudge):
                opened[evaluation.name] = EnsembleTrial(
                    evaluation, evaluation.judge, [trial_of(tested.get(m.name, m)) for m in evaluation.members]
                )
            else:
                opened[evaluation.name] = JudgeTrial(evaluation, perturbations, runner)
        return opened[evaluation.name]

    tested = {evaluation.name: evaluation for evaluation in evaluations}
    return [trial_of(evaluation) for evaluation in evaluations]
