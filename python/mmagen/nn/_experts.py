from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch.nn import Parameter

from mmagen import _dispatch
from mmagen._checkpoints.codes import rounded
from mmagen._checkpoints.formats import ELEMENTS, Format
from mmagen._checkpoints.layouts import Stored, layout_for
from mmagen._expert_weights import ExpertWeights, Launch, Projection, Role
from mmagen._grouped import Rows, Stack, grouped, partial_grouped
from mmagen._groups import check_count
from mmagen._launcher import launcher_for
from mmagen._weights import can_run_on, plain_keys
from mmagen.nn import _base, _gates, _routing

_PROJECTIONS = ("gate_up_proj", "down_proj")
# What checkpoints call an expert's layers: those of each projection.
_LAYER_NAMES = (
    (("gate_proj", "up_proj"), ("down_proj",)),
    (("w1", "w3"), ("w2",)),
    (("gate_up_proj",), ("down_proj",)),
)


class Experts(torch.nn.Module):
    """The experts of a mixture, with transformers' parameters and arguments.

    With a `format` it is a QuantisedExperts. The `activation` "gpt_oss" is that model's, with its
    `limit`, its biases and its weights of K x N.
    """

    def __new__(cls, *_arguments: object, format: str | None = None, **_more: object) -> "Experts":
        return super().__new__(QuantisedExperts if format is not None and cls is Experts else cls)

    def __init__(
        self,
        num_experts: int,
        hidden_size: int,
        intermediate_size: int,
        device: torch.device | str | int | None = None,
        dtype: torch.dtype | None = None,
        *,
        activation: str = "swiglu",
        limit: float = 7.0,
        format: str | None = None,
        simulate: bool = False,
    ) -> None:
        super().__init__()
        _gates.require_known(activation, _gates.GPT_OSS)
        is_gpt_oss, parameters = activation == _gates.GPT_OSS, {}
        sizes = (2 * intermediate_size, hidden_size), (hidden_size, intermediate_size)
        for name, (n, k) in zip(_PROJECTIONS, sizes, strict=True):
            shapes = {name: (k, n), f"{name}_bias": (n,)} if is_gpt_oss else {name: (n, k)}
            for key, shape in shapes.items():
                empty = torch.empty(num_experts, *shape, device=device, dtype=dtype)
                parameters[key] = Parameter(empty.uniform_(-(k**-0.5), k**-0.5))
        plain = _base.bare(Experts)
        plain._adopt(parameters, activation, limit, simulate)
        if format is not None:
            plain = QuantisedExperts.rounding(plain, Format.named(format))
            plain.prepare(parameters["down_proj"].device)
        vars(self).update(vars(plain))

    @staticmethod
    def replacing(module: Any, simulate: bool) -> "Experts | None":
        """It shares the Parameters of transformers' module. None if that computes anything else."""
        parameters = dict(module.named_parameters())
        if not hasattr(module, "_apply_gate") or not set(_PROJECTIONS) <= parameters.keys():
            return None
        if not set(parameters) <= {*_PROJECTIONS, *(f"{name}_bias" for name in _PROJECTIONS)}:
            return None
        limit = getattr(module, "limit", 0)
        activation = _gates.recognise(module._apply_gate, limit)
        if activation is None or module.is_transposed != (activation == _gates.GPT_OSS):
            return None
        experts = _base.bare(Experts, module)
        experts._adopt(parameters, activation, limit, simulate)
        return experts

    def _adopt(
        self, parameters: Mapping[str, Parameter], activation: str, limit: float, simulate: bool
    ) -> None:
        self.activation, self.limit, self.simulate = activation, limit, simulate
        for name in _PROJECTIONS:
            self.register_parameter(name, parameters[name])
            self.register_parameter(f"{name}_bias", parameters.get(f"{name}_bias"))
        self.num_experts, self.hidden_size, self.intermediate_size = self._matrices(1).shape
        check_count("the mixture", self.num_experts)
        self._specs = {dtype: [self._plain_specs(i, dtype) for i in range(2)] for dtype in ELEMENTS}

    def _plain_specs(self, projection: int, dtype: torch.dtype) -> tuple[str, str]:
        """That of all its role, and that of the product alone."""
        layout = {"b": "row" if self.activation == _gates.GPT_OSS else "col"}
        arguments = {**plain_keys(dtype), "layout": layout}, *self._size(projection), self.simulate
        role = self._role(projection)
        return role.fused_spec(*arguments), role.spec(*arguments)

    def _role(self, projection: int) -> Role:
        gating = None if projection else _gates.epilogue_for(self.activation, self.limit)
        return Role(gating, getattr(self, f"{_PROJECTIONS[projection]}_bias") is not None)

    def _matrices(self, projection: int) -> Tensor:
        """Experts x N x K."""
        weight: Tensor = getattr(self, _PROJECTIONS[projection])
        return weight.mT if self.activation == _gates.GPT_OSS else weight

    def _size(self, projection: int) -> tuple[int, int]:
        hidden, inner = self.hidden_size, self.intermediate_size
        return (hidden, inner) if projection else (2 * inner, hidden)

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        """Tokens x hidden, and tokens x k twice. An index that is no expert's adds nothing."""
        if hidden_states.dim() != 2 or not (
            top_k_index.shape == top_k_weights.shape == (len(hidden_states), top_k_index.shape[-1])
        ):
            shapes = [tuple(x.shape) for x in (hidden_states, top_k_index, top_k_weights)]
            raise ValueError(f"the shapes {shapes} are not tokens x hidden, and tokens x k twice")
        if top_k_index.is_floating_point():
            raise TypeError(f"top_k_index is {top_k_index.dtype}, and must hold integers")
        top_k_index = top_k_index.long()  # A narrower type may not hold -1, or the experts' number.
        tokens, choices = _routing.routed(top_k_index, top_k_weights, self.num_experts)
        x = hidden_states.to(self._dtype())
        down, _ = self._projection(1, x.dtype)
        assert down is not None
        bias = self._bias(1, x.dtype)
        arguments = down.spec, self.simulate, self._gated(x, tokens), bias, choices, down.stack
        shape = *top_k_index.shape, self.hidden_size
        if not is_compiling():
            return grouped(*arguments).view(shape).sum(1).to(hidden_states.dtype)
        rows = partial_grouped(*arguments).view(shape)
        return _routing.summed(rows, top_k_index, self.num_experts).to(hidden_states.dtype)

    def _gated(self, x: Tensor, rows: Rows) -> Tensor:
        """One launch, unless a gradient or the format needs the gate and the up apart."""
        (fused, apart), bias = self._projection(0, x.dtype), self._bias(0, x.dtype)
        if fused is not None and not _dispatch.needs_gradient(x, bias, fused.stack.weight):
            return grouped(fused.spec, self.simulate, x, bias, rows, fused.stack)
        parts = [grouped(spec, self.simulate, x, None, rows, stack) for spec, stack in apart]
        both = parts[0] if len(parts) == 1 else torch.cat(parts, 1)
        if bias is not None:
            both = both + torch.nn.functional.pad(bias, (0, 0, 0, 1))[rows.groups(x)]
        return _gates.gate(self.activation, both, self.limit)

    def _bias(self, projection: int, dtype: torch.dtype) -> Tensor | None:
        bias: Tensor | None = getattr(self, f"{_PROJECTIONS[projection]}_bias")
        return None if bias is None else bias.to(dtype)

    def _dtype(self) -> torch.dtype:
        dtype = _base.autocast_dtype(self.simulate) or getattr(self, _PROJECTIONS[0]).dtype
        if dtype not in ELEMENTS:
            raise TypeError(f"the experts are {dtype}; convert them to 16 bits, or use autocast")
        return dtype

    def _projection(self, projection: int, dtype: torch.dtype) -> Projection:
        fused, linear = self._specs[dtype][projection]
        stack = Stack(getattr(self, _PROJECTIONS[projection]).to(dtype))
        return Projection(Launch(fused, stack), [Launch(linear, stack)])

    def prepare(self, device: torch.device) -> None:
        """Does ahead of time what the first call on a device would."""
        if can_run_on(device, self.simulate):
            for fused, _ in self._specs.get(self._matrices(0).dtype, ()):
                launcher_for(fused, self.simulate).open(device)

    def extra_repr(self) -> str:
        return (
            f"num_experts={self.num_experts}, hidden_size={self.hidden_size}, "
            f"intermediate_size={self.intermediate_size}, activation={self.activation}"
        )


