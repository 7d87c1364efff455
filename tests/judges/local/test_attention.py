"""Caps on scores and sinks, which torch's SDPA lacks, and which the plain path must keep."""

import json

import pytest
import transformers

from benchmarks.random_models import save, tokenizer
from judgetests.judges.local import corrections, judge
from judgetests.judges.local.checkpoint import Checkpoint
from tests.judges.local import tiny_models
from tests.judges.local.engine_setup import GENERATE, asking, load, one_at_a_time, one_pass_each, probabilities, replies
from tests.project import ITEMS

pytestmark = pytest.mark.models

CAPPED = {"attn_logit_softcapping": 0.5}
TEXTS = ["Does the car stop?", "Two cyclists wait at the red light. Does the car stop for them?"]


def t5gemma(folder):
    words = tokenizer()
    half = tiny_models.decoder_settings(words) | CAPPED
    config = transformers.T5GemmaConfig(encoder=dict(half), decoder=dict(half), vocab_size=len(words))
    config.initializer_range, config.decoder_start_token_id = 0.2, 1
    return save(folder, transformers.AutoModelForSeq2SeqLM, config, words)


@pytest.mark.parametrize(
    ("family", "make"),
    [
        ("Gemma2", lambda folder: tiny_models.causal(folder, "gemma2", **CAPPED)),
        ("VaultGemma", lambda folder: tiny_models.causal(folder, "vaultgemma", **CAPPED)),
        ("T5Gemma", t5gemma),
        ("GptOss", lambda folder: tiny_models.causal(folder, "gpt_oss", num_local_experts=4)),
    ],
)
def test_they_are_kept_even_where_transformers_offers_sdpa(workbench, tmp_path, monkeypatch, family, make):
    folder = make(tmp_path)
    monkeypatch.setattr(getattr(transformers, f"{family}PreTrainedModel"), "_supports_sdpa", True)
    model, requests = load(folder), asking(workbench, TEXTS)
    assert (probabilities(model, requests, share_prefixes=False) - one_pass_each(model, requests)).abs().max() < 1e-4
    assert replies(model, requests, share_prefixes=False, **GENERATE) == one_at_a_time(model, requests, **GENERATE)


@pytest.mark.parametrize("family", ["llama", "gemma3_text"])
def test_other_models_keep_sdpa(folders, family):
    assert load(folders(family)).network.config._attn_implementation == "sdpa"


@pytest.mark.parametrize(
    ("config", "version", "was_wrong"),
    [
        ({"model_type": "gemma2", "attn_logit_softcapping": 50.0}, "5.17.0", True),
        ({"model_type": "vaultgemma", "attn_logit_softcapping": 50.0}, "5.20.2", True),
        ({"model_type": "paligemma", "text_config": {"model_type": "gemma2"}}, "5.17.0", True),
        ({"model_type": "t5gemma", "decoder": {"model_type": "t5_gemma_module"}}, "5.18.0.dev0", True),
        ({"model_type": "gemma2", "attn_logit_softcapping": 50.0}, "5.21.0", False),
        ({"model_type": "gemma2", "attn_logit_softcapping": 50.0}, "6.0.0", False),
        ({"model_type": "gemma2", "attn_logit_softcapping": None}, "5.17.0", False),
        ({"model_type": "llama"}, "5.17.0", False),
    ],
)
def test_which_replies_lost_their_cap(tmp_path, config, version, was_wrong):
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert bool(corrections.of_attention(Checkpoint.find(str(tmp_path), None), version)) == was_wrong


@pytest.mark.parametrize(("version", "asked_again"), [("5.17.0", len(ITEMS)), ("5.21.0", 0)])
def test_only_replies_that_lost_their_cap_are_asked_again(workbench, folders, monkeypatch, version, asked_again):
    def computed():
        collector = workbench.collector(
            judge={"kind": "transformers", "model": folders("gemma2"), "prompt": "{{ id }}"}
        )
        collector.collect([])
        return collector.take_work().computed

    monkeypatch.setattr(judge, "library_versions", lambda: {"torch": "2.11.0", "transformers": version})
    with monkeypatch.context() as before_the_correction:
        before_the_correction.setattr(corrections, "of_attention", lambda *_: [])
        assert computed() == len(ITEMS)
    assert computed() == asked_again
