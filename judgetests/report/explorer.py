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
from judgetests.results.item_states import deployed_verdicts, perturbation_names
from judgetests.results.records import EvaluationRecord, ItemRecord
from judgetests.results.shared_texts import SharedTexts
from judgetests.stats.codes import Codes, joint_codes
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import FLIP
from judgetests.tasks.scale import ANY_NUMBER, Scale

MOST_BYTES = 18 << 20
SHARE_FOR_DETAILS = 0.7
_BATCH_SIZE = 500
_BYTES_IN_GROUPS = 24
"""Roughly how many bytes an item adds to the groups that list its position."""

FormatVerdict = Callable[[float | None], str]


@dataclass
class _Budget:
    """The bytes that the page has left, and the pictures and long texts that it holds so far."""

    all_pictures: Mapping[str, str]
    left: int
    pictures: dict[str, str] = field(default_factory=dict)
    shared: SharedTexts = field(default_factory=SharedTexts)


def explorer_data(sections: Sequence[JudgeSection], all_pictures: Mapping[str, str]) -> dict[str, Any]:
    """Gives each judge's list an equal share of the bytes left. Small lists go first, so large ones get their spare."""
    budget, lists = _Budget(all_pictures, MOST_BYTES), {}
    smallest_first = sorted(range(len(sections)), key=lambda index: _rough_size(sections[index].evaluation))
    for done, index in enumerate(smallest_first):
        lists[index] = _item_list(sections[index], budget, budget.left // (len(sections) - done))
    in_order = [lists[index] for index in range(len(sections))]
    return {"lists": in_order, "pictures": budget.pictures, "texts": budget.shared.texts}


def _rough_size(evaluation: EvaluationRecord) -> tuple[int, int]:
    return sum(len(record.frames) for record in evaluation.details), evaluation.items


def _item_list(section: JudgeSection, budget: _Budget, share: int) -> dict[str, Any]:
    evaluation, seen, order = section.evaluation, section.seen, np.array(section.states.order)
    write = cache(partial(_format_verdict, ANY_NUMBER if seen.scale.any_range else seen.scale))
    items = _items(section, order, write)
    row_by_id = dict(zip(seen.ids.tolist(), range(len(seen)), strict=True))
    details = {record.id: _detail(record, seen, row_by_id[record.id], write) for record in evaluation.details}
    items = _as_many_as_fit(items, details, budget, share)
    position = np.argsort(order)
    group_positions = {key: position[group.rows] for key, group in section.groups.items()}
    return {
        "sectionId": evaluation.section_id,
        "title": evaluation.title,
        "file": evaluation.file,
        "judge": evaluation.judge,
        "dataset": evaluation.dataset,
        "criterion": evaluation.criterion,
        "noun": seen.task.noun,
        "candidates": seen.task.candidates,
        "size": evaluation.items,
        "isRed": section.is_red,
        "isPerturbed": bool(perturbation_names(seen)),
        "groups": [
            {
                "key": group.key,
                "meaning": group.meaning,
                "isFlag": group.is_flag,
                "size": len(group.rows),
                "positions": group_positions[key][group_positions[key] < len(items)].tolist(),
            }
            for key, group in section.groups.items()
        ],
        "items": items,
    }


def _items(section: JudgeSection, order: Codes, write: FormatVerdict) -> list[dict[str, Any]]:
    evaluation, seen = section.evaluation, section.seen
    columns = {
        "id": seen.ids[order].tolist(),
        "gold": for_each_distinct(partial(_format_verdict, seen.scale), seen.gold[order]),
        "verdicts": for_each_distinct(write, deployed_verdicts(seen)[order]),
        # As a share of the scale, so that several judges' items can be sorted together.
        "error": for_each_distinct(partial(round, ndigits=5), section.states.error[order] / _span_of_gold(seen)),
        "slices": _slices(order, evaluation.slices),
    }
    items, farthest = as_records(columns), _largest_moves(section, write)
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
                ends = " to ".join(_format_verdict(seen.scale, end) for end in routed.interval or ())
                item[key] = f"{routed.route} ({ends})" if ends else routed.route
    return items


def _span_of_gold(seen: Observations) -> float:
    return seen.scale.span if seen.scale.any_range else seen.span


def _largest_moves(section: JudgeSection, write: FormatVerdict) -> dict[int, tuple[float, str, str, str]]:
    """Gives each item's largest move under a perturbation: a sort key, the perturbation, its verdict and the move."""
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
    largest_moves = {}
    for row, column, key, distance, amount in zip(
        *(column_values.tolist() for column_values in (rows, columns, keys, largest, times)), strict=True
    ):
        verdict = verdicts.item(row, column)
        if seen.scale.numeric and not math.isnan(verdict):
            move = f"{math.copysign(distance, verdict - seen.anchor.item(row)):+.3g}"
        else:
            readings = "readings" if len(names) > 1 else "reading"
            move = f"in {amount} of {len(names)} perturbed {readings}"
        largest_moves[row] = key, names[column], write(verdict), move
    return largest_moves


def _detail(record: ItemRecord, seen: Observations, row: int, write: FormatVerdict) -> dict[str, Any]:
    ratings = () if seen.ratings is None else seen.ratings[row][~np.isnan(seen.ratings[row])].tolist()
    return record.model_dump(exclude={"id"}, exclude_defaults=True) | {
        "ratings": ", ".join(_format_verdict(seen.scale, rating) for rating in ratings),
        "readings": [
            (name, ", ".join(map(write, seen.readings[name][row].tolist())))
            for name in seen.perturbations
            if name != FLIP
        ],
    }


def _slices(order: Codes, columns: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Gives each item's slices as `column=value`. Items in the same slices share one list."""
    arrays = {name: np.asarray(column)[order] for name, column in columns.items()}
    kinds = joint_codes(np.zeros(len(order), np.intp), *arrays.values())
    examples = np.unique(kinds, return_index=True)[1]
    lists = [[f"{name}={values.item(row)}" for name, values in arrays.items()] for row in examples]
    return [lists[kind] for kind in kinds.tolist()]


def _as_many_as_fit(
    items: list[dict[str, Any]], details: Mapping[str, dict[str, Any]], budget: _Budget, share: int
) -> list[dict[str, Any]]:
    """Keeps the leading items that fit in `share` bytes, and adds details and frames to the first of those."""
    end, end_of_details = budget.left - share, budget.left - share * SHARE_FOR_DETAILS
    for start in range(0, len(items), _BATCH_SIZE):
        batch = items[start : start + _BATCH_SIZE]
        if details.keys().isdisjoint(item["id"] for item in batch):
            size = _size(batch) + _BYTES_IN_GROUPS * len(batch)
            if budget.left - size >= end:
                budget.left -= size
                continue
        for position, item in enumerate(batch, start):
            detail = details.get(item["id"])
            if detail and budget.left > end_of_details:
                known = len(budget.shared.texts)
                item["detail"] = budget.shared.with_references(detail)
                budget.left -= _size(budget.shared.texts[known:])
                for _, name in detail["frames"]:
                    if name in budget.all_pictures and name not in budget.pictures:
                        budget.pictures[name] = budget.all_pictures[name]
                        budget.left -= len(budget.pictures[name])
            budget.left -= _size(item) + _BYTES_IN_GROUPS
            if budget.left < end and position:
                return items[:position]
    return items


def _size(data: object) -> int:
    """The bytes that `data` takes in the page, where <, >, & and ' each take six."""
    text = json.dumps(data, check_circular=False, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def _format_verdict(scale: Scale, value: float | None) -> str:
    """Formats a verdict with one more digit than messages use, since readers compare these with each other."""
    if value is None or math.isnan(value) or value in (scale.labels or ()) or scale == ANY_NUMBER:
        return scale.label_of(math.nan if value is None else value)
    return f"{round(value, 2 if scale.span >= 4 else 3):g}"
