"""The keys that every kind of judge has."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, cast

from pydantic import (
    Field,
    PrivateAttr,
    model_validator,
)

from judgetests.suite.check_specs import Thresholds
from judgetests.suite.dependencies import Dependencies
from judgetests.suite.fields import (
    Labels,
    Name,
    OneOrMore,
    RangeSpec,
    ScaleSpec,
    Spec,
    TemplateSource,
    problem_at,
)
from judgetests.suite.prompt_parts import Exemplars, RubricSpec
from judgetests.tasks.task import Task

InvalidPolicy = Literal["worst", "exclude"]

GATE_KEYS = frozenset({"datasets", "perturbations", "invalid", "thresholds", "xfail", "baseline_from"})
"""Keys that say how a judge is tested, and nothing about the judge."""


class Message(Spec):
    role: Literal["system", "developer", "user", "assistant"]
    content: TemplateSource


class JudgeSpec(Spec):
    kind: str
    prompt: TemplateSource | None = None
    system: TemplateSource | None = None
    messages: tuple[Message, ...] | None = None
    """The turns of a chat, each a template, in place of `prompt` and `system`."""
    rubric: RubricSpec | None = None
    exemplars: Exemplars | None = None
    labels: Labels | None = None
    """What the judge writes, to what it means."""
    pattern: str | None = None
    """A regular expression whose last match in a reply is the verdict."""
    field: str | None = None
    """Where the verdict is in the reply's JSON, or in a mapping that a function returns: `result.score`."""
    pick: Literal["expected", "likeliest"] = "expected"
    """How label probabilities become a score."""
    best_of: str | None = None
    """A column of several references. The judge sees each in turn, and the highest score counts."""
    frames: int | None = Field(None, ge=0)
    """How many of each camera's frames the judge sees, evenly spaced. With 0 it is a text judge."""
    cameras: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    """The cameras that the judge sees. By default all."""
    scale: ScaleSpec | None = None
    """In a pairwise suite: the judge scores each candidate on this scale, and the higher score wins."""
    revision: str | None = None
    """A promise that the judge is unchanged while this is, so that later runs may reuse its verdicts."""
    depends_on: Dependencies | None = None
    """Files that are part of the judge, such as prompts/*.txt. Editing one makes it another judge."""
    vary: dict[str, list[Any]] | None = None
    """Keys, to the values to try. There is one judge for each combination."""
    range: RangeSpec | None = None
    """The judge's own range, which is mapped onto the scale. With any, only correlations and ranking are defined."""
    temperature: float = Field(0.0, ge=0)
    datasets: OneOrMore[str] | None = None
    """The datasets to test it on: all of the suite's by default, and none for a mere member of an ensemble."""
    perturbations: OneOrMore[str] | None = None
    invalid: InvalidPolicy | None = None
    thresholds: Thresholds = Field(default_factory=dict)
    xfail: OneOrMore[str] = ()
    """Thresholds that this judge is known to miss, and must go on missing."""
    baseline_from: Name | None = None
    """This judge's earlier name."""

    _criteria: tuple[str, ...] = PrivateAttr(())

    operational: ClassVar[frozenset[str]] = frozenset()
    """Keys that cannot change a reply. Every other key is part of a stored verdict's key."""
    needs_prompt: ClassVar[bool] = False
    """Whether it gets the default prompt even where the suite gives no rubric or exemplars."""
    is_replay: ClassVar[bool] = False
    """Whether the replies exist already, so that nothing is rendered, sampled or stored."""

    @model_validator(mode="after")
    def _has_one_way_to_the_verdict(self) -> Self:
        if self.field and self.pattern:
            raise ValueError("give 'pattern' or 'field', not both")
        return self

    @model_validator(mode="after")
    def _has_one_prompt(self) -> Self:
        if self.messages is not None and (self.prompt or self.system):
            raise problem_at("messages", "these stand in place of 'prompt' and 'system', so leave those out")
        if self.messages is not None and all(message.role != "user" for message in self.messages):
            raise problem_at("messages", "one of them must have 'role: user'")
        return self

    @property
    def verdict_name(self) -> str:
        """The key or column that holds its verdict, if the suite names one."""
        return self.field or ""

    def templates(self) -> Mapping[str, str | None]:
        if self.messages:
            return {f"messages.{number}": message.content for number, message in enumerate(self.messages)}
        return {"prompt": self.prompt, "system": self.system}

    @property
    def gets_every_column(self) -> bool:
        """Whether the judge gets every column, rather than only those in its templates and `columns_given`."""
        return not self.member_names()

    @property
    def needs_shared_start(self) -> bool:
        """Whether its requests get a `shared_start`, for which the templates are rendered a second time."""
        return False

    def columns_given(self) -> tuple[str, ...]:
        """The columns that the judge is handed by name, besides those that its templates show."""
        return ()

    @property
    def criteria_fields(self) -> tuple[str, ...]:
        """The field of a reply that holds each criterion's verdict."""
        # This is read for every reply, and pydantic's look-up of a private attribute is slow.
        return cast("tuple[str, ...]", (self.__pydantic_private__ or {})["_criteria"])

    def for_criteria(self, fields: tuple[str, ...]) -> Self:
        """Gives a copy that returns all of these fields in one reply. Raises ValueError if this judge cannot."""
        copy = self.model_copy()
        copy._criteria = fields
        return copy

    def member_names(self) -> tuple[str, ...]:
        """The other judges of the suite that this one is made of."""
        return ()

    def adapted(self, task: str) -> Self:
        """Gives the judge with the defaults that depend on the name of the suite's task."""
        return self

    def check(self, task: Task) -> None:
        """Raises ValueError if this judge cannot give verdicts for `task`. It must not load a model."""
