"""A judge's verdicts on a file of outputs that is laid out like its dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from judgetests.base.errors import DataError, JudgeError
from judgetests.base.wording import count, short_path
from judgetests.collect.collector import Collector
from judgetests.collect.open_collectors import open_collectors
from judgetests.collect.reply_cache import ReplyCache
from judgetests.data.cells import canonical
from judgetests.data.items import Item
from judgetests.data.layout import ROLES
from judgetests.judges.replay import ReplayJudge
from judgetests.prompts.perturbations import Perturbation
from judgetests.suite.criterion import Criterion
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.replayed import is_the_same_table
from judgetests.tasks.observations import Observations


def collector_for(
    file: DatasetSpec,
    items: Sequence[Item],
    like: Collector,
    known: Mapping[str, Perturbation],
    reply_cache: ReplyCache,
) -> Collector:
    """One whose `observe_others` gives the verdicts on these items of the file, even for a replay."""
    evaluation = _replaying_from(file, like.evaluation)
    if any(part.judge.recorded and part.dataset is not file for part in evaluation.parts):
        _refuse_reused_ids(like, file, items)
    return open_collectors([evaluation], known, reply_cache)[0]


def judge_new_outputs(
    collector: Collector, file: DatasetSpec, items: Sequence[Item], reply_cache: ReplyCache
) -> Observations:
    """With the anchor alone, which is the judge as it is deployed."""
    seen = collector_for(file, items, collector, {}, reply_cache).observe_others(items, ())
    if not seen.valid().any():
        raise JudgeError(
            f"judge '{collector.evaluation.judge_name}' returned no verdicts on {short_path(file.path)}: "
            f"all {count(len(seen), 'reply', 'replies')} are invalid"
        )
    return seen


def _replaying_from(file: DatasetSpec, evaluation: Evaluation) -> Evaluation:
    """A replay that reads its verdicts beside the dataset's items reads them beside the new ones too."""
    if not (isinstance(evaluation.judge, ReplayJudge) and is_the_same_table(evaluation.judge, evaluation.dataset)):
        return replace(evaluation, members=tuple(_replaying_from(file, member) for member in evaluation.members))

    def moved(criterion: Criterion) -> Criterion:
        place = {"path": file.path, "rows": file.rows, "encoding": file.encoding, "quoting": file.quoting}
        return replace(criterion, judge=criterion.judge.model_copy(update=place))

    criteria = tuple(map(moved, evaluation.criteria))
    return replace(evaluation, dataset=file, criterion=moved(evaluation.criterion), criteria=criteria)


def _refuse_reused_ids(collector: Collector, file: DatasetSpec, items: Sequence[Item]) -> None:
    """A replay knows an item by its id alone, so it would hand a new answer the verdict on an old one."""
    known = {item.id: item.fields for item in collector.items}
    for item in items:
        earlier = known.get(item.id, {})
        for role in (role for role in ROLES if role in earlier and role in item.fields):
            if earlier[role] != item.fields[role] and canonical(earlier[role]) != canonical(item.fields[role]):
                raise DataError(
                    f"{short_path(file.path)}: item '{item.id[:80]}' has another {role} than in the suite's dataset, "
                    f"and judge '{collector.evaluation.judge_name}' would replay its verdict on that one. "
                    "Give new outputs ids of their own, and add their verdicts to the replay file."
                )
