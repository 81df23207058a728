"""The tcgen05 kernels that SentryWard checks, each with a reference in PyTorch."""

from dataclasses import dataclass, field

SWIZZLED = {"layout": "swizzled_128x4"}


@dataclass
class Case:
    """One CTA, or one pair, takes every tile, and K is longer than its ring of two stages."""

    keys: dict  # Of the spec.
    shape: tuple[int, int, int]
    tile: tuple[int, int, int]
    plan: dict
    # Each of the launcher's matrices as memory holds it: its type, rows and columns.
    matrices: dict[str, tuple[str, int, int]]
    # D, from those matrices and with reference.py's functions. None checks only for races.
    formula: str | None
    integers: dict[str, int] = field(default_factory=dict)  # The kernel's other parameters.


ONE = {"cluster": 1}
PAIR = {"cluster": 2}


def dense(a, d, shape, tile, plan, stored=None):
    m, n, k = shape
    matrices = {"a": (stored or a, m, k), "b": (stored or a, n, k), "d": (d, m, n)}
    return Case({"dtypes": {"a": a, "d": d}}, shape, tile, plan, matrices, "a.float() @ b.float().T")


def integers(shape, tile, plan):
    case = dense("u8", "s32", shape, tile, plan)
    case.formula = "a.int() @ b.int().T"
    return case


def across_k(shape, tile, plan):
    case = dense("bf16", "bf16", shape, tile, plan)
    m, n, k = shape
    case.keys["layout"] = {"a": "col", "b": "row"}
    case.matrices |= {"a": ("bf16", k, m), "b": ("bf16", k, n)}
    case.formula = "a.float().T @ b.float()"
    return case


def with_bias(shape, tile, plan):
    case = dense("bf16", "f32", shape, tile, plan)
    case.keys["epilogue"] = {"bias": True}
    case.matrices["bias"] = ("f32", 1, shape[1])
    case.formula += " + bias"
    return case


def block_scaled(name, shape, tile, plan):
    m, n, k = shape
    block, scale, decode = (16, "e4m3", "e4m3") if name == "nvfp4" else (32, "u8", "ue8m0")
    stored, length, values = ("e4m3", k, "e4m3") if name == "mxfp8" else ("u8", k // 2, "e2m1")
    matrices = {"a": (stored, m, length), "b": (stored, n, length), "d": ("bf16", m, n)}
    for side, rows in ("a", m), ("b", n):
        matrices[f"scale_{side}"] = (scale, rows // 128, k // block * 128)
    a, b = (f"scaled({values}({x}), unswizzled({decode}(scale_{x})))" for x in "ab")
    keys = {"dtypes": {"a": name, "b": name, "d": "bf16"}, "scale": SWIZZLED}
    return Case(keys, shape, tile, plan, matrices, f"{a} @ {b}.T")


def deepseek(shape, tile, plan):
    case = dense("e4m3", "f32", shape, tile, plan)
    m, n, k = shape
    case.keys["scale"] = {
        "a": {"format": "f32", "block": 128},
        "b": {"format": "f32", "block": [128, 128]},
    }
    case.matrices |= {"scale_a": ("f32", m, k // 128), "scale_b": ("f32", 1, k // 128)}
    case.integers = {f"ld_scale_{x}": k // 128 for x in "ab"} | {f"step_scale_{x}": 1 for x in "ab"}
    case.formula = "scaled(e4m3(a), scale_a) @ scaled(e4m3(b), scale_b).T"
    return case


CASES = {
    "bf16": dense("bf16", "bf16", (384, 64, 192), (128, 64, 64), ONE),
    "bf16_pair": dense("bf16", "bf16", (256, 192, 192), (128, 64, 64), PAIR),
    "bf16_256x256": dense("bf16", "bf16", (256, 768, 192), (128, 256, 64), PAIR),
    "bf16_ragged": dense("bf16", "bf16", (200, 136, 168), (128, 64, 64), PAIR),
    "bf16_swapped": dense("bf16", "bf16", (32, 384, 192), (32, 128, 64), ONE | {"transposed": True}),
    "bf16_across_k": across_k((256, 384, 192), (128, 128, 64), PAIR),
    "bf16_bias": with_bias((128, 64, 192), (128, 32, 64), ONE),
    "f16_pair": dense("f16", "f16", (256, 192, 192), (128, 64, 64), PAIR),
    "tf32_pair": dense("tf32", "f32", (256, 96, 96), (128, 32, 32), PAIR, stored="f32"),
    "e4m3_pair": dense("e4m3", "f32", (256, 96, 384), (128, 32, 128), PAIR),
    "u8": integers((128, 48, 384), (128, 16, 128), ONE),
    "deepseek": deepseek((128, 32, 384), (128, 16, 128), ONE),
    "mxfp8": block_scaled("mxfp8", (128, 256, 384), (128, 128, 128), ONE),
    "mxfp8_pair": block_scaled("mxfp8", (256, 256, 384), (128, 256, 128), PAIR),
    "mxfp4": block_scaled("mxfp4", (128, 128, 768), (128, 128, 256), ONE),
    "nvfp4": block_scaled("nvfp4", (128, 128, 768), (128, 128, 256), ONE),
}
