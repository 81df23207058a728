"""Formulas against the same arithmetic in PyTorch, which shares not even the parser."""

import pytest
import torch
from torch.nn import functional

F32 = torch.float32
GPT_OSS = {
    "bias": True,
    "pairs": "interleaved",
    "formula": "min(gate, limit) * sigmoid(1.702 * min(gate, limit)) "
    "* (clamp(up, -limit, limit) + 1) * weight",
    "inputs": {"limit": {"per": "launch"}, "weight": {"per": "row"}},
}


def close(found, expected):
    torch.testing.assert_close(found.double(), expected.double(), rtol=2e-5, atol=2e-5)


def product(a, b):
    return a.double() @ b.double()


def test_every_function_and_kind_of_input(site):
    formula = (
        "tanh(acc / 16) - 2 - x * exp(-abs(acc) / 8) / (3 + w * w) / 2 + rsqrt(self) "
        "* max(relu(acc), W) + silu(-acc) - gelu(x) * gelu_tanh(acc - -1)"
    )
    inputs = {
        "x": {"per": "element", "dtype": "bf16"},
        "w": {"per": "row", "dtype": "s8"},
        "W": {"per": "column", "dtype": "f16"},
        "self": {"per": "launch"},
    }
    f = site.gemm(epilogue={"formula": formula, "inputs": inputs})
    a, b = site.operands()
    x, w = site.integers(40, 96)[:, 8:56], site.integers(40, dtype=torch.int8)
    across, one = site.integers(48, dtype=torch.float16), torch.tensor(5.0, device=site.device)
    d = f(a, b, x=x, w=w, W=across, self=one)
    acc, x, w = product(a, b), x.double(), w.double()[:, None]
    expected = (acc / 16).tanh() - 2 - x * (-acc.abs() / 8).exp() / (3 + w * w) / 2
    expected += 5**-0.5 * acc.relu().maximum(across) + functional.silu(-acc)
    close(d, expected - functional.gelu(x) * functional.gelu(acc + 1, approximate="tanh"))


@pytest.mark.parametrize(
    ("activation", "function"),
    [
        ("swiglu", functional.silu),
        ("geglu", functional.gelu),
        ("geglu_tanh", lambda x: functional.gelu(x, approximate="tanh")),
    ],
)
def test_gated_activations_take_halves(site, activation, function):
    a, b = site.operands(n=80)
    gate, up = product(a, b).chunk(2, dim=1)
    d, wanted = site.gemm(epilogue={"activation": activation})(a, b), function(gate) * up
    # An activation's stated error is relative to its argument, and the up multiplies it.
    assert ((d - wanted).abs() <= 2e-6 * (gate * up).abs()).all()


def test_clamped_swiglu_of_gpt_oss(site):
    a, b = site.operands()
    bias, weight = site.integers(48, dtype=F32), site.integers(40, dtype=F32)
    limit = torch.tensor([7.0], device=site.device)
    d = site.gemm(epilogue=GPT_OSS)(a, b, bias=bias, limit=limit, weight=weight)
    acc = product(a, b) + bias
    gate, up = acc[:, ::2].clamp(max=7), acc[:, 1::2].clamp(-7, 7)
    close(d, gate * (1.702 * gate).sigmoid() * (up + 1) * weight[:, None])


def test_each_half_may_have_its_own_scales(site):
    scale = {"b": {"format": "f32", "block": "tensor", "global": True}}
    f = site.gemm("e4m3", scale=scale, epilogue={"pairs": "halves", "formula": "gate - up"})
    a, b = site.operands(dtype=torch.float8_e4m3fn)
    gate, up = product(a, b).chunk(2, dim=1)
    two = torch.tensor([2.0, 3.0], device=site.device)
    close(f(a, b, scale_b=two, global_scale_b=two[1]), 6 * gate - 9 * up)
    close(f(a, b, scale_b=two[:1], global_scale_b=two), 4 * gate - 6 * up)


def test_batches_and_a_residual_in_place(site):
    inputs = {"residual": {"per": "element"}, "w": {"per": "row"}}
    f = site.gemm(batched=True, epilogue={"formula": "acc * w + residual", "inputs": inputs})
    a, b = site.integers(3, 40, 64), site.operands(n=104)[1]
    residual, w = site.integers(3, 40, 104, dtype=F32), site.integers(3, 40, dtype=F32)
    expected = product(a, b) * w[..., None] + residual
    close(f(a, b, residual=residual, w=w, d=residual), expected)


