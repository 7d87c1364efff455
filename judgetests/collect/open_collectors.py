"""Gives each evaluation its kind of collector."""

from collections.abc import Mapping, Sequence

from judgetests.collect.asker import Asker
from judgetests.collect.collector import Collector
from judgetests.collect.ensemble import EnsembleCollector
from judgetests.collect.items import DatasetItems
from judgetests.collect.replay import ReplayAsker
from judgetests.collect.reply_cache import ReplyCache
from judgetests.collect.single_judge import JudgeCollector
from judgetests.judges.ensemble import EnsembleJudge
from judgetests.prompts.perturbations import Perturbation
from judgetests.suite.evaluation import Evaluation


def open_collectors(
    evaluations: Sequence[Evaluation],
    perturbations: Mapping[str, Perturbation],
    reply_cache: ReplyCache,
    items: DatasetItems | None = None,
) -> list[Collector]:
    """A collector for each evaluation. A judge that is tested itself and is a member too has just one."""
    opened, askers = dict[str, Collector](), dict[tuple[str, str], Asker]()
    dataset = items or DatasetItems(reply_cache.store.folder / "frames")

    def open_collector(evaluation: Evaluation) -> Collector:
        if evaluation.name in opened:
            return opened[evaluation.name]
        collector: Collector
        if isinstance(evaluation.judge, EnsembleJudge):
            members = [open_collector(tested.get(member.name, member)) for member in evaluation.members]
            collector = EnsembleCollector(evaluation, dataset, evaluation.judge, members)
        else:
            key = evaluation.judge_name, evaluation.dataset_name
            if key not in askers:
                asker_class = ReplayAsker if evaluation.judge.is_replay else Asker
                askers[key] = asker_class(evaluation, dataset, perturbations, reply_cache)
            collector = JudgeCollector(evaluation, dataset, askers[key])
        return opened.setdefault(evaluation.name, collector)

    tested = {evaluation.name: evaluation for evaluation in evaluations}
    return [open_collector(evaluation) for evaluation in evaluations]
