"""The local judge against its peers: the same weights, prompts and dtype, in one run, with nothing stored."""

import argparse
import json
import math
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import torch

if not __package__:  # Run as a file.
    sys.path[0] = str(Path(__file__).parents[1])

from benchmarks import peers, random_models
from benchmarks.harness import print_table
from benchmarks.workloads import RUBRIC, Workload
from judgetests.evidence.replies import Reply
from judgetests.judges.local.engine import onednn
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.labels import spellings_for
from judgetests.judges.resources import Resources


@dataclass
class Timing:
    judgments: int
    seconds: float = 0.0
    tokens: int = 0
    flops: float = 0.0
    """In linear layers."""
    result: Any = None

    @property
    def each(self) -> float:
        return self.seconds / self.judgments


def timed(workload: Workload, run: Callable[[], Any], judgments: int | None = None) -> Timing:
    networks, timing = (workload.model.network, workload.plain.network), Timing(judgments or len(workload.requests))

    def count_tokens(module: Any, inputs: Any, output: torch.Tensor) -> None:
        timing.tokens += output.shape[:-1].numel()

    def count_flops(module: Any, inputs: Any, output: torch.Tensor) -> None:
        timing.flops += 2 * output.numel() * module.in_features

    layers = [layer for network in networks for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_hook(count_flops) for layer in layers]
    hooks += [one.get_decoder().layers[0].input_layernorm.register_forward_hook(count_tokens) for one in networks]
    started = time.perf_counter()
    timing.result = run()
    timing.seconds = time.perf_counter() - started
    for hook in hooks:
        hook.remove()
    return timing


@torch.inference_mode()
def matrix_rate(workload: Workload) -> float:
    """The best FLOP/s of a matrix product, over a few sizes, through torch's default library and through oneDNN."""
    network, rates = workload.model.network, []
    for size in (8192, 16_384) if network.device.type == "cuda" else (512, 768, 1024):
        left = torch.randn(size, size, device=network.device, dtype=network.dtype)
        default, ours = (torch.nn.Linear(size, size, False, network.device, network.dtype) for _ in range(2))
        if onednn.applies_to(ours):
            onednn.speed_up(ours)
        for layer in (default, ours) * 5:
            started = time.perf_counter()
            for _ in range(10):
                product = layer(left)
            product[0, 0].item()
            rates.append(10 * 2 * size**3 / (time.perf_counter() - started))
    return max(rates)


def largest_difference(workload: Workload, ours: Sequence[Reply], loop: dict[int, torch.Tensor]) -> float:
    """In a label's renormalised probability, over the prompts whose labels one token of the loop can settle."""
    mid_line = Encoder(workload.model, workload.judge).ends_mid_line(workload.requests[0])
    spellings = spellings_for(workload.requests, workload.model.tokenizer, mid_line=mid_line)
    differences = []
    for index, chances in loop.items():
        if spellings[index].stems == [()]:
            theirs = spellings[index].logprobs(
                {tokens: math.log(chances[tokens]) for tokens in spellings[index].label_of}
            )
            both = torch.tensor(
                [[*theirs.values()], [(ours[index].logprobs or {})[label] for label in theirs]]
            ).softmax(-1)
            differences.append(float((both[0] - both[1]).abs().max()))
    return max(differences)


