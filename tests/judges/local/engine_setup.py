"""Tiny models of every family on the fast path, real requests for them, and plain transformers to compare with."""

import dataclasses
from functools import partial

import numpy as np
import PIL.Image
import torch
import transformers

from judgetests.judges.local import engine
from judgetests.judges.local.checkpoint import Checkpoint
from judgetests.judges.local.engine.model import AUTO_CLASSES
from judgetests.judges.local.options import Options
from tests.judges.local import tiny_models

# Shorter than the prompts, and than what they have in common.
WINDOW = {"sliding_window": 24}
MIXED = WINDOW | {"layer_types": ["sliding_attention", "full_attention"]}
QWEN_WINDOW = WINDOW | {"use_sliding_window": True, "max_window_layers": 1}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
LOCAL_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
FOUR_HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "hidden_size": 64}
GEMMA4 = WINDOW | {
    "num_hidden_layers": 4,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "num_kv_shared_layers": 2,
    "global_head_dim": 32,
    "hidden_size_per_layer_input": 8,
    "vocab_size_per_layer_input": 3000,
    "final_logit_softcapping": 3.0,
}
SCALED_BY_POSITION = {
    "rope_type": "yarn",
    "rope_theta": 1e4,
    "factor": 64.0,
    "original_max_position_embeddings": 32,
    "llama_4_scaling_beta": 0.5,
}
DECODERS = {
    "llama": FOUR_HEADS | {"logit_scale": 9.0, "final_logit_softcapping": 1.0},  # Keys that it ignores.
    "smollm3": {"no_rope_layers": [1, 0]},
    "granite": {"logits_scaling": 2.0, "embedding_multiplier": 3.0, "attention_multiplier": 0.2},
    "olmo2": {},
    "olmo3": MIXED,
    "glm4": {},
    "cohere": {"logit_scale": 0.5},
    "cohere2": MIXED | {"logit_scale": 0.5},
    "gpt_oss": MIXED | LOCAL_EXPERTS | FOUR_HEADS,
    "mistral": WINDOW,
    "ministral": MIXED,
    "ministral3": WINDOW | {"rope_parameters": SCALED_BY_POSITION},
    "mixtral": WINDOW | LOCAL_EXPERTS,
    "gemma": {"tie_word_embeddings": False},
    "gemma2": MIXED | FOUR_HEADS | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0},
    "gemma3_text": MIXED | {"query_pre_attn_scalar": 8, "final_logit_softcapping": 3.0},
    "gemma4_text": GEMMA4,
    "phi": {},
    "phi3": WINDOW,
    "qwen2": QWEN_WINDOW,
    "qwen3": QWEN_WINDOW,
    "qwen3_moe": EXPERTS | WINDOW | {"use_sliding_window": True},
}
DEEPSTACK = {"deepstack_visual_indexes": [0, 1]}
VISION = {
    "idefics3": tiny_models.smolvlm,
    "internvl": tiny_models.internvl,
    "qwen2_vl": partial(tiny_models.qwen_vl, model_type="qwen2_vl", text=QWEN_WINDOW, embed_dim=32),
    "qwen2_5_vl": partial(tiny_models.qwen_vl, text=QWEN_WINDOW),
    "qwen3_vl": partial(tiny_models.qwen_vl, model_type="qwen3_vl", text={"head_dim": 16}, **DEEPSTACK),
    "qwen3_vl_moe": partial(tiny_models.qwen_vl, model_type="qwen3_vl_moe", text=EXPERTS, **DEEPSTACK),
}
FAMILIES = {name: partial(tiny_models.causal, model_type=name, **keys) for name, keys in DECODERS.items()} | VISION
OPTIONS = Options(tiling=False)
GENERATE = {"readout": "generate", "max_new_tokens": 6}


def load(folder, device="cpu", dtype="float32", device_map=None):
    return engine.Model.load(Checkpoint.find(folder, None), device, dtype, device_map)


def untouched(model):
    """With the network as transformers loads it, and its simplest attention."""
    loader = getattr(transformers, AUTO_CLASSES[model.family])
    network = loader.from_pretrained(model.name, dtype=torch.float32, attn_implementation="eager")
    if model.family != "classifier":
        network.generation_config = model.network.generation_config
    return dataclasses.replace(model, network=network)


def cascade(workbench, model, items=2):
    """Real requests: one sample of each perturbation, on items that share a frame and differ in another's size."""
    noise = np.random.default_rng(0)
    for n in range(items + 1):
        pixels = noise.integers(256, size=(56, 56 + 28 * n, 3), dtype=np.uint8)
        PIL.Image.fromarray(pixels).save(workbench.path / f"{n}.png")
    rows = [
        {"id": n, "gold": 1, "reference": "It stops.", "candidate": f"It goes {n}", "frames": ["0.png", f"{n + 1}.png"]}
        for n in range(items)
    ]
    workbench.rows("items.jsonl", rows)
    images = {"images": "frames"} if model.family == "vision" else {}
    collector = workbench.collector(judge={"prompt": "default"}, dataset=images, perturbations="all", samples=1)
    return _requests(workbench, collector)


def asking(workbench, texts, **judge):
    workbench.rows("items.jsonl", [{"id": n, "gold": 1, "text": text} for n, text in enumerate(texts)])
    return _requests(workbench, workbench.collector(judge={"prompt": "{{ text }}"} | judge, perturbations=[]))


def _requests(workbench, collector):
    workbench.function("return 1")
    collector.collect(collector.perturbations)
    return [
        r.requests[0] for samples in collector.evidence_so_far().readings.values() for sample in samples for r in sample
    ]


def replies(model, requests, **options):
    answered = list(engine.answer(model, OPTIONS.model_copy(update=options), requests))
    assert sorted(index for index, _ in answered) == list(range(len(requests)))
    return [reply for _, reply in sorted(answered, key=lambda pair: pair[0])]


def probabilities(model, requests, **options):
    """Renormalised, since a random model's labels hold too little probability to differ by 1e-4."""
    logprobs = torch.tensor([list(reply.logprobs.values()) for reply in replies(model, requests, **options)])
    return logprobs.softmax(-1)


def one_pass_each(model, requests, **options):
    return probabilities(untouched(model), requests, share_prefixes=False, batch_tokens=1, **options)


def one_at_a_time(model, requests, **options):
    """For generated text, this is transformers' `generate` on each prompt."""
    return replies(untouched(model), requests, share_prefixes=False, batch_tokens=1, **options)
