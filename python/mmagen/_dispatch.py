"""What all of the package's operators share.

Each comes as two. NAME is what tracers and autograd see, and it decomposes into NAME_kernel, which
has no autograd of its own: a compiled graph would otherwise pay for that on every call.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any, TypeVar

import torch
from torch import Tensor, is_grad_enabled
from torch._C import _are_functorch_transforms_active as _has_transform
from torch._C import _dispatch_tls_is_dispatch_key_included as _has_key
from torch._C import _get_tracing_state as _jit_trace
from torch._C import _is_torch_function_mode_enabled as _has_function_mode
from torch._C import _len_torch_dispatch_stack as _dispatch_modes
from torch._C._autograd import _profiler_enabled
from torch.compiler import is_compiling

_library = torch.library.Library("mmagen", "DEF")
_Result = TypeVar("_Result")
_Finder = Callable[[Any], Sequence[Any]]
_PLAIN_TENSORS = (Tensor, torch.nn.Parameter)
# Modes that trace before autograd have a stack of their own.
_PRE_DISPATCH = torch._C.DispatchKey.PreDispatch
_AFTER_THE_SPEC = itemgetter(slice(2, None))
# Lowering uses private parts of Inductor, so a release that has not been tried calls the operators.
CAN_LOWER = torch.__version__ < "2.14.dev0"


def _operator(name: str) -> Callable[..., Any]:
    operator: Callable[..., Any] = getattr(torch.ops.mmagen, name).default
    return operator


def define(schema: str, decomposition: Callable[..., _Result]) -> Callable[..., _Result]:
    name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    _library.impl(name, decomposition, "CompositeImplicitAutograd")
    return _operator(name)


def define_kernel(
    schema: str,
    run: Callable[..., _Result],
    trace: Callable[..., object],
    tensors_among: _Finder = _AFTER_THE_SPEC,
) -> Callable[..., _Result]:
    """`tensors_among` finds them in a call's arguments. The first is never None."""
    name = _library.define(
        schema, tags=[torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag]
    )
    # An operator hashes by what this replaces, so it comes before any registration.
    _add_shortcut(_operator(name), run, tensors_among)
    _library.impl(name, run, "CompositeExplicitAutograd")
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")

    def fake(*arguments: Any) -> object:
        _offer_lowering()
        return trace(*arguments)

    torch.library.register_fake(f"mmagen::{name}", fake, lib=_library)
    return _operator(name)


def _offer_lowering() -> None:
    """Inductor takes a second to import, and traces each operator before it lowers it."""
    if CAN_LOWER and "torch._inductor.lowering" in sys.modules:
        from mmagen import _lowering

        _lowering.register()


def _add_shortcut(operator: Any, run: Callable[..., object], tensors_among: _Finder) -> None:
    """Compiled code calls the operator, which would box every argument to come back to Python."""
    dispatch = getattr(operator, "_op", None)
    if dispatch is None:  # It is private.
        return

    def call(*arguments: Any, **keywords: Any) -> Any:
        if keywords or _has_function_mode():
            return dispatch(*arguments, **keywords)
        tensors = tensors_among(arguments)
        if may_skip_dispatcher(tensors) and not tensors[0].is_meta:
            return run(*arguments)
        return dispatch(*arguments)

    operator._op = call


def may_skip_dispatcher(tensors: Iterable[Tensor | None]) -> bool:
    """An operator doubles the host's time, so it is for calls that something must record."""
    if is_compiling() or _dispatch_modes() or _jit_trace():
        return False
    if _has_key(_PRE_DISPATCH) or _has_transform() or _profiler_enabled():
        return False
    records = is_grad_enabled()
    for tensor in tensors:
        if tensor is None:
            continue
        if type(tensor) not in _PLAIN_TENSORS or (records and tensor.requires_grad):
            return False
    return True


def needs_gradient(*tensors: Tensor | None) -> bool:
    return is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)


def recorded(function: Any, *arguments: object) -> Tensor:
    """The result of a torch.autograd.Function, whose `apply` has no types."""
    result: Tensor = function.apply(*arguments)
    return result
