"""Workspaces from PyTorch's allocator, shared by the launches that cannot overlap.

Those are the launches on one stream, and those that one stream captured into graphs of one memory
pool: the allocator gives such graphs the same memory, so they already may not run at once. Kernels
leave a workspace ready for the next launch, so it is zeroed once and a graph has no node for that.
"""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import torch
from torch import Tensor

from mmagen._library import OpenGemm

# Enough for any split K on NVIDIA, so that a model's first workspace is usually its last.
_LEAST_BYTES = 20 << 20
SPARE_BYTES = 4 << 20
_NO_POOL = (0, 0)

_Pool = tuple[int, ...]


class Workspace(NamedTuple):
    address: int
    size: int
    # The address of SPARE_BYTES more, for what one launch leaves the next under the lock.
    spare: int
    # A launch may be several kernels, and another thread's must not come between them.
    lock: threading.Lock
    # The last is in use. Graphs go on using the ones that it outgrew.
    tensors: tuple[Tensor, ...]


# By device, stream and pool.
_held: dict[tuple[int, int, _Pool], Workspace] = {}
_changing = threading.Lock()


def workspace_for(gemm: OpenGemm, device: int, stream: int, size: int) -> Workspace | None:
    """None in a capture that needs none or uses no pool of PyTorch's: the library has its own."""
    pool: _Pool = _NO_POOL
    # The default stream cannot capture.
    if stream and (capture := gemm.capture_on(stream)):
        pool = _pool_of(device, capture) if size else _NO_POOL
        if pool == _NO_POOL:
            return None
    key = device, stream, pool
    held = _held.get(key)
    if held is not None and held.size >= size:
        return held
    with _changing:
        held = _held.get(key)
        kept = held.tensors if held and pool != _NO_POOL else ()
        size = max(size, _LEAST_BYTES, *(2 * each.nbytes for each in kept))
        tensor = _allocate(gemm, device, SPARE_BYTES + size, is_capturing=pool != _NO_POOL)
        spare = tensor.data_ptr()
        held = Workspace(spare + SPARE_BYTES, size, spare, threading.Lock(), (*kept, tensor))
        _held[key] = held
    return held


def free_workspaces() -> None:
    """Gives PyTorch's allocator back every workspace but those of graphs' pools that it still has.

    A pool goes with its last graph, at the next `torch.cuda.empty_cache()`.
    """
    has_pools = any(pool != _NO_POOL for _, _, pool in [*_held])
    _keep_only({pool for _, _, pool in _segments()} - {_NO_POOL} if has_pools else set())


def _keep_only(pools: set[_Pool]) -> None:
    with _changing:
        for key in [key for key in _held if key[-1] not in pools]:
            del _held[key]


def _segments() -> list[tuple[int, int, _Pool]]:
    """The address, size and pool of each piece of memory that the allocator has."""
    return [
        (each["address"], each["total_size"], tuple(each["segment_pool_id"]))
        for each in torch.cuda.memory_snapshot()
    ]


@functools.lru_cache(maxsize=64)
def _pool_of(device: int, _capture: int) -> _Pool:
    """PyTorch does not say which pool a capture uses, but an allocation shows it."""
    if torch.cuda.get_allocator_backend() != "native":
        return _NO_POOL
    probe = torch.empty(1, device=device)
    segments = _segments()
    _keep_only({_NO_POOL, *(pool for _, _, pool in segments)})
    return next(pool for start, size, pool in segments if 0 <= probe.data_ptr() - start < size)


def _allocate(gemm: OpenGemm, device: int, size: int, is_capturing: bool) -> Tensor:
    """On a thread of its own, which escapes both a capture and any pool that this one is using.

    torch.compile's graphs allow no tensor in their pool that they do not know of.
    """
    stream = (torch.cuda.default_stream if is_capturing else torch.cuda.current_stream)(device)

    def zeros() -> Tensor:
        gemm.ignore_captures()
        torch.cuda.set_stream(stream)
        tensor = torch.zeros(size, dtype=torch.uint8, device=device)
        if is_capturing:
            stream.synchronize()  # The graph may be replayed on any stream.
        return tensor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(zeros).result()
