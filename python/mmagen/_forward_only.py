"""Launches that have no backward pass, and say so when one is run."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NoReturn, TypeVar, cast

from torch import Tensor
from torch.autograd import Function

from mmagen import _dispatch

_Result = TypeVar("_Result")


def _refuse_backward(*_arguments: object) -> NoReturn:
    raise RuntimeError(
        "an mmagen GEMM has no backward pass; call it under torch.no_grad(), or from your own "
        "torch.autograd.Function, or use mmagen.nn.Linear. A model's fused layers have one only "
        "if they needed gradients when it was exported"
    )


class _ForwardOnly(Function):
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


def forward_only(run: Callable[..., _Result], *tensors: Tensor | None) -> _Result:
    if _dispatch.needs_gradient(*tensors):
        return cast(_Result, _dispatch.recorded(_ForwardOnly, run, *tensors))
    return run(*tensors)


_no_gradient = _dispatch.define_kernel(
    "no_gradient(Tensor[] gradients, SymInt[] shape, ScalarType dtype) -> Tensor",
    _refuse_backward,
    lambda gradients, shape, dtype: gradients[0].new_empty(shape, dtype=dtype),
    itemgetter(0),
)
