"""Adapters that change the output layer, against PEFT's own model in float32."""

import peft
import pytest
import torch
import transformers

from tests.judges.local import tiny_models
from tests.judges.local.test_local import chat, replies

pytestmark = pytest.mark.models

ADAPTERS = {
    "lora": lambda: peft.LoraConfig(target_modules=["lm_head"]),
    "lora by pattern": lambda: peft.LoraConfig(target_modules=".*_head"),
    "dora": lambda: peft.LoraConfig(target_modules=["lm_head"], use_dora=True),
    "loha": lambda: peft.LoHaConfig(target_modules=["lm_head"]),
    "ia3": lambda: peft.IA3Config(target_modules=["lm_head"], feedforward_modules=[]),
    "saved whole": lambda: peft.LoraConfig(target_modules=["k_proj"], modules_to_save=["lm_head"]),
}


def adapted(folder, config, to):
    tuned = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(folder), config)
    torch.manual_seed(1)
    for name, weight in tuned.named_parameters():
        if weight.requires_grad and "lm_head" in name:
            weight.data += 0.3 * torch.randn_like(weight)
    tuned.save_pretrained(to, save_embedding_layers=False)
    return tuned.eval()


@pytest.mark.parametrize(
    ("adapter", "dtype", "share_prefixes"),
    [*((name, "bfloat16", True) for name in ADAPTERS), ("lora", "bfloat16", False), ("lora", "float16", True)],
)
def test_an_adapter_on_the_head_counts_in_16_bits(workbench, tmp_path, adapter, dtype, share_prefixes):
    folder = tiny_models.causal(tmp_path, "llama")
    tuned, tokenizer = adapted(folder, ADAPTERS[adapter](), "tuned"), transformers.AutoTokenizer.from_pretrained(folder)

    def logprobs(model):
        every = model(torch.tensor([chat(tokenizer, "Why?")])).logits[0, -1].log_softmax(-1)
        return {n: every[tokenizer.encode(n) + tokenizer.encode(f" {n}")].logsumexp(0).item() for n in "12345"}

    (reply,) = replies(workbench, folder, ["Why?"], adapter="./tuned", dtype=dtype, share_prefixes=share_prefixes)
    assert reply.logprobs == pytest.approx(logprobs(tuned), abs=0.15)
    assert reply.logprobs != pytest.approx(logprobs(transformers.AutoModelForCausalLM.from_pretrained(folder)), abs=0.3)
