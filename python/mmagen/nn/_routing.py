"""From a router's choices to the rows of grouped launches, on the device and in few kernels."""

import torch
from torch import Tensor

from mmagen._grouped import Rows


def routed(index: Tensor, weights: Tensor, experts: int) -> tuple[Rows, Rows]:
    """For the gate and up, which read tokens, and for the down projection, which writes a row for
    each of a token's choices. Indices that are no expert's come last, in no group.
    """
    # The time to sort grows with the keys' width.
    keys = index.new_empty(index.numel(), dtype=torch.int16)
    torch.remainder(index.flatten().clamp(-1, experts), experts + 1, out=keys)
    keys, order = keys.sort(stable=True)
    numbers = torch.arange(experts, dtype=keys.dtype, device=keys.device)
    ends = torch.searchsorted(keys, numbers, right=True, out_int32=True)
    choices, factors = order.int(), weights.flatten().index_select(0, order).float()
    return Rows(ends, choices // index.shape[1]), Rows(ends, None, choices, factors)


def summed(rows: Tensor, index: Tensor, experts: int) -> Tensor:
    """For a compiler to fuse. `rows` is tokens x k x hidden, and has anything for no expert."""
    if rows.shape[1] == 0:
        return rows.sum(1)
    counts = (index >= 0) & (index < experts)
    # Inductor's reduction over so short an axis reads at a third of the memory's rate.
    first, *others = rows.where(counts[..., None], 0).float().unbind(1)
    for other in others:
        first = first + other
    return first.to(rows.dtype)
