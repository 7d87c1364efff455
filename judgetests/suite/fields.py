"""The base and the field types of everything that a suite file can say."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from judgetests.base.errors import DataError
from judgetests.base.text_files import read_text
from judgetests.base.wording import nearest
from judgetests.tasks.scale import Range, Scale, label_key

T = TypeVar("T")
VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise problem_at(key, f"unknown key '{key}'. {nearest(key, known)}")
        return data


def problem_at(key: str, problem: str) -> PydanticCustomError:
    """An error that is reported on the line of `key` rather than of the mapping that holds it."""
    return PydanticCustomError("at_key", "{problem}", {"key": key, "problem": problem})


def expand_variables(text: str) -> str:
    """Replaces ${NAME} and ${NAME:-default} from the environment."""

    def lookup(match: re.Match[str]) -> str:
        value = os.environ.get(match[1]) or match[2]
        if value is None:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return value

    return VARIABLE.sub(lookup, text)


def suite_folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path.cwd()))


def resolve_path(path: object, info: ValidationInfo) -> Path:
    follow_links: Callable[[Path], Path] = (info.context or {}).get("follow_links", Path.resolve)
    return follow_links(suite_folder(info) / Path(expand_variables(str(path))).expanduser())


def _template_source(text: str, info: ValidationInfo) -> str:
    if "{{" in text or not re.fullmatch(r"[^\n]+\.[A-Za-z]\w{0,5}", text):
        return text
    try:
        return read_text(resolve_path(text, info), most_megabytes=1)
    except DataError as error:
        raise ValueError(str(error)) from None


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError("a name goes into test ids and file names, so use letters, digits and _ . + -")
    return name


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError(f"'{name}' is not an encoding. Give one such as utf-8, cp1251, gbk or shift_jis") from None
    return name


def _refuse_conflicting_meanings(meanings: dict[str, str]) -> dict[str, str]:
    seen: dict[str | float, str] = {}
    for written, meaning in meanings.items():
        first = seen.setdefault(label_key(written), written)
        if label_key(meanings[first]) != label_key(meaning):
            raise ValueError(f"'{first}' and '{written}' are the same label, so they cannot mean different things")
    return meanings


SuitePath = Annotated[Path, AfterValidator(resolve_path)]
"""Relative to the suite file, with ${VAR} expanded."""

TemplateSource = Annotated[str, Field(min_length=1), AfterValidator(_template_source)]
"""Jinja text, or the name of a file that holds it."""

Name = Annotated[str, AfterValidator(_plain_name)]
Label = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value, bool)]
Encoding = Annotated[str, AfterValidator(known_encoding)]
GoldValues = Annotated[dict[Label, Label], AfterValidator(_refuse_conflicting_meanings)]
OneOrMore = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


def scale_of(written: object) -> Scale:
    if isinstance(written, list | tuple | range) and all(isinstance(label, str | int | float) for label in written):
        return Scale.of_labels(written)
    if isinstance(written, dict) and set(written) == {"min", "max"}:
        low, high = written["min"], written["max"]
        if isinstance(low, int | float) and isinstance(high, int | float) and low < high:
            return Scale(float(low), float(high))
    raise ValueError("give labels worst first, such as [1, 2, 3, 4, 5], or a range, such as {min: 0, max: 1}")


ScaleSpec = Annotated[Scale, PlainValidator(scale_of, json_schema_input_type=list[Any] | dict[str, float])]


def _range(written: object) -> Range:
    ends = [written.get("min"), written.get("max")] if isinstance(written, dict) and len(written) == 2 else written
    if (
        isinstance(ends, list | tuple)
        and all(type(end) in (int, float) and math.isfinite(end) for end in ends)
        and len(ends) == len(set(ends)) == 2
    ):
        return float(ends[0]), float(ends[1])
    if written == "any":
        return "any"
    raise ValueError("give the judge's verdicts for the worst answer and the best, such as [0, 1], or else any")


RangeSpec = Annotated[
    Range, PlainValidator(_range, json_schema_input_type=Literal["any"] | list[float] | dict[str, float])
]
Labels = Annotated[dict[Label, Label], Field(min_length=1)]
