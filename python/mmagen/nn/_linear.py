from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import Parameter

from mmagen._checkpoints.codes import rounded, sliced
from mmagen._checkpoints.formats import ELEMENTS, Format
from mmagen._checkpoints.layouts import Stored, layout_for
from mmagen._launcher import launcher_for
from mmagen._linear import linear, transposed_weights
from mmagen._weights import LayerWeights, can_run_on, layer_spec, plain_keys
from mmagen.nn import _base
from mmagen.nn._base import autocast_dtype
from mmagen.nn._shards import Shard


class Linear(torch.nn.Linear):
    """torch.nn.Linear on generated kernels. With a `format` it is a QuantisedLinear.

    With `simulate` it takes CPU tensors, and runs the H100's kernels in the simulator.
    """

    sharding: Shard | None = None
    # A Leader or its mailbox, if one launch serves this layer and others.
    _turn: Any = None

    def __new__(cls, *_arguments: object, format: str | None = None, **_more: object) -> "Linear":
        return super().__new__(QuantisedLinear if format is not None and cls is Linear else cls)

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | int | None = None,
        dtype: torch.dtype | None = None,
        *,
        format: None = None,
        simulate: bool = False,
    ) -> None:
        super().__init__(in_features, out_features, bias, device, dtype)
        self._adopt(self.weight, self.bias, simulate)

    @staticmethod
    def from_linear(
        layer: torch.nn.Linear, format: str | None = None, *, simulate: bool = False
    ) -> "Linear":
        """It shares the layer's Parameters, but for a weight that it rounds to `format`."""
        if format is None:
            plain = _base.bare(Linear, layer)
            plain._adopt(layer.weight, layer.bias, simulate)
            return plain
        (quantised,) = QuantisedLinear.rounding([layer], Format.named(format), simulate)
        quantised.prepare(layer.weight.device)
        return quantised

    def _adopt(self, weight: Any, bias: Parameter | None, simulate: bool) -> None:
        self.simulate = simulate
        self._own_attributes()
        for name, parameter in ("weight", weight), ("bias", bias):
            self.register_parameter(name, parameter)
        n, k = self.out_features, self.in_features = weight.shape
        # Without a bias, and with one.
        self._specs = {
            dtype: [
                layer_spec(plain_keys(dtype), n, k, simulate, **x) for x in ({}, {"bias": True})
            ]
            for dtype in ELEMENTS
            if n and k
        }

    def _own_attributes(self) -> None:
        """torch.compile guards an attribute of the class by searching its bases at each call."""
        self.sharding, self._turn = self.sharding, self._turn

    def forward(self, input: Tensor) -> Tensor:
        if self._turn is not None and (y := self._turn.result_for(self, input)) is not None:
            return cast(Tensor, y)
        bias, sharding = _parameter(self, "bias"), self.sharding
        if sharding is None:
            return self._product(input, bias)
        if sharding.axis == "n":
            return self._product(sharding.shared(input), bias)
        y = sharding.total(self._product(input, None))
        return y if bias is None else y + bias.to(y.dtype)

    def _product(self, x: Tensor, bias: Tensor | None) -> Tensor:
        weight: Tensor = _parameter(self, "weight")
        if (dtype := autocast_dtype(self.simulate)) and weight.dtype != torch.float64:
            x, weight, bias = (
                x.to(dtype),
                weight.to(dtype),
                bias if bias is None else bias.to(dtype),
            )
        specs = self._specs.get(weight.dtype)
        if specs is None:  # No matrix instruction has the precision of f32.
            return torch.nn.functional.linear(x, weight, bias)
        return linear(specs[0 if bias is None else 1], self.simulate, x, bias, weight)

    def _fuses_bias(self) -> bool:
        return self.bias is not None and (self.sharding is None or self.sharding.axis == "n")

    def prepare(self, device: torch.device) -> None:
        """Does ahead of time what the first call on a device would."""
        if can_run_on(device, self.simulate) and (specs := self._specs.get(self.weight.dtype)):
            launcher_for(specs[self._fuses_bias()], self.simulate).open(device)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        if self._turn is not None:
            self._turn.moved(self, fn)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        if self._turn is not None:
            self._turn.moved(self)

    def shard(self, axis: str, group: Any = None) -> "Linear":
        """This rank's part of the layer, along "n" or "k", in a group of torch.distributed.

        A shard of N returns its own columns. One of K takes its own, and returns the ranks' sum.
        """
        if self.sharding is not None:
            raise ValueError("it is a shard already")
        part = _base.bare(type(self), self)
        part.sharding = Shard(axis, group)
        dimension, start, size = part.sharding.range_in(self.out_features, self.in_features)
        bias = self.bias
        if bias is not None and axis == "n":
            bias = _narrowed(bias, 0, start, size)
        part._adopt_range(self, bias, dimension, start, size)
        return part

    def _adopt_range(self, whole: Any, bias: Parameter | None, *span: int) -> None:
        self._adopt(_narrowed(whole.weight, *span), bias, whole.simulate)

    def extra_repr(self) -> str:
        return super().extra_repr() + (f", shard={self.sharding.axis}" if self.sharding else "")


