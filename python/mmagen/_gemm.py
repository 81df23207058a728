"""What users call."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mmagen import _command, _operator
from mmagen._dispatch import may_skip_dispatcher
from mmagen._launcher import launcher_for

Spec = Mapping[str, object] | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Packed:
    """What `Gemm.pack` gives. It suits only that device and release, so do not store it.

    Specs that differ only in their epilogue take each other's narrow weights, unless just one
    of them has halves.
    """

    data: Tensor = field(repr=False)
    shape: tuple[int, ...]
    spec: str = field(repr=False)
    # Scales that `pack` was given, and that each launch reads.
    scales: dict[str, Tensor] = field(repr=False, default_factory=dict)
    packing: str = field(repr=False, default="")


class Gemm:
    """The product A B with the epilogue of its spec. See `gemm`."""

    def __init__(self, spec: str, simulate: bool) -> None:
        problem = launcher_for(spec, simulate).problem
        self.name = problem.name
        # Only plain values, which torch.compile can trace and pickle can store.
        self._spec = spec
        self._simulate = simulate
        self._packed = problem.packed
        self._packing = problem.packing
        self._outputs = tuple(problem.written)
        self._named = (*problem.inputs, *problem.outputs)
        self._numbers_of_b = tuple(problem.numbers_of_b().items())
        self._halves = problem.wholes["b"]
        self._leaves_rows = problem.leaves_rows

    def __repr__(self) -> str:
        return f"<mmagen.Gemm {self.name}>"

    def __call__(
        self,
        /,
        a: Tensor | Packed,
        b: Tensor | Packed,
        *,
        c: Tensor | None = None,
        d: Tensor | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        bias: Tensor | None = None,
        scale_a: Tensor | None = None,
        scale_b: Tensor | None = None,
        global_scale_a: Tensor | None = None,
        global_scale_b: Tensor | None = None,
        zero_a: Tensor | None = None,
        scale_d: Tensor | None = None,
        global_scale_d: Tensor | None = None,
        group_ends: Tensor | None = None,
        group_rows: Tensor | None = None,
        expected_rows: int | None = None,
        a_rows: Tensor | None = None,
        d_rows: Tensor | None = None,
        workspace: Tensor | None = None,
        **named: Tensor,
    ) -> Tensor:
        """Launches on the current stream of the tensors' device, and returns `d`, or a new tensor.

        `a` is M x K and `b` is K x N. `alpha` is 1 by default, and so is `beta` if there is a `c`.
        `named` has the epilogue's inputs, and a tensor to fill for each of its further outputs.
        `scale_d` is filled too. Rows of no group keep their values, and are 0 in a new tensor.
        """
        for name in named:
            if name not in self._named:
                raise TypeError(f"{self.name} got an unexpected keyword argument '{name}'")
        tensors, packed_shape = self._tensors(
            a,
            b,
            c=c,
            d=d,
            bias=bias,
            scale_a=scale_a,
            scale_b=scale_b,
            global_scale_a=global_scale_a,
            global_scale_b=global_scale_b,
            zero_a=zero_a,
            scale_d=scale_d,
            global_scale_d=global_scale_d,
            group_ends=group_ends,
            group_rows=group_rows,
            a_rows=a_rows,
            d_rows=d_rows,
            workspace=workspace,
            **named,
        )
        numbers = alpha, beta, _count("expected_rows", expected_rows)
        if may_skip_dispatcher(tensors.values()):
            result = launcher_for(self._spec, self._simulate).launch(
                tensors, packed_shape, *numbers
            )
            for name in "d", *self._outputs:
                if name in tensors:
                    torch.autograd.graph.increment_version(tensors[name])
            return result
        return self._dispatch(tensors, packed_shape, *numbers)

    def _dispatch(
        self,
        tensors: dict[str, Tensor],
        packed_shape: tuple[int, ...] | None,
        *numbers: float | None,
    ) -> Tensor:
        """The operators write only tensors of their own, which are copied to the given ones."""
        for name in self._outputs:
            if name not in tensors:
                raise TypeError(f"{self.name} needs {name}")
        d, outputs = tensors.get("d"), [tensors[name] for name in self._outputs]
        if not self._leaves_rows:
            tensors = {n: x for n, x in tensors.items() if n != "d" and n not in self._outputs}
        names, values = " ".join(tensors), [*tensors.values()]
        arguments = self._spec, self._simulate, names, values, packed_shape, *numbers
        if outputs:
            result, *others = _operator.gemm_with_outputs(*arguments)
            for name, output, other in zip(self._outputs, outputs, others, strict=True):
                _copied_to(name, output, other)
        else:
            result = _operator.gemm(*arguments)
        return result if d is None else _copied_to("d", d, result)

    def pack(
        self,
        matrix: Tensor,
        *,
        scale_b: Tensor | None = None,
        zero_b: Tensor | None = None,
        offset_b: Tensor | None = None,
        g_idx: Tensor | None = None,
        global_scale_b: Tensor | None = None,
        check: bool = True,
    ) -> Packed:
        """Packs narrow weights, or compresses a sparse input that is given with its zeros.

        The result keeps the scales that a launch reads, so a call needs none of B's. `check` waits
        for the GPU, and raises on data that cannot be packed, such as a wrong `g_idx`.
        """
        if self._packed is None:
            raise TypeError(f"{self.name} has nothing to pack: no sparsity and no narrow weights")
        launcher = launcher_for(self._spec, self._simulate)
        of_blocks = {"scale_b": scale_b, "zero_b": zero_b, "offset_b": offset_b}
        arrays = _given({**of_blocks, "g_idx": g_idx, "global_scale_b": global_scale_b})
        count = len(matrix) if _tensor("matrix", matrix).dim() == 3 else 1
        for name, counter in self._numbers_of_b:
            if name == "scale_b" and launcher.problem.order == "plain":
                for each in {*of_blocks} & {*arrays} & {*launcher.problem.only_for_packing}:
                    arrays[each] = _spread(each, arrays[each], count, self._halves, counter)
        data, shape = launcher.pack({self._packed: matrix, **arrays}, check)
        for name in launcher.problem.only_for_packing:
            del arrays[name]
        return Packed(data, shape, self._spec, arrays, self._packing)

    def quantize(self, x: Tensor, *, global_scale_a: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`a` and `scale_a` for a call, from M x K of float32, float16 or bfloat16."""
        given = _given({"x": _tensor("x", x), "global_scale_a": global_scale_a})
        if may_skip_dispatcher(given.values()):
            return launcher_for(self._spec, self._simulate).quantize(x, global_scale_a)
        a, scale_a = _operator.quantize(self._spec, self._simulate, x, global_scale_a)
        return a, scale_a

    def swizzle_scales(self, scales: Tensor) -> Tensor:
        """From M (or N) x blocks of K, row-major, to the flat layout swizzled_128x4."""
        return launcher_for(self._spec, self._simulate).swizzle_scales(_tensor("scales", scales))

    def workspace_bytes(
        self,
        /,
        a: Tensor | Packed,
        b: Tensor | Packed,
        *,
        expected_rows: int | None = None,
        **others: Tensor,
    ) -> int:
        """The size of a `workspace` of your own, for a call with these tensors."""
        tensors, packed_shape = self._tensors(a, b, **others)
        launcher = launcher_for(self._spec, self._simulate)
        return launcher.workspace_bytes(
            tensors, packed_shape, _count("expected_rows", expected_rows)
        )

    def _tensors(
        self, a: Tensor | Packed, b: Tensor | Packed, /, **others: Tensor | None
    ) -> tuple[dict[str, Tensor], tuple[int, ...] | None]:
        tensors, scales, packed_shape = {}, {}, None
        for name, given in ("a", a), ("b", b):
            if name != self._packed:
                tensors[name] = _tensor(name, given)
            elif isinstance(given, Packed) and (
                given.packing == self._packing or given.spec == self._spec
            ):
                tensors[name] = _tensor(f"{name}.data", given.data)
                scales, packed_shape = given.scales, given.shape
            else:
                raise TypeError(
                    f"{name} must come from this function's pack(), or from that of a spec "
                    "that differs only in its epilogue"
                )
        tensors = {**tensors, **scales, **_given(others)}
        for name, counter in self._numbers_of_b:
            if name not in tensors:
                continue
            count = tensors[counter].numel() if counter and counter in tensors else 1
            if counter == "batches":
                shapes = [packed_shape if x == self._packed else tensors[x].shape for x in "ab"]
                count = max([1, *(shape[0] for shape in shapes if shape and len(shape) == 3)])
            tensors[name] = _spread(name, tensors[name], count, self._halves, counter)
        return tensors, packed_shape


