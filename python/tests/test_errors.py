"""Wrong calls say what is wrong, and launch nothing."""

import re

import pytest
import torch

import mmagen


def refused(kind, words):
    return pytest.raises(kind, match=re.escape(words))


def test_dtypes(site):
    f = site.gemm()
    a, b = site.operands()
    with refused(TypeError, "b is torch.float16, but the spec's bf16 takes torch.bfloat16"):
        f(a, b.half())
    with refused(TypeError, "d is torch.bfloat16"):
        f(a, b, d=a.new_empty(40, 48))
    with refused(TypeError, "a must be a tensor, not list"):
        f([[1.0]], b)


def test_devices(simulator):
    a, b = simulator.operands()
    f = mmagen.gemm({"shape": dict.fromkeys("mnk", "dynamic"), "dtypes": {"a": "bf16"}})
    with refused(ValueError, "a is on cpu, and must be on a CUDA device"):
        f(a, b)
    with refused(ValueError, "b is on meta"):
        simulator.gemm()(a, b.to("meta"))


def test_strides(site):
    f = site.gemm()
    a, b = site.operands()
    with refused(ValueError, "strides (48, 1), but its layout needs contiguous columns"):
        f(a, b.contiguous())
    # The launcher would read a stride of 0 as packed.
    for wrong in a[:1].expand(40, 64), site.integers(40, 128)[:, ::2]:
        with refused(ValueError, "pass a.contiguous()"):
            f(wrong, b)


def test_broken_promise_of_alignment(site):
    a, b = site.operands()
    with refused(ValueError, "aligned"):
        site.gemm(alignment=16)(a[:, 1:], b[1:])


def test_shapes(site):
    a, b = site.operands()
    with refused(ValueError, "a is 40 x 63 and b is 64 x 48: K differs"):
        site.gemm()(a[:, 1:], b)
    with refused(
        ValueError, 'a has 3 dimensions, and must have 2, since the spec is not "batched"'
    ):
        site.gemm()(a[None], b)
    with refused(ValueError, "d has shape (40, 47), not (40, 48)"):
        site.gemm()(a, b, d=a.new_empty(40, 47, dtype=torch.float32))
    with refused(ValueError, "N is 48, but the spec fixes it at 64"):
        site.gemm(shape={"m": "dynamic", "n": 64, "k": 64})(a, b)
    with refused(ValueError, "b has 2 batches"):
        site.gemm(batched=True)(a.expand(3, -1, -1), b.expand(2, -1, -1))


def test_terms_of_the_epilogue(site):
    f = site.gemm(epilogue={"beta": True, "bias": True})
    a, b = site.operands()
    bias = site.integers(48, dtype=torch.float32)
    with refused(TypeError, "takes no alpha, since its spec lacks epilogue.alpha"):
        f(a, b, bias=bias, alpha=2)
    with refused(TypeError, "takes no bias"):
        site.gemm()(a, b, bias=bias)
    with refused(TypeError, "needs bias"):
        f(a, b)
    with refused(TypeError, "needs c"):
        f(a, b, bias=bias, beta=1)
    with refused(ValueError, "bias has shape (47,), and must have (48,)"):
        f(a, b, bias=bias[1:])
    with refused(ValueError, "c is 1 x 48, and must be 40 x 48"):
        f(a, b, bias=bias, c=bias[None])
    with refused(ValueError, "takes a 32-bit integer"):
        site.gemm("s8", epilogue={"alpha": True})(a.char(), b.char(), alpha=0.5)


def test_result_over_an_input(site):
    a, b = site.operands(64, 64, 64, torch.float32)
    with refused(ValueError, "d shares its memory with a or b"):
        site.gemm("tf32")(a, b, d=a)


def test_packing(site):
    sparsity = {"pattern": "2:4", "operand": "b"}
    f = site.gemm(sparsity=sparsity)
    a, b = site.operands()
    with refused(ValueError, "more non-zeros"):
        f.pack(b)
    for wrong in b, site.gemm(sparsity=sparsity, name="other").pack(b * 0):
        with refused(TypeError, "must come from this function's pack()"):
            f(a, wrong)
    with refused(TypeError, "nothing to pack"):
        site.gemm().pack(b)


def test_specs(simulator):
    with refused(ValueError, "epilogue"):
        simulator.gemm(epilog={})
    with refused(ValueError, 'op: must be "gemm"'):
        simulator.gemm(op="tile")
    with refused(ValueError, "expected one spec"):
        mmagen.gemm("[]")
    with refused(ValueError, "nearest that passes"):
        simulator.gemm(target="sm_70")(*simulator.operands())
