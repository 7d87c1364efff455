"""Tells suites from other YAML files. Every pytest run calls this, so it imports nothing heavy.

It looks at text, not parsed YAML, so that a suite with a syntax error or a misspelt key is still a suite.
"""

import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from judgetests.base.errors import SuiteError
from judgetests.base.wording import short_path
from judgetests.tasks import BUILT_IN_NAMES

_KEY = r"""["']?(task|scale|judges?|datasets?|thresholds?|regression)["']?[ \t]*:"""
_OUR_TASK = re.compile(
    rf"""(?:^|[{{,])\s*["']?task["']?\s*:\s*["']?(?:{"|".join(BUILT_IN_NAMES)})["']?\s*(?:[,}}#]|$)""", re.M
)
_NO_SUITES_IN = {".git", ".ipynb_checkpoints", "node_modules", "__pycache__", "site-packages"}
_HEAD_BYTES = 1 << 20

SUFFIXES = (".yaml", ".yml")
SUITES_FOLDER = "suites"
"""The usual name of a folder of suites."""


def require_suite(path: Path) -> None:
    if not is_suite(path):
        raise SuiteError(f"{short_path(path)}: {'not a suite' if path.exists() else 'there is no such file'}")


def is_suite(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # The keys are ASCII, so they survive this in UTF-8, UTF-16 and the Windows code pages alike.
    text = head.decode("ascii", "ignore").replace("\0", "").lower()
    text = textwrap.dedent(re.sub(r"(?m)^\s*(#.*|---\s*)$", "", text.replace("\r", "\n")))
    start = r"[{,]\s*" if text.lstrip().startswith("{") else "^"
    keys, nested = (set(re.findall(prefix + _KEY, text, re.M)) for prefix in (start, r"^\s*"))
    names_a_task = bool(_OUR_TASK.search(text))
    if {"judges", "datasets", "thresholds"} <= nested or (len(keys) > 1 and ("judges" in keys or names_a_task)):
        return True
    # Where suites are kept, a fragment or an emptied file is a broken suite.
    return path.parent.name == SUITES_FOLDER and ("judges" in keys or names_a_task or not head.strip())


def suite_trees(suites: set[Path], root: Path) -> set[Path]:
    """The folders named `suites`, below `root`, that hold any of these suites."""
    return {above for path in suites for above in path.parents if above.name == SUITES_FOLDER and root in above.parents}


def files_under(tree: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(tree):
        inner[:] = sorted(set(inner) - _NO_SUITES_IN)
        yield from (Path(folder, name) for name in sorted(names))


def broken_link(path: Path) -> str | None:
    """Gives an error message if `path` is a broken link that may have led to a suite."""
    if path.is_symlink() and not path.exists() and path.suffix.lower() in ("", *SUFFIXES) and path.name[0] != ".":
        return f"{short_path(path)} is a link to {path.readlink()}, which does not exist. Mend the link, or remove it."
    return None
