"""Where a suite's rows come from: a file, or the rows themselves."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo, model_validator

from judgetests.base.hashing import digest, file_digest
from judgetests.base.wording import excerpt
from judgetests.suite.fields import Encoding, Spec, SuitePath, problem_at


def _records(rows: Any) -> tuple[Any, ...]:
    if hasattr(rows, "iloc"):  # pandas. An index that has a name is a column too.
        rows = rows.reset_index(drop=set(rows.index.names) <= {None, *rows.columns}).to_dict("records")
    for method in ("to_dicts", "to_pylist"):  # Polars and Arrow.
        rows = getattr(rows, method)() if hasattr(rows, method) else rows
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise ValueError(f"expected a list of rows, not {excerpt(rows)}. A file goes under 'path'")
    return tuple(map(_plain, rows))


def _plain(value: Any) -> Any:
    """A copy that holds what a file's rows would, in place of NumPy's arrays and numbers."""
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value


class TableSpec(Spec):
    path: SuitePath
    rows: Annotated[tuple[Any, ...], PlainValidator(_records, json_schema_input_type=list[dict[str, Any]])] | None = (
        None
    )
    """The rows themselves, in place of `path`."""
    encoding: Encoding | None = None
    """Of a text file, where it cannot be told."""

    @model_validator(mode="before")
    @classmethod
    def _rows_are_in_the_suite(cls, keys: Any, info: ValidationInfo) -> Any:
        if not isinstance(keys, dict) or keys.get("rows") is None:
            return keys
        if "path" in keys:
            raise problem_at("rows", "give 'path' or 'rows', not both")
        return keys | {"path": (info.context or {}).get("suite", "rows")}

    def content_digest(self) -> str:
        return (file_digest(self.path) if self.rows is None else digest(self.rows))[:16]
