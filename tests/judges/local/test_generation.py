"""Replies written on the fast path, against transformers' `generate` on each prompt."""

import dataclasses
import random

import pytest
import torch

from judgetests.judges.local.engine import budget
from judgetests.judges.local.engine.generate import Sampler, with_noise
from judgetests.judges.local.engine.shared import pages
from tests.judges.local import tiny_models
from tests.judges.local.engine_setup import FAMILIES, GENERATE, asking, cascade, load, one_at_a_time, replies

pytestmark = pytest.mark.models


def under_rubrics(count, seed):
    """Three rubrics, items of very different lengths, and some prompts many times over."""
    noise, words = (
        random.Random(seed),
        ["the", "car", "stops", "at", "a", "red", "light", "and", "turns", "left", "past", "one", "cyclist"],
    )
    rubrics = [" ".join(noise.choices(words, k=length)) for length in (5, 40, 90)]
    texts = [
        f"{noise.choice(rubrics)}. {' '.join(noise.choices(words, k=noise.choice([1, 9, 150])))}" for _ in range(count)
    ]
    return texts + texts[:1] * 9


def passes_of(model):
    tokens = []
    model.decoder.layers[0].input_layernorm.register_forward_hook(lambda _, __, out: tokens.append(out.shape[-2]))
    return tokens


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_and_sampled_text_is_that_of_plain_generate(workbench, folders, monkeypatch, family):
    model = load(folders(family))
    requests = cascade(workbench, model)
    expected = one_at_a_time(model, requests, **GENERATE)
    assert {bool(request.temperature) for request in requests} == {True, False}
    assert len({reply.text for reply in expected}) > 2
    assert replies(model, requests, **GENERATE) == expected
    monkeypatch.setattr(pages, "TOKENS_A_PAGE", 4)
    assert replies(model, requests, batch_tokens=11, **GENERATE) == expected


@pytest.mark.parametrize("family", ["llama", "gemma2", "gpt_oss"])
@pytest.mark.parametrize("limits", [{}, {"rows": 5, "tokens": 70}, {"cache_bytes": 300_000}, {"cache_bytes": 1}])
def test_rows_that_come_and_go_leave_the_others_undisturbed(workbench, folders, monkeypatch, family, limits):
    model = load(folders(family))
    model.network.generation_config.eos_token_id = list(range(0, len(model.tokenizer), 12))
    requests = [
        dataclasses.replace(request, temperature=float(n % 3 > 0), sample=n)
        for n, request in enumerate(asking(workbench, under_rubrics(30, seed=len(family))))
    ]
    writing = {"readout": "generate", "max_new_tokens": 30}  # Past the sliding windows.
    expected = one_at_a_time(model, requests, **writing)
    assert len({len(reply.text) for reply in expected}) > 10
    assert {reply.cut_off for reply in expected} == {True, False}
    monkeypatch.setattr(pages, "TOKENS_A_PAGE", 8)
    monkeypatch.setitem(budget.USUAL, "cpu", dataclasses.replace(budget.USUAL["cpu"], **limits))
    assert replies(model, requests, **writing) == expected


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [("gpt2", {}), ("mamba", {}), ("rwkv", {}), ("xlstm", {"num_heads": 2, "hidden_size": 128})],
)
def test_padding_changes_no_reply_on_the_plain_path(workbench, tmp_path, model_type, settings):
    model = load(tiny_models.causal(tmp_path, model_type, **settings))
    requests = asking(workbench, [" car stops" * n for n in (1, 5, 9, 30)])
    assert replies(model, requests, **GENERATE) == one_at_a_time(model, requests, **GENERATE)


def test_a_long_reply_does_not_hold_up_the_rows_that_wait(workbench, folders, monkeypatch):
    model = load(folders("llama"))
    requests = asking(workbench, [f"Case {n}" for n in range(64)])
    requests = [dataclasses.replace(request, temperature=1.0, sample=n) for n, request in enumerate(requests)]
    model.network.generation_config.eos_token_id = list(range(0, len(model.tokenizer), 10))
    monkeypatch.setitem(budget.USUAL, "cpu", dataclasses.replace(budget.USUAL["cpu"], rows=8))
    rows_a_step = []
    model.network.lm_head.register_forward_hook(lambda _, __, logits: rows_a_step.append(len(logits)))
    replies(model, requests, readout="generate", max_new_tokens=100)
    # In fixed groups, the longest of 8 such replies is 2.7 times their mean, so 3 of the 8 rows would be at work.
    assert max(rows_a_step) == 8
    assert sum(rows_a_step) / len(rows_a_step) > 5


def test_a_rubric_is_held_once(workbench, folders, monkeypatch):
    model, capacities, make = load(folders("llama")), [], pages.PagedCache.__init__
    requests = asking(workbench, [f"{'The car stops. ' * 200}Case {n}" for n in range(20)])
    monkeypatch.setattr(
        pages.PagedCache, "__init__", lambda *given: make(*given) or capacities.append(given[0]._capacity)
    )
    tokens = passes_of(model)
    replies(model, requests, **GENERATE)
    assert capacities == [20]
    assert 800 < sum(tokens) < 1600


def test_the_real_smollm_writes_what_plain_generate_does(workbench):
    model = load(tiny_models.SMOLLM)
    requests = asking(
        workbench, [f"Explain in one sentence why a car {verb} at a junction." for verb in ("stops", "turns")]
    )
    writing = {"readout": "generate", "max_new_tokens": 24}
    assert replies(model, requests, **writing) == one_at_a_time(model, requests, **writing)


def test_sampling_follows_the_tempered_distribution(workbench):
    (request,) = asking(workbench, ["Why?"])
    samplers = [Sampler(dataclasses.replace(request, temperature=2.0, sample=seed)) for seed in range(4000)]
    tokens = with_noise(samplers, torch.tensor([1.0, 4.0, 25.0]).log().repeat(4000, 1)).argmax(-1)
    assert (tokens.bincount() / 4000).tolist() == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=0.025)
