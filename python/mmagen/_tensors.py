"""Making tensors in less time than PyTorch's own functions take."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from mmagen._matrices import contiguous_strides

Allocator = Callable[[], Tensor]


def allocator_for(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Allocator:
    """Of contiguous tensors, as Inductor's code makes them."""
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


def joined_rows(weights: Sequence[Tensor]) -> Tensor:
    """A copy, unless they are still parts of one matrix. Anyone may have replaced one's memory."""
    first, rows = weights[0], 0
    k, start = first.shape[1], first.data_ptr()
    row_bytes = k * first.itemsize
    for weight in weights:
        n, columns = weight.shape
        if (
            weight.data_ptr() != start + rows * row_bytes
            or columns != k
            or not weight.is_contiguous()
        ):
            return torch.cat([*weights])
        rows += n
    if (
        first.storage_offset() * first.itemsize + rows * row_bytes
        > first.untyped_storage().nbytes()
    ):
        return torch.cat([*weights])
    return first.as_strided((rows, k), (k, 1))
