"""WGSL to CUDA, OpenCL and Metal. One emitter serves all three, from shaders/ports/dialects.toml.

Read it from the outside in:

1. `module.py` writes the file, and `entry.py` the kernel function in it.
2. `statements.py` writes functions, with the `comments.py` that stood in them.
3. `expressions.py` walks expressions, and keeps WGSL's order of evaluation.
4. `operators.py`, `values.py`, `places.py`, `functions.py` and `subgroups.py` each turn pieces of
   `code.py` into larger ones. What a dialect lacks becomes a helper, in `unit.py`.
5. `types.py` spells types and `naming.py` names.
6. `constants.py`, `usage.py` and `filling.py` study the tree.
"""

from gpulab.ports.translator.entry import Parameter
from gpulab.ports.translator.module import Translation, translate

__all__ = ["Parameter", "Translation", "translate"]
