"""The launch as an operator, mmagen::gemm, for PyTorch's tracers and autograd.

The spec itself is an argument, so a compiled or exported graph depends on no other state.
"""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor

from mmagen import _dispatch
from mmagen._forward_only import forward_only
from mmagen._groups import Shapes
from mmagen._launcher import launcher_for
from mmagen._problem import Problem

_PARAMETERS = (
    "(str spec, bool simulate, str names, Tensor[] tensors, SymInt[]? packed_shape, "
    "float? alpha, float? beta, SymInt? expected_rows=None)"
)


def _shapes_of(
    problem: Problem, named: Mapping[str, Tensor], packed_shape: Sequence[int] | None
) -> Shapes:
    shapes: dict[str, Sequence[int]] = {name: x.shape for name, x in named.items()}
    if problem.packed and packed_shape:
        shapes[problem.packed] = packed_shape
    return shapes


def _launch(
    spec: str,
    simulate: bool,
    names: str,
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
    *numbers: Any,
) -> list[Tensor]:
    """D, and then what else the launch writes. Each starts as the tensor of its name, if any."""
    launcher, named = launcher_for(spec, simulate), dict(zip(names.split(), tensors, strict=True))
    problem = launcher.problem
    shapes = _shapes_of(problem, named, packed_shape)
    for name in *({"d"} & named.keys()), *problem.written:
        new = torch.empty_strided if name in named else launcher.new_strided
        dtype, device = problem.result_dtype(name), tensors[0].device
        result = new(*problem.written_for(name, shapes), dtype=dtype, device=device)
        if name in named:
            check_like(name, named[name], result)
            result.copy_(named[name])
        named[name] = result
    d = launcher.launch(named, tuple(packed_shape) if packed_shape else None, *numbers)
    return [d, *(named[name] for name in problem.written)]


def _trace(
    spec: str,
    simulate: bool,
    names: str,
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
    *_numbers: object,
) -> list[Tensor]:
    """Checks are left to the launch, where they need no guards and raise their own errors."""
    problem = launcher_for(spec, simulate).problem
    shapes = _shapes_of(problem, dict(zip(names.split(), tensors, strict=True)), packed_shape)
    return [
        tensors[0].new_empty_strided(
            *problem.written_for(name, shapes), dtype=problem.result_dtype(name)
        )
        for name in ("d", *problem.written)
    ]


def check_like(name: str, given: Tensor, result: Tensor) -> None:
    if (given.shape, given.dtype, given.device) != (result.shape, result.dtype, result.device):
        raise ValueError(f"{name} must have the result's shape, dtype and device")


def _decompose(*arguments: Any) -> list[Tensor]:
    before, tensors, after = arguments[:3], arguments[3], arguments[4:]
    return [*forward_only(lambda *each: _kernel(*before, each, *after), *tensors)]


_kernel = _dispatch.define_kernel(
    f"gemm_kernel{_PARAMETERS} -> Tensor[]", _launch, _trace, itemgetter(3)
)
gemm = _dispatch.define(f"gemm{_PARAMETERS} -> Tensor", lambda *x: _decompose(*x)[0])
gemm_with_outputs = _dispatch.define(f"gemm_with_outputs{_PARAMETERS} -> Tensor[]", _decompose)

_QUANTIZE = "(str spec, bool simulate, Tensor x, Tensor? global_scale) -> (Tensor, Tensor)"
_quantize_kernel = _dispatch.define_kernel(
    f"quantize_kernel{_QUANTIZE}",
    lambda spec, simulate, *tensors: launcher_for(spec, simulate).quantize(*tensors),
    lambda spec, simulate, x, _global_scale: launcher_for(spec, simulate).new_quantised(x),
)
quantize = _dispatch.define(
    f"quantize{_QUANTIZE}",
    lambda *x: forward_only(lambda *tensors: _quantize_kernel(*x[:2], *tensors), *x[2:]),
)
