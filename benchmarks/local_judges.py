"""Whole pytest runs of the usual local judges, with nothing stored, against a short script on padded batches."""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import yaml

from benchmarks import random_models
from benchmarks.harness import REFERENCE_DATA, print_table
from benchmarks.workloads import RUBRIC, Workload, road_qa
from judgetests.collect.reply_cache import store_keys
from judgetests.collect.store import Store
from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.model import AUTO_CLASSES
from judgetests.judges.local.engine.probabilities import spelt
from judgetests.judges.resources import Resources

ON_GPU = torch.cuda.is_available()
MODELS = {
    "causal": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "seq2seq": "google/flan-t5-base",
    "classifier": "facebook/bart-large-mnli",
}
COMPARE = (
    "Compare the two answers. Explain your reasoning step by step, and then say which is better, A or B.\n\n"
    "Question: {{ question }}\n\nAnswer A: {{ a }}\n\nAnswer B: {{ b }}"
)
AGREE = "Reference: {{ reference }}\nAnswer: {{ candidate }}\nDo they agree?"
NLI = {"contradiction": 1, "neutral": 3, "entailment": 5}


@dataclass(frozen=True)
class Work:
    title: str
    family: str
    rows: Callable[[int], list[dict[str, Any]]]
    items: int
    judge: dict[str, Any]
    suite: dict[str, Any]
    batch_sizes: tuple[int, ...]


