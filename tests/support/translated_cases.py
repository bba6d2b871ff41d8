"""Launches to translate: every solution, every shipped shader, and programs that try the language.

Each case is a function that launches kernels. `launches` catches them, with their buffers before
and after, so that another backend can repeat each one.
"""

# ruff: noqa: E501  (The programs are dense on purpose.)

import json
import re
import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path

import checker_cases
import numpy as np
from checker_kit import kernel

import gpulab as gl
from gpulab import course
from gpulab.paths import NOTEBOOKS, SHADERS
from gpulab.ports.api import OPENERS
from gpulab.ports.translated import Prepared
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept, issue
from gpulab.runtime.transfer import download, snapshot
from gpulab.wgsl.template import variables

CHECKED = runpy.run_path(str(Path(__file__).parents[1] / "checker" / "test_language.py"))
# Buffers whose places are handed out by an atomic counter, to whichever thread comes first.
IN_ANY_ORDER = {"found", "queue"}
# Exercises in which a tie may go either way, so their own judge says whether a result is right.
SEVERAL_RIGHT = {"radix_select", "quantise_rows"}


def launches(case, simulated=False):
    """Each launch that `case` makes, with copies of its buffers, and what it left in them."""
    caught = []

    def catch(dispatch):
        before = replace(dispatch, arrays={n: snapshot(x) for n, x in dispatch.arrays.items()})
        gl.check(lambda: issue(dispatch)) if simulated else issue(dispatch)
        caught.append((before, {n: download(dispatch.arrays[n]) for n in dispatch.program.outputs}))

    intercept(case, catch, Dispatch)
    assert caught
    return caught


def run_on(backend, dispatch):
    prepared = Prepared(OPENERS[backend](), dispatch)
    prepared.step()
    return {name: prepared.download(name) for name in prepared.arrays}


def assert_agree(got, want, case=""):
    if case in SEVERAL_RIGHT:
        exercise = course.find(case)
        assert exercise.objection(budgeted_case(exercise), got) is None
        return
    for name, expected in want.items():
        if name in IN_ANY_ORDER:
            np.testing.assert_array_equal(np.sort(got[name]), np.sort(expected), name)
        elif expected.dtype.kind == "f":
            tolerance = 1e-2 if expected.dtype == np.float16 else 1e-3
            np.testing.assert_allclose(got[name], expected, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], expected, name)


def budgeted_case(exercise):
    return next(case for case in exercise.cases() if case.has_budget)


def solve(exercise):
    case = budgeted_case(exercise)
    arrays = {name: np.zeros_like(x) for name, x in case.expected.items()} | case.inputs
    return exercise.kernel()(**{name: gl.tensor(x) for name, x in arrays.items()}, **case.uniforms)


SETTINGS = {
    **{"workgroup_size": 64, "width": 16, "height": 8, "tile": 16, "block": 32, "padding": 1},
    **{"items": 4, "halo": 2, "barrier": True, "size": 3, "steps": 2, "stride": 4, "chains": 2},
}
SIZES = {"n": 300, "rows": 21, "cols": 37, "length": 37, "channels": 3, "records": 50}
NUMBERS = {"steps": 3, "turns": 3, "keep": 0.5, "gain": 1.5, "factor": 0.75, "term": 0.25}


def launch_file(path):
    settings = {name: SETTINGS.get(name, 4) for name in variables(path.read_text("utf-8"))}
    return launch_anyhow(gl.Kernel.from_file(path, **settings))


def cells():
    """Each `%%wgsl` cell of the lessons, with its settings."""
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        for cell in json.loads(path.read_text("utf-8"))["cells"]:
            magic, _, text = "".join(cell["source"]).partition("\n")
            if magic.startswith("%%wgsl"):
                _, name, *settings = magic.split()
                yield f"{path.stem}/{name}", (text, eval(f"dict({', '.join(settings)})"))


def launch_cell(text, settings):
    """Some lessons' kernels race on purpose. Those are mended, or else given a single thread."""
    launch = gl.Kernel(text, **settings | {"mended": True} if "mended" in settings else settings)
    for groups in (2, 1):
        if gl.check(partial(launch_anyhow, launch, groups)).ok:
            return launch_anyhow(launch, groups)
    alone = re.sub(r"@workgroup_size\(.*\)", "@workgroup_size(1)", text)
    return launch_anyhow(gl.Kernel(alone, **settings), groups=1)


