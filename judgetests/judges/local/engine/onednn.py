"""Linear layers through oneDNN, on an x86 CPU in float32.

PyTorch's default there is MKL, which runs at half the rate on AMD's processors, and repacks the weights in every call.
These are the operators that `torch.compile` emits, without its minute of compiling or its need of a C++ compiler.
"""

from collections import Counter
from typing import Any

import torch
from torch import nn

# Each as oneDNN applies it to a product's result, by the name of its class in torch or transformers.
_ACTIVATIONS = {
    "SiLU": ("swish", ""),
    "SiLUActivation": ("swish", ""),
    "GELUTanh": ("gelu", "tanh"),
    "NewGELUActivation": ("gelu", "tanh"),
}
# Blocks that compute down_proj(act_fn(gate_proj(x)) * up_proj(x)). Others have the same parts and do more.
_GATED = {
    f"{family}MLP"
    for family in (
        "Llama",
        "Mistral",
        "Qwen2",
        "Qwen3",
        "Qwen3VLText",
        "Gemma",
        "Gemma2",
        "Gemma3",
        "SmolLM3",
        "Granite",
    )
}
# Laying a weight out once pays where products are small and many, as in decoding. It gives the same numbers.
_FEW_ROWS = 128
_SMALL_PRODUCTS_BEFORE_PACKING = 4
_LARGEST_BLOCK_THAT_GLIBC_KEEPS = 31 << 20


def applies_to(network: nn.Module) -> bool:
    on_x86 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return on_x86 and all(weight.is_cpu and weight.dtype == torch.float32 for weight in network.parameters())


def speed_up(network: nn.Module) -> None:
    """Changes the network in place. Packing replaces a weight, so one that an embedding shares is never packed."""
    # Until it has freed a larger block, glibc gives each layer's activations back and faults them in again.
    torch.empty(_LARGEST_BLOCK_THAT_GLIBC_KEEPS, dtype=torch.uint8)
    users = Counter(weight.data_ptr() for _, weight in network.named_parameters(remove_duplicate=False))
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
            assert isinstance(module, Linear)
            module.may_pack = users[module.weight.data_ptr()] == 1
        elif type(module).__name__ in _GATED and type(module.act_fn).__name__ in _ACTIVATIONS:
            module.__class__ = type(type(module).__name__, (_Gated, type(module)), {})
        elif type(getattr(module, "act", None)).__name__ == "NewGELUActivation":
            module.act = nn.GELU("tanh")  # The same formula, in one pass over its input and not eight.


class Linear(nn.Linear):
    may_pack = False
    _small_products = 0
    _packed: torch.Tensor | None = None

    def __getattr__(self, name: str) -> Any:
        """Some models, and training, use a layer's weight themselves. Such a layer is unpacked for good."""
        if name == "weight" and self._packed is not None:
            with torch.inference_mode(False):
                weight, self._packed = self._packed.to_dense(), None
                self.weight = nn.Parameter(weight, requires_grad=False)
        return super().__getattr__(name)

    def forward(
        self, input: torch.Tensor, activation: tuple[str, str] = ("none", ""), times: torch.Tensor | None = None
    ) -> torch.Tensor:
        """A caller that gives an `activation` or a factor must first have asked `_is_served`."""
        if not _is_served(input):
            return super().forward(input)
        product, weight, (kind, variant) = torch.ops.mkldnn._linear_pointwise, self._weight_for(input), activation
        output: torch.Tensor = (
            product.default(input, weight, self.bias, kind, [], variant)
            if times is None
            else product.binary(input, times, weight, self.bias, "mul")
        )
        return output

    def _weight_for(self, input: torch.Tensor) -> torch.Tensor:
        if self.may_pack and input.numel() <= _FEW_ROWS * self.in_features:
            self._small_products += 1
            if self._small_products == _SMALL_PRODUCTS_BEFORE_PACKING:
                self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), _FEW_ROWS // 2)
                self.may_pack = False
                del self.weight
        return self.weight if self._packed is None else self._packed


class _Gated(nn.Module):
    """The activation and the gating happen inside the two products."""

    def forward(self, input: torch.Tensor) -> Any:
        parts: Any = self
        gate, up = parts.gate_proj, parts.up_proj
        if not (_is_served(input) and isinstance(gate, Linear) and isinstance(up, Linear)):  # As under an adapter.
            return parts.down_proj(parts.act_fn(gate(input)) * up(input))
        return parts.down_proj(up(input, times=gate(input, _ACTIVATIONS[type(parts.act_fn).__name__])))


def _is_served(input: torch.Tensor) -> bool:
    """These operators have no gradient."""
    return not torch.is_grad_enabled() and input.dim() > 1 and input.numel() > 0
