"""The `%%wgsl` cell, which defines a `Kernel`."""

import ast
import keyword
import re
import sys
from dataclasses import replace
from typing import Any

from gpulab.errors import ArgumentError, Error
from gpulab.runtime.kernel import Kernel
from gpulab.wgsl.hazards import hazards
from gpulab.wgsl.portability import portability_warnings
from gpulab.wgsl.template import below, render

__all__ = ["register"]

_MOST_WARNINGS = 5
_USAGE = "The first line is like `%%wgsl scale wg=64`: the kernel's name, then its settings."


def register(shell: Any) -> None:
    """Add `%%wgsl` to an IPython shell."""

    def wgsl(line: str, cell: str) -> None:
        """`%%wgsl scale wg=64` makes the cell's WGSL a kernel: `scale = gl.Kernel(cell, wg=64)`.

        A value is a Python expression. A word that names nothing, as in `scalar=f32`, is text.
        """
        name, config = parse_line(line, shell.user_ns)
        try:
            kernel = Kernel(as_in_editor(shell, cell), **config)
            kernel.name = name
            kernel.compile()
        except Error as error:
            if isinstance(shell.user_ns.get(name), Kernel):
                error.add_note(f"`{name}` is still the last version that compiled.")
            raise
        shell.user_ns[name] = kernel
        print_warnings(kernel)

    shell.register_magic_function(wgsl, "cell")


def as_in_editor(shell: Any, body: str) -> str:
    """The body of the running cell, placed below its `%%` line and any blank lines before that."""
    running = shell.displayhook.exec_result
    before_magic = re.match(r"\s*(?=%%)", running.info.raw_cell if running else "")
    return below(1 + (before_magic[0].count("\n") if before_magic else 0), body)


def print_warnings(kernel: Kernel) -> None:
    """Print what in the source could hang the GPU, or would fail on another compiler."""
    source = render(kernel.template, kernel.config)
    # A kernel's text also has what `scalar=` adds, which moves no line.
    source = replace(source, text=kernel.source)
    dangers = hazards(source, kernel.compile().interface)
    lines = {danger.origin for danger in dangers}
    others = [found for found in portability_warnings(source) if found.origin not in lines]
    messages = [f"Warning: {found}" for found in [*others[:_MOST_WARNINGS], *dangers]]
    if len(others) > _MOST_WARNINGS:
        messages.insert(_MOST_WARNINGS, "The rest are in `gl.check(...).warnings`.")
    if dangers:
        messages.append(
            "Launching it could hang the GPU or end Python.\nRun it under the checker first, which "
            f"is safe: gl.check(lambda: {kernel.name}(...))."
        )
    if messages:
        print(*messages, sep="\n\n", file=sys.stderr)


def parse_line(line: str, namespace: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The name and the settings in "scale wg=64 tile=(8, 8)"."""
    line = re.sub(r"""("[^"]*"|'[^']*')|#.*""", r"\1", line)  # Without its comment.
    name, *rest = line.split(maxsplit=1) or [""]
    if not name.isidentifier() or keyword.iskeyword(name):
        problem = f"{name!r} cannot be a Python name." if name else "The kernel needs a name."
        raise ArgumentError(f"%%wgsl: {problem} {_USAGE}")
    config, pending = {}, ""
    for piece in re.split(r"(?<=[\s,])(?=\w+\s*=(?!=))", "".join(rest)):
        pending += piece  # A piece may end inside brackets or quotes.
        if setting := _parse_setting(pending):
            key, value = setting
            if key in config:
                raise ArgumentError(f"%%wgsl: {key} is given twice.")
            config[key], pending = _evaluate(key, value, namespace), ""
    if pending.strip():
        raise ArgumentError(f"%%wgsl cannot read {pending.strip()!r}. {_USAGE}")
    return name, config


def _parse_setting(text: str) -> tuple[str, ast.expr] | None:
    try:
        match ast.parse(text.strip().removesuffix(",")).body:
            case [ast.Assign(targets=[ast.Name(id=key)], value=value)]:
                return key, value
    except (SyntaxError, ValueError):
        pass
    return None


def _evaluate(key: str, value: ast.expr, namespace: dict[str, Any]) -> Any:
    if isinstance(value, ast.Name) and value.id not in namespace:
        return {"true": True, "false": False}.get(value.id, value.id)
    try:
        return eval(ast.unparse(value), namespace)
    except Exception as error:
        raise ArgumentError(f"%%wgsl: the value of {key} cannot be worked out: {error}.") from None
