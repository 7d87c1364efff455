"""One thing that a judge is asked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from judgetests.base.hashing import stable_seed
from judgetests.data.images import Image
from judgetests.prompts.templates import Parts
from judgetests.tasks.scale import Scale
from judgetests.tasks.task import Task


@dataclass(frozen=True, slots=True)
class Request:
    item_id: str
    perturbation: str
    sample: int
    side: str | None
    """The candidate, a or b, where a scoring judge is shown one candidate of a pair."""
    fields: Mapping[str, Any]
    """The item's columns as perturbed, without gold. `request["x"]` is short for `request.fields["x"]`."""
    parts: Parts
    """The rendered prompt: text and images, in order."""
    texts: Mapping[str, str]
    """The judge's other templates, such as `system`, rendered."""
    labels: Mapping[str, float]
    task: Task
    temperature: float
    suite_seed: int

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __str__(self) -> str:
        """The prompt for a person to read, with each image's name in its place."""
        body = "".join(part if isinstance(part, str) else f"[image: {part.name}]" for part in self.parts)
        texts = {key: f"[{key}]\n{text}" for key, text in self.texts.items()}
        system = texts.pop("system", None)
        return "\n\n".join([*([system, f"[user]\n{body}"] if system else [body]), *texts.values()])

    def get(self, name: str, default: Any = None) -> Any:
        return self.fields.get(name, default)

    @property
    def scale(self) -> Scale:
        return self.task.scale

    @property
    def prompt(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.parts if isinstance(part, Image))

    @property
    def seed(self) -> int:
        """For any sampling. It differs between items, perturbations and samples."""
        return stable_seed(self.suite_seed, self.perturbation, self.sample, self.item_id, self.side)
