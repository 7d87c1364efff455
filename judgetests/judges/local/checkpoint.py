"""Which weights a model's name stands for, and what kind of model they are, without importing torch."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from judgetests.base.errors import JudgeError
from judgetests.base.hashing import digest, remembered_file_digest
from judgetests.base.wording import short_path

Family = Literal["causal", "seq2seq", "vision", "classifier"]
_LOOK_UPS: dict[tuple[str, str | None], threading.Thread] = {}

SHARE_THEIR_IMAGES = {"idefics3", "smolvlm", "internvl", "qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe"}
"""The types of model whose prompts with images take the fast path."""


@dataclass(frozen=True)
class Checkpoint:
    name: str
    commit: str | None
    """None for a local folder."""
    version: str
    family: Family
    single_logit: bool

    @staticmethod
    def start_finding(model: str, revision: str | None) -> None:
        """Asks the Hub in the background, so that a run with several models waits for their answers only once."""
        if Path(model).is_absolute() or (model, revision) in _LOOK_UPS:
            return

        def look_up() -> None:
            with suppress(Exception):  # `find` tries again, and reports it.
                _hub_file(model, revision)

        with suppress(ImportError):
            import_module("huggingface_hub.file_download")  # Threads that import at once can block each other.
            _LOOK_UPS[model, revision] = thread = threading.Thread(target=look_up, daemon=True)
            thread.start()

    @classmethod
    def find(cls, model: str, revision: str | None) -> "Checkpoint":
        try:
            if (folder := Path(model)).is_absolute():
                return cls(model, None, _folder_digest(folder), *_kind(folder / "config.json"))
            if started := _LOOK_UPS.get((model, revision)):
                started.join()
            config = _hub_file(model, revision)
            return cls(model, config.parent.name, config.parent.name, *_kind(config))
        except (OSError, ValueError) as error:
            refuse_if_gated(model, error)
            raise JudgeError(f"the model '{model}' is neither a model folder nor on the Hub: {error}") from None

    def settings(self, file: str) -> dict[str, Any]:
        """The content of one of its JSON files. It is empty if there is no such file, or the Hub cannot be reached."""
        try:
            path = _hub_file(self.name, self.commit, file) if self.commit else Path(self.name, file)
            return dict(json.loads(path.read_bytes()))
        except OSError:
            return {}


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
            folder = _hub_file(name, None, "adapter_config.json").parent
        except (OSError, ValueError) as error:
            refuse_if_gated(name, error)
            raise JudgeError(f"the adapter '{name}' is not on the Hub, and a folder starts with ./: {error}") from None
        return cls(name, folder.name, folder.name, folder)


def refuse_if_gated(name: str, error: BaseException | None) -> None:
    from huggingface_hub.errors import GatedRepoError

    while error and not isinstance(error, GatedRepoError):
        error = error.__cause__
    if error:
        raise JudgeError(
            f"the model '{name}' is gated. Accept its terms on its page of the Hugging Face Hub, then log in with "
            "`hf auth login` or set HF_TOKEN to a token of that account."
        ) from None


@cache
def _hub_file(model: str, revision: str | None, file: str = "config.json") -> Path:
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
    from huggingface_hub import constants

    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    notes = Path(constants.HF_ASSETS_CACHE) / "judgetests" / "digests" / "default"
    return digest([(path.name, remembered_file_digest(path, notes)) for path in files])[:40]
