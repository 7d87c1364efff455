"""Every command, and `evaluate`, at a usual size and with ten times the items, the slices or the suites.

Each is a whole process. `train` is left out, since its time is a model's.
"""

import argparse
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
import csv, pathlib

with pathlib.Path(__file__).with_name("verdicts.csv").open() as file:
    SCORES = {row["id"]: float(row["verdict"]) for row in csv.DictReader(file)}

def judge(request):
    return f"Score: {round(SCORES[request.item_id])}"
"""
_PYTEST = ("-m", "pytest", "-q", "suites")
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
        "init": ("init", "items.csv", "--out=first/suite.yaml"),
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
        "audit": (*_COMMAND, *_AUDIT),
        "pytest": _PYTEST,
        "evaluate": ("-c", "import judgetests; judgetests.evaluate('suites')"),
    } | {name: (*_COMMAND, *words) for name, words in own.items()}


def write_suites(gate: Gate, folder: Path, count: int) -> None:
    """Each has a replay and a function, gated on their worst slices, with a baseline and a calibrator."""
    suite = gate.suite(folder)
    suite["calibration"] = {}
    suite["judges"]["function"] = {"kind": "python", "function": "../judge.py:judge", "prompt": "{{ candidate }}"}
    (folder / "judge.py").write_text(JUDGE)
    (folder / "pytest.ini").touch()
    (folder / "suites").mkdir()
    for number in range(count):
        (folder / f"suites/suite{number}.yaml").write_text(yaml.safe_dump(suite))


def measure(size: Size) -> dict[str, float]:
    gate, seconds = Gate(size.items, slices=size.slices, with_texts_and_clusters=True), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_suites(gate, folder, size.suites)
        gate.write(folder, seed=0)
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
