"""The package as a ROCm build of PyTorch would call it, on the C++ tests' mock of ROCm."""

import json
import os
import subprocess
import sys
from pathlib import Path

MOCK = Path(__file__).parents[2] / "build/tests/rocm/libamdhip64.so.7"
SPEC = {"name": "g", "op": "gemm", "shape": [24, 40, 4096], "dtypes": {"a": "bf16"}}

# The mock's memory is the host's, so CPU tensors stand for those of GPU 0. As PyTorch does, the
# program loads its runtime from a folder that the loader does not search.
PRELUDE = """
import ctypes, sys
from ctypes import byref, c_size_t, c_void_p
import torch, mmagen
from mmagen import _workspaces
from mmagen._launcher import Launcher

hip, stream = ctypes.CDLL(sys.argv[1]), c_void_p()
hip.hipStreamCreateWithFlags(byref(stream), 1)
torch.manual_seed(1)
torch.version.hip = "7.1"
torch._C._cuda_getCurrentRawStream = lambda device: stream.value
Launcher._check_device = lambda *arguments: None
Launcher._on = lambda self, device, on=Launcher._on: on(self, 0)

def lent(*shape, dtype):
    # Aligned as a GPU's memory is.
    size = torch.Size(shape).numel() * dtype.itemsize
    memory = torch.zeros(size + 256, dtype=torch.uint8)
    memory = memory[-memory.data_ptr() % 256 :][:size]
    hip.mock_lend(c_void_p(memory.data_ptr()), c_size_t(size))
    return memory.view(dtype).view(shape)
"""

SPLIT_K = """
# Both calls split K in one workspace, and the second repeats the first's launches.
workspace = lent(32 << 20, dtype=torch.uint8)
_workspaces._allocate = lambda *arguments, is_capturing: workspace
f, cases = mmagen.gemm(sys.argv[2]), []
for _ in range(2):
    a, b = (lent(rows, 4096, dtype=torch.bfloat16).random_(-3, 4) for rows in (24, 40))
    cases.append((a, b, lent(24, 40, dtype=torch.float32)))
for a, b, d in cases:
    f(a, b.t(), d=d)
print(any(d.any() for _, _, d in cases), hip.hipStreamSynchronize(stream), bool(workspace.any()))
print(*(torch.equal(d, a.float() @ b.float().t()) for a, b, d in cases))
"""

# The second call repeats the first's launch, with another routing in other memory.
GROUPED = """
f, cases = mmagen.gemm(sys.argv[2]), []
for sizes in [5, 0, 19], [1, 20, 2]:
    a, b = (lent(*x, 64, dtype=torch.bfloat16).random_(-3, 4) for x in ([9], [3, 40]))
    arrays = torch.tensor(sizes).cumsum(0), torch.randint(9, (24,)), torch.randperm(24)
    ends, a_rows, d_rows = (lent(len(x), dtype=torch.int32).copy_(x) for x in arrays)
    d, wanted, used = lent(24, 40, dtype=torch.float32), torch.zeros(24, 40), sum(sizes)
    f(a, b.mT, d=d, group_ends=ends, a_rows=a_rows, d_rows=d_rows)
    parts = zip(a[a_rows[:used]].split(sizes), b)
    wanted[d_rows[:used]] = torch.cat([x.float() @ w.float().t() for x, w in parts])
    cases.append((d, wanted, a, b, ends, a_rows, d_rows))
print(hip.hipStreamSynchronize(stream), *(torch.equal(*case[:2]) for case in cases))
"""

# The first product finds A and its scales in the workspace, and the second in new tensors.
QUANTISING = """
from mmagen import _launcher, _linear
workspace, kept = lent(32 << 20, dtype=torch.uint8), []
_workspaces._allocate = lambda *arguments, is_capturing: workspace
_launcher.allocator_for = _linear.allocator_for = (
    lambda shape, dtype, device: lambda: kept.append(lent(*shape, dtype=dtype)) or kept[-1]
)
x = lent(24, 256, dtype=torch.bfloat16).random_(-3, 4)
x[:, 0] = 127
x *= 2.0 ** torch.arange(24)[:, None]
b, scales = lent(40, 256, dtype=torch.int8).random_(-3, 4), lent(40, 1, dtype=torch.float32)
wanted = x.float() @ (b * scales.fill_(2)).t()
for _launcher.SPARE_BYTES in _workspaces.SPARE_BYTES, 24 * 256:
    y = _linear.Product(sys.argv[2], False).launch(x, b, None, None, scales)
    hip.hipStreamSynchronize(stream)
    print(torch.equal(y, wanted), bool(workspace[: _workspaces.SPARE_BYTES].any()))
    workspace.zero_()
"""


def check_output(folder, program, spec, expected):
    specs = folder / "specs.jsonl"
    specs.write_text(json.dumps(spec | {"target": "gfx942"}))
    finished = subprocess.run(
        [sys.executable, "-c", PRELUDE + program, MOCK, json.dumps(spec)],
        env=os.environ | {"MOCK_GPUS": "gfx942:sramecc+:xnack-", "MOCK_SPECS": str(specs)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.stdout == expected, finished.stderr


def test_launches_a_code_object_on_the_current_stream(tmp_path):
    check_output(tmp_path, SPLIT_K, SPEC, "False 0 True\nTrue True\n")
    assert len([*(tmp_path / "cache").glob("*/*-gfx942-hsaco")]) == 1


def test_a_repeated_grouped_launch_reads_the_new_routing(tmp_path):
    keys = {"shape": [24, 40, 64], "grouped": "rows", "gather": True, "scatter": True}
    check_output(tmp_path, GROUPED, SPEC | keys, "0 True True\n")


def test_small_activations_are_quantised_into_the_workspace(tmp_path):
    keys = {"shape": [24, 40, 256], "dtypes": {"a": "s8", "d": "f32"}}
    keys["scale"] = {"format": "f32", "block": "row"}
    check_output(tmp_path, QUANTISING, SPEC | keys, "True True\nTrue False\n")
