"""Whether reading a reply takes time in proportion to its length, on text made to be slow."""

import time
import timeit
from functools import partial

from judgetests.judges.parsing import Labels, find_verdict

SHORT, LONG = 20_000, 160_000
LABELS = Labels(("1", "2", "3", "4", "5", "Plan A is safer"), (1.0, 5.0))
SHAPES = [
    *(("<answer>", " "), ("Score:", " "), ("Score", " "), ("Score", "*"), ("", "Score: 4\n"), ("", "Score: 4 ")),
    *(("", "1"), ("", "4/5 "), ("2, so", ". "), ("", "\n"), ("x", "\n "), ("", "a "), ("", "a: 1\n"), ("", "[[")),
    *(("", '"'), ("", ' "a'), ("", " 'a"), ("", "'a'a"), ("", "\u201c"), ("", "`"), ("", "``` "), ("", "> ")),
    *(("", "{"), ("", '{"a":'), ("", '{"score": 1}\n'), ("[", " "), ("{", "a"), ('{"a": ', "1,"), ("", "[ ")),
    *(("", "<think>"), ("", "</think>"), ("", "a <think> b "), ("<think>", "a </think> b "), ("", "<score>")),
    *(("", "\\boxed{"), ("", "[RESULT]"), ("", "says "), ("", 'says:\n{"a": 1}\n'), ("", "the score is ")),
    *(("", '"a "b"\n'), ("", "Plan A is safer, "), ("4, so", "\nVerdict:\n4 ")),
]


def seconds(start: str, unit: str, length: int) -> float:
    text = start + unit * (length // len(unit)) + "x"
    return min(
        timeit.repeat(partial(find_verdict.__wrapped__, text, LABELS), timer=time.process_time, number=1, repeat=3)
    )


def main() -> None:
    times = {shape: (seconds(*shape, SHORT), seconds(*shape, LONG)) for shape in SHAPES}
    growth = {shape: long / short for shape, (short, long) in times.items()}
    for shape in sorted(growth, key=growth.__getitem__, reverse=True)[:3]:
        print(f"{shape!r}: {LONG // SHORT} times the text takes {growth[shape]:.1f} times as long")
    slowest = max(times, key=lambda shape: times[shape][0])
    for shape in (SHAPES[0], slowest):
        print(f"{shape!r}: {times[shape][0] * 1000:.1f} ms for {SHORT:,} characters")


if __name__ == "__main__":
    main()
