"""Jinja templates that render to text with images in their places."""

import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from judgetests.base.binary import Binary
from judgetests.base.errors import SuiteError
from judgetests.base.wording import nearest
from judgetests.data.cells import column_key, without_nan
from judgetests.data.images import Image
from judgetests.data.lists import as_list
from judgetests.data.pictures import Rig, images_in
from judgetests.prompts.labelled_images import LabelledImages
from judgetests.prompts.transcripts import transcript

Parts = tuple[str | Image, ...]

# Random, so that no item's text can pose as an image.
_MARK = f"\0{secrets.randbits(96)}:"
_LONGEST_IN_A_LINE = 80
_PLACED_IMAGE = re.compile(re.escape(_MARK) + r"([0-9]+);")


def _as_text(value: object) -> object:
    if isinstance(value, Image):
        return f"{_MARK}{id(value)};"  # Equal pictures may differ in their camera and time.
    if isinstance(value, Rig | LabelledImages):
        labelled = LabelledImages.from_columns({"": value}) if isinstance(value, Rig) else value
        return "".join(str(_as_text(part)) for part in labelled.parts)
    if isinstance(value, Binary):
        raise SuiteError("a column that it prints holds bytes. If they are an image, name the column under 'images'")
    chat = transcript(value, _as_text)
    if chat is not None:
        return chat
    if isinstance(value, list | tuple):
        texts = [str(_as_text(part)) for part in value]
        return "".join(texts) if value and isinstance(value[0], Image) else _with_boundaries(texts)
    if isinstance(value, dict):
        return "\n".join(f"{name}: {_as_text(part)}" for name, part in value.items())
    return "" if value is None else without_nan(value)


def _with_boundaries(texts: list[str]) -> str:
    """Short values stand in one line. Passages, and values that would blur where they end, are numbered paragraphs."""
    if len(texts) < 2 or not any(len(text) > _LONGEST_IN_A_LINE or "; " in text or "\n" in text for text in texts):
        return "; ".join(texts)
    return "\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1))


def _listed(value: object) -> object:
    return as_list(value) if isinstance(value, str) and value.lstrip().startswith("[") else value


def _refuse(problem: str) -> None:
    raise SuiteError(problem)


class _Columns(jinja2.runtime.Context):
    """Lets {{ Question }} find its column, whose name was folded to lower case on reading."""

    def resolve_or_missing(self, key: str) -> Any:
        found = super().resolve_or_missing(key)
        return super().resolve_or_missing(column_key(key)) if found is jinja2.utils.missing else found


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Jinja would give a dict's method for a camera named `values` or `items`."""
        return obj[attribute] if isinstance(obj, Rig) and attribute in obj else super().getattr(obj, attribute)


_ENVIRONMENT = _Environment(undefined=jinja2.StrictUndefined, finalize=_as_text)
_ENVIRONMENT.context_class = _Columns
_ENVIRONMENT.globals["refuse"] = _refuse
_ENVIRONMENT.filters["listed"] = _listed


@cache
def _compiled(source: str) -> jinja2.Template:
    # A CSV holds a list as text, and a loop or a join over that would take it letter by letter.
    tree = _ENVIRONMENT.parse(source)
    for node in list(tree.find_all((nodes.For, nodes.Filter))):
        if isinstance(node, nodes.For):
            node.iter = nodes.Filter(node.iter, "listed", [], [], None, None)
        elif isinstance(node, nodes.Filter) and node.name == "join":
            node.node = nodes.Filter(node.node, "listed", [], [], None, None)
    tree.set_lineno(1).set_environment(_ENVIRONMENT)
    template = _ENVIRONMENT.from_string(tree)
    template.globals = dict(template.globals)  # Each render copies these, and a ChainMap is slow to copy.
    return template


def names_in_template(source: str) -> set[str]:
    """The variables that it reads, as `column_key`s. Empty if it is not valid, which rendering reports."""
    try:
        return {column_key(name) for name in meta.find_undeclared_variables(_ENVIRONMENT.parse(source))}
    except jinja2.TemplateSyntaxError:
        return set()


def render_until_an_error(source: str, variables: Mapping[str, Any]) -> str:
    text = []
    with suppress(Exception):
        for piece in _compiled(source).generate(variables):
            text.append(piece)
    return "".join(text)


def render(source: str, variables: Mapping[str, Any]) -> Parts:
    try:
        text = _compiled(source).render(variables)
    except jinja2.UndefinedError as error:
        missing = re.fullmatch(r"'(\w+)' is undefined", str(error))
        if missing and missing[1] == "gold":
            raise SuiteError("a prompt never sees gold") from None
        if camera := re.fullmatch(r"'[\w.]+\.Rig object' has no attribute '(.*)'", str(error)):
            cameras = {image.camera for image in images_in(dict(variables)) if image.camera}
            raise SuiteError(f"this judge sees no camera '{camera[1]}'. {nearest(camera[1], cameras)}") from None
        raise SuiteError(
            f"{error}. {nearest(missing[1], [*filter(str.isidentifier, variables)])}" if missing else str(error)
        ) from None
    except SuiteError:
        raise
    except Exception as error:
        raise SuiteError(f"{type(error).__name__}: {error}") from None
    if _MARK not in text:
        return (text,)
    images = {str(id(image)): image for image in images_in(dict(variables))}
    pieces = _PLACED_IMAGE.split(text)
    return tuple(images[piece] if index % 2 else piece for index, piece in enumerate(pieces) if piece)
