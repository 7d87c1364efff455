"""The fast path against one plain forward pass for each prompt."""

import random
from functools import partial

import numpy as np
import PIL.Image
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from judgetests.judges.local import engine
from judgetests.judges.local.checkpoint import Checkpoint
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.shared import readouts, waves
from judgetests.judges.local.engine.shared.tree import Branch, Tree
from judgetests.judges.local.options import Options
from tests.judges import tiny_models
from tests.project import ITEMS

pytestmark = pytest.mark.models

FAMILIES = {
    "llama": partial(tiny_models.causal, model_type="llama"),
    "qwen2": tiny_models.causal,
    "qwen3": partial(tiny_models.causal, model_type="qwen3"),
    "smolvlm": tiny_models.smolvlm,
    "qwen2.5-vl": tiny_models.qwen_vl,
    "internvl": tiny_models.internvl,
}
OPTIONS = Options(tiling=False)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    made = {}

    def folder(family):
        if family not in made:
            made[family] = FAMILIES[family](tmp_path_factory.mktemp("model"))
        return made[family]

    return folder


def load(folder, device="cpu", dtype="float32", device_map=None):
    return engine.Model.load(Checkpoint.find(folder, None), device, dtype, device_map)


def cascade(workbench, model, items=2):
    """Real requests: one sample of each perturbation, on items that share a frame and differ in another's size."""
    noise = np.random.default_rng(0)
    for n in range(items + 1):
        PIL.Image.fromarray(noise.integers(256, size=(56, 56 + 28 * n, 3), dtype=np.uint8)).save(
            workbench.path / f"{n}.png"
        )
    rows = [
        {"id": n, "gold": 1, "reference": "It stops.", "candidate": f"It goes {n}", "frames": ["0.png", f"{n + 1}.png"]}
        for n in range(items)
    ]
    workbench.rows("items.jsonl", rows)
    images = {"images": "frames"} if model.family == "vision" else {}
    collector = workbench.collector(judge={"prompt": "default"}, dataset=images, perturbations="all", samples=1)
    workbench.function("return 1")
    collector.collect(collector.perturbations)
    return [r.requests[0] for samples in collector.so_far().readings.values() for sample in samples for r in sample]


def replies(model, requests, **options):
    answered = dict(engine.answer(model, OPTIONS.model_copy(update=options), requests))
    return [answered[index] for index in range(len(requests))]


def probabilities(model, requests, **options):
    """Renormalised, since a random model's labels hold too little probability to differ by 1e-4."""
    logprobs = torch.tensor([list(reply.logprobs.values()) for reply in replies(model, requests, **options)])
    return logprobs.softmax(-1)


def one_pass_each(model, requests, **options):
    return probabilities(model, requests, share_prefixes=False, batch_tokens=1, **options)


@given(st.lists(st.lists(st.integers(-2, 300), min_size=1, max_size=5).map(tuple), min_size=1, max_size=12))
def test_the_tree_has_each_prefix_once_and_each_node_sees_just_its_own(sequences):
    tree = Tree.of([Branch(np.array(tokens), np.arange(len(tokens))[None]) for tokens in sequences])
    assert len(tree) == len({tokens[: end + 1] for tokens in sequences for end in range(len(tokens))})
    for tokens, last in zip(sequences, tree.reads, strict=True):
        (path,) = tree.sees(last, np.arange(len(tree)))
        assert (tuple(tree.tokens[path]), tree.positions[0, path].tolist()) == (tokens, list(range(len(tokens))))


@pytest.mark.parametrize("family", FAMILIES)
def test_probabilities_are_exact_for_any_budget_and_order(workbench, folders, family):
    model = load(folders(family))
    requests = cascade(workbench, model)
    assert readouts.is_exact(model, OPTIONS)
    expected = one_pass_each(model, requests)
    assert (expected[0] - expected[1]).abs().max() > 1e-3  # Or a mix-up of prompts would go unseen.
    order = random.Random(0).sample(range(len(requests)), len(requests))
    for budget in (7, 100, 5000):
        ours = probabilities(model, requests, batch_tokens=budget)
        assert (ours - expected).abs().max() < 1e-4
        assert torch.equal(probabilities(model, [requests[index] for index in order], batch_tokens=budget), ours[order])


