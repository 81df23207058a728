"""mmagen.gemm on grouped specs, against a loop of PyTorch's products."""

import itertools
import math

import pytest
import torch
from conftest import distance

ENDS, M, N, K = [5, 5, 22, 25], 28, 32, 64
GROUPS = len(ENDS)
F32 = torch.float32


def int32(site, values):
    return torch.as_tensor(values, dtype=torch.int32, device=site.device)


def owners(site):
    """The group of each row that has one."""
    return torch.bucketize(torch.arange(ENDS[-1]), torch.tensor(ENDS), right=True).to(site.device)


def by_rows(site, a, b):
    """Of the rows that have a group."""
    return (a[: ENDS[-1], None].float() @ b.float()[owners(site)])[:, 0]


def padded(rows):
    return torch.nn.functional.pad(rows, (0, 0, 0, M - len(rows)))


def operands(site, dtype=torch.bfloat16):
    return site.integers(M, K, dtype=dtype), site.integers(GROUPS, N, K, dtype=dtype).mT


def test_rows_with_terms_for_each_group_or_shared(site):
    inputs = {"gain": {"per": "column"}}
    f = site.gemm(
        grouped="rows", epilogue={"bias": True, "formula": "acc * gain", "inputs": inputs}
    )
    (a, b), ends, group = operands(site), int32(site, ENDS), owners(site)
    bias, gain = site.integers(2, GROUPS, N, dtype=F32)
    wanted = (by_rows(site, a, b) + bias[group]) * gain[group]
    assert torch.equal(f(a, b, group_ends=ends, bias=bias, gain=gain), padded(wanted))
    shared = (a[:25].float() @ b[0].float() + bias[0]) * gain[0]
    assert torch.equal(f(a, b[0], group_ends=ends, bias=bias[0], gain=gain[0]), padded(shared))
    assert f(a[:0], b, group_ends=ends * 0, bias=bias, gain=gain).shape == (0, N)
    assert not f(a, b[:0], group_ends=ends[:0], bias=bias[0], gain=gain[0]).any()


@pytest.mark.parametrize("is_compiled", [False, True])
def test_gathering_and_scattering_keep_the_other_rows(site, is_compiled):
    epilogue = {"formula": "acc * weight", "inputs": {"weight": {"per": "row"}}, "beta": True}
    epilogue["outputs"] = {"before": {"formula": "acc"}}
    f = site.gemm(grouped="rows", gather=True, scatter=True, epilogue=epilogue)
    f = site.compiled(f) if is_compiled else f
    (a, b), weight = operands(site), site.integers(M, dtype=F32)
    a, c = a[:9], site.integers(M, N, dtype=F32)
    given = {"group_ends": int32(site, ENDS), "a_rows": int32(site, torch.randint(9, (M,)))}
    acc = by_rows(site, a[given["a_rows"]], b) + c[:25]
    for height, fill in (40, 7.0), (M, 0.0):
        rows = int32(site, torch.randperm(height)[:M])
        d, before = (torch.full((height, N), x, device=site.device) for x in (fill, 3.0))
        wanted = [
            x.index_put([rows[:25]], y) for x, y in ((d, acc * weight[:25, None]), (before, acc))
        ]
        d = d if fill else None
        found = f(a, b, c=c, d=d, d_rows=rows, weight=weight, before=before, **given)
        assert torch.equal(found if d is None else d, wanted[0])
        assert torch.equal(before, wanted[1])


def test_masked_with_a_quantiser(site):
    f = site.gemm("s8", grouped="masked", scale={"format": "f32", "block": "row"})
    x, b = site.normal(GROUPS, 10, K), operands(site, torch.int8)[1]
    scale_b, counts = site.normal(GROUPS, N, dtype=F32), int32(site, [10, 0, 3, 7])
    a, scale_a = f.quantize(x)
    assert distance(a * scale_a, x) < 0.01
    counted = torch.arange(10, device=site.device) < counts[:, None]
    wanted = a.float() @ b.float() * scale_a * scale_b[:, None] * counted[..., None]
    for g, expected in (f, None), (site.compiled(f), 4):
        d = g(a, b, scale_a=scale_a, scale_b=scale_b, group_rows=counts, expected_rows=expected)
        torch.testing.assert_close(d, wanted)