def short_items(count: int) -> list[dict[str, Any]]:
    """Synthetic. Beyond the file's 200, each answer is also given to other questions."""
    rows = road_qa()
    mixed = ((n, rows[n % len(rows)], rows[(n + n // len(rows)) % len(rows)]) for n in range(count))
    return [row | {"id": n, "candidate": other["candidate"]} for n, row, other in mixed]


def long_pairs(count: int) -> list[dict[str, Any]]:
    """Of 900 to 1,700 characters: LLMBar's where it is at hand and has enough, and otherwise synthetic ones."""
    return llmbar_or_synthetic_pairs(count, range(900, 1701))


def llmbar_or_synthetic_pairs(count: int, lengths: range = range(sys.maxsize)) -> list[dict[str, Any]]:
    if (path := REFERENCE_DATA / "llmbar/pairs.jsonl").exists():
        pairs = map(json.loads, path.read_bytes().splitlines())
        rows = [row for row in pairs if len(row["question"] + row["a"] + row["b"]) in lengths]
        if len(rows) >= count:
            return rows[:: len(rows) // count][:count]
    print("The pairs are synthetic.", file=sys.stderr)
    words, noise = " ".join(row["reference"] for row in road_qa()).split(), random.Random(0)

    def text() -> str:
        return " ".join(noise.sample(words, 200))[: noise.randint(300, 566)]

    return [{"id": n, "gold": "AB"[n % 2], "question": text(), "a": text(), "b": text()} for n in range(count)]


WORK = {
    "labels": Work(
        "Label probabilities, short items under one rubric", "causal", short_items, 200, {}, {"rubric": RUBRIC}, (4, 16)
    ),
    "short": Work(
        "Reasoning, short items under one rubric, 48 new tokens",
        "causal",
        short_items,
        64,
        {"readout": "generate", "max_new_tokens": 48, "prompt": f"{json.dumps(RUBRIC)}\n\n{AGREE} Explain why."},
        {},
        (16, 32, 64),
    ),
    "long": Work(
        "Reasoning over pairs of 900 to 1,700 characters, 96 new tokens",
        "causal",
        long_pairs,
        32,
        {"readout": "generate", "max_new_tokens": 96, "prompt": COMPARE},
        {"task": "pairwise", "perturbations": [], "thresholds": {"accuracy": {"min": 0.5}}},
        (8, 16, 32),
    ),
    "flan": Work(
        "flan-t5-base", "seq2seq", short_items, 400, {"prompt": AGREE, "labels": {"no": 1, "yes": 5}}, {}, (8, 32)
    ),
    "bart": Work(
        "bart-large-mnli",
        "classifier",
        short_items,
        200,
        {"prompt": "{{ reference }}", "text_pair": "{{ candidate }}", "labels": NLI},
        {},
        (8, 32),
    ),
}


def timed(folder: Path, *arguments: str) -> tuple[float, "subprocess.CompletedProcess[str]"]:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    return time.perf_counter() - started, done


def job_of(workload: Workload, requests: Sequence[Any]) -> dict[str, Any]:
    """The script is given the prompts as we render them, and the first token of each way to spell a label."""
    judge, model = workload.judge, workload.model
    encoder, writes = Encoder(model, judge), judge.readout == "generate"
    job = {
        "model": judge.model,
        "family": model.family,
        "class": AUTO_CLASSES[model.family],
        "chat": encoder.chat,
        "prompts": [encoder.texts(request) for request in requests],
        "new_tokens": judge.max_new_tokens if writes else None,
    } | judge.runtime
    if not writes and model.family != "classifier":
        label_of = spelt(encoder, requests[:1])[0][0].label_of
        job["label_tokens"] = [[t[0] for t in label_of if label_of[t] == label] for label in requests[0].labels]
    return job


def agreement(ours: Sequence[Reply], theirs: Sequence[Any]) -> str:
    if ours[0].logprobs is None:
        return f"{sum(reply.text == text for reply, text in zip(ours, theirs, strict=True))} of {len(ours)} texts"
    chances = torch.tensor([[[math.exp(p) for p in (reply.logprobs or {}).values()] for reply in ours], theirs])
    first, second = chances / chances.sum(-1, keepdim=True)
    return f"Within {(first - second).abs().max():.0e}"


def race(work: Work, model: str, folder: Path) -> tuple[str, ...]:
    times = 8 if ON_GPU else 1
    workload = Workload.of(
        folder, work.rows(work.items * times), work.judge | {"model": model}, Resources(), **work.suite
    )
    distinct = dict(zip(store_keys(workload.judge, workload.requests)[1], workload.requests, strict=True))
    (folder / "job.json").write_text(json.dumps(job_of(workload, list(distinct.values()))))
    (folder / "suite.yaml").write_text(yaml.safe_dump(workload.suite, sort_keys=False))
    workload.loaded.free()
    ours, run = timed(folder, "-m", "pytest", "suite.yaml")
    stored = Store(folder / ".judgetests", "benchmark").get(distinct)
    if len(stored) != len(distinct):
        raise SystemExit(f"the suite did not run to its end:\n{run.stdout}{run.stderr}")
    script = str(Path(__file__).with_name("padded_script.py"))
    tries = {size * times: timed(folder, script, "job.json", str(size * times)) for size in work.batch_sizes}
    if not (finished := {size: one for size, one in tries.items() if not one[1].returncode}):
        raise SystemExit(f"the script failed at every batch size:\n{tries[min(tries)][1].stderr}")
    size = min(finished, key=lambda size: finished[size][0])
    theirs, same = (
        finished[size][0],
        agreement([stored[key].reply for key in distinct], json.loads(tries[size][1].stdout)),
    )
    return work.title, str(workload.items), f"{ours:.1f}", f"{theirs:.1f} ({size})", f"{theirs / ours:.2f}", same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK), help="the rows to time")
    parser.add_argument("--causal", help="another model for the first three rows")
    parser.add_argument("--random", action="store_true", help="random weights, with no download")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        models = MODELS | ({"causal": arguments.causal} if arguments.causal else {})
        if arguments.random:
            families = {WORK[row].family for row in arguments.only}
            models = {family: random_models.usual(Path(name, family), family, str(RUBRIC)) for family in families}
        rows = [race(WORK[row], models[WORK[row].family], Path(tempfile.mkdtemp(dir=name))) for row in arguments.only]
    print_table(("Work", "Items", "Our seconds", "The script's (batch size)", "Times ours", "Agreement"), *rows)


if __name__ == "__main__":
    main()
