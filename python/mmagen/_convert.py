"""Swapping a model's layers for mmagen's."""

import fnmatch
import os
import sys
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple, TypeVar

import torch
from torch.nn import Module

from mmagen import _structure
from mmagen._checkpoints.formats import Format, config_for
from mmagen.nn import Experts, GatedMLP, Linear, QuantisedExperts, QuantisedLinear, _base
from mmagen.nn._joint import Leader

_Model = TypeVar("_Model", bound=Module)
# Routers, whose few weights decide much.
_ROUTERS = ("gate", "router", "shared_expert_gate")
_MOST_THREADS = 16


def convert(
    model: _Model,
    format: str | None = None,
    *,
    keep: Collection[str] = (),
    fuse: bool = True,
    tensor_parallel: Any = None,
    fast_accumulate: bool = False,
    simulate: bool = False,
) -> _Model:
    """Swaps a model's linear layers and experts for mmagen's, and returns it.

    `format` names a file of specs/quantised, to which the weights are rounded. Those of layers that
    match a pattern in `keep` are not, nor are a transformers model's head and routers. With `fuse`,
    a gate and its up become one launch, as do Q, K and V. `tensor_parallel` is a group of
    torch.distributed, or True for the default one. `fast_accumulate` leaves FP8's sums in the
    tensor cores' short accumulator. If a layer is refused, nothing changes.
    """
    conversion = Conversion(model, simulate)
    if format is not None:
        conversion.quantise(format, [keep] if isinstance(keep, str) else keep)
    if fast_accumulate:
        conversion.accumulate_fast()
    converted: _Model = conversion.finish(fuse, tensor_parallel)
    return converted


def _kept_layers(model: Any, patterns: Collection[str]) -> set[str]:
    layers = {name: x for name, x in model.named_modules() if _is_layer(x)}
    kept = set()
    for pattern in patterns:
        found = {name for name in layers if fnmatch.fnmatchcase(f".{name}.", f"*.{pattern}.*")}
        if not found:
            raise ValueError(f"keep has {pattern!r}, which matches no layer")
        kept |= found
    if hasattr(model, "get_output_embeddings"):
        head = model.get_output_embeddings()
        kept |= {n for n, x in layers.items() if x is head or n.rpartition(".")[2] in _ROUTERS}
    return kept


def _is_layer(module: Module) -> bool:
    """Another subclass of torch.nn.Linear may compute anything, or have its weight read."""
    is_ours = isinstance(module, Linear | Experts)
    return is_ours or type(module) is torch.nn.Linear or hasattr(module, "_apply_gate")


