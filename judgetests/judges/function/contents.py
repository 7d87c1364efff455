"""Hashes the code and values of a judge that is given as an object, as in a notebook, and so has no file to hash."""

import dis
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from judgetests.base.hashing import digest
from judgetests.base.importing import is_installed
from judgetests.base.nesting import values_of_type
from judgetests.base.setting_secrets import is_a_replaceable_key

Named = tuple[str, Any]
_ASSIGNMENTS = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")


class Contents:
    def __init__(self, function: Any) -> None:
        """Follows the names in the user's code to the user's other functions, objects and modules."""
        self._reached: dict[int, Any] = {}
        self._codes: list[CodeType] = []
        self._values: list[Named] = []
        self._texts: list[str] = []
        self._follow([("", function)])
        known = 0
        while known < len(self._reached):  # An attribute may be a method, whose code names more attributes.
            known, names = len(self._reached), sorted({name for code in self._codes for name in code.co_names})
            owners = filter(_is_user_defined, self._reached.values())
            self._follow([(name, inspect.getattr_static(owner, name, None)) for owner in owners for name in names])

    @property
    def code(self) -> str:
        parts = [(code.co_code.hex(), code.co_names, [*map(_stable_text, code.co_consts)]) for code in self._codes]
        return digest(parts)[:16]

    @property
    def values(self) -> str:
        """A hash of the text and numbers that the code reads, but for its own counters and its credentials."""
        state = {name for code in self._codes for name in _names_assigned_by(code)}
        return digest([named for named in self._values if not (named[0] in state or is_a_replaceable_key(*named))])

    @property
    def prompts(self) -> list[str]:
        """The texts that the code holds. Of the values that it reads, a single line may be a cached item's text."""
        constants = values_of_type(str, [code.co_consts for code in self._codes])
        return [*constants, *(text for text in self._texts if "\n" in text.strip())]

    def _follow(self, waiting: list[Named]) -> None:
        while waiting:
            name, value = waiting.pop()
            if _is_plain(value):
                self._values.append((name, _stable_text(value)))
                self._texts += [value] if isinstance(value, str) else []
            elif value is not None and id(value) not in self._reached:
                self._reached[id(value)] = value
                if isinstance(value, FunctionType) and not _is_library_function(value):
                    self._codes += _nested_code(value.__code__)
                waiting += _parts_of(value)


def _parts_of(value: Any) -> Iterator[Named]:
    if isinstance(value, partial):
        yield from [
            ("", value.func),
            *((str(position), argument) for position, argument in enumerate(value.args)),
            *value.keywords.items(),
        ]
    elif isinstance(value, MethodType):
        yield from [("", value.__func__), ("", value.__self__)]
    elif isinstance(value, property):
        yield "", value.fget
    elif isinstance(value, FunctionType) and not _is_library_function(value):
        yield from _values_read_by(value)
    elif isinstance(value, type):
        yield from (member for base in value.__mro__ for member in vars(base).items() if inspect.isfunction(member[1]))
    elif isinstance(value, classmethod | staticmethod):
        yield "", value.__func__
    elif callable(value):  # Such as a library's wrapper round one of the user's functions.
        yield from [("", getattr(value, "__dict__", {}).get("__wrapped__")), ("", type(value))]


def _values_read_by(function: FunctionType) -> Iterator[Named]:
    code_object = function.__code__
    yield from ((name, function.__globals__.get(name)) for code in _nested_code(code_object) for name in code.co_names)
    yield from zip(
        reversed(code_object.co_varnames[: code_object.co_argcount]),
        reversed(function.__defaults__ or ()),
        strict=False,
    )
    yield from (function.__kwdefaults__ or {}).items()
    for name, cell in zip(code_object.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not filled yet.
            yield name, cell.cell_contents


def _names_assigned_by(code: CodeType) -> set[str]:
    if code.co_name in ("__init__", "__post_init__"):
        return set()
    return {step.argval for step in dis.get_instructions(code) if step.opname in _ASSIGNMENTS} - set(code.co_cellvars)


def _is_plain(value: object) -> bool:
    """Whether it is an immutable value. A list or a dict is left out, since it may be a cache or a log."""
    if isinstance(value, tuple | frozenset):
        return all(part is None or _is_plain(part) for part in value)
    return isinstance(value, str | bytes | int | float)


def _is_library_function(function: FunctionType) -> bool:
    return is_installed((function.__module__ or "").partition(".")[0], Path(function.__code__.co_filename))


def _is_user_defined(value: object) -> bool:
    """Whether a module, a class or an object's class comes from the user's code and not from a library."""
    kind = value if isinstance(value, type) else type(value)
    module = value.__name__ if isinstance(value, ModuleType) else kind.__module__
    return not is_installed(module.partition(".")[0], Path(getattr(sys.modules.get(module), "__file__", None) or ""))


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _nested_code(inner)


def _stable_text(value: object) -> str:
    """A constant as text that is the same in every process."""
    if isinstance(value, CodeType):
        return ""
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
