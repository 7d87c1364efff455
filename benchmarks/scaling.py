"""Every command, and `evaluate`, at a usual size and with ten times the items, the slices or the suites.

Each is a whole process. `train` is left out, since its time is a model's.
"""

import argparse
import csv
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchmarks.harness import print_table
from benchmarks.processes import run_python
from benchmarks.synthetic_gates import Gate

MOST_GROWTH = 12
ITEMS_A_SCENE = 100
JUDGE = """
import csv, pathlib, random

with pathlib.Path(__file__).with_name("verdicts.csv").open() as file:
    SCORES = {row["id"]: float(row["verdict"]) for row in csv.DictReader(file)}

def judge(request):
    return f"Score: {round(SCORES[request.item_id])}"

def noisy(request):
    return min(5, max(1, round(random.Random(request.seed).gauss(SCORES[request.item_id], 0.4))))
"""
_PYTEST = ("-m", "pytest", "-q", "suites")
_REPEATED = ("-m", "pytest", "-q", "repeated", "--judge-report=repeated-report")
_AUDIT = ("audit", "suites", "--seeds=10")
_COMMAND = ("-c", "from judgetests.cli.main import main; raise SystemExit(main())")


@dataclass(frozen=True)
class Size:
    items: int = 1000
    slices: int = 10
    suites: int = 2


def commands(size: Size) -> dict[str, tuple[str, ...]]:
    """In an order in which each finds the files that it reads."""
    first, scenes = "suites/suite0.yaml", str(max(1, size.items // ITEMS_A_SCENE))
    own = {
        "audit, once every verdict has changed": _AUDIT,
        "compare": ("compare", "reports"),
        "compare --cheapest-within": ("compare", "reports", "--cheapest-within=0.1"),
        "estimate": ("estimate", first, "new.csv", "--judge=function"),
        "review": ("review", first, "--out=review.csv"),
        "init": ("init", "items.csv", "--gold=gold", "--candidate=candidate", "--out=first/suite.yaml"),
        "merge": ("merge", "recorded", "function", "--out=merged"),
        "report": ("report",),
        "schema": ("schema",),
        "score": ("score", first, "items.csv", "--judge=function", "--out=scored.csv"),
        "show": ("show", first, "--judge=function"),
        "scenes generate": ("scenes", "generate", "--count", scenes, "--out=scenes.jsonl"),
        "scenes build": ("scenes", "build", "scenes.jsonl", "--out=plans"),
    }
    return {
        "pytest --judge-update-baseline": (*_PYTEST, "--judge-update-baseline"),
        "the same, with 5 repeats": (*_REPEATED, "--judge-update-baseline"),
        "audit": (*_COMMAND, *_AUDIT),
        "pytest, with repeats": _REPEATED,
        "pytest --judge-limit 100": (*_PYTEST, "--judge-limit=100"),
        "pytest": _PYTEST,
        "evaluate": ("-c", "import judgetests; judgetests.evaluate('suites')"),
    } | {name: (*_COMMAND, *words) for name, words in own.items()}


def write_suites(gate: Gate, folder: Path, count: int) -> None:
    """Each has a replay and a function, gated on their worst slices, with a baseline and a calibrator.

    Those in repeated/ have one noisy function instead.
    """
    suite = gate.suite(folder)
    suite["calibration"] = {}
    suite["judges"]["function"] = {"kind": "python", "function": "../judge.py:judge", "prompt": "{{ candidate }}"}
    (folder / "judge.py").write_text(JUDGE)
    (folder / "pytest.ini").touch()
    noisy = suite["judges"]["function"] | {"function": "../judge.py:noisy"}
    repeated = gate.suite(folder) | {"judges": {"noisy": noisy}, "regression": {"repeats": 5}}
    for name, keys in {"suites": suite, "repeated": repeated}.items():
        (folder / name).mkdir()
        for number in range(count):
            (folder / name / f"suite{number}.yaml").write_text(yaml.safe_dump(keys))


def write_new_outputs(folder: Path) -> None:
    """The dataset's items, with gold for one in seven."""
    with (folder / "items.csv").open(newline="") as items, (folder / "new.csv").open("w", newline="") as new:
        writer = csv.DictWriter(new, (rows := csv.DictReader(items)).fieldnames or ())
        writer.writeheader()
        writer.writerows(row | {"gold": ""} if number % 7 else row for number, row in enumerate(rows))


def measure(size: Size) -> dict[str, float]:
    gate, seconds = Gate(size.items, slices=size.slices, with_texts_and_clusters=True), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_suites(gate, folder, size.suites)
        gate.write(folder, seed=0)
        write_new_outputs(folder)
        for command, arguments in commands(size).items():
            if command == "merge":
                for judge in ("recorded", "function"):
                    run_python(folder, *_PYTEST, "-k", judge, f"--judge-report={judge}", statuses=(0, 1))
            seconds[command] = run_python(
                folder, *arguments, statuses=(0,) if command == "evaluate" else (0, 1)
            ).seconds
            if command == "audit":
                if len(list(folder.glob("suites/baselines/*/*.jsonl"))) != 2 * size.suites:
                    raise SystemExit("the baselines were not recorded")
                gate.write(folder, seed=1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, usual in vars(Size()).items():
        parser.add_argument(f"--{name}", type=int, default=usual, help=f"the usual number (default: {usual})")
    size = Size(**vars(parser.parse_args()))
    measure(Size(300, 2, 1))  # Compiles the modules and the templates.
    seconds = measure(size)
    grown = {name: measure(replace(size, **{name: 10 * usual})) for name, usual in vars(size).items()}
    ratios = {command: [own[command] / usual for own in grown.values()] for command, usual in seconds.items()}
    print_table(
        ("Command", "Seconds", *(f"Ten times the {name}" for name in grown)),
        *((name, f"{seconds[name]:.1f}", *(f"{ratio:.1f}" for ratio in own)) for name, own in ratios.items()),
    )
    if steep := [command for command, own in ratios.items() if max(own) > MOST_GROWTH]:
        raise SystemExit(f"Over {MOST_GROWTH} times as long: {', '.join(steep)}")


if __name__ == "__main__":
    main()
