"""`kind: python`: a user's function is the judge."""

import importlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import Field, PlainValidator, PrivateAttr, ValidationInfo

from judgetests.base.errors import JudgeError, unexpected
from judgetests.base.importing import import_file, importing_from
from judgetests.base.wording import nearest
from judgetests.evidence.replies import ReplyLike
from judgetests.judges.base import Judge
from judgetests.judges.keys import UNSEEN_KEYS, Keys
from judgetests.judges.resources import Resources
from judgetests.judges.source_code import callable_digest, source_digest
from judgetests.prompts.requests import Request
from judgetests.suite.fields import resolve_path


def _located(function: Any, info: ValidationInfo) -> Any:
    if callable(function):
        return function
    place, _, name = str(function).rpartition(":")
    if not place or not name.isidentifier():
        raise ValueError("expected 'file.py:name' or 'package.module:name'")
    return f"{resolve_path(place, info)}:{name}" if place.endswith(".py") else function


class FunctionJudge(Judge):
    function: Annotated[str | Callable[..., ReplyLike], PlainValidator(_located, json_schema_input_type=str)]
    """`file.py:name`, relative to the suite, or `package.module:name`. From Python, the function itself."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for the function."""

    _folder: Path = PrivateAttr()
    _name: str = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        context, place = context or {}, str(self.function).rpartition(":")[0]
        self._folder = Path(place).parent if place.endswith(".py") else context.get("folder", Path.cwd())
        self._name = context.get("where", [""])[-1]

    def reply(self, request: Request) -> ReplyLike:
        return (self.function if callable(self.function) else self._loaded[1])(request, **self.options)

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterator[tuple[int, ReplyLike]]:
        with nullcontext() if callable(self.function) else importing_from(self._folder):
            yield from super().answer(requests, loaded)

    def key_maker(self) -> Keys[Any]:
        return _ObjectKeys(self) if callable(self.function) else _Keys(self)

    @cached_property
    def code(self) -> str | None:
        return callable_digest(self.function) if callable(self.function) else source_digest(self._loaded[0])

    @cached_property
    def _loaded(self) -> tuple[ModuleType, Callable[..., ReplyLike]]:
        place, _, name = str(self.function).rpartition(":")
        try:
            with importing_from(self._folder):
                module = import_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A pytest.importorskip() in the file must not skip the gate.
            raise JudgeError(f"cannot load {place}: {unexpected(error)}") from None
        if not callable(function := getattr(module, name, None)):
            functions = [key for key, value in vars(module).items() if callable(value)]
            raise JudgeError(f"cannot load {self.function}: there is no such function. {nearest(name, functions)}")
        return module, function


class _Keys(Keys[FunctionJudge]):
    def resolved(self) -> dict[str, Any]:
        return {"code": self.judge.code}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"function": Path(str(self.judge.function)).name}


class _ObjectKeys(Keys[FunctionJudge]):
    def resolved(self) -> dict[str, Any]:
        function = getattr(self.judge.function, "func", self.judge.function)  # As of functools.partial.
        defined = function if inspect.isroutine(function) else type(function)
        return {"function": defined.__qualname__, "code": self.judge.code}

    def fingerprint(self) -> object:
        # Two closures or objects can share all of their code, so the judge's name tells them apart.
        return self.settings(without=UNSEEN_KEYS | {"function"}, path_as=str), self.resolved(), self.judge._name
