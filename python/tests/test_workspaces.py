"""Who shares a workspace, on a model of PyTorch's allocator. test_gpu.py has the real one."""

import contextlib
import threading
from types import SimpleNamespace

import pytest
import torch

import mmagen
from mmagen import _workspaces

MIB = 1 << 20


class Machine:
    """It stands for torch in _workspaces, and for a launcher's library."""

    uint8 = torch.uint8

    def __init__(self):
        self.pools, self.capture, self.captures = set(), None, 0
        self.relaxed, self.waits = set(), 0
        stream = SimpleNamespace(synchronize=lambda: setattr(self, "waits", self.waits + 1))
        self.cuda = SimpleNamespace(
            default_stream=lambda _device: stream,
            current_stream=lambda _device: stream,
            set_stream=lambda _stream: None,
            get_allocator_backend=lambda: "native",
            memory_snapshot=lambda: [
                {"address": pool * MIB, "total_size": MIB, "segment_pool_id": (0, pool)}
                for pool in {0, *self.pools}
            ],
        )

    @contextlib.contextmanager
    def capturing(self, pool):
        self.captures += 1
        self.capture = pool
        self.pools.add(pool)
        yield
        self.capture = None

    def capture_on(self, _stream):
        return 0 if self.capture is None else self.captures

    def ignore_captures(self):
        self.relaxed.add(threading.current_thread())

    def empty(self, _size, device):
        return SimpleNamespace(data_ptr=lambda: self.capture * MIB + 512)

    def zeros(self, size, dtype, device):
        assert threading.current_thread() in self.relaxed - {threading.main_thread()}
        return torch.empty(size, dtype=dtype)

    def workspace(self, stream=1, size=MIB, device=0):
        return _workspaces.workspace_for(self, device, stream, size)


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr(_workspaces, "torch", machine := Machine())
    monkeypatch.setattr(_workspaces, "_held", {})
    _workspaces._pool_of.cache_clear()
    yield machine
    _workspaces._pool_of.cache_clear()


def test_each_stream_of_each_device_has_one_that_grows(machine):
    first = machine.workspace()
    assert machine.workspace(size=first.size) is first
    assert len({x.address for x in (first, machine.workspace(0), machine.workspace(device=1))}) == 3
    larger = machine.workspace(size=first.size + 1)
    assert [each.nbytes for each in larger.tensors] == [_workspaces.SPARE_BYTES + first.size + 1]
    assert larger.spare + _workspaces.SPARE_BYTES <= larger.address
    assert machine.waits == 0


def test_graphs_share_one_only_within_a_pool_and_a_stream(machine):
    found = [machine.workspace()]
    for pool, stream in (1, 1), (1, 1), (2, 1), (1, 2), (1, 1):
        with machine.capturing(pool):
            found.append(machine.workspace(stream))
    assert [found.index(each) for each in found] == [0, 1, 1, 3, 4, 1]
    assert machine.waits == 3
    with machine.capturing(0):  # One that PyTorch did not begin.
        assert machine.workspace() is None


def test_only_a_stream_gets_one_for_its_spare_bytes_alone(machine):
    assert machine.workspace(size=0) is machine.workspace()
    with machine.capturing(1):
        assert machine.workspace(size=0) is None


def test_a_pool_keeps_what_its_graphs_use_until_it_is_gone(machine):
    machine.workspace()
    with machine.capturing(1):
        small = machine.workspace()
        assert machine.workspace(size=small.size + 1).tensors[0] is small.tensors[0]
    with machine.capturing(2):
        machine.workspace()
    mmagen.free_workspaces()
    assert [pool for _, _, (_, pool) in _workspaces._held] == [1, 2]
    machine.pools.remove(1)
    with machine.capturing(3):
        machine.workspace()
    assert [pool for _, _, (_, pool) in _workspaces._held] == [2, 3]
