"""What a spec asks of its tensors, and the sizes and strides that the launcher gets from them."""

import dataclasses
import json
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch

from mmagen import _library
from mmagen._aliases import Aliases
from mmagen._groups import Groups, Shapes, check_count
from mmagen._matrices import (
    Form,
    Matrix,
    Placement,
    advice_on_weight,
    check_contiguous,
    check_dimensions,
    check_dtype,
    contiguous_strides,
    dtypes_for,
)
from mmagen._scales import Scale, ScaleStrides

_SWITCHES = {
    "c": "epilogue.beta",
    "alpha": "epilogue.alpha",
    "beta": "epilogue.beta",
    "bias": "epilogue.bias",
    "scale_a": "scale.a",
    "scale_b": "scale.b",
    "scale_d": "scale.d",
    "global_scale_d": "scale.d.global",
    "global_scale_a": "scale.a.global",
    "global_scale_b": "scale.b.global",
    "zero_a": "an array of zero points for A",
    "offset_b": "scale.b.offset",
    "zero_b": "an array of zero points",
    "g_idx": "weights.g_idx",
    "group_ends": '"grouped": "rows" or "k"',
    "group_rows": '"grouped": "masked"',
    "expected_rows": '"grouped": "masked"',
    "a_rows": "gather",
    "d_rows": "scatter",
}
# With their numbers in cudaDataType.
_SOURCES = {torch.float32: ("f32", 0), torch.float16: ("f16", 2), torch.bfloat16: ("bf16", 14)}
_GLOBAL_SCALES = ("global_scale_a", "global_scale_b", "global_scale_d")
_ROUTING = ("group_ends", "group_rows", "a_rows", "d_rows")


