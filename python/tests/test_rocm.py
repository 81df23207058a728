"""The package as a ROCm build of PyTorch would call it, on the C++ tests' mock of ROCm."""

import json
import os
import subprocess
import sys
from pathlib import Path

MOCK = Path(__file__).parents[2] / "build/tests/rocm/libamdhip64.so.7"
SPEC = {"name": "g", "op": "gemm", "shape": [24, 40, 64], "dtypes": {"a": "bf16"}}

# The mock's memory is the host's, so CPU tensors stand for those of GPU 0. As PyTorch does, the
# program loads its runtime from a folder that the loader does not search.
PROGRAM = """
import ctypes, sys
from ctypes import byref, c_size_t, c_void_p
import torch, mmagen
from mmagen._launcher import Launcher

hip, stream = ctypes.CDLL(sys.argv[1]), c_void_p()
hip.hipStreamCreateWithFlags(byref(stream), 1)
torch.version.hip = "7.1"
torch._C._cuda_getCurrentRawStream = lambda device: stream.value
Launcher._check_device = lambda *arguments: None
Launcher._on = lambda self, device, on=Launcher._on: on(self, 0)

a, b = (torch.randint(-3, 4, (rows, 64)).bfloat16() for rows in (24, 40))
d = torch.zeros(24, 40)
for each in a, b, d:
    hip.mock_lend(c_void_p(each.data_ptr()), c_size_t(each.nbytes))
mmagen.gemm(sys.argv[2])(a, b.t(), d=d)
print(d.any().item(), hip.hipStreamSynchronize(stream), torch.equal(d, a.float() @ b.float().t()))
"""


def test_launches_a_code_object_on_the_current_stream(tmp_path):
    specs = tmp_path / "specs.jsonl"
    specs.write_text(json.dumps(SPEC | {"target": "gfx942"}))
    finished = subprocess.run(
        [sys.executable, "-c", PROGRAM, MOCK, json.dumps(SPEC)],
        env=os.environ | {"MOCK_GPUS": "gfx942:sramecc+:xnack-", "MOCK_SPECS": str(specs)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.stdout == "False 0 True\n", finished.stderr
    assert len([*(tmp_path / "cache").glob("*/*-gfx942-hsaco")]) == 1
