"""What the simulator cannot show: streams, graphs and the choice of a target."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from conftest import distance
from test_experts import both, expected, routed

import mmagen

# Few rows and a long K, for kernels that want a workspace.
SIZES = (16, 1024, 8192)


def product(a, b):
    return (a.double() @ b.double()).float()


def test_waits_for_the_current_stream(gpu):
    f = gpu.gemm()
    a, b = gpu.operands(*SIZES)
    late = torch.zeros_like(a)
    f(late, b)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        d = f(late.copy_(a), b)
    torch.cuda.synchronize()
    assert torch.equal(d, product(a, b))


def test_threads_with_streams_of_their_own(gpu):
    f = gpu.gemm()
    inputs = [gpu.operands(*SIZES) for _ in range(4)]
    torch.cuda.synchronize()

    def repeat(operands):
        with torch.cuda.stream(torch.cuda.Stream()):
            return [f(*operands) for _ in range(50)]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(repeat, inputs))
    torch.cuda.synchronize()
    for operands, found in zip(inputs, results, strict=True):
        assert (torch.stack(found) == product(*operands)).all()


@pytest.mark.parametrize("format", ["fp8_channel", "fp8_blocks", "int4_int8"])
def test_threads_quantise_on_one_stream_and_on_their_own(gpu, format):
    """Few rows are quantised into the workspace, and many into new tensors."""
    _, n, k = SIZES
    layer = mmagen.nn.Linear(k, n, False, "cuda", torch.bfloat16, format=format)
    inputs = [gpu.normal(rows, k) for rows in (1, 16, 400, 600)]
    wanted = [layer(x) for x in inputs]
    for x, y in zip(inputs, wanted, strict=True):
        assert distance(y, x.float() @ layer.dequantize().float().t()) < 0.05
    torch.cuda.synchronize()

    def repeat(x, stream):
        with torch.cuda.stream(stream):
            return torch.stack([layer(x) for _ in range(50)])

    for streams in [None] * 4, [torch.cuda.Stream() for _ in inputs]:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(repeat, inputs, streams))
        torch.cuda.synchronize()
        assert all((found == y).all() for found, y in zip(results, wanted, strict=True))
    for x, y in zip(inputs, wanted, strict=True):
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            found = layer(x)
        graph.replay()
        assert torch.equal(found, y)


def test_graphs_replay_at_once(gpu):
    f = gpu.gemm(name="first_called_in_a_capture")
    cases = []
    for _ in range(3):
        graph, (a, b) = torch.cuda.CUDAGraph(), gpu.operands(*SIZES)
        with torch.cuda.graph(graph):
            results = [f(a, b) for _ in range(20)]
        cases.append((graph, a, b, results))
    for _ in range(3):
        for _, a, _, _ in cases:
            a.copy_(gpu.integers(*a.shape))
        torch.cuda.synchronize()
        for graph, *_ in cases:
            with torch.cuda.stream(torch.cuda.Stream()):
                graph.replay()
        torch.cuda.synchronize()
        for _, a, b, results in cases:
            assert (torch.stack(results) == product(a, b)).all()


def test_graphs_of_torch_compile(gpu):
    f = gpu.gemm()
    a, b = gpu.operands(*SIZES)
    layer = torch.compile(lambda x: f(x, b), fullgraph=True, mode="reduce-overhead")
    for scale in range(1, 5):
        assert torch.equal(layer(a * scale), product(a * scale, b))


def test_listed_targets(gpu):
    a, b = gpu.operands()
    ours, other = "sm_80", "gfx942"
    if torch.version.hip:
        ours, other = torch.cuda.get_device_properties(0).gcnArchName.split(":")[0], "sm_80"
    assert torch.equal(gpu.gemm(target=[other, ours])(a, b), product(a, b))
    with pytest.raises(ValueError, match=f"does not run code for {other}"):
        gpu.gemm(target=other)(a, b)


def test_graphs_of_one_pool_share_a_workspace_that_goes_with_them(gpu):
    f, (a, b) = gpu.gemm(), gpu.operands(*SIZES)
    assert f.workspace_bytes(a, b) > 0
    d = f(a, b)

    def held_by_pytorch():
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        mmagen.free_workspaces()
        return torch.cuda.memory_allocated()

    before, pool, graphs = held_by_pytorch(), torch.cuda.graph_pool_handle(), []
    for _ in range(8):
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1], pool=pool):
            f(a, b, d=d)
    assert f.workspace_bytes(a, b) <= held_by_pytorch() - before < 40 << 20
    for graph in reversed(graphs):
        d.zero_()
        graph.replay()
        assert torch.equal(d, product(a, b))
    del graph, graphs
    assert held_by_pytorch() - before < 1 << 20


def test_same_sizes_on_other_memory(gpu):
    """The library replays the launches of an earlier call, with the new addresses."""
    f, (m, n, k) = gpu.gemm(), SIZES
    for offset in 0, 128, 0, 8, 1, 129:
        a = gpu.integers(m * k + offset)[offset:].view(m, k)
        b = gpu.integers(n, k).t()
        assert torch.equal(f(a, b), product(a, b))


def test_a_graph_of_a_grouped_gemm_serves_any_routing(gpu):
    f = gpu.gemm(grouped="rows", gather=True, scatter=True)
    a, b = gpu.integers(20, 64), gpu.integers(3, 48, 64).mT
    ends, a_rows, d_rows = (torch.zeros(n, dtype=torch.int32, device="cuda") for n in (3, 90, 90))
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        d = f(a, b, group_ends=ends, a_rows=a_rows, d_rows=d_rows)
    for sizes in [30, 30, 30], [0, 77, 1], [2, 0, 0]:
        ends.copy_(torch.tensor(sizes).cumsum(0))
        a_rows.random_(20)
        d_rows.copy_(torch.randperm(90))
        graph.replay()
        wanted, used = torch.zeros_like(d), sum(sizes)
        parts = zip(a[a_rows[:used]].split(sizes), b, strict=True)
        wanted[d_rows[:used]] = torch.cat([product(*part) for part in parts])
        assert torch.equal(d, wanted)


@pytest.mark.parametrize("format", [None, "int8_weights", "int8_channel"])
def test_a_graph_of_experts_serves_any_routing(gpu, format):
    (theirs, ours), inputs = both(gpu, format=format), routed(gpu, 70)
    with torch.no_grad():
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            y = ours(*inputs)
        for old, new in zip(inputs, routed(gpu, 70), strict=True):
            old.copy_(new)
        graph.replay()
        assert distance(y, expected(theirs, *inputs)) < 0.03
