"""`kind: python`: a user's function is the judge."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator

from judgetests.base.errors import JudgeError, unexpected
from judgetests.base.importing import import_file, importing_from
from judgetests.base.wording import nearest
from judgetests.evidence.replies import ReplyLike
from judgetests.judges.base import Judge
from judgetests.judges.keys import Keys
from judgetests.judges.resources import Resources
from judgetests.judges.source_code import source_digest
from judgetests.prompts.requests import Request
from judgetests.suite.fields import resolve_path


class FunctionJudge(Judge):
    function: str
    """`file.py:name`, relative to the suite, or `package.module:name`."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for the function."""

    _folder: Path = PrivateAttr()

    @field_validator("function")
    @classmethod
    def _locate(cls, function: str, info: ValidationInfo) -> str:
        place, _, name = function.rpartition(":")
        if not place or not name.isidentifier():
            raise ValueError("expected 'file.py:name' or 'package.module:name'")
        return f"{resolve_path(place, info)}:{name}" if place.endswith(".py") else function

    def model_post_init(self, context: Any) -> None:
        place = self.function.rpartition(":")[0]
        self._folder = Path(place).parent if place.endswith(".py") else (context or {}).get("folder", Path.cwd())

    def reply(self, request: Request) -> ReplyLike:
        return self._loaded[1](request, **self.options)

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterator[tuple[int, ReplyLike]]:
        with importing_from(self._folder):
            yield from super().answer(requests, loaded)

    def key_maker(self) -> Keys[Any]:
        return _Keys(self)

    @cached_property
    def code(self) -> str | None:
        return source_digest(self._loaded[0])

    @cached_property
    def _loaded(self) -> tuple[ModuleType, Callable[..., ReplyLike]]:
        place, _, name = self.function.rpartition(":")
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
        return super().identity() | {"function": Path(self.judge.function).name}
