"""A kernel that a student registers."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.ports.launch import Launch
from gpulab.ports.port import Options, Port
from gpulab.ports.rendering import DIALECTS, KernelSource, render
from gpulab.runtime.array import Shape

_RESERVED = {"backend", *DIALECTS["cuda"]}


class CustomPort(Port):
    """Source in one or more dialects, and a function that gives its launch."""

    def __init__(
        self,
        name: str,
        source: str | Mapping[str, str],
        launch: Callable[..., Launch],
        defaults: Options,
    ) -> None:
        sources = source if isinstance(source, Mapping) else dict.fromkeys(DIALECTS, source)
        if not sources or not sources.keys() <= DIALECTS.keys():
            raise ArgumentError(
                f"{name}: the keys of source must be among {list(DIALECTS)}, not {list(sources)}."
            )
        if not all(isinstance(text, str) for text in sources.values()):
            raise ArgumentTypeError(f"{name}: source must be text, or a dict of text by dialect.")
        if not callable(launch):
            raise ArgumentTypeError(
                f"{name}: launch must be a function from the inputs' shapes to a ports.Launch, "
                f"not {launch!r}."
            )
        if taken := sorted(_RESERVED & defaults.keys()):
            raise ArgumentError(f"{name}: gpulab uses the name {taken[0]!r}. Rename that option.")
        self.name = name
        self.defaults = defaults
        # Some editors start a file with a byte-order mark.
        self._sources = {dialect: text.removeprefix("\ufeff") for dialect, text in sources.items()}
        self._launch = launch

    def check_target(self, target: str, options: Options) -> None:
        if target not in self._sources:
            raise ArgumentError(
                f"{self.name} has source for {', '.join(self._sources)}, but none for {target!r}. "
                "Add a dialect with ports.register, or run WGSL with gl.Kernel."
            )

    def program(self, dialect: str, options: Options) -> KernelSource:
        return render(self.name, self._sources[dialect], dialect, options)

    def launch(self, shapes: Sequence[Shape], options: Options) -> Launch:
        signature = inspect.signature(self._launch)
        takes_all = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        named: dict[str, Any] = {
            name: value
            for name, value in options.items()
            if takes_all or name in signature.parameters
        }
        try:
            signature.bind(*shapes, **named)
        except TypeError as error:
            raise ArgumentTypeError(
                f"{self.name}: launch{signature} cannot take the shapes of {len(shapes)} input(s) "
                f"and the options {list(named)}: {error}."
            ) from None
        launch = self._launch(*shapes, **named)
        if not isinstance(launch, Launch):
            raise ArgumentTypeError(
                f"{self.name}: launch must return a ports.Launch(block, grid), not {launch!r}."
            )
        return launch
