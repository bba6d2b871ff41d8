"""Fingerprints of shaders, which tell whether a saved timing still describes them."""

import hashlib
import re
from functools import cache, lru_cache

from gpulab.paths import SHADERS
from gpulab.runtime.commands import Dispatch
from gpulab.wgsl.template import shipped

Shader = tuple[str, str]  # Its file under shaders/, or else its kernel's name; and its digest.

_INCLUDE = re.compile(r"""(?:^\s*#|\{%-?)\s*(?:include|import|from)\s+["']([^"']+)""", re.MULTILINE)


def fingerprint(launch: Dispatch) -> Shader:
    """The same on every adapter and in every configuration, because it is the template's."""
    hashed = digest(launch.source.template)
    return _shipped_files().get(hashed, launch.name), hashed


def is_outdated(shader: Shader) -> bool:
    """Whether it names a file of shaders/ that has since changed or gone."""
    name, hashed = shader
    return name.endswith(".wgsl") and hashed not in _shipped_files()


@lru_cache(maxsize=512)
def digest(template: str) -> str:
    """A hash of a template and all that it includes, whatever their line endings."""
    files = [name for name in _INCLUDE.findall(template) if (SHADERS / name).is_file()]
    lines = template.strip().splitlines() + [digest(shipped(name)) for name in files]
    return short_hash("\n".join(lines))


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@cache
def _shipped_files() -> dict[str, str]:
    names = sorted(path.relative_to(SHADERS).as_posix() for path in SHADERS.rglob("*.wgsl"))
    return {digest(shipped(name)): name for name in names}
