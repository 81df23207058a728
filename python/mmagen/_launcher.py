"""Calls a spec's entry points on real tensors."""

import functools
import struct
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from mmagen import _images, _library
from mmagen._matrices import Form, Matrix
from mmagen._problem import Problem

# Each value takes 8 bytes.
_FORMATS = {"f32": "f4x", "f64": "d"}

Value = Tensor | float
# A Form that is quicker to make.
_FormTuple = tuple[Sequence[int], Sequence[int], torch.dtype, torch.device]


class _Plan(NamedTuple):
    """What the tensors' forms decide."""

    values: Sequence[float]
    device: torch.device
    shape: Sequence[int]
    strides: Sequence[int]


class Launcher:
    def __init__(self, spec: str, simulate: bool) -> None:
        self.problem = Problem(spec)
        self._spec = spec
        self._simulate = simulate
        self._slots = {name: slot for slot, name in enumerate(self.problem.fields)}
        self._format = "=" + "".join(_FORMATS.get(x, "q") for x in self.problem.fields.values())
        self._dtype = self.problem.result_dtype()
        self._opened: dict[int, _library.OpenGemm] = {}
        self._opening = threading.Lock()
        # A model repeats a few shapes, and checking takes longer than launching.
        self._plan = functools.lru_cache(maxsize=1024)(self._make_plan)
        self._plan_quantising = functools.lru_cache(maxsize=1024)(self._make_quantising_plan)

    def launch(
        self,
        tensors: Mapping[str, Tensor],
        packed_shape: tuple[int, ...] | None,
        alpha: float | None,
        beta: float | None,
    ) -> Tensor:
        values, d = self._values(tensors, packed_shape)
        self._set_factors(values, alpha, beta, has_c="c" in tensors)
        if "workspace" in tensors:
            _check_workspace(tensors["workspace"], self._call(b"workspace_bytes", values, d.device))
        self._call(b"launch", values, d.device)
        return d

    def workspace_bytes(
        self, tensors: Mapping[str, Tensor], packed_shape: tuple[int, ...] | None
    ) -> int:
        values, d = self._values(tensors, packed_shape)
        return self._call(b"workspace_bytes", values, d.device)

    def pack(self, tensors: Mapping[str, Tensor], check: bool) -> tuple[Tensor, tuple[int, ...]]:
        """`tensors` has the input that is packed, first."""
        forms = {name: Form(*_form_of(tensor)) for name, tensor in tensors.items()}
        device = self._device_of(forms)
        fields, shape = self.problem.packing_fields(forms)
        if "zero_b" in tensors and self.problem.order == "plain":
            tensors = _with_equal_strides(tensors, self.problem.only_for_packing)
            forms = {name: Form(*_form_of(tensor)) for name, tensor in tensors.items()}
            fields, shape = self.problem.packing_fields(forms)
        values: list[Value] = [*self._in_order(fields)]
        size = self._call(b"packed_bytes", values, device)
        packed = torch.empty(size, dtype=torch.uint8, device=device)
        refused = torch.zeros((), dtype=torch.int32, device=device)
        for name, tensor in tensors.items():
            values[self._slots[name]] = tensor
        self._call(b"pack", [*values, packed, refused], device)
        if check and refused.item():
            raise ValueError(self._complaint_about_packing(tensors))
        return packed, shape

    def new_quantised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        a, scales = self.problem.quantised_for(x.shape)
        return (
            x.new_empty(a, dtype=self.problem.result_dtype("a")),
            x.new_empty(scales, dtype=self.problem.result_dtype("scale_a")),
        )

    def quantize(self, x: Tensor, global_scale: Tensor | None) -> tuple[Tensor, Tensor]:
        a, scales = self.new_quantised(x)
        tensors = {"x": x, "a": a, "scale_a": scales}
        if global_scale is not None:
            tensors["global_scale_a"] = global_scale
        fields, parameters, device = self._plan_quantising(
            tuple(tensors), *map(_form_of, tensors.values())
        )
        values: list[Value] = [*fields, x, *parameters, a, scales]
        if global_scale is not None:
            values[self._slots["global_scale_a"]] = global_scale
        self._call(b"quantize_a", values, device)
        return a, scales

    def _make_quantising_plan(
        self, names: tuple[str, ...], *each: _FormTuple
    ) -> tuple[list[int], list[int], torch.device]:
        forms = {name: Form(*form) for name, form in zip(names, each, strict=True)}
        fields, parameters = self.problem.quantising_fields(forms)
        return self._in_order(fields), parameters, self._device_of(forms)

    def swizzle_scales(self, scales: Tensor) -> Tensor:
        each = (x for x in self.problem.scales.values() if x.input != "d")
        scale = next((x for x in each if x.element in ("ue8m0", "ue4m3")), None)
        if scale is None:
            raise TypeError(f"{self.problem.name} has no scales of 8 bits")
        self._check_device("scales", scales.device)
        matrix = Matrix(scale.element, bits=8, row_major=True)
        placed = matrix.place("scales", Form(*_form_of(scales)), batched=False)
        fields, sizes = self._in_order({}), [placed.rows, placed.cols]
        result = scales.new_empty(self._call(b"swizzled_bytes", [*fields, *sizes], scales.device))
        self._call(b"swizzle_scales", [*fields, result, scales, *sizes, placed.ld], scales.device)
        return result

    def _complaint_about_packing(self, given: Mapping[str, Tensor]) -> str:
        if self.problem.is_sparse:
            return f"a group of {self.problem.packed} has more non-zeros than the spec allows"
        rules = ["weights and scales must be finite, also in the activations' type"]
        if "zero_b" in given:
            rules.append("zero_b must be in the weights' range")
        if "g_idx" in given:
            rules.append("g_idx must name each group as often as plain order does")
        return "b cannot be packed: " + "; ".join(rules)

    def _values(
        self, tensors: Mapping[str, Tensor], packed_shape: tuple[int, ...] | None
    ) -> tuple[list[Value], Tensor]:
        plan = self._plan(packed_shape, tuple(tensors), *map(_form_of, tensors.values()))
        values: list[Value] = [*plan.values]
        for name, tensor in tensors.items():
            values[self._slots[name]] = tensor
        d = tensors.get("d")
        if d is None:
            d = torch.empty_strided(plan.shape, plan.strides, dtype=self._dtype, device=plan.device)
            values[self._slots["d"]] = d
        elif d.numel() and d.data_ptr() in (tensors["a"].data_ptr(), tensors["b"].data_ptr()):
            raise ValueError("d shares its memory with a or b; only c may be d")
        for name in self.problem.written:
            others = (x.data_ptr() for key, x in {**tensors, "d": d}.items() if key != name)
            if d.numel() and tensors[name].data_ptr() in others:
                raise ValueError(f"{name} shares its memory with another argument")
        return values, d

    def _make_plan(
        self, packed_shape: tuple[int, ...] | None, names: tuple[str, ...], *each: _FormTuple
    ) -> _Plan:
        forms = {name: Form(*form) for name, form in zip(names, each, strict=True)}
        device = self._device_of(forms)
        given = {**forms}
        if packed := self.problem.packed:
            forms[packed] = forms[packed]._replace(shape=packed_shape or ())
        shape, strides = self.problem.result_for(forms["a"].shape, forms["b"].shape)
        forms.setdefault("d", Form(shape, strides, self._dtype, device))
        values = self._in_order(self.problem.launch_fields(forms))
        if packed:
            _check_packed(packed, given[packed], self._call(b"packed_bytes", values, device))
        return _Plan(values, device, shape, strides)

    def _in_order(self, fields: Mapping[str, int]) -> list[int]:
        return [fields.get(name, 0) for name in self._slots]

    def _device_of(self, forms: Mapping[str, Form]) -> torch.device:
        first = next(iter(forms))
        device = forms[first].device
        for name, form in forms.items():
            self._check_device(name, form.device)
            if form.device != device:
                raise ValueError(f"{name} is on {form.device}, and {first} is on {device}")
        return device

    def _check_device(self, name: str, device: torch.device) -> None:
        if self._simulate and device.type != "cpu":
            raise ValueError(f"{name} is on {device}, and the simulator takes CPU tensors")
        if not self._simulate and device.type != "cuda":
            raise ValueError(f"{name} is on {device}, and must be on a CUDA device")

    def _set_factors(
        self, values: list[Value], alpha: float | None, beta: float | None, has_c: bool
    ) -> None:
        for name, given, usual in ("alpha", alpha, 1), ("beta", beta, int(has_c)):
            if given is not None:
                self.problem.check_applies(name)
                is_integer = self.problem.fields[name] == "i32"
                values[self._slots[name]] = _as_int32(name, given) if is_integer else float(given)
            elif name in self._slots:
                values[self._slots[name]] = usual
        if beta and not has_c:
            raise TypeError(f"beta is {beta}, so {self.problem.name} needs c")

    def _call(self, function: bytes, values: Sequence[Value], device: torch.device) -> int:
        numbers = [x if type(x) in (int, float) else x.data_ptr() for x in values]  # type: ignore[union-attr]
        packed = struct.pack(self._format + "q" * (len(values) - len(self._slots)), *numbers)
        if self._simulate:
            return self._on(_library.SIMULATOR).call(function, packed, [*map(_extent, values)], 0)
        # torch.cuda.current_stream() builds an object, which takes as long as the launch.
        stream = torch._C._cuda_getCurrentRawStream(device.index)
        return self._on(device.index).call(function, packed, (), stream)

    def _on(self, device: int) -> _library.OpenGemm:
        if device not in self._opened:
            with self._opening:
                if device not in self._opened:
                    self._opened[device] = self._open(device)
        return self._opened[device]

    def _open(self, device: int) -> _library.OpenGemm:
        # A ROCm build of PyTorch also calls its devices "cuda".
        device_type = _library.ROCM if torch.version.hip else _library.CUDA
        opened = _library.OpenGemm(self._spec, device_type, device)
        if opened.image_kind:
            opened.load(_images.image_for(self._spec, opened.target, opened.image_kind))
        return opened