def _parameter(layer: Linear, name: str) -> Any:
    """A Module finds one only after Python's own search fails. Pruning moves it elsewhere."""
    parameters = layer._parameters
    return parameters[name] if name in parameters else getattr(layer, name)


def _narrowed(whole: Tensor, *span: int) -> Parameter:
    part = whole.detach().narrow(*span).clone(memory_format=torch.contiguous_format)
    return Parameter(part, whole.requires_grad)


class QuantisedLinear(_base.Frozen, Linear):
    """Its weights are frozen, and gradients pass to its input and its bias.

    Its state_dict has a checkpoint's tensors, from which it packs the weights for each device.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | int | None = None,
        dtype: torch.dtype | None = None,
        *,
        format: str,
        simulate: bool = False,
    ) -> None:
        plain = torch.nn.Linear(in_features, out_features, bias, device, dtype)
        vars(self).update(vars(Linear.from_linear(plain, format, simulate=simulate)))

    @staticmethod
    def holding(
        like: torch.nn.Linear, format: Format, stored: Stored, dtype: torch.dtype, simulate: bool
    ) -> "QuantisedLinear":
        """With the sizes and the bias of `like`. It runs once it has been prepared or moved."""
        layer = _base.bare(QuantisedLinear, like)
        n, k, bias = like.out_features, like.in_features, like.bias
        layer._hold(LayerWeights(format, [n], k, [stored], dtype, simulate), bias)
        return layer

    @staticmethod
    def rounding(
        layers: list[torch.nn.Linear],
        format: Format,
        simulate: bool,
        device: torch.device | None = None,
    ) -> list["QuantisedLinear"]:
        """Of layers of one type, which a launch may then take together."""
        dtype = _base.activations_dtype(layers[0].weight.dtype)
        layouts = [layout_for(format, *layer.weight.shape) for layer in layers]
        for layout in layouts:
            layout.require_whole_words()
        codes = rounded(format, [layer.weight.detach().to(device) for layer in layers])
        return [
            QuantisedLinear.holding(layer, format, layout.write(each), dtype, simulate)
            for layer, layout, each in zip(layers, layouts, codes, strict=True)
        ]

    def _hold(self, weights: LayerWeights, bias: Parameter | None, part: int = 0) -> None:
        self._weights, self._part, self.simulate = weights, part, weights.simulate
        self._own_attributes()
        self.out_features, self.in_features = weights.sizes[part], weights.k
        self.register_parameter("bias", bias)
        weights.has_bias = self._fuses_bias()

    def _adopt_range(self, whole: Any, bias: Parameter | None, *span: int) -> None:
        old: LayerWeights = whole._weights
        codes = old.layout(whole._part).read(old.parts[whole._part], torch.device("cpu"))
        dimension, _, size = span
        n, k = (whole.out_features, size) if dimension else (size, old.k)
        is_scattered = k < old.k and codes.g_idx is not None
        format = old.format.in_shards(old.k // k) if is_scattered else old.format
        layout = layout_for(format, n, k)
        layout.require_whole_words()
        stored = layout.write(sliced(format, codes, *span))
        self._hold(LayerWeights(format, [n], k, [stored], old.dtype, old.simulate), bias)
        self.prepare(old.place.device)

    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        """The codes as the device holds them, which are no matrix of numbers. See `dequantize`."""
        weights = self._weights
        if not weights.calls:
            return weights.place.new_empty(0, dtype=torch.uint8)
        return weights.calls[self._part].operands.weight.detach().view(torch.uint8)

    @property
    def compute_dtype(self) -> torch.dtype:
        """That of the activations in the kernels. PEFT gives it to adapters."""
        return self._weights.dtype

    def dequantize(self) -> Tensor:
        """The N x K weights that the kernels multiply by."""
        call = self._weights.call(self._part)
        spec = call.spec_with_bias if self._weights.has_bias else call.spec
        whole = transposed_weights(spec, self.simulate, call.operands, 0, self.in_features)
        return whole.narrow(-1, call.start or 0, self.out_features).t()

    def _product(self, x: Tensor, bias: Tensor | None) -> Tensor:
        weights = self._weights
        call, dtype = weights.call(self._part), weights.dtype
        wanted = autocast_dtype(self.simulate) or x.dtype
        if x.dtype != dtype:
            if not x.is_floating_point():
                raise TypeError(f"the input is {x.dtype}, and must be of floats")
            x = x.to(dtype)
        if bias is not None and bias.dtype != dtype:
            bias = bias.to(dtype)
        spec = call.spec if bias is None else call.spec_with_bias
        y = linear(spec, self.simulate, x, bias, *call.operands)
        if call.start is not None:
            y = y.narrow(-1, call.start, self.out_features)
        return y if wanted == dtype else y.to(wanted)

    def reset_parameters(self) -> None:
        """The weights are frozen."""

    def _all_weights(self) -> list[LayerWeights]:
        return [self._weights]

    def _stored(self) -> Stored:
        return self._weights.parts[self._part]

    def _load_stored(self, stored: Stored, prefix: str, *reports: Any) -> None:
        _base.load_parts(self._weights, {self._part: (prefix, stored)}, *reports)

    def extra_repr(self) -> str:
        format = self._weights.format
        return f"{super().extra_repr()}, weights={format.element}, layout={format.layout}"
