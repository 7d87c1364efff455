import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from huggingface_hub import hf_hub_download

from benchmarks.servers import serving
from judgetests.base.errors import JudgeError
from tests.judges.local.tiny_models import SMOLLM, SMOLVLM
from tests.project import REPOSITORY

pytestmark = pytest.mark.models

ANSWERS = {
    "prompt": "Reference: {{ reference }}\nAnswer: {{ candidate }}\nDo they agree? Reply Yes or No.",
    "labels": {"No": 1, "Yes": 5},
}
RULES = "Consider: understanding responsibility transportation infrastructure recommendations.\n" * 36
"""Long enough to be marked in both APIs, in few tokens."""


def first_rows(project, name, count):
    source = REPOSITORY / "fixtures" / name
    shutil.copytree(source, project.path / name)
    project.write(f"{name}/few.jsonl", "\n".join((source / "items.jsonl").read_text().splitlines()[:count]))
    return {"path": f"{name}/few.jsonl"}


def replies(collector):
    collector.collect()
    return [reading.verdicts[0].reply for reading in collector.evidence_so_far().readings["anchor"][0]]


def texts(collector):
    return [reply.text.strip() for reply in replies(collector)]


def require_what_chat_gives(workbench, judge, apis):
    """The counts show that the model read the same prompts, although these servers add text between blocks."""
    dataset = first_rows(workbench, "road_qa", 2)
    turns = [("system", "Be fair."), ("user", "Ready?"), ("assistant", "Yes"), ("user", RULES + ANSWERS["prompt"])]
    judge |= {"messages": [{"role": role, "content": text} for role, text in turns], "max_new_tokens": 16}
    judge |= {"model": SMOLLM, "labels": ANSWERS["labels"]}
    chat = replies(workbench.collector(judge=judge, dataset=dataset))
    for api in apis:
        other = replies(workbench.collector(judge=judge | {"api": api}, dataset=dataset))
        assert [(reply.text, reply.cut_off) for reply in other] == [(reply.text, reply.cut_off) for reply in chat]
        is_equal = [ours.usage.input == theirs.usage.input for ours, theirs in zip(other, chat, strict=True)]
        assert sorted(is_equal) == [False, True]  # The first also counts the request that tried the mark.


@pytest.fixture(scope="module")
def transformers_serve():
    command = sys.executable, "-m", "transformers.cli.transformers", "serve", "--device", "cpu", "--dtype", "float32"
    with serving(*command) as url:
        yield {"kind": "endpoint", "base_url": f"{url}/v1", "concurrency": 2, "patience": 120}


def test_transformers_serve_writes_what_the_local_judge_writes(workbench, transformers_serve):
    dataset = first_rows(workbench, "road_qa", 4)
    judge = ANSWERS | {"model": SMOLLM, "readout": "generate", "max_new_tokens": 4}
    served = texts(workbench.collector(judge=judge | transformers_serve, dataset=dataset))
    assert served == texts(workbench.collector(judge=judge | {"kind": "transformers"}, dataset=dataset))
    with pytest.raises(JudgeError, match="returned none"):
        workbench.observe(judge=judge | transformers_serve | {"readout": "probabilities"}, dataset=dataset)


def test_transformers_serve_gives_the_same_over_responses(workbench, transformers_serve):
    require_what_chat_gives(workbench, dict(transformers_serve), ["responses"])


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_frames_suite_passes_through_transformers_serve(project, transformers_serve, api):
    # The server has no switch for tiling, which would make each frame 17 times the work.
    model = project.path / "untiled"
    source = Path(hf_hub_download(SMOLVLM, "model.safetensors")).parent
    for name in ("config", "preprocessor_config", "processor_config", "tokenizer", "tokenizer_config", "chat_template"):
        project.write(f"untiled/{name}.json", Path(hf_hub_download(SMOLVLM, f"{name}.json")).read_text())
    (model / "model.safetensors").symlink_to(source / "model.safetensors")
    settings = json.loads((model / "preprocessor_config.json").read_text()) | {"do_image_splitting": False}
    project.write("untiled/preprocessor_config.json", json.dumps(settings))
    shipped = yaml.safe_load((REPOSITORY / "suites/frames.yaml").read_text())
    judge = {key: shipped["judges"]["smolvlm"][key] for key in ("prompt", "labels")} | {"max_new_tokens": 3, "api": api}
    dataset = first_rows(project, "road_frames", 2) | {"images": "frames"}
    project.suite(judge=judge | transformers_serve | {"model": str(model)}, dataset=dataset, scale=[0, 1])
    project.run().assert_outcomes(passed=2)
    assert project.results()["cells"][0]["input_tokens"] > 2 * 2 * 64


@pytest.fixture
def llama_server(workbench, reference_data):
    if not shutil.which("llama-server"):
        (pytest.fail if os.environ.get("JUDGETESTS_REQUIRE_DATA") else pytest.skip)("llama-server is not installed")
    gguf = workbench.path / "model.gguf"
    subprocess.run([sys.executable, reference_data.parent / "tools/smollm2_to_gguf.py", SMOLLM, gguf], check=True)
    with serving("llama-server", "--model", gguf, "--ctx-size", "2048", "--parallel", "1", "--threads", "1") as url:
        yield {"kind": "endpoint", "base_url": f"{url}/v1", "patience": 120}
    gguf.unlink()


def test_llama_server_gives_the_same_over_all_three_apis(workbench, llama_server):
    require_what_chat_gives(workbench, dict(llama_server), ["responses", "messages"])
    judge = ANSWERS | llama_server | {"model": SMOLLM, "api": "responses", "readout": "probabilities"}
    with pytest.raises(JudgeError, match="readout: generate"):
        workbench.observe(judge=judge, dataset={"path": "road_qa/few.jsonl"})


def test_llama_server_agrees_with_the_local_judge(workbench, llama_server, record_property):
    dataset = first_rows(workbench, "road_qa", 20)

    def chances_of_yes(**judge):
        collector = workbench.collector(judge=ANSWERS | judge | {"model": SMOLLM}, dataset=dataset)
        return (collector.collect().seen.anchor - 1) / 4

    served = chances_of_yes(**llama_server, readout="probabilities", max_new_tokens=1)
    local = chances_of_yes(kind="transformers")
    record_property("largest_difference", gap := float(abs(served - local).max()))
    assert local.max() - local.min() > 0.1
    assert gap < 0.02
