"""From a checkpoint's quantised weights to a spec, and to what its launches read on a device."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from mmagen._checkpoints.codes import Codes, joined
from mmagen._checkpoints.formats import ELEMENTS, Format
from mmagen._checkpoints.layouts import Layout, Stored, layout_for
from mmagen._launcher import launcher_for
from mmagen._linear import Operands
from mmagen._matrices import dtypes_for

SIMULATED_TARGET = "sm_90a"
_Call = TypeVar("_Call")


def layer_spec(keys: Mapping[str, Any], n: int, k: int, simulate: bool, **epilogue: object) -> str:
    spec = {"op": "gemm", "shape": {"m": "dynamic", "n": n, "k": k}, **keys}
    if epilogue:
        spec["epilogue"] = epilogue
    # The promise leaves out the slow kernel, and a third of the time to compile.
    is_gated = epilogue.keys() & {"activation", "pairs"}
    if k % (32 if "scale" in keys else 8) == 0 and n % (16 if is_gated else 8) == 0:
        spec["alignment"] = 16
    if simulate:
        spec["target"] = SIMULATED_TARGET
    return json.dumps(spec, sort_keys=True)


def plain_keys(dtype: torch.dtype) -> dict[str, Any]:
    return {"dtypes": dict.fromkeys("ad", ELEMENTS[dtype])}


def can_run_on(device: torch.device, simulate: bool) -> bool:
    return device.type == ("cpu" if simulate else "cuda")


def keys_for(format: Format, dtype: torch.dtype, matrices: Sequence[Codes]) -> dict[str, Any]:
    """Of the fastest spec that serves all these, whatever their config says of them."""
    keys = format.keys(dtype)
    if keys.pop("weights", {}).get("packed"):  # Codes are in the plain order.
        keys["weights"] = {"packed": True}
    if any(each.g_idx is not None for each in matrices):
        keys["weights"] = {"g_idx": True, **({"shards": format.shards} if format.shards else {})}
    first = matrices[0]
    if first.scales is None:
        return keys
    scale = keys["scale"]["b"]
    if scale["block"] == "tensor" and len(first.scales) > 1:
        scale["block"] = "row"
    if not format.block[1]:
        scale["format"] = "f32"  # The epilogue applies it, and need not round it.
    if first.zeros is not None:
        usual = scale["zero_point"]
        is_usual = all(x.zeros is not None and (x.zeros == usual).all() for x in matrices)
        scale["zero_point"] = usual if is_usual else True
    return keys


def operands_for(spec: str, simulate: bool, format: Format, matrix: Codes) -> Operands:
    """For a grouped spec, the matrix is a stack."""
    launcher = launcher_for(spec, simulate)
    problem = launcher.problem
    codes, scales, whole = matrix.codes, matrix.scales, matrix.global_scale
    launcher.open(codes.device)
    if scales is None:
        codes = codes.to(problem.result_dtype("b"))
    else:
        scales = _scales_as(problem.scales["scale_b"].element, scales)
    if whole is not None:
        whole = whole.expand(*codes.shape[:-2], problem.wholes["b"]).contiguous()
    input_scale = None if matrix.input_scale is None else matrix.input_scale.float().view(-1, 1)
    if not problem.packed:
        return Operands(codes, scales, whole, input_scale)
    g_idx = matrix.g_idx
    if g_idx is None and "g_idx" in problem.fields:
        g_idx = torch.arange(problem.fixed["k"], device=codes.device).int() // format.block[1]
    arrays = {"scale_b": scales, "zero_b": matrix.zeros, "g_idx": g_idx}
    tensors = {name: arrays[name] for name in problem.only_for_packing}
    given = {name: x.contiguous() for name, x in {"b": codes, **tensors}.items() if x is not None}
    data, _ = launcher.pack({n: x if n == "g_idx" else x.mT for n, x in given.items()}, check=True)
    return Operands(data, None if "scale_b" in tensors else scales, whole, input_scale)


def _scales_as(element: str, scales: Tensor) -> Tensor:
    converted = scales.to(dtypes_for(element)[0]).contiguous()
    if not converted.float().isfinite().all():
        raise ValueError(f"its scales must be finite in {element}")
    is_rounded = element == "ue8m0" and scales.dtype != converted.dtype
    if is_rounded and not torch.equal(converted.float(), scales.float()):
        raise ValueError("its config says ue8m0, but its scales are not powers of two")
    return converted


def frozen(operands: Operands) -> Operands:
    """torch.compile takes a Parameter to stay where it is, and does not copy it into its graphs."""
    return operands.each(lambda x: torch.nn.Parameter(x, requires_grad=False))


class Call(NamedTuple):
    spec: str
    spec_with_bias: str
    operands: Operands
    # The first of the result's columns that are the layer's own, if it has others too.
    start: int | None = None


class Weights(Generic[_Call]):
    """Layers of one K and format. Only the checkpoint's tensors are state, and they stay in the
    host's memory. What a device holds is made again from them for each device and type.
    """

    def __init__(
        self,
        format: Format,
        sizes: list[int],
        k: int,
        parts: list[Stored],
        dtype: torch.dtype,
        simulate: bool,
    ) -> None:
        """`sizes` has each part's N."""
        self.format, self.sizes, self.k, self.simulate = format, sizes, k, simulate
        for index, each in enumerate(parts):
            self.layout(index).check(each)
        self.parts = parts
        # Empty, with the device and the type of the activations.
        self.place = torch.empty(0, dtype=dtype, device="meta")
        # torch.compile would check all of a tensor at each call, to read its type.
        self.dtype = dtype
        self._forget()

    def layout(self, part: int) -> Layout:
        return layout_for(self.format, self.sizes[part], self.k)

    def move(self, change: Callable[[Tensor], Tensor]) -> None:
        """As a module's `_apply`. A type that no kernel takes leaves the type as it was."""
        place = change(self.place)
        self.move_to(place.device, place.dtype if place.dtype in ELEMENTS else self.dtype)

    def move_to(self, device: torch.device, dtype: torch.dtype) -> None:
        place = torch.empty(0, dtype=dtype, device=device)
        if (place.device, dtype) != (self.place.device, self.dtype):
            self._update(self.parts, place)

    def load(self, parts: Mapping[int, Stored], device: torch.device | None = None) -> None:
        """Nothing changes if they are refused."""
        for index, each in parts.items():
            self.layout(index).check(each)
        place = self.place if device is None else self.place.new_empty(0, device=device)
        self._update([parts.get(i, old) for i, old in enumerate(self.parts)], place)

    def _update(self, parts: list[Stored], place: Tensor) -> None:
        has_data = not any(tensor.is_meta for each in parts for tensor in each.values())
        if has_data and can_run_on(place.device, self.simulate):
            # What is made here outlives any inference mode, and may be saved for a backward pass.
            with torch.inference_mode(False):
                codes = [self.layout(i).read(each, place.device) for i, each in enumerate(parts)]
                self._prepare(codes, place.dtype)
        else:
            self._forget()
        self.parts, self.place, self.dtype = parts, place, place.dtype

    def _prepare(self, parts: list[Codes], dtype: torch.dtype) -> None:
        raise NotImplementedError

    def _forget(self) -> None:
        self.calls: list[_Call] = []

    def call(self, index: int) -> _Call:
        if self.calls:
            return self.calls[index]
        if can_run_on(self.place.device, self.simulate):
            raise ValueError("the layer has no weights yet; load its state_dict")
        remedy = "the simulator takes CPU tensors" if self.simulate else "move it to a GPU"
        raise ValueError(f"the layer is on {self.place.device}; {remedy}")

    def __getstate__(self) -> dict[str, Any]:
        bare = object.__new__(type(self))
        bare.__dict__.update(self.__dict__)
        bare._forget()
        return bare.__dict__

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        parts = [{name: on_host(x) for name, x in each.items()} for each in self.parts]
        self._update(parts, self.place)