def test_groups_of_k(site):
    f = site.gemm(grouped="k", layout={"a": "col", "b": "row"}, epilogue={"bias": True})
    a, b, bias = site.integers(M, K).t(), site.integers(M, N), site.integers(GROUPS, N, dtype=F32)
    spans = itertools.pairwise([0, *ENDS])
    wanted = torch.stack([a[:, i:j].float() @ b[i:j].float() for i, j in spans]) + bias[:, None]
    for g in f, site.compiled(f):
        assert torch.equal(g(a, b, group_ends=int32(site, ENDS), bias=bias), wanted)


def test_packs_all_groups_with_a_global_scale_for_each(site):
    scale = {"b": {"format": "bf16", "block": 32, "global": True}}
    epilogue = {"pairs": "halves", "formula": "gate - up"}
    f = site.gemm({"a": "bf16", "b": "s8"}, grouped="rows", scale=scale, epilogue=epilogue)
    a, b = operands(site)[0], operands(site, torch.int8)[1]
    scales, ends = site.integers(GROUPS, 2, N), int32(site, ENDS)
    products = by_rows(site, a, b * scales.repeat_interleave(32, 1)).unflatten(1, (2, -1))
    for shape in (GROUPS, 2), (GROUPS,), ():
        whole = site.integers(*shape, dtype=F32) + 4
        factors = (whole if len(shape) == 2 else whole.view(-1, 1)).expand(GROUPS, 2)
        gate, up = (products * factors[owners(site), :, None]).unbind(1)
        packed = f.pack(b, scale_b=scales, global_scale_b=whole)
        assert torch.equal(f(a, packed, group_ends=ends), padded(gate - up))
    with pytest.raises(ValueError, match="one for each of the 4 groups"):
        f(a, packed, group_ends=ends, global_scale_b=site.normal(3, dtype=F32))
    with pytest.raises(ValueError, match=r"b has 4 groups, and group_ends is \(3,\)"):
        f(a, packed, group_ends=ends[:3])


@pytest.mark.parametrize("name", ["scale_b", "global_scale_b"])
def test_a_tensor_or_global_scale_is_groups_by_halves(site, name):
    """tests/cli/run_groups_test.cpp has the same cases."""
    scale = {"b": {"format": "f32", "block": "tensor", "global": True}}
    epilogue = {"pairs": "halves", "formula": "gate + 100 * up"}
    f = site.gemm(grouped="rows", scale=scale, epilogue=epilogue)

    def result(groups, shape):
        a, b = site.integers(groups, 1) * 0 + 1, site.integers(groups, 2, 1).mT * 0 + 1
        scales = dict.fromkeys(["scale_b", "global_scale_b"], torch.ones(1, device=site.device))
        scales[name] = torch.arange(2.0, 2 + math.prod(shape), device=site.device).view(shape)
        return f(a, b, group_ends=int32(site, range(1, groups + 1)), **scales)[:, 0].tolist()

    for groups, shape, group_step, half_step in [
        (2, (1,), 0, 0),
        (2, (1, 2), 0, 1),
        (2, (2, 1), 1, 0),
        (2, (2, 1, 1), 1, 0),
        (2, (2, 2), 2, 1),
        (3, (3, 1, 2), 2, 1),
        (3, (3,), 1, 0),
        (3, (2,), 0, 1),
    ]:
        wanted = [101 * (2 + group * group_step) + 100 * half_step for group in range(groups)]
        assert result(groups, shape) == wanted
    with pytest.raises(ValueError, match="ambiguous with 2 groups and 2 halves"):
        result(2, (2,))
    for groups, shape in (2, (4,)), (3, (2, 3)):
        with pytest.raises(ValueError, match=name):
            result(groups, shape)


def test_scales_follow_gathered_and_scattered_rows(site):
    scale = {"a": {"format": "f32", "block": "row"}, "b": {"format": "f32", "block": "tensor"}}
    scale["d"] = {"format": "f32", "block": 32}
    keys = {"grouped": "rows", "gather": True, "scatter": True, "shape": [M, N, K], "scale": scale}
    f = site.gemm({"a": "e4m3", "d": "e4m3"}, **keys)
    (a, scale_a), b = f.quantize(site.normal(9, K)), operands(site, torch.float8_e4m3fn)[1]
    a_rows, d_rows = int32(site, torch.randint(9, (M,))), int32(site, torch.randperm(40)[:M])
    given = {"group_ends": int32(site, ENDS), "a_rows": a_rows, "d_rows": d_rows}
    given |= {"scale_a": scale_a, "scale_b": site.normal(GROUPS, dtype=F32)}
    rows = by_rows(site, (a.float() * scale_a)[a_rows], b.float() * given["scale_b"][:, None, None])
    wanted = rows.new_ones(40, N).index_put([d_rows[:25]], rows)
    for g in f, site.compiled(f):
        d, scale_d = rows.new_ones(40, N).to(a.dtype), rows.new_ones(40, 1)
        g(a, b, d=d, scale_d=scale_d, **given)
        assert distance(d.float() * scale_d, wanted) < 0.04


