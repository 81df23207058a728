"""Has Inductor call the kernels as it calls cuBLAS: directly, on a buffer that it may reuse.

Its own way with an operator costs the host more than the launch, to check what it already knows.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._inductor import ir, lowering
from torch._inductor.utils import convert_shape_to_inductor
from torch._inductor.virtualized import V

from mmagen import _compiled
from mmagen._grouped import grouped_product_for, unflattened

# A node of Inductor's, or None, for each of a product's fields. B is a list of its parts.
_Fields = Sequence[Any]


def _linear(_spec: str, _simulate: bool, a: Any, weight: Any, *others: Any) -> _Fields | None:
    return a, [weight], *others


def _joint(_spec: str, _simulate: bool, x: Any, weights: Any) -> _Fields | None:
    return x, weights


def _grouped(spec: str, simulate: bool, *tensors: Any) -> _Fields | None:
    x, bias, rows, stack = unflattened(tensors)
    if not grouped_product_for(spec, simulate).takes_as_it_is(rows, stack):
        return None
    return x, [stack.weight], bias, None, stack.scale, stack.global_scale, *rows


def _contiguous(x: Any) -> Any:
    x = ir.ExternKernel.realize_input(x)
    strides = ir.FlexibleLayout.contiguous_strides(x.get_size())
    return ir.ExternKernel.require_exact_strides(x, strides)


def _is_empty(x: Any) -> bool:
    return 0 in x.get_size()


def _form_of(x: Any) -> tuple[str, list[int | None]]:
    sizes = [int(n) if isinstance(n, int) or n.is_number else None for n in x.get_size()]
    return str(x.get_dtype()), sizes


def _call(kind: str, spec: str, simulate: bool, fields: _Fields) -> Any:
    a, parts, *others = fields
    inputs = [_contiguous(x) for x in (a, *parts, *others) if x is not None]
    result = V.graph.current_node.meta["val"]
    shape = convert_shape_to_inductor(result.shape)
    strides = ir.FlexibleLayout.contiguous_strides(shape)
    given = [x is not None for x in others]
    forms = [_form_of(x) for x in inputs]
    site = _compiled.Site(kind, spec, simulate, len(parts), given, forms, str(result.device))
    call = ir.ExternKernelOut(
        ir.FixedLayout(result.device, result.dtype, shape, strides),
        inputs,
        constant_args=(site.text(),),
        python_kernel_name=_compiled.ENTRY,
    )
    return ir.TensorBox.create(call)


def _register(kind: str, fields_of: Callable[..., _Fields | None]) -> None:
    operator = getattr(torch.ops.mmagen, kind).default
    usual = lowering.fallback_handler(operator, add_to_fallback_set=False)

    def lower(spec: str, simulate: bool, *tensors: Any) -> Any:
        writes_python = not (V.graph.cpp_wrapper or getattr(V.graph, "fx_wrapper", False))
        fields = fields_of(spec, simulate, *tensors) if writes_python else None
        # Inductor gives a tensor of no elements any strides.
        if fields is None or _is_empty(fields[0]):
            return usual(spec, simulate, *tensors)
        return _call(kind, spec, simulate, fields)

    lowering.register_lowering(operator, type_promotion_kind=None)(lower)


@functools.cache
def register() -> None:
    _register("linear_kernel", _linear)
    _register("joint_kernel", _joint)
    _register("grouped_kernel", _grouped)
    _register("partial_grouped_kernel", _grouped)
