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
    form = problem.result_for(**shapes)
    return [tensors[0].new_empty_strided(*form, dtype=problem.result_dtype(x)) for x in names]


def _launch(
    spec: str,
    simulate: bool,
    names: str,
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
    alpha: float | None,
    beta: float | None,
) -> list[Tensor]:
    """D, and then the further outputs."""
    launcher = launcher_for(spec, simulate)
    further = launcher.problem.outputs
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
    return _new_results(problem, ["d", *problem.outputs], tensors, packed_shape)


def _backward(*_arguments: object) -> NoReturn:
    raise RuntimeError(
        "an mmagen GEMM has no backward pass; call it under torch.no_grad(), or from your own "
        "torch.autograd.Function"
    )


def _define(name: str, result: str, pick: Callable[[list[Tensor]], object]) -> None:
    tags = [torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag]
    _library.define(f"{name}{_PARAMETERS} -> {result}", tags=tags)
    _library.impl(name, lambda *given: pick(_launch(*given)), "CompositeExplicitAutograd")
    torch.library.register_fake(
        f"mmagen::{name}", lambda *given: pick(_trace(*given)), lib=_library
    )
    torch.library.register_autograd(f"mmagen::{name}", _backward, lib=_library)


_define("gemm", "Tensor", lambda results: results[0])
_define("gemm_with_outputs", "Tensor[]", list)
gemm = torch.ops.mmagen.gemm.default
gemm_with_outputs = torch.ops.mmagen.gemm_with_outputs.default
