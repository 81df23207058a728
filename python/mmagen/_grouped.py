"""One projection of a mixture's experts as the operator mmagen::grouped, with its backward pass.

y[d_rows[i]] = factors[i] (x[a_rows[i]] W^T + bias), with the W and the bias of row i's group, for a
spec that fixes N and K. Rows of no group are 0 if the spec scatters, and else are never written.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mmagen import _dispatch
from mmagen._forward_only import forward_only
from mmagen._launcher import Plan
from mmagen._linear import Product

# The epilogue's input for the factors.
FACTOR = "factor"
# Of the weights that a backward pass holds unpacked at one time.
_MOST_UNPACKED = 2**27


class Rows(NamedTuple):
    """The routed rows, group after group."""

    ends: Tensor
    a_rows: Tensor | None = None
    d_rows: Tensor | None = None
    factors: Tensor | None = None

    def groups(self, x: Tensor) -> Tensor:
        """Each one's group, or the number of groups if it has none."""
        count = (x if self.a_rows is None else self.a_rows).shape[0]
        return torch.bucketize(torch.arange(count, device=x.device), self.ends, right=True)

    def gathered(self, x: Tensor) -> Tensor:
        return x if self.a_rows is None else x[self.a_rows]


class Stack(NamedTuple):
    """As a layer's Operands, each with a leading axis of groups."""

    # N x K, or K x N if the spec's B is row-major; or what packing wrote.
    weight: Tensor
    scale: Tensor | None = None
    global_scale: Tensor | None = None
    input_scale: Tensor | None = None
    # The column of x that each k of the weights multiplies, if they were sorted by a g_idx.
    columns: Tensor | None = None


class GroupedProduct(Product):
    _FIELDS = (*Product._FIELDS, "group_ends", "a_rows", "d_rows", FACTOR)

    def __init__(self, spec: str, simulate: bool, is_partial: bool) -> None:
        """A partial one does not write the rows of no group, even if it scatters."""
        super().__init__(spec, simulate)
        self.scatters = "d_rows" in self._problem.fields
        self._zeroes = self.scatters and not is_partial
        self.has_bias = "bias" in self._problem.fields
        self.is_transposed = self._problem.matrices["b"].row_major
        self._gathers = "a_rows" in self._problem.fields

    def takes_as_it_is(self, rows: Rows, stack: Stack) -> bool:
        """Whether `project` would only launch."""
        rounds = self._input_scale is not None and not self._problem.has_quantiser
        gathers = rows.a_rows is not None and not self._gathers
        return not rounds and not gathers and stack.input_scale is None and stack.columns is None

    def project(self, x: Tensor, bias: Tensor | None, rows: Rows, stack: Stack) -> Tensor:
        """On real tensors."""
        self._check_features(x)
        input_scale = stack.input_scale
        if not self._gathers:
            x, rows = rows.gathered(x), rows._replace(a_rows=None)
        if input_scale is not None or stack.columns is not None:
            groups = rows.groups(x).clamp_(max=len(rows.ends) - 1)
            x = x if stack.columns is None else x.gather(1, stack.columns[groups])
            input_scale = None if input_scale is None else input_scale[groups]
        a, scale_a = self.rounded(x, input_scale)
        return self.launch(a, stack.weight, bias, scale_a, *stack[1:3], *rows)

    def _plan_for(self, named: Mapping[str, Tensor]) -> Plan:
        viewed = {"scale_b"} if self.is_transposed else {"scale_b", "b"}
        tensors = {n: x.mT if n in viewed and x.dim() == 3 else x for n, x in named.items()}
        shape = self._packed_shape and (len(named["group_ends"]), *self._packed_shape)
        return self._launcher.plan_for(tensors, shape)


@functools.cache
def grouped_product_for(spec: str, simulate: bool, is_partial: bool = False) -> GroupedProduct:
    return GroupedProduct(spec, simulate, is_partial)


def grouped(
    spec: str, simulate: bool, x: Tensor, bias: Tensor | None, rows: Rows, stack: Stack
) -> Tensor:
    if _dispatch.may_skip_dispatcher((x, bias, rows.factors, stack.weight)):
        return grouped_product_for(spec, simulate).project(x, bias, rows, stack)
    return _grouped(spec, simulate, x, bias, *rows, *stack)


def partial_grouped(
    spec: str, simulate: bool, x: Tensor, bias: Tensor | None, rows: Rows, stack: Stack
) -> Tensor:
    """For compiled code, which can skip the rows of no group for less than zeroing them costs."""
    return _partial(spec, simulate, x, bias, *rows, *stack)


def unflattened(tensors: tuple[Any, ...]) -> tuple[Tensor, Tensor | None, Rows, Stack]:
    x, bias, *rest = tensors
    return x, bias, Rows(*rest[: len(Rows._fields)]), Stack(*rest[len(Rows._fields) :])


def _transposed_weights(spec: str, simulate: bool, stack: Stack, ks: Tensor, groups: int) -> Tensor:
    """These rows of each group's W^T. As for a layer, the kernel makes them from the identity."""
    product, count = grouped_product_for(spec, simulate), ks.shape[0]
    identity = (ks[:, None] == torch.arange(product.k, device=ks.device)).to(product.dtype)
    places = torch.arange(groups * count, dtype=torch.int32, device=ks.device)
    rows = Rows(places[count - 1 :: count] + 1, places % count)
    if product.scatters:
        rows = rows._replace(d_rows=places, factors=torch.ones_like(places, dtype=torch.float32))
    if stack.input_scale is not None:
        stack = stack._replace(input_scale=torch.ones_like(stack.input_scale))
    bias = identity.new_zeros(groups, product.n) if product.has_bias else None
    return grouped(spec, simulate, identity, bias, rows, stack).view(groups, count, product.n)


