"""The parameters of the user's function, and the columns that fill them."""

import ast
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.wording import nearest
from judgetests.cli.starter.asking import Choice, UnclearError
from judgetests.cli.starter.flags import join
from judgetests.cli.starter.roles import USUAL_NAMES, as_words
from judgetests.data.cells import column_key
from judgetests.data.layout import ROLES

_NAMES_FOR_A_REQUEST = {"request", "item", "row", "example", "sample", "record"}


class Parameters(NamedTuple):
    required: Sequence[str] = ()
    optional: Sequence[str] = ()


def source_file(function: str) -> Path:
    place = function.rpartition(":")[0]
    return Path(place if place.endswith(".py") else f"{place.replace('.', '/')}.py")


def read_parameters(function: str) -> Parameters:
    """From the source, since importing it may need a key or load a model. Empty where the source does not say."""
    file, (place, _, name) = source_file(function), function.rpartition(":")
    if not file.is_file():
        if place.endswith(".py"):
            raise DataError(f"--function: there is no file {place}")
        return Parameters()
    try:
        module = ast.parse(file.read_bytes(), place)
    except SyntaxError as error:
        raise DataError(f"{file}, line {error.lineno}: {error.msg}") from None
    first, _, member = name.partition(".")
    words = set(re.findall(r"\w+|import \*", ast.unparse(module)))  # It may be imported or assigned, too.
    if not words & {first, "import *"}:
        raise DataError(f"{file}: there is no function '{first}'. {nearest(first, words)}")
    found = _definition(module, first)
    if isinstance(found, ast.ClassDef):
        found = _definition(found, member or "__call__")
    if not isinstance(found, ast.FunctionDef | ast.AsyncFunctionDef):
        return Parameters()
    positional = [parameter.arg for parameter in found.args.args if parameter.arg not in ("self", "cls")]
    keywords = dict(zip((parameter.arg for parameter in found.args.kwonlyargs), found.args.kw_defaults, strict=True))
    required = positional[: len(positional) - len(found.args.defaults)]
    required += [name for name, default in keywords.items() if default is None]
    return Parameters(required, [name for name in [*positional, *keywords] if name not in required])


def function_args(parameters: Parameters, given: Mapping[str, str], visible: Mapping[str, str]) -> dict[str, str]:
    """Empty if the function takes a request. `visible` has each column that a judge may see, to the suite's name."""
    args = {parameter: visible.get(column_key(column), column) for parameter, column in given.items()}
    if not given and _NAMES_FOR_A_REQUEST.intersection(parameters.required[:1]):
        return args
    # The file's names come first, then the suite's, and then the usual ones.
    by_name = {usual: name for name in visible.values() if name in ROLES for usual in USUAL_NAMES.get(name, [name])}
    by_name |= {as_words(column.rpartition(".")[2]): name for column, name in visible.items()}
    for parameter in [*parameters.required, *parameters.optional]:
        column = by_name.get(as_words(parameter.lower()))
        # A default such as model="gpt-4o" is the judge's setting, even where the file has such a column.
        if column and column not in args.values() and (parameter in parameters.required or column in ROLES):
            args.setdefault(parameter, column)
    unfilled = [parameter for parameter in parameters.required if parameter not in args]
    if unfilled and (args or unfilled[1:]):
        known = [f"{parameter}={column}" for parameter, column in given.items()]
        choice = Choice("args", join([*known, f"{unfilled[0]}="]), "the column that fills it", "COLUMN")
        raise UnclearError(f"which column is the function's '{unfilled[0]}'? {nearest(unfilled[0], visible)}", [choice])
    return args


def _definition(holder: ast.Module | ast.ClassDef, name: str) -> ast.stmt | None:
    return next((node for node in reversed(holder.body) if getattr(node, "name", None) == name), None)
