"""Which weights a model's name stands for, and what kind of model they are, without importing torch."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from judgetests.errors import JudgeError
from judgetests.hashing import digest, file_digest
from judgetests.wording import short_path

Family = Literal["causal", "seq2seq", "vision", "classifier"]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    commit: str | None
    """None for a local folder."""
    version: str
    family: Family
    single_logit: bool

    @classmethod
    def find(cls, model: str, revision: str | None) -> "Checkpoint":
        try:
            if (folder := Path(model)).is_absolute():
                return cls(model, None, _folder_digest(folder), *_kind(folder / "config.json"))
            config = _hub_config(model, revision)
            return cls(model, config.parent.name, config.parent.name, *_kind(config))
        except (OSError, ValueError) as error:
            raise JudgeError(f"the model '{model}' is neither a model folder nor on the Hub: {error}") from None


@dataclass(frozen=True)
class Adapter:
    name: str
    commit: str | None
    version: str
    folder: Path

    @classmethod
    def find(cls, name: str) -> "Adapter":
        if (folder := Path(name)).is_absolute():
            if not (folder / "adapter_config.json").is_file():
                raise JudgeError(f"there is no PEFT adapter in {short_path(folder)}. `judgetests train` makes one.")
            return cls(name, None, _folder_digest(folder), folder)
        try:
            folder = _hub_config(name, None, "adapter_config.json").parent
        except (OSError, ValueError) as error:
            raise JudgeError(f"the adapter '{name}' is not on the Hub, and a folder starts with ./: {error}") from None
        return cls(name, folder.name, folder.name, folder)


@cache
def _hub_config(model: str, revision: str | None, file: str = "config.json") -> Path:
    """Asks the Hub, once a run, where a branch points now. Offline, it falls back on the cache."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, file, revision=revision))


def _kind(config_path: Path) -> tuple[Family, bool]:
    config: dict[str, Any] = json.loads(config_path.read_bytes())
    if any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or ()):
        return "classifier", len(config.get("id2label") or ()) == 1
    if config.get("vision_config"):
        return "vision", False
    return "seq2seq" if config.get("is_encoder_decoder") else "causal", False


def _folder_digest(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return digest([(path.name, _remembered_digest(path)) for path in files])[:40]


def _remembered_digest(path: Path) -> str:
    """Gigabytes of weights are hashed once. Any write changes ctime, which no copy or restore can preserve."""
    from huggingface_hub import cached_assets_path

    status = path.stat()
    if status.st_size < 64 << 20:
        return file_digest(path)
    signature = digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = cached_assets_path("judgetests", "digests") / signature
    if not note.exists() or len(known := note.read_text()) != 64:
        note.write_text(known := file_digest(path))
    return known
