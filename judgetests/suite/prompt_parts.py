"""The parts of a structured prompt, which perturbations can change one at a time."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from judgetests.base.errors import JudgetestsError
from judgetests.suite.document import Document
from judgetests.suite.fields import GoldValues, Spec, resolve_path
from judgetests.suite.tables import TableSpec


class Rubric(Spec):
    """Each text is a template that can name `labels`, so that it follows a swap of 1..5 for I..V."""

    text: str = ""
    paraphrases: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    levels: dict[str, str] = Field(default_factory=dict)
    """A label of the scale, to what earns it."""


class Exemplars(TableSpec):
    """A dataset of solved examples."""

    count: int = Field(2, ge=1)
    gold_values: GoldValues | None = None
    """What the file's labels mean. By default, what they mean in the dataset that is judged."""


def _rubric(written: Any, info: ValidationInfo) -> Any:
    """Expands a rubric that is given as a text, or as the name of a YAML file."""
    if not isinstance(written, str):
        return written
    if not written.endswith((".yaml", ".yml")):
        return {"text": written}
    try:
        return Document.read(resolve_path(written, info)).content
    except JudgetestsError as error:
        raise ValueError(str(error)) from None


RubricSpec = Annotated[Rubric, BeforeValidator(_rubric, str)]
"""The rubric's keys, the name of a YAML file that holds them, or just its text."""
