"""y = x W^T + bias as the operator mmagen::linear, for a spec that fixes N and K.

x has any rank, and is quantised here if the spec's A has scales. Unlike mmagen::gemm it has a
backward pass, and its arguments are so few that a call costs the host little.
"""

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mmagen import _dispatch, _rounding
from mmagen._dispatch import may_skip_dispatcher
from mmagen._forward_only import forward_only
from mmagen._launcher import Plan, Quantising, launcher_for
from mmagen._matmul import Multiplier
from mmagen._tensors import Allocator, allocator_for

# Rows of the identity that one launch turns into weights.
_IDENTITY_ROWS = 2048
_MOST_ROUTINES = 4096


class Operands(NamedTuple):
    """A layer's weights, as a launch reads them."""

    # N x K, or what packing wrote.
    weight: Tensor
    # Blocks of N x blocks of K.
    scale: Tensor | None = None
    global_scale: Tensor | None = None
    # Of x, where it is not found at each call.
    input_scale: Tensor | None = None

    def each(self, change: Callable[[Tensor], Tensor]) -> "Operands":
        return Operands(change(self.weight), *(x if x is None else change(x) for x in self[1:]))


class Routine(NamedTuple):
    """All that a launch does with tensors of some forms, decided once."""

    plan: Plan
    new_result: Allocator
    quantising: Quantising | None


