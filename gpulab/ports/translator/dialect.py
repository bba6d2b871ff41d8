"""The table of what differs between the dialects. shaders/ports/dialects.toml explains each row."""

import functools
import tomllib
from dataclasses import dataclass

from gpulab.wgsl.template import shipped


@dataclass(frozen=True)
class Dialect:
    """One column of the table."""

    title: str
    header: str
    kernel: str
    function: str
    struct: str
    aligned: str
    table: str
    shared: str
    uniform: str
    most_uniform_bytes: int
    binding: str
    cast: str
    bitcast: dict[str, str]
    compound: str
    vector: str
    component: str
    math: str
    native_functions: list[str]
    has_vectors: bool
    compares_vectors: bool
    has_overloads: bool
    has_half_operators: bool
    masks_shifts: bool
    spaces: dict[str, str]
    scalars: dict[str, str]
    vectors: dict[str, str]
    own_vectors: dict[str, str]
    half: dict[str, str]
    vec3: dict[str, str]
    inputs: dict[str, str]
    barriers: dict[str, str]
    integers: dict[str, str]
    atomics: dict[str, str]
    subgroups: dict[str, str]
    helpers: dict[str, str]
    keywords: str


@functools.cache
def dialect_named(name: str) -> Dialect:
    return Dialect(**tomllib.loads(shipped("ports/dialects.toml"))[name]["translation"])
