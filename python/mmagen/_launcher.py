"""Calls a spec's entry points on real tensors."""

import functools
import math
import struct
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mmagen import _images, _library
from mmagen._matrices import Form, Matrix, contiguous_strides, is_contiguous, zeros_strided
from mmagen._problem import Problem
from mmagen._tensors import Allocator, allocator_for
from mmagen._workspaces import SPARE_BYTES, workspace_for

# Each value takes 8 bytes.
_FORMATS = {"f32": "f4x", "f64": "d"}
_ALIGNMENT = 256

Value = Tensor | float
# A Form that is quicker to make.
_FormTuple = tuple[Sequence[int], Sequence[int], torch.dtype, torch.device]


class Plan(NamedTuple):
    """What the tensors' forms decide of a call."""

    function: bytes
    values: list[float]
    # Where the address of each tensor goes among the values.
    slots: Sequence[int]
    packer: struct.Struct
    device: torch.device
    # That the caller has not brought.
    workspace_bytes: int = 0
    # Of D.
    shape: Sequence[int] = ()
    strides: Sequence[int] = ()


class Quantising(NamedTuple):
    """How a launch gets A and its scales from x."""

    plan: Plan
    new_a: Allocator
    new_scales: Allocator
    # Where the scales follow A in a workspace's spare bytes, or 0 if those are too few.
    scales_at: int


