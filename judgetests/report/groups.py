"""The sets of items that the page counts. Each count links to its set in the list of items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np
from numpy.typing import ArrayLike

from judgetests.base.wording import count
from judgetests.report.rivalries import Rivalry
from judgetests.results.item_states import ItemStates, deployed_verdicts, perturbation_names
from judgetests.results.records import ChangeRecord, EvaluationRecord
from judgetests.stats.codes import Codes
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import FLIP
from judgetests.tasks.scale import Scale


@dataclass(frozen=True)
class Group:
    key: str
    """The group's name in the page's address, and in the list's menu."""
    rows: Codes
    link_text: str
    """The text of a link to it, such as "20 pairs that made accuracy worse"."""
    meaning: str
    is_flag: bool = False
    """Whether every judge has such a group, and its items are marked with its key."""
    sort: str = ""
    """How a link to the group sorts the list."""


def address(section_id: str, **view: str) -> str:
    """The link to a view of one judge's items. address.js reads it."""
    return "#items?" + urlencode({"judge": section_id} | {key: value for key, value in view.items() if value})


def moved_by(perturbation: str | None) -> str:
    """The key of the items that a perturbation moved, and of the order by those moves. None is any perturbation."""
    return f"moved by {perturbation}" if perturbation else "moved"


def flag_groups(
    evaluation: EvaluationRecord, seen: Observations, states: ItemStates, rivalries: dict[int, Rivalry]
) -> Iterator[Group]:
    """The groups that every judge has, such as its wrong items."""
    verdicts, is_flipped = deployed_verdicts(seen), FLIP in seen.readings
    either, both = (" in at least one order", " in both orders") if is_flipped else ("", "")
    mispicked = [row for row, rivalry in rivalries.items() if rivalry.picked and not rivalry.best]
    perturbations = perturbation_names(seen)

    def flag(key: str, mask: ArrayLike, meaning: str, in_orders: str = "") -> Group:
        rows = np.flatnonzero(mask)
        counted = count(len(rows), f"{key} {seen.task.noun}")
        return Group(key, rows, f"{counted} ({in_orders.strip()})" if in_orders else counted, meaning, is_flag=True)

    yield flag("newly wrong", states.newly_wrong, f"Right in the baseline, and now wrong{either}.", either)
    yield flag("wrong", states.wrong, f"{_what_is_wrong(seen.scale)}{either}, or the reply is invalid.", either)
    yield flag("newly right", states.newly_right, f"Wrong in the baseline, and now right{both}.", both)
    yield flag("changed", states.changed, f"The verdict is not the baseline's{either}.", either)
    yield flag("invalid", np.isnan(verdicts).any(axis=1), f"The reply gives no verdict{either}.", either)
    yield flag(
        "inconsistent",
        is_flipped & (verdicts[:, 0] != verdicts[:, -1]),
        "The two orders do not give the same valid verdict.",
    )
    yield flag(
        "unsteady", np.isin(seen.ids, list(evaluation.repeats)), "Its repeated readings differ, now or in the baseline."
    )
    yield flag(
        "mispicked",
        seen.mask_for(np.array(mispicked, np.intp)),
        "The judge scores it highest among its rivals, and gold does not.",
    )
    yield flag(
        "invalid-when-perturbed",
        ~seen.valid(perturbations) if perturbations else [],
        "A reply under a perturbation gives no verdict.",
    )
    yield flag("must-pass", seen.must_pass, "The dataset marks it as one that may never be judged wrongly.")


def _what_is_wrong(scale: Scale) -> str:
    if scale.any_range:
        return "The score's rank among the scores does not match gold's rank"
    if not scale.labels:
        return "The score is over a tenth of the scale from gold"
    return "The score's nearest label is not gold's" if scale.numeric else "The verdict is not gold"


def mover_group_keys(change: ChangeRecord) -> tuple[str, str, str]:
    """The keys of the groups of items that made a metric worse, made it better, and moved it only together."""
    return f"made {change.name} worse", f"made {change.name} better", f"together moved {change.name}"


def mover_groups(changes: Sequence[ChangeRecord], seen: Observations) -> Iterator[Group]:
    """The groups of items that moved each metric since the baseline."""
    row_by_id = {key: row for row, key in enumerate(seen.ids.tolist())} if changes else {}
    for change in changes:
        movers = change.movers
        how = "The change in each verdict since the baseline"
        how += "" if change.readings == (1, 1) else ", over all its readings,"
        untried = f" Not counted: {count(movers.untried, 'item')} that changed by less." if movers.untried else ""
        meanings = (
            f"{how} makes {change.name} worse. The largest effect is first.{untried}",
            f"{how} makes {change.name} better. The largest effect is first.{untried}",
            f"These verdicts changed since the baseline. No one change moves {change.name}, but together they do.",
        )
        lists = movers.worse, movers.better, movers.together
        for key, ids, meaning in zip(mover_group_keys(change), lists, meanings, strict=True):
            # A comparison on the base's data may name items that are gone.
            rows = np.array([row_by_id[item_id] for item_id in ids if item_id in row_by_id], np.intp)
            yield Group(key, rows, f"{count(len(rows), seen.task.noun)} that {key}", meaning)


def cell_group(key: str, rows: Codes, noun: str, chart: str) -> Group:
    return Group(key, rows, f"{count(len(rows), noun)} with {key}", f"These are one cell of the {chart}.")
