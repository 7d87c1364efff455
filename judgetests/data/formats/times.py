"""Arrow's dates, times and durations as Python's.

Arrow needs pandas for nanoseconds, so they are handled here. They print as pandas prints them, since a cell's text is
part of item ids and of stored replies' keys.
"""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow

_NOT_A_TIME = -(2**63)
"""NumPy's and pandas' mark for a missing value."""
_END_OF_MICROSECONDS = len("2024-01-31 23:59:59.123456")


class _Timestamp(datetime):
    nanosecond = 0

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        if timespec != "auto" or not self.nanosecond:
            return super().isoformat(sep, timespec)
        text = super().isoformat(sep, "microseconds")
        return f"{text[:_END_OF_MICROSECONDS]}{self.nanosecond:03}{text[_END_OF_MICROSECONDS:]}"

    def __deepcopy__(self, memo: object) -> "_Timestamp":
        return self  # A datetime's copy would lose the nanoseconds.


class _Duration(timedelta):
    nanoseconds = 0

    def __str__(self) -> str:
        clock = (datetime.min + timedelta(seconds=self.seconds, microseconds=self.microseconds)).time()
        text = f"{clock:%H:%M:%S.%f}{self.nanoseconds:03}" if self.nanoseconds else str(clock)
        return f"{self.days} days {'+' if self.days < 0 else ''}{text}"

    def __deepcopy__(self, memo: object) -> "_Duration":
        return self


def time_cell(scalar: pyarrow.Scalar) -> object:
    """A value that Python cannot hold, because of its size or its time zone, becomes text."""
    if scalar.value == _NOT_A_TIME:
        return None
    kind = scalar.type
    unit: Any = getattr(kind, "unit", "D" if pyarrow.types.is_date32(kind) else "ms")
    try:
        return _from_nanoseconds(scalar.value, kind) if unit == "ns" else scalar.as_py()
    except (OverflowError, ValueError, KeyError):
        if pyarrow.types.is_timestamp(kind) or pyarrow.types.is_date(kind):
            zone = "+00:00" if getattr(kind, "tz", None) else ""
            return str(np.datetime64(scalar.value, unit)).replace("T", " ") + zone
        return f"{scalar.value} {unit}"


def _from_nanoseconds(value: int, kind: pyarrow.DataType) -> object:
    microseconds, nanoseconds = divmod(value, 1000)
    if pyarrow.types.is_duration(kind):
        duration = _Duration(microseconds=microseconds)
        duration.nanoseconds = nanoseconds
        return duration
    moment = datetime(1970, 1, 1) + timedelta(microseconds=microseconds)
    if pyarrow.types.is_time(kind):
        return moment.time()
    if kind.tz:
        moment = moment.replace(tzinfo=UTC).astimezone(_zone(kind.tz))
    timestamp = _Timestamp(*moment.timetuple()[:6], moment.microsecond, moment.tzinfo, fold=moment.fold)
    timestamp.nanosecond = nanoseconds
    return timestamp


@cache
def _zone(name: str) -> tzinfo | None:
    """Arrow gives an offset such as +05:30, or a name such as Europe/Oslo."""
    return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