def launch_anyhow(launch, groups=2):
    """On buffers that are roomier than any of these sizes needs."""
    interface, rng = launch.compile().interface, np.random.default_rng(0)
    arrays = [rng.uniform(0, 2, 2**14).astype(buffer.dtypes[0]) for buffer in interface.buffers]
    fields = {name: (SIZES | NUMBERS).get(name, 5) for name in interface.field_names}
    grid = (groups, groups) if interface.workgroup_size[1] > 1 else groups
    return launch(*map(gl.tensor, arrays), **fields, workgroups=grid)


def program(body, declarations="", dtype="u32", outputs=1, size=24):
    """In `body`, `x` has random numbers, after a few awkward ones if they are integers."""

    def run():
        rng = np.random.default_rng(0)
        x = rng.uniform(0.1, 0.9, 8 * size).astype(np.float32)
        if dtype == "u32":
            x = rng.integers(0, 2**32, 8 * size, dtype=np.uint32)
            x[:9] = [0, 1, 2**31, 2**32 - 1, 2**31 - 1, 32, 0, 2**31, 0]
        y = gl.zeros(outputs * 2 * size, dtype=x.dtype)
        return kernel(body, declarations, size, (dtype, dtype))(gl.tensor(x), y, workgroups=2)

    return run


def expressions(listed, setup, dtype="u32", declarations="", size=24):
    """Element `n * 2 * size + i` of a mismatch belongs to expression number n."""
    texts = listed.split(";")
    stores = [f"y[{n * 2 * size}u + i] = {dtype}({text});" for n, text in enumerate(texts)]
    return program("\n".join([setup, *stores]), declarations, dtype, len(texts), size)


def checkers_expressions(test, setup, dtype):
    return expressions(";".join(CHECKED[test].pytestmark[0].args[1]), CHECKED[setup], dtype)


class SignedProgram(CHECKED["RandomProgram"]):
    """Adds what C would get wrong: any divisor, signed overflow, and calls that have effects."""

    def expression(self, depth=2):
        if depth == 0 or self.rng.random() < 0.6:
            return super().expression(depth)
        left, right = self.expression(depth - 1), self.expression(depth - 1)
        return self.pick(
            f"({left} {self.pick(*'/%')} ({right} % 3))",
            f"u32(i32({left}) {self.pick(*'+-*/%')} i32({right}))",
            f"u32(-i32({left}) << {right})",
            f"(tick({left}) - ticks)",
            f"tick({left} ^ tick({right}))",
            f"(vec2({left}, ticks) / vec2({right}, 3)).yx[a % 2]",
        )


def generated(seed):
    state = "var a = x[i]; var b = x[i + 1]; var v = vec3(a, 1, b); var list = array(a, b, i, g);"
    digest = (
        "a + 3 * b + dot(v, vec3(5, 7, 11)) + list[0] + 13 * list[1] + list[2] - list[3] + ticks"
    )
    main = SignedProgram(seed).block(2, f"y[i] += {digest}; return;")
    tick = (
        "var<private> ticks = 1u; fn tick(n: u32) -> u32 { ticks = ticks * 3 + n; return ticks; }"
    )
    return program(f"{state} {main} y[i] += {digest};", tick)