class QuantisedExperts(_base.Frozen, Experts):
    """As a QuantisedLinear is to a Linear. Its state_dict has the layers of each expert."""

    _is_stacked: bool
    _layer_names: tuple[tuple[str, ...], tuple[str, ...]]
    _weights: list[ExpertWeights]

    @staticmethod
    def holding(
        like: Experts, format_of: Callable[[str], Format], stored: Stored, dtype: torch.dtype
    ) -> "QuantisedExperts":
        """With the sizes and biases of `like`. `stored` has keys such as 0.up_proj.qweight, and
        `format_of` takes such a layer's name. It runs once it has been prepared or moved.
        """
        experts = _base.bare(QuantisedExperts, like)
        for name in _PROJECTIONS:
            experts.register_parameter(f"{name}_bias", getattr(like, f"{name}_bias"))
        experts._is_stacked = "down_proj_blocks" in stored
        layers = _by_layer(stored)
        known = (x for x in _LAYER_NAMES if f"0.{x[0][0]}" in layers)
        experts._layer_names = next(known, _LAYER_NAMES[0])
        experts._weights = []
        for projection in range(2):
            names, (n, k) = experts._layers(projection), like._size(projection)
            width = len(experts._layer_names[projection])
            format = format_of(names[0])
            for name in names:
                with _base.naming(name):
                    if format_of(name) != format:
                        raise ValueError(f"its format differs from that of {names[0]}")
                    layout_for(format, n // width, k).check(layers.get(name, {}))
            parts = [layers.pop(name) for name in names]
            weights = ExpertWeights(
                format, [n // width] * len(parts), k, parts, dtype, like.simulate
            )
            weights.width, weights.role = width, like._role(projection)
            experts._weights.append(weights)
        if layers:
            raise ValueError(f"it has {next(iter(layers))}, which is no layer of its experts")
        return experts

    @staticmethod
    def rounding(
        plain: Experts, format: Format, device: torch.device | None = None
    ) -> "QuantisedExperts":
        names = _LAYER_NAMES[-1 if plain.activation == _gates.GPT_OSS else 0]
        stored: Stored = {}
        for projection, layers in enumerate(names):
            n, k = plain._size(projection)
            layout = layout_for(format, n // len(layers), k)
            layout.require_whole_words()
            for expert, matrix in enumerate(plain._matrices(projection).detach()):
                parts = rounded(format, matrix.to(device).contiguous().chunk(len(layers)))
                for layer, codes in zip(layers, parts, strict=True):
                    stored |= {f"{expert}.{layer}.{n}": x for n, x in layout.write(codes).items()}
        dtype = _base.activations_dtype(plain._matrices(0).dtype)
        return QuantisedExperts.holding(plain, lambda _layer: format, stored, dtype)

    def _layers(self, projection: int) -> list[str]:
        names = self._layer_names[projection]
        return [f"{expert}.{name}" for expert in range(self.num_experts) for name in names]

    def _dtype(self) -> torch.dtype:
        return self._weights[0].dtype

    def _projection(self, projection: int, dtype: torch.dtype) -> Projection:
        return self._weights[projection].call(0)

    def _all_weights(self) -> list[ExpertWeights]:
        return self._weights

    def _stored(self) -> Stored:
        stored = {}
        for projection, weights in enumerate(self._weights):
            if self._is_stacked:
                for name in weights.parts[0]:
                    stack = torch.stack([part[name] for part in weights.parts])
                    stored[f"{_PROJECTIONS[projection]}_{name}"] = stack
                continue
            for layer, part in zip(self._layers(projection), weights.parts, strict=True):
                stored |= {f"{layer}.{name}": x for name, x in part.items()}
        return stored

    def _load_stored(self, stored: Stored, prefix: str, *reports: Any) -> None:
        layers = _by_layer(stored)
        for projection, weights in enumerate(self._weights):
            names = enumerate(self._layers(projection))
            found = {i: (f"{prefix}{name}.", layers.pop(name, {})) for i, name in names}
            _base.load_parts(weights, found, *reports)
        _, _, unexpected, _ = reports
        unexpected += [f"{prefix}{layer}.{name}" for layer in layers for name in layers[layer]]


def _by_layer(stored: Stored) -> dict[str, Stored]:
    """gpt-oss stacks its experts, under names such as down_proj_blocks."""
    layers: dict[str, Stored] = {}
    for key, tensor in stored.items():
        projection, _, name = key.rpartition("_")
        if projection in _PROJECTIONS and tensor.dim():
            for expert, part in enumerate(tensor):
                layers.setdefault(f"{expert}.{projection}", {})[name] = part
        else:
            layer, _, name = key.rpartition(".")
            layers.setdefault(layer, {})[name] = tensor
    return layers
