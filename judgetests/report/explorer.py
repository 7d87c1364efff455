"""The data of the page's item list. What does not fit the page's size is left out, least interesting first."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from judgetests.base.wording import count
from judgetests.evidence.rows import as_records, for_each_distinct
from judgetests.results.item_states import ItemStates, deployed
from judgetests.results.records import EvaluationRecord, ItemRecord, Results
from judgetests.stats.codes import Codes, joint_codes
from judgetests.tasks.observations import Observations
from judgetests.tasks.readings import ANCHOR, FLIP
from judgetests.tasks.scale import ANY_NUMBER, Scale

MOST_BYTES = 18 << 20
SHARE_FOR_DETAILS = 0.7
MOST_RIVALS = 32
_MEASURED_TOGETHER = 500


def explorer_data(results: Results, observed: Sequence[Observations]) -> dict[str, Any]:
    pictures: dict[str, str] = {}
    room = MOST_BYTES // max(len(results.evaluations), 1)
    lists = [_item_list(results, *pair, pictures, room) for pair in zip(results.evaluations, observed, strict=True)]
    return {"lists": lists, "pictures": pictures}


def _item_list(
    results: Results, evaluation: EvaluationRecord, seen: Observations, pictures: dict[str, str], room: int
) -> dict[str, Any]:
    states = ItemStates.from_plain(evaluation.states) if evaluation.states else ItemStates.of(seen, evaluation.baseline)
    verdicts, own_scale = deployed(seen), ANY_NUMBER if seen.scale.any_range else seen.scale
    others = [table for name, table in seen.readings.items() if name != FLIP or len(seen.readings) == 2]
    spread = np.fmax.reduce(seen.task.distance(np.hstack(others), seen.anchor[:, None]), axis=1)
    flags: dict[str, Any] = {
        "newly wrong": states.newly_wrong,
        "wrong": states.wrong,
        "newly right": states.newly_right,
        "changed": states.changed,
        "invalid": np.isnan(verdicts).any(axis=1),
        "inconsistent": verdicts[:, 0] != verdicts[:, -1] if verdicts.shape[1] > 1 else np.zeros(len(seen), bool),
    }
    order = np.array(states.order)
    columns = {
        "id": seen.ids[order].tolist(),
        "gold": for_each_distinct(partial(_written, seen.scale), seen.gold[order]),
        "verdicts": for_each_distinct(partial(_written, own_scale), verdicts[order]),
        "error": for_each_distinct(partial(round, ndigits=4), states.error[order]),
        "moved": for_each_distinct(partial(round, ndigits=4), np.nan_to_num(spread[order])),
        "flags": _as_lists(order, flags, lambda name, is_set: name * is_set),
        "slices": _as_lists(order, evaluation.slices, "{}={}".format),
    }
    items = as_records(columns)
    rivalries, written = _rivalries(evaluation, seen), cache(partial(_written, own_scale))
    for row, item in zip(order.tolist(), items, strict=True):
        if row in rivalries:
            item["rivalry"] = rivalries[row]
        if earlier := evaluation.baseline.get(item["id"]):
            item["baseline"] = [*map(written, earlier)]
        if routed := evaluation.routed.get(item["id"]):
            ends = " to ".join(_written(seen.scale, end) for end in routed.interval or ())
            item["route"] = f"{routed.route} ({ends})" if ends else routed.route
    items = _as_many_as_fit(items, {record.id: record for record in evaluation.details}, results, pictures, room)
    return {
        "anchor": evaluation.anchor,
        "title": evaluation.title,
        "judge": evaluation.judge,
        "dataset": [evaluation.file, evaluation.dataset, evaluation.criterion],
        "counts": {name: int(mask.sum()) for name, mask in flags.items()},
        "items": items,
        "leftOut": _left_out(evaluation, items),
    }


def _as_lists(order: Codes, columns: Mapping[str, Any], write: Callable[[str, Any], str]) -> list[list[str]]:
    """For each item, what `write` makes of each column, unless that is empty. Items that are alike share a list."""
    arrays = {name: np.asarray(column)[order] for name, column in columns.items()}
    kinds = joint_codes(np.zeros(len(order), np.intp), *arrays.values())
    examples = np.unique(kinds, return_index=True)[1]
    lists = [[text for name, own in arrays.items() if (text := write(name, own.item(row)))] for row in examples]
    return [lists[kind] for kind in kinds.tolist()]


def _as_many_as_fit(
    items: list[dict[str, Any]],
    details: Mapping[str, ItemRecord],
    results: Results,
    pictures: dict[str, str],
    room: int,
) -> list[dict[str, Any]]:
    """The first get their details too, and add their frames to `pictures`."""
    used = 0
    for start in range(0, len(items), _MEASURED_TOGETHER):
        some = items[start : start + _MEASURED_TOGETHER]
        if details.keys().isdisjoint(item["id"] for item in some):
            size = _size(some) - 2 * len(some)  # Less the list's own commas and brackets.
            if used + size <= room:
                used += size
                continue
        for place, item in enumerate(some, start):
            if (record := details.get(item["id"])) and used < room * SHARE_FOR_DETAILS:
                item["detail"] = record.model_dump(exclude={"id"})
                names = (name for _, name in record.frames if name in results.pictures and name not in pictures)
                pictures |= (new := {name: results.pictures[name] for name in names})
                used += sum(map(len, new.values()))
            if (used := used + _size(item)) > room and place:
                return items[:place]
    return items


def _size(data: object) -> int:
    """In the page, <, >, & and ' each take six bytes."""
    text = json.dumps(data, check_circular=False)
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def _rivalries(evaluation: EvaluationRecord, seen: Observations) -> dict[int, dict[str, Any]]:
    """For each item that has rivals: who they are, and whether gold and the judge put it first."""
    groups: dict[str, list[int]] = {}
    for row, key in enumerate(evaluation.rivalries):
        groups.setdefault(key, []).append(row)
    found = {}
    for key, rows in ((key, rows) for key, rows in groups.items() if 1 < len(rows) <= MOST_RIVALS):
        best, picked = seen.gold[rows].max(), seen.anchor[rows].max()  # An invalid reply leaves no pick.
        for row in rows:
            found[row] = {
                "key": key,
                "size": len(rows),
                "name": str((seen.ids if seen.systems is None else seen.systems)[row]),
                "best": bool(seen.gold[row] == best),
                "picked": bool(seen.anchor[row] == picked),
            }
    return found


def _left_out(evaluation: EvaluationRecord, items: Sequence[dict[str, Any]]) -> str:
    said, detailed = [], sum("detail" in item for item in items)
    if len(items) < evaluation.items:
        said.append(f"{count(evaluation.items - len(items), 'item')} of {evaluation.items:,} altogether")
    if detailed < len(items):
        said.append(f"the prompts, replies and frames of all but the first {count(detailed, 'item')}")
    if evaluation.readings.keys() - {ANCHOR, FLIP}:
        said.append("the single readings under perturbations")
    if not said:
        return ""
    elsewhere = "results.json has every reading, and judgetests show prints any prompt."
    return f"Left out to keep this page small: {'; '.join(said)}. {elsewhere}"


def _written(scale: Scale, value: float | None) -> str:
    """With a digit more than messages have, since these are compared with each other."""
    if value is None or math.isnan(value) or value in (scale.labels or ()) or scale == ANY_NUMBER:
        return scale.write(math.nan if value is None else value)
    return f"{round(value, 2 if scale.span >= 4 else 3):g}"
