"""The settings of a local judge, and what identifies it."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator

from judgetests.base.errors import JudgeError
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.evidence.replies import Reply
from judgetests.judges import training_record
from judgetests.judges.base import Judge
from judgetests.judges.keys import UNSEEN_KEYS, Keys
from judgetests.judges.local.checkpoint import SHARE_THEIR_IMAGES, Adapter, Checkpoint
from judgetests.judges.local.installation import (
    cuda_device_names,
    is_rocm_build,
    library_versions,
    mps_device_names,
)
from judgetests.judges.local.options import Options
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request
from judgetests.prompts.shared_starts import tokens_by_area
from judgetests.suite.fields import TemplateSource, expand_variables, resolve_path
from judgetests.tasks.task import Task

if TYPE_CHECKING:
    from judgetests.judges.local.engine import Model

ENGINE_VERSION = 2
"""Part of every stored reply's key. Raise it when a change to the engine can change any reply."""


class TransformersJudge(Options, Judge):
    model: str
    """A name on the Hugging Face Hub, or a folder."""
    revision: str | None = None
    """A branch, tag or commit on the Hub."""
    adapter: str | None = None
    """A PEFT adapter for the model: a name on the Hub, or a folder."""
    text_pair: TemplateSource | None = None
    """A classifier's second text: an NLI model's hypothesis, or the answer that a reward model rates."""
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|(cuda|rocm)(:\d+)?)$")
    """Apple's mps and AMD's rocm are untried, so auto never picks them."""
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """By default float32 on CPU and mps, and bfloat16 on CUDA."""

    device_map: Literal["auto", "balanced", "sequential"] | None = None
    """Spreads a large model over the GPUs."""

    # `environment` has what the device and dtype resolve to.
    operational = frozenset({"batch_tokens", "share_prefixes", "device_map", "device", "dtype"})

    needs_prompt = True

    @field_validator("model", "adapter")
    @classmethod
    def _locate(cls, model: str | None, info: ValidationInfo) -> str | None:
        if model is None:
            return None
        name, folder = expand_variables(model), resolve_path(model, info)
        config = "config.json" if info.field_name == "model" else "adapter_config.json"
        return str(folder) if name.startswith((".", "~")) or (folder / config).exists() else name

    def templates(self) -> Mapping[str, str | None]:
        return {**super().templates(), "text_pair": self.text_pair}

    def check(self, task: Task) -> None:
        if self.device_map and self.device != "auto":
            raise ValueError("'device_map' picks the devices, so leave 'device' out")
        if self.pattern and self.readout != "generate":
            raise ValueError("'pattern' reads generated text, so it needs 'readout: generate'")

    def for_criteria(self, fields: tuple[str, ...]) -> Self:
        if self.readout == "probabilities" and "readout" in self.model_fields_set:
            raise ValueError("label probabilities give one verdict, so criteria need 'readout: generate'")
        return super().for_criteria(fields).model_copy(update={"readout": "generate"})

    @property
    def shows_images(self) -> bool:
        return self.checkpoint.family == "vision"

    @property
    def model_key(self) -> Hashable:
        return self.model, self.revision, self.adapter, self.device, self.dtype, self.device_map

    @property
    def gets_every_column(self) -> bool:
        return False

    def key_maker(self) -> Keys[Any]:
        return LocalKeys(self)

    def image_token_counter(self) -> Callable[[Image], float] | None:
        model_type = self.checkpoint.settings("config.json").get("model_type")
        if not self.share_prefixes or model_type not in SHARE_THEIR_IMAGES:
            return None
        processor = self.checkpoint.settings("processor_config.json")
        tokens_per_tile = processor.get("image_seq_len") or processor.get("image_seq_length")
        if self.tiling is False and tokens_per_tile:
            return lambda image: tokens_per_tile
        return partial(tokens_by_area, size=self.image_size)

    def look_ahead(self) -> None:
        Checkpoint.start_finding(self.model, self.revision)

    def check_items(self, items: Sequence[Item]) -> None:
        adapter = self.found_adapter
        if adapter and (adapter.folder / training_record.FILE).exists():
            training_record.TrainingRecord.read(adapter.folder).refuse(items)

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, Reply]]:
        from judgetests.judges.local import engine

        return engine.answer(self.load(loaded), self, requests, loaded.remarks.append)

    def as_text_generator(self) -> Judge | None:
        if self.checkpoint.family == "classifier":
            return None
        generator = self.model_copy(update={"readout": "generate", "max_new_tokens": 48})
        generator._is_brief = True
        return generator

    def device_for(self, loaded: Resources) -> str:
        spread = self._device == "cuda" and loaded.worker is not None and not self.device_map
        return f"cuda:{(loaded.worker or 0) % len(self._gpu_names)}" if spread else self._device

    def load(self, loaded: Resources) -> "Model":
        from judgetests.judges.local.engine import Model, release_memory

        if self.is_untried:
            loaded.remarks.append("judgetests is untried on this kind of GPU. Check a few verdicts against the CPU's.")
        source = (self.checkpoint, self.device_for(loaded), self.runtime["dtype"], self.device_map, self.found_adapter)
        return loaded.get(source, lambda: Model.load(*source), release_memory)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        _ = self.runtime  # A missing library or GPU is the clearer fault, and the quicker to find.
        return Checkpoint.find(self.model, self.revision)

    @property
    def found_adapter(self) -> Adapter | None:
        return Adapter.find(self.adapter) if self.adapter else None

    @cached_property
    def _device(self) -> str:
        if self.device == "auto":
            return "cuda" if not is_rocm_build() and self._gpu_names else "cpu"
        if self.device != "cpu" and int(self.device.partition(":")[2] or 0) >= len(self._gpu_names):
            gpus = len(self._gpu_names)
            found = f"only {gpus} found" if gpus else "there is no GPU that this build of torch can use"
            raise JudgeError(f"the suite asks for 'device: {self.device}', but {found}")
        return self.device.replace("rocm", "cuda")  # As torch calls it.

    @cached_property
    def _gpu_names(self) -> list[str]:
        if self.device.startswith("rocm") and not is_rocm_build():
            return []
        return mps_device_names() if self.device == "mps" else cuda_device_names()

    @property
    def is_untried(self) -> bool:
        return self._device == "mps" or (self._device != "cpu" and is_rocm_build())

    @cached_property
    def gpus(self) -> dict[str, str]:
        return {} if self._device == "cpu" else {"gpus": ", ".join(sorted(set(self._gpu_names)))}

    @cached_property
    def runtime(self) -> dict[str, Any]:
        versions, device = library_versions(*["peft"] if self.adapter else []), self._device.partition(":")[0]
        automatic = "bfloat16" if device == "cuda" else "float32"
        return versions | {"device": device, "dtype": automatic if self.dtype == "auto" else self.dtype}


