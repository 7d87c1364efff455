"""The part of a video that a row is about."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt
from judgetests.data.cells import cell_text, column_key, is_blank
from judgetests.data.video.timeline import Window
from judgetests.suite.dataset_spec import WindowColumns
from judgetests.tasks.scale import label_key


def read_window(cells: Mapping[str, Any], columns: WindowColumns) -> Window:
    start, end = (_seconds(name, cells.get(column_key(name))) for name in (columns.start, columns.end))
    if end <= start:
        raise DataError(
            f"the window must end after it starts, but {columns.start} is {start:g} and {columns.end} is {end:g}"
        )
    return Window(start, end)


def _seconds(column: str, cell: object) -> float:
    if is_blank(cell):
        raise DataError(f"{column} is blank, and the window needs it")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell_text(cell)):
        raise DataError(f"{column} is {excerpt(cell)}, where the comma may part decimals or thousands. Use a point.")
    seconds = cell.total_seconds() if isinstance(cell, timedelta) else label_key(cell)
    if not (isinstance(seconds, float) and 0 <= seconds < float("inf")):
        raise DataError(f"{column} is {excerpt(cell)}, and must be the seconds from the video's first frame")
    return seconds
