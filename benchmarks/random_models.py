"""Models with random weights and a home-made tokenizer, for machines that can download nothing."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

ROAD_QA = Path(__file__).parents[1] / "fixtures/road_qa/items.jsonl"
QWEN_IMAGE = "<|vision_start|><|image_pad|><|vision_end|>"
_VISION_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
_CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for c in m.content %}{{ c.text if c.type == 'text' else 'IMAGE' }}{% endfor %}{% endif %}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant{{ '\n' }}{% endif %}"
)

# Qwen2.5-VL-7B-Instruct's sizes.
QWEN_7B_TEXT = {
    "vocab_size": 152_064,
    "hidden_size": 3584,
    "intermediate_size": 18_944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
}
QWEN_7B_VISION = {"depth": 32, "hidden_size": 1280, "intermediate_size": 3420, "num_heads": 16}
# For a CPU, which cannot run that in reasonable time.
SMALL_TEXT = {
    "hidden_size": 256,
    "intermediate_size": 1024,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
SMALL_VISION = {"depth": 2, "hidden_size": 128, "intermediate_size": 256, "num_heads": 2}


@cache
def _trained(corpus: str, size: int) -> str:
    bpe: Any = tokenizers.ByteLevelBPETokenizer()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    bpe.train_from_iterator(
        [ROAD_QA.read_text(encoding="utf-8"), corpus], size, show_progress=False, special_tokens=special
    )
    return str(bpe.to_str())


def tokenizer(image: str = "", corpus: str = "", size: int = 3000, **settings: Any) -> Any:
    """Byte-level BPE, learned from the synthetic driving text and `corpus`."""
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(_trained(corpus, size)),
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=_CHAT.replace("IMAGE", image),
        **settings,
    )


def save(folder: Path, auto_class: Any, config: Any, processor: Any, seed: int = 0, **settings: Any) -> str:
    torch.manual_seed(seed)
    auto_class.from_config(config, **settings).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def qwen_vl(
    folder: Path,
    text: dict[str, Any],
    vision: dict[str, Any],
    corpus: str = "",
    model_type: str = "qwen2_5_vl",
    **settings: Any,
) -> str:
    config, words = qwen_vl_parts(text, vision, corpus, model_type)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_processor_type": "Qwen2VLImageProcessor"}))
    return save(folder, transformers.AutoModelForImageTextToText, config, words, **settings)


def qwen_vl_parts(
    text: dict[str, Any], vision: dict[str, Any], corpus: str, model_type: str = "qwen2_5_vl"
) -> tuple[Any, Any]:
    """The config and the tokenizer."""
    words = tokenizer(QWEN_IMAGE, corpus)
    words.add_tokens(_VISION_TOKENS, special_tokens=True)
    eighth = text["hidden_size"] // text["num_attention_heads"] // 16
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [2 * eighth, 3 * eighth, 3 * eighth]}
    names = ["vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id"]
    config = transformers.AutoConfig.for_model(
        model_type,
        text_config={"vocab_size": len(words), "rope_parameters": rope, "bos_token_id": 1, "eos_token_id": 2} | text,
        vision_config={"out_hidden_size": text["hidden_size"], "patch_size": 14} | vision,
        **dict(zip(names, words.convert_tokens_to_ids(_VISION_TOKENS), strict=True)),
    )
    return config, words


def usual(folder: Path, family: str, corpus: str) -> str:
    """The architecture of flan-t5-base, of bart-large-mnli, or else of Qwen2.5-VL, which on a GPU is the 7B."""
    folder.mkdir()
    # Labels of one token each, as they are for the real models.
    corpus = corpus * 9 + " no yes\nno\nyes" * 99
    words = tokenizer(corpus=corpus)
    words.chat_template = None
    if family == "seq2seq":
        sizes: dict[str, Any] = {"d_model": 768, "d_ff": 2048, "num_layers": 12, "num_heads": 12}
        t5 = transformers.T5Config(**sizes, feed_forward_proj="gated-gelu")
        t5.decoder_start_token_id = 0
        return save(folder, transformers.AutoModelForSeq2SeqLM, t5, words)
    if family == "classifier":
        ends = tokenizers.processors.TemplateProcessing("$A <|im_end|>", "$A $B <|im_end|>", [("<|im_end|>", 2)])
        words.backend_tokenizer.post_processor = ends
        bart = transformers.BartConfig(id2label=dict(enumerate(["contradiction", "neutral", "entailment"])))
        bart.pad_token_id = words.pad_token_id
        return save(folder, transformers.AutoModelForSequenceClassification, bart, words)
    if not torch.cuda.is_available():
        return qwen_vl(folder, SMALL_TEXT, SMALL_VISION, corpus)
    with torch.device("cuda"):
        saved = qwen_vl(folder, QWEN_7B_TEXT, QWEN_7B_VISION, corpus, dtype=torch.bfloat16)
    torch.cuda.empty_cache()
    return saved