def _input_gradient(
    spec: str, simulate: bool, gradient: Tensor, ends: Tensor, stack: Stack
) -> Tensor:
    """Of the routed rows. It passes through the rounding of x unchanged."""
    product, groups = grouped_product_for(spec, simulate), ends.shape[0]
    n, k = product.n, product.k
    if product.is_plain:
        weights = stack.weight.mT if product.is_transposed else stack.weight
        return product.multiplier(gradient, weights, ends, n=k, k=n)
    pieces = []
    step = max(_MOST_UNPACKED // (groups * max(n, k)), 1)
    for ks in torch.arange(k, device=ends.device).split(step):
        weights = _transposed_weights(spec, simulate, stack, ks, groups)
        pieces.append(product.multiplier(gradient, weights.mT, ends, k=n))
    return torch.cat(pieces, 1)


def _summed_into(count: int, places: Tensor, rows: Tensor) -> Tensor:
    """Unlike index_add, it gives the same bits on each run."""
    sums = rows.new_zeros(count, rows.shape[1], dtype=torch.float32)
    return sums.index_put_((places,), rows.float(), accumulate=True).to(rows.dtype)


class _Differentiable(torch.autograd.Function):
    """For a spec without an activation. Rows of no group may hold anything, even NaN."""

    @staticmethod
    def forward(context: Any, spec: str, simulate: bool, *tensors: Tensor | None) -> Tensor:
        context.spec, context.simulate = spec, simulate
        context.save_for_backward(*tensors)
        return _kernel(spec, simulate, *tensors)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, bias, rows, stack = unflattened(context.saved_tensors)
        needs_x, needs_bias, row_needs, stack_needs = unflattened(context.needs_input_grad[2:])
        product = grouped_product_for(context.spec, context.simulate)
        groups, count = rows.groups(x), rows.ends.shape[0]
        gradient = gradient.contiguous() if rows.d_rows is None else gradient[rows.d_rows]
        of_x = of_bias = of_factors = of_weight = None

        def scaled(matrix: Tensor) -> Tensor:
            if rows.factors is None:
                return matrix
            return (matrix * rows.factors.where(groups < count, 0)[:, None]).to(matrix.dtype)

        if needs_x or row_needs.factors:
            of_rows = _input_gradient(context.spec, context.simulate, gradient, rows.ends, stack)
        if needs_x:
            of_x = scaled(of_rows)
            of_x = of_x if rows.a_rows is None else _summed_into(x.shape[0], rows.a_rows, of_x)
        if row_needs.factors:
            of_factors = (of_rows.float() * rows.gathered(x)).sum(1)
            if bias is not None:
                of_factors += (gradient.float() * bias[groups.clamp(max=count - 1)]).sum(1)
            of_factors = of_factors.where(groups < count, 0)
        if needs_bias or stack_needs.weight:
            gradient = scaled(gradient)
        if needs_bias:
            of_bias = _summed_into(count + 1, groups, gradient)[:count]
        if stack_needs.weight:
            left, right = (gradient, rows.gathered(x))[:: -1 if product.is_transposed else 1]
            m, n = stack.weight.shape[1:]
            of_weight = product.multiplier(left.t(), right, rows.ends, m=int(m), n=int(n))
        of_stack = of_weight, *[None] * (len(stack) - 1)
        return None, None, of_x, of_bias, None, None, None, of_factors, *of_stack


def _decompose(
    kernel: Callable[..., Tensor], spec: str, simulate: bool, *tensors: Tensor | None
) -> Tensor:
    if _dispatch.needs_gradient(*tensors) and not grouped_product_for(spec, simulate).is_gated:
        return _dispatch.recorded(_Differentiable, spec, simulate, *tensors)
    return forward_only(functools.partial(kernel, spec, simulate), *tensors)


def _run(is_partial: bool, spec: str, simulate: bool, *tensors: Tensor | None) -> Tensor:
    return grouped_product_for(spec, simulate, is_partial).project(*unflattened(tensors))


def _trace(spec: str, simulate: bool, *tensors: Tensor | None) -> Tensor:
    x, _, rows, _ = unflattened(tensors)
    return grouped_product_for(spec, simulate).new_result(rows.gathered(x))


_SCHEMA = (
    "(str spec, bool simulate, Tensor x, Tensor? bias, Tensor ends, Tensor? a_rows, "
    "Tensor? d_rows, Tensor? factors, Tensor weight, Tensor? scale, Tensor? global_scale, "
    "Tensor? input_scale, Tensor? columns) -> Tensor"
)
_kernel = _dispatch.define_kernel(
    f"grouped_kernel{_SCHEMA}", functools.partial(_run, False), _trace
)
_partial_kernel = _dispatch.define_kernel(
    f"partial_grouped_kernel{_SCHEMA}", functools.partial(_run, True), _trace
)
_grouped = _dispatch.define(f"grouped{_SCHEMA}", functools.partial(_decompose, _kernel))
_partial = _dispatch.define(
    f"partial_grouped{_SCHEMA}", functools.partial(_decompose, _partial_kernel)
)
