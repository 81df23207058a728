"""mmagen.nn.Linear, plain and in each named format."""

import copy
import io
import json

import pytest
import torch
from conftest import distance
from safetensors.torch import load, save
from torch.nn import functional
from torch.nn.utils import prune

import mmagen
from mmagen.nn import Linear

FORMATS = sorted(path.stem for path in (mmagen.SPECS / "quantised").glob("*.json"))
N, K = 40, 256
# Of a result in bf16 from exact inputs.
ROUNDING = 2**-8
OPCHECKS = (
    "test_schema",
    "test_autograd_registration",
    "test_faketensor",
    "test_aot_dispatch_dynamic",
)


def layer_on(site, format=None, n=N, k=K, bias=True, dtype=torch.bfloat16):
    return Linear(k, n, bias, site.device, dtype, format=format, simulate=site.simulate)


def exact(layer, x, weight=None):
    weight = layer.weight if weight is None else weight
    bias = None if layer.bias is None else layer.bias.double()
    return functional.linear(x.double(), weight.double(), bias)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 0), (2, 1, 3)])
def test_inputs_of_any_rank(site, dtype, shape):
    layer, x = layer_on(site, dtype=dtype), site.normal(*shape, K, dtype=dtype)
    with torch.no_grad():
        torch.testing.assert_close(layer(x), exact(layer, x).to(dtype))


def test_odd_sizes_views_and_unaligned_memory(site):
    with torch.no_grad():
        for layer in layer_on(site, n=13, k=7), layer_on(site):
            k = layer.in_features
            layer.weight.data = site.normal(layer.weight.numel() + 1)[1:].view(-1, k)
            views = site.normal(3 * k + 1)[1:].view(3, k), site.normal(k, 5).t()
            for x in *views, site.normal(k).expand(4, k), site.normal(2, 3, k)[:, -1]:
                assert distance(layer(x), exact(layer, x)) < ROUNDING


@pytest.mark.parametrize("format", ["fp8_channel", "fp8_blocks"])
def test_views_and_unaligned_memory_are_quantised_like_their_copies(site, format):
    layer = layer_on(site, format).requires_grad_(False)
    for x in site.normal(3 * K + 1)[1:].view(3, K), site.normal(K, 3).t(), site.normal(2, 0, K):
        assert torch.equal(layer(x), layer(x.clone(memory_format=torch.contiguous_format)))


@torch.no_grad()
def test_a_weight_that_is_the_input_or_no_parameter(site):
    layer, x = layer_on(site), site.normal(3, K)
    assert distance(layer(layer.weight), exact(layer, layer.weight)) < ROUNDING
    prune.l1_unstructured(layer, "weight", 0.5)
    assert distance(layer(x), exact(layer, x, layer.weight_orig * layer.weight_mask)) < ROUNDING


@pytest.mark.parametrize("compiles", [False, True])
def test_gradients(site, compiles):
    layer, x = layer_on(site), site.normal(2, 5, K).requires_grad_()
    gradient, inputs = site.normal(2, 5, N), (x, layer.weight, layer.bias)
    found = torch.autograd.grad((site.compiled(layer) if compiles else layer)(x), inputs, gradient)
    expected = torch.autograd.grad(exact(layer, x), inputs, gradient.double())
    for ours, theirs in zip(found, expected, strict=True):
        assert distance(ours, theirs) < ROUNDING


def test_gradient_of_a_sum_and_of_no_rows(site):
    layer = layer_on(site)
    for x in site.normal(1, K), site.normal(0, K):
        (found,) = torch.autograd.grad(layer(x).sum(), layer.weight)
        assert torch.equal(found, x.sum(0).expand(N, K))


def test_autocast_and_float32(site):
    layer, x = layer_on(site, dtype=torch.float32), site.normal(4, K, dtype=torch.float32)
    assert torch.equal(layer(x), functional.linear(x, layer.weight, layer.bias))
    quantised = layer_on(site, "int8_weights")
    assert quantised(x).dtype == torch.float32
    with torch.autocast(site.device, torch.float16):
        y = layer(x)
        assert y.dtype == quantised(x).dtype == torch.float16
    assert "Differentiable" in y.grad_fn.name()
    assert distance(y, exact(layer, x)) < ROUNDING
    y.sum().backward()
    assert distance(layer.weight.grad, x.sum(0).expand(N, K)) < ROUNDING


@pytest.mark.parametrize("format", FORMATS)
def test_each_format(site, format):
    plain = torch.nn.Linear(K, N, device=site.device, dtype=torch.bfloat16)
    if format.startswith("sparse"):
        plain.weight.data[:, 1::2] = 0
    layer, x = Linear.from_linear(plain, format, simulate=site.simulate), site.normal(2, 3, K)
    weight = layer.dequantize()
    bits = json.loads((mmagen.SPECS / "quantised" / f"{format}.json").read_text())["dtypes"]
    loss = {"bf16": 1e-9, "s8": 0.006, "u8": 0.006, "e4m3": 0.035}.get(
        bits.get("b", bits["a"]), 0.15
    )
    assert distance(weight, plain.weight) < loss
    inputs_loss = {"s8": 0.012, "e4m3": 0.04}.get(bits["a"], ROUNDING)
    y = layer(x.requires_grad_())
    assert distance(y, exact(layer, x, weight)) < inputs_loss
    gradient = site.normal(2, 3, N)
    assert (
        distance(torch.autograd.grad(y, x, gradient)[0], gradient.double() @ weight.double())
        < ROUNDING
    )

    other = layer_on(site, format)
    other.load_state_dict(load(save(layer.state_dict())))
    with torch.no_grad():
        assert torch.equal(other(x), y)


