"""Fetch lavapipe from conda-forge into a folder: `python lavapipe_fetch.py FOLDER`.

`lavapipe.py` runs this as a process of its own, so that the download can be stopped at any moment
and its event loop and threads stay out of a notebook's kernel.
"""

import asyncio
import json
import os
import re
import shutil
import struct
import sys
from pathlib import Path

import filelock
import rattler

PACKAGES = ["mesa-lavapipe >=26.2,<27", "libvulkan-loader"]
INDEX_TIMEOUT_SECONDS = 120
LIBRARY_NAME = re.compile(rb"lib([\w+-]+\.so[.\d]*)(?=\0)")

# From the ELF format: a section's type, and two ways to bind a symbol.
SHT_DYNSYM, STB_WEAK, STB_GNU_UNIQUE = 11, 2, 10


def install(folder: Path) -> None:
    """Make `folder`, unless another process gets there first. It appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = folder.with_name(folder.name + ".partial")
    with filelock.FileLock(folder.with_name(folder.name + ".lock")):
        if folder.exists():
            return
        shutil.rmtree(scratch, ignore_errors=True)  # Left by a download that was killed.
        try:
            asyncio.run(download(scratch / "prefix", scratch))
            assemble(scratch / "prefix" / "lib", scratch / "ready")
            (scratch / "ready").rename(folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


async def download(prefix: Path, scratch: Path) -> None:
    """Install the packages into `prefix`, keeping every other file in `scratch`."""
    solving = rattler.solve(
        [os.environ.get("GPULAB_CONDA_CHANNEL") or "conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    try:
        records = await asyncio.wait_for(solving, INDEX_TIMEOUT_SECONDS)
    except TimeoutError:
        raise TimeoutError(f"no answer in {INDEX_TIMEOUT_SECONDS} seconds") from None
    await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=False)


def assemble(libraries: Path, folder: Path) -> None:
    """Lay out the Vulkan loader, the driver, and the manifest that leads from one to the other."""
    manifests = folder / "vulkan" / "icd.d"
    manifests.mkdir(parents=True)
    shutil.copyfile(libraries / "libvulkan.so.1", folder / "libvulkan.so.1")
    copy_as_private(libraries / "libvulkan_lvp.so", folder)
    driver = {"library_path": "../../ownvulkan_lvp.so", "api_version": "1.4.0"}
    manifest = {"file_format_version": "1.0.0", "ICD": driver}
    (manifests / "gpulab_lavapipe.json").write_text(json.dumps(manifest))


def copy_as_private(library: Path, folder: Path) -> None:
    """Copy a library and those it needs into `folder`, with `libNAME` renamed to `ownNAME`.

    A process loads only one library of each name. Without new names the driver would be handed
    whichever libstdc++ or libxcb NumPy or OpenGL had loaded first, and those are often too old.
    The new names are as long as the old, so nothing in the file moves.
    """
    copy = folder / library.name.replace("lib", "own", 1)
    if copy.exists():
        return
    image = bytearray(library.read_bytes())
    needed = []
    for match in list(LIBRARY_NAME.finditer(image)):
        other = library.with_name(match[0].decode())
        if other.exists():
            image[match.start() : match.start() + 3] = b"own"
            needed.append(other)
    unshare_symbols(image)
    copy.write_bytes(image)
    for other in needed:
        copy_as_private(other, folder)


def unshare_symbols(image: bytearray) -> None:
    """Turn the process-wide ("unique") symbols of a 64-bit ELF library into ordinary weak ones.

    Two copies of libstdc++ would otherwise share half of their locale tables, and misread numbers.
    """
    first_header, header_size, sections = struct.unpack_from("<Q10xHH", image, 0x28)
    for header in range(first_header, first_header + sections * header_size, header_size):
        kind, start, size, symbol_size = struct.unpack_from("<4xI16xQQ16xQ", image, header)
        if kind == SHT_DYNSYM:
            # The fifth byte of a symbol holds its binding above its type.
            for info in range(start + 4, start + size, symbol_size):
                if image[info] >> 4 == STB_GNU_UNIQUE:
                    image[info] = STB_WEAK << 4 | image[info] & 0xF


if __name__ == "__main__":
    try:
        install(Path(sys.argv[1]))
    except Exception as error:  # rattler's exceptions share no base class.
        sys.exit(str(error))
