"""What tells one judge from another, and one request from another."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic_core import to_jsonable_python

from judgetests.base.hashing import file_digest
from judgetests.base.setting_secrets import masked, secrets_among, with_each_text
from judgetests.judges.source_code import source_digest
from judgetests.prompts.requests import Request
from judgetests.suite.fields import expand_variables
from judgetests.suite.judge_spec import GATE_KEYS, JudgeSpec
from judgetests.tasks.scale import Scale

UNSEEN_KEYS = frozenset(
    {
        "prompt",
        "system",
        "messages",
        "rubric",
        "exemplars",
        "best_of",
        "frames",
        "cameras",
        "labels",
        "temperature",
        "scale",
        "range",
        "pattern",
        "field",
        "pick",
    }
)
"""Keys that reach a judge only through the request, or (the last four) only read its reply."""

J = TypeVar("J", bound=JudgeSpec, covariant=True)


@dataclass(frozen=True)
class Keys(Generic[J]):
    """A baseline names a judge by its `identity`. The store finds a reply by `fingerprint` and `asked`."""

    judge: J

    @property
    def replies_are_reusable(self) -> bool:
        """Whether stored verdicts outlive the run that made them."""
        return self.judge.revision is not None

    def resolved(self) -> dict[str, Any]:
        """What the settings stand for today, such as the commit behind a model's name."""
        return {"code": source_digest(type(self.judge))}

    def environment(self) -> dict[str, Any]:
        """What can change a reply without making this another judge: devices and library versions."""
        return {}

    def shown(self, request: Request) -> object:
        """What this judge sees of a request. Labels that the prompt does not show are no part of it."""
        return request.parts, request.texts, request.fields, request.temperature

    def asked(self, request: Request) -> object:
        """The request's part of a stored verdict's key. Requests that are equal here share one reply."""
        occasion = request.item_id, request.perturbation, request.sample, request.side, request.suite_seed
        return self.shown(request), request.labels, str(request.scale), (*occasion, *filter(None, [request.repeat]))

    def settings(self, *, without: frozenset[str], path_as: Callable[[Path], str]) -> dict[str, Any]:
        """The judge's keys that can affect a verdict, as plain values. `path_as` says how a path is written."""
        keys = type(self.judge).model_fields.keys() - without - GATE_KEYS - self.judge.operational
        values = {key: getattr(self.judge, key) for key in sorted(keys)}
        values |= {key: value.as_json() for key, value in values.items() if isinstance(value, Scale)}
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
            for key, field in type(self.judge).model_fields.items()
            if getattr(self.judge, key) == field.get_default(call_default_factory=True, validated_data={})
        )
        identity = self.settings(without=defaults | {"exemplars"}, path_as=lambda path: path.name) | self.resolved()
        if pool := self.judge.exemplars:
            identity["exemplars"] = {"count": pool.count, "columns": pool.columns, "file": pool.content_digest()}
            how_it_is_read = {"gold_values", "header", "encoding", "quoting"}
            identity["exemplars"] |= pool.model_dump(include=how_it_is_read, exclude_defaults=True)
        return masked(identity)

    def secrets(self) -> list[str]:
        """The secrets that are written in the judge's settings, or that the settings take from the environment."""

        def expanded(path: str, text: str) -> str:
            try:
                return expand_variables(text)
            except ValueError:  # The judge reports a variable that is not set.
                return ""

        values = {key: getattr(self.judge, key) for key in type(self.judge).model_fields.keys() - UNSEEN_KEYS}
        return secrets_among(with_each_text(values, expanded))

    def fingerprint(self) -> object:
        """Everything but the request that can change a reply."""
        settings = self.settings(without=UNSEEN_KEYS, path_as=_path_and_content)
        return settings, self.resolved(), self.environment()


def _path_and_content(path: Path) -> str:
    return f"{path}:{file_digest(path) if path.is_file() else ''}"