class Launcher:
    def __init__(self, spec: str, simulate: bool) -> None:
        self.problem = Problem(spec)
        self._spec = spec
        self._simulate = simulate
        self._slots = {name: slot for slot, name in enumerate(self.problem.fields)}
        self._format = "=" + "".join(_FORMATS.get(x, "q") for x in self.problem.fields.values())
        self._dtype = self.problem.result_dtype()
        self.new_strided = zeros_strided if self.problem.leaves_rows else torch.empty_strided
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
        expected_rows: int | None = None,
    ) -> Tensor:
        plan = self.plan_for(tensors, packed_shape, expected_rows)
        if self._simulate and self.problem.groups:
            fields = dict(zip(self._slots, plan.values, strict=True))
            self.problem.groups.check_contents(tensors, fields)
        arguments = [*tensors.values()]
        d = tensors.get("d")
        if d is None:
            d = self.new_strided(plan.shape, plan.strides, dtype=self._dtype, device=plan.device)
            arguments.append(d)
        elif d.numel():
            self._check_apart(d.data_ptr(), tensors)
        for name in self.problem.written:
            others = (x.data_ptr() for key, x in {**tensors, "d": d}.items() if key != name)
            if d.numel() and tensors[name].data_ptr() in others:
                raise ValueError(f"{name} shares its memory with another argument")
        if alpha is not None or beta is not None:
            plan = plan._replace(values=[*plan.values])
            self._set_factors(plan.values, alpha, beta, has_c="c" in tensors)
        self.start(plan, arguments)
        return d

    def _check_apart(self, d: int, tensors: Mapping[str, Tensor]) -> None:
        if d in (tensors["a"].data_ptr(), tensors["b"].data_ptr()):
            raise ValueError("d shares its memory with a or b; only c may be d")
        self.problem.aliases.check(tensors)

    def plan_for(
        self,
        tensors: Mapping[str, Tensor],
        packed_shape: tuple[int, ...] | None,
        expected_rows: int | None = None,
    ) -> Plan:
        """Of a launch on tensors like these, in this order, and then on D unless it is one."""
        forms = map(_form_of, tensors.values())
        return self._plan(packed_shape, expected_rows, tuple(tensors), *forms)

    def start(
        self, plan: Plan, tensors: Sequence[Tensor], quantising: Quantising | None = None
    ) -> None:
        """Every layer's call comes through here, so it does no more than it must.

        With `quantising` the first tensor is x, and the plan's last slot is for A's scales.
        """
        function, constants, slots, packer, place, size, _, _ = plan
        values: list[Any] = constants.copy()
        if self._simulate:
            tensors = self._quantised(quantising, tensors) if quantising else tensors
            for slot, tensor in zip(slots, tensors, strict=True):
                values[slot] = tensor
            self._call(function, values, place)
            return
        device = place.index
        gemm = self._opened.get(device) or self._on(device)
        stream = torch._C._cuda_getCurrentRawStream(device)
        # Allocating A and its scales takes as long as a launch.
        wants_spare = quantising and quantising.scales_at
        workspace = workspace_for(gemm, device, stream, size) if size or wants_spare else None
        if quantising and not (wants_spare and workspace):
            tensors, quantising = self._quantised(quantising, tensors), None
        for index, tensor in enumerate(tensors):
            values[slots[index]] = tensor.data_ptr()
        if workspace is None:
            gemm.start(function, packer.pack(*values), len(values), stream)
            return
        if size:
            values[self._slots["workspace"]] = workspace.address
        with workspace.lock:
            if quantising:
                first = quantising.plan
                own, (a, scales, x) = first.values.copy(), first.slots
                own[x] = values[slots[0]]
                own[a] = values[slots[0]] = workspace.spare
                own[scales] = values[slots[-1]] = workspace.spare + quantising.scales_at
                gemm.start(first.function, first.packer.pack(*own), len(own), stream)
            gemm.start(function, packer.pack(*values), len(values), stream)

    def _quantised(self, quantising: Quantising, tensors: Sequence[Tensor]) -> list[Tensor]:
        a, scales = quantising.new_a(), quantising.new_scales()
        self.start(quantising.plan, (a, scales, tensors[0]))
        return [a, *tensors[1:], scales]

    def open(self, device: torch.device) -> None:
        """Compiles and loads the kernels now, as the first call would."""
        self._on(_library.SIMULATOR if self._simulate else device.index)

    def workspace_bytes(
        self,
        tensors: Mapping[str, Tensor],
        packed_shape: tuple[int, ...] | None,
        expected_rows: int | None,
    ) -> int:
        others = {name: x for name, x in tensors.items() if name != "workspace"}
        return self.plan_for(others, packed_shape, expected_rows).workspace_bytes

    def pack(self, tensors: Mapping[str, Tensor], check: bool) -> tuple[Tensor, tuple[int, ...]]:
        """`tensors` has the input that is packed, first."""
        forms = {name: Form(*_form_of(tensor)) for name, tensor in tensors.items()}
        device = self._device_of(forms)
        fields, shape = self.problem.packing_fields(forms)
        if {"zero_b", "offset_b"} & {*tensors} and self.problem.order == "plain":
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
        given = [x] if global_scale is None else [x, global_scale]
        plan, a_shape, scales_shape = self._plan_quantising(*map(_form_of, given))
        a_dtype, scale_dtype = self._quantised_dtypes
        a = torch.empty(a_shape, dtype=a_dtype, device=plan.device)
        scales = torch.empty(scales_shape, dtype=scale_dtype, device=plan.device)
        self.start(plan, (a, scales, *given))
        return a, scales

    def quantising_for(self, x: Tensor) -> Quantising:
        plan, *shapes = self._plan_quantising(_form_of(x))
        forms = [*zip(shapes, self._quantised_dtypes, strict=True)]
        new_a, new_scales = (allocator_for(*form, plan.device) for form in forms)
        a_bytes, scales_bytes = (math.prod(shape) * dtype.itemsize for shape, dtype in forms)
        at = -(-a_bytes // _ALIGNMENT) * _ALIGNMENT
        return Quantising(plan, new_a, new_scales, at if at + scales_bytes <= SPARE_BYTES else 0)

    @functools.cached_property
    def _quantised_dtypes(self) -> tuple[torch.dtype, torch.dtype]:
        return self.problem.result_dtype("a"), self.problem.result_dtype("scale_a")

    def _make_quantising_plan(self, *given: _FormTuple) -> tuple[Plan, list[int], list[int]]:
        """Also the shapes of A and of its scales."""
        forms = dict(zip(("x", "global_scale_a"), (Form(*each) for each in given), strict=False))
        device = self._device_of(forms)
        shapes = self.problem.quantised_for(forms["x"].shape)
        for name, shape, dtype in zip(
            ("a", "scale_a"), shapes, self._quantised_dtypes, strict=True
        ):
            forms[name] = Form(shape, contiguous_strides(shape), dtype, device)
        fields, parameters = self.problem.quantising_fields(forms)
        values: list[float] = [*self._in_order(fields), 0, *parameters, 0, 0]
        slots = [len(values) - 2, len(values) - 1, len(self._slots)]
        if "global_scale_a" in forms:
            slots.append(self._slots["global_scale_a"])
        return Plan(b"quantize_a", values, slots, self._packer(len(values)), device), *shapes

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
        if "g_idx" in given and self.problem.shards:
            rules.append("g_idx must name groups of the layer")
        elif "g_idx" in given:
            rules.append("g_idx must name each group as often as plain order does")
        return "b cannot be packed: " + "; ".join(rules)

    def _make_plan(
        self,
        packed_shape: tuple[int, ...] | None,
        expected_rows: int | None,
        names: tuple[str, ...],
        *each: _FormTuple,
    ) -> Plan:
        forms = {name: Form(*form) for name, form in zip(names, each, strict=True)}
        device = self._device_of(forms)
        given = {**forms}
        if packed := self.problem.packed:
            forms[packed] = forms[packed]._replace(shape=packed_shape or ())
        shape, strides = self.problem.result_for({name: x.shape for name, x in forms.items()})
        forms.setdefault("d", Form(shape, strides, self._dtype, device))
        fields = self.problem.launch_fields(forms)
        if expected_rows is not None:
            self.problem.check_applies("expected_rows")
            if expected_rows < 0:
                raise ValueError(f"expected_rows is {expected_rows}, and cannot be negative")
            fields["expected_rows"] = min(expected_rows, fields["m"])
        values: list[float] = [*self._in_order(fields)]
        self._set_factors(values, None, None, has_c="c" in forms)
        if packed:
            _check_packed(packed, given[packed], self._call(b"packed_bytes", values, device))
        workspace_bytes = self._call(b"workspace_bytes", values, device)
        if "workspace" in forms:
            _check_workspace(forms["workspace"], workspace_bytes)
            workspace_bytes = 0
        slots, packer = [self._slots[name] for name in forms], self._packer(len(values))
        return Plan(b"launch", values, slots, packer, device, workspace_bytes, shape, strides)

    def _packer(self, count: int) -> struct.Struct:
        """Of the fields, and after them a function's own parameters."""
        return struct.Struct(self._format + "q" * (count - len(self._slots)))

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
        self, values: list[float], alpha: float | None, beta: float | None, has_c: bool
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
        packed = self._packer(len(values)).pack(*numbers)
        if self._simulate:
            return self._on(_library.SIMULATOR).call(function, packed, [*map(_extent, values)], 0)
        return self._on(device.index).call(function, packed, (), _current_stream(device.index))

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


_launchers: dict[tuple[str, bool], Launcher] = {}


def launcher_for(spec: str, simulate: bool) -> Launcher:
    """Threads that ask at once all get the same one, and so compile its kernels once."""
    key = spec, simulate
    return _launchers.get(key) or _launchers.setdefault(key, Launcher(spec, simulate))


def _current_stream(device: int) -> int:
    """torch.cuda.current_stream() builds an object, which takes as long as the launch."""
    return torch._C._cuda_getCurrentRawStream(device)


def _form_of(tensor: Tensor) -> _FormTuple:
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.device


def _with_equal_strides(tensors: Mapping[str, Tensor], packed: Sequence[str]) -> dict[str, Tensor]:
    """Packing reads zero points or offsets with the strides of the scales."""
    if "scale_b" not in packed:
        return {**tensors}
    name = "zero_b" if "zero_b" in tensors else "offset_b"
    scales, others = torch.broadcast_tensors(tensors["scale_b"], tensors[name])
    return {**tensors, "scale_b": scales.contiguous(), name: others.contiguous()}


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


def _check_workspace(workspace: Form, needed: int) -> None:
    size = math.prod(workspace.shape) * workspace.dtype.itemsize
    if not is_contiguous(workspace) or size < needed:
        raise ValueError(f"workspace must be contiguous, with at least {needed} bytes")
