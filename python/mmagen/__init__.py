"""Generated GEMMs as functions on PyTorch's CUDA tensors, and as the layers of its models."""

from mmagen import _compiled, nn  # noqa: F401
from mmagen._convert import convert
from mmagen._gemm import Gemm, Packed, check, gemm
from mmagen._library import SPECS, VERSION
from mmagen._pretrained import from_pretrained
from mmagen._workspaces import free_workspaces

__all__ = [
    "SPECS",
    "Gemm",
    "Packed",
    "check",
    "convert",
    "free_workspaces",
    "from_pretrained",
    "gemm",
    "nn",
]
__version__ = VERSION
