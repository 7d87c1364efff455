"""The data of the page's item list. What does not fit the page's size is left out, least interesting first."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from judgetests.evidence.rows import as_records, for_each_distinct
from judgetests.measure.findings import moves
from judgetests.report.judge_section import JudgeSection
from judgetests.results.item_states import deployed, perturbed
from judgetests.results.records import EvaluationRecord, ItemRecord
from judgetests.results.shared_texts import SharedTexts
from judgetests.stats.codes import Codes, joint_codes
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import FLIP
from judgetests.tasks.scale import ANY_NUMBER, Scale

MOST_BYTES = 18 << 20
SHARE_FOR_DETAILS = 0.7
_MEASURED_TOGETHER = 500
_BYTES_IN_GROUPS = 24
"""About what an item's position takes in the groups that it is in."""

Write = Callable[[float | None], str]


@dataclass
class _Room:
    """What is left of the page's bytes, and the pictures and long texts that are in it so far."""

    every_picture: Mapping[str, str]
    left: int
    pictures: dict[str, str] = field(default_factory=dict)
    shared: SharedTexts = field(default_factory=SharedTexts)


def explorer_data(sections: Sequence[JudgeSection], every_picture: Mapping[str, str]) -> dict[str, Any]:
    """Each list may take an equal share of what is left. The small ones go first, so that what they spare is used."""
    room, lists = _Room(every_picture, MOST_BYTES), {}
    smallest_first = sorted(range(len(sections)), key=lambda number: _rough_size(sections[number].evaluation))
    for done, number in enumerate(smallest_first):
        lists[number] = _item_list(sections[number], room, room.left // (len(sections) - done))
    in_order = [lists[number] for number in range(len(sections))]
    return {"lists": in_order, "pictures": room.pictures, "texts": room.shared.texts}


def _rough_size(evaluation: EvaluationRecord) -> tuple[int, int]:
    return sum(len(record.frames) for record in evaluation.details), evaluation.items


def _item_list(section: JudgeSection, room: _Room, share: int) -> dict[str, Any]:
    evaluation, seen, order = section.evaluation, section.seen, np.array(section.states.order)
    write = cache(partial(_written, ANY_NUMBER if seen.scale.any_range else seen.scale))
    items = _items(section, order, write)
    row_of = dict(zip(seen.ids.tolist(), range(len(seen)), strict=True))
    details = {record.id: _detail(record, seen, row_of[record.id], write) for record in evaluation.details}
    items = _as_many_as_fit(items, details, room, share)
    position = np.argsort(order)
    return {
        "anchor": evaluation.anchor,
        "title": evaluation.title,
        "file": evaluation.file,
        "judge": evaluation.judge,
        "dataset": evaluation.dataset,
        "criterion": evaluation.criterion,
        "noun": seen.task.noun,
        "candidates": seen.task.candidates,
        "size": evaluation.items,
        "isRed": section.is_red,
        "isPerturbed": bool(perturbed(seen)),
        "groups": [
            {
                "key": group.key,
                "meaning": group.meaning,
                "isFlag": group.is_flag,
                "size": len(group.rows),
                "positions": (own := position[group.rows])[own < len(items)].tolist(),
            }
            for group in section.groups.values()
        ],
        "items": items,
    }


def _items(section: JudgeSection, order: Codes, write: Write) -> list[dict[str, Any]]:
    evaluation, seen = section.evaluation, section.seen
    columns = {
        "id": seen.ids[order].tolist(),
        "gold": for_each_distinct(partial(_written, seen.scale), seen.gold[order]),
        "verdicts": for_each_distinct(write, deployed(seen)[order]),
        # As a share of the scale, so that several judges' items can be sorted together.
        "error": for_each_distinct(partial(round, ndigits=5), section.states.error[order] / _span_of_gold(seen)),
        "slices": _slices(order, evaluation.slices),
    }
    items, farthest = as_records(columns), _farthest(section, write)
    for row, item in zip(order.tolist(), items, strict=True):
        if row in section.rivalries:
            item["rivalry"] = vars(section.rivalries[row])
        if row in farthest:
            item["farthest"] = farthest[row]
        if earlier := evaluation.baseline.get(item["id"]):
            item["baseline"] = [*map(write, earlier)]
        if repeats := evaluation.repeats.get(item["id"]):
            item["repeats"] = [", ".join(map(write, side)) for side in repeats]
        for key, routes in (("route", evaluation.routed), ("routeAsRecorded", evaluation.routed_as_recorded)):
            if routed := routes.get(item["id"]):
                ends = " to ".join(_written(seen.scale, end) for end in routed.interval or ())
                item[key] = f"{routed.route} ({ends})" if ends else routed.route
    return items


def _span_of_gold(seen: Observations) -> float:
    return seen.scale.span if seen.scale.any_range else seen.span


def _farthest(section: JudgeSection, write: Write) -> dict[int, tuple[float, str, str, str]]:
    """For each item that a perturbation moves: a key to sort by, that perturbation, its verdict, and the move."""
    seen = section.seen
    moved = moves(seen, excluding_invalid=section.evaluation.excludes_invalid)
    if len(moved) > 1:
        moved.pop(FLIP, None)  # It has a filter of its own.
    if not moved:
        return {}
    names = [name for name, table in moved.items() for _ in range(table.shape[1])]
    distances, verdicts = np.hstack([*moved.values()]), np.hstack([seen.readings[name] for name in moved])
    rows = np.flatnonzero((distances.max(axis=1) > 0) & seen.valid())
    columns = distances[rows].argmax(axis=1)
    largest, times = distances[rows, columns], (distances[rows] > 0).sum(axis=1)
    keys = np.round((largest + distances[rows].mean(axis=1) / 1000) / seen.span, 7)  # The mean breaks ties.
    found = {}
    for row, column, key, distance, amount in zip(
        *(own.tolist() for own in (rows, columns, keys, largest, times)), strict=True
    ):
        verdict = verdicts.item(row, column)
        if seen.scale.numeric and not math.isnan(verdict):
            move = f"{math.copysign(distance, verdict - seen.anchor.item(row)):+.3g}"
        else:
            move = f"in {amount} of {len(names)} perturbed reading{'s' * (len(names) > 1)}"
        found[row] = key, names[column], write(verdict), move
    return found


def _detail(record: ItemRecord, seen: Observations, row: int, write: Write) -> dict[str, Any]:
    ratings = () if seen.ratings is None else seen.ratings[row][~np.isnan(seen.ratings[row])].tolist()
    return record.model_dump(exclude={"id"}) | {
        "ratings": ", ".join(_written(seen.scale, rating) for rating in ratings),
        "readings": [(name, ", ".join(map(write, seen.readings[name][row].tolist()))) for name in perturbed(seen)],
    }


def _slices(order: Codes, columns: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Each item's, as `column=value`. Items that are alike share a list."""
    arrays = {name: np.asarray(column)[order] for name, column in columns.items()}
    kinds = joint_codes(np.zeros(len(order), np.intp), *arrays.values())
    examples = np.unique(kinds, return_index=True)[1]
    lists = [[f"{name}={own.item(row)}" for name, own in arrays.items()] for row in examples]
    return [lists[kind] for kind in kinds.tolist()]


def _as_many_as_fit(
    items: list[dict[str, Any]], details: Mapping[str, dict[str, Any]], room: _Room, share: int
) -> list[dict[str, Any]]:
    """The first get their details too, with their frames."""
    end, end_of_details = room.left - share, room.left - share * SHARE_FOR_DETAILS
    for start in range(0, len(items), _MEASURED_TOGETHER):
        some = items[start : start + _MEASURED_TOGETHER]
        if details.keys().isdisjoint(item["id"] for item in some):
            size = _size(some) + _BYTES_IN_GROUPS * len(some)
            if room.left - size >= end:
                room.left -= size
                continue
        for place, item in enumerate(some, start):
            if (detail := details.get(item["id"])) and room.left > end_of_details:
                known = len(room.shared.texts)
                item["detail"] = room.shared.referring(detail)
                room.left -= _size(room.shared.texts[known:])
                for _, name in detail["frames"]:
                    if name in room.every_picture and name not in room.pictures:
                        room.pictures[name] = room.every_picture[name]
                        room.left -= len(room.pictures[name])
            room.left -= _size(item) + _BYTES_IN_GROUPS
            if room.left < end and place:
                return items[:place]
    return items


def _size(data: object) -> int:
    """In the page, <, >, & and ' each take six bytes."""
    text = json.dumps(data, check_circular=False, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def _written(scale: Scale, value: float | None) -> str:
    """With a digit more than messages have, since these are compared with each other."""
    if value is None or math.isnan(value) or value in (scale.labels or ()) or scale == ANY_NUMBER:
        return scale.write(math.nan if value is None else value)
    return f"{round(value, 2 if scale.span >= 4 else 3):g}"
