"""A custom op that several test files use."""

import numpy as np

import gpulab as gl


def elementwise(expression, fields=""):
    return f"""
    struct Params {{ n: u32, {fields} }}
    @group(0) @binding(0) var<storage, read> x: array<scalar>;
    @group(0) @binding(1) var<storage, read_write> y: array<scalar>;
    @group(0) @binding(2) var<uniform> p: Params;
    @compute @workgroup_size({{{{ wg | default(64) }}}})
    fn main(@builtin(global_invocation_id) id: vec3u) {{
        if (id.x < p.n) {{ let v = x[id.x]; y[id.x] = {expression}; }}
    }}
    """


class Swish(gl.CustomOp):
    source = elementwise("v / (1.0 + exp(-p.beta * v))", "beta: f32")

    def backward(self, saved, grad):
        gate = gl.sigmoid(self.beta * saved[0])
        return grad * gate * (1 + self.beta * saved[0] * (1 - gate))

    def reference(self, x):
        return x / (1 + np.exp(-self.beta * x))
