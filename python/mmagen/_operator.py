"""The launch as an operator, mmagen::gemm, for PyTorch's tracers and autograd.

The spec itself is an argument, so a compiled or exported graph depends on no other state.
"""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NoReturn

import torch
from torch import Tensor

from mmagen import _dispatch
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


def _refuse_backward(*_arguments: object) -> NoReturn:
    raise RuntimeError(
        "an mmagen GEMM has no backward pass; call it under torch.no_grad(), or from your own "
        "torch.autograd.Function, or use mmagen.nn.Linear"
    )


class _ForwardOnly(torch.autograd.Function):
    """Its backward pass fails when it runs. torch.compile traces one even if none will."""

    @staticmethod
    def forward(context: Any, run: Callable[..., Any], *tensors: Tensor | None) -> Any:
        context.forms = [x if x is None else (x.shape, x.dtype) for x in tensors]
        results = run(*tensors)
        return tuple(results) if isinstance(results, list) else results

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        needs = zip(context.forms, context.needs_input_grad[1:], strict=True)
        return None, *(
            _no_gradient([*gradients], *x) if is_needed else None for x, is_needed in needs
        )


def _forward_only(run: Callable[..., Any], *tensors: Tensor | None) -> Any:
    return (
        _dispatch.recorded(_ForwardOnly, run, *tensors)
        if _dispatch.needs_gradient(*tensors)
        else run(*tensors)
    )


def _decompose(*arguments: Any) -> list[Tensor]:
    before, tensors, after = arguments[:3], arguments[3], arguments[4:]
    return [*_forward_only(lambda *each: _kernel(*before, each, *after), *tensors)]


_no_gradient = _dispatch.define_kernel(
    "no_gradient(Tensor[] gradients, SymInt[] shape, ScalarType dtype) -> Tensor",
    _refuse_backward,
    lambda gradients, shape, dtype: gradients[0].new_empty(shape, dtype=dtype),
    itemgetter(0),
)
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
    lambda *x: _forward_only(lambda *tensors: _quantize_kernel(*x[:2], *tensors), *x[2:]),
)
