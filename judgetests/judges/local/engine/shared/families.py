"""The architectures on which the fast path is exact. The tests compare each with transformers' own forward pass.

This is a list, and not a probe at load, since a short probe cannot see what sets in at some length: a window, a chunk
or a rescaling. In 16 bits it could not tell a small fault from rounding either. Qwen2-MoE, for example, is not here
because it does not tell its attention function of its window.
"""

from judgetests.judges.local.checkpoint import SHARE_THEIR_IMAGES
from judgetests.judges.local.engine.model import Model

DECODERS = {
    *("llama", "smollm3", "granite", "olmo2", "olmo3", "glm4", "cohere", "cohere2", "gpt_oss"),
    *("mistral", "ministral", "ministral3", "mixtral"),
    *("gemma", "gemma2", "gemma3_text", "gemma4_text"),
    *("phi", "phi3"),
    *("qwen2", "qwen3", "qwen3_moe"),
    *("qwen2_vl_text", "qwen2_5_vl_text", "qwen3_vl_text", "qwen3_vl_moe_text"),
}
WITHOUT_IMAGES = {"gemma3", "gemma4", "mistral3"}
"""An image's tokens there depend on what follows them, or on the other images' sizes."""


def covers(model: Model, *, images: bool) -> bool:
    """Whether a token's state depends only on the tokens before it and their positions."""
    config = model.network.config
    text = config.get_text_config()
    around = SHARE_THEIR_IMAGES if images else SHARE_THEIR_IMAGES | WITHOUT_IMAGES
    looks_ahead = getattr(text, "use_bidirectional_attention", None) in (True, "all")
    return (
        text.model_type in DECODERS
        and (text is config or config.model_type in around)
        and set(getattr(text, "layer_types", None) or ()) <= {"full_attention", "sliding_attention"}
        and getattr(text, "is_causal", True)
        and not looks_ahead
        and (model.family != "classifier" or hasattr(model.network, "score"))
        and not any(weight.is_meta for weight in model.network.parameters())
    )
