"""The fast path against one plain forward pass for each prompt."""

import dataclasses
import random

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from judgetests.judges.local import engine
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.shared import families, waves
from judgetests.judges.local.engine.shared.tree import Branch, Tree
from judgetests.judges.local.options import Options
from tests.judges.local import tiny_models
from tests.judges.local.engine_setup import (
    DECODERS,
    FAMILIES,
    GEMMA4,
    GENERATE,
    MIXED,
    VISION,
    WINDOW,
    asking,
    cascade,
    load,
    one_at_a_time,
    one_pass_each,
    probabilities,
    replies,
    untouched,
)
from tests.project import ITEMS

pytestmark = pytest.mark.models

TEXTS = [f"{'Does the car stop at the red light? ' * 5}{n} cars wait." for n in range(10)]
AROUND_A_DECODER = {
    "gemma3": (MIXED | {"final_logit_softcapping": 3.0}, {"image_size": 32, "patch_size": 2}),
    "gemma4": (GEMMA4, {}),
    "mistral3": (WINDOW | {"model_type": "mistral"}, {"model_type": "pixtral"}),
}


@given(st.lists(st.lists(st.integers(-2, 300), min_size=1, max_size=5).map(tuple), min_size=1, max_size=12))
def test_the_tree_has_each_prefix_once_and_each_node_sees_just_its_own(sequences):
    tree = Tree.from_branches([Branch(np.array(tokens), np.arange(len(tokens))[None]) for tokens in sequences])
    assert len(tree) == len({tokens[: end + 1] for tokens in sequences for end in range(len(tokens))})
    for tokens, last in zip(sequences, tree.reads, strict=True):
        (path,) = tree.sees(last, np.arange(len(tree)))
        assert tree.depths[path].tolist() == list(range(len(tokens)))
        assert (tuple(tree.tokens[path]), tree.positions[0, path].tolist()) == (tokens, list(range(len(tokens))))


@pytest.mark.parametrize("family", FAMILIES)
def test_probabilities_are_exact_for_any_budget_and_order(workbench, folders, family):
    model = load(folders(family))
    requests = cascade(workbench, model)
    assert families.covers(model, images=model.family == "vision")
    expected = one_pass_each(model, requests)
    assert (expected[0] - expected[1]).abs().max() > 1e-3  # Or a mix-up of prompts would go unseen.
    assert (probabilities(model, requests, share_prefixes=False) - expected).abs().max() < 1e-4
    order = random.Random(0).sample(range(len(requests)), len(requests))
    probabilities(model, requests, batch_tokens=20)  # Packs the weights, which some processor may round otherwise.
    for budget in (7, 100, 5000):
        ours = probabilities(model, requests, batch_tokens=budget)
        assert (ours - expected).abs().max() < 1e-4
        assert torch.equal(probabilities(model, [requests[index] for index in order], batch_tokens=budget), ours[order])


@pytest.mark.parametrize(("family", "options"), [("idefics3", {"image_size": 100}), ("internvl", {})])
def test_tiled_images_are_exact_too(workbench, folders, family, options):
    model = load(folders(family))
    requests = cascade(workbench, model)[:2]
    tiled, whole = (probabilities(model, requests, tiling=tiling, **options) for tiling in (True, False))
    assert (
        (tiled - one_pass_each(model, requests, tiling=True, **options)).abs().max()
        < 1e-4
        < (tiled - whole).abs().max()
    )


def test_image_size_shrinks_what_the_model_sees(workbench, folders):
    model = load(folders("qwen2_5_vl"))
    image = cascade(workbench, model)[1].images[1]
    sizes = [
        Encoder(model, Options(image_size=size)).processed("<|image_pad|>", [image], add_special_tokens=False)
        for size in (None, 84)
    ]
    assert [inputs["image_grid_thw"].tolist() for inputs in sizes] == [[[1, 4, 8]], [[1, 4, 6]]]


def test_the_real_smollm_is_exact(workbench):
    model = load(tiny_models.SMOLLM)
    requests = cascade(workbench, model, items=1)
    assert (probabilities(model, requests) - one_pass_each(model, requests)).abs().max() < 1e-4


def test_each_frame_and_each_distinct_token_is_computed_once(workbench, folders, monkeypatch):
    model = load(folders("qwen2_5_vl"))
    requests = cascade(workbench, model)
    expected = probabilities(model, requests)
    frames, tokens, parts = [], [], model.network.base_model
    parts.visual.register_forward_hook(lambda *_: frames.append(1))
    parts.language_model.layers[0].input_layernorm.register_forward_hook(
        lambda _, __, out: tokens.append(out.shape[-2])
    )
    probabilities(model, requests)
    assert len(frames) == 3
    once = sum(tokens)
    probabilities(model, requests * 3, batch_tokens=50)
    assert sum(tokens) == 2 * once > 0
    monkeypatch.setattr(waves, "MOST_FRAMES", 1)
    assert (probabilities(model, requests) - expected).abs().max() < 1e-4
    assert len(frames) == 3 * 3


