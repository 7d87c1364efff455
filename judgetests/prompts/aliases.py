"""A column that a suite renames can still be read by the file's name for it.

An alias is only a way to look a column up. It is no part of an item or of a request's content, so it changes no id,
baseline or stored reply, it gives the perturbed value, and it cannot reach a column that is hidden.
"""

from collections.abc import Mapping
from typing import Any

from judgetests.data.cells import column_key
from judgetests.data.layout import ROLES
from judgetests.suite.tables import TableSpec

_RESERVED = {"gold", "rubric", "criteria", "levels", *ROLES}
"""The default prompts test whether these are defined, and gold is never shown."""


def aliases_of(spec: TableSpec) -> dict[str, str]:
    """The file's name for each renamed column, to the suite's."""
    sources = {column_key(name): column_key(source) for name, source in spec.renames.items()}
    # Of two names for one column, perturbations change the candidate's. The later name wins.
    names = sorted(sources.keys() - {"id", "gold"}, key=lambda name: (name in ("candidate", "a", "b"), name))
    return {sources[name]: name for name in names if sources[name] not in {*_RESERVED, *sources}}


class AliasedFields(dict[str, Any]):
    """Fields that can also be looked up by an alias. Iterating over them gives each field once."""

    def __init__(self, fields: Mapping[str, Any], aliases: Mapping[str, str] | None = None) -> None:
        super().__init__(fields)
        self.aliases = aliases or {}

    def __missing__(self, name: str) -> Any:
        if self.aliases.get(name) not in self:
            raise KeyError(name)
        return self[self.aliases[name]]

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name if name in self else self.aliases.get(name, name), default)


def under_aliases(fields: Mapping[str, Any], aliases: Mapping[str, str]) -> dict[str, Any]:
    """The values of those fields that have an alias, under that alias."""
    return {alias: fields[name] for alias, name in aliases.items() if name in fields}
