"""Tuning results, kept in the user's cache: one small JSON file for each key.

A file is replaced whole, so processes that write at once cannot mix their results, and a
damaged one costs only its own retuning.
"""

import hashlib
import json
import os
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

from gpulab.files import write_whole
from gpulab.paths import cache_dir
from gpulab.runtime.device import Device

FORMAT_VERSION = 1


def lookup(device: Device, key: str) -> dict[str, Any] | None:
    """The configuration stored under `key` for this adapter and driver."""
    return _read(_path(device, key))


def store(device: Device, key: str, config: dict[str, Any]) -> None:
    """Keep a configuration, which must be JSON. If the cache cannot be written, warn."""
    path = _path(device, key)
    record = {"version": FORMAT_VERSION, "device": device.name, "key": key, "config": config}
    try:
        write_whole(path, json.dumps(record), parents=True)
    except OSError as error:
        warnings.warn(f"The tuning result was not saved: {error}", stacklevel=2)
    _read.cache_clear()


def _path(device: Device, key: str) -> Path:
    return _path_under(os.environ.get("GPULAB_CACHE_DIR"), device, key)


@lru_cache(maxsize=1024)
def _path_under(setting: str | None, device: Device, key: str) -> Path:
    """Cached, since every matmul asks. `setting` is here only to be part of that cache's key."""
    limit = device.limits["max-compute-workgroup-storage-size"]
    identity = f"{device.name}\n{device.backend}\n{device.driver}\n{limit}\n{key}"
    return cache_dir() / "tuning" / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"


@lru_cache(maxsize=1024)
def _read(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
        return dict(record["config"]) if record["version"] == FORMAT_VERSION else None
    except (OSError, ValueError, LookupError, TypeError):
        return None