class Product:
    _FIELDS: tuple[str, ...] = ("a", "b", "bias", "scale_a", "scale_b", "global_scale_b")

    def __init__(self, spec: str, simulate: bool) -> None:
        self._launcher = launcher_for(spec, simulate)
        problem = self._problem = self._launcher.problem
        self.k = problem.fixed["k"]
        self.n = problem.fixed["n"] // problem.columns_per_result
        self.dtype = problem.result_dtype()
        self.is_plain = not problem.packed and not problem.scales
        self.is_gated = _is_gated(json.loads(spec).get("epilogue", {}))
        self.multiplier = Multiplier(spec, simulate)
        self._input_scale = problem.scales.get("scale_a")
        self._packed_shape = (self.k, problem.fixed["n"]) if problem.packed else None
        self._zeroes = False
        self._routines: dict[tuple[object, ...], Routine] = {}

    def rounded(self, x: Tensor, input_scale: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """A and its scales by PyTorch's own operators, or just x if a launch can take that."""
        scale = self._input_scale
        if scale is None or (input_scale is None and self._problem.has_quantiser):
            return x, None
        self._check_features(x)
        codes, scales = _rounding.symmetric(
            x.reshape(-1, self.k),
            self._problem.result_dtype("a"),
            (scale.lines, scale.depth),
            self._problem.result_dtype("scale_a"),
            input_scale,
        )
        return codes.view(x.shape), scales

    def launch(self, a: Tensor, b: Tensor, *others: Tensor | None) -> Tensor:
        """The arguments are _FIELDS, as real tensors. An A that lacks its scales is quantised."""
        tensors = [a.contiguous(), b.contiguous()]
        key: tuple[object, ...] = a.shape, a.dtype, a.get_device(), b.shape, b.dtype, b.get_device()
        for other in others:
            if other is None:
                key += (None,)
            else:
                tensors.append(other.contiguous())
                key += (other.shape, other.dtype, other.get_device())
        routine = self._routines.get(key) or self._add_routine(key, (a, b, *others))
        return self.run(routine, tensors, routine.new_result())

    def run(self, routine: Routine, tensors: list[Tensor], y: Tensor) -> Tensor:
        """`tensors` are those of _FIELDS that the routine has, and are contiguous."""
        plan, _, quantising = routine
        tensors.append(y)
        if self._zeroes:
            y.zero_()
        try:
            self._launcher.start(plan, tensors, quantising)
        except ValueError:
            # A layer's spec promises alignment, which a view into a larger tensor may lack.
            if not any(each.data_ptr() % 16 for each in tensors):
                raise
            aligned = [x.clone() if x.data_ptr() % 16 else x for x in tensors[:-1]]
            self._launcher.start(plan, [*aligned, y], quantising)
        return y

    def new_result(self, x: Tensor) -> Tensor:
        return x.new_empty((*x.shape[:-1], self.n), dtype=self.dtype)

    def _check_features(self, x: Tensor) -> None:
        if x.dim() == 0 or x.shape[-1] != self.k:
            raise ValueError(f"x has shape {tuple(x.shape)}, and the layer takes {self.k} features")

    def _add_routine(self, key: tuple[object, ...], given: tuple[Tensor | None, ...]) -> Routine:
        if len(self._routines) >= _MOST_ROUTINES:
            self._routines.clear()
        self._routines[key] = routine = self.routine_for(*given)
        return routine

    def routine_for(self, *given: Tensor | None) -> Routine:
        fields = zip(self._FIELDS, given, strict=False)
        named = {name: each.contiguous() for name, each in fields if each is not None}
        x, quantising = named["a"], None
        self._check_features(x)
        if self._input_scale and "scale_a" not in named:
            quantising = self._launcher.quantising_for(x.view(-1, self.k))
            named["a"], named["scale_a"] = quantising.new_a().view(x.shape), quantising.new_scales()
        plan = self._plan_for(named)
        if quantising:
            *others, scales, d = plan.slots
            plan = plan._replace(slots=[*others, d, scales])
        return Routine(plan, allocator_for(plan.shape, self.dtype, plan.device), quantising)

    def _plan_for(self, named: Mapping[str, Tensor]) -> Plan:
        shape = (*named["a"].shape[:-1], self.n)
        tensors = {n: x.t() if n in ("b", "scale_b") else x for n, x in named.items()}
        tensors["a"] = named["a"].view(-1, self.k)
        plan = self._launcher.plan_for(tensors, self._packed_shape)
        return plan._replace(shape=shape)


def _is_gated(epilogue: Mapping[str, Any]) -> bool:
    return "activation" in epilogue or epilogue.get("pairs") == "interleaved"


@functools.cache
def product_for(spec: str, simulate: bool) -> Product:
    return Product(spec, simulate)


def linear(
    spec: str,
    simulate: bool,
    x: Tensor,
    bias: Tensor | None,
    weight: Tensor,
    scale: Tensor | None = None,
    global_scale: Tensor | None = None,
    input_scale: Tensor | None = None,
) -> Tensor:
    """The last four are the fields of `Operands`."""
    if not may_skip_dispatcher((x, bias, weight)):
        return _linear(spec, simulate, x, bias, weight, scale, global_scale, input_scale)
    product = product_for(spec, simulate)
    a, scale_a = product.rounded(x, input_scale)
    return product.launch(a, weight, bias, scale_a, scale, global_scale)


def transposed_weights(
    spec: str, simulate: bool, operands: Operands, first: int, rows: int
) -> Tensor:
    """Rows of W^T. The kernel makes them from the identity, so no format needs an unpacker."""
    product = product_for(spec, simulate)
    device, dtype = operands.weight.device, product.dtype
    ks = torch.arange(product.k, device=device)
    identity = (ks[first : first + rows, None] == ks).to(dtype)
    has_bias = "bias" in launcher_for(spec, simulate).problem.fields
    bias = torch.zeros(product.n, dtype=dtype, device=device) if has_bias else None
    if operands.input_scale is not None:
        operands = operands._replace(input_scale=torch.ones_like(operands.input_scale))
    return linear(spec, simulate, identity, bias, *operands)


def input_gradient(spec: str, simulate: bool, gradient: Tensor, operands: Operands) -> Tensor:
    """Of M x K, from the result's of M x N. It passes through the rounding of x unchanged."""
    product = product_for(spec, simulate)
    if product.is_plain:
        return product.multiplier(gradient, operands.weight, n=product.k, k=product.n)
    pieces = []
    for first in range(0, product.k, _IDENTITY_ROWS):
        weights = transposed_weights(spec, simulate, operands, first, _IDENTITY_ROWS)
        pieces.append(product.multiplier(gradient, weights.t(), k=product.n))
    return torch.cat(pieces, 1)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, spec: str, simulate: bool, x: Tensor, bias: Tensor | None, *operands: Any
    ) -> Tensor:
        context.spec, context.simulate = spec, simulate
        context.save_for_backward(x if operands[0].requires_grad else None, *operands)
        return _decompose(spec, simulate, x, bias, *operands)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, *operands = context.saved_tensors
        spec, simulate = context.spec, context.simulate
        product = product_for(spec, simulate)
        rows = gradient.reshape(-1, product.n).contiguous()
        _, _, needs_x, needs_bias, needs_weight, *_ = context.needs_input_grad
        of_x = of_weight = None
        if needs_x:
            of_x = input_gradient(spec, simulate, rows, Operands(*operands))
            of_x = of_x.view(*gradient.shape[:-1], product.k)
        if needs_weight:
            x = x.reshape(-1, product.k)
            of_weight = product.multiplier(rows.t(), x, m=product.n, n=product.k)
        return None, None, of_x, rows.sum(0) if needs_bias else None, of_weight, None, None, None


def _decompose(spec: str, simulate: bool, x: Tensor, bias: Tensor | None, *given: Any) -> Tensor:
    operands, product = Operands(*given), product_for(spec, simulate)
    if _dispatch.needs_gradient(x, bias, operands.weight):
        if product.is_gated:
            return forward_only(functools.partial(_decompose, spec, simulate), x, bias, *given)
        return _dispatch.recorded(_Differentiable, spec, simulate, x, bias, *operands)
    a, scale_a = product.rounded(x, operands.input_scale)
    return _kernel(spec, simulate, a, operands.weight, bias, scale_a, *operands[1:3])


_kernel: Callable[..., Tensor] = _dispatch.define_kernel(
    "linear_kernel(str spec, bool simulate, Tensor a, Tensor weight, Tensor? bias, "
    "Tensor? scale_a, Tensor? scale, Tensor? global_scale) -> Tensor",
    lambda spec, simulate, *tensors: product_for(spec, simulate).launch(*tensors),
    lambda spec, simulate, a, *_: product_for(spec, simulate).new_result(a),
)
_linear = _dispatch.define(
    "linear(str spec, bool simulate, Tensor x, Tensor? bias, Tensor weight, Tensor? scale=None, "
    "Tensor? global_scale=None, Tensor? input_scale=None) -> Tensor",
    _decompose,
)
