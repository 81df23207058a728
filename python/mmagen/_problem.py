"""What a spec asks of its tensors, and the sizes and strides that the launcher gets from them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from mmagen import _library
from mmagen._matrices import Form, Matrix, Placement, check_dimensions, check_dtype, dtypes_for

_SWITCHES = {
    "c": "epilogue.beta",
    "alpha": "epilogue.alpha",
    "beta": "epilogue.beta",
    "bias": "epilogue.bias",
    "scale_a": "scale",
    "scale_b": "scale",
}


@dataclass(frozen=True)
class Scale:
    matrix: Matrix
    block: int
    swizzled: bool


class Problem:
    """It sees no addresses, so their alignment is left to the launcher."""

    def __init__(self, spec: str) -> None:
        description = json.loads(_library.describe(spec))
        self.name: str = description["name"]
        self.fields: dict[str, str] = description["fields"]
        self.fixed: dict[str, int] = description["fixed"]
        self.batched = "batch" in self.fields
        self.sparse = next((name for name in "ab" if description[name]["sparse"]), None)
        self.matrices = {name: _matrix(description[name]) for name in "abcd"}
        self.scales = {
            f"scale_{name}": Scale(_matrix(scale), scale["block"], scale["swizzled"])
            for name in "ab"
            if (scale := description[name].get("scale"))
        }

    def check_applies(self, name: str) -> None:
        if name not in self.fields:
            raise TypeError(f"{self.name} takes no {name}, since its spec lacks {_SWITCHES[name]}")

    def result_for(self, a: Sequence[int], b: Sequence[int]) -> tuple[list[int], list[int]]:
        """The shape and strides of a new D, from the shapes of A and B, which may be symbolic."""
        check_dimensions("a", a, self.batched)
        check_dimensions("b", b, self.batched)
        m, n = self._sizes("a", a)[0], self._sizes("b", b)[1]
        shape, strides = [m, n], [n, 1] if self.matrices["d"].row_major else [1, m]
        batches = [each[0] for each in (a, b) if len(each) == 3]
        if not batches:
            return shape, strides
        return [batches[-1] if batches[0] == 1 else batches[0], *shape], [m * n, *strides]

    def result_dtype(self) -> torch.dtype:
        return dtypes_for(self.matrices["d"].element)[0]

    def launch_fields(self, forms: Mapping[str, Form]) -> dict[str, int]:
        """`forms` has D. That of a sparse input has only its logical shape."""
        for name in forms:
            self.check_applies(name)
        for name in ("bias", *self.scales):
            if name in self.fields and name not in forms:
                raise TypeError(f"{self.name} needs {name}")
        placed = {name: self._place(name, forms[name]) for name in "abcd" if name in forms}
        a, b = placed["a"], placed["b"]
        if a.cols != b.rows:
            raise ValueError(f"a is {a.rows} x {a.cols} and b is {b.rows} x {b.cols}: K differs")
        shape, _ = self.result_for(forms["a"].shape, forms["b"].shape)
        if list(forms["d"].shape) != shape:
            raise ValueError(f"d has shape {tuple(forms['d'].shape)}, not {tuple(shape)}")
        fields = self._checked_sizes({"m": a.rows, "n": b.cols, "k": a.cols})
        if "c" in placed:
            _check_sizes("c", placed["c"], a.rows, b.cols)
        if "bias" in forms:
            _check_vector("bias", forms["bias"], self.matrices["c"].element, b.cols)
        for name in self.scales:
            placed[name] = self._place_scales(name, forms[name], fields)
        for name, placement in placed.items():
            if list(placement.batch) not in ([], [1], shape[:-2]):
                raise ValueError(
                    f"{name} has {placement.batch[0]} batches, and d is {tuple(shape)}"
                )
            fields |= _strides(name, placement)
        return fields | {"batch": shape[0] if len(shape) == 3 else 1}

    def packing_fields(self, form: Form) -> tuple[dict[str, int], tuple[int, ...]]:
        """Also the logical shape of the sparse input."""
        if self.sparse is None:
            raise TypeError(f"{self.name} has nothing to pack, since its spec lacks sparsity")
        placed = self.matrices[self.sparse].place(self.sparse, form, self.batched)
        batch = placed.batch[0] if placed.batch else 1
        if batch > 1 and placed.stride == 0:
            raise ValueError(f"the batches of {self.sparse} are one matrix; pack just that")
        names = "mk" if self.sparse == "a" else "kn"
        sizes = self._checked_sizes(dict(zip(names, (placed.rows, placed.cols), strict=True)))
        fields = self.fixed | sizes | _strides(self.sparse, placed) | {"batch": batch}
        return fields, (*placed.batch, placed.rows, placed.cols)

    def _sizes(self, name: str, shape: Sequence[int]) -> Sequence[int]:
        return shape[-2:] if name == self.sparse else self.matrices[name].sizes(shape)

    def _checked_sizes(self, sizes: dict[str, int]) -> dict[str, int]:
        for name, size in sizes.items():
            if (fixed := self.fixed.get(name, size)) != size:
                raise ValueError(f"{name.upper()} is {size}, but the spec fixes it at {fixed}")
        return sizes

    def _place(self, name: str, form: Form) -> Placement:
        if name != self.sparse:
            return self.matrices[name].place(name, form, self.batched)
        *batch, rows, cols = form.shape
        return Placement(batch, rows, cols, 0, rows * cols if batch and batch[0] > 1 else 0)

    def _place_scales(self, name: str, form: Form, sizes: Mapping[str, int]) -> Placement:
        scale = self.scales[name]
        lines, blocks = sizes["m" if name == "scale_a" else "n"], -(-sizes["k"] // scale.block)
        if not scale.swizzled:
            placed = scale.matrix.place(name, form, self.batched)
            _check_sizes(name, placed, *((lines, blocks) if name == "scale_a" else (blocks, lines)))
            return placed
        batch = form.shape[:1] if self.batched and len(form.shape) == 2 else ()
        one = form._replace(shape=form.shape[len(batch) :], strides=form.strides[len(batch) :])
        size = -(-lines // 128) * -(-blocks // 4) * 512
        _check_vector(name, one, scale.matrix.element, size)
        return Placement(batch, 1, size, 0, form.strides[0] if batch and batch[0] > 1 else 0)


def _matrix(description: Mapping[str, Any]) -> Matrix:
    return Matrix(description["type"], description["bits"], description["row_major"])


def _strides(name: str, placed: Placement) -> dict[str, int]:
    ld = f"ld{name}" if len(name) == 1 else f"ld_{name}"
    return {ld: placed.ld, f"stride_{name}": placed.stride}


def _check_sizes(name: str, placed: Placement, rows: int, cols: int) -> None:
    if (placed.rows, placed.cols) != (rows, cols):
        raise ValueError(f"{name} is {placed.rows} x {placed.cols}, and must be {rows} x {cols}")


def _check_vector(name: str, form: Form, element: str, size: int) -> None:
    check_dtype(name, form, element)
    if tuple(form.shape) != (size,):
        raise ValueError(f"{name} has shape {tuple(form.shape)}, and must have {(size,)}")
    if size > 1 and form.strides[0] != 1:
        raise ValueError(f"{name} has stride {form.strides[0]}; pass {name}.contiguous()")