class Problem:
    """It sees no addresses, so their alignment is left to the launcher."""

    def __init__(self, spec: str) -> None:
        description = json.loads(_library.describe(spec))
        self.name: str = description["name"]
        self.fields: dict[str, str] = description["fields"]
        self.fixed: dict[str, int] = description["fixed"]
        self.groups = Groups(self.fields) if "groups" in self.fields else None
        self._parts = "groups" if self.groups else "batches"
        # Whether a launch may leave rows of its results as they were.
        self.leaves_rows = self.groups is not None and not self.groups.are_of_k
        self.packed = next((name for name in "ab" if description[name]["packed"]), None)
        self.is_sparse = any(description[name]["sparse"] for name in "ab")
        self.only_for_packing: list[str] = description["only_for_packing"]
        self.matrices = {name: _matrix(description[name]) for name in "abcd"}
        self.matrices["bias"] = self.matrices["c"]
        self.columns_per_result = 1 if description["pairs"] == "none" else 2
        self.n_multiple: int = description["n_multiple"]
        self.wholes = {"a": 1, "d": 1, "b": 2 if description["pairs"] == "halves" else 1}
        self.scales = {
            f"scale_{name}": Scale(
                name, s["type"], s["rows"], s["block"], s["swizzled"], self.wholes[name]
            )
            for name in "abd"
            if (s := description[name].get("scale"))
        }
        # The epilogue's own: what each input is per, and the names of the further outputs.
        self.inputs: dict[str, str] = {name: x["per"] for name, x in description["inputs"].items()}
        self.outputs: list[str] = [*description["outputs"]]
        for name, each in (description["inputs"] | description["outputs"]).items():
            self.matrices[name] = _matrix(each)
        # What a launch writes beside D.
        self.written = [*self.outputs, *(["scale_d"] if "scale_d" in self.scales else [])]
        self._elements = [name for name, per in self.inputs.items() if per == "element"]
        self.aliases = Aliases(self.columns_per_result > 1, "d_rows" in self.fields, self._elements)
        self.has_quantiser: bool = description["a"]["has_quantiser"]
        # Specs that agree in this can use each other's packed matrices.
        self.packing: str = description["packing"]
        self.order: str = description["order"]
        self.shards: int = description["shards"]

    def steps(self, name: str) -> bool:
        """Whether it may have a leading axis of batches or groups."""
        return f"stride_{name}" in self.fields

    def numbers_of_b(self) -> dict[str, str | None]:
        """The arguments that hold a number for each half of B or each group, which a caller may
        give once. With each is what counts its parts: an array of groups, "batches", or nothing.
        """
        sizes = self.groups.sizes if self.groups else None
        has_halves, scale = self.wholes["b"] == 2, self.scales.get("scale_b")
        names = {"global_scale_b": sizes} if has_halves or sizes else {}
        if has_halves and scale is not None and not scale.lines and not scale.depth:
            names["scale_b"] = (sizes or "batches") if self.steps("scale_b") else None
        return names

    def check_applies(self, name: str) -> None:
        if name not in self.fields:
            raise TypeError(f"{self.name} takes no {name}, since its spec lacks {_SWITCHES[name]}")

    def result_for(self, shapes: Shapes) -> tuple[list[int], list[int]]:
        """The shape and strides of a new D, from the arguments' shapes, which may be symbolic."""
        a, b = shapes["a"], shapes["b"]
        check_dimensions("a", a, self.steps("a"))
        check_dimensions("b", b, self.steps("b"))
        m, n = self._sizes("a", a)[0], self._sizes("b", b)[1] // self.columns_per_result
        batches = [each[0] for each in (a, b) if len(each) == 3]
        if self.groups:
            self._check_given([name for name in _ROUTING if name in shapes], _ROUTING)
            m = self.groups.height_of_d(shapes, m)
            batches = [self.groups.count(shapes)] if self.steps("d") else []
        n = n * min(self.matrices["d"].bits, 8) // 8
        shape, strides = [m, n], [n, 1] if self.matrices["d"].row_major else [1, m]
        if not batches:
            return shape, strides
        return [batches[-1] if batches[0] == 1 else batches[0], *shape], [m * n, *strides]

    def result_dtype(self, name: str = "d") -> torch.dtype:
        return dtypes_for((self.scales.get(name) or self.matrices[name]).element)[0]

    def written_for(self, name: str, shapes: Shapes) -> tuple[list[int], list[int]]:
        """As `result_for`, for D or anything else that a launch writes."""
        shape, strides = self.result_for(shapes)
        rows, cols = self.matrices["d"].sizes(shape)
        if name == "scale_d":
            shape = [*shape[:-2], *self.scales[name].shape_for(rows, cols)]
        elif name == "d" or self.matrices["d"].bits >= 8:
            return shape, strides
        else:
            shape = [*shape[:-2], rows, cols]
        return shape, contiguous_strides(shape)

    def quantised_for(self, x: Sequence[int]) -> tuple[list[int], list[int]]:
        """The shapes of the A and of the scales that quantising makes."""
        if not self.has_quantiser:
            raise TypeError(
                f"{self.name} cannot quantise: that takes a dense, row-major A of s8 or of narrow "
                "floats, whose scales are each for a row or a part of one"
            )
        check_dimensions("x", x, self.steps("a"))
        *batch, m, k = x
        scales = self.scales["scale_a"].shape_for(m, k)
        return [*batch, m, k * self.matrices["a"].bits // 8], [*batch, *scales]

    def quantising_fields(self, forms: Mapping[str, Form]) -> tuple[dict[str, int], list[int]]:
        """Also the parameters that describe `x`."""
        given = [name for name in forms if name != "x"]
        self._check_given(given, ["global_scale_a"])
        if "global_scale_a" in forms:
            _check_numbers("global_scale_a", forms["global_scale_a"], "f32")
        if forms["x"].dtype not in _SOURCES:
            raise TypeError(f"x is {forms['x'].dtype}, and must be float32, float16 or bfloat16")
        element, number = _SOURCES[forms["x"].dtype]
        x = Matrix(element, 8 * forms["x"].dtype.itemsize, True).place(
            "x", forms["x"], self.steps("a")
        )
        if x.cols * self.matrices["a"].bits % 8:
            raise ValueError(f"K is {x.cols}, and the rows of a must hold whole bytes")
        m = self.fixed.get("m", x.rows) if "a_rows" in self.fields else x.rows
        sizes = self._checked_sizes({"m": m, "k": x.cols, "a_row_count": x.rows})
        fields = sizes | _strides("a", self._place("a", forms["a"]))
        fields |= _strides("scale_a", self._place_scales("scale_a", forms["scale_a"], sizes))
        parameters = [number, x.ld, *([x.stride] if self.steps("a") else [])]
        return fields | self._counted("x", x.batch), parameters

    def launch_fields(self, forms: Mapping[str, Form]) -> dict[str, int]:
        """`forms` has D. That of a packed input has only its logical shape."""
        for name in forms:
            if name in self.only_for_packing:
                raise TypeError(f"{name} is packed with the weights; give it to pack() alone")
        scales = [name for name in self.scales if name not in self.only_for_packing]
        scales += ["zero_a"] if "zero_a" in self.fields else []
        self._check_given(forms, ("bias", *scales, *_GLOBAL_SCALES, *self.inputs, *self.outputs))
        matrices = *"abcd", *self._elements, *self.outputs
        placed = {name: self._place(name, forms[name]) for name in matrices if name in forms}
        a, b = placed["a"], placed["b"]
        if a.cols != b.rows:
            raise ValueError(self._complaint_about_k(a, b))
        shapes = {name: form.shape for name, form in forms.items()}
        fields = {"m": a.rows, "n": b.cols, "k": a.cols}
        if self.groups:
            fields |= self.groups.fields(forms, a.rows)
        self._checked_sizes(fields)
        for name in "d", *self.outputs:
            wanted, _ = self.written_for(name, shapes)
            if list(forms[name].shape) != wanted:
                raise ValueError(
                    f"{name} has shape {tuple(forms[name].shape)}, not {tuple(wanted)}"
                )
        rows, cols = fields["m"], b.cols // self.columns_per_result
        for name in self._elements:
            _check_sizes(name, placed[name], rows, cols)
        if "c" in placed:
            _check_sizes("c", placed["c"], rows, b.cols)
        for name in _GLOBAL_SCALES:
            if name in forms:
                groups = fields.get("groups") if name == "global_scale_b" else None
                _check_numbers(name, forms[name], "f32", self.wholes[name[-1]], groups)
        scaled = {name: self._place_scales(name, forms[name], fields) for name in scales}
        if scaled.pop("zero_a", scaled.get("scale_a")) != scaled.get("scale_a"):
            raise ValueError("zero_a must have the shape and the strides of scale_a")
        if "bias" in forms:
            scaled["bias"] = self._place_vector("bias", forms["bias"], b.cols)
        for name, per in self.inputs.items():
            if per == "launch":
                _check_numbers(name, forms[name], self.matrices[name].element)
            elif per != "element":
                scaled[name] = self._place_vector(name, forms[name], rows if per == "row" else cols)
        batch = [fields["groups"]] if self.groups else list(shapes["d"][:-2])
        counter = self.groups.sizes if self.groups else "d"
        for name, placement in (placed | scaled).items():
            if list(placement.batch) not in ([], [1], batch):
                raise ValueError(
                    f"{name} has {placement.batch[0]} {self._parts}, "
                    f"and {counter} is {tuple(shapes[counter])}"
                )
            fields |= _strides(name, placement)
        return fields | self._counted(counter, batch)

    def packing_fields(self, forms: Mapping[str, Form]) -> tuple[dict[str, int], tuple[int, ...]]:
        """Also the logical shape of the packed input."""
        name = self.packed or ""
        self._check_given(forms, self.only_for_packing)
        if self.order == "plain":
            placed = self.matrices[name].place(name, forms[name], self.steps(name))
        else:
            placed = self._place_qweight(forms[name])
        batch = placed.batch[0] if placed.batch else 1
        if batch > 1 and placed.stride == 0:
            raise ValueError(f"the {self._parts} of {name} are one matrix; pack just that")
        axes = "mk" if name == "a" else "kn"
        sizes = self._checked_sizes(dict(zip(axes, (placed.rows, placed.cols), strict=True)))
        fields = self.fixed | sizes | _strides(name, placed) | self._counted(name, placed.batch)
        # Zero points lie as the scales do, and decide the strides if the scales are not packed.
        for array in "scale_b", "zero_b", "offset_b":
            if array in self.only_for_packing:
                strides = self._place_scales(array, forms[array], sizes)
                if list(strides.batch) not in ([], [1], list(placed.batch)):
                    raise ValueError(
                        f"{array} has {strides.batch[0]} {self._parts}, and b has {batch}"
                    )
                fields |= _strides("scale_b", strides)
        if "g_idx" in forms:
            check_contiguous("g_idx", forms["g_idx"], "s32", (sizes["k"],))
        return fields, (*placed.batch, placed.rows, placed.cols)

    def _counted(self, name: str, batch: Sequence[int]) -> dict[str, int]:
        """The field that counts a matrix's batches or groups."""
        count = batch[0] if batch else 1
        if self.groups:
            check_count(name, count)
        return {"groups" if self.groups else "batch": count}

    def _check_given(self, given: Collection[str], needed: Sequence[str]) -> None:
        for name in given:
            self.check_applies(name)
        for name in needed:
            if name in self.fields and name not in given:
                raise TypeError(f"{self.name} needs {name}")

    def _complaint_about_k(self, a: Placement, b: Placement) -> str:
        text = f"a is {a.rows} x {a.cols} and b is {b.rows} x {b.cols}: K differs"
        if b.cols != a.cols:
            return text
        layout = ", and make layout.b col" if self.matrices["b"].row_major else ""
        return f"{text}; {advice_on_weight(2 + len(b.batch))}{layout}"

    def _sizes(self, name: str, shape: Sequence[int]) -> Sequence[int]:
        return shape[-2:] if name == self.packed else self.matrices[name].sizes(shape)

    def _checked_sizes(self, sizes: dict[str, int]) -> dict[str, int]:
        for name, size in sizes.items():
            if (fixed := self.fixed.get(name, size)) != size:
                raise ValueError(f"{name.upper()} is {size}, but the spec fixes it at {fixed}")
        if sizes.get("n", 0) % self.n_multiple:
            raise ValueError(f"N is {sizes['n']}, and must be a multiple of {self.n_multiple}")
        return sizes

    def _place(self, name: str, form: Form) -> Placement:
        if name != self.packed:
            return self.matrices[name].place(name, form, self.steps(name))
        *batch, rows, cols = form.shape
        return Placement(batch, rows, cols, 0, rows * cols if batch and batch[0] > 1 else 0)

    def _place_vector(self, name: str, form: Form, length: int) -> ScaleStrides:
        batch = form.shape[:1] if self.steps(name) and len(form.shape) == 2 else ()
        one = form._replace(shape=form.shape[len(batch) :], strides=form.strides[len(batch) :])
        check_contiguous(name, one, self.matrices[name].element, (length,))
        return ScaleStrides(batch, stride=form.strides[0] if batch and batch[0] > 1 else 0)

    def _place_qweight(self, form: Form) -> Placement:
        """AWQ's words run along N, and GPTQ's along K."""
        if len(form.shape) != 2:
            raise ValueError(f"b has {len(form.shape)} dimensions, and a qweight has 2")
        check_contiguous("b", form, "s32", tuple(form.shape))
        (k, n), fields = form.shape, 32 // self.matrices["b"].bits
        k, n = (k, n * fields) if self.order == "awq" else (k * fields, n)
        return Placement((), k, n, 0, 0)

    def _place_scales(self, name: str, form: Form, sizes: Mapping[str, int]) -> ScaleStrides:
        """Zero points and offsets too."""
        scale, scaled = self.scales[f"scale_{name[-1]}"], self.matrices[name[-1]]
        steps = self.steps(f"scale_{scale.input}")
        lines = sizes.get(f"{scale.input}_row_count", sizes["n" if scale.input == "b" else "m"])
        if scale.input == "d":
            return scale.place(name, form, lines, sizes["n"] // self.columns_per_result, steps)
        if name.startswith("zero_"):
            scale = dataclasses.replace(scale, element="s8" if scaled.element[0] == "s" else "u8")
        k = sizes["k"] * (max(self.shards, 1) if scale.input == "b" else 1)
        if scale.input == "a" or self.order == "plain":
            return scale.place(name, form, lines, k, steps)
        cols, groups = scale.blocks(lines, k)
        if name == "zero_b":
            check_contiguous(name, form, "s32", (groups, -(-cols * scaled.bits // 32)))
        else:
            check_contiguous(name, form, scale.element, (groups, cols))
        return ScaleStrides(())


def _matrix(description: Mapping[str, Any]) -> Matrix:
    return Matrix(description["type"], description["bits"], description["row_major"])


def _strides(name: str, placed: Placement | ScaleStrides) -> dict[str, int]:
    batches = {f"stride_{name}": placed.stride}
    if isinstance(placed, Placement):
        return batches | {f"ld{name}" if name in [*"abcd"] else f"ld_{name}": placed.ld}
    return batches | {f"ld_{name}": placed.ld, f"step_{name}": placed.step}


def _check_sizes(name: str, placed: Placement, rows: int, cols: int) -> None:
    if (placed.rows, placed.cols) != (rows, cols):
        raise ValueError(f"{name} is {placed.rows} x {placed.cols}, and must be {rows} x {cols}")


def _check_numbers(
    name: str, form: Form, element: str, halves: int = 1, groups: int | None = None
) -> None:
    check_dtype(name, form, element)
    if math.prod(form.shape) != halves * (1 if groups is None else groups):
        wanted = "one number"
        if groups is not None:
            wanted += f", or one for each of the {groups} groups"
        if halves > 1:
            wanted += ", or one for each half of " + ("B" if groups is None else "each")
        raise ValueError(f"{name} has shape {tuple(form.shape)}, and must hold {wanted}")
    if groups and groups > 1 and form.shape[0] != groups:
        raise ValueError(f"{name} has shape {tuple(form.shape)}, and must begin with the groups")
    check_contiguous(name, form, element, tuple(form.shape))
