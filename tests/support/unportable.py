"""Kernels that wgpu accepts, with what a browser says to each, and seeded mutants of right ones."""

# ruff: noqa: E501  (A case reads best on one line.)

import random
import re

from gpulab.wgsl.declarations import strip_comments

KERNEL = """enable subgroups;
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;
var<workgroup> flag: u32;
var<workgroup> count: atomic<u32>;
fn sync_if(go: bool) { if (go) { workgroupBarrier(); } }
fn twice(n: u32) -> u32 { return 2 * n; }
fn put(to: ptr<function, u32>, n: u32) { *to = n; }
fn move_to(to: ptr<function, u32>, source: ptr<function, u32>) { *to = *source; }
@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    BODY
}
"""
MIXING, UNIFORMITY, CONSTANT, INVALID = "operator-mixing", "uniformity", "constant", "invalid"

# A body, the kind of its warning, and words from it.
REFUSED = [
    ("_ = t & 1u | 2u;", MIXING, "`(t & 1u) | 2u`"),
    ("_ = 1u << t + 1u;", MIXING, "`1u << (t + 1u)`"),
    ("_ = t * 2u >> 1u;", MIXING, "`(t * 2u) >> 1u`"),
    ("_ = t << 1u << 2u;", MIXING, "`(t << 1u) << 2u`"),
    ("_ = t < 1u == true;", MIXING, "`(t < 1u) == true`"),
    ("_ = t > 1 && t < 4 || t == 7;", MIXING, "`(t > 1 && t < 4) || t == 7`"),
    ("if (t > 2) { return; } workgroupBarrier();", UNIFORMITY, "line 14 depends on `t`"),
    ("if (t > 2) { return; } _ = subgroupAdd(t);", UNIFORMITY, "`subgroupAdd`"),
    ("if (y[0] > 0) { workgroupBarrier(); }", UNIFORMITY, "depends on `y`"),
    ("if (flag > 0) { storageBarrier(); }", UNIFORMITY, "`workgroupUniformLoad`"),
    ("sync_if(twice(t) < 99);", UNIFORMITY, "line 8 depends on `t`"),
    ("sync_if(atomicLoad(&count) > 0);", UNIFORMITY, "`atomicLoad`"),
    ("var n = 0u; put(&n, t); sync_if(n > 0);", UNIFORMITY, "`t`"),
    ("var n = 0u; if (t == 0) { n = 1; } sync_if(n > 0);", UNIFORMITY, "`t`"),
    ("var a = 0u; var b = 0u; while (a < 4) { workgroupBarrier(); a += b; b = t; }", UNIFORMITY, "`t`"),
    ("for (var k = 0u; k < 4; k++) { workgroupBarrier(); if (k == t) { continue; } }", UNIFORMITY, "`t`"),
    ("for (var k = t; k < 4; k++) { if (k == p.n) { return; } } workgroupBarrier();", UNIFORMITY, "`t`"),
    ("_ = t > 0 && subgroupAny(true);", UNIFORMITY, "`subgroupAny`"),
    ("_ = subgroupShuffleDown(1.0, t);", UNIFORMITY, "the same argument"),
    ("y[0] = bitcast<f32>(0xff800000u);", CONSTANT, "infinite"),
    ("y[0] = -3.4028235e38;", CONSTANT, "`-3.4028234e38`"),
    ("const none = 4u - 4u; _ = t % none;", CONSTANT, "`none`, which is zero"),
    ("y[0] = clamp(x[0], 1.0, 0.0);", CONSTANT, "`clamp(value, low, high)`"),
    ("y[0] = smoothstep(1.0, 1.0, x[0]);", CONSTANT, "`step`"),
    ("_ = extractBits(t, 30u, 5u);", CONSTANT, "bit 32"),
    ("_ = subgroupShuffle(1.0, 200u);", CONSTANT, "lane 200"),
    ("loop { y[0] = 1; }", INVALID, "`break`"),
    ("_ = true < false;", INVALID, "`<`"),
    ("var n = 0u; move_to(&n, &n);", INVALID, "two pointers to `n`"),
]  # fmt: skip
ACCEPTED = [
    "_ = (t & 1u) | 2u; _ = t & 1u & 3u; _ = t << 1u < 3u + t * 2u || t > 1 || t > 2;",
    "sync_if(x[0] > 0 && group.x < p.n && arrayLength(&y) > 1);",
    "sync_if(workgroupUniformLoad(&flag) > 0);",
    "if (t == 0) { y[0] = 1; } workgroupBarrier();",
    "_ = twice(t); sync_if(twice(p.n) > 2);",
    "var n = t; n = 1; sync_if(n > 0);",
    "var n = t; put(&n, 1); sync_if(n > 0);",
    "for (var k = t; k < 4; k++) { if (k == 2) { break; } } workgroupBarrier();",
    "switch t { case 0u { break; } default { y[0] = 1; } } workgroupBarrier();",
    "let bits = 0xff800000u; y[0] = bitcast<f32>(bits); y[1] = -3.4028234e38;",
    "y[0] = x[0] / 0.0; _ = 0u - 1u;",
    "return; y[0] = 1;",
]

