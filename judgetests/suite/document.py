"""YAML as plain values that remember their lines, so that an error can name one."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from judgetests.base.errors import SuiteError
from judgetests.base.text_files import read_text
from judgetests.base.wording import count, excerpt, nearest, short_path
from judgetests.tasks.scale import Scale
from judgetests.tasks.task import KeyProblemError

MOST_MEGABYTES = 1
MOST_DEPTH = 32
MOST_VALUES = 100_000

S = TypeVar("S", bound=BaseModel)
Where = Sequence[str | int]


class _Loader(yaml.BaseLoader):
    """Scalars as in YAML 1.2: `yes`, `no` and `007` stay text, and `1e-3` is a number."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.depth > MOST_DEPTH:
            problem = f"nested more than {MOST_DEPTH} levels deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=parent.start_mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def _scalar(node: yaml.ScalarNode) -> object:
    text: str = node.value
    if node.style:
        return text
    if text.lower() in ("", "~", "null", "true", "false"):
        return {"true": True, "false": False}.get(text.lower())
    if re.fullmatch(r"[-+]?(0|[1-9]\d*)", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?", text) else text


@dataclass
class Document:
    path: Path
    content: Any = None
    follow_links: Callable[[Path], Path] = Path.resolve
    """An earlier version of a suite follows the links as they were then."""
    _lines: dict[tuple[str | int, ...], int] = field(default_factory=dict)
    _values_read: int = 0

    @classmethod
    def read(cls, path: Path) -> "Document":
        document = cls(path)
        try:
            root = yaml.compose(read_text(path, MOST_MEGABYTES), _Loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise SuiteError(f"{short_path(path)}:{line}: not valid YAML: {error.problem}") from None
        except yaml.YAMLError as error:
            raise SuiteError(f"{short_path(path)}: not valid YAML: {error}") from None
        document.content = None if root is None else document._convert(root, ())
        return document

    def line(self, where: Where) -> int:
        """The line of the innermost part of `where` that the file has."""
        lines = (self._lines.get(tuple(where[:end])) for end in range(len(where), 0, -1))
        return next(filter(None, lines), 1)

    def with_lines_of(self, section: str, origins: Mapping[str, str]) -> "Document":
        """Gives each entry that was made from another the lines of that origin, and of the keys under its `vary`."""
        lines = dict(self._lines)
        for name, origin in origins.items():
            inner = {where[2:]: line for where, line in self._lines.items() if where[:2] == (section, origin)}
            inner |= {where[1:]: line for where, line in inner.items() if where[:1] == ("vary",) and len(where) == 2}
            lines |= {(section, name, *where): line for where, line in inner.items()}
        return replace(self, _lines=lines)

    def _as_written(self, where: Where) -> Where:
        """`where` without the list positions of single values that stand in for lists of one."""
        kept: list[str | int] = []
        for part in where:
            if isinstance(part, str) or (*kept, part) in self._lines:
                kept.append(part)
        return kept

    def describe(self, where: Where, problem: str) -> str:
        where = self._as_written(where)
        keys = ".".join(map(str, where))
        line = f":{self.line(where)}" if self._values_read or self.content is None else ""  # A dict has no lines.
        return f"{short_path(self.path)}{line}: {keys + ': ' if keys else ''}{problem}"

    def error(self, where: Where, problem: str) -> SuiteError:
        return SuiteError(self.describe(where, problem))

    def require_known(self, noun: str, names: Collection[str], known: Collection[str], where: Where) -> None:
        for index, name in enumerate(names):
            if name not in known:
                place = [*where, name if isinstance(names, Mapping) else index]
                raise self.error(place, f"unknown {noun} '{name}'. {nearest(name, known)}")

    def validate(self, model: type[S], data: Any, where: Where) -> S:
        context = {"folder": self.path.parent, "suite": self.path, "where": where, "follow_links": self.follow_links}
        try:
            return model.model_validate(data, context=context)
        except ValidationError as invalid:
            problems = []
            for error in invalid.errors():
                place = [*where, *(part for part in error["loc"] if part != "[key]")]
                problem = error["msg"].removeprefix("Value error, ")
                if error["type"] == "at_key":
                    place.append(error["ctx"]["key"])
                elif error["type"] == "missing":
                    problem = "this key is required"
                elif error["type"] in ("model_type", "dict_type"):
                    example = " such as {min: 0.6}" if "thresholds" in place[:-1] else ""
                    problem = f"expected keys and values{example}, not {excerpt(error['input'])}"
                elif error["type"] == "too_short":
                    if len(error["input"]) >= error["ctx"]["min_length"]:
                        continue  # Only short of the entries that have errors themselves.
                    problem = f"needs at least {count(error['ctx']['min_length'], 'entry', 'entries')}"
                elif error["type"] != "value_error":
                    problem += f" (got {excerpt(error['input'])})"
                problems.append(self.describe(place, problem))
            raise SuiteError("\n".join(problems)) from None

    @contextmanager
    def blaming(self, where: Where) -> Iterator[None]:
        """Reports a ValueError as a fault of these keys."""
        try:
            yield
        except ValueError as error:
            keys = [error.key] if isinstance(error, KeyProblemError) else []
            raise self.error([*where, *keys], str(error)) from None

    def label_value(self, written: str, scale: Scale, where: Where) -> float:
        value = scale.value_of(written)
        if value is None:
            raise self.error(where, f"'{written}' is not on the scale ({scale})")
        return value

    def _refuse(self, node: yaml.Node, problem: str) -> SuiteError:
        return SuiteError(f"{short_path(self.path)}:{node.start_mark.line + 1}: {problem}")

    def _convert(self, node: yaml.Node, where: tuple[str | int, ...]) -> Any:
        self._values_read += 1
        if len(where) > MOST_DEPTH or self._values_read > MOST_VALUES:
            raise self._refuse(node, f"aliases expand past {MOST_DEPTH} levels or {MOST_VALUES:,} values")
        self._lines.setdefault(where, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(child, (*where, index)) for index, child in enumerate(node.value)]
        mapping = {}
        for name, (key, value) in self._entries(node).items():
            self._lines[(*where, name)] = key.start_mark.line + 1
            mapping[name] = self._convert(value, (*where, name))
        return mapping

    def _entries(self, node: yaml.Node, merges: int = 0) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's keys and values, with `<<` merged in."""
        self._values_read += 1
        if not isinstance(node, yaml.MappingNode) or merges > MOST_DEPTH or self._values_read > MOST_VALUES:
            raise self._refuse(node, "'<<' needs a mapping that does not merge itself or expand without end")
        entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._refuse(key, "a key must be plain text. Put quotes round a template that starts with {{.")
            if key.value in entries:
                first = entries[key.value][0].start_mark.line + 1
                raise self._refuse(key, f"duplicate key '{key.value}', first given on line {first}")
            entries[key.value] = key, value
        if "<<" not in entries:
            return entries
        merged = entries.pop("<<")[1]
        for source in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
            entries = self._entries(source, merges + 1) | entries
        return entries
