"""The optional features of WebGPU, and lending one to the simulator on a device that lacks it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gpulab.wgsl.declarations import enabled
from gpulab.wgsl.usage import uses_subgroups

# Those that a kernel's source can ask for, each with its name in a sentence.
OPTIONAL_FEATURES = {"subgroup": "subgroups", "shader-f16": "float16"}
WHAT_NEEDS = {
    "subgroup": "A kernel with subgroup operations",
    "shader-f16": "A kernel with `enable f16`",
}

lent_features: ContextVar[frozenset[str]] = ContextVar("lent_features", default=frozenset())


@contextmanager
def lending(features: Iterable[str]) -> Iterator[None]:
    """Allow tensors and kernels that need these features. Such a kernel can only be simulated."""
    before = lent_features.set(frozenset(features))
    try:
        yield
    finally:
        lent_features.reset(before)


def spell_features(features: Iterable[str]) -> str:
    """Such as "subgroups and float16"."""
    return " and ".join(OPTIONAL_FEATURES[feature] for feature in features)


def features_used(code: str) -> set[str]:
    """The optional features that some WGSL, which has no comments, cannot compile without."""
    uses = {"shader-f16": "f16" in enabled(code), "subgroup": uses_subgroups(code)}
    return {feature for feature, is_used in uses.items() if is_used}
