"""Compiled kernels: from the cache on disk, or else from the mmagen command.

Compiling in a child process keeps LLVM, and its signal handlers, out of this one.
"""

import functools
import hashlib
import os
import subprocess
import tempfile
import warnings
from pathlib import Path

from mmagen import _library

_DIGEST_BYTES = hashlib.sha256().digest_size


def image_for(spec: str, target: str, kind: str) -> bytes:
    key = hashlib.sha256(_build() + spec.encode()).hexdigest()[:32]
    path = _cache_folder() / _library.VERSION / f"{key}-{target}-{kind}"
    image = _read(path)
    if image is None:
        image = _compile(spec, target, kind)
        try:
            _write(path, image)
        except OSError as error:
            warnings.warn(f"mmagen cannot cache: {error}; set MMAGEN_CACHE_DIR", stacklevel=1)
    return image


@functools.cache
def _build() -> bytes:
    """Kernels must be those of the library's launcher, even between builds of one version."""
    return hashlib.sha256(_library.PATH.read_bytes()).digest()


def _cache_folder() -> Path:
    if folder := os.environ.get("MMAGEN_CACHE_DIR"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "mmagen"


def _read(path: Path) -> bytes | None:
    """The driver trusts an image, so a damaged one counts as missing."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, image = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    return image if hashlib.sha256(image).digest() == digest else None


def _write(path: Path, image: bytes) -> None:
    """Another process finds the whole file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.write_bytes(hashlib.sha256(image).digest() + image)
        draft.replace(path)


def _command() -> Path:
    """pip puts it in a bin/ above the package, in a venv and with --user, --prefix or --target."""
    for folder in Path(__file__).parents:
        if (folder / "bin" / "mmagen").is_file():
            return folder / "bin" / "mmagen"
    raise RuntimeError("the mmagen command is missing from this installation; reinstall mmagen")


def _compile(spec: str, target: str, kind: str) -> bytes:
    command = [str(_command()), "--spec", "-", "--target", target, "--emit", kind]
    finished = subprocess.run(command, input=spec.encode(), capture_output=True, check=False)
    messages = finished.stderr.decode(errors="replace").strip()
    if finished.returncode != 0:
        raise _library.error_for(
            finished.returncode, messages or f"{command[0]} ended with {finished.returncode}"
        )
    for line in messages.splitlines():
        if line.startswith("mmagen: warning: "):
            warnings.warn(line.replace("warning: ", "", 1), stacklevel=1)
    return finished.stdout
