"""The one script that a page holds."""

import base64
import hashlib
from collections.abc import Iterable
from importlib import resources

SHARED_SCRIPTS = ("elements.js", "content.js", "labels.js")
"""What the report's cards and the page for labelling both use."""


def inline_script(names: Iterable[str]) -> dict[str, str]:
    """A template's `script` and `script_hash`. The page's policy lets only the script with that hash run."""
    folder = resources.files("judgetests.report") / "templates"
    script = "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
    return {"script": script, "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}
