"""The cache of compiled kernels, which needs ptxas but no GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import mmagen
from mmagen import _images

SPEC = json.dumps({"op": "gemm", "shape": dict.fromkeys("mnk", 64), "dtypes": {"a": "f16"}})


def image(spec=SPEC):
    return _images.image_for(spec, "sm_80", "cubin")


def cached_files():
    return [path for path in Path(os.environ["MMAGEN_CACHE_DIR"]).rglob("*") if path.is_file()]


def test_only_the_same_spec_and_build_need_no_tools(monkeypatch):
    first = image()
    assert first.startswith(b"\x7fELF")
    assert [path.parent.name for path in cached_files()] == [mmagen.__version__]
    monkeypatch.setenv("MMAGEN_TOOL_PATH", "/no/such/folder")
    assert image() == first
    with pytest.raises(RuntimeError, match="needs ptxas"):
        image(SPEC.replace("f16", "bf16"))
    monkeypatch.setattr(_images, "_build", lambda: b"another")
    with pytest.raises(RuntimeError, match="needs ptxas"):
        image()


def test_damaged_entry_is_replaced():
    first = image()
    (path,) = cached_files()
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    assert image() == first
    assert path.read_bytes() == whole


def test_unwritable_cache_only_warns(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MMAGEN_CACHE_DIR", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="cannot cache"):
        assert image().startswith(b"\x7fELF")


def test_two_processes_at_once(tmp_path):
    """Each writes the entry again and again, and must always read all of it."""
    script = """
import sys, pathlib
from mmagen import _images
path, image = pathlib.Path(sys.argv[1]), bytes(range(256)) * 1000
print(flush=True)
sys.stdin.read()
for _ in range(200):
    _images._write(path, image)
    assert _images._read(path) == image
"""
    command = [sys.executable, "-c", script, tmp_path / "cache" / "entry"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        for each in one, two:
            each.stdout.readline()
        for each in one, two:
            each.stdin.close()
    assert (one.returncode, two.returncode) == (0, 0)
    assert len(cached_files()) == 1
