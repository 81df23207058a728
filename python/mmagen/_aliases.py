"""Inputs that a launch would read after it has written D over them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Aliases:
    """With pairs or scattered rows, an element's result lies elsewhere than its inputs do."""

    has_pairs: bool
    scatters: bool
    # The formula's inputs that have D's columns.
    elements: Collection[str]

    def check(self, tensors: Mapping[str, Tensor]) -> None:
        """`tensors` has D."""
        if not self.has_pairs and not self.scatters:
            return
        d = tensors["d"]
        storage = d.untyped_storage().data_ptr()
        for name, x in tensors.items():
            if name == "d" or x.untyped_storage().data_ptr() != storage or not _may_overlap(x, d):
                continue
            if self.scatters:
                raise ValueError(f"d shares its memory with {name}, and its rows are scattered")
            if name not in self.elements or _place_of(x) != _place_of(d):
                raise ValueError(f"d shares its memory with {name}, and its columns are paired")


def _steps(x: Tensor) -> list[tuple[int, int]]:
    """The size, and the stride in bytes, of each axis that moves."""
    axes = zip(x.shape, x.stride(), strict=True)
    return [(size, step * x.element_size()) for size, step in axes if size > 1 and step]


def _place_of(x: Tensor) -> object:
    return x.data_ptr(), x.element_size(), _steps(x)


def _reach(x: Tensor, period: int) -> int:
    """The bytes that it covers from its start, if addresses wrap around at `period`."""
    return x.element_size() + sum((size - 1) * step for size, step in _steps(x) if step % period)


def _may_overlap(x: Tensor, y: Tensor) -> bool:
    """Slices of a tensor along any axis are apart: in each of its lines, each keeps to one part."""
    if not x.numel():
        return False
    distance = y.data_ptr() - x.data_ptr()
    periods = 2**64, *(step for _, step in _steps(x) + _steps(y))
    return not any(_reach(x, p) <= distance % p <= p - _reach(y, p) for p in periods)
