"""Finding a published model's files, and reading its tokenizer."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from gpulab.errors import ArgumentError, ArgumentTypeError, MissingExtraError
from gpulab.extras import how_to_install
from gpulab.files import read_text

FILES = ("config.json", "tokenizer.json", "model.safetensors")


def import_extra(module: str) -> Any:
    """A module of the `gpt2` extra, or an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError:
        advice = how_to_install("gpt2")
        problem = f"This lesson needs {module}, which is not installed."
        raise MissingExtraError(f"{problem} {advice}") from None


def find_files(caller: str, source: str | Path) -> list[Path]:
    """The paths of `FILES`, in a folder or by a name on Hugging Face, which is downloaded once."""
    import_extra("tokenizers")  # Better to hear that it is missing before a long download.
    if not isinstance(source, str | os.PathLike):
        raise ArgumentTypeError(f"{caller} takes a model's name or a folder, not {source!r}.")
    folder, wanted = Path(os.path.expanduser(source)), ", ".join(FILES)
    if folder.is_dir():
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise ArgumentError(f"{folder} has no {missing[0]}. It must hold {wanted}.")
        return [folder / name for name in FILES]
    if not isinstance(source, str) or source.startswith(("/", ".", "~")) or folder.exists():
        raise ArgumentError(f"{folder} is not a folder. Name the one that holds {wanted}.")
    hub = import_extra("huggingface_hub")
    try:
        return [Path(hub.hf_hub_download(source, name)) for name in FILES]
    except Exception as error:  # The hub's errors have no common base class.
        raise ArgumentError(
            f"{source!r} is not a folder here, and could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and your connection. Or fetch {wanted} "
            "on another machine, put them in a folder, and pass that folder instead."
        ) from error


def read_tokenizer(path: Path) -> Any:
    """An object with `encode` and `decode`."""
    tokenizers, text = import_extra("tokenizers"), read_text(path)
    try:
        tokenizer = tokenizers.Tokenizer.from_str(text)
        # From version 1.0, only a compiled one can encode.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # tokenizers raises a bare Exception.
        raise ArgumentError(f"{path} is not a tokenizer: {error}.") from None
