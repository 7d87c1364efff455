"""Small copies of images for the page. They are made from pixels alone, so no other byte of a file is embedded."""

import base64
import io
from contextlib import suppress
from pathlib import Path

from judgetests.base.storing import write_to_cache
from judgetests.data.images import Image

LONGER_SIDE = 512


def thumbnail(image: Image, cache: Path) -> str:
    """As a data URL. `cache` keeps it, since encoding would be a large part of an unchanged run."""
    path = cache / f"{image.sha256}.webp"
    try:
        data = path.read_bytes()
    except OSError:
        pixels, encoded = image.pixels(), io.BytesIO()
        pixels.thumbnail((LONGER_SIDE, LONGER_SIDE))
        pixels.info.clear()
        pixels.save(encoded, "webp", quality=80)
        data = encoded.getvalue()
        with suppress(OSError):
            write_to_cache(path, data)
    return f"data:image/webp;base64,{base64.b64encode(data).decode()}"
