"""What surrounds the GPU's kernel, tested on a CPU: loading, falling back, and baselines from before it."""

import ast
import os
import subprocess
import sys

import pytest
import torch
import transformers

import judgetests
from judgetests.judges.local import judge as local_judge
from judgetests.judges.local.engine import Model, norms
from judgetests.judges.local.engine.shared import fused
from tests.judges.local.engine_setup import load
from tests.project import REPOSITORY

pytestmark = pytest.mark.models

LOADS_NO_NETWORK = {"AutoTokenizer", "PeftConfig"}


def test_every_load_in_the_package_and_the_benchmarks_refuses_hub_kernels():
    """`train` loads through the engine, and this fails if it or anything else comes to load by itself."""
    loads = {}
    for path in [*REPOSITORY.glob("judgetests/**/*.py"), *REPOSITORY.glob("benchmarks/*.py")]:
        for call in (node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Call)):
            *owner, name = ast.unparse(call.func).split(".")
            if name in ("from_pretrained", "pipeline") and not LOADS_NO_NETWORK.intersection(owner):
                loads[path.name, call.lineno] = "use_kernels=False" in ast.unparse(call)
    # The engine's one call serves tokenizers too, so the next test looks at what it is given.
    assert [name for (name, _), refuses in loads.items() if not refuses] == ["model.py"]
    assert len(loads) >= 3


@pytest.mark.parametrize("family", ["llama", "qwen2_5_vl"])
def test_the_engine_refuses_hub_kernels(folders, monkeypatch, family):
    folder, asked = folders(family), []
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", lambda _, wanted, *more: asked.append(wanted))
    load(folder)
    assert asked == [False]


def test_no_model_can_fetch_a_kernel_later_by_itself():
    script = (
        "import judgetests.judges.local.engine\n"
        "from transformers.integrations.hub_kernels import _kernels_enabled as enabled\n"
        "print(enabled() if callable(enabled) else enabled)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "USE_HUB_KERNELS"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "False"


@pytest.mark.parametrize(
    ("device", "why"),
    [(None, "its weights lie on several devices"), (torch.device("cpu"), "Triton could not run it (")],
)
def test_a_run_says_once_why_the_kernel_is_not_used(workbench, folders, monkeypatch, device, why):
    monkeypatch.setattr(Model, "is_on_cuda", True)
    monkeypatch.setattr(Model, "only_device", device)
    monkeypatch.setattr(norms, "fuse", lambda network: None)
    monkeypatch.setitem(sys.modules, "triton", None)
    fused._failure_on.cache_clear()
    judge = {"kind": "transformers", "model": folders("llama"), "readout": "generate", "max_new_tokens": 1}
    judges = {name: judge | {"prompt": name + " {{ id }}", "labels": {"a": 1}, "pattern": "()"} for name in "jk"}
    monkeypatch.setattr("judgetests.collect.collector.Collector._require_a_verdict", lambda *_: None)
    said = str(judgetests.evaluate(workbench.suite(judges=judges, perturbations=["temperature"])))
    assert said.count(f"runs without the GPU's attention kernel, and so more slowly: {why}") == 1


@pytest.fixture
def on_a_gpu(workbench, folders, monkeypatch):
    """Gives the keys of a judge, as if the machine had an H100."""
    monkeypatch.setattr(local_judge, "cuda_device_names", lambda: ["NVIDIA H100"])
    monkeypatch.setattr(local_judge, "library_versions", lambda: {"torch": "2.11.0", "transformers": "5.27.1"})

    def keys(device):
        judge = {"kind": "transformers", "model": folders("llama"), "prompt": "{{ id }}", "device": device}
        return workbench.collector(judge=judge).evaluation.judge.key_maker()

    return keys


def test_a_baseline_from_before_the_kernel_keeps_its_allowance_for_rounding(on_a_gpu):
    """That needs the same judge in the same environment. These are the keys that such a baseline has."""
    keys = on_a_gpu("cuda")
    recorded = {
        "torch": "2.11.0",
        "transformers": "5.27.1",
        "device": "cuda",
        "dtype": "bfloat16",
        "gpus": "NVIDIA H100",
    }
    assert keys.environment() == recorded
    assert set(keys.identity()) == {"kind", "model", "prompt", "revision"}
