"""Small kernels for the estimate's tests, and the counts that it finds for them."""

import gpulab as gl
from gpulab.estimator import sampling
from gpulab.estimator.card import find_card
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept

CARD = find_card("H100")
BIG = 4096 * 4096


def launcher(body, groups, size=256, declarations="", x=None, types=("f32", "f32"), n=BIG):
    """A function that launches `body`, whose first line is line 2. `i` numbers the threads."""
    kernel = gl.Kernel(
        f"""@compute @workgroup_size({size}) fn main(in: In) {{ let t = in.t; \
let g = in.group.y * in.grid.x + in.group.x; let i = g * {size}u + t;
{body}
}}
{declarations}
struct In {{
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
}}
@group(0) @binding(0) var<storage, read> x: array<{types[0]}>;
@group(0) @binding(1) var<storage, read_write> y: array<{types[1]}>;"""
    )
    x = gl.empty(n) if x is None else x
    y = gl.empty(n, dtype="float32" if types[1] == "f32" else "uint32")
    names = [buffer.name for buffer in kernel.compile().interface.buffers]
    tensors = {name: tensor for name, tensor in {"x": x, "y": y}.items() if name in names}
    return lambda: kernel(**tensors, workgroups=groups)


def use_of(fn, **contents):
    uses = []
    intercept(fn, lambda launch: uses.append(sampling.measure(launch, contents, CARD)), Dispatch)
    return uses[0]


def total(use, kind):
    return sum(line.total[kind] for line in use.lines.values())
