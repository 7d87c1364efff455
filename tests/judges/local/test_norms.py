"""Only a GPU gets the fused norms, but the CPU can check that they change nothing."""

import pytest
import torch

from judgetests.judges.local.engine import norms
from tests.judges.local.engine_setup import FAMILIES, cascade, load, probabilities

pytestmark = pytest.mark.models


@pytest.mark.parametrize("family", FAMILIES)
def test_fused_norms_give_the_same_probabilities(workbench, folders, family):
    model = load(folders(family))
    with torch.no_grad():
        for name, weight in model.network.named_parameters():
            if "norm" in name:
                weight.uniform_(0.5, 1.5)
    requests = cascade(workbench, model, items=1)
    expected = probabilities(model, requests)
    norms.fuse(model.network)
    assert (probabilities(model, requests) - expected).abs().max() < 1e-4


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_qwens_norms_are_fused(folders, dtype):
    model = load(folders("qwen2"), dtype=dtype)
    norms.fuse(model.network)
    assert model.decoder.norm.forward.func is torch.nn.functional.rms_norm
