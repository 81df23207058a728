"""mmagen.convert, and the gated blocks that it makes."""

import copy

import pytest
import torch
import transformers
from conftest import distance
from safetensors.torch import load, save
from torch.nn import functional
from transformers.models.llama.modeling_llama import LlamaAttention

import mmagen
from mmagen._launcher import Launcher
from mmagen.nn import GatedMLP, Linear, QuantisedLinear

WIDTH = 128


class Block(torch.nn.Module):
    def __init__(self, combine, bias=False):
        super().__init__()
        self.w3, self.w2, self.w1 = (torch.nn.Linear(WIDTH, WIDTH, bias) for _ in range(3))
        self.combine = combine

    def forward(self, x):
        up = self.w3(x)
        return self.w2(self.combine(self.w1(x), up))


def swiglu(gate, up):
    return functional.silu(gate) * up


def models(site, combine=swiglu, format=None, bias=False, **options):
    """The first is PyTorch's."""
    model = torch.nn.Sequential(Block(combine, bias)).to(site.device, torch.bfloat16)
    return model, mmagen.convert(copy.deepcopy(model), format, simulate=site.simulate, **options)


@pytest.fixture
def launches(monkeypatch):
    """Runs a model without gradients, and gives its result and its number of products."""
    plans, start = [], Launcher.start
    monkeypatch.setattr(Launcher, "start", lambda *x: (plans.append(x[1]), start(*x)))

    def run(model, x):
        plans.clear()
        with torch.no_grad():
            return model(x), sum(plan.function == b"launch" for plan in plans)

    return run


@pytest.mark.parametrize(
    ("combine", "activation"),
    [
        (swiglu, "swiglu"),
        (lambda gate, up: gate * functional.gelu(up), "geglu"),
        (lambda gate, up: functional.gelu(gate, approximate="tanh") * up, "geglu_tanh"),
        (lambda gate, up: functional.silu(gate) + up, None),
        (lambda gate, up: functional.relu(gate) * up, None),
        (lambda gate, up: functional.silu(gate) * up.clamp(max=7), None),
        (lambda gate, up: swiglu(gate, up) if gate.sum() > 0 else up, None),
    ],
)
def test_only_a_known_gate_is_fused(site, launches, combine, activation):
    (theirs, ours), x = models(site, combine), site.normal(3, WIDTH)
    assert getattr(ours[0], "activation", None) == activation
    y, count = launches(ours, x)
    assert count == (2 if activation else 3)
    assert distance(y, theirs(x)) < 0.01
    assert sorted(ours.state_dict()) == sorted(theirs.state_dict())


@pytest.mark.parametrize("format", [None, "awq", "fp8_blocks", "fp8_tensor", "nvfp4_weights"])
def test_a_fused_block_is_its_layers(site, launches, format):
    x = site.normal(3, WIDTH)
    _, fused = models(site, format=format)
    _, apart = models(site, format=format, fuse=False)
    apart.load_state_dict(load(save(fused.state_dict())))
    (y, count), (expected, _) = launches(fused, x), launches(apart, x)
    assert count == 2
    assert distance(y, expected) < (0.04 if format and "fp8" in format else 0.01)
    with torch.no_grad():
        assert distance(site.compiled(fused)(x), y) < 0.01
    # A gradient takes the gate and the up apart.
    found, wanted = (torch.autograd.grad(m(x.requires_grad_()).sum(), x)[0] for m in (fused, apart))
    assert distance(found, wanted) < 0.01
    for other in copy.deepcopy(fused), fused.cpu().half().to(site.device, x.dtype):
        result, count = launches(other, x)
        assert count == 2
        assert distance(result, y) < 0.01


@pytest.mark.parametrize("format", ["fp8_channel", "fp8_tensor", "sparse_fp8"])
def test_fast_accumulation_is_asked_for(site, format):
    (_, usual), x = models(site, format=format), site.normal(3, WIDTH)
    _, fast = models(site, format=format, fast_accumulate=True)
    fast.load_state_dict(usual.state_dict())
    for model, is_fast in (usual, False), (fast, True), (copy.deepcopy(fast), True):
        specs = [call.spec for layer in model[0].children() for call in layer._weights.calls]
        assert {"fast_accumulate" in spec for spec in specs} == {is_fast}
    assert distance(fast(x), usual(x)) < 0.04


@pytest.mark.parametrize("format", [None, "fp8_blocks", "fp8_weights", "int4_fp8", "int8_channel"])
def test_fast_accumulation_is_refused_where_it_would_change_nothing(site, format):
    with pytest.raises(ValueError, match="fast_accumulate is for layers"):
        models(site, format=format, fast_accumulate=True)


@pytest.mark.parametrize("format", [None, "int4_weights"])
def test_a_block_that_was_exported_fused_refuses_a_backward_pass(site, format):
    (_, model), x = models(site, format=format), site.normal(3, WIDTH)
    with torch.no_grad():
        exported, wanted = torch.export.export(model, (x,)).module(), model(x)
    y = exported(x.requires_grad_())
    assert torch.equal(y, wanted)
    with pytest.raises(RuntimeError, match="when it was exported"):
        (y + x).sum().backward()


def test_fused_weights_take_no_more_memory(site):
    _, ours = models(site)
    assigned = models(site)[1]
    assigned.load_state_dict(models(site)[0].state_dict(), assign=True)
    for model in ours, copy.deepcopy(ours), ours.half(), assigned:
        gate, up = model[0].w1.weight, model[0].w3.weight
        assert up.data_ptr() == gate.data_ptr() + gate.nbytes
    block = models(site, format="int4_weights")[1][0]
    assert block.w1.weight.data_ptr() == block.w3.weight.data_ptr()


