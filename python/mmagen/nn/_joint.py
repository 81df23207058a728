"""Layers that one launch serves, since they read the same input."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mmagen._checkpoints.formats import ELEMENTS
from mmagen._dispatch import needs_gradient
from mmagen._launcher import launcher_for
from mmagen._linear import linear
from mmagen._weights import LayerWeights, can_run_on, layer_spec, plain_keys
from mmagen.nn._base import Frozen, autocast_dtype
from mmagen.nn._joining import join_parameters, joint_product


class Joint:
    """Its result is theirs side by side or, with an `activation`, that of a gate and its up.

    The layers keep their own state, and can still be called alone. Each method takes them anew,
    since anyone may have replaced one.
    """

    def __init__(self, layers: Sequence[Any], activation: str | None = None) -> None:
        first = layers[0]
        self._kind, self._specs = type(first), dict[torch.dtype, str]()
        forms = {(type(x), x.in_features, x.sharding, x.simulate) for x in layers}
        sizes = [x.out_features for x in layers]
        if len(forms) > 1 or any(x.bias is not None for x in layers):
            return
        if activation and len({*sizes}) > 1:
            return
        if isinstance(first, Frozen):
            _share_codes(layers, activation)
            return
        epilogue = {"activation": activation} if activation else {}
        for dtype in ELEMENTS:
            n, k = sum(sizes), first.in_features
            self._specs[dtype] = layer_spec(plain_keys(dtype), n, k, first.simulate, **epilogue)
        self.gather(layers)

    def gather(self, layers: Sequence[Any]) -> None:
        """For whenever their Parameters may have moved."""
        if self._specs and all(type(x) is self._kind for x in layers):
            join_parameters([x.weight for x in layers])

    def prepare(self, layers: Sequence[Any], device: torch.device) -> None:
        first = layers[0]
        if (spec := self._specs.get(first.weight.dtype)) and can_run_on(device, first.simulate):
            launcher_for(spec, first.simulate).open(device)
            return
        for layer in layers:
            layer.prepare(device)

    def __call__(self, layers: Sequence[Any], x: Tensor) -> Tensor | None:
        """None if they must be called apart."""
        for layer in layers:
            if type(layer) is not self._kind or layer._parameters["bias"] is not None:
                return None
        first = layers[0]
        if autocast_dtype(first.simulate) not in (None, x.dtype):
            return None
        if spec := self._specs.get(x.dtype):
            return joint_product(spec, first.simulate, x, [each.weight for each in layers])
        if not isinstance(first, Frozen) or needs_gradient(x):
            return None
        shared = layers[0]._weights
        if shared.joint is None or shared.dtype != x.dtype:
            return None
        if any(each._weights is not shared or each._part != i for i, each in enumerate(layers)):
            return None
        return linear(shared.joint.spec, shared.simulate, x, None, *shared.joint.operands)


def _share_codes(layers: Sequence[Any], activation: str | None) -> None:
    olds: list[LayerWeights] = [layer._weights for layer in layers]
    first = olds[0]
    if any((x.format, x.dtype) != (first.format, first.dtype) for x in olds):
        return
    parts = [old.parts[layer._part] for old, layer in zip(olds, layers, strict=True)]
    sizes = [layer.out_features for layer in layers]
    shared = LayerWeights(first.format, sizes, first.k, parts, first.dtype, first.simulate)
    shared.activation = activation
    for part, layer in enumerate(layers):
        layer._hold(shared, None, part)


class _Mailbox:
    # An input, and one layer's result for it.
    letter: tuple[Tensor, Tensor] | None = None

    def result_for(self, _layer: Any, x: Tensor) -> Tensor | None:
        letter, self.letter = self.letter, None
        return letter[1] if letter is not None and letter[0] is x else None

    def moved(self, _layer: Any, _change: Any = None) -> None:
        """Only the leader has anything to do."""


class Leader:
    """For Q, K and V, which a model's own code calls in turn on one tensor.

    Within a call of their attention, the first launches for them all and leaves the others their
    columns. At any other time, or on any other tensor, a layer multiplies by itself.
    """

    _is_armed = False

    def __init__(self, layers: Sequence[Any]) -> None:
        # Not the first, which holds this: a cycle would keep a deleted model on the GPU.
        self._others = layers[1:]
        self._sizes = [layer.out_features for layer in layers]
        self._joint = Joint(layers)
        self._mailboxes = [_Mailbox() for _ in self._others]
        for layer, turn in zip(layers, [self, *self._mailboxes], strict=True):
            layer._turn = turn

    def arm(self, _attention: object, _arguments: object) -> None:
        """A forward pre-hook."""
        self._is_armed = True

    def result_for(self, first: Any, x: Tensor) -> Tensor | None:
        is_armed, self._is_armed = self._is_armed, False
        whole = self._joint([first, *self._others], x) if is_armed else None
        if whole is None:
            return None
        own, *others = whole.split_with_sizes(self._sizes, -1)
        for mailbox, other in zip(self._mailboxes, others, strict=True):
            mailbox.letter = x, other
        return own

    def moved(self, first: Any, change: Any = None) -> None:
        """The others move now, ahead of their own turn, so that they can join the first."""
        for layer in self._others if change else ():
            layer._apply(change)
        self._joint.gather([first, *self._others])

    def prepare(self, first: Any, device: torch.device) -> None:
        self._joint.prepare([first, *self._others], device)