@functools.cache
def launcher_for(spec: str, simulate: bool) -> Launcher:
    return Launcher(spec, simulate)


def _form_of(tensor: Tensor) -> _FormTuple:
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.device


def _with_equal_strides(tensors: Mapping[str, Tensor], packed: Sequence[str]) -> dict[str, Tensor]:
    """Packing reads the zero points with the strides of the scales."""
    if "scale_b" not in packed:
        return {**tensors}
    scales, zeros = torch.broadcast_tensors(tensors["scale_b"], tensors["zero_b"])
    return {**tensors, "scale_b": scales.contiguous(), "zero_b": zeros.contiguous()}


def _extent(value: Value) -> int:
    """The bytes from a tensor's first element to the end of its last."""
    if not isinstance(value, Tensor) or value.numel() == 0:
        return 0
    last = sum((size - 1) * step for size, step in zip(value.shape, value.stride(), strict=True))
    return (last + 1) * value.element_size()


def _as_int32(name: str, value: float) -> int:
    if not -(2**31) <= value < 2**31 or value != int(value):
        raise ValueError(f"{name} is {value}, but an s32 result takes a 32-bit integer")
    return int(value)


def _check_packed(name: str, data: Form, needed: int) -> None:
    """The launcher gets only an address, so it cannot know what lies behind it."""
    is_flat = len(data.shape) == 1 and (data.strides[0] == 1 or data.shape[0] <= 1)
    if data.dtype != torch.uint8 or not is_flat or data.shape[0] < needed:
        raise ValueError(
            f"{name}.data is {data.dtype} with shape {tuple(data.shape)} and strides "
            f"{tuple(data.strides)}, but pack() gave {needed} contiguous bytes of torch.uint8; "
            "pack it again"
        )


def _check_workspace(workspace: Tensor, needed: int) -> None:
    if not workspace.is_contiguous() or workspace.nbytes < needed:
        raise ValueError(f"workspace must be contiguous, with at least {needed} bytes")