class Conversion:
    """It makes every new module before it puts any into the model."""

    def __init__(self, model: Module, simulate: bool) -> None:
        self._model, self._simulate = model, simulate
        self._old = dict(model.named_modules())
        self._gatings = {
            name: gating
            for name, module in self._old.items()
            if not isinstance(module, GatedMLP) and (gating := _structure.gating_of(module))
        }
        self._config: dict[str, Any] | None = None
        self.new: dict[str, Any] = {}
        for name, module in self._old.items():
            if type(module) is torch.nn.Linear:
                self.new[name] = Linear.from_linear(module, simulate=simulate)
            elif type(module) in (Linear, Experts):
                self.new[name] = module
            elif experts := _is_layer(module) and Experts.replacing(module, simulate):
                self.new[name] = experts
            elif isinstance(module, GatedMLP):
                self._gatings[name] = _structure.Gating(module._names, module.activation)
        self._devices = {name: next(self._old[name].parameters()).device for name in self.new}

    def _pair_in(self, block: str) -> list[str]:
        """The names of its gate and its up."""
        return [f"{block}.{name}".lstrip(".") for name in self._gatings[block].names[:2]]

    def _trios(self) -> list[list[str]]:
        """The names of each attention's Q, K and V."""
        found = ((block, _structure.projections_of(x)) for block, x in self._old.items())
        return [[f"{block}.{x}".lstrip(".") for x in names] for block, names in found if names]

    def quantise(
        self, name: str, keep: Collection[str], device: torch.device | None = None
    ) -> None:
        """The rounding is done on `device`, or else where each layer is."""
        format, skipped = Format.named(name), _kept_layers(self._model, keep)
        self._config = config_for(name, sorted(skipped))
        for name, module in self._old.items():
            if isinstance(module, QuantisedLinear | QuantisedExperts):
                raise ValueError(f"{name or 'the layer'} is quantised already")
        names = [name for name in self.new if name not in skipped]
        joints = [*map(self._pair_in, self._gatings), *self._trios()]
        joints = [each for each in joints if set(each) <= set(names)]
        alone = set(names).difference(*joints)
        for each in [*joints, *([name] for name in names if name in alone)]:
            layers = [self.new[name] for name in each]
            with _base.naming(each[0]):
                if isinstance(layers[0], Experts):
                    self.new[each[0]] = QuantisedExperts.rounding(layers[0], format, device)
                else:
                    rounded = QuantisedLinear.rounding(layers, format, layers[0].simulate, device)
                    self.new.update(zip(each, rounded, strict=True))

    def accumulate_fast(self) -> None:
        frozen = (x for x in self.new.values() if isinstance(x, _base.Frozen))
        found = [x for each in frozen for x in each._all_weights() if x.format.can_accumulate_fast]
        if not found:
            raise ValueError(
                "fast_accumulate is for layers that are being converted to FP8 with scales for "
                "rows or tensors, and there are none"
            )
        for weights in found:
            weights.format = weights.format.accumulating_fast()

    def finish(self, fuse: bool, tensor_parallel: Any, device: torch.device | None = None) -> Any:
        """The layers are prepared for `device`, or else each for that of the one it replaces."""
        if tensor_parallel not in (None, False):
            self._shard(None if tensor_parallel is True else tensor_parallel)
        units = {**self.new}
        for block in self._gatings if fuse else ():
            pair = self._pair_in(block)
            if all(name in self.new for name in pair):
                units[block] = self.new[block] = self._fused(block)
                self._devices[block] = self._devices[pair[0]]
                del units[pair[0]], units[pair[1]]
        for trio in self._trios() if fuse else ():
            if all(name in units for name in trio):
                layers = [units.pop(name) for name in trio]
                units[trio[0]] = _Led(layers[0], Leader(layers))
        _prepare_all({name: (x, device or self._devices[name]) for name, x in units.items()})
        for name, unit in units.items():
            if isinstance(unit, _Led):
                self._old[name.rpartition(".")[0]].register_forward_pre_hook(unit.leader.arm)
        replacements = {id(self._old[name]): module for name, module in self.new.items()}
        for parent in *self._old.values(), *self.new.values():
            for name, child in parent._modules.items():
                parent._modules[name] = replacements.get(id(child), child)
        config: Any = getattr(self._model, "config", None)
        if self._config and hasattr(config, "save_pretrained"):
            # So that save_pretrained writes a checkpoint that says what it is.
            config.quantization_config = self._config
        return self.new.get("", self._model)

    def _shard(self, group: Any) -> None:
        ranks = torch.distributed.get_world_size(group)
        for name, axis in _structure.shard_axes(self._model, ranks).items():
            with _base.naming(name):
                if name not in self.new:
                    raise ValueError(f"a {type(self._old[name]).__name__} cannot be split")
                self.new[name] = self.new[name].shard(axis, group)

    def _fused(self, block: str) -> GatedMLP:
        (names, activation), old = self._gatings[block], self._old[block]
        gate, up = (self.new[name] for name in self._pair_in(block))
        module = _base.bare(GatedMLP, old)
        module._adopt((gate, up, getattr(old, names[2])), activation, names)
        return module


class _Led(NamedTuple):
    first: Linear
    leader: Leader

    def prepare(self, device: torch.device) -> None:
        self.leader.prepare(self.first, device)

    def __repr__(self) -> str:
        return f"Led by {self.first}"


def _prepare_all(units: Mapping[str, tuple[Any, torch.device]]) -> None:
    """Side by side, since each new size starts a compiler. Those go first."""

    def prepare(name: str) -> None:
        module, device = units[name]
        with _base.naming(name):
            module.prepare(device)
        if device.type == "cuda":
            torch.cuda.current_stream(device).synchronize()

    # Other threads have other streams, and must find the weights written.
    for device in {device for _, device in units.values() if device.type == "cuda"}:
        torch.cuda.synchronize(device)
    first_of_kind = {repr(module): name for name, (module, _) in reversed([*units.items()])}
    names = sorted(units, key=lambda name: name not in first_of_kind.values())
    show = _progress_bar(len(names))
    pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS))
    try:
        for done, task in enumerate(as_completed(pool.submit(prepare, x) for x in names), 1):
            task.result()
            show(done)
    finally:
        pool.shutdown(cancel_futures=True)


def _progress_bar(total: int) -> Callable[[int], None]:
    """It is drawn only on a terminal or in a notebook."""
    is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)

    def show(done: int) -> None:
        if is_watched:
            bar = ("#" * (30 * done // total)).ljust(30)
            end = "\n" if done == total else ""
            print(f"\rCompiling and packing [{bar}] {done}/{total}", end=end, file=sys.stderr)

    return show
