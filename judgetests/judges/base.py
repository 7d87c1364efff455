"""The class that every kind of judge extends. Its fields are the judge's keys in a suite."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import model_validator
from pydantic_core import to_jsonable_python

from judgetests.base.errors import JudgeError, JudgetestsError, unexpected
from judgetests.base.hashing import file_digest
from judgetests.data.items import Item
from judgetests.evidence.replies import ReplyLike, Usage
from judgetests.judges.resources import Resources
from judgetests.judges.source_code import source_digest
from judgetests.prompts.requests import Request
from judgetests.suite.schema import GATE_KEYS, JudgeSpec

UNSEEN_KEYS = frozenset(
    {"prompt", "system", "rubric", "exemplars", "best_of", "labels", "temperature", "scale", "pattern", "field", "pick"}
)
"""Keys that reach a judge only through the request, or (the last three) only read its reply."""


class Judge(JudgeSpec):
    """Override `reply`, or `answer` to work in batches."""

    field: str | None = None
    """Where the verdict is in the reply's JSON, or in a mapping that a function returns: `result.score`."""
    revision: str | None = None
    """A promise that the judge is unchanged while this is, so that later runs may reuse its verdicts."""

    operational: ClassVar[frozenset[str]] = frozenset()
    """Keys that cannot change a reply. Every other key is part of a stored verdict's key."""

    @model_validator(mode="after")
    def _has_one_way_to_the_verdict(self) -> Self:
        if self.field and self.pattern:
            raise ValueError("give 'pattern' or 'field', not both")
        return self

    def reply(self, request: Request) -> ReplyLike:
        raise NotImplementedError(f"{type(self).__name__} defines neither reply() nor answer()")

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, ReplyLike]]:
        """Yields each request's position and reply, in any order, as soon as it has it."""
        for index, request in enumerate(requests):
            try:
                reply = self.reply(request)
            except (JudgetestsError, KeyboardInterrupt):
                raise
            except BaseException as error:  # Neither sys.exit() nor pytest.skip() may end in a green run.
                raise JudgeError(f"on item '{request.item_id}' it raised {unexpected(error)}") from None
            yield index, reply

    @property
    def shows_images(self) -> bool:
        return True

    @property
    def model_key(self) -> Hashable:
        """Judges with the same key share a model, and their tests are run together. None for no model."""
        return None

    @property
    def reusable(self) -> bool:
        """Whether stored verdicts outlive the run that made them."""
        return self.revision is not None

    @property
    def key_variable(self) -> str | None:
        """The environment variable without which this judge cannot be asked."""
        return None

    def require_ready(self) -> None:
        """Raises if this judge could not be asked, even though all of its verdicts may be stored."""

    def check_items(self, items: Sequence[Item]) -> None:
        """Raises DataError if a test on these would prove nothing, as where the judge was trained on them."""

    def writing(self) -> "Judge | None":
        """The same model, set to write a sentence, if it can."""
        return None

    def device_for(self, loaded: Resources) -> str | None:
        """The device that this judge would occupy."""
        return None

    def expected_usage(self, requests: Sequence[Request]) -> tuple[Usage, Usage] | None:
        """The fewest and the most tokens that these would take."""
        return None

    def cost(self, usage: Usage) -> float | None:
        return None

    @property
    def verdict_name(self) -> str:
        """The key or column that holds its verdict, if the suite names one."""
        return self.field or ""

    def has_recorded(self, perturbation: str) -> bool:
        return False

    def resolved(self) -> dict[str, Any]:
        """What the settings stand for today, such as the commit behind a model's name."""
        return {"code": source_digest(type(self))}

    def environment(self) -> dict[str, Any]:
        """What can change a reply without making this another judge: devices and library versions."""
        return {}

    def shown(self, request: Request) -> object:
        """What this judge sees of a request. Labels that the prompt does not show are no part of it."""
        return request.parts, request.texts, request.fields, request.temperature

    def asked(self, request: Request) -> object:
        """The request's part of a stored verdict's key. Requests that are equal here share one reply."""
        occasion = request.item_id, request.perturbation, request.sample, request.side, request.suite_seed
        return self.shown(request), request.labels, str(request.scale), occasion

    def settings(self, *, without: frozenset[str], path_as: Callable[[Path], str]) -> dict[str, Any]:
        keys = type(self).model_fields.keys() - without - GATE_KEYS - self.operational
        values = {key: getattr(self, key) for key in sorted(keys)}
        return {
            key: path_as(value) if isinstance(value, Path) else to_jsonable_python(value, fallback=str)
            for key, value in values.items()
            if value is not None
        }

    def identity(self) -> dict[str, Any]:
        """Which judge this is, the same on every machine."""
        # Defaults are left out, so that a release which adds an option does not make this another judge.
        defaults = frozenset(
            key
            for key, field in type(self).model_fields.items()
            if getattr(self, key) == field.get_default(call_default_factory=True, validated_data={})
        )
        identity = self.settings(without=defaults | {"exemplars"}, path_as=lambda path: path.name) | self.resolved()
        if pool := self.exemplars:
            identity["exemplars"] = {"count": pool.count, "columns": pool.columns, "file": file_digest(pool.path)[:16]}
            identity["exemplars"] |= pool.model_dump(include={"gold_values", "encoding"}, exclude_defaults=True)
        return identity

    def fingerprint(self) -> object:
        """Everything but the request that can change a reply."""
        settings = self.settings(without=UNSEEN_KEYS, path_as=_path_and_content)
        return settings, self.resolved(), self.environment()


def _path_and_content(path: Path) -> str:
    return f"{path}:{file_digest(path) if path.is_file() else ''}"
