"""The settings of a function judge, how its function is found, and what identifies it."""

import copy
import importlib
import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, Field, PlainValidator, PrivateAttr, ValidationInfo

from judgetests.base.errors import JudgeError, unexpected
from judgetests.base.importing import import_file, importing_from
from judgetests.base.nesting import values_of_type
from judgetests.base.redaction import MASK
from judgetests.base.setting_secrets import is_a_replaceable_key, with_each_text
from judgetests.base.wording import nearest
from judgetests.data.cells import column_key
from judgetests.data.nested import value_at
from judgetests.evidence.replies import Reply, ReplyLike
from judgetests.judges.base import Judge, with_keys_from_the_environment
from judgetests.judges.function.contents import Contents
from judgetests.judges.keys import UNSEEN_KEYS, Keys
from judgetests.judges.resources import Resources
from judgetests.judges.source_code import source_digest, string_literals
from judgetests.prompts.aliases import under_aliases
from judgetests.prompts.requests import Request
from judgetests.suite.fields import resolve_path
from judgetests.tasks.task import KeyProblemError, Task


def _resolve_function(function: Any, info: ValidationInfo) -> Any:
    if callable(function):
        return function
    place, _, name = str(function).rpartition(":")
    if not place or not all(map(str.isidentifier, name.split("."))):
        raise ValueError("expected 'file.py:name' or 'package.module:name', where a name may be object.method")
    return f"{resolve_path(place, info)}:{name}" if place.endswith(".py") else function


def _args_as_mapping(written: Any) -> Any:
    """A list is short for columns that have the same names as their arguments."""
    return {name: name for name in written} if isinstance(written, list | tuple) else written


ASYNC_CONCURRENCY = 16
_ABSENT = object()


class FunctionJudge(Judge):
    function: Annotated[str | Callable[..., ReplyLike], PlainValidator(_resolve_function, json_schema_input_type=str)]
    """`file.py:name`, relative to the suite, or `package.module:object.method`. From Python, the function itself."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for the function."""

    args: Annotated[dict[str, str], Field(min_length=1), BeforeValidator(_args_as_mapping, list[str])] | None = None
    """Keyword arguments, to the columns that fill them. The function is then given these in place of the request."""
    concurrency: int | None = Field(None, ge=1, le=512)
    """The most calls at once. By default 1 for a plain function, which may not be thread-safe, and 16 for async def."""
    retries: int = Field(0, ge=0)
    """How often a call that raises is made again."""

    operational = frozenset({"concurrency", "retries"})

    _folder: Path = PrivateAttr()
    _name: str = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        context, place = context or {}, str(self.function).rpartition(":")[0]
        self._folder = Path(place).parent if place.endswith(".py") else context.get("folder", Path.cwd())
        self._name = context.get("where", [""])[-1]

    def check(self, task: Task) -> None:
        if twice := sorted(self.options.keys() & (self.args or {}).keys()):
            raise KeyProblemError("args", f"'{twice[0]}' is under 'options' too")

    @property
    def gets_every_column(self) -> bool:
        return self.args is None

    def columns_given(self) -> tuple[str, ...]:
        return tuple((self.args or {}).values())

    def reply(self, request: Request) -> ReplyLike:
        if self.args is None:
            return self._callable(request, **self._options)
        return self._callable(**self.arguments(request), **self._options)

    def arguments(self, request: Request) -> dict[str, Any]:
        """The function's arguments under `args`. `prompt` is the rendered prompt, if the judge has a template."""
        offered = {**under_aliases(request.fields, request.aliases), **request.fields}
        offered |= {"prompt": request.prompt} if request.prompt else {}
        found = {name: _column_value(offered, column_key(column)) for name, column in (self.args or {}).items()}
        for name, column in (self.args or {}).items():
            if found[name] is _ABSENT:
                raise JudgeError(
                    f"args: item '{request.item_id}' has no column '{column}' that a judge may see. "
                    + nearest(column, offered)
                )
        return found

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterator[tuple[int, Reply]]:
        from judgetests.judges.function.calls import Caller, FunctionPool, call_in_turn
        from judgetests.judges.function.event_loop import awaiting

        concurrency = self.concurrency or (ASYNC_CONCURRENCY if _is_async(self._callable) else 1)
        with nullcontext() if callable(self.function) else importing_from(self._folder), awaiting() as wait_for:
            caller = Caller(self, self.retries, wait_for, is_concurrent=concurrency > 1)
            if concurrency > 1:
                yield from FunctionPool(caller, requests, concurrency).replies()
            else:
                yield from call_in_turn(
                    caller, requests, (lambda _: None) if self.concurrency else loaded.remarks.append
                )

    def fixed_texts(self, but_for: Collection[Path]) -> list[str]:
        in_code = self._contents if callable(self.function) else Contents(self._callable)
        in_its_file = () if callable(self.function) else string_literals(self._loaded[0])
        return [*super().fixed_texts(but_for), *values_of_type(str, self.options), *in_code.prompts, *in_its_file]

    def key_maker(self) -> Keys[Any]:
        return _ObjectKeys(self) if callable(self.function) else _ImportedKeys(self)

    @cached_property
    def code(self) -> str | None:
        return self._contents.code if callable(self.function) else source_digest(self._loaded[0])

    @cached_property
    def _contents(self) -> Contents:
        return Contents(self.function)

    @cached_property
    def _callable(self) -> Callable[..., ReplyLike]:
        return _instantiated(self.function) if callable(self.function) else self._loaded[1]

    @cached_property
    def _options(self) -> dict[str, Any]:
        return with_keys_from_the_environment(self.options)

    @cached_property
    def _loaded(self) -> tuple[ModuleType, Callable[..., ReplyLike]]:
        place, _, name = str(self.function).rpartition(":")
        try:
            with importing_from(self._folder):
                module = import_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
                return module, _find_member(module, name.split("."), str(self.function))
        except (JudgeError, KeyboardInterrupt):
            raise
        except BaseException as error:  # A pytest.importorskip() in the file must not skip the gate.
            advice = ""
            if isinstance(error, ImportError) and "relative import" in str(error):
                advice = "\nA file that imports from '.' must be named by its module, as in package.module:name"
            raise JudgeError(f"cannot load {place}: {unexpected(error)}{advice}") from None


