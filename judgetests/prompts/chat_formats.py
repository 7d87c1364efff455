"""The turns of a chat, with their images, in the forms that OpenAI's and Anthropic's APIs take."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import PIL.Image

from judgetests.data.images import Image
from judgetests.prompts.templates import Parts

Turns = Sequence[tuple[str, Parts]]


class EncodedImage(NamedTuple):
    media_type: str
    base64: str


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


def openai_messages(turns: Turns, encode: Callable[[Image], EncodedImage] = encoded) -> list[dict[str, Any]]:
    def image_block(image: Image) -> dict[str, Any]:
        media_type, data = encode(image)
        return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}

    return [{"role": role, "content": _content(parts, image_block)} for role, parts in turns]


def anthropic_arguments(turns: Turns) -> dict[str, Any]:
    """`messages` and `system`, which this API takes apart from the turns."""

    def image_block(image: Image) -> dict[str, Any]:
        media_type, data = encoded(image)
        return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}

    def without_blanks(parts: Parts) -> Parts:
        """The API refuses a block of nothing but spaces."""
        return tuple(part for part in parts if isinstance(part, Image) or part.strip())

    messages = [
        {"role": role, "content": _content(without_blanks(parts), image_block)}
        for role, parts in turns
        if role != "system"
    ]
    system = "\n\n".join(_sendable(text_in(parts)) for role, parts in turns if role == "system")
    return {"system": system, "messages": messages} if system else {"messages": messages}


def text_in(parts: Parts) -> str:
    return "".join(part for part in parts if isinstance(part, str))


def _content(parts: Parts, image_block: Callable[[Image], dict[str, Any]]) -> str | list[dict[str, Any]]:
    if all(isinstance(part, str) for part in parts):
        return _sendable(text_in(parts))
    return [{"type": "text", "text": _sendable(part)} if isinstance(part, str) else image_block(part) for part in parts]


def _sendable(text: str) -> str:
    """JSON can hold half of an emoji, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
