"""The launch as an operator, mmagen::gemm, for PyTorch's tracers and autograd.

The spec itself is an argument, so a compiled or exported graph depends on no other state.
"""

from collections.abc import Sequence
from typing import NoReturn

import torch
from torch import Tensor

from mmagen._launcher import launcher_for

_NAME = "mmagen::gemm"
_library = torch.library.Library("mmagen", "DEF")
_library.define(
    "gemm(str spec, bool simulate, str names, Tensor[] tensors, SymInt[]? packed_shape, "
    "float? alpha, float? beta) -> Tensor",
    tags=[torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag],
)


def _launch(
    spec: str,
    simulate: bool,
    names: str,
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
    alpha: float | None,
    beta: float | None,
) -> Tensor:
    named = dict(zip(names.split(), tensors, strict=True))
    shape = tuple(packed_shape) if packed_shape else None
    return launcher_for(spec, simulate).launch(named, shape, alpha, beta)


def _trace(
    spec: str,
    simulate: bool,
    _names: str,
    tensors: Sequence[Tensor],
    packed_shape: Sequence[int] | None,
    *_factors: float | None,
) -> Tensor:
    """Checks are left to the launch, where they need no guards and raise their own errors."""
    problem = launcher_for(spec, simulate).problem
    shapes: dict[str, Sequence[int]] = {"a": tensors[0].shape, "b": tensors[1].shape}
    if problem.packed and packed_shape:
        shapes[problem.packed] = packed_shape
    return tensors[0].new_empty_strided(*problem.result_for(**shapes), dtype=problem.result_dtype())


def _backward(*_arguments: object) -> NoReturn:
    raise RuntimeError(
        "an mmagen GEMM has no backward pass; call it under torch.no_grad(), or from your own "
        "torch.autograd.Function"
    )


_library.impl("gemm", _launch, "CompositeExplicitAutograd")
torch.library.register_fake(_NAME, _trace, lib=_library)
torch.library.register_autograd(_NAME, _backward, lib=_library)
gemm = torch.ops.mmagen.gemm.default
