"""What a judge was trained on, kept beside its weights so that it is never tested on the same."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.storing import require_known_format
from judgetests.base.text_files import read_text
from judgetests.base.wording import count, short_path, some
from judgetests.data.cells import cell_text
from judgetests.data.items import Item
from judgetests.data.pictures import images_in

FORMAT = 1
FILE = "trained_on.json"


@dataclass(frozen=True)
class TrainingRecord:
    columns: Mapping[str, frozenset[str]]
    """The columns that name a scene or a cluster, to the values that were seen."""
    images: frozenset[str]
    """The start of each image's hash, which reveals a training scene that has been renamed."""

    @classmethod
    def from_items(cls, items: Sequence[Item], columns: Sequence[str]) -> "TrainingRecord":
        values = {
            name: frozenset(cell_text(item.fields[name]) for item in items if name in item.fields) for name in columns
        }
        return cls(values, frozenset().union(*map(_image_hashes, items)))

    @classmethod
    def read(cls, folder: Path) -> "TrainingRecord":
        path = folder / FILE
        try:
            content = json.loads(read_text(path, 1024))
            require_known_format(path, content["format"], FORMAT)
            return cls(
                {name: frozenset(seen) for name, seen in content["columns"].items()}, frozenset(content["images"])
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DataError(f"{short_path(path)}: not a training record: {error!r}") from None

    def write(self, folder: Path) -> None:
        columns = {name: sorted(seen) for name, seen in self.columns.items()}
        content = {"format": FORMAT, "columns": columns, "images": sorted(self.images)}
        (folder / FILE).write_text(json.dumps(content) + "\n", encoding="utf-8", newline="\n")

    def seen_among(self, items: Sequence[Item]) -> list[str]:
        return [item.id for item in items if self._was_trained_on(item)]

    def refuse(self, items: Sequence[Item]) -> None:
        if seen := self.seen_among(items):
            raise DataError(f"it was trained on the scenes of {count(len(seen), 'item')} of this test: {some(seen, 3)}")

    def _was_trained_on(self, item: Item) -> bool:
        if any(name in item.fields and cell_text(item.fields[name]) in seen for name, seen in self.columns.items()):
            return True
        hashes = _image_hashes(item)
        return bool(hashes) and hashes <= self.images


def _image_hashes(item: Item) -> set[str]:
    return {image.file_sha256[:12] for image in images_in(dict(item.fields))}
