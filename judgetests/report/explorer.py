"""The data of the page's item list. What does not fit the page's size is left out, least interesting first."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from heapq import heappop, heappush
from itertools import pairwise
from typing import Any

import numpy as np

from judgetests.base.wording import count
from judgetests.evidence.rows import as_records, for_each_distinct
from judgetests.measure.findings import moves
from judgetests.report.groups import Group, moved_by
from judgetests.report.judge_section import JudgeSection
from judgetests.report.labelling import label_choices
from judgetests.results.details import DETAILED_FIRST, PAGE_BYTES, room_for_rows
from judgetests.results.item_states import deployed_verdicts, perturbation_names
from judgetests.results.records import ItemRecord, Results
from judgetests.results.shared_texts import LONG, SharedTexts
from judgetests.stats.codes import Codes, joint_codes
from judgetests.stats.statistic import Floats
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import FLIP
from judgetests.tasks.scale import ANY_NUMBER, Scale

MOST_BYTES = PAGE_BYTES
_BATCH_SIZE = 25
_BYTES_IN_GROUPS = 24
"""Roughly how many bytes an item adds to the groups that list its position."""

FormatVerdict = Callable[[float | None], str]


def explorer_data(sections: Sequence[JudgeSection], results: Results) -> dict[str, Any]:
    """Fills the page in rounds. Every judge's wrong items get their details before any other item does."""
    shared, pictures = SharedTexts(), dict[str, str]()
    lists = [_ItemList(section, shared, pictures, results.pictures) for section in sections]
    left = _share_out(MOST_BYTES, (items.add_rows(items.wrong) for items in lists))
    held_back = room_for_rows(sum(items.size - items.listed for items in lists), left)
    left = _share_out(left - held_back, (items.add_details(min(items.wrong, DETAILED_FIRST)) for items in lists))
    left = _share_out(left, (items.add_rows(items.urgent) for items in lists))
    left = _share_out(left, (items.add_details(min(items.urgent, DETAILED_FIRST)) for items in lists))
    left = _share_out(left + held_back, (items.add_rows(items.size) for items in lists))
    left = _share_out(left, (items.add_details(items.wrong) for items in lists))
    _share_out(left, (items.add_details(items.size) for items in lists))
    in_page = [items.as_json() for items in lists]
    return {"lists": in_page, "pictures": pictures, "texts": shared.texts, "finished": results.finished}


def _share_out(room: int, spenders: Iterable[Iterator[int]]) -> int:
    """Lets whichever has spent the fewest bytes go next, until all are done or the room is gone. Gives what is left."""
    waiting = [(0, position, spender) for position, spender in enumerate(spenders)]
    while waiting and room > 0:
        spent, position, spender = heappop(waiting)
        if (size := next(spender, None)) is not None:
            room -= size
            heappush(waiting, (spent + size, position, spender))
    return room


class _ItemList:
    """One judge's items, most urgent first. The page gets the first `listed`, and details for the first of those."""

    def __init__(
        self, section: JudgeSection, shared: SharedTexts, pictures: dict[str, str], all_pictures: Mapping[str, str]
    ) -> None:
        self._section, self._shared, self._pictures, self._all_pictures = section, shared, pictures, all_pictures
        seen, states = section.seen, section.states
        self._write = cache(partial(_format_verdict, ANY_NUMBER if seen.scale.any_range else seen.scale))
        self._order = np.array(states.order)
        self._items = _items(section, self._order, self._write)
        self._records = {record.id: record for record in section.evaluation.details}
        self.size, self.wrong, self.urgent = (
            len(seen),
            int(states.wrong.sum()),
            int((states.wrong | states.changed).sum()),
        )
        self.listed = self._detailed = 0

    def add_rows(self, end: int) -> Iterator[int]:
        """Lists more of the first `end` items, and yields the bytes of each step."""
        while self.listed < end:
            batch = self._items[self.listed : min(end, self.listed + _BATCH_SIZE)]
            self.listed += len(batch)
            yield _size(batch) + _BYTES_IN_GROUPS * len(batch)

    def add_details(self, end: int) -> Iterator[int]:
        """Gives details to more of the first `end` items, and yields the bytes of each."""
        while self._records and self._detailed < min(end, self.listed):
            item, row = self._items[self._detailed], self._order[self._detailed]
            self._detailed += 1
            if record := self._records.pop(item["id"], None):
                known = len(self._shared.texts)
                item["detail"] = self._shared.with_references(_detail(record, self._section.seen, row, self._write))
                keys = (key for _, key in record.frames if key in self._all_pictures and key not in self._pictures)
                new_pictures = {key: self._all_pictures[key] for key in keys}
                self._pictures.update(new_pictures)
                yield _size([item["detail"], self._shared.texts[known:]]) + sum(map(len, new_pictures.values()))

    def as_json(self) -> dict[str, Any]:
        section, evaluation, seen = self._section, self._section.evaluation, self._section.seen
        moved = moves(seen, excluding_invalid=evaluation.excludes_invalid)
        return {
            "sectionId": evaluation.section_id,
            "title": evaluation.title,
            "file": evaluation.file,
            "judge": evaluation.judge,
            "dataset": evaluation.dataset,
            "criterion": evaluation.criterion,
            "noun": seen.task.noun,
            "candidates": seen.task.candidates,
            "choices": label_choices(seen.task),
            "size": len(seen),
            "isRed": section.is_red,
            "isPerturbed": bool(perturbation_names(seen)),
            "groups": [
                *map(self._group, section.groups.values()),
                *(self._moved_group(name, distances) for name, distances in moved.items() if distances.any()),
            ],
            "items": self._items[: self.listed],
        }

    def _group(self, group: Group) -> dict[str, Any]:
        positions = self._positions[group.rows]
        return {
            "key": group.key,
            "meaning": group.meaning,
            "isFlag": group.is_flag,
            "sort": group.sort,
            "size": len(group.rows),
            "positions": positions[positions < self.listed].tolist(),
        }

    @cached_property
    def _positions(self) -> Codes:
        """Where each item stands in the list."""
        return np.argsort(self._order)

    def _moved_group(self, perturbation: str, distances: Floats) -> dict[str, Any]:
        """The items that a perturbation moved. `moves` has each distinct move once, and `moveAt` says whose it is."""
        seen, key = self._section.seen, moved_by(perturbation)
        rows = np.flatnonzero(distances.max(axis=1) > 0)
        meaning = f"Under {perturbation}, the verdict changed or the reply was invalid."
        group = Group(key, rows, f"{count(len(rows), seen.task.noun)} {key}", meaning, sort=key)
        listed = rows[self._positions[rows] < self.listed]
        distinct: dict[tuple[float, str, str], int] = {}
        each = _largest_moves(
            seen, seen.readings[perturbation][listed], seen.anchor[listed], distances[listed], self._write
        )
        move_of = [distinct.setdefault(move, len(distinct)) for move in each]
        return self._group(group) | {"perturbation": perturbation, "moves": list(distinct), "moveAt": move_of}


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
    items = as_records(columns)
    for row, item in zip(order.tolist(), items, strict=True):
        if row in section.rivalries:
            item["rivalry"] = vars(section.rivalries[row])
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


