"""Keeps the import paths that earlier releases offered. Nothing in the library uses them.

Students' copies of the lessons still say `from gpulab.lab import tile_pictures`. Python asks this
finder for such a module once it has found no file, and gets one whose names live elsewhere.
"""

import pkgutil
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each old module, with the module that now holds its names. Both are under `gpulab.`.
_MOVED = {
    "benchmarks.sweeps": "lessons.sweeps",
    "benchmarks.sweeps.dialects": "lessons.sweeps.dialects",
    "lab.dialects": "lessons.dialects",
    "lab.gpt2_files": "lessons.gpt2_files",
    "lab.graph": "lessons.graph",
    "lab.grid_pictures": "lessons.grid_pictures",
    "lab.model_pictures": "lessons.model_pictures",
    "lab.prompt": "lessons.prompt",
    "lab.tile_pictures": "lessons.tile_pictures",
    "lab.training": "lessons.training",
}


class OldPaths:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_ours = name.startswith("gpulab.") and name.removeprefix("gpulab.") in _MOVED
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary module will do."""

    def exec_module(self, module: ModuleType) -> None:
        home = pkgutil.resolve_name(f"gpulab.{_MOVED[module.__name__.removeprefix('gpulab.')]}")
        vars(module).update({k: v for k, v in vars(home).items() if not k.startswith("_")})