_BARRIER = "workgroupBarrier();"
_NUMBERS = ["0", "0u", "-3.4028235e38", "3.4e38", "bitcast<f32>(0x7f800000u)", "32u"]
# Each is a pattern, and what may take its place. Few other edits get past wgpu and not Dawn.
_EDITS = [
    (r";(?=\n {4})", [f"; {_BARRIER}", "; storageBarrier();", "; _ = subgroupAdd(1u);"]),
    (r"(?<=\) \{)", [_BARRIER, "return;", "continue;", "break;"]),
    (r"(?<= )([-+*/%]|<<|>>)(?= )", ["&", "|", "^", "<<", ">>", "+", "*", "%"]),
    (r"&&|\|\|", ["&&", "||", "&", "|", "=="]),
    (r"(?<= )\(([^()]*)\)(?! \{)", [r"\1"]),
    (r"(?<![\w.])\d+(\.\d+|u)", _NUMBERS),
    (r"\bp\.\w+|\bgroup\.x|\bWG\b", ["t", "id.x", "local.x", "u32(y[0])", "u32(x[0])"]),
    (r"workgroupUniformLoad\(&(.*?)\)", [r"\1"]),
]


def mutants(sources, count, seed):
    """Sources with one or two edits. Some do not compile at all."""
    rng = random.Random(seed)
    for _ in range(count):
        code = strip_comments(rng.choice(sources))
        for pattern, replacements in rng.sample(_EDITS, rng.choice([1, 2])):
            if places := list(re.finditer(pattern, code)):
                place = rng.choice(places)
                new = place.expand(rng.choice(replacements))
                code = code[: place.start()] + new + code[place.end() :]
        needs_enable = "subgroup" in code and "enable subgroups" not in code
        yield "enable subgroups; " * (needs_enable and rng.random() < 0.7) + code


LOOPS = """struct P { n: u32, k: u32 }
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<uniform> p: P;
@group(0) @binding(2) var<uniform> size: u32;
var<workgroup> s: array<f32, 64>;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {
    var a = 0.0;
    BODY
    y[t] = a;
}"""
_SHARE = "s[t] = a; workgroupBarrier(); a += s[63u - t]; workgroupBarrier();"


def _gather(limit, start="t"):
    return f"for (var i = {start}; i < {limit}; i += 64u) {{ a += y[i]; }}"


def _rounds(limit, first=""):
    return f"for (var b = 0u; b < {limit}; b++) {{ {first} {_SHARE} }}"


# Right bodies for LOOPS, and whether FXC refuses each. tests/ci/windows asks FXC itself.
FXC_REFUSES = {
    "one after the other": (_gather("p.k") + _rounds("p.k"), True),
    "one inside the other": (_rounds("p.k", _gather("p.k")), True),
    "no struct": (_gather("size") + _rounds("size"), True),
    "an if": (_gather("p.k") + f"if (p.k > 3u) {{ {_SHARE} }}", True),
    "copied too late": (_gather("p.k") + "let k = p.k;" + _rounds("k"), True),
    "copied for the wrong loop": ("let k = p.k;" + _gather("k") + _rounds("p.k"), True),
    "copied in time": ("let k = p.k;" + _gather("p.k") + _rounds("k"), False),
    "copied for both": ("let k = p.k;" + _gather("k") + _rounds("k"), False),
    "copied for both, nested": ("let k = p.k;" + _rounds("k", _gather("k")), False),
    "the barriers first": (_rounds("p.k") + _gather("p.k"), False),
    "another member": (_gather("p.n") + _rounds("p.k"), False),
    "a computed limit": (_gather("p.k * p.n") + _rounds("p.k"), False),
    "all threads alike": (_gather("p.k", "0u") + _rounds("p.k"), False),
}
