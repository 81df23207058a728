"""One launch for plain layers that read the same input, as parts of one matrix."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mmagen._dispatch import define, define_kernel, may_skip_dispatcher, needs_gradient
from mmagen._forward_only import forward_only
from mmagen._linear import product_for
from mmagen._tensors import joined_rows


def join_parameters(weights: Sequence[Any]) -> None:
    """Moves them into one matrix, unless they differ in type or are not simply Parameters."""
    first = weights[0]
    if first.is_meta or len({*map(id, weights)}) < len(weights):
        return
    if all(type(x) is torch.nn.Parameter for x in weights) and _are_alike(first, weights):
        with torch.inference_mode(first.is_inference()):
            parts = joined_rows([x.detach() for x in weights]).split([len(x) for x in weights])
            for weight, part in zip(weights, parts, strict=True):
                weight.data = part


def joint_product(spec: str, simulate: bool, x: Tensor, weights: list[Tensor]) -> Tensor | None:
    """None if the layers must be called apart, for a gradient or to refuse x."""
    if needs_gradient(x, *weights) or not _are_alike(x, weights):
        return None
    run = _launch if may_skip_dispatcher((x, *weights)) else _joint
    return run(spec, simulate, x, weights)


def _are_alike(first: Tensor, others: Sequence[Tensor]) -> bool:
    dtype, device = first.dtype, first.device
    return all(x.dtype == dtype and x.device == device for x in others)


def _launch(spec: str, simulate: bool, x: Tensor, weights: list[Tensor]) -> Tensor:
    return product_for(spec, simulate).launch(x, joined_rows(weights))


def _decompose(spec: str, simulate: bool, x: Tensor, weights: list[Tensor]) -> Tensor:
    """An exported model may be given an input that needs a gradient."""
    return forward_only(lambda a, *parts: _kernel(spec, simulate, a, [*parts]), x, *weights)


_SCHEMA = "(str spec, bool simulate, Tensor x, Tensor[] weights) -> Tensor"
_kernel = define_kernel(
    f"joint_kernel{_SCHEMA}",
    _launch,
    lambda spec, simulate, x, _weights: product_for(spec, simulate).new_result(x),
    lambda arguments: (arguments[2], *arguments[3]),
)
_joint = define(f"joint{_SCHEMA}", _decompose)
