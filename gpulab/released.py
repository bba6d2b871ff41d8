"""Keeps the import paths that earlier releases offered. Nothing in the library uses them.

Students' copies of the lessons still say `from gpulab.lab import tile_pictures`. Python asks this
finder for such a module once it has found no file, and gets one whose names live elsewhere.
"""

import pkgutil
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_BASICS = ["welcome", "threads", "tensors", "roofline", "coalescing"]
_TILES = ["workgroup_memory", "reductions", "tiled_matmul", "fast_matmul", "convolution"]
_MODELS = ["norms", "attention", "autograd", "transformer", "gpt2"]

# Each old module, with the modules of gpulab.lessons that now hold its names. If two of them have
# a name, the later one's is meant: `threads` has a `plot_images` and a `draw_image` of its own.
_MOVED: dict[str, list[str]] = {
    "benchmarks.sweeps": [],
    "benchmarks.sweeps.basics": _BASICS,
    "benchmarks.sweeps.dialects": ["ports"],
    "benchmarks.sweeps.fusion": _MODELS,
    "benchmarks.sweeps.tiles": _TILES,
    "lab.dialects": ["ports"],
    "lab.gpt2_files": ["gpt2"],
    "lab.graph": ["autograd"],
    "lab.grid_pictures": ["shared_pictures", *_BASICS],
    "lab.model_pictures": ["shared_pictures", *_MODELS],
    "lab.prompt": ["gpt2"],
    "lab.tile_pictures": ["shared_pictures", *_TILES],
    "lab.training": ["transformer"],
}


class OldPaths:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_ours = name.startswith("gpulab.") and name.removeprefix("gpulab.") in _MOVED
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary module will do."""

    def exec_module(self, module: ModuleType) -> None:
        path, names = module.__name__.removeprefix("gpulab."), vars(module)
        for lesson in _MOVED[path]:
            home = pkgutil.resolve_name(f"gpulab.lessons.{lesson}")
            names.update({k: v for k, v in vars(home).items() if not k.startswith("_")})
        if path.startswith("benchmarks.sweeps."):
            every = pkgutil.resolve_name("gpulab.lessons.record:SWEEPS")
            names["SWEEPS"] = {name: sweep for name, sweep in every.items() if name in names}
