"""A judge's verdicts on a file of outputs that is laid out like its dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from judgetests.base.errors import JudgeError
from judgetests.base.wording import count, short_path
from judgetests.collect.collector import Collector
from judgetests.collect.open_collectors import open_collectors
from judgetests.collect.replay import with_replays_for
from judgetests.collect.reply_cache import ReplyCache
from judgetests.data.items import Item
from judgetests.prompts.perturbations import Perturbation
from judgetests.prompts.variables import other_than
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.observations import Observations


def collector_for(
    file: DatasetSpec,
    items: Sequence[Item],
    like: Collector,
    known: Mapping[str, Perturbation],
    reply_cache: ReplyCache,
) -> Collector:
    """A collector whose `observe_others` gives the verdicts on these items of the file, even for a replay."""
    return open_collectors([with_replays_for(file, items, like)], known, reply_cache)[0]


def judge_new_outputs(
    collector: Collector, file: DatasetSpec, items: Sequence[Item], reply_cache: ReplyCache
) -> Observations:
    """Takes only the anchor on these items, which is the judge as it is deployed."""
    items = _marked_if_sealed(items, collector)
    seen = collector_for(file, items, collector, {}, reply_cache).observe_others(items, ())
    if not seen.valid().any():
        raise JudgeError(
            f"judge '{collector.evaluation.judge_name}' returned no verdicts on {short_path(file.path)}: "
            f"all {count(len(seen), 'reply', 'replies')} are invalid"
        )
    return seen


def _marked_if_sealed(items: Sequence[Item], collector: Collector) -> Sequence[Item]:
    """The file may hold the dataset's sealed items, which no error may quote."""
    if not collector.evaluation.dataset.sealed:
        return items
    open_ids = {item.id for item in other_than([item for item in collector.items if item.is_sealed], items)}
    return [replace(item, is_sealed=item.id not in open_ids) for item in items]
