"""From a checkpoint's name to a model on a device."""

import os
from typing import Any

import torch

from mmagen._checkpoints.formats import ELEMENTS
from mmagen._convert import Conversion


def from_pretrained(
    name_or_folder: str | os.PathLike[str],
    *,
    format: str | None = None,
    device: torch.device | str | int | None = None,
    dtype: torch.dtype | str | None = None,
    model_class: Any = None,
    fuse: bool = True,
    tensor_parallel: Any = None,
    fast_accumulate: bool = False,
    simulate: bool = False,
    **options: Any,
) -> Any:
    """A transformers model on mmagen's layers, from a plain or a quantised checkpoint.

    `model_class` is AutoModelForCausalLM by default, and its from_pretrained gets the `options`.
    `device` is the current GPU, and `dtype` the checkpoint's, or bfloat16 in place of float32.
    The rest are as for `convert`. A quantised model's parameters are all frozen.
    """
    try:
        from mmagen import _transformers
    except ModuleNotFoundError as error:
        raise RuntimeError(f"{error}; pip install 'mmagen[models]'") from error
    for name in {"device_map", "quantization_config", "torch_dtype"} & options.keys():
        raise TypeError(f"from_pretrained takes device, format and dtype, and no {name}")
    place = _device_for(device, simulate)
    checkpoint = _transformers.Checkpoint(name_or_folder, options)
    if format is not None and checkpoint.quantization is not None:
        raise ValueError(f"{name_or_folder} is quantised already, so it takes no format")
    dtype = _dtype_for(dtype, checkpoint.dtype)
    model, layers = checkpoint.load(model_class, dtype, simulate)
    conversion = Conversion(model, simulate)
    conversion.new.update(layers)
    if format is not None:
        conversion.quantise(format, (), place)
    if fast_accumulate:
        conversion.accumulate_fast()
    conversion.finish(fuse, tensor_parallel, place)
    if format is not None or layers:
        model.requires_grad_(False)
    return model.to(place)


def _device_for(device: torch.device | str | int | None, simulate: bool) -> torch.device:
    if device is None and not simulate and not torch.cuda.is_available():
        raise RuntimeError("PyTorch finds no GPU; simulate=True runs a small model without one")
    return torch.empty(
        0, device=("cpu" if simulate else "cuda") if device is None else device
    ).device


def _dtype_for(given: torch.dtype | str | None, saved: torch.dtype | None) -> torch.dtype:
    if given in (None, "auto"):
        return saved if saved in ELEMENTS else torch.bfloat16
    dtype = getattr(torch, given, None) if isinstance(given, str) else given
    if dtype not in ELEMENTS:
        raise ValueError(f"dtype is {given}, and must be torch.bfloat16 or torch.float16")
    return dtype
