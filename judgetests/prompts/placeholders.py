"""Finds a `{question}` that was written for `str.format`, which Jinja would send as it is."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import jinja2

from judgetests.base.errors import SuiteError
from judgetests.data.cells import column_key

# The name, and then perhaps .field, [key], !r or :.2f. In JSON a quote or a value would be in the way.
_PLACEHOLDER = re.compile(
    r"\{ *(\w[\w -]*?)((?:\.\w+|\[[^\[\]{}]+\])*)(?:![rsa])?(?::(?:[<>^]\d+|\d*\.\d+[fg%]?|\d*[sd]))? *\}"
    # Or as string.Template and the % operator write it. In $a$ it is mathematics.
    r"|\$([^\W\d]\w{2,}+)(?!\$)|%\((\w+)\)s"
)


class _Placeholder(NamedTuple):
    line: int
    written: str
    name: str
    part: str


def refuse_placeholders(key: str, source: str, columns: Mapping[str, str]) -> None:
    """`columns` leads from each name that a person might use to the variable that holds it."""
    for found in _placeholders(source):
        variable = columns.get(column_key(found.name))
        if variable is None:
            continue
        if key == "rubric":
            remedy = f"All items share the rubric, so take it out and write {{{{ {variable} }}}} in the prompt"
        elif variable.isidentifier():
            remedy = f"Write {{{{ {variable}{found.part} }}}}"
        else:
            name = re.sub(r"\W+", "_", variable)
            remedy = f"Give the dataset columns: {{{name}: {variable}}} and write {{{{ {name}{found.part} }}}}"
        raise SuiteError(
            f"{key}: line {found.line} has {found.written}, which would be sent as it is. "
            f"If the judge should see that column: {remedy}. "
            f"To send it as it is, write {{% raw %}}{found.written}{{% endraw %}}"
        )


@cache
def _placeholders(source: str) -> tuple[_Placeholder, ...]:
    found = []
    for line, text in _literal_texts(source):
        for match in _PLACEHOLDER.finditer(text):
            part = re.sub(r"\[([^\W\d]\w*)\]", r".\1", match[2] or "")
            name = match[1] or match[3] or match[4]
            found.append(_Placeholder(line + text.count("\n", 0, match.start()), match[0], name, part))
    return tuple(found)


def _literal_texts(source: str) -> Iterator[tuple[int, str]]:
    """The text outside Jinja's tags and raw blocks, with the line that each piece starts on."""
    previous = ""
    try:
        for line, kind, text in jinja2.Environment().lex(source):
            if kind == "data" and previous != "raw_begin":
                yield line, text
            previous = kind
    except jinja2.TemplateSyntaxError:
        return  # Rendering reports it.
