"""Starts ipykernel for `gpulab lab` and Binder, so that a lesson can be resumed at any cell.

This is a script, and not a module of the package, so that gpulab is not imported until a cell
needs it. The user's own IPython configuration applies as usual.
"""

import os
import sys
from collections.abc import Callable
from typing import Any


def prepare(shell: Any) -> None:
    """Stand in for `%load_ext gpulab`, until a cell needs the real thing."""
    from IPython.core.magic import no_var_expand

    def load() -> None:
        import gpulab

        gpulab.load_ipython_extension(shell)

    def add_magic(kind: str, name: str, run: Callable[..., Any]) -> None:
        def first_use(*text: str) -> Any:
            load()  # This replaces the magic.
            return run(name, *text)

        if not shell.find_magic(name, kind):  # The user's configuration may have loaded gpulab.
            shell.register_magic_function(no_var_expand(first_use), kind, name)

    def before_cell(info: Any) -> None:
        # In older copies of the first lesson, this is all that the cell says.
        if info.raw_cell.strip() == "gl.course.progress()" and "gl" not in shell.user_ns:
            shell.ex("import gpulab as gl")

    def after_cell(result: Any) -> None:
        is_loaded = hasattr(shell, "gpulab_explainer")
        if isinstance(getattr(result, "error_in_exec", None), NameError) and not is_loaded:
            from gpulab.course.resuming import explain_name_error

            explain_name_error(shell, result)

    add_magic("cell", "exercise", shell.run_cell_magic)
    add_magic("cell", "wgsl", shell.run_cell_magic)
    add_magic("line", "exercise", shell.run_line_magic)
    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)


if __name__ == "__main__":
    sys.path = [path for path in sys.path if path != os.path.dirname(__file__)]

    from ipykernel.kernelapp import IPKernelApp

    app = IPKernelApp.instance()
    app.initialize()
    prepare(app.shell)
    app.start()
