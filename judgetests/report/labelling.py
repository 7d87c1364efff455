"""The page on which a person labels items. It is made from the items alone, so it cannot hold a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgetests.data.items import Item
from judgetests.report.rendering import templates
from judgetests.report.scripts import SHARED_SCRIPTS, inline_script
from judgetests.results.column_texts import TextWriter, fingerprint
from judgetests.results.thumbnails import Thumbnails
from judgetests.suite.criterion import Criterion
from judgetests.tasks.task import Task

SIGNATURE = '<meta name="generator" content="judgetests label">'
"""By this, the command knows a page that it wrote."""


@dataclass(frozen=True)
class LabelPage:
    source: str
    """The file that the items are from."""
    description: str | None
    criteria: Sequence[Criterion]
    items: Sequence[tuple[Item, Sequence[int]]]
    """Each item, with the positions of the criteria for which it has no label."""
    columns: Sequence[str]
    sides: Mapping[str, str]
    saved_as: str
    advice: str
    """What to do with the saved file."""
    addition: str
    """What to add to the suite."""

    def render(self, cache: Path) -> str:
        thumbnails = Thumbnails(cache)
        data = {
            "source": self.source,
            "savedAs": self.saved_as,
            "criteria": [
                {
                    "name": criterion.name,
                    "description": criterion.spec.description,
                    "choices": label_choices(criterion.task),
                }
                for criterion in self.criteria
            ],
            "items": [self._item(item, asked, thumbnails) for item, asked in self.items],
            "pictures": thumbnails.by_key,
        }
        script = inline_script([*SHARED_SCRIPTS, "labelling.js"])
        return templates().get_template("label.html.j2").render(page=self, data=data, signature=SIGNATURE, **script)

    def _item(self, item: Item, asked: Sequence[int], thumbnails: Thumbnails) -> dict[str, Any]:
        cells = {name: cell for name, cell in item.fields.items() if name in self.columns}
        frames = thumbnails.add(cells)
        return {
            "id": item.id,
            "fingerprint": fingerprint(item),
            "asked": asked,
            "saved_labels": item.saved_labels or {},
            "fields": TextWriter().columns(cells.items()),
            "sides": self.sides,
            "frames": [(frame.caption, frame.key) for frame in frames],
            "frame_sources": [frame.source for frame in frames],
        }


def label_choices(task: Task) -> dict[str, Any]:
    """What a person may give as gold: one of `names`, or else any number in `range`."""
    scale = task.scale
    names = task.listed(scale.by_name) if scale.labels else []
    return {"names": names, "range": [scale.low, scale.high] if scale.numeric else None}
