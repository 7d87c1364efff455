"""The GPU's attention kernel and cache. With no GPU they run in Triton's interpreter, without CUDA graphs."""

import dataclasses
import os
import random

import pytest
import torch

from judgetests.judges.local.engine.shared import fused
from judgetests.judges.local.engine.shared.decoder import Layer
from tests.judges.local.engine_setup import (
    FAMILIES,
    GENERATE,
    asking,
    load,
    one_at_a_time,
    one_pass_each,
    probabilities,
    replies,
)

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu" and not os.environ.get("TRITON_INTERPRET"):  # It must be set before anything imports Triton.
    pytest.skip("needs a GPU, or `make kernel`", allow_module_level=True)
kernel = pytest.importorskip("judgetests.judges.local.engine.shared.kernel")
pytestmark = [pytest.mark.models, *([pytest.mark.cuda] if DEVICE == "cuda" else [])]
WORDS = ["the", "car", "stops", "at", "a", "red", "light", "and", "turns", "left", "past", "one", "cyclist"]


@pytest.fixture(autouse=True)
def _on_the_kernel(monkeypatch):
    if DEVICE == "cpu":
        monkeypatch.setattr(fused, "applies_to", lambda model: True)


def branching(workbench, count):
    noise = random.Random(0)
    starts = [" ".join(noise.choices(WORDS, k=30)) for _ in range(2)]
    endings = (" ".join(noise.choices(WORDS, k=noise.randint(1, 40))) for _ in range(count))
    return asking(workbench, [f"{noise.choice(starts)} {ending}" for ending in endings])


@pytest.mark.parametrize("family", FAMILIES if DEVICE == "cuda" else ["llama", "gemma2", "gpt_oss", "qwen2_5_vl"])
def test_prompts_and_replies_that_come_and_go_agree_with_plain_transformers(workbench, folders, family):
    plain, model = load(folders(family)), load(folders(family), DEVICE)
    assert fused.applies_to(model)
    requests = branching(workbench, 8 if DEVICE == "cuda" else 3)
    expected = one_pass_each(plain, requests)
    for batch_tokens in (70, None):
        assert (probabilities(model, requests, batch_tokens=batch_tokens) - expected).abs().max() < 1e-4
    for one in (plain, model):
        one.network.generation_config.eos_token_id = list(range(0, len(model.tokenizer), 6))
    long = GENERATE | {"max_new_tokens": 12 if DEVICE == "cuda" else 4}
    assert replies(model, requests, **long) == one_at_a_time(plain, requests, **long)


def test_the_trial_run_that_decides_on_the_kernel_passes():
    assert fused._failure_on(torch.device(DEVICE), torch.float32) is None


def test_slots_are_used_again_when_few_rows_fit(workbench, folders, monkeypatch):
    from judgetests.judges.local.engine import budget

    plain, model, requests = load(folders("llama")), load(folders("llama"), DEVICE), branching(workbench, 7)
    for one in (plain, model):
        one.network.generation_config.eos_token_id = list(range(0, len(model.tokenizer), 3))
    expected, usual = one_at_a_time(plain, requests, **GENERATE), budget.Budget.for_model
    for tight in ({"rows": 3}, {"cache_bytes": 1}, {"cache_bytes": 90_000}):
        monkeypatch.setattr(budget.Budget, "for_model", lambda *given, t=tight: dataclasses.replace(usual(*given), **t))
        assert replies(model, requests, **GENERATE) == expected


@pytest.mark.parametrize("dtype", [torch.float32, *([torch.bfloat16, torch.float16] if DEVICE == "cuda" else [])])
@pytest.mark.parametrize(("heads", "key_heads", "width"), [(28, 4, 128), (2, 2, 96), (8, 4, 256), (8, 1, 512)])
def test_real_widths_agree_with_float64(dtype, heads, key_heads, width):
    torch.manual_seed(0)
    query, known = torch.randn(heads, 70, width).to(dtype), torch.randn(2, key_heads, 100, width).to(dtype)
    keys, values = known.double().repeat_interleave(heads // key_heads, 1)
    hidden = torch.arange(100) > torch.arange(30, 100)[:, None]
    scores = (query.double() @ keys.mT * width**-0.5).masked_fill(hidden, -torch.inf)
    expected, layer = (scores.softmax(-1) @ values).transpose(0, 1), Layer(0, width**-0.5, None, None, None)
    slots, zeros = torch.arange(100, device=DEVICE).int(), torch.zeros(70, dtype=torch.long, device=DEVICE)
    as_a_tree = kernel.KeyLists(64, slots, zeros[:2], zeros[:2] + 100, slots * 0 + 100, slots)
    as_rows = kernel.KeyLists(1, slots, zeros[: 70 if DEVICE == "cuda" else 2], slots[30:].long() + 1)
    for lists in (as_a_tree, dataclasses.replace(as_rows, counts=as_rows.counts[: len(as_rows.starts)])):
        count = min(70, len(lists.counts) * lists.queries_a_block)
        ours = kernel.attend(layer, query.to(DEVICE), known.to(DEVICE), lists)[:count].cpu()
        assert (ours - expected[:count]).norm() / expected[:count].norm() < (1e-5 if dtype == torch.float32 else 1e-2)
