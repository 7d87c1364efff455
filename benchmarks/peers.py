"""Other ways to get a next-token distribution for each prompt. They read first tokens only."""

import json
import urllib.request
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch

from benchmarks.servers import serving
from benchmarks.workloads import Workload
from judgetests.judges.local.engine.encode import Encoder
from judgetests.prompts.requests import Request


def token_ids(workload: Workload) -> list[list[int]]:
    return Encoder(workload.model, workload.judge).unexpanded(workload.requests)


def model_inputs(workload: Workload, request: Request) -> dict[str, torch.Tensor]:
    encoder = Encoder(workload.model, workload.judge)
    return encoder.collate([encoder.encode(0, request, 0)], "left")


def generate_loop(workload: Workload, requests: Sequence[Request]) -> list[torch.Tensor]:
    """One token for each prompt in turn. Gives each one's probabilities."""
    settings = {"max_new_tokens": 1, "do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    outputs = (workload.plain.network.generate(**model_inputs(workload, request), **settings) for request in requests)
    return [output.logits[0][0].softmax(-1).cpu() for output in outputs]


@torch.inference_mode()
def padded_batches(workload: Workload, batch_size: int) -> None:
    """Distinct prompts only, sorted by length, with logits for the last position alone."""
    model, prompts = workload.plain, sorted({tuple(ids) for ids in token_ids(workload)}, key=len)
    for start in range(0, len(prompts), batch_size):
        batch = {"input_ids": [list(ids) for ids in prompts[start : start + batch_size]]}
        inputs = model.tokenizer.pad(batch, padding_side="left", return_tensors="pt").to(model.network.device)
        model.network(**inputs, use_cache=False, logits_to_keep=1).logits.softmax(-1).cpu()


def lm_eval(workload: Workload, batch_size: int) -> None:
    """With its logits cache, so that a prompt's labels and its copies share one pass."""
    from lm_eval.models.huggingface import HFLM

    model = workload.plain
    scored = [
        (None, ids, model.tokenizer.encode(label, add_special_tokens=False)[:1])
        for ids, request in zip(token_ids(workload), workload.requests, strict=True)
        for label in request.labels
    ]
    harness = HFLM(model.network, tokenizer=model.tokenizer, batch_size=batch_size, logits_cache=True)
    harness._loglikelihood_tokens(scored, disable_tqdm=True)


def llama_server(gguf: Path) -> AbstractContextManager[str]:
    flags = ["--threads", str(torch.get_num_threads()), "--ctx-size", "2048"]
    # One slot serves sorted prompts best, and saving each prompt's cache to host memory would only cost time.
    return serving("llama-server", "--model", gguf, *flags, "--parallel", "1", "--cache-ram", "0")


def through_llama_server(workload: Workload, url: str) -> int:
    """Distinct prompts in sorted order, which is the best case for its prompt cache. Gives the tokens computed."""
    return sum(_post(url, ids)["timings"]["prompt_n"] for ids in sorted({tuple(ids) for ids in token_ids(workload)}))


def _post(url: str, ids: Sequence[int]) -> Any:
    body = json.dumps({"prompt": ids, "n_predict": 1, "n_probs": 20, "temperature": 0, "cache_prompt": True}).encode()
    request = urllib.request.Request(f"{url}/completion", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=120) as response:
        return json.load(response)
