"""Calls that were written against version 0.1 must keep working."""

import inspect

import pytest

import mmagen

CALL_KEYWORDS = "c d alpha beta bias scale_a scale_b global_scale_a global_scale_b workspace"


@pytest.mark.parametrize(
    ("function", "positional", "keywords"),
    [
        (mmagen.gemm, "spec", "simulate"),
        (mmagen.Gemm.__call__, "self a b", CALL_KEYWORDS),
        (mmagen.Gemm.pack, "self matrix", "scale_b zero_b g_idx global_scale_b check"),
        (mmagen.Gemm.swizzle_scales, "self scales", ""),
        (mmagen.Gemm.workspace_bytes, "self a b", "c d bias"),
        (mmagen.Packed, "data shape spec", "scales"),
    ],
)
def test_released_arguments_still_bind(function, positional, keywords):
    signature = inspect.signature(function)
    names = positional.split()
    assert list(signature.bind(*names).arguments) == names
    signature.bind(*names, **dict.fromkeys(keywords.split()))
