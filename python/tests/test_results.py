"""Results against torch.matmul."""

import copy
import json
import pickle

import pytest
import torch

import mmagen

EVERY_TERM = {"alpha": True, "beta": True, "bias": True, "activation": "relu"}


def same(found, expected):
    return torch.equal(found.double(), expected.double())


def product(a, b):
    return a.double() @ b.double()


@pytest.mark.parametrize(
    ("name", "dtype", "result"),
    [
        ("bf16", torch.bfloat16, torch.float32),
        ("f16", torch.float16, torch.float32),
        ("tf32", torch.float32, torch.float32),
        ("e4m3", torch.float8_e4m3fn, torch.float32),
        ("s8", torch.int8, torch.int32),
        ("f64", torch.float64, torch.float64),
    ],
)
def test_types(site, name, dtype, result):
    a, b = site.operands(dtype=dtype)
    d = site.gemm(name)(a, b)
    assert (d.dtype, d.device) == (result, a.device)
    assert same(d, product(a, b))


@pytest.mark.parametrize(
    "sizes", [(1, 48, 64), (33, 1, 7), (5, 9, 1), (0, 8, 8), (8, 8, 0), (3, 128, 4096)]
)
def test_sizes(site, sizes):
    a, b = site.operands(*sizes)
    assert same(site.gemm()(a, b), product(a, b))


def test_other_layouts(site):
    a, b = site.integers(64, 40).t(), site.integers(64, 48)
    d = site.gemm(layout={"a": "col", "b": "row", "d": "col"})(a, b)
    assert d.stride() == (1, 40)
    assert same(d, product(a, b))


def test_views_of_larger_tensors(site):
    a, b = site.integers(50, 80)[3:43, 1:65], site.integers(96, 64)[::2].t()
    whole = torch.full((42, 60), 7.0, device=site.device)
    expected = whole.clone()
    expected[1:41, 5:53] = product(a, b)
    d = whole[1:41, 5:53]
    assert site.gemm()(a, b, d=d) is d
    assert same(whole, expected)


def test_epilogue(site):
    f = site.gemm(epilogue=EVERY_TERM)
    a, b = site.operands()
    c, bias = site.integers(40, 48, dtype=torch.float32), site.integers(48, dtype=torch.float32)
    assert same(f(a, b, bias=bias), (product(a, b) + bias).relu())
    assert same(f(a, b, bias=bias, c=c), (product(a, b) + c + bias).relu())
    expected = (0.5 * product(a, b) - 2 * c + bias).relu()
    f(a, b, alpha=0.5, beta=-2, bias=bias, c=c, d=c)
    assert same(c, expected)


@pytest.mark.parametrize(("name", "dtype"), [("s8", torch.int8), ("f64", torch.float64)])
def test_alpha_has_the_epilogues_type(site, name, dtype):
    a, b = site.operands(dtype=dtype)
    assert same(site.gemm(name, epilogue={"alpha": True})(a, b, alpha=-3), -3 * product(a, b))


def test_batches_broadcast(site):
    f = site.gemm(batched=True)
    a, b = site.integers(3, 24, 32), site.integers(3, 16, 32).mT
    for left, right in (a, b), (a, b[0]), (a[:1], b), (a[0], b[0]), (a.new_ones(0, 24, 32), b[0]):
        assert same(f(left, right), product(left, right))


@pytest.mark.parametrize("operand", ["a", "b"])
def test_sparse(site, operand):
    f = site.gemm(sparsity={"pattern": "2:4", "operand": operand}, batched=True)
    keeps = (torch.rand(2, 48, 16, 4).argsort() < 2).flatten(-2).to(site.device)
    sparse, dense = site.integers(2, 48, 64) * keeps, site.integers(2, 40, 64)
    for each in sparse, sparse[1]:
        if operand == "a":
            assert same(f(f.pack(each), dense.mT), product(each, dense.mT))
        else:
            assert same(f(dense, f.pack(each.mT)), product(dense, each.mT))


def nibbles(codes):
    return (codes[:, 0::2] & 15 | codes[:, 1::2] << 4).to(torch.uint8)


def test_elements_under_a_byte(simulator):
    a, b = torch.randint(-8, 8, (2, 24, 64))
    d = simulator.gemm("s4", target="sm_80")(nibbles(a), nibbles(b).t())
    assert same(d, product(a, b.t()))


@pytest.mark.parametrize("layout", ["linear", "swizzled_128x4"])
def test_block_scales(simulator, layout):
    f = simulator.gemm(
        "e4m3", target="sm_120a", scale={"format": "ue8m0", "block": 32, "layout": layout}
    )
    a, b = simulator.operands(k=96, dtype=torch.float8_e4m3fn)
    of_a, of_b = (torch.randint(125, 130, (rows, 3), dtype=torch.uint8) for rows in (40, 48))
    if layout == "linear":
        d = f(a, b, scale_a=of_a, scale_b=of_b.t())
    else:
        d = f(a, b, scale_a=f.swizzle_scales(of_a), scale_b=f.swizzle_scales(of_b))
    left, right = (2.0 ** (each.repeat_interleave(32, 1) - 127.0) for each in (of_a, of_b))
    assert same(d, product(a.double() * left, b.double() * right.t()))


def test_own_workspace(site):
    f = site.gemm()
    a, b = site.operands(3, 128, 4096)
    workspace = torch.zeros(f.workspace_bytes(a, b), dtype=torch.uint8, device=site.device)
    for _ in range(2):
        assert same(f(a, b, workspace=workspace), product(a, b))


def test_spec_as_text_or_file(simulator, tmp_path):
    spec = {"op": "gemm", "name": "mine", "target": "gfx942", "dtypes": {"a": "bf16"}}
    text = json.dumps(spec | {"shape": {"m": "dynamic", "n": 48, "k": 64}})
    path = tmp_path / "spec.json"
    path.write_text(text)
    a, b = simulator.operands()
    for given in text, path, str(path):
        f = mmagen.gemm(given, simulate=True)
        assert f.name == "mine"
        assert same(f(a, b), product(a, b))


def test_copies_of_a_function_work(site):
    f = site.gemm()
    a, b = site.operands()
    for other in copy.deepcopy(f), pickle.loads(pickle.dumps(f)):
        assert same(other(a, b), product(a, b))