def race(
    title: str, workload: Workload, loop_sample: int | None, others: dict[str, Callable[[], Timing]], quiet: bool
) -> tuple[float, float]:
    """Gives the speedup over the generate loop, and how far the two disagree."""
    requests = workload.requests
    peers.generate_loop(workload, requests[:1])  # Pages the weights in.
    rate = matrix_rate(workload)
    # The loop's cost for a prompt does not depend on the others, so an even sample of them measures it.
    sample = list(range(0, len(requests), max(1, len(requests) // (loop_sample or len(requests)))))
    ours = timed(workload, workload.answer)
    loop = timed(workload, lambda: peers.generate_loop(workload, [requests[index] for index in sample]), len(sample))
    difference = largest_difference(workload, ours.result, dict(zip(sample, loop.result, strict=True)))
    if not quiet:
        asked = loop.tokens / loop.judgments
        print(f"{title}: {workload.items} items, {len(requests)} judgments of {asked:.0f} tokens.", end=" ")
        print(
            f"The loop ran {len(sample)}, and differs by {difference:.1g}. Matrix products: {rate / 1e9:.0f} GFLOP/s."
        )
        timings = {"judgetests": ours, "generate loop": loop} | {name: run() for name, run in others.items()}
        rows = [
            (
                name,
                f"{t.each * 1000:.1f}",
                f"{t.each / ours.each:.2f}",
                f"{t.tokens / t.judgments / asked:.0%}",
                f"{t.flops / t.seconds / rate:.0%}",
            )
            for name, t in timings.items()
        ]
        print_table(("Runner", "ms a judgment", "Times ours", "Tokens computed", "Of the matrix rate"), *rows)
    return loop.each / ours.each, difference


def _batch_size(workload: Workload) -> int:
    return 64 if workload.model.network.device.type == "cuda" else 4


def unshared_ratio(workload: Workload) -> float:
    """The two are close, so they take turns: a machine's speed drifts by more than they differ."""
    ratios = []
    for _ in range(7):
        padded = timed(workload, lambda: peers.padded_batches(workload, _batch_size(workload)))
        ratios.append(padded.seconds / timed(workload, workload.answer).seconds)
    return median(ratios)


def text_peers(workload: Workload, gguf: Path | None) -> dict[str, Callable[[], Timing]]:
    batch_size = _batch_size(workload)
    # These share nothing between items, or just the rubric, so some of the items measure them.
    ids = sorted({request.item_id for request in workload.requests})[:: max(1, len(workload.requests) // 200)]
    part = replace(workload, requests=[request for request in workload.requests if request.item_id in ids])

    def served() -> Timing:
        assert gguf
        with peers.llama_server(gguf) as url:
            timing = timed(part, lambda: peers.through_llama_server(part, url))
        weights = sum(weight.numel() for weight in workload.plain.network.get_decoder().layers.parameters())
        return Timing(timing.judgments, timing.seconds, timing.result, 2 * weights * timing.result)

    others = {"padded batches": lambda: timed(part, lambda: peers.padded_batches(part, batch_size))}
    if find_spec("lm_eval") and workload.model.family == "causal":
        others["lm-eval"] = lambda: timed(part, lambda: peers.lm_eval(part, batch_size // 2))
    return others | ({"llama-server": served} if gguf else {})


def judges(arguments: argparse.Namespace, folder: Path) -> list[dict[str, Any]]:
    """For text and for vision."""
    if not arguments.random_qwen:
        return [{"model": f"HuggingFaceTB/{name}-Instruct"} for name in ("SmolLM2-135M", "SmolVLM-256M")]
    return [{"model": random_models.usual(folder / "qwen", "vision", str(RUBRIC))}] * 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer items, and the generate loop as the only peer")
    parser.add_argument("--json", action="store_true", help="print only the speedups over the loop, and the difference")
    parser.add_argument("--gguf", type=Path, help="SmolLM2-135M-Instruct as float32 GGUF, to run llama-server too")
    parser.add_argument("--random-qwen", action="store_true", help="Qwen2.5-VL's architecture, with no download")
    arguments = parser.parse_args()
    quick, quiet, loaded = arguments.quick, arguments.json, Resources()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text_judge, vision_judge = judges(arguments, folder)
        text = Workload.cascade(folder, 20 if quick else 50, 0, text_judge, loaded)
        others = {} if quick else text_peers(text, arguments.gguf)
        text_speedup, text_difference = race("Text cascade", text, 54 if quick else 135, others, quiet)
        if not (quick or quiet):
            ratio = unshared_ratio(Workload.unshared(folder, 2 * _batch_size(text), text_judge, loaded))
            print(f"With nothing to share, padded batches take {ratio:.2f} times ours.\n")
        vision = Workload.cascade(folder, 5 if quick else 10, 3, vision_judge, loaded)
        vision_speedup, vision_difference = race("Vision cascade", vision, 8 if quick else 20, {}, quiet)
        if not (quick or quiet):
            frames_first = Workload.cascade(folder, 10, 3, vision_judge | {"prompt": "frames_first"}, loaded)
            race("Vision cascade with the frames first", frames_first, 20, {}, quiet)
    if arguments.json:
        speedups = {"text_speedup": text_speedup, "vision_speedup": vision_speedup}
        print(json.dumps(speedups | {"max_probability_difference": max(text_difference, vision_difference)}))


if __name__ == "__main__":
    main()