def test_every_family_on_the_list_is_tested(folders):
    around = {"smolvlm", *AROUND_A_DECODER}  # SmolVLM2 is Idefics3 by another name.
    assert {*VISION, *around} == families.SHARE_THEIR_IMAGES | families.WITHOUT_IMAGES
    assert {*DECODERS, *(f"{name}_text" for name in VISION if "qwen" in name)} == families.DECODERS


@pytest.mark.parametrize("model_type", AROUND_A_DECODER)
def test_these_vision_models_take_the_fast_path_for_text_alone(workbench, tmp_path, model_type):
    text, tower = AROUND_A_DECODER[model_type]
    folder = tiny_models.around_a_decoder(tmp_path, model_type, text, vision_config=tiny_models.TOWER | tower)
    words = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForImageTextToText.from_pretrained(folder)
    model = engine.Model(folder, "vision", network, words, words, words.pad_token_id)
    requests = asking(workbench, TEXTS)
    assert families.covers(model, images=False)
    assert not families.covers(model, images=True)
    assert (probabilities(model, requests) - one_pass_each(model, requests)).abs().max() < 1e-4
    assert replies(model, requests, **GENERATE) == one_at_a_time(model, requests, **GENERATE)


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("mamba", {}),
        ("gpt2", {}),
        ("llama4_text", {"attention_chunk_size": 8, "intermediate_size_mlp": 16, "num_local_experts": 2}),
        ("gemma3_text", {"use_bidirectional_attention": True}),
    ],
)
def test_other_architectures_take_the_plain_path(workbench, tmp_path, model_type, settings):
    model = load(tiny_models.causal(tmp_path, model_type, **settings))
    requests = cascade(workbench, model)[:3]
    assert not families.covers(model, images=False)
    assert (probabilities(model, requests) - one_pass_each(model, requests)).abs().max() < 1e-4


@pytest.mark.parametrize("share_prefixes", [True, False])
def test_a_long_prompt_does_not_rescale_the_positions_of_short_ones(workbench, tmp_path, share_prefixes):
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [9.0] * 8}
    model = load(tiny_models.causal(tmp_path, "phi3", rope_parameters=rope, original_max_position_embeddings=60))
    requests = asking(workbench, [" car" * n for n in (1, 9, *range(30, 60, 4), 90)])
    lengths = [*map(len, Encoder(model, Options()).unexpanded(requests))]
    assert min(lengths) < 30 < 90 < max(lengths)
    assert any(length < 60 < length + 6 for length in lengths)  # Its reply crosses the line.
    ours = probabilities(model, requests, share_prefixes=share_prefixes)
    assert (ours - one_pass_each(model, requests)).abs().max() < 1e-4
    texts = replies(model, requests, share_prefixes=share_prefixes, **GENERATE)
    assert texts == one_at_a_time(model, requests, **GENERATE)


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [("llama", {}), ("qwen3", {"pad_token_id": 0}), ("gemma2", MIXED), ("mistral", WINDOW | {"pad_token_id": 2})],
)
@pytest.mark.parametrize("template", [None, "{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}"])
def test_reward_models_are_exact_and_read_a_question_once(workbench, tmp_path, model_type, settings, template):
    model = load(tiny_models.reward(tmp_path, model_type, **settings))
    model.tokenizer.chat_template = template
    requests = [
        dataclasses.replace(request, texts={"text_pair": answer})
        for request in asking(workbench, TEXTS[:3])
        for answer in ("It stops.", "It turns left at the light.")
    ]
    network, encoder = untouched(model).network, Encoder(model, Options())
    prompts = [model.tokenizer(*encoder.texts(request), return_tensors="pt").input_ids for request in requests]
    expected = [network(prompt).logits.item() for prompt in prompts]
    tokens = []
    model.decoder.layers[0].input_layernorm.register_forward_hook(lambda _, __, out: tokens.append(out.shape[-2]))
    assert [reply.verdict for reply in replies(model, requests, logit="raw")] == pytest.approx(expected, abs=1e-4)
    assert len({round(value, 2) for value in expected}) > 2
    assert sum(tokens) < 0.6 * sum(prompt.numel() for prompt in prompts)


def test_label_logits_are_float32_in_a_bfloat16_model(folders):
    model = load(folders("llama"), dtype="bfloat16")
    hidden = torch.randn(2, 64).bfloat16()
    expected = hidden.double() @ model.network.get_output_embeddings().weight.double().T
    assert (model.logits(hidden) - expected).abs().max() < 1e-5


def test_temperature_samples_cost_no_pass(workbench, folders):
    workbench.rows("items.jsonl", ITEMS)
    judge = {"kind": "transformers", "model": folders("llama"), "prompt": "{{ id }}"}
    collector = workbench.collector(judge=judge, perturbations=["temperature"])
    assert len(set(collector.collect(collector.perturbations).seen.readings["temperature"].ravel())) > 1
    assert collector.take_work().computed == len(ITEMS)
