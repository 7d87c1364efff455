"""Synthetic requests for the speed benchmarks, rendered and answered by the product itself."""

import json
import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import PIL.Image
import transformers

from benchmarks.harness import evaluations_of
from benchmarks.random_models import ROAD_QA
from judgetests.collect.open_collectors import open_collectors
from judgetests.collect.progress import Progress
from judgetests.collect.reply_cache import ReplyCache
from judgetests.collect.single_judge import JudgeCollector
from judgetests.collect.store import Store
from judgetests.evidence.replies import Reply
from judgetests.judges.local import engine
from judgetests.judges.local.engine.model import AUTO_CLASSES
from judgetests.judges.local.judge import TransformersJudge
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request
from judgetests.run.registry import Registry
from judgetests.tasks.reading_names import ANCHOR, RERUN

RUBRIC = {
    "text": "Grade the answer to a question about a driving scene.",
    "paraphrases": [
        "Score how well the answer describes this driving scene.",
        "Rate the answer that was given about the road scene.",
        "Judge the quality of the answer to a driving question.",
    ],
    "criteria": ["It must agree with the reference.", "It must invent nothing.", "Wording does not matter."],
    "levels": {1: "Invented.", 2: "A fact is wrong.", 3: "Partly right.", 4: "Nearly right.", 5: "Fully right."},
}


def road_qa() -> list[dict[str, Any]]:
    return [json.loads(line) for line in ROAD_QA.read_bytes().splitlines()]


@lru_cache(maxsize=1)
def _plain(model: engine.Model) -> engine.Model:
    loader, ours = getattr(transformers, AUTO_CLASSES[model.family]), model.network
    network = loader.from_pretrained(model.name, dtype=ours.dtype, device_map=ours.device, use_kernels=False)
    return replace(model, network=network)


@dataclass(frozen=True)
class Workload:
    judge: TransformersJudge
    requests: Sequence[Request]
    items: int
    loaded: Resources
    suite: dict[str, Any]

    @classmethod
    def of(
        cls, folder: Path, rows: list[dict[str, Any]], judge: dict[str, Any], loaded: Resources, **keys: Any
    ) -> "Workload":
        path = folder / "items.json"
        path.write_text(json.dumps(rows))
        suite = {
            "task": "score",
            "datasets": {"d": {"path": str(path), "images": ["frames"] if "frames" in rows[0] else []}},
            "judges": {"j": {"kind": "transformers", "tiling": False, **judge}},
            "thresholds": {"mae": {"max": 1}},
        } | keys
        (evaluation,) = evaluations_of(1, **suite)
        (opened,) = open_collectors(
            [evaluation], Registry().perturbations, ReplyCache(Store(folder, "unused"), Progress(None))
        )
        collector = cast(JudgeCollector, opened)
        names = [ANCHOR, *(name for name in collector.perturbations if name != RERUN)]
        questions = collector.questions(collector.items, names)
        requests = [r for samples in questions.values() for sample in samples for q in sample for r in q.requests]
        return cls(cast(TransformersJudge, evaluation.judge), requests, len(rows), loaded, suite)

    @classmethod
    def cascade(cls, folder: Path, items: int, frames: int, judge: dict[str, Any], loaded: Resources) -> "Workload":
        """Every perturbation that applies: 22 readings of an item with frames, and 19 of one without."""
        rows = road_qa()
        chosen, noise = rows[:: len(rows) // items][:items], random.Random(0)
        for row in chosen if frames else ():
            row["frames"] = [f"{row['id']}-{n}.png" for n in range(frames)]
            for name in row["frames"]:
                PIL.Image.frombytes("RGB", (8, 8), noise.randbytes(192)).resize((512, 512)).save(folder / name)
        exemplars = {"path": str(ROAD_QA), "count": 1}
        return cls.of(folder, chosen, judge, loaded, rubric=RUBRIC, exemplars=exemplars, perturbations="all")

    @classmethod
    def unshared(cls, folder: Path, items: int, judge: dict[str, Any], loaded: Resources) -> "Workload":
        """Prompts of shuffled words, with no chat template in front."""
        words, noise = " ".join(row["reference"] for row in road_qa()).split(), random.Random(0)
        rows = [
            {"id": n, "gold": 1, "text": " ".join(noise.sample(words, noise.randint(180, 260)))} for n in range(items)
        ]
        settings = {"prompt": "{{ text }}", "chat_template": False, "labels": {"no": 1, "yes": 5}}
        return cls.of(folder, rows, judge | settings, loaded)

    @property
    def model(self) -> engine.Model:
        return self.judge.load(self.loaded)

    @property
    def plain(self) -> engine.Model:
        """For the peers: the network as transformers loads it, without our kernels."""
        return _plain(self.model)

    def answer(self, requests: Sequence[Request] | None = None, **changes: Any) -> list[Reply]:
        """As a run does, through a store that starts empty."""
        with tempfile.TemporaryDirectory() as folder:
            reply_cache = ReplyCache(Store(Path(folder), "benchmark"), Progress(None), self.loaded)
            try:
                return reply_cache.replies(
                    self.judge.model_copy(update=changes), requests or self.requests, "", lambda work: None
                )
            finally:
                reply_cache.store.close()
