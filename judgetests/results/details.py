"""The prompts, replies and frames of the items that a reviewer will want first."""

import base64
import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.storing import write_to_cache
from judgetests.base.wording import number
from judgetests.data.cells import is_blank
from judgetests.data.images import Image
from judgetests.data.items import images_in
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import Verdict
from judgetests.prompts.requests import Request
from judgetests.results.records import Exchange, ItemRecord

MOST_ITEMS, MOST_BYTES = 3000, 8 << 20
"""These limits hold for each judge on each dataset."""
MOST_CHARACTERS, MOST_FRAMES = 20_000, 16
THUMBNAIL_SIDE = 512


def item_details(
    evidence: Evidence, shown: Sequence[str], order: Sequence[int], rationales: Mapping[int, str], cache: Path
) -> tuple[list[ItemRecord], dict[str, str]]:
    """Makes records of the first items in `order`, under the readings named in `shown`, and their thumbnails."""
    records, pictures, size = [], dict[str, str](), 0
    taken = [evidence.readings[name][0] for name in shown if evidence.readings.get(name)]
    for row in order[:MOST_ITEMS]:
        item = evidence.items[row]
        by_column = {name: [*images_in(value)] for name, value in item.fields.items()}
        frames = [(name, image) for name, images in by_column.items() for image in images]
        for _, image in frames[:MOST_FRAMES]:
            if _picture_key(image) not in pictures:
                with suppress(DataError):  # A damaged image that no judge looked at. The page says that it is missing.
                    pictures[_picture_key(image)] = _thumbnail(image, cache)
                    size += len(pictures[_picture_key(image)])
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
            frames=[(f"{name}: {image.name}", _picture_key(image)) for name, image in frames],
            fields=_texts(fields.items()) if unprompted else [],
            notes=_texts(_flattened(item.notes)),
            exchanges=exchanges,
            rationale=rationales.get(row),
        )
        records.append(record)
        size += sum(len(exchange.prompt) + len(exchange.reply) + len(exchange.thinking) for exchange in exchanges)
        size += sum(len(text) for _, text in [*record.fields, *record.notes])
        if size > MOST_BYTES:
            break
    return records, pictures


def _picture_key(image: Image) -> str:
    return image.sha256[:16]


def _thumbnail(image: Image, cache: Path) -> str:
    """A small copy of an image, as a data URL. It is made from the pixels, so it holds no other byte of the file."""
    path = cache / f"{image.sha256}.webp"  # Without the cache, encoding would be a large part of an unchanged run.
    try:
        data = path.read_bytes()
    except OSError:
        pixels, encoded = image.pixels(), io.BytesIO()
        pixels.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        pixels.info.clear()
        pixels.save(encoded, "webp", quality=80)
        data = encoded.getvalue()
        with suppress(OSError):
            write_to_cache(path, data)
    return f"data:image/webp;base64,{base64.b64encode(data).decode()}"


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
