"""The Hub is asked about all of a run's models at once."""

import threading

import pytest

from judgetests.base.errors import JudgeError
from judgetests.judges.local.checkpoint import Checkpoint

huggingface_hub = pytest.importorskip("huggingface_hub")


def test_models_are_looked_up_together_and_once(tmp_path, monkeypatch):
    (config := tmp_path / "c0ffee/config.json").parent.mkdir()
    config.write_text("{}")
    models, asked, both = [f"{tmp_path.name}/{name}" for name in "ab"], [], threading.Barrier(2, timeout=30)

    def download(model, file, revision):
        asked.append(model)
        both.wait()
        return config

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    for model in 2 * models:
        Checkpoint.start_finding(model, None)
    assert [Checkpoint.find(model, None).commit for model in models] == ["c0ffee"] * 2
    assert sorted(asked) == models


def test_a_look_up_that_fails_is_reported_to_whoever_needs_the_model(tmp_path, monkeypatch):
    def download(model, file, revision):
        raise OSError("no such repository")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    Checkpoint.start_finding(model := f"{tmp_path.name}/absent", None)
    with pytest.raises(JudgeError, match="no such repository"):
        Checkpoint.find(model, None)


def test_settings_that_a_checkpoint_lacks_are_empty(tmp_path, monkeypatch):
    def download(model, file, revision):
        raise huggingface_hub.errors.LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    in_a_folder = Checkpoint.find(str(tmp_path), None)
    assert in_a_folder.settings("config.json") == {"model_type": "llama"}
    assert in_a_folder.settings("processor_config.json") == {}
    assert Checkpoint(f"{tmp_path.name}/a", "0" * 40, "", "causal", False).settings("processor_config.json") == {}
