"""The prompts, replies and frames of the items that a reviewer will want first."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from judgetests.base.wording import number
from judgetests.data.cells import is_blank
from judgetests.data.pictures import images_in
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import Verdict
from judgetests.prompts.frame_choice import as_seen_by
from judgetests.prompts.requests import Request
from judgetests.results.records import Exchange, ItemRecord
from judgetests.results.thumbnails import Thumbnails
from judgetests.suite.judge_spec import JudgeSpec

MOST_ITEMS, MOST_BYTES = 3000, 8 << 20
"""These limits hold for each judge on each dataset."""
MOST_CHARACTERS = 20_000


def item_details(
    judge: JudgeSpec,
    evidence: Evidence,
    shown: Sequence[str],
    order: Sequence[int],
    rationales: Mapping[int, str],
    cache: Path,
) -> tuple[list[ItemRecord], dict[str, str]]:
    """Makes records of the first items in `order`, under the readings named in `shown`, and their thumbnails."""
    records, thumbnails, size = [], Thumbnails(cache), 0
    taken = [evidence.readings[name][0] for name in shown if evidence.readings.get(name)]
    for row in order[:MOST_ITEMS]:
        item = evidence.items[row]
        pictured = {name for name, value in item.fields.items() if any(images_in(value))}
        # A text judge's card has the frames all the same, since the reader needs them to check the label.
        sees_them = judge.frames != 0 and not judge.is_replay
        frames = thumbnails.add(as_seen_by(judge, item.fields) if sees_them else item.fields) if pictured else []
        exchanges = [
            _exchange(*pair)
            for reading in (sample[row] for sample in taken)
            for pair in zip(reading.requests, reading.verdicts, strict=True)
        ]
        unprompted = not any(exchange.prompt for exchange in exchanges)
        hidden = {"id", *item.incidental}
        fields = {name: value for name, value in item.fields.items() if name not in pictured and name not in hidden}
        record = ItemRecord(
            id=item.id,
            frames=[(frame.caption, frame.key) for frame in frames],
            frame_sources=[frame.source for frame in frames],
            are_frames_withheld=judge.frames == 0,
            fields=_texts(fields.items()) if unprompted else [],
            notes=_texts(_flattened(item.notes)),
            exchanges=exchanges,
            rationale=rationales.get(row),
        )
        records.append(record)
        size += sum(len(exchange.prompt) + len(exchange.reply) + len(exchange.thinking) for exchange in exchanges)
        size += sum(len(text) for _, text in [*record.fields, *record.notes])
        if size + thumbnails.size > MOST_BYTES:
            break
    return records, thumbnails.by_key


def _exchange(request: Request, verdict: Verdict) -> Exchange:
    probabilities = (verdict.probabilities or {}).items()
    return Exchange(
        perturbation=request.perturbation,
        side=request.side,
        prompt=_shortened(str(request)),
        reply=_shortened(
            verdict.reply.text or ("" if probabilities or verdict.reply.verdict is None else str(verdict.reply.verdict))
        ),
        verdict=_shortened(verdict.problem or request.scale.label_of(verdict.value)),
        thinking=_shortened(verdict.reply.thinking or ""),
        probabilities=", ".join(f"P({request.scale.label_of(value)}) = {number(p)}" for value, p in probabilities),
    )


def _flattened(notes: Mapping[str, object]) -> list[tuple[str, object]]:
    """Replaces each note that holds a mapping with that mapping's entries."""
    return [
        entry for name, cell in notes.items() for entry in (cell.items() if isinstance(cell, dict) else [(name, cell)])
    ]


def _texts(cells: Iterable[tuple[str, object]]) -> list[tuple[str, str]]:
    """Writes each cell as text beside its name, and leaves out the blank ones."""
    lines = []
    for name, value in cells:
        if not (is_blank(value) or (isinstance(value, dict | list) and not value)):
            text = "\n".join(f"{key}: {part}" for key, part in value.items()) if isinstance(value, dict) else value
            text = "; ".join(map(str, text)) if isinstance(text, list) else text
            lines.append((_shortened(str(name)), _shortened(str(text))))
    return lines


def _shortened(text: str) -> str:
    """Makes a text valid UTF-8, and cuts out its middle if it is too long."""
    text, half = text.encode(errors="replace").decode(), MOST_CHARACTERS // 2
    excess = len(text) - MOST_CHARACTERS
    if excess > 0:
        text = f"{text[:half]}\n[{excess:,} characters are left out. See `judgetests show`.]\n{text[-half:]}"
    return sys.intern(text)  # Every criterion has the same prompt and reply.
