"""What the modules share."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, get_autocast_dtype, is_autocast_enabled

from mmagen._checkpoints.formats import ELEMENTS
from mmagen._checkpoints.layouts import Stored
from mmagen._weights import Weights, on_host

# The last three would call the old module, or its siblings.
_NOT_INHERITED = ("_parameters", "_buffers", "_modules", "forward", "_compiled_call_impl", "_turn")
_Module = TypeVar("_Module", bound=torch.nn.Module)


def bare(kind: type[_Module], like: torch.nn.Module | None = None) -> _Module:
    """An empty module, with the mode, the hooks and the plain attributes of the one it replaces."""
    module = object.__new__(kind)
    torch.nn.Module.__init__(module)
    for name, value in vars(like).items() if like is not None else ():
        if name not in _NOT_INHERITED:
            vars(module)[name] = copy.copy(value) if isinstance(value, dict | set) else value
    return module


def autocast_dtype(simulate: bool) -> torch.dtype | None:
    device_type = "cpu" if simulate else "cuda"
    return get_autocast_dtype(device_type) if is_autocast_enabled(device_type) else None


def activations_dtype(weights: torch.dtype) -> torch.dtype:
    """For weights that are about to be quantised."""
    return weights if weights in ELEMENTS else torch.bfloat16


@contextlib.contextmanager
def naming(layer: str) -> Iterator[None]:
    """Says which layer a refusal is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{layer or 'the layer'}: {error}") from None


def load_parts(
    weights: Weights[Any],
    found: Mapping[int, tuple[str, Stored]],
    metadata: Mapping[str, Any],
    missing: list[str],
    unexpected: list[str],
    errors: list[str],
) -> None:
    """`found` has each part's prefix, and the tensors under it."""
    whole, device = {}, None
    for index, (prefix, stored) in found.items():
        lacking, others = weights.layout(index).compare(stored)
        missing += [prefix + name for name in lacking]
        unexpected += [prefix + name for name in others]
        if not lacking:
            whole[index] = {n: _own(x) for n, x in stored.items() if n not in others}
            if metadata.get("assign_to_params_buffers"):
                device = next(iter(stored.values())).device
        elif len(stored) > len(others):
            errors.append(f"{prefix}{lacking[0]} is missing, and the rest mean nothing without it")
    try:
        if whole:
            weights.load(whole, device)
    except ValueError as error:
        errors.append(f"{next(iter(found.values()))[0].rstrip('.') or 'the layer'}: {error}")


def _own(tensor: Tensor) -> Tensor:
    return on_host(tensor).clone(memory_format=torch.contiguous_format)


class Frozen(torch.nn.Module):
    """A module whose weights are no Parameters. Its state has their parts, under its own names."""

    def _all_weights(self) -> Sequence[Weights[Any]]:
        raise NotImplementedError

    def _stored(self) -> Stored:
        raise NotImplementedError

    def _load_stored(self, stored: Stored, prefix: str, *reports: Any) -> None:
        """`reports` are the last arguments of `load_parts`."""
        raise NotImplementedError

    def prepare(self, device: torch.device) -> None:
        """Packs the weights on a device, and compiles the kernels."""
        for weights in self._all_weights():
            weights.move_to(device, weights.dtype)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        for weights in self._all_weights():
            weights.move(fn)
        return super()._apply(fn, recurse)  # type: ignore[no-untyped-call]

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination.update({prefix + name: x for name, x in self._stored().items()})
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(
        self, state: dict[str, Any], prefix: str, metadata: Any, strict: bool, *reports: Any
    ) -> None:
        own = {key.removeprefix(prefix): x for key, x in state.items() if key.startswith(prefix)}
        usual = {prefix + n: own.pop(n) for n, _ in self.named_parameters() if n in own}
        self._load_stored(own, prefix, metadata, *reports)
        super()._load_from_state_dict(usual, prefix, metadata, strict, *reports)
