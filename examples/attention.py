"""Checks cubins of attention.cu, and times them beside PyTorch's cuDNN and FlashAttention-2.

python examples/attention.py attention.cubin
"""

import ctypes
import statistics
import sys

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

HEAD_SIZE = 128
QUERIES_PER_BLOCK = 128
SHARED_BYTES = 65536
MAX_THREADS, MAX_DYNAMIC_SHARED = 0, 8  # Attributes of a CUfunction.

torch.zeros(1, device="cuda")  # Makes the context.
driver = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    status = getattr(driver, name)(*arguments)
    if status != 0:
        sys.exit(f"{name} failed with {status}")


def load(path):
    module, kernel, threads = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int()
    call("cuModuleLoad", ctypes.byref(module), path.encode())
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"attention")
    call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED, SHARED_BYTES)
    call("cuFuncGetAttribute", ctypes.byref(threads), MAX_THREADS, kernel)

    def attention(q, k, v, causal):
        o = torch.empty_like(q)
        batch, heads, length, _ = q.shape
        values = [ctypes.c_void_p(x.data_ptr()) for x in (q, k, v, o)]
        values += [ctypes.c_int(length), ctypes.c_float(HEAD_SIZE**-0.5), ctypes.c_bool(causal)]
        addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        blocks = batch * heads * -(-length // QUERIES_PER_BLOCK)
        call(
            "cuLaunchKernel",
            kernel,
            blocks,
            1,
            1,
            threads,
            1,
            1,
            SHARED_BYTES,
            None,
            addresses,
            None,
        )
        return o

    return attention


def through_pytorch(backend):
    def attention(q, k, v, causal):
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(q, k, v, is_causal=causal)

    return attention


def inputs(heads, length):
    return [
        torch.randn(1, heads, length, HEAD_SIZE, device="cuda", dtype=torch.float16) for _ in "qkv"
    ]


def largest_error(attention):
    torch.manual_seed(1)
    errors = []
    for length in (2, 63, 129, 1000, 4096):  # cuDNN refuses a length of 1.
        q, k, v = inputs(2, length)
        for causal in (False, True):
            exact = through_pytorch(SDPBackend.MATH)(q.double(), k.double(), v.double(), causal)
            errors.append((attention(q, k, v, causal) - exact).abs().max())
    return torch.stack(errors).max().item()


def seconds(attention, q, k, v, causal, calls=10):
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    attention(q, k, v, causal)
    start.record()
    for _ in range(calls):
        attention(q, k, v, causal)
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000 / calls


def race(contestants):
    errors = {name: largest_error(attention) for name, attention in contestants.items()}
    heads, length = 64, 4096
    q, k, v = inputs(heads, length)
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    for causal in (False, True):
        operations = 4 * heads * length * length * HEAD_SIZE / (2 if causal else 1)
        rounds = [
            {name: seconds(f, q, k, v, causal) for name, f in contestants.items()} for _ in range(9)
        ]
        for name in contestants:
            rate = operations / statistics.median(each[name] for each in rounds) / 1e12
            print(f"{name}: causal={causal} {rate:.0f} TFLOP/s, largest error {errors[name]:.1e}")
    return 0 if all(error < 4e-3 for error in errors.values()) else 1


PEERS = {
    "cuDNN": through_pytorch(SDPBackend.CUDNN_ATTENTION),
    "FlashAttention-2": through_pytorch(SDPBackend.FLASH_ATTENTION),
}

if __name__ == "__main__":
    sys.exit(race(PEERS | {path: load(path) for path in sys.argv[1:]}))
