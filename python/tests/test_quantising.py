"""`quantize` and `scale.d` against quantisers written in PyTorch, bit for bit."""

import pytest
import torch

E4M3 = torch.float8_e4m3fn
BLOCKS = {"format": "f32", "block": 128}


def in_blocks(x, size):
    return x.float().unflatten(-1, (-1, size))


def to_e4m3(x, size, powers_of_two=False):
    largest = in_blocks(x, size).abs().amax(-1)
    scales = (largest.double() / 448).float()
    scales = scales.log2().ceil().exp2() if powers_of_two else scales
    scales = torch.where(largest == 0, 1, scales)
    return (in_blocks(x, size) / scales[..., None]).flatten(-2).to(E4M3), scales


def same(found, expected):
    return torch.equal(found.float(), expected.float())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("block", "size"), [(128, 128), ("row", 384)])
def test_quantize(site, dtype, block, size):
    f = site.gemm("e4m3", scale={"a": {"format": "f32", "block": block}})
    x = torch.randn(37, 400, dtype=dtype, device=site.device)[:, 8:392]
    x[3] = 0
    assert all(map(same, f.quantize(x), to_e4m3(x, size)))


def test_what_is_not_finite_spoils_only_its_block(site):
    f = site.gemm("s8", scale={"a": BLOCKS})
    x = torch.full((2, 256), -2.0, device=site.device)
    x[0, 5], x[1, 200] = torch.nan, torch.inf
    a, scales = f.quantize(x)
    assert scales.isnan().tolist() == [[True, False], [False, True]]
    assert (a[0, 128:] == -127).all()


@pytest.mark.parametrize(("dtype", "codes"), [("e4m3", [448, -448, 22]), ("s8", [127, -128, 22])])
def test_huge_numbers_saturate(site, dtype, codes):
    f = site.gemm(dtype, scale={"a": {"format": "ue4m3", "block": 32, "global": True}})
    x = torch.zeros(1, 32, device=site.device)
    x[0, :3] = torch.tensor([3.4e38, -1e38, 1])
    a, scales = f.quantize(x, global_scale_a=torch.tensor(1e-4, device=site.device))
    assert scales.float().item() == 448
    assert a.float()[0, :4].tolist() == [*codes, 0]


def test_tiny_numbers_under_a_global_scale_stay_finite(site):
    f = site.gemm("e4m3", scale={"a": BLOCKS | {"global": True}})
    x = torch.full((1, 128), 1e-44, device=site.device)
    a, _ = f.quantize(x, global_scale_a=torch.tensor(1e-4, device=site.device))
    assert not a.float().any()


def test_mxfp8_in_batches_and_compiled(site):
    f = site.gemm("mxfp8", batched=True)
    x = torch.randn(2, 9, 64, device=site.device)
    x[0, 0, :32] = 448
    torch.compiler.reset()
    for quantize in f.quantize, torch.compile(f.quantize, fullgraph=True, backend="aot_eager"):
        assert all(map(same, quantize(x), to_e4m3(x, 32, powers_of_two=True)))


def test_wrong_arguments(site):
    x = site.integers(4, 128)
    with pytest.raises(TypeError, match="cannot quantise"):
        site.gemm("e4m3", scale={"format": "f32", "block": "tensor"}).quantize(x)
    f = site.gemm("e4m3", scale={"a": BLOCKS})
    with pytest.raises(TypeError, match="must be float32"):
        f.quantize(x.double())
    with pytest.raises(ValueError, match="contiguous rows"):
        f.quantize(x.t())
    with pytest.raises(TypeError, match="needs global_scale_a"):
        site.gemm("e4m3", scale={"a": BLOCKS | {"global": True}}).quantize(x)


@pytest.mark.parametrize("layout", ["col", "row"], ids=["as it is stored", "by a second kernel"])
def test_the_next_product_takes_d_and_its_scales(site, layout):
    epilogue = {"pairs": "halves", "formula": "gate * up"}
    keys = {"scale": {"d": BLOCKS}, "epilogue": epilogue, "layout": {"b": layout}}
    f = site.gemm({"a": "bf16", "d": "e4m3"}, **keys)
    a, b = site.operands(m=24, n=512)
    scales = torch.empty(24, 2, device=site.device)
    d = f(a, b if layout == "col" else b.contiguous(), scale_d=scales)
    gate, up = (a.float() @ b.float()).chunk(2, dim=1)
    assert all(map(same, (d, scales), to_e4m3(gate * up, 128)))
    weights = site.integers(16, 256, dtype=E4M3).t()
    expected = (in_blocks(d, 128) * scales[..., None]).flatten(1) @ weights.float()
    found = site.gemm("e4m3", scale={"a": BLOCKS})(d, weights, scale_a=scales)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-3 * expected.abs().max().item())


def test_nvfp4_result_also_when_compiled(site):
    f = site.gemm({"a": "bf16", "d": "nvfp4"}, scale={"d": {"global": True}})
    a, b = site.operands(n=32)
    factor = torch.tensor(0.5, device=site.device)
    exact = in_blocks(a.float() @ b.float(), 16)
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], device=site.device)
    values = torch.cat([values, -values])
    torch.compiler.reset()
    for function in f, torch.compile(f, fullgraph=True, backend="aot_eager"):
        scales = torch.empty(40, 2, dtype=E4M3, device=site.device)
        d = function(a, b, scale_d=scales, global_scale_d=factor).view(torch.uint8).long()
        assert same(scales, (exact.abs().amax(-1) / 3).to(E4M3))
        wanted = (exact / (scales.float() * factor)[..., None]).flatten(1)
        found = values[torch.stack([d & 15, d >> 4], -1).flatten(1)]
        assert torch.equal((found - wanted).abs(), (wanted[..., None] - values).abs().amin(-1))