def gemm(spec: Spec, *, simulate: bool = False) -> Gemm:
    """The function that a spec describes: a mapping, JSON text, or the path of a file.

    Its first call on a device compiles the kernels, unless they are in the cache. With `simulate`
    it takes CPU tensors, and runs the spec's first target in the simulator.
    """
    return Gemm(_text_of(_as_gemm(spec) if isinstance(spec, Mapping) else spec), simulate)


def check(spec: Spec | Sequence[Mapping[str, object]], *, target: str | None = None) -> list[Any]:
    """What `mmagen check --format json` says, without compiling: a reply for each spec and target.

    A refused spec gets one too, with `ok` false. `target` replaces the spec's own. As for the
    command, a spec without an `op` is an instruction's, unless it is a mapping with a dynamic size.
    """
    text = _text_of(spec)
    if isinstance(spec, Mapping) and '"dynamic"' in text.lower():
        text = _text_of(_as_gemm(spec))
    arguments = ["check", "--format", "json", *(["--target", target] if target else [])]
    return list(json.loads(_command.run(arguments, text, may_refuse=True)))


def _as_gemm(spec: Mapping[str, object]) -> Mapping[str, object]:
    return spec if any(key.lower() == "op" for key in spec) else {"op": "gemm", **spec}


def _text_of(spec: Spec | Sequence[Mapping[str, object]]) -> str:
    if not isinstance(spec, str | os.PathLike):
        return json.dumps(spec, sort_keys=True, default=_as_json)
    if isinstance(spec, str) and ("\n" in spec or spec.lstrip().startswith(("{", "["))):
        return spec
    return Path(spec).read_text(encoding="utf-8-sig")


