"""Names that WGSL does not know, and what their author probably meant."""

import difflib

from gpulab.wgsl import builtins

FOREIGN_TYPES = {
    **dict.fromkeys(["float", "double", "float32", "float64", "f64", "real"], "f32"),
    **dict.fromkeys(["int", "long", "short", "int32", "int32_t", "int64", "i64"], "i32"),
    **dict.fromkeys(["unsigned int", "unsigned", "uint", "uint32", "uint32_t", "u64"], "u32"),
    **dict.fromkeys(["size_t", "usize"], "u32"),
    **{"half": "f16", "boolean": "bool", "dim3": "vec3u"},
    **{f"{c}{n}": f"vec{n}{c[0]}" for c in ("float", "int", "uint") for n in "234"},
}

# The name in CUDA or GLSL, then WGSL's built-in value and a short name for the parameter.
THREAD_VALUES = {
    "threadIdx": ("local_invocation_id", "local"),
    "blockIdx": ("workgroup_id", "group"),
    "gridDim": ("num_workgroups", "groups"),
    "gl_GlobalInvocationID": ("global_invocation_id", "id"),
    "gl_LocalInvocationID": ("local_invocation_id", "local"),
}
BUILTIN_VALUES = {
    **dict.fromkeys(["global_invocation_id", "local_invocation_id"], "vec3u"),
    **dict.fromkeys(["workgroup_id", "num_workgroups"], "vec3u"),
    **dict.fromkeys(["local_invocation_index", "subgroup_invocation_id"], "u32"),
    **dict.fromkeys(["subgroup_size", "subgroup_id", "num_subgroups"], "u32"),
}
FOREIGN_VALUES = {
    "True": "Write `true`.",
    "False": "Write `false`.",
    "blockDim": "It is the number in `@workgroup_size`. For CUDA's `blockIdx.x * blockDim.x + "
    "threadIdx.x`, take `@builtin(global_invocation_id) id: vec3u` and write `id.x`.",
    **dict.fromkeys(["pi", "PI", "M_PI", "π"], "Declare it: `const PI = 3.14159265;`."),
    **dict.fromkeys(
        ["inf", "INFINITY", "FLT_MAX", "Infinity"],
        "Write `3.4e38`, which is nearly the largest f32.",
    ),
    **dict.fromkeys(["None", "NULL", "null", "nullptr"], "Every value is a number or a bool."),
    **dict.fromkeys(
        ["np", "numpy", "math", "torch"],
        "WGSL has no libraries. Write out the number, as in `const PI = 3.14159265;`.",
    ),
}

_RENAMED = {
    **{"fabs": "abs", "fmax": "max", "fmin": "min", "maximum": "max", "minimum": "min"},
    **{"clip": "clamp", "rsqrt": "inverseSqrt", "ln": "log", "power": "pow", "lerp": "mix"},
    **{"arctan": "atan", "arctan2": "atan2", "arcsin": "asin", "arccos": "acos", "rint": "round"},
    **FOREIGN_TYPES,
}
_LENGTH = "A buffer's length is `arrayLength(&{0})`."
_REPHRASED = {
    **dict.fromkeys(["len", "size", "sizeof", "numel"], _LENGTH),
    **dict.fromkeys(["fmod", "mod"], "A remainder is written `a % b`."),
    **dict.fromkeys(
        ["print", "printf"], "Write the comment `// @print {0}`, and the checker shows its values."
    ),
    **dict.fromkeys(["sum", "mean"], "Add the elements up in a `for` loop."),
    **dict.fromkeys(["syncthreads", "barrier"], "Write `workgroupBarrier()`."),
    "where": "Write `select(if_false, if_true, condition)`.",
    "static_cast": "A conversion is written like a call, such as `f32({0})`.",
    "exit": "To end this thread's work, write `return;`.",
    "relu": "Write `max({0}, 0.0)`.",
    "square": "Write `{0} * {0}`.",
    "log10": "Write `log({0}) / log(10.0)`.",
    "get_global_id": "Take `@builtin(global_invocation_id) id: vec3u` and write `id.x`.",
}


def function_advice(name: str, argument: str = "", declared: tuple[str, ...] = ()) -> str:
    """What to call instead of `name`, given its first argument and the source's own functions."""
    known = [*declared, *sorted(builtins.FUNCTIONS), "f32", "i32", "u32"]
    # C spells the float version of a function like `sqrtf`, and CUDA a fast one like `__expf`.
    for plain in (name, name.strip("_"), name.strip("_").removesuffix("f")):
        if plain in _REPHRASED:
            return _REPHRASED[plain].format(argument or "x")
        if (renamed := _RENAMED.get(plain, plain)) in known or plain in _RENAMED:
            return f"Write `{renamed}({argument or '...'})`."
    if close := nearest(name, known):
        return f"Did you mean `{close}`?"
    return f"Spell out what `{name}` does with operators and loops, here or in a `fn` of your own."


def nearest(name: str, known: list[str]) -> str | None:
    """The one of `known` that `name` looks like a misspelling of."""
    by_lower = {word.lower(): word for word in reversed(known)}
    close = difflib.get_close_matches(name.lower(), by_lower, 1, 0.7)
    return by_lower[close[0]] if close else None
