"""mmagen.nn.Experts against transformers' own loop over the experts."""

import copy
import dataclasses
import itertools
import json
import runpy
from pathlib import Path

import pytest
import torch
from conftest import distance
from safetensors.torch import load, save
from transformers import GptOssConfig, Qwen3MoeConfig
from transformers.models.gpt_oss.modeling_gpt_oss import GptOssExperts
from transformers.models.qwen3_moe.modeling_qwen3_moe import Qwen3MoeExperts

import mmagen
from mmagen import _grouped
from mmagen._checkpoints.codes import rounded
from mmagen._checkpoints.formats import Format, config_for
from mmagen._checkpoints.layouts import layout_for
from mmagen._launcher import Launcher
from mmagen.nn import QuantisedExperts, QuantisedLinear

COUNT, HIDDEN, INNER = 6, 64, 32


def both(site, kind="qwen", format=None):
    """transformers' in f64, and ours."""
    sizes = {"hidden_size": HIDDEN, "experts_implementation": "eager"}
    if kind == "qwen":
        theirs = Qwen3MoeExperts(
            Qwen3MoeConfig(num_experts=COUNT, moe_intermediate_size=INNER, **sizes)
        )
    else:
        theirs = GptOssExperts(
            GptOssConfig(num_local_experts=COUNT, intermediate_size=INNER, **sizes)
        )
        theirs.limit = 1.5
    for parameter in theirs.parameters():
        parameter.data = site.normal(*parameter.shape) / 8
    ours = mmagen.convert(copy.deepcopy(theirs), format, simulate=site.simulate)
    assert isinstance(ours, mmagen.nn.Experts)
    return theirs.double(), ours


def routed(site, tokens):
    """The last expert gets no token."""
    weights, index = torch.rand(tokens, COUNT - 1, device=site.device).topk(2)
    return site.normal(tokens, HIDDEN).requires_grad_(), index, weights.requires_grad_()


def expected(theirs, x, index, weights):
    return theirs(x.double(), index, weights.double())


@pytest.mark.parametrize(("kind", "tokens"), [("qwen", 1), ("qwen", 70), ("gpt_oss", 5)])
def test_results_and_gradients(site, kind, tokens):
    (theirs, ours), (x, index, weights) = both(site, kind), routed(site, tokens)
    y, wanted = ours(x, index, weights), expected(theirs, x, index, weights)
    assert y.dtype == x.dtype
    assert distance(y, wanted) < 0.01
    with torch.no_grad():
        assert distance(ours(x, index, weights), wanted) < 0.01
    gradient = site.normal(*y.shape)
    found = torch.autograd.grad(y, (x, weights, *ours.parameters()), gradient)
    exact = torch.autograd.grad(wanted, (x, weights, *theirs.parameters()), gradient.double())
    for one, other in zip(found, exact, strict=True):
        assert distance(one, other) < (0.02 if kind == "qwen" else 0.1)  # A clamp's slope jumps.


@pytest.mark.parametrize(("kind", "format"), [("qwen", "int8_weights"), ("qwen", "int8_channel")])
def test_quantised(site, kind, format):
    (theirs, ours), (x, index, weights) = both(site, kind, format), routed(site, 5)
    y, wanted = ours(x, index, weights), expected(theirs, x, index, weights)
    assert distance(y, wanted) < 0.03
    assert distance(*(torch.autograd.grad(each.sum(), x)[0] for each in (y, wanted))) < 0.03
    other = mmagen.nn.Experts(
        COUNT, HIDDEN, INNER, site.device, x.dtype, format=format, simulate=site.simulate
    )
    other.load_state_dict(load(save(ours.state_dict())))
    assert torch.equal(other(x, index, weights), y)
    assert torch.equal(copy.deepcopy(ours)(x, index, weights), y)


ACT_ORDER = config_for("gptq_g_idx") | {"group_size": 16}
STATIC_FP8 = {"quant_method": "modelopt", "quant_algo": "FP8"}


