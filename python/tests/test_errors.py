"""Wrong calls say what is wrong, and launch nothing."""

import dataclasses
import re

import numpy as np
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


def test_impossible_spec_is_refused_before_a_call(simulator):
    with refused(ValueError, "nearest that passes"):
        simulator.gemm(target="sm_70")
    spec = {"shape": dict.fromkeys("mnk", "dynamic"), "dtypes": {"a": "f64", "b": "b1"}}
    for target in {"target": "sm_90a"}, {"target": ["sm_80", "sm_120"]}, {}:
        with refused(ValueError, "dtypes."):
            mmagen.gemm(spec | target)
    # Each of these serves some GPU.
    mmagen.gemm(spec | {"dtypes": {"a": "bf16"}, "target": ["sm_70", "sm_80"]})
    mmagen.gemm(spec | {"dtypes": {"a": "nvfp4"}})


def test_specs_take_the_values_of_torch_and_numpy(simulator):
    shape = {"m": "dynamic", "n": np.int64(48), "k": torch.tensor(64)}
    a, b = simulator.operands(dtype=torch.float16)
    for half in torch.float16, np.float16, np.dtype("f2"):
        f = simulator.gemm({"a": half, "d": half}, shape=shape, batched=np.False_)
        assert torch.equal(f(a, b), (a.float() @ b.float()).half())
    scale = {"format": torch.float8_e8m0fnu, "block": 128}
    f = simulator.gemm({"a": torch.float8_e4m3fn, "d": torch.bfloat16}, scale=scale)
    assert f.name == "gemm_e4m3_bf16_ue8m0g128"
    with refused(ValueError, "dtypes.a: expected one of"):
        simulator.gemm({"a": torch.complex64})
    with refused(TypeError, "not <class 'float'>"):
        simulator.gemm({"a": float})


def test_advice_for_a_linear_weight_gives_its_layer(site):
    f = site.gemm()
    for n in 64, 48:
        x, weight = site.integers(40, 64), site.integers(n, 64)
        with pytest.raises(ValueError, match="Linear") as caught:
            f(x, weight)
        first_advice = re.search(r"pass ([\w.()]+)", str(caught.value))[1]
        y = f(x, eval(first_advice, {"W": weight, "b": weight}))
        assert torch.equal(y, torch.nn.functional.linear(x.float(), weight.float()))
    with refused(ValueError, "pass W.t(), and make layout.b col"):
        site.gemm(layout={"b": "row"})(x, weight)


def test_a_wrong_dtype_names_its_key(site):
    f = site.gemm({"a": "bf16", "d": "e4m3"}, epilogue={"bias": True})
    with refused(TypeError, "set dtypes.c, which follows dtypes.d"):
        f(*site.operands(), bias=site.integers(48))


@pytest.mark.parametrize(
    ("keys", "dtype"),
    [
        ({"sparsity": {"pattern": "2:4", "operand": "b"}}, torch.bfloat16),
        ({"dtypes": {"a": "bf16", "b": "s8"}}, torch.int8),
    ],
)
def test_damaged_packed_data(site, keys, dtype):
    f = site.gemm(batched=True, **keys)
    a = site.integers(2, 40, 64)
    b = torch.zeros(2, 48, 64, dtype=dtype, device=site.device).mT
    packed, single = f.pack(b), f.pack(b[0])
    assert not f(a, packed).any()
    assert not f(a, single).any()
    data = packed.data
    for wrong in (
        data[:-1],
        data[:0],
        single.data,
        data.float(),
        data.view(torch.int8),
        data.view(2, -1),
        data.repeat(2)[::2],
        data[:1].expand(len(data)),
        data.to_sparse(),
        data.to("meta"),
    ):
        with pytest.raises(ValueError, match=r"^b(\.data)? "):
            f(a, dataclasses.replace(packed, data=wrong))
    with refused(ValueError, "pack it again"):
        f(a, dataclasses.replace(packed, shape=(2, 64, 4800)))
