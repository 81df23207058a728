"""Generated GEMMs as functions on PyTorch's CUDA tensors."""

from mmagen._gemm import Gemm, Packed, gemm
from mmagen._library import VERSION

__all__ = ["Gemm", "Packed", "gemm"]
__version__ = VERSION
