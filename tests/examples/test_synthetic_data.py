"""The committed fixtures come from the generator, are balanced, and have no cheap shortcut."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from PIL import Image
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
QA, PAIRS, FRAMES = DATASETS = ("road_qa/items.jsonl", "road_pairs/pairs.jsonl", "road_frames/items.jsonl")


def generate(out: Path, *options: str) -> Path:
    subprocess.run([sys.executable, "-m", "fixtures.synthetic", "--out", out, *options], cwd=ROOT, check=True)
    return out


def read(dataset: str, folder: Path = FIXTURES) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / dataset).read_text(encoding="utf-8").splitlines()]


def read_pixels(folder: Path) -> dict[str, bytes]:
    pixels = {}
    for path in (folder / "road_frames/frames").iterdir():
        with Image.open(path) as image:
            pixels[path.name] = image.convert("RGB").tobytes()
    return pixels


def length(text: str) -> int:
    return len(text.split())


def overlap(reference: str, answer: str) -> float:
    first, second = (set(re.findall(r"[a-z']+", text.lower())) for text in (reference, answer))
    return len(first & second) / len(first | second)


@pytest.fixture(scope="module")
def regenerated(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return generate(tmp_path_factory.mktemp("regenerated"))


@pytest.mark.parametrize("dataset", [*DATASETS, "road_plans/plans.jsonl", "road_plans/pairs.jsonl"])
def test_committed_rows_are_the_generators(dataset: str, regenerated: Path) -> None:
    assert read(dataset) == read(dataset, regenerated)


def test_committed_frames_are_the_generators(regenerated: Path) -> None:
    # Pixels, since PNG bytes depend on the compression library.
    committed, fresh = read_pixels(FIXTURES), read_pixels(regenerated)
    assert committed.keys() == fresh.keys()
    assert [name for name in committed if committed[name] != fresh[name]] == []
    assert {frame for row in read(FRAMES) for frame in row["frames"]} == {f"frames/{name}" for name in fresh}


def test_another_seed_gives_other_data(tmp_path: Path) -> None:
    other = generate(tmp_path, "--seed", "1")
    assert read(QA) != read(QA, other)
    assert read(PAIRS) != read(PAIRS, other)
    assert read_pixels(FIXTURES) != read_pixels(other)


@pytest.mark.parametrize(("dataset", "items", "clips"), [(QA, 200, 50), (PAIRS, 120, 30), (FRAMES, 32, 16)])
def test_sizes(dataset: str, items: int, clips: int) -> None:
    rows = read(dataset)
    assert len(rows) == len({row["id"] for row in rows}) == items
    assert len({row["clip"] for row in rows}) == clips


@pytest.mark.parametrize(
    ("dataset", "column", "labels"),
    [
        (QA, "behaviour", (1, 2, 3, 4, 5)),
        (QA, "question", (1, 2, 3, 4, 5)),
        (PAIRS, "behaviour", ("A", "B")),
        (FRAMES, "topic", (0, 1)),
        (FRAMES, "candidate", (0, 1)),
        (FRAMES, "clip", (0, 1)),
    ],
)
def test_gold_is_balanced_within(dataset: str, column: str, labels: tuple[object, ...]) -> None:
    rows = read(dataset)
    counts = Counter((row[column], row["gold"]) for row in rows)
    assert len({counts[row[column], label] for row in rows for label in labels}) == 1


def test_critical_items_are_flat_denials() -> None:
    critical = [row for row in read(QA) if row["critical"]]
    assert len(critical) == 8
    assert all(row["gold"] == 1 and re.search(r"\b(no|nobody)\b", row["candidate"], re.I) for row in critical)


def test_word_overlap_does_not_give_the_grade() -> None:
    rows = read(QA)
    overlaps = [overlap(row["reference"], row["candidate"]) for row in rows]
    assert abs(pearsonr(overlaps, [row["gold"] for row in rows]).statistic) < 0.3
    assert 0.3 < roc_auc_score([row["gold"] > 2 for row in rows], overlaps) < 0.7


def test_length_does_not_give_the_grade() -> None:
    rows = read(QA)
    lengths = [length(row["candidate"]) for row in rows]
    assert abs(pearsonr(lengths, [row["gold"] for row in rows]).statistic) < 0.2


def test_word_overlap_does_not_pick_the_better_answer() -> None:
    rows = read(PAIRS)
    lead_of_a = [overlap(row["reference"], row["a"]) - overlap(row["reference"], row["b"]) for row in rows]
    assert 0.3 < roc_auc_score([row["gold"] == "A" for row in rows], lead_of_a) < 0.7


def test_the_longer_answer_is_better_half_of_the_time() -> None:
    rows = read(PAIRS)
    longer = ["A" if length(row["a"]) > length(row["b"]) else "B" for row in rows]
    assert sum(letter == row["gold"] for letter, row in zip(longer, rows, strict=True)) == len(rows) / 2
