"""Times whole processes, of this checkout's code or of an earlier commit's."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parents[1]
RELEASE = "62328ec"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run_python(folder: Path, *arguments: str, code: Path = HERE, statuses: Collection[int] = (0,)) -> Cost:
    """With the judgetests in `code`. It ends the benchmark if the exit status is not one of `statuses`."""
    environment = os.environ | {"PYTHONPATH": str(code)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each run would compile the package again.
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            output.seek(0)
            raise SystemExit(f"{output.read()[-3000:]}\n{' '.join(arguments)} exited with {process.returncode}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def unpack(commit: str, folder: Path) -> None:
    """Puts that commit's files there."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=HERE)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
