"""Mistakes that people bring from Python, C and CUDA, and random damage to right kernels."""

# ruff: noqa: E501  (A mistake reads best on one line.)

import random
import re

from gpulab import course
from gpulab.wgsl.declarations import strip_comments

KERNEL = """struct Params { n: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;
// TOP
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.n) { return; }
    // BODY
    y[i] += x[i];
}
"""

# A line for the body of the kernel, and what its error must say.
IN_THE_BODY = {
    "y[i] = x[i][id.y];": "`x[i * p.cols + id.y]`",
    "y[i] = x[i + 1][2];": "`x[(i + 1) * p.cols + 2]`",
    "y[i] = x[i, id.y];": "`x[i * cols + id.y]`",
    "y = (x - 32) * 5 / 9;": "`y[i] = (x[i] - 32) * 5 / 9;`",
    "y = x;": "`y[i] = x[i];`",
    "y[i] = sqrt(x);": "`y[i] = sqrt(x[i]);`",
    "let v = x;": "`let v = x[i];`",
    "return x[i] * 2.0;": "returns nothing: its results are what it stores. Write `y[i] = x[i] * 2.0;`",
    "return 0;": "`return;`",
    "if (i < n) { y[i] = 1.0; }": "`p.n`",
    "y[i] = f32(params.n);": "`p.n`",
    "y[i] = f32(Params.n);": "`p`",
    "y[i] = f32(p.rows);": "`p.n` or `p.cols`",
    "y[i] = f32(p->n);": "`p.n`",
    'y[i] = f32(p["n"]);': "`p.n`",
    "float v = 0;": "`var v: f32 = 0;`",
    "const float half = 0.5;": "`const half: f32 = 0.5;`",
    "unsigned int j = i;": "`var j: u32 = i;`",
    "float a[4];": "`var a: array<f32, 4>;`",
    "__shared__ float tile[8][9];": "`var<workgroup> tile: array<array<f32, 9>, 8>;`",
    "var v: float = 0.0;": "`f32`",
    "var a: f32[4];": "`a: array<f32, 4>`",
    "let a = [1.0, 2.0];": "`array(1.0, 2.0)`",
    "var a: array<f32, p.n>;": "must be a constant",
    "let t = threadIdx.x;": "`@builtin(local_invocation_id) local: vec3u`",
    "let t = blockIdx.x * blockDim.x + threadIdx.x;": "is `id.x`",
    "__syncthreads();": "`workgroupBarrier()`",
    "y[i] = x[i] > 0.0 ? x[i] : 0.0;": "`select(0.0, x[i], x[i] > 0.0)`",
    "y[i] = 2.0 * (i == 0 ? 1.0 : max(x[i], 0.0));": "`select(max(x[i], 0.0), 1.0, i == 0)`",
    "y[i] = x[i] if x[i] > 0.0 else 0.0;": "`select(0.0, x[i], x[i] > 0.0)`",
    "y[i] = select(i > 0, 1.0, 2.0);": "condition comes last",
    "y[i] = x[i] * i;": "`x[i] * f32(i)`",
    "y[i] = 0.5 * i;": "`0.5 * f32(i)`",
    "y[i] = i / p.n;": "`f32(i / p.n)`",
    "y[i] = x[i] * (x[i] > 0.0);": "`x[i] * f32(x[i] > 0.0)`",
    "y[i] = sqrt(i);": "`sqrt(f32(i))`",
    "y[i] = max(x[i], i);": "`max(x[i], f32(i))`",
    "y[i] = max(x[i], 0.0, 1.0);": "`max(x[i], max(0.0, 1.0))`",
    "y[i] = x[i / 2.0];": "`f32(i) / 2.0`",
    "y[i] = x[x[i]];": "`u32(x[i])`",
    "y[id] = 1.0;": "`id.x`",
    "if (id < p.n) { }": "`id.x`",
    "y[i.x] = 1.0;": "`i` alone",
    "var sum = 0; sum += x[i];": "`var sum = 0.0`",
    "var best = 0; best = x[i];": "`var best = 0.0`",
    "for (var k = 0; k < p.n; k++) { }": "`var k = 0u`",
    "let v = 1.0; v = 2.0;": "`var v`",
    "for (let k = 0u; k < 4; k++) { }": "`var k`",
    "x[i] = 1.0;": "Store results in `y`",
    "p.n = 1;": "`var copy = p.n;`",
    "v = x[i];": "`let v = x[i];`",
    "let i = 2;": "already declared",
    "let v;": "`var v: f32;`",
    "const v = x[i];": "`let v = x[i];`",
    "if (i > 0) { let v = 1.0; } y[i] = v;": "before that block",
    "y[i] = x[i] ** 2;": "`x[i] * x[i]`",
    "y[i] = 2.0 * x[i] ** 0.5;": "`pow(x[i], 0.5)`",
    "y[i] = x[i] ^ 3;": "`pow(x[i], 3)`",
    "y[i] = x[i // 2];": "To divide, write `/`",
    "let half = i // 2;": "To divide, write `/`",
    "# double it": "`// double it`",
    "# if needed": "`// if needed`",
    "y[i] = 1.0; # one": "`// one`",
    "y[i] = 1.0": "`;` at the end of this line",
    "y[i] = (x[i] + 1.0;": "Add its `)`",
    "y[i] = x[i] + 1.0);": "closes nothing",
    "if (i > 0) { y[i] = 1.0;": "never closed",
    "if (i > 0) return;": "`if (i > 0) { return; }`",
    "if (i > 0) { } else (i > 1) { }": "`else if (i > 1) {`",
    "y[i] == x[i];": "`y[i] = x[i];`",
    "x[i] * 2.0;": "not stored anywhere",
    "y[i] = 1,5;": "`y[i] = 1.5`",
    "y[i] = exp(-x[i] ** 2);": "write `x[i] * x[i]`",
    "y[i] = x[i] × 2;": "`*`",
    "y[i] = *(x + i);": "not a pointer",
    "y[idx] = 1.0;": "`let idx = id.x;`",
    "for (k = 0; k < 4; k++) { }": "`for (var k = 0u;",
    "if i > 0:": "`if i > 0 { ... }`",
    "if (i > 0) { } elif (i > 1) { }": "`else if (i > 1) { ... }`",
    "if (i > 0 and i < 4) { }": "`if (i > 0 && i < 4) { }`",
    "if (not i > 0) { }": "`if (!(i > 0)) { }`",
    "if (0 < i < 4) { }": "`0 < i && i < 4`",
    "if (i = 0) { }": "`i == 0`",
    "if (i % 2) { }": "`i % 2 != 0`",
    "if (!i) { }": "`i == 0`",
    "if (i & 1 == 0) { }": "`(i & 1) == 0`",
    "for k in range(p.n):": "`for (var k = 0u; k < p.n; k++) { ... }`",
    "for (int k = 0; k < p.n; k++) { }": "`for (var k: u32 = 0; k < p.n; k++) { }`",
    "for (var k = 0u; k < 4; ++k) { }": "`k++`",
    "for (var k = 0u, k < 4, k++) { }": "three parts",
    "do { } while (i > 0);": "`loop {",
    "continue;": "`return;`",
    "retrun;": "`return`",
    "y[i] = (float)i;": "`f32(i)`",
    "y[i] = float(i);": "`f32(i)`",
    "y[i] = np.sqrt(x[i]);": "`sqrt(...)`",
    "y[i] = fabsf(x[i]);": "`abs(x[i])`",
    "y[i] = x[i].abs();": "`abs(x[i])`",
    "y[i] = sqr(x[i]);": "`sqrt`",
    "y[i] = M_PI;": "`const PI",
    "let n = len(x);": "`arrayLength(&x)`",
    "let n = x.size;": "`arrayLength(&x)`",
    "let n = arrayLength(x);": "`arrayLength(&x)`",
    "y[i] = x[-1];": "`x[arrayLength(&x) - 1]`",
    "y[i] = x[1:];": "no slices",
    "y[i] = x(i);": "`x[i]`",
    "y[i] = 2x[i];": "`2 * x",
    "y[i] = x[i + -1];": "never negative",
    "y[i] = f32(-i);": "`-i32(i)`",
    "y[i] = 1e39;": "the largest is",
    "y[i] = 1.0F;": "`1.0`",
    "let done = True;": "`true`",
    "let a = 1, b = 2;": "`let a = ...; let b = ...;`",
    "y[0] = y[1] = 0.0;": "`y[1] = 0.0; y[0] = y[1];`",
    "var v = 0.0; v++;": "`v += 1.0;`",
    "abs(x[i]);": "`let v = abs(x[i]);`",
    "print(i);": "`// @print i`",
    'printf("%d", i);': "`// @print i`",
    "let target = 1.0;": "Choose another name",
    "let max = 1.0; y[i] = max(max, 0.0);": "Rename yours",
    "var<workgroup> tile: array<f32, 64>;": "Move it above",
}
# What to replace in the kernel, with what, and what the error must say.
ELSEWHERE = [
    ("// TOP", "#define N 64", "`const N = 64;`"),
    ("// TOP", "#include <math.h>", "Remove this line"),
    ("// TOP", "import numpy as np", "Remove this line"),
    ("// TOP", "let N = 64;", "`const N`"),
    ("// TOP", "def twice(v):", "`fn twice("),
    ("// TOP", "float twice(float v) { return 2.0 * v; }", "`fn twice("),
    ("// TOP", "fn twice(v) -> f32 { return 2.0 * v; }", "`v: f32`"),
    ("// TOP", "fn twice(v: f32) { return 2.0 * v; }", "`-> f32`"),
    ("// TOP", "fn relu(v: f32) -> f32 { if (v > 0.0) { return v; } }", "End it with `return`"),
    ("// TOP", "fn f(n: u32) -> u32 { return n * f(n - 1); }", "no recursion"),
    ("// TOP", "fn f(v: f32) { v = 1.0; }", "`var copy = v;`"),
    ("// TOP", "struct Params { n: u32 }", "declared twice"),
    ("// TOP", "y[0] = 1.0;", "between the braces of a function"),
    ("n: u32, cols", "n: u32; cols", "members end with `,`"),
    ("@binding(1)", "@binding(0)", "same @group and @binding as `x`"),
    ("@group(0) @binding(1) ", "", "needs `@group(0) @binding(n)`"),
    ("read_write> y", "write> y", "`read_write`"),
    ("read_write> y", "readwrite> y", "`read_write`"),
    ("x: array<f32>", "x: array<float>", "`f32`"),
    ("id: vec3u", "id: u32", "`id: vec3u`"),
    ("@builtin(global_invocation_id) id", "id", "`@builtin(global_invocation_id) id: vec3u`"),
    ("global_invocation_id", "global_id", "`@builtin(global_invocation_id)`"),
    ("id: vec3u)", "id: vec3u) -> f32", "Remove `-> f32`"),
    ("fn main(", "__global__ void main(", "`@compute @workgroup_size(64) fn main("),
    ("fn main(", "def main(", "`@compute @workgroup_size(64) fn main("),
    ("@compute @workgroup_size(64)\n", "", "write `@compute @workgroup_size(64)`"),
    ("@workgroup_size", "@workgroupsize", "`@workgroup_size`"),
]
MISTAKES = [("// BODY", line, advice) for line, advice in IN_THE_BODY.items()] + ELSEWHERE

_TOKEN = re.compile(r"\d[\w.]*|\w+|[-+*/%&|^<>=!]=|&&|\|\||<<|>>|->|\+\+|\S")
_STRAYS = "; , ( ) [ ] { } . : = == ** // # ? & - ! < > @ 0 -1 1.5 1u true float if let var return"


def solutions():
    return [exercise.solution for exercise in course.exercises()]


def damaged(sources, count, seed):
    """Sources with one token dropped, replaced or added, each with the line of the damage."""
    rng = random.Random(seed)
    for _ in range(count):
        code = strip_comments(rng.choice(sources))
        tokens = list(_TOKEN.finditer(code))
        token = rng.choice(tokens)
        other = rng.choice([rng.choice(tokens)[0], rng.choice(_STRAYS.split())])
        alike = [t[0] for t in tokens if t[0].isidentifier() == token[0].isidentifier()]
        new = rng.choice(["", other, f"{other} {token[0]}", rng.choice(alike), rng.choice(alike)])
        line = code.count("\n", 0, token.start()) + 1
        yield code[: token.start()] + new + code[token.end() :], line