class LocalKeys(Keys[TransformersJudge]):
    @property
    def replies_are_reusable(self) -> bool:
        return True

    def resolved(self) -> dict[str, Any]:
        model, checkpoint = self.judge.model, self.judge.checkpoint
        return {
            "model": model if checkpoint.commit else Path(model).name,
            "revision": checkpoint.version,
        } | self._adapter()

    def environment(self) -> dict[str, Any]:
        """Another GPU rounds in another way, which the gate must know. Its stored replies are as good as these."""
        return self.judge.runtime | self.judge.gpus

    def fingerprint(self) -> object:
        judge = self.judge
        settings = self.settings(without=UNSEEN_KEYS | {"text_pair", "model", "revision"}, path_as=str)
        return settings | self._adapter(), judge.checkpoint.version, judge.runtime, judge.may_think, ENGINE_VERSION

    def shown(self, request: Request) -> object:
        return request.parts, request.texts, None if self.judge.checkpoint.single_logit else request.temperature

    def asked(self, request: Request) -> object:
        # A control token is live in a template and inert in an item, which the rendered text does not show.
        quoted = sorted(set(re.findall(r"<[^<>\s]+>|\[[A-Z_/]+\]", repr(request.fields))))
        sampling = request.temperature and (request.temperature, request.seed)
        generates = self.judge.readout == "generate"
        return request.parts, request.texts, quoted, sampling if generates else sorted(request.labels)

    def _adapter(self) -> dict[str, str]:
        adapter = self.judge.found_adapter
        return {"adapter": adapter.version} if adapter else {}
