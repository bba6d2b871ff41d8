"""If GPULAB_SHADER_FOLDER is set, the op tests leave their shaders there, for ci/test_dawn.py."""

import hashlib
import os
from pathlib import Path

import pytest

import gpulab as gl

_saved = set()


def variants(kernel):
    """The kernel's source, and what a device with other features would be given in its place."""
    kernels = [kernel]
    if "subgroups" in kernel.config:
        kernels.append(kernel.with_config(subgroups=not kernel.config["subgroups"]))
    if kernel.config.get("scalar") == "f32":
        kernels += [each.with_config(scalar="f16") for each in kernels]
    return [each.source for each in kernels]


@pytest.fixture(autouse=True)
def save_shaders(monkeypatch):
    if not (folder := os.environ.get("GPULAB_SHADER_FOLDER")):
        return
    compile_kernel = gl.Kernel.compile

    def compile_and_save(kernel, *device):
        program = compile_kernel(kernel, *device)
        if kernel.source not in _saved:
            _saved.add(kernel.source)
            for source in variants(kernel):
                digest = hashlib.sha256(source.encode()).hexdigest()[:12]
                name = f"{kernel.name.replace('/', '.')}.{digest}.wgsl"
                Path(folder, name).write_text(source, encoding="utf-8")
        return program

    monkeypatch.setattr(gl.Kernel, "compile", compile_and_save)
