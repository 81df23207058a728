"""Calls bypass PyTorch's dispatcher through private parts of it, and nothing may notice."""

import traceback

import pytest
import torch
from test_linear import K, N, layer_on
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from mmagen import _linear, _tensors

KERNEL = torch.ops.mmagen.linear_kernel.default


@pytest.fixture
def layer(site):
    return layer_on(site, bias=False).requires_grad_(False)


def kernel(layer, x, weight=None):
    """As compiled code calls it."""
    weight = layer.weight if weight is None else weight
    return KERNEL(layer._specs[x.dtype][0], layer.simulate, x, weight, None, None, None, None)


def test_compiled_code_bypasses_the_dispatcher(site, layer, monkeypatch):
    x, callers, launch = site.normal(3, K), [], _linear.Product.launch

    def spy(*arguments):
        callers.append(traceback.extract_stack()[-3].line)
        return launch(*arguments)

    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    expected = compiled(x)
    monkeypatch.setattr(_linear.Product, "launch", spy)
    assert torch.equal(compiled(x), expected)
    assert callers == ["return run(*arguments)"]


def test_the_profiler_sees_the_operator(site, layer):
    x = site.normal(3, K)
    for function in layer, site.compiled(layer):
        function(x)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            function(x)
        assert [each.name for each in profile.events()].count("mmagen::linear_kernel") == 1


@pytest.mark.parametrize("base", [TorchDispatchMode, TorchFunctionMode])
def test_modes_see_the_operator(site, layer, base):
    x, seen = site.normal(3, K), []

    def record(_mode, function, _types, arguments=(), keywords=None):
        seen.append(function)
        return function(*arguments, **keywords or {})

    hook = "__torch_dispatch__" if base is TorchDispatchMode else "__torch_function__"
    with type("Mode", (base,), {hook: record})():
        y = kernel(layer, x)
    assert seen.count(KERNEL) == 1
    assert torch.equal(y, layer(x))


def test_tensors_without_memory(site, layer):
    x, mode = site.normal(3, K), FakeTensorMode(allow_non_fake_inputs=True)
    assert kernel(layer, x.to("meta"), layer.weight.to("meta")).shape == (3, N)
    assert kernel(layer, mode.from_tensor(x)).fake_mode is mode
    with mode:
        assert kernel(layer, x).fake_mode is mode


def test_tracers_and_transforms(site, layer):
    x = site.normal(2, 3, K)

    def function(x):
        return kernel(layer, x)

    for each in function, layer:
        for is_early in False, True:
            assert torch.equal(make_fx(each, pre_dispatch=is_early)(x)(-x), layer(-x))
        assert torch.equal(torch.vmap(each)(x), layer(x))
        assert torch.equal(torch.func.functionalize(each)(x), layer(x))


@pytest.mark.parametrize("shape", [(5,), (0, 8), (2, 1, 3)])
def test_allocates_as_torch_empty_does(site, shape):
    wanted = torch.empty(shape, dtype=torch.float8_e4m3fn, device=site.device)
    new = _tensors.allocator_for(wanted.shape, wanted.dtype, wanted.device)
    for is_inference in False, True:
        with torch.inference_mode(is_inference):
            found = new()
        assert (found.shape, found.dtype, found.device) == (shape, wanted.dtype, wanted.device)
        assert found.is_contiguous()
        assert found.is_inference() == is_inference


@pytest.mark.parametrize(("count", "current"), [(1, 0), (2, 0), (2, 1)])
def test_allocates_quickly_only_on_the_current_gpu(monkeypatch, count, current):
    guards = torch._C._dynamo.guards
    # The CPU's takes the same arguments.
    monkeypatch.setattr(guards, "_empty_strided_cuda", guards._empty_strided_cpu)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch._C, "_cuda_getDevice", lambda: current, raising=False)
    monkeypatch.setattr(torch, "empty_strided", lambda *_, dtype, device: device)
    device = torch.device("cuda", 0)
    found = _tensors.allocator_for(torch.Size([2, 3]), torch.bfloat16, device)()
    assert found == device if current else found.stride() == (3, 1)
