"""Which of the engine's corrections change a judge's replies, told from small files and without torch.

They are part of a stored reply's key. So a reply from before a correction is not reused, and every other reply is.
"""

import json
import re
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from judgetests.judges.local import thinking
from judgetests.judges.local.chat_template import TODAY, ChatTemplate, turn
from judgetests.judges.local.checkpoint import READ_PADDING, Adapter, Checkpoint, UnreachableError
from judgetests.judges.local.options import Options

_ANOTHER_DAY = datetime(2031, 3, 4, 17, 18, 19)
_FILES_OF_A_TOKENIZER = ("chat_template.jinja", "tokenizer_config.json")
_FILES_OF_A_PROCESSOR = ("chat_template.json", "chat_template.jinja", "processor_config.json", "tokenizer_config.json")
_HEADS = ("lm_head", "language_model.lm_head", "embed_out", "output", "output_projection", "head")
_CAP_THEIR_ATTENTION = {"gemma2", "vaultgemma", "t5_gemma_module"}
_FIRST_TRANSFORMERS_TO_KEEP_THE_CAP = (5, 21)


def of_chat(checkpoint: Checkpoint, options: Options, system: str | None) -> list[str]:
    try:
        template = _template(checkpoint, options) if options.chat_template else None
        handling = template.with_system(vision=checkpoint.family == "vision") if template and system else "keeps"
        found = _of_template(template, checkpoint, options, system if handling == "keeps" else None) if template else []
        if handling == "drops":  # A template that raises gave no reply to store.
            found.append("system message kept")
        if options.readout == "generate" and thinking.marks_among(_special_tokens(checkpoint)):
            found.append("thinking marked")
    except (UnreachableError, ValueError, TemplateError):  # If the model cannot be run either, the engine says why.
        return ["unknown"]
    return found


def of_batches(checkpoint: Checkpoint, options: Options, device: str) -> list[str]:
    """For models whose replies depended on the other prompts in their batch."""
    config = checkpoint.read("config.json") or "{}"
    applies = {
        "unpadded": options.readout == "generate" and json.loads(config).get("model_type") in READ_PADDING,
        # A CPU's batches were too short to reach the length at which that sets in.
        "rescaled alone": device != "cpu" and '"longrope"' in config,
    }
    return [name for name, does in applies.items() if does]


def of_device(device: str) -> list[str]:
    """These changed how a GPU rounds. They are no part of the judge's identity, so baselines keep their allowance."""
    return ["kernel and fused norms"] if device == "cuda" else []


def of_attention(checkpoint: Checkpoint, transformers_version: str) -> list[str]:
    """The fast path always kept the cap, but a stored reply does not say which path gave it."""
    if tuple(map(int, transformers_version.split(".")[:2])) >= _FIRST_TRANSFORMERS_TO_KEEP_THE_CAP:
        return []
    config = json.loads(checkpoint.read("config.json") or "{}")
    parts = [config, *(part for part in config.values() if isinstance(part, dict))]
    is_capped = any(
        part.get("model_type") in _CAP_THEIR_ATTENTION and part.get("attn_logit_softcapping", "default") is not None
        for part in parts
    )
    return ["attention capped"] if is_capped else []


def of_adapter(checkpoint: Checkpoint, adapter: Adapter | None, dtype: str) -> list[str]:
    if adapter is None or dtype == "float32" or checkpoint.family == "classifier":
        return []
    config = json.loads((adapter.folder / "adapter_config.json").read_bytes())
    return ["adapted head"] if _adapts_the_head(config) else []


def _adapts_the_head(config: dict[str, Any]) -> bool:
    if config.get("ensure_weight_tying"):  # An adapter on the embeddings then reaches the head without naming it.
        return True
    modules = config.get("target_modules") or []
    if isinstance(modules, str):
        return any(re.fullmatch(modules, head) for head in _HEADS)
    weights = [name.removesuffix(".weight") for name in config.get("target_parameters") or []]
    return any(name.rpartition(".")[2] in _HEADS for name in [*modules, *weights])


def _of_template(template: ChatTemplate, checkpoint: Checkpoint, options: Options, system: str | None) -> list[str]:
    replies, vision = checkpoint.family != "classifier", checkpoint.family == "vision"
    generates = options.readout == "generate"
    reads_labels = replies and not generates
    may_think = template.switches or thinking.is_mentioned(template.source) or thinking.has_channels(template.source)
    if not (template.reads_clock or may_think or reads_labels):
        return []
    turns = {"system": system, "user": "Question", "assistant": None if replies else "Answer"}
    messages = [turn(role, [text], vision=vision) for role, text in turns.items() if text is not None]
    as_given = options.chat_options | {"add_generation_prompt": replies}
    switched_off = thinking.switched_off(template.switches, as_given) if reads_labels else as_given
    try:
        prompt = template.render(messages, TODAY, **as_given)
        on_another_day = template.render(messages, _ANOTHER_DAY, **as_given)
        direct = template.render(messages, TODAY, **switched_off)
    except Exception:  # A template can raise anything. If it also fails in the engine, that says why.
        return ["unknown"]
    skips_thinking = thinking.skipped(direct) != prompt or template.leaves_thinking_to_the_model(direct)
    applies = {
        f"dated {TODAY:%Y-%m-%d}": prompt != on_another_day,
        "thinking off": reads_labels and skips_thinking,
        "space before a label": reads_labels and not thinking.skipped(direct)[-1:].isspace(),
        "thinking opened": generates and thinking.open_block(prompt),
    }
    return [name for name, does in applies.items() if does]


def _template(checkpoint: Checkpoint, options: Options) -> ChatTemplate | None:
    """From the first file that has one, in transformers' order."""
    if (name := options.chat_options.get("chat_template")) and re.fullmatch(r"[\w-]+", name):
        source = checkpoint.read(f"additional_chat_templates/{name}.jinja")
        if source:
            return ChatTemplate(source)
    files = _FILES_OF_A_PROCESSOR if checkpoint.family == "vision" else _FILES_OF_A_TOKENIZER
    given = next(filter(None, (_template_in(checkpoint, file) for file in files)), None)
    if isinstance(given, list):
        given = {entry["name"]: entry["template"] for entry in given}
    return ChatTemplate.chosen(given, options.chat_options) if given else None


def _template_in(checkpoint: Checkpoint, file: str) -> Any:
    text = checkpoint.read(file)
    return json.loads(text).get("chat_template") if text and file.endswith(".json") else text


def _special_tokens(checkpoint: Checkpoint) -> list[str]:
    config = json.loads(checkpoint.read("tokenizer_config.json") or "{}")
    added = list(config.get("added_tokens_decoder", {}).values())
    if not added:
        # The list is near the start of a file that is slow to parse whole.
        whole = checkpoint.read("tokenizer.json") or ""
        if key := re.search(r'"added_tokens"\s*:\s*', whole):
            added, _ = json.JSONDecoder().raw_decode(whole, key.end())
    return [token["content"] for token in added if token.get("special")]
