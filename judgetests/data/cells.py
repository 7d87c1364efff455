"""What a cell means, however its file spells it."""

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, TypeVar

from judgetests.base.binary import with_binaries
from judgetests.base.hashing import digest
from judgetests.tasks.scale import label_key

T = TypeVar("T")

LONGEST_JOINED_ID = 80
_FORMULA = re.compile(r"'*\s*[-=+@]")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d*)[.,]0")


@cache
def column_key(name: str) -> str:
    """Columns and slices match whatever their case and the spaces round them."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def is_blank(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else cell is None or cell != cell


def without_nan(cell: Any) -> Any:
    """Turns each NaN, which is how pandas writes a missing value, into a blank."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, dict):
        return {name: without_nan(part) for name, part in cell.items()}
    if isinstance(cell, list):
        return [without_nan(part) for part in cell]
    if isinstance(cell, tuple):
        return tuple(without_nan(part) for part in cell)
    return "" if isinstance(cell, float) and math.isnan(cell) else cell


def cell_text(cell: object) -> str:
    """An id or category as text. A spreadsheet's 7.0 is "7", and the text "007" stays as it is."""
    if type(cell) is str:
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell).strip()


def id_text(cell: object) -> str:
    """pandas writes 7 as 7.0 once a column has had a gap, and it is still the same item."""
    text = cell_text(cell)
    return text[:-2] if text.endswith((".0", ",0")) and _WHOLE_NUMBER.fullmatch(text) else text


def joined_id(cells: Sequence[object]) -> str:
    """The id that one column gives, or several together. Empty if they are all blank."""
    parts = ["" if is_blank(cell) else id_text(cell) for cell in cells]
    if len(parts) == 1 or not any(parts):
        return parts[0]
    joined = " ".join(unicodedata.normalize("NFC", "/".join(parts)).split())
    return joined if len(joined) <= LONGEST_JOINED_ID else f"{joined[:40].rstrip()}~{digest(joined)[:10]}"


def escaped(text: str) -> str:
    """A spreadsheet would run a text that starts like a formula. One that only looks escaped is escaped too."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescaped(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) else cell


def once_for_each_value(function: Callable[..., T]) -> Callable[..., T]:
    """Caches a function of cells, since a column often has few values. Lists and objects are not cached."""
    remembering = lru_cache(maxsize=None, typed=True)(function)

    def call(*cells: object) -> T:
        try:
            return remembering(*cells)
        except TypeError:
            return function(*cells)

    return call


def parsed(cell: Any) -> Any:
    """The object or list that a cell holds as text, in JSON or as pandas writes it. Other cells are unchanged."""
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError), warnings.catch_warnings(action="ignore"):
            return with_binaries(ast.literal_eval(cell.strip()))
    return cell


def canonical(cell: Any) -> Any:
    """A form that is the same whether the value came from JSON, Parquet, CSV or a workbook. None for a blank."""
    cell = parsed(cell)
    if isinstance(cell, dict):
        parts = {column_key(str(name)): canonical(part) for name, part in cell.items()}
        return {name: part for name, part in parts.items() if part is not None} or None
    if isinstance(cell, list | tuple):
        return [canonical(part) for part in cell] or None
    if is_blank(cell):
        return None
    text = unicodedata.normalize("NFC", cell_text(cell)).replace("\r\n", "\n")
    key = label_key(text) if len(text) < 32 else text
    if isinstance(key, float) and not text.isdigit():
        return cell_text(float(f"{key:.10g}"))  # pandas and Excel each keep fewer digits than Python.
    return key if key in ("true", "false") else text