def test_a_block_follows_changes_to_its_layers(site, launches):
    (theirs, ours), x = models(site), site.normal(3, WIDTH)
    weight = site.normal(WIDTH, WIDTH)
    for change in [
        lambda block: block.w3.weight.data.mul_(2),
        lambda block: setattr(block.w1.weight, "data", weight.clone()),
        lambda block: block.w1.register_forward_hook(lambda _layer, _x, y: -y),
        lambda block: setattr(block, "w3", torch.nn.Identity()),
    ]:
        change(theirs[0])
        change(ours[0])
        assert distance(launches(ours, x)[0], theirs(x)) < 0.01


def test_biases_and_unlike_halves_are_launched_apart(site, launches):
    (theirs, ours), x = models(site, bias=True), site.normal(3, WIDTH)
    assert distance(launches(ours, x)[0], theirs(x)) < 0.01
    _, nvfp4 = models(site, format="nvfp4_weights")
    state, (before, _) = nvfp4.state_dict(), launches(nvfp4, x)
    nvfp4.load_state_dict(state | {"0.w3.weight_scale_2": state["0.w3.weight_scale_2"] * 2})
    after, count = launches(nvfp4, x)
    assert count == 3
    assert distance(after, 2 * before) < 0.01


def test_shared_layers_hooks_and_modes_are_kept(site):
    shared, calls = torch.nn.Linear(8, 8, dtype=torch.bfloat16, device=site.device), []
    shared.register_forward_hook(lambda layer, *_: calls.append(type(layer)))
    attention = torch.nn.MultiheadAttention(8, 1)
    model = torch.nn.ModuleList([shared, shared, attention]).eval()
    assert mmagen.convert(model, simulate=site.simulate) is model
    assert model[0] is model[1]
    assert model[0].weight is shared.weight
    assert not model[0].training
    assert not isinstance(attention.out_proj, Linear)
    model[0](site.normal(8))
    assert calls == [Linear]
    assert type(mmagen.convert(shared, "int8_weights", simulate=site.simulate)) is QuantisedLinear


def test_converts_in_two_steps_and_keeps_what_is_named(site):
    _, model = models(site)
    mmagen.convert(model, "int8_weights", keep=["w2"], simulate=site.simulate)
    assert type(model[0]) is GatedMLP
    assert [type(x) for x in model[0].children()] == [QuantisedLinear, QuantisedLinear, Linear]
    with pytest.raises(ValueError, match=r"0\.w1 is quantised already"):
        mmagen.convert(model, "awq", simulate=site.simulate)


def test_a_refusal_leaves_the_model_as_it_was(site):
    model = torch.nn.Sequential(Block(swiglu), torch.nn.Linear(12, 8)).to(site.device)
    before = [*model.modules()]
    with pytest.raises(ValueError, match=r"^1: K is 12"):
        mmagen.convert(model, "awq", simulate=site.simulate)
    with pytest.raises(ValueError, match="keep has 'w4', which matches no layer"):
        mmagen.convert(model, "awq", keep=["w4"], simulate=site.simulate)
    model[0].w2.weight.data[0, 0] = torch.nan
    with pytest.raises(ValueError, match=r"0\.w2: its weights are not all finite"):
        mmagen.convert(model, "awq", keep=["1"], simulate=site.simulate)
    assert [*model.modules()] == before


def attentions(site, format=None, **options):
    """transformers' own, and one whose layers are swapped."""
    sizes = {"num_attention_heads": 4, "num_key_value_heads": 1, "head_dim": 32}
    config = transformers.LlamaConfig(hidden_size=WIDTH, attn_implementation="sdpa", **sizes)
    torch.manual_seed(2)
    theirs = LlamaAttention(config, 0).to(site.device, torch.bfloat16)
    return theirs, mmagen.convert(copy.deepcopy(theirs), format, simulate=site.simulate, **options)


def attending(attention):
    def run(x):
        angles = x.new_ones(1, 3, 32), x.new_zeros(1, 3, 32)
        return attention(x, angles, None)[0]

    return run


@pytest.mark.parametrize("format", [None, "gptq", "fp8_tensor", "nvfp4_weights", "sparse_bf16"])
def test_q_k_and_v_are_one_launch(site, launches, format):
    fused, apart = attentions(site, format)[1], attentions(site, format, fuse=False)[1]
    x, limit = site.normal(1, 3, WIDTH), 0.05 if format == "fp8_tensor" else 0.01
    expected, count = launches(attending(apart), x)
    assert count == 4
    for other in fused, copy.deepcopy(fused), copy.deepcopy(fused).half().to(x.dtype):
        y, count = launches(attending(other), x)
        assert count == 2
        assert distance(y, expected) < limit
        if format is None:
            assert other.v_proj.weight.data_ptr() - other.k_proj.weight.data_ptr() == 64 * WIDTH
    with torch.no_grad():
        assert distance(site.compiled(attending(fused))(x), expected) < limit
    x.requires_grad_()
    found, wanted = (torch.autograd.grad(attending(m)(x).sum(), x)[0] for m in (fused, apart))
    assert distance(found, wanted) < limit


@pytest.mark.parametrize("format", [None, "int8_weights"])
def test_k_and_v_take_only_a_result_for_their_own_input(site, format):
    (theirs, ours), (x, other) = attentions(site, format), site.normal(2, 3, WIDTH)
    with torch.no_grad():
        for name, input in ("q", x), ("k", other), ("v", x), ("v", other), ("k", x):
            found, wanted = (getattr(each, f"{name}_proj")(input) for each in (ours, theirs))
            assert distance(found, wanted) < 0.01
        attending(ours)(x[None])
        ours.q_proj(x)
        x.neg_()
        assert distance(ours.k_proj(x), theirs.k_proj(x)) < 0.01
