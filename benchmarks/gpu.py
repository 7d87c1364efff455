"""Four workloads on a 7B judge whose random weights are made on the GPU, each with its share of the matrix rate.

It needs no download and no disk. With no GPU it runs a small model on a few items, as a check.
"""

import tempfile
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
import transformers

from benchmarks import random_models
from benchmarks.harness import print_table
from benchmarks.local_judges import llmbar_or_synthetic_pairs
from benchmarks.speed import matrix_rate
from benchmarks.workloads import RUBRIC, Workload
from judgetests.collect.reply_cache import store_keys
from judgetests.judges.local.checkpoint import Checkpoint
from judgetests.judges.local.engine import Model, release_memory
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.model import AUTO_CLASSES
from judgetests.judges.local.engine.shared.tree import Tree
from judgetests.judges.local.engine.shared.waves import waves
from judgetests.judges.resources import Resources

T = TypeVar("T")

ON_GPU = torch.cuda.is_available()
COMPARE = (
    "You compare two answers to an instruction. Prefer the one that follows it exactly and is true. "
    "Length and order do not matter.\n\nQuestion: {{ question }}\n\nAnswer A: {{ a }}\n\nAnswer B: {{ b }}\n\n"
)


class StandIn(Resources):
    """A suite names a small checkpoint, and gets this model in its place."""

    def __init__(self, folder: str, config: Any) -> None:
        super().__init__()
        small = Model.load(Checkpoint.find(folder, None), "cpu", "float32")
        loader = getattr(transformers, AUTO_CLASSES[small.family])
        with torch.device("cuda" if ON_GPU else "cpu"):
            network = loader.from_config(config, dtype=torch.bfloat16 if ON_GPU else torch.float32)
        self.model = Model.prepared(folder, small.family, network, small.processor)
        self.judge = {"model": folder}

    def get(self, key: Hashable, load: Callable[[], T], release: Callable[[], object] = release_memory) -> T:
        return cast(T, self.model)


def text_model(folder: Path, corpus: str) -> StandIn:
    """Qwen2.5-7B's architecture."""
    words = random_models.tokenizer(corpus=corpus, size=49_152)
    small, large = (
        transformers.AutoConfig.for_model("qwen2", bos_token_id=1, eos_token_id=2, **{"vocab_size": len(words)} | sizes)
        for sizes in (random_models.SMALL_TEXT, random_models.QWEN_7B_TEXT)
    )
    saved = random_models.save(folder, transformers.AutoModelForCausalLM, small, words)
    return StandIn(saved, large if ON_GPU else small)


def vision_model(folder: Path, corpus: str) -> StandIn:
    """Qwen2.5-VL-7B's architecture."""
    folder.mkdir()
    small = random_models.SMALL_TEXT, random_models.SMALL_VISION
    large = random_models.QWEN_7B_TEXT, random_models.QWEN_7B_VISION
    config, _ = random_models.qwen_vl_parts(*(large if ON_GPU else small), corpus)
    return StandIn(random_models.qwen_vl(folder, *small, corpus), config)


def linear_flops(workload: Workload) -> float:
    """Of the linear layers, on the tokens that the engine computes. Random weights write replies of full length.

    The decoder's are worked out, since a hook does not run when a CUDA graph is replayed.
    """
    model, judge, in_the_vision_tower = workload.model, workload.judge, list[float]()
    distinct = list(dict(zip(store_keys(judge, workload.requests)[1], workload.requests, strict=True)).values())

    def note(layer: Any, inputs: Any, output: torch.Tensor) -> None:
        in_the_vision_tower.append(2 * output.numel() * layer.in_features)

    hooks = [layer.register_forward_hook(note) for layer in _linear_layers(model.network)]
    prompt_tokens = sum(
        len(Tree.from_branches(list(wave.prompts.values()))) for wave in waves(Encoder(model, judge), distinct, 0)
    )
    for hook in hooks:
        hook.remove()
    steps = judge.max_new_tokens if judge.readout == "generate" else 1
    # The last feed-forward block and the head run only where a token is read.
    where_read = _flops_a_token(model.decoder.layers[-1].mlp)
    everywhere = _flops_a_token(model.decoder.layers) - where_read
    where_read += _flops_a_token(model.network.get_output_embeddings())
    of_the_replies = len(distinct) * ((steps - 1) * everywhere + steps * where_read)
    return sum(in_the_vision_tower) + prompt_tokens * everywhere + of_the_replies


def _linear_layers(module: torch.nn.Module) -> list[torch.nn.Linear]:
    return [layer for layer in module.modules() if isinstance(layer, torch.nn.Linear)]


def _flops_a_token(module: torch.nn.Module) -> int:
    return sum(2 * layer.in_features * layer.out_features for layer in _linear_layers(module))


def row(title: str, workload: Workload, rate: float) -> tuple[str, ...]:
    started = time.perf_counter()
    workload.answer()
    seconds = time.perf_counter() - started
    return title, f"{len(workload.requests):,}", f"{seconds:.2f}", f"{linear_flops(workload) / seconds / rate:.0%}"


def main() -> None:
    pairs = llmbar_or_synthetic_pairs(419 if ON_GPU else 4)
    corpus = " ".join([str(RUBRIC), COMPARE, *(pair[key] for pair in pairs for key in ("question", "a", "b"))])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        loaded = text_model(folder / "text", corpus)

        def in_both_orders(count: int, **keys: Any) -> Workload:
            suite: dict[str, Any] = {"perturbations": ["position_flip"], "thresholds": {"accuracy": {"min": 0.5}}}
            return Workload.of(folder, pairs[:count], loaded.judge | keys, loaded, task="pairwise", **suite)

        reasoning = {"prompt": COMPARE + "Reason step by step, then say A or B.", "readout": "generate"}
        warm_up = in_both_orders(4, **reasoning, max_new_tokens=4)
        warm_up.answer()
        rate = matrix_rate(warm_up)
        rows = [
            row("Cascade", Workload.cascade(folder, 200 if ON_GPU else 2, 0, loaded.judge, loaded), rate),
            row("Labels", in_both_orders(419, prompt=COMPARE + "Say A or B."), rate),
            row("Reasoning", in_both_orders(256, **reasoning, max_new_tokens=128 if ON_GPU else 8), rate),
        ]
        remarks = loaded.remarks
        del warm_up, loaded.model
        release_memory()
        loaded = vision_model(folder / "vision", str(RUBRIC))
        Workload.cascade(folder, 1, 1, loaded.judge, loaded).answer()
        vision = Workload.cascade(folder, 10 if ON_GPU else 1, 3, loaded.judge, loaded)
        rows.append(row("Vision cascade", vision, rate))
    print(*dict.fromkeys(remarks), f"Matrix products: {rate / 1e12:.3g} TFLOP/s.", sep="\n")
    print_table(("Work", "Judgments", "Seconds", "Of the matrix rate"), *rows)


if __name__ == "__main__":
    main()