def shuffled(codes, _expert):
    k = 2 * codes.codes.shape[1]
    return dataclasses.replace(codes, g_idx=(torch.randperm(k) // 16).int())


def with_input_scale(codes, expert):
    """So small for the first experts that they clip."""
    return dataclasses.replace(codes, input_scale=torch.tensor([2.0 ** (expert - 10)]))


@pytest.mark.parametrize(
    ("config", "change", "launches"),
    [
        (config_for("awq"), None, 2),
        (config_for("nvfp4_weights"), None, 2),
        (config_for("fp8_tensor"), None, 4),
        (config_for("fp8_blocks"), None, 6),  # A block would straddle the gate and the up.
        (config_for("sparse_bf16"), None, 2),
        (ACT_ORDER, shuffled, 3),
        (STATIC_FP8, with_input_scale, 2),
    ],
    ids=["awq", "nvfp4", "fp8_tensor", "fp8_blocks", "sparse", "act_order", "static_fp8"],
)
def test_a_checkpoint_of_layers_that_each_have_their_own_scales(
    site, monkeypatch, config, change, launches
):
    format, (_, plain) = Format.of(json.dumps(config), "layer"), both(site)
    stored, layers, device = {}, [[] for _ in range(COUNT)], plain.down_proj.device
    for expert, name in itertools.product(range(COUNT), ("gate_proj", "up_proj", "down_proj")):
        n, k = (HIDDEN, INNER) if name == "down_proj" else (INNER, HIDDEN)
        (codes,) = rounded(format, [torch.randn(n, k).bfloat16() * (1 + torch.rand(())) / 8])
        tensors = layout_for(format, n, k).write(change(codes, expert) if change else codes)
        stored |= {f"{expert}.{name}.{key}": x for key, x in tensors.items()}
        like = torch.nn.Linear(k, n, bias=False)
        layer = QuantisedLinear.holding(like, format, tensors, torch.bfloat16, site.simulate)
        layer.prepare(device)
        layers[expert].append((layer.dequantize(), tensors.get("input_scale")))
    ours = QuantisedExperts.holding(plain, lambda _: format, stored, torch.bfloat16)
    ours.prepare(device)

    def linear(x, weight, scale):
        if scale is not None:
            x = x + (x.clamp(-448 * float(scale), 448 * float(scale)) - x).detach()
        return x @ weight.double().t()

    def expert(x, gate, up, down):
        return linear(torch.nn.functional.silu(linear(x, *gate)) * linear(x, *up), *down)

    x, index, weights = routed(site, 4)
    results = torch.stack([expert(x.double(), *each) for each in layers], 1)
    wanted = (results.take_along_dim(index[..., None], 1) * weights[..., None]).sum(1)
    limit, started, start = 0.07 if format.element == "e4m3" else 0.01, [], Launcher.start

    def spy(launcher, plan, tensors, quantising=None):
        if plan.function == b"launch":
            started.append(2 if quantising else 1)
        start(launcher, plan, tensors, quantising)

    with torch.no_grad(), monkeypatch.context() as patch:
        patch.setattr(Launcher, "start", spy)
        assert distance(ours(x, index, weights), wanted) < limit
    assert sum(started) == launches
    monkeypatch.setattr(_grouped, "_MOST_UNPACKED", COUNT * HIDDEN * 40)
    found, exact = (torch.autograd.grad(y.sum(), x)[0] for y in (ours(x, index, weights), wanted))
    assert distance(found, exact) < limit


def test_an_act_order_with_uneven_groups_is_refused(site):
    sizes = COUNT, 256, 128, site.device, torch.bfloat16
    ours = mmagen.nn.Experts(*sizes, format="gptq_g_idx", simulate=site.simulate)
    state = ours.state_dict() | {"2.up_proj.g_idx": torch.zeros(256, dtype=torch.int32)}
    with pytest.raises(RuntimeError, match="g_idx must name each group as often"):
        ours.load_state_dict(state)


@pytest.mark.parametrize(("kind", "format"), [("gpt_oss", None), ("qwen", "int8_channel")])
def test_compiles_whole(site, kind, format):
    (_, ours), (x, index, weights) = both(site, kind, format), routed(site, 5)
    compiled, inputs = site.compiled(ours, dynamic=True), (x, weights, *ours.parameters())
    results = [each(x, index, weights) for each in (compiled, ours)]
    assert distance(*results) < 0.02
    for found, eager in zip(*(torch.autograd.grad(y.sum(), inputs) for y in results), strict=True):
        assert distance(found, eager) < 0.05
    for tokens, stance in (5, "default"), (9, "fail_on_recompile"):
        with torch.no_grad(), torch.compiler.set_stance(stance):
            given = routed(site, tokens)
            assert distance(compiled(*given), ours(*given)) < 0.01


@pytest.mark.parametrize(("kind", "format"), [("qwen", None), ("gpt_oss", "mxfp4_weights")])
def test_exported_without_gradients_it_refuses_a_backward_pass(site, kind, format):
    (_, ours), inputs = both(site, kind, format), routed(site, 3)
    with torch.no_grad():
        exported, wanted = torch.export.export(ours, inputs).module(), ours(*inputs)
    y = exported(*inputs)
    assert distance(y, wanted) < 0.01
    with pytest.raises(RuntimeError, match="when it was exported"):
        y.sum().backward()


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int32])
def test_indices_of_any_width(site, dtype):
    experts = mmagen.nn.Experts(128, 16, 16, site.device, torch.bfloat16, simulate=site.simulate)
    x, weights = site.normal(2, 16), site.normal(2, 2)
    index = torch.tensor([[0, 127], [5, 0]], device=site.device)
    with torch.no_grad():
        assert torch.equal(experts(x, index.to(dtype), weights), experts(x, index, weights))


