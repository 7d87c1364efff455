"""Caps on scores and sinks, which torch's SDPA lacks, and which the plain path must keep."""

import pytest
import transformers

from benchmarks.random_models import save, tokenizer
from tests.judges.local import tiny_models
from tests.judges.local.engine_setup import GENERATE, asking, load, one_at_a_time, one_pass_each, probabilities, replies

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
