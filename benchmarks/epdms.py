"""Plans scored a second on one core, on the scenes of a real Argoverse 2 log. Each scene's set-up is counted.

They are set beside those of an earlier commit, by default the release that scored a spline and had no tracker.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import REFERENCE_DATA, print_table
from benchmarks.processes import HERE, RELEASE, unpack

ROUNDS = 3
# Each version imports the log itself, since only the later one gives the human a previous plan.
_TIMED = """
import sys, time, pathlib
from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes.argoverse import import_log
from judgetests.driving.scenes.variations import with_variations

alone = [scene for log in pathlib.Path(sys.argv[1]).glob("argoverse2/*/") for scene in import_log(log)]
for scenes in (alone, [*map(with_variations, alone)]):
    assess(scenes[0])
    started = time.process_time()
    print(sum(len(assess(scene)) for _ in range(5) for scene in scenes) / (time.process_time() - started))
"""


def rates(checkout: Path) -> list[float]:
    """With one plan a scene, and with nine."""
    command = [sys.executable, "-c", _TIMED, str(REFERENCE_DATA.resolve())]
    return [*map(float, subprocess.check_output(command, cwd=checkout).split())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASE, metavar="COMMIT")
    commit = parser.parse_args().against
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as earlier:
        unpack(commit, Path(earlier))
        rounds = [rates(HERE) + rates(Path(earlier)) for _ in range(ROUNDS)]
    one, nine, one_then, nine_then = map(statistics.median, zip(*rounds, strict=True))
    print_table(
        ("Plans a scene", "Plans a second", f"Times the rate of {commit}"),
        ("1", f"{one:.0f}", f"{one / one_then:.2f}"),
        ("9", f"{nine:.0f}", f"{nine / nine_then:.2f}"),
    )


if __name__ == "__main__":
    main()
