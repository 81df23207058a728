"""What a quantization_config says of a layer. The library reads it, as for `mmagen model`."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from mmagen import _library

ELEMENTS = {torch.bfloat16: "bf16", torch.float16: "f16"}


@dataclass(frozen=True)
class Format:
    """include/mmagen.h says what the fields are."""

    layout: str
    # As JSON, for a model in bf16.
    text: str
    has_input_scale: bool = False

    @staticmethod
    def of(config: str, layer: str) -> "Format":
        found = json.loads(_library.layer_format(config, layer, "bf16"))
        return Format(found["layout"], json.dumps(found["keys"]), found["has_input_scale"])

    @staticmethod
    def named(name: str) -> "Format":
        return Format.of(json.dumps(config_for(name)), "layer")

    def keys(self, dtype: torch.dtype) -> dict[str, Any]:
        """Of a spec, for a model of this type."""
        return dict(json.loads(self.text.replace('"bf16"', f'"{ELEMENTS[dtype]}"')))

    @functools.cached_property
    def _keys(self) -> dict[str, Any]:
        return self.keys(torch.bfloat16)

    @property
    def element(self) -> str:
        return str(self._keys["dtypes"].get("b", "bf16"))

    @property
    def bits(self) -> int:
        return {"u4": 4, "e2m1": 4, "bf16": 16}.get(self.element, 8)

    @property
    def scale(self) -> Mapping[str, Any]:
        return dict(self._keys.get("scale", {}).get("b", {}))

    @property
    def block(self) -> tuple[int, int]:
        """Along N and K, where 0 is all of it."""
        block = self.scale.get("block", "tensor")
        if isinstance(block, str):
            return int(block == "row"), 0
        return (1, block) if isinstance(block, int) else tuple(block)

    @property
    def order(self) -> str:
        return str(self._keys.get("weights", {}).get("order", "plain"))

    @property
    def has_g_idx(self) -> bool:
        return bool(self._keys.get("weights", {}).get("g_idx"))

    @property
    def is_sparse(self) -> bool:
        return "sparsity" in self._keys

    @property
    def shards(self) -> int:
        """Of K, if each has all the layer's groups since a g_idx scatters them; else 0."""
        return int(self._keys.get("weights", {}).get("shards", 0))

    def in_shards(self, count: int) -> "Format":
        weights = {**self._keys.get("weights", {}), "g_idx": True, "shards": count}
        return replace(self, text=json.dumps(self._keys | {"weights": weights}))

    @property
    def can_accumulate_fast(self) -> bool:
        """Sums that are scaled along K are always added in f32."""
        blocks = (x["block"] for x in self._keys.get("scale", {}).values())
        return self._keys["dtypes"]["a"] == "e4m3" and all(x in ("row", "tensor") for x in blocks)

    def accumulating_fast(self) -> "Format":
        return replace(self, text=json.dumps(self._keys | {"fast_accumulate": True}))

    def blocks(self, n: int, k: int) -> tuple[int, int]:
        k *= self.shards or 1
        rows, depth = self.block
        return -(-n // (rows or n)), -(-k // (depth or k))


def _compressed(
    stored_as: str, weights: Mapping[str, object], inputs: str | None = None, **changes: object
) -> dict[str, Any]:
    """`inputs` is the strategy of activations that are quantised to the weights' type, but for the
    `changes` to it.
    """
    group = {"targets": ["Linear"], "weights": {"symmetric": True, "dynamic": False, **weights}}
    if inputs:
        group["input_activations"] = {**weights, "strategy": inputs, "dynamic": True, **changes}
    return {
        "quant_method": "compressed-tensors",
        "format": stored_as,
        "quantization_status": "compressed",
        "config_groups": {"group_0": group},
    }


def _scheme(kind: str, bits: int, strategy: str = "channel", **more: object) -> dict[str, object]:
    return {"type": kind, "num_bits": bits, "strategy": strategy, **more}


_DEEPSEEK = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}
_GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": False, "desc_act": False}
_FP8_CHANNEL = _compressed("float-quantized", _scheme("float", 8), "token")
_INT4 = _scheme("int", 4, "group", group_size=128)
_MXFP4 = _scheme("float", 4, "group", group_size=32, scale_dtype="torch.uint8")
_BYTES = {"num_bits": 8, "group_size": None, "scale_dtype": None}
_TWO_OF_FOUR = {
    "sparsity_config": {"format": "dense", "sparsity_structure": "2:4", "targets": ["Linear"]}
}

# For each file of specs/quantised, the quantization_config of a checkpoint in that format.
_CONFIGS: dict[str, Mapping[str, Any]] = {
    "awq": {"quant_method": "awq", "bits": 4, "group_size": 128, "version": "gemm"},
    "fp8_blocks": _DEEPSEEK,
    "fp8_blocks_ue8m0": _DEEPSEEK | {"scale_fmt": "ue8m0"},
    "fp8_channel": _FP8_CHANNEL,
    "fp8_tensor": _compressed("float-quantized", _scheme("float", 8, "tensor"), "tensor"),
    "fp8_weights": _compressed("naive-quantized", _scheme("float", 8)),
    "gptq": _GPTQ,
    "gptq_g_idx": _GPTQ | {"desc_act": True},
    "int4_fp8": _compressed("pack-quantized", _INT4, "token", type="float", **_BYTES),
    "int4_int8": _compressed("pack-quantized", _INT4, "token", **_BYTES),
    "int4_weights": _compressed("pack-quantized", _INT4),
    "int8_channel": _compressed("int-quantized", _scheme("int", 8), "token"),
    "int8_weights": _compressed("pack-quantized", _scheme("int", 8)),
    "mxfp4_fp8": _compressed("mxfp4-pack-quantized", _MXFP4, "token", **_BYTES),
    "mxfp4_weights": _compressed("mxfp4-pack-quantized", _MXFP4),
    "nvfp4_weights": {"quant_method": "modelopt", "quant_algo": "W4A16_NVFP4", "group_size": 16},
    "sparse_bf16": {"quant_method": "compressed-tensors", **_TWO_OF_FOUR},
    "sparse_fp8": _FP8_CHANNEL | _TWO_OF_FOUR,
}


def config_for(name: str, skipped: Sequence[str] = ()) -> dict[str, Any]:
    """`skipped` names the layers that keep their weights."""
    if name not in _CONFIGS:
        raise ValueError(f"unknown format {name!r}; the formats are {', '.join(_CONFIGS)}")
    config = dict(json.loads(json.dumps(_CONFIGS[name])))
    has_ignore = config["quant_method"] in ("compressed-tensors", "modelopt")
    config["ignore" if has_ignore else "modules_to_not_convert"] = [*skipped]
    if "sparsity_config" in config:
        config["sparsity_config"]["ignore"] = [*skipped]
    return config
