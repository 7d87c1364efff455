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
_PLAIN = ("none", "")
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
_USUAL_ROWS = 64


def applies_to(network: nn.Module) -> bool:
    on_x86 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return on_x86 and all(weight.is_cpu and weight.dtype == torch.float32 for weight in network.parameters())


def speed_up(network: nn.Module) -> None:
    """In place. Weights are replaced and not copied, so one that an embedding shares is left as it is."""
    users = Counter(weight.data_ptr() for _, weight in network.named_parameters(remove_duplicate=False))
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
            assert isinstance(module, Linear)
            if users[module.weight.data_ptr()] == 1:
                module.pack()
        elif type(module).__name__ in _GATED and type(module.act_fn).__name__ in _ACTIVATIONS:
            module.__class__ = type(type(module).__name__, (_Gated, type(module)), {})
        elif type(getattr(module, "act", None)).__name__ == "NewGELUActivation":
            module.act = nn.GELU("tanh")  # The same formula, in one pass over its input and not eight.


class Linear(nn.Linear):
    _packed: torch.Tensor | None = None

    def pack(self) -> None:
        self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), _USUAL_ROWS)
        del self.weight

    def __getattr__(self, name: str) -> Any:
        """Some models, and training, use a layer's weight themselves. Such a layer is unpacked for good."""
        if name == "weight" and self._packed is not None:
            with torch.inference_mode(False):
                weight, self._packed = self._packed.to_dense(), None
                self.weight = nn.Parameter(weight, requires_grad=False)
        return super().__getattr__(name)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return self.activated(input, _PLAIN) if _is_served(input) else super().forward(input)

    def activated(self, input: torch.Tensor, activation: tuple[str, str]) -> torch.Tensor:
        kind, variant = activation
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise.default(
            input, self._operand, self.bias, kind, [], variant
        )
        return output

    def times(self, input: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise.binary(input, other, self._operand, self.bias, "mul")
        return output

    @property
    def _operand(self) -> torch.Tensor:
        return self.weight if self._packed is None else self._packed


class _Gated(nn.Module):
    """The activation and the gating happen inside the two products."""

    def forward(self, input: torch.Tensor) -> Any:
        parts: Any = self
        gate, up = parts.gate_proj, parts.up_proj
        if not (_is_served(input) and isinstance(gate, Linear) and isinstance(up, Linear)):  # As under an adapter.
            return parts.down_proj(parts.act_fn(gate(input)) * up(input))
        return parts.down_proj(up.times(input, gate.activated(input, _ACTIVATIONS[type(parts.act_fn).__name__])))


def _is_served(input: torch.Tensor) -> bool:
    """These operators have no gradient."""
    return not torch.is_grad_enabled() and input.dim() > 1 and input.numel() > 0