def test_one_compilation_serves_any_number_of_rows(site):
    f, (a, b) = site.gemm(grouped="rows", gather=True), operands(site)
    g, ends = site.compiled(f, dynamic=True), int32(site, ENDS)
    for m, stance in (30, "default"), (41, "fail_on_recompile"):
        rows = int32(site, torch.randint(M, (m,)))
        with torch.compiler.set_stance(stance):
            assert torch.equal(
                g(a, b, group_ends=ends, a_rows=rows)[:25], by_rows(site, a[rows], b)
            )


def test_the_operator_passes_opcheck(site):
    f, (a, b) = site.gemm(grouped="rows", scatter=True), operands(site)
    rows, d = int32(site, torch.randperm(M)), site.integers(40, N, dtype=F32)
    tensors = [a, b, int32(site, ENDS), rows, d]
    arguments = f._spec, site.simulate, "a b group_ends d_rows d", tensors, None, None, None
    assert set(torch.library.opcheck(torch.ops.mmagen.gemm, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("name", "index", "value", "words"),
    [
        ("group_ends", 2, 4, r"group_ends\[2\] is 4, below the 5 before it"),
        ("group_ends", 3, 29, r"group_ends\[3\] is 29, but must be from 0 to M, which is 28"),
        ("group_ends", 0, -1, r"group_ends\[0\] is -1"),
        ("a_rows", 7, 28, r"a_rows\[7\] is 28, but a has 28 rows"),
        ("d_rows", 24, -1, r"d_rows\[24\] is -1, but d has 28 rows"),
        ("d_rows", 9, 2, r"d_rows\[9\] is 2, as d_rows\[2\] is"),
    ],
)
def test_the_simulator_refuses_a_wrong_routing_by_index(simulator, name, index, value, words):
    f = simulator.gemm(grouped="rows", gather=True, scatter=True)
    rows = [*range(25), -1, -1, -1]  # Those of no group may be anything.
    given = {"group_ends": ENDS, "a_rows": rows, "d_rows": rows}
    given = {key: int32(simulator, values) for key, values in given.items()}
    given[name][index] = value
    with pytest.raises(ValueError, match=words):
        f(*operands(simulator), **given)


def test_the_simulator_refuses_wrong_counts_and_ends_of_k(simulator):
    (a, b), sizes = operands(simulator), int32(simulator, [3, 1, 65, 0])
    with pytest.raises(ValueError, match=r"group_rows\[2\] is 65, .* to M, which is 28"):
        simulator.gemm(grouped="masked")(a, b, group_rows=sizes)
    with pytest.raises(ValueError, match=r"group_ends\[2\] is 65, .* to K, which is 64"):
        simulator.gemm(grouped="k")(a, b[0], group_ends=sizes)


def test_wrong_arguments(site):
    f = site.gemm(grouped="rows", scatter=True, epilogue={"beta": True})
    (a, b), ends, rows = operands(site), int32(site, ENDS), int32(site, range(M))
    d = site.integers(M, N, dtype=F32)
    for changes, error, words in [
        ({"group_ends": None}, TypeError, "needs group_ends"),
        ({"group_ends": ends.long()}, TypeError, "group_ends is torch.int64"),
        ({"group_ends": ends[None]}, ValueError, "group_ends has 2 dimensions"),
        ({"group_ends": ends.repeat(2)[::2]}, ValueError, r"pass group_ends.contiguous\(\)"),
        ({"group_ends": ends.repeat(300)}, ValueError, "takes up to 1024"),
        ({"group_rows": ends}, TypeError, 'lacks "grouped": "masked"'),
        ({"expected_rows": 4}, TypeError, "takes no expected_rows"),
        ({"expected_rows": ends}, TypeError, "must be an int"),
        ({"a_rows": rows}, TypeError, "lacks gather"),
        ({"d_rows": rows[1:]}, ValueError, r"d_rows has shape \(27,\)"),
        ({"c": d, "d": d}, ValueError, "its rows are scattered"),
        ({"a": a[None]}, ValueError, "a has 3 dimensions"),
    ]:
        with pytest.raises(error, match=words):
            f(**{"a": a, "b": b, "group_ends": ends, "d_rows": rows} | changes)
    with pytest.raises(TypeError, match="takes no group_ends"):
        site.gemm()(a, b[0], group_ends=ends)
