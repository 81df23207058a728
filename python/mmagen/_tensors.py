"""Making tensors as Inductor's code does, in a fraction of torch.empty's time."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from mmagen._matrices import contiguous_strides

Allocator = Callable[[], Tensor]


def allocator_for(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Allocator:
    """Of contiguous tensors."""
    form = tuple(shape), tuple(contiguous_strides(shape))
    on_any = functools.partial(torch.empty_strided, *form, dtype=dtype, device=device)
    # It is private, and allocates on the current device.
    quick = getattr(torch._C._dynamo.guards, "_empty_strided_cuda", None)
    if quick is None or device.type != "cuda":
        return on_any
    on_current, index = functools.partial(quick, *form, dtype), device.index
    if torch.cuda.device_count() == 1:
        return on_current
    return lambda: on_current() if torch._C._cuda_getDevice() == index else on_any()