@pytest.fixture
def _new_tensors_hold_nan():
    torch.use_deterministic_algorithms(True, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.usefixtures("_new_tensors_hold_nan")
@pytest.mark.parametrize("format", [None, "int8_weights"])
def test_an_index_of_no_expert_adds_nothing(site, format):
    (theirs, ours), (x, index, weights) = both(site, "gpt_oss", format), routed(site, 4)
    kept, names = torch.tensor([1, 0], device=site.device), dict(ours.named_parameters())
    wanted = expected(theirs, x, index, weights * kept)
    index[:, 1] = torch.tensor([COUNT, -1, -2, 2**16])
    with torch.no_grad():
        assert distance(ours(x, index, weights), wanted) < 0.02
    found = torch.autograd.grad(ours(x, index, weights).sum(), (x, weights, *names.values()))
    exact = torch.autograd.grad(wanted.sum(), (x, weights, *map(theirs.get_parameter, names)))
    for one, other in zip(found, exact, strict=True):
        assert distance(one, other) < 0.1


@pytest.mark.usefixtures("_new_tensors_hold_nan")
@pytest.mark.parametrize("format", [None, "int8_channel"])
def test_no_tokens_and_wrong_arguments(site, format):
    (_, ours), (x, index, weights) = both(site, format=format), routed(site, 4)
    y = ours(x[:0], index[:0], weights[:0])
    assert y.shape == (0, HIDDEN)
    assert not any(each.any() for each in torch.autograd.grad(y.sum(), (x, *ours.parameters())))
    with pytest.raises(ValueError, match="are not tokens x hidden"):
        ours(x, index[1:], weights)
    with pytest.raises(ValueError, match="takes 64 features"):
        ours(x[:, 1:], index, weights)
    with pytest.raises(TypeError, match="must hold integers"):
        ours(x, weights, index)


def test_the_example_equals_transformers(site, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["experts.py", *["--simulate"] * site.simulate])
    assert runpy.run_path(Path(__file__).parents[2] / "examples" / "experts.py")["main"]() == 0
    ours, theirs = (float(x.split()[-1]) for x in capsys.readouterr().out.splitlines()[1:])
    assert 0 < ours < 1.5 * theirs
