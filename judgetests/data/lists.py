"""Cells that hold several values."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt
from judgetests.data.cells import is_blank, without_nan

_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_LITERAL = rf"{_STRING}|-?\d+\.?\d*(?:e[-+]?\d+)?|nan|None|True|False"
# Python parts values with commas and NumPy with spaces. In a list, NumPy's own values read np.str_('red').
_VALUE = re.compile(rf"\s*(?:np\.\w+\(({_LITERAL})\)|({_LITERAL}))(?:\s*,|\s|\Z)")
_BRACKETS = re.compile(r"\[(.*)\]|\{(\s*'.*)\}|\((\s*['\"].*,.*)\)|array\(\[(.*)\](?:,\s*dtype=[^()]+)?\)", re.S)
_OPENS_A_LIST = re.compile(rf"\[\s*(?:\"|(?:{_STRING})(?:\s*[,\]]|\s+['\".]))")


def as_list(cell: object, separator: str | None = None) -> list[Any]:
    """A list, a list as JSON, pandas or NumPy writes it, text to part at `separator`, or a single value."""
    if is_blank(cell):
        return []
    if not isinstance(cell, str):
        return list(cell) if isinstance(cell, list | tuple) else [cell]
    text = cell.strip()
    values = _json_list(text)
    if values is None:
        values = _python_list(text)
    # In a column with a separator, [1] is a citation and [0, 1] an interval.
    if values is not None and not (separator and values and all(isinstance(value, int | float) for value in values)):
        return [without_nan(value) for value in values]
    if _OPENS_A_LIST.match(text):
        raise DataError(f'{excerpt(cell)} is not a whole list. Write all of its values, as in ["red", "crimson"]')
    return [part.strip() for part in (text.split(separator) if separator else [text]) if part.strip()]


def _json_list(text: str) -> list[Any] | None:
    with suppress(ValueError, RecursionError):
        return list(json.loads(text)) if text.startswith("[") else None
    return None


def _python_list(text: str) -> list[Any] | None:
    """Parses value by value, since Python itself would read NumPy's ['red' 'crimson'] as one word."""
    brackets = _BRACKETS.fullmatch(text)
    if not brackets:
        return None
    inside, values, position = "".join(brackets.groups("")).strip(), [], 0
    while position < len(inside):
        match = _VALUE.match(inside, position)
        if not match:
            return None
        literal, position = match[1] or match[2], match.end()
        try:
            with warnings.catch_warnings(action="ignore"):  # About an unknown escape, as in 'frames\day.png'.
                values.append("" if literal == "nan" else ast.literal_eval(literal))
        except (ValueError, SyntaxError):
            return None
    return values
