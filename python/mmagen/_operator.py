"""The launch as an operator, mmagen::gemm, for PyTorch's tracers and autograd.

The spec itself is an argument, so a compiled or exported graph depends on no other state.
"""

from collections.abc import Callable, Sequence
from typing import NoReturn

import torch
from torch import Tensor

from mmagen._launcher import launcher_for
from mmagen._problem import Problem

_library = torch.library.Library("mmagen", "DEF")
_PARAMETERS = (
    "(str spec, bool simulate, str names, Tensor[] tensors, SymInt[]? packed_shape, "
    "float? alpha, float? beta)"
)


def _new_results(
    problem: Problem,
    names: Sequence[str],
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
) -> list[Tensor]:
    shapes: dict[str, Sequence[int]] = {"a": tensors[0].shape, "b": tensors[1].shape}
    if problem.packed and packed_shape:
        shapes[problem.packed] = packed_shape
    return [
        tensors[0].new_empty_strided(
            *problem.written_for(name, **shapes), dtype=problem.result_dtype(name)
        )
        for name in names
    ]


def _launch(
    spec: str,
    simulate: bool,
    names: str,
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
    alpha: float | None,
    beta: float | None,
) -> list[Tensor]:
    """D, and then what else the launch writes."""
    launcher = launcher_for(spec, simulate)
    further = launcher.problem.written
    outputs = _new_results(launcher.problem, further, tensors, packed_shape)
    named = dict(zip([*names.split(), *further], [*tensors, *outputs], strict=True))
    shape = tuple(packed_shape) if packed_shape else None
    return [launcher.launch(named, shape, alpha, beta), *outputs]


def _trace(
    spec: str,
    simulate: bool,
    _names: str,
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
    *_factors: float | None,
) -> list[Tensor]:
    """Checks are left to the launch, where they need no guards and raise their own errors."""
    problem = launcher_for(spec, simulate).problem
    return _new_results(problem, ["d", *problem.written], tensors, packed_shape)


def _backward(*_arguments: object) -> NoReturn:
    raise RuntimeError(
        "an mmagen GEMM has no backward pass; call it under torch.no_grad(), or from your own "
        "torch.autograd.Function"
    )


def _define(schema: str, run: Callable[..., object], trace: Callable[..., object]) -> None:
    name = schema.partition("(")[0]
    _library.define(schema, tags=[torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag])
    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"mmagen::{name}", trace, lib=_library)
    torch.library.register_autograd(f"mmagen::{name}", _backward, lib=_library)


_define(f"gemm{_PARAMETERS} -> Tensor", lambda *x: _launch(*x)[0], lambda *x: _trace(*x)[0])
_define(f"gemm_with_outputs{_PARAMETERS} -> Tensor[]", _launch, _trace)
_define(
    "quantize(str spec, bool simulate, Tensor x, Tensor? global_scale) -> (Tensor, Tensor)",
    lambda spec, simulate, *tensors: launcher_for(spec, simulate).quantize(*tensors),
    lambda spec, simulate, x, _global_scale: launcher_for(spec, simulate).new_quantised(x),
)
quantize = torch.ops.mmagen.quantize.default
gemm = torch.ops.mmagen.gemm.default
gemm_with_outputs = torch.ops.mmagen.gemm_with_outputs.default
