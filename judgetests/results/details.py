"""The texts, prompts, replies and frames of the items that a reviewer will want first."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from judgetests.base.wording import number
from judgetests.data.items import Item
from judgetests.data.layout import Layout
from judgetests.data.pictures import images_in
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import Reading, Verdict
from judgetests.prompts.frame_choice import as_seen_by
from judgetests.prompts.requests import Request
from judgetests.prompts.sent_columns import sent_columns
from judgetests.results.column_texts import TextWriter, Turns, fingerprint, sides_of
from judgetests.results.item_states import ItemStates
from judgetests.results.records import Exchange, ItemRecord
from judgetests.results.thumbnails import Thumbnails
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.reading_names import ANCHOR

PAGE_BYTES = 18 << 20
"""The room that the page has for items."""
BYTES_OF_A_ROW = 120
"""Roughly what an item takes in the page without its details."""
DETAILED_FIRST = 3000
"""For each judge on each dataset. Beyond it only wrong items get details, in the room left once all are listed."""
MOST_WRONG_TO_DETAIL = 10_000
"""With more wrong items than this, only the first items get details. All of them would take seconds to make."""
_BYTES_AROUND_TEXTS = 200


def room_for_rows(items: int, room: int) -> int:
    """How much of the page is held back from details, so that the other items are at least listed."""
    return min(items * BYTES_OF_A_ROW, int(room * 0.3))


def item_details(
    evaluation: Evaluation, evidence: Evidence, states: ItemStates, rationales: Mapping[int, str], cache: Path
) -> tuple[list[ItemRecord], dict[str, str]]:
    """Makes records of the most urgent items, and their thumbnails. Wrong ones go on until they would fill the page."""
    shown = [ANCHOR] if evaluation.scores_candidates else evaluation.deployed_readings
    taken = [evidence.readings[name][0] for name in shown if evidence.readings.get(name)]
    order, thumbnails = states.order, Thumbnails(cache)
    writer = _RecordWriter(evaluation, evidence.items[order[0]], thumbnails)
    room, spare = PAGE_BYTES - room_for_rows(len(order), PAGE_BYTES), PAGE_BYTES - len(order) * BYTES_OF_A_ROW
    records, size_in_page, size_in_results = list[ItemRecord](), 0, 0
    for row in order if states.wrong.sum() <= MOST_WRONG_TO_DETAIL else order[:DETAILED_FIRST]:
        is_one_of_the_first = len(records) < DETAILED_FIRST
        is_wanted = states.wrong[row] or (is_one_of_the_first and size_in_results + thumbnails.size <= PAGE_BYTES)
        if not is_wanted or size_in_page + thumbnails.size > (room if is_one_of_the_first else spare):
            break
        record = writer.record(evidence.items[row], [sample[row] for sample in taken], rationales.get(row))
        records.append(record)
        replies = sum(len(exchange.reply) + len(exchange.thinking) for exchange in record.exchanges)
        prompts = sum(len(exchange.prompt) for exchange in record.exchanges)
        columns = _length([*record.fields, *record.notes])
        # The page holds a prompt's fixed text once, and the rest of it is the item's columns.
        size_in_page += replies + (columns or prompts) + _BYTES_AROUND_TEXTS
        size_in_results += replies + (prompts or columns)
    return records, thumbnails.by_key


def _length(columns: Iterable[tuple[str, str | Turns]]) -> int:
    return sum(len(text) if isinstance(text, str) else _length(text) for _, text in columns)


class _RecordWriter:
    """Makes each item's record. What all items share is worked out once, from `example`."""

    def __init__(self, evaluation: Evaluation, example: Item, thumbnails: Thumbnails) -> None:
        self._judge, self._thumbnails = evaluation.judge, thumbnails
        layout = Layout(evaluation.dataset, ())
        self._sides = sides_of(example.columns, layout) if evaluation.task.candidates else {}
        self._evaluation, self._sent = evaluation, dict[tuple[str, ...], set[str]]()
        self._visible = set(example.columns) - {"id", *example.incidental}

    def record(self, item: Item, readings: Sequence[Reading], rationale: str | None) -> ItemRecord:
        judge, writer = self._judge, TextWriter()
        # A text judge's card has the frames all the same, since the reader needs them to check the label.
        sees_them = judge.frames != 0 and not judge.is_replay
        has_pictures = any(any(images_in(cell)) for cell in item.fields.values())
        pictured = as_seen_by(judge, item.fields) if sees_them and has_pictures else item.fields
        frames = self._thumbnails.add(pictured) if has_pictures else []
        exchanges = [
            _exchange(request, verdict, writer)
            for reading in readings
            for request, verdict in zip(reading.requests, reading.verdicts, strict=True)
        ]
        shown = self._columns_sent(item) if any(exchange.prompt for exchange in exchanges) else self._visible
        fields = writer.columns((name, cell) for name, cell in item.fields.items() if name in shown)
        notes = writer.columns(_flattened(item.notes))
        return ItemRecord(
            id=item.id,
            fingerprint=fingerprint(item),
            frames=[(frame.caption, frame.key) for frame in frames],
            frame_sources=[frame.source for frame in frames],
            are_frames_withheld=judge.frames == 0,
            fields=fields,
            sides=self._sides,
            saved_labels=item.saved_labels or {},
            notes=notes,
            exchanges=exchanges,
            rationale=rationale,
            is_cut=writer.has_cut,
        )

    def _columns_sent(self, item: Item) -> set[str]:
        """Finding them parses the templates, so it is done once for all rows that have the same columns."""
        names = tuple(item.fields)
        if names not in self._sent:
            self._sent[names] = set(sent_columns(self._evaluation, item))
        return self._sent[names]


def _exchange(request: Request, verdict: Verdict, writer: TextWriter) -> Exchange:
    probabilities = (verdict.probabilities or {}).items()
    return Exchange(
        perturbation=request.perturbation,
        side=request.side,
        prompt=writer.text(str(request)),
        reply=writer.text(
            verdict.reply.text or ("" if probabilities or verdict.reply.verdict is None else str(verdict.reply.verdict))
        ),
        verdict=writer.text(verdict.problem or request.scale.label_of(verdict.value)),
        thinking=writer.text(verdict.reply.thinking or ""),
        probabilities=", ".join(f"P({request.scale.label_of(value)}) = {number(p)}" for value, p in probabilities),
    )


def _flattened(notes: Mapping[str, object]) -> list[tuple[str, object]]:
    """Replaces each note that holds a mapping with that mapping's entries."""
    return [
        entry for name, cell in notes.items() for entry in (cell.items() if isinstance(cell, dict) else [(name, cell)])
    ]