@pytest.mark.parametrize("format", FORMATS)
def test_a_named_format_is_its_ready_spec(format):
    ready = json.loads((mmagen.SPECS / "quantised" / f"{format}.json").read_text())
    dtype = torch.float16 if ready["dtypes"]["a"] == "f16" else torch.bfloat16
    ours = {key: ready[key] for key in ("name", "op", "target", "shape")}
    ours |= mmagen._checkpoints.formats.Format.named(format).keys(dtype)
    found, expected = mmagen.check([ours, ready | {"name": "ready"}])
    assert found["spec"] | {"name": "ready"} == expected["spec"]


@pytest.mark.parametrize("format", ["fp8_channel", "fp8_blocks_ue8m0", "int8_channel", "awq"])
def test_compiles_whole_with_dynamic_rows(site, format):
    layer = layer_on(site, format).requires_grad_(False)
    compiled = site.compiled(layer, dynamic=True)
    for rows, stance in (3, "default"), (5, "fail_on_recompile"):
        x = site.normal(rows, K)
        x[0] = 0
        with torch.compiler.set_stance(stance):
            assert torch.equal(compiled(x), layer(x))


def test_export(site):
    model = torch.nn.Sequential(layer_on(site, n=K), layer_on(site, "int4_weights"))
    x = site.normal(3, K)
    program = torch.export.export(model, (x,))
    assert str(program.graph).count("mmagen.linear.default") == 2
    assert torch.equal(program.module()(-x), model(-x))


@pytest.mark.parametrize("format", [None, "int4_weights", "fp8_channel"])
def test_operator_passes_opcheck(site, format):
    layer, x = layer_on(site, format), site.normal(2, 3, K).requires_grad_()
    if format:
        _, spec, operands, _ = layer._weights.call(0)
    else:
        spec, operands = layer._specs[x.dtype][True], [layer.weight]
    # The first compares the arguments before and after, which PyTorch cannot do in FP8.
    tests = OPCHECKS[format == "fp8_channel" :]
    arguments = spec, site.simulate, x, layer.bias, *operands
    torch.library.opcheck(torch.ops.mmagen.linear, arguments, test_utils=tests)


def test_copies_and_moves_keep_the_weights(site):
    layer, x = layer_on(site, "gptq"), site.normal(3, K)
    state, y, file = copy.deepcopy(layer.state_dict()), layer(x), io.BytesIO()
    assert sorted(state) == ["bias", "g_idx", "qweight", "qzeros", "scales"]
    torch.save(layer, file)
    assert len(file.getvalue()) < layer.weight.nbytes  # What the device holds is not stored.
    file.seek(0)
    for other in copy.deepcopy(layer), torch.load(file, weights_only=False):
        assert other.weight.data_ptr() != layer.weight.data_ptr()
        assert torch.equal(other(x), y)
    assert layer.half()(x.half()).dtype == layer.compute_dtype == torch.float16
    assert distance(layer(x.half()), y) < 2 * ROUNDING
    assert torch.equal(layer.float().cpu().to(site.device, torch.bfloat16)(x), y)
    for name in state.keys() - {"bias"}:
        assert torch.equal(layer.state_dict()[name], state[name])


def test_loads_into_a_layer_without_memory(site):
    layer, x = layer_on(site, "nvfp4_weights"), site.normal(3, K)
    for assign in False, True:
        other = Linear(K, N, True, "meta", x.dtype, format="nvfp4_weights", simulate=site.simulate)
        if not assign:
            with pytest.raises(ValueError, match="no weights yet"):
                other.to_empty(device=site.device)(x)
        other.load_state_dict(layer.state_dict(), assign=assign)
        assert torch.equal(other.to(site.device)(x), layer(x))


def test_a_refused_state_changes_nothing(site):
    layer, x = layer_on(site, "gptq", dtype=torch.float16), site.normal(3, K, dtype=torch.float16)
    state, y = layer.state_dict(), layer(x)
    for change, words in [
        ({"scales": state["scales"].t()}, r"scales is torch.float16 with shape \(40, 2\)"),
        ({"qweight": state["qweight"].float()}, "qweight is torch.float32"),
        ({"scales": state["scales"].float() + 1e6}, "must be finite"),
        ({"g_idx": state["g_idx"] + 7}, "g_idx"),
        ({"weight": x}, 'Unexpected key.*"weight"'),
        ({"qzeros": None}, 'Missing key.*"qzeros"'),
    ]:
        with pytest.raises(RuntimeError, match=words):
            layer.load_state_dict({n: t for n, t in (state | change).items() if t is not None})
        assert torch.equal(layer(x), y)


def test_wrong_calls(site):
    for layer in layer_on(site), layer_on(site, "fp8_channel"), layer_on(site, "awq"):
        for shape in (3, K + 8), (2, 2, K // 2), ():
            with pytest.raises(ValueError, match=f"the layer takes {K} features"):
                layer(site.normal(*shape))
    with pytest.raises(TypeError, match=r"torch\.float16"):
        layer_on(site)(site.normal(3, K).half())
    with pytest.raises(ValueError, match="unknown format 'int3'; the formats are awq, "):
        layer_on(site, "int3")
    with pytest.raises(ValueError, match="K is 12, and the format needs a multiple of 8"):
        layer_on(site, "gptq", k=12)
    with pytest.raises(ValueError, match="is on cpu; move it to a GPU"):
        Linear(K, N, format="awq")(torch.zeros(K))