def test_what_may_share_memory_with_a_gated_result(site):
    epilogue = {"beta": True, "pairs": "interleaved", "formula": "gate - up + x"}
    f = site.gemm(epilogue=epilogue | {"inputs": {"x": {"per": "element"}}})
    a, b = site.operands()
    whole = site.integers(40, 96, dtype=F32)
    c, x = whole[:, :48], whole[:, 48:72]
    for d, name in (c[:, :24], "c"), (c[:, 24:], "c"), (whole[:, 52:76], "x"):
        with pytest.raises(ValueError, match=f"d shares its memory with {name}, and its columns"):
            f(a, b, c=c, x=x, d=d)
    acc = product(a, b) + c
    wanted = acc[:, ::2] - acc[:, 1::2] + x
    for d in whole[:, 72:], x:
        close(f(a, b, c=c, x=x, d=d), wanted)


@pytest.mark.parametrize("target", ["sm_80", "sm_90a", "sm_100a", "gfx942"])
def test_the_simulator_tells_c_in_place_from_a_race(simulator, target):
    f = simulator.gemm(target=target, epilogue={"beta": True})
    a, b = simulator.operands(m=300, n=72)
    whole = simulator.integers(450, 72, dtype=F32)
    c = whole[:300]
    wanted = product(a, b) + c
    close(f(a, b, c=c, d=c), wanted)
    with pytest.raises(RuntimeError, match=r"race|stale"):
        f(a, b, c=c, d=whole[150:])


def test_a_tensor_scale_for_each_batch_serves_both_halves(site):
    scale = {"b": {"format": "f32", "block": "tensor"}}
    f = site.gemm(batched=True, scale=scale, epilogue={"pairs": "halves", "formula": "gate - up"})
    a, b = site.integers(2, 8, 64), site.operands()[1]
    gate, up = product(a, b).chunk(2, dim=2)
    scales = torch.tensor([2.0, 3.0], device=site.device).view(2, 1, 1)
    for each in f, site.compiled(f):
        close(each(a, b, scale_b=scales), (gate - up) * scales)
    with pytest.raises(ValueError, match="ambiguous with 2 batches and 2 halves"):
        f(a, b, scale_b=scales.flatten())


def test_further_outputs_also_when_compiled(site):
    outputs = {"pre": {"formula": "acc", "dtype": "f16"}, "twice": {"formula": "2 * acc"}}
    f = site.gemm(epilogue={"activation": "relu", "outputs": outputs})
    a, b = site.operands()
    torch.compiler.reset()
    for function in f, torch.compile(f, fullgraph=True, backend="aot_eager"):
        pre, twice = site.integers(40, 48, dtype=torch.float16), site.integers(40, 48, dtype=F32)
        close(function(a, b, pre=pre, twice=twice), product(a, b).relu())
        close(pre, product(a, b))
        close(twice, 2 * product(a, b))
    with pytest.raises(TypeError, match="needs twice"):
        f(a, b, pre=pre)
    with pytest.raises(ValueError, match="twice shares its memory"):
        f(a, b, pre=pre, twice=twice, d=twice)


def test_wrong_arguments(site):
    f = site.gemm(epilogue=GPT_OSS)
    a, b = site.operands()
    right = {name: site.integers(size, dtype=F32) for name, size in [("bias", 48), ("limit", 1)]}
    weight = site.integers(40, dtype=F32)
    for error, message, given in [
        (TypeError, "needs weight", {}),
        (TypeError, "unexpected keyword argument 'lda'", {"weight": weight, "lda": weight}),
        (TypeError, "weight is torch.float16", {"weight": weight.half()}),
        (ValueError, r"weight has shape \(24,\)", {"weight": weight[:24]}),
        (ValueError, "limit has shape", {"weight": weight, "limit": weight}),
        (ValueError, r"not \(40, 24\)", {"weight": weight, "d": site.integers(40, 48, dtype=F32)}),
    ]:
        with pytest.raises(error, match=message):
            f(a, b, **right | given)
    with pytest.raises(ValueError, match="N is 47, and must be a multiple of 2"):
        f(a, b[:, :47], weight=weight, **right)
