"""Architectures whose real weights are too large for a test, with a few random ones. Nothing here downloads."""

import json
from itertools import pairwise

import torch
import transformers

from benchmarks import random_models
from benchmarks.random_models import save, tokenizer

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
}
TOWER = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "initializer_range": 0.2,
}


def causal(folder, model_type="qwen2", seed=0, **settings):
    words = tokenizer()
    config = transformers.AutoConfig.for_model(model_type, **decoder_settings(words) | settings)
    return save(folder, transformers.AutoModelForCausalLM, config, words, seed)


def decoder_settings(words):
    ids = {"pad_token_id": words.pad_token_id, "bos_token_id": 1, "eos_token_id": words.eos_token_id}
    return SIZES | ids | {"vocab_size": len(words), "head_dim": 16}


def around_a_decoder(folder, model_type, text, **settings):
    """A vision model, to be asked about text alone."""
    words = tokenizer()
    config = transformers.AutoConfig.for_model(
        model_type, text_config=decoder_settings(words) | text, initializer_range=0.2, **settings
    )
    return save(folder, transformers.AutoModelForImageTextToText, config, words)


def reciting(folder, template, script, special=()):
    """A model that follows each token of `script` with the next, whatever came before. It is otherwise random."""
    words = tokenizer()
    words.chat_template = template
    words.add_tokens(list(special), special_tokens=True)
    words.add_tokens([piece for piece in script if len(words.encode(piece)) > 1])
    config = transformers.LlamaConfig(vocab_size=len(words), eos_token_id=words.eos_token_id, **SIZES)
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    for axis, ((before,), (after,)) in enumerate(pairwise(map(words.encode, script))):
        model.model.embed_tokens.weight[before, axis] = 1000
        model.lm_head.weight[after, axis] = 4
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def reward(folder, model_type="llama", **settings):
    """A decoder with one output and no pad token in its config, as many reward models are."""
    words = tokenizer()
    usual = decoder_settings(words) | {"num_labels": 1, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(model_type, **usual | settings)
    return save(folder, transformers.AutoModelForSequenceClassification, config, words)


def deberta(folder, classes):
    """Lingo-Judge's architecture."""
    words = tokenizer(cls_token="[CLS]")
    words.chat_template = None
    config = transformers.DebertaV2Config(vocab_size=len(words), id2label=dict(enumerate(classes)), **SIZES)
    return save(folder, transformers.AutoModelForSequenceClassification, config, words)


def qwen_vl(folder, model_type="qwen2_5_vl", text=None, **vision):
    tower = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "initializer_range": 0.2}
    return random_models.qwen_vl(folder, SIZES | (text or {}), tower | vision, model_type=model_type)


def smolvlm(folder):
    words = tokenizer("<image>")
    images = transformers.Idefics3ImageProcessorPil(size={"longest_edge": 128}, max_image_size={"longest_edge": 64})
    processor = transformers.Idefics3Processor(images, words, image_seq_len=4, chat_template=words.chat_template)
    config = transformers.Idefics3Config(
        text_config={"model_type": "llama", "vocab_size": len(words), **SIZES},
        vision_config=TOWER | {"image_size": 64, "patch_size": 16},
        scale_factor=2,
        image_token_id=processor.image_token_id,
    )
    return save(folder, transformers.AutoModelForImageTextToText, config, processor)


def internvl(folder):
    special = {"start_image": "<img>", "end_image": "</img>", "context_image": "<IMG>", "video": "<video>"}
    words = tokenizer("<IMG> ", extra_special_tokens={f"{name}_token": token for name, token in special.items()})
    config = transformers.InternVLConfig(
        text_config={"model_type": "qwen2", "vocab_size": len(words), **SIZES},
        vision_config=TOWER | {"image_size": [56, 56], "patch_size": [14, 14]},
        image_token_id=words.context_image_token_id,
        initializer_range=0.2,
    )
    images = {"image_processor_type": "GotOcr2ImageProcessor", "size": {"height": 56, "width": 56}}
    (folder / "preprocessor_config.json").write_text(json.dumps(images))
    (folder / "processor_config.json").write_text('{"image_seq_length": 4}')
    return save(folder, transformers.AutoModelForImageTextToText, config, words)
