"""The prompts, replies and frames of the items that a reviewer will want first."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import number
from judgetests.data.cells import is_blank
from judgetests.data.images import Image
from judgetests.data.items import images_in
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import Verdict
from judgetests.prompts.requests import Request
from judgetests.results.records import Exchange, ItemRecord
from judgetests.results.thumbnails import thumbnail

MOST_ITEMS, MOST_BYTES = 3000, 8 << 20
"""For each judge on each dataset."""
MOST_CHARACTERS, MOST_FRAMES = 20_000, 16


def item_details(
    evidence: Evidence, shown: Sequence[str], order: Sequence[int], rationales: Mapping[int, str], cache: Path
) -> tuple[list[ItemRecord], dict[str, str]]:
    """Records of the items at the first positions of `order`, under the readings `shown`, and their pictures."""
    records, pictures, size = [], dict[str, str](), 0
    taken = [samples[0] for name in shown if (samples := evidence.readings.get(name))]
    for row in order[:MOST_ITEMS]:
        item = evidence.items[row]
        by_column = {name: [*images_in(value)] for name, value in item.fields.items()}
        frames = [(name, image) for name, images in by_column.items() for image in images]
        for _, image in frames[:MOST_FRAMES]:
            if _key(image) not in pictures:
                with suppress(DataError):  # A damaged image that no judge looked at. The page says that it is missing.
                    pictures[_key(image)] = thumbnail(image, cache)
                    size += len(pictures[_key(image)])
        exchanges = [
            _exchange(*pair)
            for reading in (sample[row] for sample in taken)
            for pair in zip(reading.requests, reading.verdicts, strict=True)
        ]
        unprompted = not any(exchange.prompt for exchange in exchanges)
        hidden = {"id", *item.incidental}
        fields = {name: value for name, value in item.fields.items() if not by_column[name] and name not in hidden}
        record = ItemRecord(
            id=item.id,
            frames=[(f"{name}: {image.name}", _key(image)) for name, image in frames],
            fields=_texts(fields.items()) if unprompted else [],
            notes=_texts(_opened(item.notes)),
            exchanges=exchanges,
            rationale=rationales.get(row),
        )
        records.append(record)
        size += sum(len(one.prompt) + len(one.reply) + len(one.thinking) for one in exchanges)
        if (size := size + sum(len(text) for _, text in [*record.fields, *record.notes])) > MOST_BYTES:
            break
    return records, pictures


def _key(image: Image) -> str:
    return image.sha256[:16]


def _exchange(request: Request, verdict: Verdict) -> Exchange:
    chances = (verdict.probabilities or {}).items()
    return Exchange(
        perturbation=request.perturbation,
        side=request.side,
        prompt=_bounded(str(request)),
        reply=_bounded(
            verdict.reply.text or ("" if chances or verdict.reply.verdict is None else str(verdict.reply.verdict))
        ),
        verdict=_bounded(verdict.problem or request.scale.write(verdict.value)),
        thinking=_bounded(verdict.reply.thinking or ""),
        probabilities=", ".join(f"P({request.scale.write(value)}) = {number(p)}" for value, p in chances),
    )


def _opened(notes: Mapping[str, object]) -> list[tuple[str, object]]:
    """A note that holds a mapping gives a line for each of its entries."""
    return [
        entry for name, cell in notes.items() for entry in (cell.items() if isinstance(cell, dict) else [(name, cell)])
    ]


def _texts(cells: Iterable[tuple[str, object]]) -> list[tuple[str, str]]:
    lines = []
    for name, value in cells:
        if not (is_blank(value) or (isinstance(value, dict | list) and not value)):
            text = "\n".join(f"{key}: {part}" for key, part in value.items()) if isinstance(value, dict) else value
            text = "; ".join(map(str, text)) if isinstance(text, list) else text
            lines.append((_bounded(str(name)), _bounded(str(text))))
    return lines


def _bounded(text: str) -> str:
    text, half = text.encode(errors="replace").decode(), MOST_CHARACTERS // 2
    if (over := len(text) - MOST_CHARACTERS) <= 0:
        return sys.intern(text)  # Every criterion has the same prompt and reply.
    return sys.intern(f"{text[:half]}\n[{over:,} characters are left out. See `judgetests show`.]\n{text[-half:]}")
