"""The turns of a chat, with their images, in the forms that OpenAI's and Anthropic's APIs take."""

import base64
import io
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import PIL.Image

from judgetests.data.images import Image
from judgetests.prompts.templates import Parts

Turns = Sequence[tuple[str, Parts]]
SharedStart = tuple[str, ...]
"""The text that a request starts with whatever its item: the first turns, of which the last may be only a part."""
SYSTEM_ROLES = ("system", "developer")


class EncodedImage(NamedTuple):
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


Encoder = Callable[[Image], EncodedImage]


def shrunk(image: Image, size: int | None) -> PIL.Image.Image:
    pixels = image.pixels()
    if size:
        pixels.thumbnail((size, size))
    return pixels


def encoded(image: Image, size: int | None = None) -> EncodedImage:
    """Encodes the pixels anew, so that nothing else in the file, such as a camera's GPS position, is sent."""
    kind, file = "jpeg" if image.path.suffix.lower() in (".jpg", ".jpeg") else "png", io.BytesIO()
    pixels = shrunk(image, size)
    pixels.info.clear()
    pixels.save(file, kind, quality=95, subsampling=0)
    return EncodedImage(f"image/{kind}", base64.b64encode(file.getvalue()).decode())


def openai_messages(turns: Turns, encode: Encoder = encoded) -> list[dict[str, Any]]:
    blocks = _Blocks("text", lambda image: {"type": "image_url", "image_url": {"url": encode(image).url}}, {})
    return [{"role": role, "content": blocks.content(parts)} for role, parts in turns]


def responses_input(turns: Turns, encode: Encoder, start: SharedStart) -> list[dict[str, Any]]:
    def image_block(image: Image) -> dict[str, Any]:
        return {"type": "input_image", "image_url": encode(image).url, "detail": "auto"}

    blocks = _Blocks("input_text", image_block, {"prompt_cache_breakpoint": {"mode": "explicit"}})
    return [
        {"type": "message", "role": role, "content": blocks.content(parts, _marked_length(start, number))}
        for number, (role, parts) in enumerate(turns)
    ]


def anthropic_arguments(turns: Turns, encode: Encoder = encoded, start: SharedStart = ()) -> dict[str, Any]:
    """`messages` and `system`, which this API takes apart from the turns."""

    def image_block(image: Image) -> dict[str, Any]:
        media_type, data = encode(image)
        return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}

    def without_blanks(parts: Parts) -> Parts:
        """The API refuses a block of nothing but spaces."""
        return tuple(part for part in parts if isinstance(part, Image) or part.strip())

    blocks = _Blocks("text", image_block, {"cache_control": {"type": "ephemeral"}})
    messages = [
        {"role": role, "content": blocks.content(without_blanks(parts), _marked_length(start, number))}
        for number, (role, parts) in enumerate(turns)
        if role not in SYSTEM_ROLES
    ]
    system_text = "\n\n".join(text_in(parts) for role, parts in turns if role in SYSTEM_ROLES)
    ends_in_system = start and turns[len(start) - 1][0] in SYSTEM_ROLES
    system = blocks.content((system_text,), len("\n\n".join(start)) if ends_in_system else 0)
    return {"system": system, "messages": messages} if system else {"messages": messages}


def text_in(parts: Parts) -> str:
    return "".join(part for part in parts if isinstance(part, str))


def _marked_length(start: SharedStart, turn: int) -> int:
    return len(start[-1]) if turn == len(start) - 1 else 0


class _Blocks(NamedTuple):
    """How one API writes the content of a turn."""

    text_type: str
    image_block: Callable[[Image], dict[str, Any]]
    mark: Mapping[str, Any]
    """What a block gets if the server is to cache the prompt up to its end."""

    def content(self, parts: Parts, marked_length: int = 0) -> str | list[dict[str, Any]]:
        if marked_length:
            return self._marked(parts, marked_length)
        if all(isinstance(part, str) for part in parts):
            return _sendable(text_in(parts))
        return [self._block(part) for part in parts]

    def _marked(self, parts: Parts, length: int) -> list[dict[str, Any]]:
        texts = tuple(itertools.takewhile(lambda part: isinstance(part, str), parts))
        text = text_in(texts)
        first, *rest = (text[:length], text[length:]) if text[length:].strip() else (text,)  # No block may be blank.
        return [{**self._block(first), **self.mark}, *map(self._block, (*rest, *parts[len(texts) :]))]

    def _block(self, part: str | Image) -> dict[str, Any]:
        return {"type": self.text_type, "text": _sendable(part)} if isinstance(part, str) else self.image_block(part)


def _sendable(text: str) -> str:
    """JSON can hold half of an emoji, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