def _largest_moves(
    seen: Observations, verdicts: Floats, anchors: Floats, distances: Floats, write: FormatVerdict
) -> Iterator[tuple[float, str, str]]:
    """For each item's readings under one perturbation: a sort key, the farthest verdict and its move."""
    largest, times, readings = distances.max(axis=1), (distances > 0).sum(axis=1), distances.shape[1]
    farthest = verdicts[np.arange(len(verdicts)), distances.argmax(axis=1)]
    # The mean breaks ties. An item with no valid verdict to move from comes last.
    keys = np.where(np.isnan(anchors), 0, np.round((largest + distances.mean(axis=1) / 1000) / seen.span, 7))
    signed = np.where(np.isnan(farthest - anchors), np.nan, np.copysign(largest, farthest - anchors))
    for key, verdict, move, amount in zip(
        *(column.tolist() for column in (keys, farthest, signed, times)), strict=True
    ):
        has_a_size = seen.scale.numeric and not math.isnan(move)
        yield key, write(verdict), f"{move:+.3g}" if has_a_size else f"in {amount} of {count(readings, 'reading')}"


def _detail(record: ItemRecord, seen: Observations, row: int, write: FormatVerdict) -> dict[str, Any]:
    ratings = () if seen.ratings is None else seen.ratings[row][~np.isnan(seen.ratings[row])].tolist()
    detail = record.model_dump(exclude={"id"}, exclude_defaults=True)
    turns = (turn for _, text in record.fields for turn in ([("", text)] if isinstance(text, str) else text))
    own_texts = [said for _, said in turns if len(said) >= LONG]
    for exchange in detail["exchanges"]:
        exchange["prompt"] = _in_pieces(exchange["prompt"], own_texts)
    return detail | {
        "ratings": ", ".join(_format_verdict(seen.scale, rating) for rating in ratings),
        "readings": [
            (name, ", ".join(map(write, seen.readings[name][row].tolist())))
            for name in seen.perturbations
            if name != FLIP
        ],
    }


def _in_pieces(prompt: str, own_texts: Sequence[str]) -> list[str]:
    """Cuts a prompt around the item's texts. The page then holds those once, and once what all prompts share."""
    spans, end = [], 0
    for text in own_texts:
        start = prompt.find(text, end)  # A chat's turns come in order.
        start = start if start >= 0 else prompt.find(text)
        if start >= 0:
            end = start + len(text)
            spans.append((start, end))
    cuts = [0]
    for start, end in sorted(spans):
        if start >= cuts[-1]:
            cuts += [start, end]
    return [prompt[start:end] for start, end in pairwise([*cuts, len(prompt)]) if start < end]


def _slices(order: Codes, columns: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Gives each item's slices as `column=value`. Items in the same slices share one list."""
    arrays = {name: np.asarray(column)[order] for name, column in columns.items()}
    kinds = joint_codes(np.zeros(len(order), np.intp), *arrays.values())
    examples = np.unique(kinds, return_index=True)[1]
    lists = [[f"{name}={values.item(row)}" for name, values in arrays.items()] for row in examples]
    return [lists[kind] for kind in kinds.tolist()]


def _size(data: object) -> int:
    """The bytes that `data` takes in the page, where <, >, & and ' each take six."""
    text = json.dumps(data, check_circular=False, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def _format_verdict(scale: Scale, value: float | None) -> str:
    """Formats a verdict with one more digit than messages use, since readers compare these with each other."""
    if value is None or math.isnan(value) or value in (scale.labels or ()) or scale == ANY_NUMBER:
        return scale.label_of(math.nan if value is None else value)
    return f"{round(value, 2 if scale.span >= 4 else 3):g}"
