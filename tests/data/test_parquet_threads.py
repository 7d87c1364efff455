"""A thread of Arrow's that outlives a read can abort Python at exit, but too seldom for a test to see."""

import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest

COUNT_NEW_THREADS = """
import os, pathlib, sys
from judgetests.data.formats.parquet import parquet_records

before = set(os.listdir("/proc/self/task"))
rows = parquet_records(pathlib.Path(sys.argv[1]))
print(len(rows), len(set(os.listdir("/proc/self/task")) - before))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_reading_parquet_starts_no_thread(tmp_path):
    path = tmp_path / "items.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"id": ["p", "q"], "gold": [1, 2]}), path)
    assert subprocess.check_output([sys.executable, "-c", COUNT_NEW_THREADS, path], text=True).split() == ["2", "0"]
