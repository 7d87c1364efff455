"""The size of index.html for a cascade of 22 readings, and how soon Chromium lets a person use it."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import yaml
from playwright.sync_api import Browser, sync_playwright

from benchmarks.harness import print_table

JUDGE = """
def judge(request):
    score = min(5, max(1, request["guess"] + (request.seed % 7 == 0) - (request.seed % 11 == 0)))
    label = next(label for label, value in request.labels.items() if value == score)
    return "The answer is compared with the reference, point by point. " * 6 + f"Score: {label}"
"""


def write_report(folder: Path, items: int) -> Path:
    """Synthetic items with two frames each, prompts of about 1,000 characters and replies of about 350."""
    random, frames = Random(0), sorted(Path("fixtures/road_frames/frames").absolute().iterdir())

    def row(number: int) -> str:
        texts = {name: f"{name} {random.random()} " * 5 for name in ("question", "reference", "candidate")}
        grades = {"gold": number % 5 + 1, "guess": random.choice([number % 5 + 1] * 3 + [3])}
        shown = [str(frame) for frame in random.sample(frames, 2)]
        return json.dumps({"id": f"item-{number}", "kind": f"k{number % 12}", "frames": shown, **texts, **grades})

    (folder / "items.jsonl").write_text("\n".join(map(row, range(items))))
    (folder / "solved.jsonl").write_text("\n".join(map(row, range(-9, 0))))
    (folder / "judge.py").write_text(JUDGE)
    suite = {
        "task": "score",
        "datasets": {"d": {"path": "items.jsonl", "images": "frames", "slices": "kind"}},
        "judges": {"j": {"kind": "python", "function": "judge.py:judge"}},
        "exemplars": {"path": "solved.jsonl", "count": 1},
        "perturbations": "all",
        "calibration": {},
        "thresholds": {"kappa": {"min": 0.5}},
    }
    (folder / "suite.yaml").write_text(yaml.safe_dump(suite))
    subprocess.run([sys.executable, "-m", "pytest", "-qq"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    assert (
        sum(json.loads((folder / "reports/results.json").read_bytes())["cells"][0]["readings"].values()) >= 22 * items
    )
    return folder / "reports/index.html"


def seconds_to_use(browser: Browser, report: Path) -> float:
    """From opening the file to the result of a search."""
    page, started = browser.new_page(), time.perf_counter()
    page.goto(report.as_uri())
    page.fill("#search", "item-77")
    page.wait_for_function("() => document.querySelector('#cards .id').textContent.startsWith('item-77')")
    return time.perf_counter() - started


def main() -> None:
    figures = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for items in (1000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                report = write_report(Path(folder), items)
                figures[items] = report.stat().st_size / 1e6, seconds_to_use(browser, report)
    rows = [(f"{n:,}", f"{size:.1f}", f"{t:.2f}", f"{t / figures[1000][1]:.1f}") for n, (size, t) in figures.items()]
    print_table(("Items", "MB", "Seconds to a first search", "Times the first"), *rows)


if __name__ == "__main__":
    main()