def on_host(tensor: Tensor) -> Tensor:
    return tensor.detach() if tensor.is_meta else tensor.detach().cpu()


class LayerWeights(Weights[Call]):
    """Those of one layer, or of several that read one input. Each has a call.

    `joint` takes them all, if one launch can. With an `activation` they are a gate and its up.
    """

    # These are set before it first moves.
    has_bias = False
    activation: str | None = None

    def _forget(self) -> None:
        super()._forget()
        self.joint: Call | None = None

    def _prepare(self, parts: list[Codes], dtype: torch.dtype) -> None:
        # A sparse matrix is packed for one epilogue.
        may_join = len(parts) > 1 and not (self.activation and self.format.is_sparse)
        whole = joined(self.format, parts) if may_join else None
        if whole is None:
            self.calls, self.joint = [self._call_for(each, dtype) for each in parts], None
        elif self.activation is None:
            joint = self._call_for(whole, dtype)
            starts = itertools.accumulate(self.sizes[:-1], initial=0)
            self.calls, self.joint = [joint._replace(start=start) for start in starts], joint
        else:
            self._prepare_gated(whole, dtype, self.activation)

    def _prepare_gated(self, both: Codes, dtype: torch.dtype, activation: str) -> None:
        arguments = keys_for(self.format, dtype, [both]), sum(self.sizes), self.k, self.simulate
        gated = layer_spec(*arguments, activation=activation)
        operands = frozen(operands_for(gated, self.simulate, self.format, both))
        # Each half alone is the same matrix under another epilogue, so it takes no more memory.
        halves = (layer_spec(*arguments, pairs="halves", formula=name) for name in ("gate", "up"))
        self.calls, self.joint = (
            [Call(x, x, operands) for x in halves],
            Call(gated, gated, operands),
        )

    def _call_for(self, part: Codes, dtype: torch.dtype) -> Call:
        arguments = keys_for(self.format, dtype, [part]), len(part.codes), self.k, self.simulate
        plain, biased = layer_spec(*arguments), layer_spec(*arguments, bias=True)
        used = biased if self.has_bias else plain
        return Call(plain, biased, frozen(operands_for(used, self.simulate, self.format, part)))