def _find_member(holder: Any, names: Sequence[str], written: str) -> Callable[..., ReplyLike]:
    """Follows a dotted name. A class is instantiated if its instances are callable or a plain method is named."""
    name, *rest = names
    if isinstance(holder, type) and inspect.isfunction(inspect.getattr_static(holder, name, None)):
        holder = holder()
    found: Any = getattr(holder, name, None)
    if found is None or not (rest or callable(found)):
        known = [key for key in dir(holder) if not key.startswith("_")]
        raise JudgeError(f"cannot load {written}: there is no such function. {nearest(name, set(known) - {name})}")
    if rest:
        return _find_member(found, rest, written)
    return _instantiated(found)


def _instantiated(found: Any) -> Callable[..., ReplyLike]:
    has_callable_instances = isinstance(found, type) and any("__call__" in vars(base) for base in found.__mro__)
    return cast(Callable[..., ReplyLike], found() if has_callable_instances else found)


def _is_async(function: Any) -> bool:
    if isinstance(function, partial):
        return _is_async(function.func)
    return any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function), type(function).__call__)))


def _column_value(fields: dict[str, Any], path: str) -> Any:
    # Following a path parses the text on its way, which must not reach the item itself.
    return fields[path] if path in fields else value_at(copy.deepcopy(fields), path, _ABSENT)


class _FunctionKeys(Keys[FunctionJudge]):
    def settings(self, *, without: frozenset[str], path_as: Callable[[Path], str]) -> dict[str, Any]:
        """A key that is replaced does not make this another judge."""

        def unless_a_credential(path: str, text: str) -> str:
            return MASK if is_a_replaceable_key(path.rpartition(".")[2], text) else text

        return with_each_text(super().settings(without=without, path_as=path_as), unless_a_credential)

    def asked(self, request: Request) -> object:
        if self.judge.args is None and request.images and request.prompt:
            # A store may hold replies from when `request.messages` left the images out.
            return super().asked(request), "messages have images"
        return super().asked(request)

    def shown(self, request: Request) -> object:
        """With `args`, a perturbation of anything else does not reach the function."""
        return self.judge.arguments(request) if self.judge.args else super().shown(request)


class _ImportedKeys(_FunctionKeys):
    def resolved(self) -> dict[str, Any]:
        return {"code": self.judge.code}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"function": Path(str(self.judge.function)).name}


class _ObjectKeys(_FunctionKeys):
    def resolved(self) -> dict[str, Any]:
        function = getattr(self.judge.function, "func", self.judge.function)  # As of functools.partial.
        defined = function if inspect.isroutine(function) else type(function)
        return {"function": defined.__qualname__, "code": self.judge.code}

    def fingerprint(self) -> object:
        # Two closures or objects can share all of their code, so the judge's name tells them apart.
        settings = self.settings(without=UNSEEN_KEYS | {"function"}, path_as=str)
        # Values are no part of the identity, since a path or an address differs between machines.
        return settings, self.resolved(), self.judge._contents.values, self.judge._name
