"""Gives each cell its kind of trial."""

from collections.abc import Mapping, Sequence

from judgetests.judges.ensemble import EnsembleJudge
from judgetests.prompts.perturbations import Perturbation
from judgetests.run.ensemble_trial import EnsembleTrial
from judgetests.run.judge_trial import JudgeTrial
from judgetests.run.runner import Runner
from judgetests.run.trial import Trial
from judgetests.suite.plan import Cell


def open_trials(cells: Sequence[Cell], perturbations: Mapping[str, Perturbation], runner: Runner) -> list[Trial]:
    """A trial for each cell. A judge that is tested itself and is a member too has just one."""
    opened: dict[str, Trial] = {}

    def trial_of(cell: Cell) -> Trial:
        if cell.name not in opened:
            if isinstance(cell.judge, EnsembleJudge):
                opened[cell.name] = EnsembleTrial(
                    cell, cell.judge, [trial_of(tested.get(m.name, m)) for m in cell.members]
                )
            else:
                opened[cell.name] = JudgeTrial(cell, perturbations, runner)
        return opened[cell.name]

    tested = {cell.name: cell for cell in cells}
    return [trial_of(cell) for cell in cells]
