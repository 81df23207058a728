"""libmmagen through ctypes. include/mmagen.h says what each function does."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

PATH = Path(__file__).parent / "lib" / "libmmagen.so"
SPECS = Path(__file__).parent / "specs"
SIMULATOR = -1
# The types of GPU.
CUDA, ROCM = 2, 10
VALUE_BYTES = 8
# The statuses that the command exits with.
REFUSED, WRONG_USAGE = 1, 2

_library = ctypes.CDLL(str(PATH))
for _name, _result, _parameters in [
    ("version", c_char_p, []),
    ("error", c_char_p, []),
    ("gemm_describe", c_int, [c_char_p, POINTER(c_char_p)]),
    ("gemm_open", c_int, [c_char_p, c_int, POINTER(c_void_p)]),
    ("gemm_open_on", c_int, [c_char_p, c_int, c_int, POINTER(c_void_p)]),
    ("gemm_target", c_char_p, [c_void_p]),
    ("gemm_image_kind", c_char_p, [c_void_p]),
    ("gemm_load", c_int, [c_void_p, c_char_p, c_size_t]),
    ("gemm_call", c_int, [c_void_p, c_char_p, c_char_p, c_size_t, c_void_p, c_void_p, c_void_p]),
    ("gemm_capture_on", c_int, [c_void_p, c_void_p, c_void_p]),
    ("gemm_ignore_captures", c_int, [c_void_p]),
    ("layer_format", c_int, [c_char_p, c_char_p, c_char_p, POINTER(c_char_p)]),
]:
    _function = getattr(_library, f"mmagen_{_name}")
    _function.restype, _function.argtypes = _result, _parameters

# Without argtypes, whose conversions take half of a call's time. A number must be a C object.
_call = _library["mmagen_gemm_call"]
_size, _pointer = functools.cache(c_size_t), functools.lru_cache(maxsize=256)(c_void_p)
VERSION: str = _library.mmagen_version().decode()


def error_for(status: int, message: str) -> Exception:
    return (ValueError if status in (REFUSED, WRONG_USAGE) else RuntimeError)(message)


def _check(status: int) -> None:
    if status != 0:
        raise error_for(status, _library.mmagen_error().decode(errors="replace"))


def describe(spec: str) -> str:
    description = c_char_p()
    _check(_library.mmagen_gemm_describe(spec.encode(), byref(description)))
    return (description.value or b"").decode()


def layer_format(config: str, layer: str, dtype: str) -> str:
    found = c_char_p()
    _check(_library.mmagen_layer_format(*map(str.encode, (config, layer, dtype)), byref(found)))
    return (found.value or b"").decode()


class OpenGemm:
    """One spec on one device. It is never closed, since a graph may still use its kernels."""

    def __init__(self, spec: str, device_type: int, device: int) -> None:
        self._handle = c_void_p()
        text, handle = spec.encode(), byref(self._handle)
        if device == SIMULATOR:
            _check(_library.mmagen_gemm_open(text, device, handle))
        else:
            _check(_library.mmagen_gemm_open_on(text, device_type, device, handle))
        self.target: str = _library.mmagen_gemm_target(self._handle).decode()
        self.image_kind: str = _library.mmagen_gemm_image_kind(self._handle).decode()

    def load(self, image: bytes) -> None:
        _check(_library.mmagen_gemm_load(self._handle, image, len(image)))

    def call(self, function: bytes, values: bytes, extents: Sequence[int], stream: int) -> int:
        count = len(values) // VALUE_BYTES
        array = (c_size_t * count)(*extents) if extents else None
        size = c_size_t()
        _check(
            _library.mmagen_gemm_call(
                self._handle, function, values, count, array, stream, byref(size)
            )
        )
        return size.value

    def start(self, function: bytes, values: bytes, count: int, stream: int) -> None:
        """`call` for a GPU and a function that returns no size, in fewer steps."""
        if status := _call(
            self._handle, function, values, _size(count), None, _pointer(stream), None
        ):
            _check(status)

    def capture_on(self, stream: int) -> int:
        capture = c_uint64()
        _check(_library.mmagen_gemm_capture_on(self._handle, stream, byref(capture)))
        return capture.value

    def ignore_captures(self) -> None:
        _check(_library.mmagen_gemm_ignore_captures(self._handle))