def layouts():
    launch = gl.Kernel(
        """enable f16;
        struct Item { position: vec3f, mass: f32, turn: mat3x3f, @size(20) tag: f32, last: vec3f }
        struct Items { count: f32, @align(32) pair: array<vec3f, 2>, items: array<Item> }
        struct Params { scale: f32, shift: vec3f, small: f16, rows: array<vec4f, 2> }
        struct Ids { @builtin(local_invocation_id) local: vec3u, @builtin(num_workgroups) n: vec3u }
        @id(7) override gain: f32; override depth = 1u; override twice = 2 * gain;
        @group(0) @binding(0) var<storage> a: Items;
        @group(0) @binding(1) var<storage, read_write> b: array<Item>;
        @group(0) @binding(2) var<storage, read_write> c: array<vec3f>;
        @group(0) @binding(3) var<storage, read_write> d: array<vec3h>;
        @group(0) @binding(4) var<uniform> p: Params;
        var<workgroup> seen: array<f32, depth * 6>;
        fn from_end(i: u32) -> Item { return a.items[arrayLength(&a.items) - 1 - i]; }
        @compute @workgroup_size(1) fn other() { b[0].mass = 1; }
        @compute @workgroup_size(2, 3, depth)
        fn main(ids: Ids, @builtin(global_invocation_id) id: vec3u) {
            let i = id.x + 2 * ids.n.x * (id.y + 3 * ids.n.y * id.z);
            var item = from_end(i);
            item.position += item.turn * p.shift * p.scale + vec3f(ids.local) + a.pair[i % 2];
            item.position[i % 3] = seen[i % 12] + p.rows[i % 2].z;
            item.turn[1] *= twice + a.count;
            if i % 2 == 0 { item = Item(item.last, 2, item.turn, item.position.y, item.position); }
            b[i] = item;
            c[i] = item.position.zxy; c[i] *= 2; c[i].y += 1;
            d[i] = vec3h(item.last) * p.small;
        }""",
        entry_point="main",
        gain=1.5,
        depth=2,
    )
    a, b, c = (gl.randn(n, seed=n) for n in (16 + 28 * 96, 28 * 96, 4 * 96))
    fields = {"scale": 2.0, "shift": (1, 2, 3), "small": 0.5, "rows": np.arange(8).reshape(2, 4)}
    return launch(a, b, c, gl.ones(4 * 96, dtype="float16"), **fields, workgroups=(2, 2, 2))


SUBGROUPS = """subgroupAdd(v); subgroupMul(v % 2 + 1); subgroupMin(v); subgroupMax(f32(v));
subgroupAnd(v | 64); subgroupOr(v); subgroupXor(vec2(1, v)).y; subgroupInclusiveAdd(v);
subgroupExclusiveAdd(i32(v)); subgroupExclusiveMul(v % 2 + 1); subgroupAll(v < 990); subgroupAny(v < 9);
subgroupBroadcastFirst(v); subgroupBallot(v % 2 == 0).x; select(0, subgroupAdd(v), v > 500)"""
SHUFFLES = """; subgroupShuffle(v, (t + 1) % 8); subgroupShuffleXor(v, 3u); subgroupBroadcast(v, 2u);
select(0, subgroupShuffleDown(v, 2u), t % 8 < 6); select(0, subgroupShuffleUp(v, 1u), t % 8 > 0);
quadSwapX(v); quadSwapY(v); quadSwapDiagonal(v); quadBroadcast(v, 1u)"""

