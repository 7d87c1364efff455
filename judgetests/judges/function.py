"""`kind: python`: a user's function is the judge."""

import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator

from judgetests.base.errors import JudgeError, unexpected
from judgetests.base.hashing import digest
from judgetests.base.wording import nearest
from judgetests.evidence.replies import ReplyLike
from judgetests.judges.base import Judge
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
        with _importing_from(self._folder):
            yield from super().answer(requests, loaded)

    def resolved(self) -> dict[str, Any]:
        return {"code": self._code}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"function": Path(self.function).name}

    @cached_property
    def _code(self) -> str | None:
        return source_digest(self._loaded[0])

    @cached_property
    def _loaded(self) -> tuple[ModuleType, Callable[..., ReplyLike]]:
        place, _, name = self.function.rpartition(":")
        try:
            with _importing_from(self._folder):
                module = _import_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A pytest.importorskip() in the file must not skip the gate.
            raise JudgeError(f"cannot load {place}: {unexpected(error)}") from None
        if not callable(function := getattr(module, name, None)):
            functions = [key for key, value in vars(module).items() if callable(value)]
            raise JudgeError(f"cannot load {self.function}: there is no such function. {nearest(name, functions)}")
        return module, function


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Lets the function import its neighbours as a script would, even if another suite's have the same names."""
    neighbours = {path.stem for path in folder.glob("*.py")} | {path.parent.name for path in folder.glob("*/*.py")}

    def belongs_elsewhere(name: str) -> bool:
        top = name.partition(".")[0]
        file = Path(getattr(sys.modules[name], "__file__", None) or folder / top)
        installed = top in sys.stdlib_module_names or top == "judgetests" or "site-packages" in file.parts
        return not (installed or file == folder / f"{top}.py" or file.is_relative_to(folder / top))

    clashing = [name for name in list(sys.modules) if name.partition(".")[0] in neighbours and belongs_elsewhere(name)]
    set_aside = {name: sys.modules.pop(name) for name in clashing}
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.modules.update(set_aside)


def _import_file(path: Path) -> ModuleType:
    """Runs the source itself: cached bytecode can be stale after an edit within the same second."""
    source = path.read_bytes()
    name = f"judgetests_function_{digest(path, source)[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
