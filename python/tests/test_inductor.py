"""Inductor's code calls the kernels directly, through private parts of it."""

import copy

import pytest
import torch
from conftest import distance
from test_convert import WIDTH, models
from test_experts import COUNT, both, routed
from test_linear import K, layer_on
from torch._inductor.utils import run_and_get_code

import mmagen
from mmagen import _compiled, _dispatch

pytestmark = pytest.mark.skipif(not _dispatch.CAN_LOWER, reason="this release calls the operators")


@pytest.fixture(autouse=True)
def _compiles_anew():
    torch.compiler.reset()
    options = {"fx_graph_cache": False, "cpp.vec_isa_ok": False, "compile_threads": 1}
    with torch.no_grad(), torch._inductor.config.patch(options):
        yield


def lowered(function, *arguments, calls, **options):
    compiled = torch.compile(function, fullgraph=True, **options)
    _, (code,) = run_and_get_code(compiled, *arguments)
    assert code.count(f"{_compiled.ENTRY}(") == calls
    return compiled


@pytest.mark.parametrize("format", [None, "fp8_channel", "int4_weights"])
def test_rows_that_vary(site, format):
    layer = layer_on(site, format)
    compiled = lowered(layer, site.normal(2, 3, K), calls=1, dynamic=True)
    with torch.compiler.set_stance("fail_on_recompile"):
        for rows in 3, 5, 3:
            x = site.normal(2, rows, K)
            assert torch.equal(compiled(x), layer(x))


def test_no_rows(site):
    layer, x = layer_on(site), site.normal(2, 0, K)
    assert lowered(layer, x, calls=0, dynamic=True)(x).shape == layer(x).shape


def test_views_and_unaligned_memory(site):
    layer, x = layer_on(site), site.normal(K, K + 8)

    def function(x):
        views = x[:3, 8:], x.t()[:3], x[:1, :K].expand(3, K), x.flatten()[1 : 3 * K + 1].view(3, K)
        return [layer(view) for view in views]

    for found, wanted in zip(lowered(function, x, calls=4)(x), function(x), strict=True):
        assert torch.equal(found, wanted)


def test_joint_weights_with_an_unaligned_input_or_moved_apart(site):
    (_, model), x = models(site), site.normal(3, WIDTH)
    compiled = lowered(model, x, calls=2)
    assert torch.equal(compiled(x), model(x))
    shifted = lowered(
        lambda x: model(x[1:].view(-1, WIDTH)), flat := x.flatten()[WIDTH - 1 :].clone(), calls=2
    )
    assert torch.equal(shifted(flat), model(x[1:]))
    model[0].w3.weight.data = -model[0].w3.weight.data
    assert torch.equal(compiled(x), copy.deepcopy(model)(x))


@pytest.mark.parametrize(("kind", "format"), [("gpt_oss", None), ("qwen", "int8_channel")])
def test_experts_skip_the_rows_of_no_expert(site, monkeypatch, kind, format):
    (_, experts), (x, index, weights) = both(site, kind, format), routed(site, 4)
    index[:, 1] = torch.tensor([COUNT, -1, -2, 2**16])
    compiled, launch = lowered(experts, x, index, weights, calls=2), _compiled._Caller.launch

    def on_nans(caller, tensors, y):
        launch(caller, tensors, y.fill_(torch.nan))

    monkeypatch.setattr(_compiled._Caller, "launch", on_nans)
    assert distance(compiled(x, index, weights), experts(x, index, weights)) < 0.01


def test_experts_that_prepare_their_rows_stay_operators(site):
    sizes = COUNT, 256, 256, site.device, torch.bfloat16
    experts = mmagen.nn.Experts(*sizes, format="gptq_g_idx", simulate=site.simulate)
    state = experts.state_dict()
    experts.load_state_dict(state | {n: x.flip(0) for n, x in state.items() if "g_idx" in n})
    inputs = site.normal(2, 512)[:, ::2], *routed(site, 2)[1:]
    assert distance(lowered(experts, *inputs, calls=0)(*inputs), experts(*inputs)) < 0.01


def test_the_profiler_sees_the_call(site):
    x = site.normal(3, K)
    compiled = lowered(layer_on(site), x, calls=1)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        compiled(x)
    assert [each.name for each in profile.events()].count("mmagen::linear_kernel") == 1


def test_graphs_of_torch_compile(gpu):
    (_, model), x = models(gpu, format="fp8_channel"), gpu.normal(3, WIDTH)
    compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
    for scale in range(1, 5):
        assert torch.equal(compiled(x * scale), model(x * scale))