SOLUTIONS = {
    each.name: partial(solve, each) for each in course.exercises() if not each.missing_features
}
FILES = {
    f"{folder}/{path.stem}": partial(launch_file, path)
    for folder in ("lessons", "roofline")
    for path in sorted((SHADERS / folder).glob("*.wgsl"))
}
CELLS = {name: partial(launch_cell, *cell) for name, cell in cells()}
LIBRARY = {name: checker_cases.CASES[name] for name in checker_cases.runnable()}
# These are compared with the simulator, since adapters stray from WGSL in such corners.
LANGUAGE = {
    **{name: program(*text) for name, text in CHECKED["PROGRAMS"].items()},
    "integers": checkers_expressions("test_integer_expressions", "INTEGERS", "u32"),
    "floats": checkers_expressions("test_float_expressions", "FLOATS", "f32"),
    "layouts": layouts,
    "subgroups": expressions(SUBGROUPS + SHUFFLES, "let v = x[i] % 1000;", size=64),
    "subgroups, the last one short": expressions(SUBGROUPS, "let v = x[i] % 1000;", size=40),
    "what C leaves undefined": expressions(
        """a / b; a % b; p / q; p % q; p + 1 > p; p * 2 / 2; -p < 0; abs(p) < 0; a << b; p << b; p >> b;
        i32(f32(p) * 4); u32(f32(p) * 4); (vec2(p, q) / q).x; (vec2(a, b) >> vec2(b)).x; unset[i % 3]""",
        "let a = x[i]; let b = x[i + 1]; let p = i32(a); let q = i32(b); var unset: array<u32, 3>;",
    ),
    "constants": expressions(
        """N / 2 * f32(i); 7 / 2 * f32(i); (1.0 - 0.9999999) * 1e9; BIG / 1000000 + i; 1.0 / N * 640;
        W[i % 3] * 8; UP.y + f32(i); min(N, i); i << N / 16; ROOT; local[1]; M[1].x; NEGATIVE - -NEGATIVE + 9""",
        "const K = 2; var local: array<u32, K * 2>; local[1] = i;",
        declarations="""const N = 64; const BIG = 4000000000; const W = array(0.25, 0.5, 1);
        const UP = vec3(0, 1, 0); const ROOT = u32(sqrt(f32(N))); const M = mat2x2(1, 2, 3, 4);
        const NEGATIVE = -3;""",
    ),
    "halves": expressions(
        """h + 1; (v * v).x; f16(2048) + h; list[1] + list[2]; max(h, 0.5); dot(v, v); -h; h % 0.25;
        h < 0.5; exp(v).y; (mat2x2h(v, v) * v).x; v[i % 2]; i32(h * 9)""",
        "let h = f16(x[i]); let v = vec2h(h, 1.5h); var list: array<f16, 3>; list[1] = h; list[1] *= 3;",
        "f32",
    ),
    "names that C has": program(
        """let int = i; var float = Pair(int, 2); let half = exit(float.long); let local = divide(half, 0u);
        let threadIdx = t; let barrier = 3u; let kernel = x[i] / barrier; let fmaxf = max(f32(i), 2.0);
        let N = 5u; { let N = N + 1; let x = N; y[i] = x + first(i); } let uint = 1u; let device = 2u;
        let Pair = Pair(1, 2); let value = 7u; let M_PI = 3u; // A backslash ends this comment: \\
        y[i] += local + threadIdx + kernel + u32(fmaxf) + N + uint + device + Pair.N + value + M_PI + w;""",
        """struct Pair { long: u32, N: u32 } const N = 9u; const w = vec4(1u).w;
        fn exit(double: u32) -> u32 { return double + N; } fn divide(a: u32, b: u32) -> u32 { return a / b; }
        fn first(x: u32) -> u32 { return x + y0(); } fn y0() -> u32 { return x[0]; }""",
    ),
    "order of evaluation": program(
        """var a = i; var list = array(1u, 2u, 3u);
        y[i] = a + bump(&a) * a; y[i] += pair(bump(&a), bump(&a)); a += bump(&a);
        list[bump(&a) % 3] = bump(&a); list[bump(&a) % 3] /= a % 2; y[i] += touch(i);
        y[i] += select(bump(&a), bump(&a), a % 2 == 0);
        if a % 2 == 0 && bump(&a) > a { a++; } else if bump(&a) + a > 70 { a += 5; } else { a += 9; }
        for (var k = 0u; k + a < bump(&a) + 2; k += bump(&a) - a + 1) { if k == 1 { continue; } a += 2; }
        var n = 0u;
        loop { let a = a; { let n = 9u; switch n { default { if a > 3 { continue; } } } }
            continuing { n++; break if n > 2; } }
        y[i] += a + list[0] + 3 * list[1] + 5 * list[2] + n;""",
        """fn bump(p: ptr<function, u32>) -> u32 { *p += 1; return *p; }
        fn pair(a: u32, b: u32) -> u32 { return 100 * a + b; }
        fn touch(i: u32) -> u32 { y[i] = 0; return 1; }""",
    ),
    "returns before and after a barrier": program(
        """if g == x[5] { return; } s[t] = x[i]; workgroupBarrier();
        if t % 5 == 4 { return; } if t % 3 != 1 { y[i] = s[23 - t]; }""",
        "var<workgroup> s: array<u32, 24>;",
    ),
    "signed numbers from unsigned ones": expressions(
        "i32(a) - 2; 3 - i32(a); i32(a) * i32(b) / 7; (i32(a) + N) % 5; max(i32(a), 0) * i32(b) < 0; i32(a) - -N",
        "let a = x[i]; let b = x[i + 1];",
        declarations="const N = -3;",
    ),
    "compare and exchange": program(
        """loop { let old = atomicLoad(&total);
            if atomicCompareExchangeWeak(&total, old, old + t).exchanged { break; } }
        workgroupBarrier(); y[i] = atomicLoad(&total);""",
        "var<workgroup> total: atomic<u32>;",
    ),
    **{f"generated {seed}": generated(seed) for seed in range(12)},
}
SHIPPED = SOLUTIONS | FILES | CELLS | LIBRARY
