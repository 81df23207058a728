"""What Inductor's code calls. Its tensors are contiguous, and of the forms that it compiled for."""

import itertools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._C._autograd import _profiler_enabled

from mmagen._grouped import grouped_product_for
from mmagen._linear import Routine, product_for
from mmagen._tensors import joined_rows

# Inductor caches its code across releases of mmagen, under the operators' names. A change to this
# or to Site needs new ones.
ENTRY = "torch.ops.mmagen.launch_into"
_MOST_ROUTINES = 4096


class Site(NamedTuple):
    """A call in that code, which carries this as text."""

    # The operator that it stands for.
    kind: str
    spec: str
    simulate: bool
    # Of B, which follow A.
    parts: int
    # Whether each of the product's other fields follows those.
    given: Sequence[bool]
    # Each tensor's type and shape, with None for a size that varies.
    forms: Sequence[tuple[str, Sequence[int | None]]]
    device: str

    def text(self) -> str:
        return json.dumps(self)


class _Caller:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.name = f"mmagen::{site.kind}"
        if site.kind.endswith("grouped_kernel"):
            is_partial = site.kind.startswith("partial")
            self._product: Any = grouped_product_for(site.spec, site.simulate, is_partial)
        else:
            self._product = product_for(site.spec, site.simulate)
        self._varying = [i for i, (_, shape) in enumerate(site.forms) if None in shape]
        # With each, the bytes from the first part of B to each other one, if they are one matrix.
        self._routines: dict[object, tuple[Routine, list[tuple[int, int]]]] = {}

    def launch(self, tensors: list[Tensor], y: Tensor) -> None:
        key = tuple([tensors[i].shape for i in self._varying]) if self._varying else None
        routine, offsets = self._routines.get(key) or self._add_routine(key, tensors)
        if offsets:
            first, end = tensors[1].data_ptr(), len(offsets) + 2
            # An address is enough, but for the simulator and for a copy that aligns them.
            needs_whole = self._site.simulate or first % 16
            for index, offset in offsets:
                if needs_whole or tensors[index].data_ptr() - first != offset:
                    tensors[1] = joined_rows(tensors[1:end])
                    break
            del tensors[2:end]
        self._product.run(routine, tensors, y)

    def _add_routine(
        self, key: object, tensors: list[Tensor]
    ) -> tuple[Routine, list[tuple[int, int]]]:
        end = 1 + self._site.parts
        parts, rest = tensors[1:end], iter(tensors[end:])
        others = [next(rest) if is_given else None for is_given in self._site.given]
        b = joined_rows(parts) if len(parts) > 1 else parts[0]
        routine = self._product.routine_for(tensors[0], b, *others)
        offsets = itertools.accumulate(part.nbytes for part in parts[:-1])
        if len(self._routines) >= _MOST_ROUTINES:
            self._routines.clear()
        self._routines[key] = found = routine, [*enumerate(offsets, 2)]
        return found


_callers: dict[str, _Caller] = {}


def _launch_into(*arguments: Any, out: Tensor) -> None:
    *tensors, text = arguments
    caller = _callers.get(text) or _callers.setdefault(text, _Caller(Site(*json.loads(text))))
    if _profiler_enabled():
        with torch.profiler.record_function(caller.name):
            caller.launch(tensors, out)
    else:
        caller.launch(tensors, out)


# That code has imported only PyTorch.
torch.ops.mmagen.launch_into = _launch_into  # type: ignore[attr-defined]
