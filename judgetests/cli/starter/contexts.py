"""The contexts and traces that a judge is to see, and the labels to hide inside those or any other texts."""

import re
from collections.abc import Iterator

from judgetests.base.errors import DataError
from judgetests.cli.starter.roles import Roles, as_words
from judgetests.data.cells import column_key, parsed
from judgetests.prompts.background import CONTEXT_COLUMNS

_LABELS_KEY = re.compile(
    r"\b(gold|label|score|rating|grade|verdict|feedback|assessment|reward|correct|relevant|relevance|selected)s?\b"
)
_CONTENT_KEYS = {"content", "contents", "parts", "arguments", "args", "input", "output", "result", "response"}
"""What is under these was said or done in the trace, so a restaurant's rating there is no label."""


def context_names(roles: Roles) -> dict[str, str]:
    """The name under which the default prompt shows each, to the file's column."""
    names = {column: column for column in roles["context"] if column in roles.background_names}
    for column in roles["context"]:
        if column not in names.values():
            unused_first = sorted(CONTEXT_COLUMNS, key=roles.survey.table.has)
            fitting = [*(["trace"] if column in roles.traces else []), *unused_first]
            name = next((name for name in fitting if name not in names), None)
            if name is None:
                raise DataError(f"--context: the default prompt has no place left for '{column}'. Give --prompt")
            names[name] = column
    return names


def labels_in_content(roles: Roles) -> list[str]:
    """The paths of the keys that are named like labels, such as a rating on a message."""
    cells = ((column, cells.get(column)) for column in roles.content for _, cells in roles.survey.table.rows)
    paths = dict.fromkeys(path for column, cell in cells for path in _labels_in(parsed(cell), column))
    return [path for path in paths if path not in roles.label_columns]


def _labels_in(value: object, path: str) -> Iterator[str]:
    for entry in value if isinstance(value, list) else ():
        yield from _labels_in(entry, f"{path}.*")
    for key, part in value.items() if isinstance(value, dict) else ():
        name = column_key(str(key))
        if _LABELS_KEY.search(as_words(name)):
            yield f"{path}.{name}"
        elif name not in _CONTENT_KEYS:
            yield from _labels_in(part, f"{path}.{name}")
