"""Plans scored a second on one core, on the scenes of a real Argoverse 2 log. Each scene's set-up is counted."""

import os
import time
from collections.abc import Sequence

from benchmarks.harness import REFERENCE_DATA, print_table
from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes.argoverse import import_log
from judgetests.driving.scenes.format import Scene
from judgetests.driving.scenes.variations import with_variations


def rate(scenes: Sequence[Scene]) -> float:
    started = time.process_time()
    plans = sum(len(assess(scene)) for _ in range(5) for scene in scenes)
    return plans / (time.process_time() - started)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    scenes = [scene for log in REFERENCE_DATA.glob("argoverse2/*/") for scene in import_log(log)]
    alone, varied = rate(scenes), rate([*map(with_variations, scenes)])
    print_table(
        ("Plans a scene", "Plans a second", "Times one plan a scene"),
        ("1", f"{alone:.0f}", "1"),
        ("9", f"{varied:.0f}", f"{varied / alone:.1f}"),
    )


if __name__ == "__main__":
    main()