@pytest.mark.parametrize(("family", "options"), [("smolvlm", {"image_size": 100}), ("internvl", {})])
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
    model = load(folders("qwen2.5-vl"))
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


@pytest.mark.parametrize("family", FAMILIES)
def test_generation_is_the_same_as_without_sharing(workbench, folders, family):
    model = load(folders(family))
    requests, generating = cascade(workbench, model), {"readout": "generate", "max_new_tokens": 4}
    expected = replies(model, requests, share_prefixes=False, batch_tokens=1, **generating)
    assert len({reply.text for reply in expected}) > 2
    assert (
        replies(model, requests, **generating) == replies(model, requests, batch_tokens=130, **generating) == expected
    )


def test_rows_that_stop_early_leave_the_others_undisturbed(workbench, folders):
    model = load(folders("qwen2"))
    requests, generating = cascade(workbench, model), {"readout": "generate", "max_new_tokens": 6}
    model.network.generation_config.eos_token_id = list(range(0, len(model.tokenizer), 3))
    expected = replies(model, requests, share_prefixes=False, **generating)
    assert len({len(model.tokenizer.encode(reply.text)) for reply in expected}) > 2
    assert replies(model, requests, **generating) == expected


def test_each_frame_and_each_distinct_token_is_computed_once(workbench, folders, monkeypatch):
    model = load(folders("qwen2.5-vl"))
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


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("qwen2", {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 0}),
        ("mistral", {}),
        ("mamba", {}),
    ],
)
def test_other_architectures_take_the_plain_path(workbench, tmp_path, model_type, settings):
    model = load(tiny_models.causal(tmp_path, model_type, **settings))
    requests = cascade(workbench, model)[:3]
    assert not readouts.is_exact(model, OPTIONS)
    assert (probabilities(model, requests) - one_pass_each(model, requests)).abs().max() < 1e-4


@pytest.mark.parametrize("share_prefixes", [True, False])
def test_batches_halve_when_memory_runs_out(workbench, folders, share_prefixes):
    model = load(folders("llama"))
    requests = cascade(workbench, model)
    expected, room = probabilities(model, requests), 400

    def refuse_large(module, inputs):
        if inputs[0].shape[:2].numel() > room:
            raise torch.OutOfMemoryError

    model.network.get_decoder().layers[0].mlp.register_forward_pre_hook(refuse_large)
    assert (probabilities(model, requests, share_prefixes=share_prefixes) - expected).abs().max() < 1e-4
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        probabilities(model, requests, share_prefixes=share_prefixes)


def test_label_logits_are_float32_in_a_bfloat16_model(folders):
    model = load(folders("llama"), dtype="bfloat16")
    hidden = torch.randn(2, 32).bfloat16()
    expected = hidden.double() @ model.network.get_output_embeddings().weight.double().T
    assert (model.logits(hidden) - expected).abs().max() < 1e-5


def test_temperature_samples_cost_no_pass(workbench, folders):
    workbench.rows("items.jsonl", ITEMS)
    judge = {"kind": "transformers", "model": folders("llama"), "prompt": "{{ id }}"}
    collector = workbench.collector(judge=judge, perturbations=["temperature"])
    assert len(set(collector.collect(collector.perturbations).seen.readings["temperature"].ravel())) > 1
    assert collector.take_work().computed == len(ITEMS)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("dtype", "device_map", "tolerance"), [("float32", None, 2e-3), ("bfloat16", "auto", 0.15)])
def test_cuda_agrees_with_cpu(workbench, folders, family, dtype, device_map, tolerance):
    model = load(folders(family), "cuda", dtype, device_map)
    requests = cascade(workbench, model)
    expected = one_pass_each(load(folders(family)), requests)
    for share_prefixes in (True, False):
        assert (probabilities(model, requests, share_prefixes=share_prefixes) - expected).abs().max() < tolerance
    assert len(replies(model, requests, readout="generate", max_new_tokens=3)) == len(requests)