def _as_json(value: object) -> object:
    """What JSON lacks: dtypes by their names, and the numbers of NumPy and PyTorch."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, torch.dtype):
        return str(value)
    # NumPy need not be installed, so np.float16 and np.dtype("f2") are known by their attributes.
    if isinstance(value, type):
        if hasattr(value, "dtype"):
            return value.__name__
    elif hasattr(value, "tolist"):
        return value.tolist()
    elif hasattr(value, "itemsize") and hasattr(value, "name"):
        return value.name
    raise TypeError(f"a spec holds JSON's values and dtypes of PyTorch or NumPy, not {value!r}")


def _tensor(name: str, given: object) -> Tensor:
    if not isinstance(given, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(given).__name__}")
    if given.layout != torch.strided:
        raise ValueError(f"{name} has the layout {given.layout}, and must be a dense tensor")
    return given


def _count(name: str, given: object) -> int | None:
    if given is not None and not isinstance(given, Integral | torch.SymInt):
        raise TypeError(f"{name} must be an int, not {type(given).__name__}")
    return given  # type: ignore[return-value]


def _spread(name: str, numbers: Tensor, count: int, halves: int, counter: str | None) -> Tensor:
    """As `count` groups or batches x halves, where either axis may be 1 or left out.

    Any other shape stays, and is refused with the other arguments' faults.
    """
    size = numbers.numel()
    if numbers.dim() == 1 and size == count == halves == 2:
        raise ValueError(
            f"{name} has shape (2,), which is ambiguous with 2 "
            f"{'batches' if counter == 'batches' else 'groups'} and 2 halves; "
            "make it (2, 1) for those, or (1, 2) for the halves"
        )
    parts = len(numbers) if numbers.dim() and count != 1 else 1
    if numbers.dim() == 1 and parts != count:
        parts = 1
    if not size or parts not in (1, count) or size not in (parts, parts * halves):
        return numbers
    # A launch can share scales among groups, but not global ones.
    wanted = count if name == "global_scale_b" else parts, halves
    if size == wanted[0] * halves and numbers.shape in (wanted, (size,)):
        return numbers
    return numbers.reshape(parts, -1).expand(wanted).contiguous()


def _given(tensors: Mapping[str, Tensor | None]) -> dict[str, Tensor]:
    return {name: _tensor(name, each) for name, each in tensors.items() if each is not None}


def _copied_to(name: str, d: Tensor, result: Tensor) -> Tensor:
    _operator.check_like(name, d, result)
    return d.copy_(result)
