"""Times in Parquet files. The expected texts are what pandas prints."""

import copy
import json
import subprocess
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgetests.base.errors import DataError
from judgetests.data.formats.parquet import parquet_records
from judgetests.data.formats.times import time_cell
from tests.project import REPOSITORY

STAMP, MOMENT, TEXT = pa.timestamp("ns"), 1_700_000_000_123_456_789, "2023-11-14 22:13:20.123456789"
CASES = {
    "timestamp": (STAMP, MOMENT, TEXT),
    "whole second": (STAMP, 10**9, "1970-01-01 00:00:01"),
    "before 1970": (STAMP, -1, "1969-12-31 23:59:59.999999999"),
    "zone": (pa.timestamp("ns", "Europe/Oslo"), MOMENT, "2023-11-14 23:13:20.123456789+01:00"),
    "offset": (pa.timestamp("ns", "+05:30"), 5, "1970-01-01 05:30:00.000000005+05:30"),
    "missing": (STAMP, None, None),
    "not a time": (STAMP, -(2**63), None),
    "duration": (pa.duration("ns"), 90_061 * 10**9 + 1, "1 days 01:01:01.000000001"),
    "negative duration": (pa.duration("ns"), -1000, "-1 days +23:59:59.999999"),
    "coarse duration": (pa.duration("ms"), 1500, "0:00:01.500000"),
    "time": (pa.time64("ns"), 1_234_567_891, "00:00:01.234567"),
    "list": (pa.list_(STAMP), [MOMENT, None], [TEXT, None]),
    "large list": (pa.large_list(STAMP), [MOMENT], [TEXT]),
    "fixed list": (pa.list_(STAMP, 1), [MOMENT], [TEXT]),
    "struct": (pa.struct({"at": pa.list_(STAMP), "n": pa.int8()}), {"at": [MOMENT], "n": 1}, {"at": [TEXT], "n": 1}),
    "map": (pa.map_(STAMP, STAMP), [(MOMENT, MOMENT)], [[TEXT, TEXT]]),
    # pandas fails on these too.
    "year 10000": (pa.timestamp("ms"), 253_402_300_800_000, "10000-01-01 00:00:00.000"),
    "far date": (pa.date32(), 2_932_897, "10000-01-01"),
    "long duration": (pa.duration("s"), 2**62, f"{2**62} s"),
    "unknown zone": (pa.timestamp("ns", "Mars/Olympus"), MOMENT, f"{TEXT}+00:00"),
}


@pytest.mark.parametrize("prelude", ["", "sys.modules['pandas'] = None"], ids=["as installed", "without pandas"])
def test_a_cell_is_the_same_with_and_without_pandas(tmp_path, prelude):
    columns = {name: pa.array([value], kind) for name, (kind, value, _) in CASES.items()}
    columns["dictionary"] = columns["timestamp"].dictionary_encode()
    columns["tensor"] = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(STAMP, [1]), columns["fixed list"])
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "d.parquet")
    program = f"""import json, pathlib, sys; {prelude}
from judgetests.data.formats import read_table
print(json.dumps(read_table(pathlib.Path(sys.argv[1]), id_column="id").rows[0][1], default=str))"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "d.parquet"], cwd=REPOSITORY)
    expected = {name: text for name, (_, _, text) in CASES.items()}
    assert json.loads(printed) == expected | {"dictionary": TEXT, "tensor": [TEXT]}


@given(st.integers(-(2**62), 2**62), st.sampled_from([1, 1000, 10**9]), st.sampled_from([None, "UTC", "-03:30"]))
def test_nanoseconds_print_as_in_pandas(value, step, zone):
    pandas = pytest.importorskip("pandas")
    value -= value % step
    timestamp, duration = (time_cell(pa.scalar(value, kind)) for kind in (pa.timestamp("ns", zone), pa.duration("ns")))
    assert str(copy.deepcopy(timestamp)) == str(pandas.Timestamp(value, tz=zone))
    assert str(copy.deepcopy(duration)) == str(pandas.Timedelta(value))


def test_a_timestamp_is_a_datetime_in_the_second_of_a_repeated_hour():
    in_winter_time = datetime(2023, 10, 29, 1, 30, tzinfo=UTC)
    cell = time_cell(pa.scalar(in_winter_time, pa.timestamp("ns", "Europe/Oslo")))
    assert (cell.astimezone(UTC), f"{cell:%H:%M %z}") == (in_winter_time, "02:30 +0100")


def test_a_column_that_cannot_be_read_is_named(tmp_path):
    pyarrow.parquet.write_table(pa.table({"note": pa.array([b"caf\xe9"]).view(pa.string())}), tmp_path / "d.parquet")
    with pytest.raises(DataError, match=r"d\.parquet: the column 'note' cannot be read"):
        parquet_records(tmp_path / "d.parquet")
