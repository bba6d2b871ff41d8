"""The simulator computes what the adapter computes, or where adapters stray, what WGSL says."""

import numpy as np
import pytest
from checker_kit import check, kernel, needs

import gpulab as gl

THREADS = 48  # In two workgroups, each short of a warp.


def assert_matches_adapter(body, declarations="", dtype="u32", outputs=1, tolerance=1e-4):
    rng = np.random.default_rng(0)
    if dtype == "u32":
        data = rng.integers(0, 2**32, 4 * THREADS, dtype=np.uint32)
        data[:7] = [0, 1, 2**31, 2**32 - 1, 2**31 - 1, 32, 0]
    else:
        data = rng.uniform(0.1, 0.9, 4 * THREADS).astype(np.float32)
    launch = kernel(body, declarations, THREADS // 2, (dtype, dtype))

    def run():
        return launch(gl.tensor(data), gl.zeros(outputs * THREADS, dtype=data.dtype), workgroups=2)

    report, want = gl.check(run), run().numpy()
    assert report.ok, report
    assert want.any()
    got = report.result.numpy()
    if dtype == "u32":
        np.testing.assert_array_equal(got, want)
    else:
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_expressions_match(expressions, setup, dtype, **options):
    """Element `n * THREADS + i` of a mismatch belongs to expression number n."""
    stores = [f"y[{n * THREADS}u + i] = {dtype}({text});" for n, text in enumerate(expressions)]
    assert_matches_adapter("\n".join([setup, *stores]), "", dtype, len(expressions), **options)


INTEGERS = """let a = x[i]; let b = x[i + 1]; let c = x[i + 2] % 40u;
let p = i32(a); let q = i32(b); let v = vec4(a, b, c, i); let w = vec4i(v);"""


@pytest.mark.parametrize(
    "expressions",
    [
        "a + b; a - b; a * b; a / (c + 1); a % (c + 1); p + q; p - q; p * q; -p; p / i32(c + 2)",
        "a << c; a >> c; p >> c; p << c; ~a; a & b; a | b; a ^ b; 1u << c; (v << v).y",
        "a < b; p < q; p >= q; a == c; a != 0; !(a > b); a > 5 && c < 9; a > b || p > q",
        "(a > b) & (p > q); (a > b) | (c > 9); all(v > vec4(3)); any(w < vec4(0)); any(a > b)",
        "a + b * c - a / 3 % 5; (a + b) * c; a - b - c; a / 7 / 3; p - -q",
        "abs(p); min(p, q); max(a, b); clamp(p, -9, 1000); sign(p); dot(v, v); dot(w.xy, w.zw)",
        "countOneBits(a); countOneBits(p); countLeadingZeros(a); countLeadingZeros(p)",
        "countTrailingZeros(a); countTrailingZeros(p); reverseBits(a); reverseBits(p)",
        "firstLeadingBit(a); firstLeadingBit(p); firstTrailingBit(a); firstTrailingBit(w).y",
        "extractBits(a, c, i); extractBits(p, c, i)",
        "insertBits(a, b, c, i); insertBits(p, q, i, c)",
        "pack4xU8(v); pack4xI8(w); pack4xU8Clamp(v); pack4xI8Clamp(w); unpack4xU8(a).z",
        "unpack4xI8(a).w; dot4U8Packed(a, b); dot4I8Packed(a, b)",
        "select(a, b, a > b); select(v, v.wzyx, v > v.yxwz).z; select(1, 2, c > 9); v[i % 4]",
        "bitcast<u32>(p); bitcast<vec2i>(v.xy).y; bool(c); vec3(v.xy, 7).z; vec4u(5)[c % 4]",
        "0xFF; 0x1Fu; 0xf; 4000000000 / 3; (1 << 20) + 7 / 2; -7 / 2 + 10; 0x1p4; 1e2f; 2.5e1",
        "(1 << (31 - i % 2)) >> 31; select(1, 2147483647, i > 0) + 1 < 0",
        "array(1, 2, 3)[i % 3]; array(a, b, 3)[i % 3]; array(array(1, 2), array(3, 4u))[1][i % 2]",
    ],
)
def test_integer_expressions(expressions):
    assert_expressions_match(expressions.split(";"), INTEGERS, "u32")


FLOATS = """let a = x[i]; let b = x[i + 1]; let c = 9 * x[i + 2] - 4; let d = x[i + 3];
let u = vec3(a, b, c); let v = vec3(d, c, a); let m = mat3x3(u, v, vec3(1, b, 2));
let r = mat2x3f(a, b, c, d, 1, 2);"""


@pytest.mark.parametrize(
    "expressions",
    [
        "a + b; a - c; a * 2; 1 / b; c % b; -c; i32(c); u32(9 * a); f32(a > b); .5 * a + 1.",
        "sin(c); cos(c); tan(a); asin(a); acos(a); atan(c); atan2(c, a); degrees(a); radians(c)",
        "sinh(c); cosh(c); tanh(c); asinh(c); acosh(1 + a); atanh(a); sqrt(4); inverseSqrt(a)",
        "exp(c); exp2(c); log(a); log2(a); pow(a, c); pow(2, c); ldexp(a, i32(c)); fma(a, b, c)",
        "floor(c); ceil(c); round(c); round(f32(i) / 2); trunc(c); fract(c); sign(c); abs(c)",
        "frexp(c).fract; frexp(c).exp; modf(c).fract; modf(u).whole.z; saturate(c); step(a, b)",
        "mix(a, c, b); mix(u, v, b).y; smoothstep(-1, 2, c); clamp(c, 0, 1); min(u, v).x",
        "dot(u, v); cross(u, v).x; cross(u, v).z; length(u); length(c); distance(u, v)",
        "normalize(u).y; reflect(u, v).z; refract(u, normalize(v), a).x; faceForward(u, v, -u).x",
        "(m * u).y; (u * m).z; (m * m)[1].z; (m * r)[1][2]; (u * r).y; (r * u.xy).z; (2 * m)[0].x",
        "transpose(r)[2].y; determinant(m); (m + m - m * a)[i % 3][1]; mat2x2f()[0].x + u.rgb.b",
        "unpack4x8unorm(pack4x8unorm(vec4(u, d))).z; unpack4x8snorm(pack4x8snorm(vec4(-u, d))).x",
        "unpack2x16unorm(pack2x16unorm(u.xy)).y; unpack2x16snorm(pack2x16snorm(-u.xy)).x",
        "unpack2x16float(pack2x16float(u.xy)).y; quantizeToF16(a); bitcast<u32>(c) >> 20",
    ],
)
def test_float_expressions(expressions):
    assert_expressions_match(expressions.split(";"), FLOATS, "f32", tolerance=1e-3)


def test_half_precision():
    needs("shader-f16")
    setup = "let h = f16(x[i]); let v = vec2h(h, 1.5h); var big: array<f16, 3>; big[1] = h * 3;"
    cases = ["h + 1", "(v * v).x", "f16(2048) + h", "big[1] + big[2]", "max(h, 0.5)", "dot(v, v)"]
    assert_expressions_match(cases, setup, "f32", tolerance=2e-3)


PROGRAMS = {
    "every loop": (
        """var s = 0u;
        for (var k = 0u; k < i; k++) { if k % 3 == 0 { continue; } if k > 20 { break; } s += k; }
        var n = i; while n > 1 { n /= 2; s = s * 3 + n; }
        loop { let step = 2u; if n == 5 { continue; } s ^= n;
            continuing { n += step; break if n > i; } }
        for (;;) { n--; if n < 2 { break; } }
        for (var k = 0; k < 3; k++) { let k = 7u; s += k; }
        y[i] = s + n;""",
        "",
    ),
    "switch": (
        """for (var k = 0u; k < 4; k++) {
            switch (i + k) % 7 {
                case 0, 1: { y[i] += 1; }
                default { y[i] += 10; if k == 1 { break; } y[i] += 100; }
                case TWO { continue; }
                case 3u { if i > 30 { return; } switch k { case 1, default { y[i] *= 2; } } }
            }
            y[i] += 1000;
        }""",
        "const TWO = 2;",
    ),
    "returns": (
        "if i == 3 { return; } y[i] = first(x[i], i) + grade(i); _ = grade(0);",
        """fn first(bits: u32, start: u32) -> u32 {
            for (var k = start; k < 32; k++) {
                loop { if (bits >> k) % 2 == 1 { return k; } break; }
            }
            return 99;
        }
        fn grade(n: u32) -> u32 {
            if n < 5 { return 1; } else if n < 9 { return 2; } else { return 3; }
        }""",
    ),
    "short circuits": (
        """if (i % 2 == 0 && bump()) || (i % 3 == 0 && !bump()) || bump() { calls += 10; }
        y[i] = calls;""",
        "var<private> calls = 1u; fn bump() -> bool { calls *= 2; return calls > 2; }",
    ),
    "pointers": (
        """var a = i; var b = 7u; swap(&a, &b); var list: array<u32, 4>; fill(&list, b);
        let p = &list[i % 4]; *p += a; let all = &list;
        var v = vec2(1u, 2u); let q = &v; (*q).y = 9;
        y[i] = (*all)[0] + all[1] * list[2] + list[3] + q.y + arrayLength(&x);""",
        """fn swap(a: ptr<function, u32>, b: ptr<function, u32>) { let t = *a; *a = *b; *b = t; }
        fn fill(to: ptr<function, array<u32, 4>>, n: u32) {
            for (var k = 0; k < 4; k++) { (*to)[k] = n; }
        }""",
    ),
    "structs and arrays are copied": (
        """var a = Outer(array(make(i), make(2)), true); var b = a; b.parts[i % 2].v.y = 50;
        if i % 3 == 0 { a = b; } let c = a.parts; var none = Outer();
        y[i] = c[i % 2].v.y + b.parts[1].n + u32(a.flag) + none.parts[0].v.z + TABLE[i % 3].n;""",
        """alias Pair = array<Inner, N>; const N = 1 + 1; const_assert N == 2;
        struct Outer { parts: Pair, flag: bool, } struct Inner { n: u32, v: vec3<u32> }
        const TABLE = array(Inner(4, vec3(1)), Inner(), Inner(6, vec3u()));
        fn make(n: u32) -> Inner {
            if n > 9 { return Inner(); }
            return Inner(n, vec3(n, 1, 2));
        }""",
    ),
    "components": (
        """var v = vec4(x[i]); v.x = 1; v[i % 4] += 5; if i > 9 { v.w++; } v *= 3;
        y[i] = dot(v, v.wzyx);""",
        "",
    ),
    "workgroup memory": (
        """tile[t / 6][t % 6] = Cell(vec2(x[i], t)); if t == 5 { chosen = x[i] % 4; }
        let n = workgroupUniformLoad(&chosen);
        y[i] = tile[n][t % 6].pair.x + tile[t % 4][5].pair.y;""",
        """struct Cell { @align(16) @size(32) pair: vec2u }
        var<workgroup> tile: array<array<Cell, 6>, 4>; var<workgroup> chosen: u32;""",
    ),
    "atomics": (
        """if t < 8 { atomicStore(&cells[t], 0xF0F0u); } workgroupBarrier();
        atomicAdd(&cells[0], x[i]); atomicSub(&cells[1], x[i]); atomicMax(&cells[2], x[i]);
        atomicMin(&cells[3], x[i] + 9); atomicAnd(&cells[4], ~(1u << t)); atomicOr(&cells[5], t);
        atomicXor(&cells[6], x[i]); if t == 2 { y[i] = atomicExchange(&cells[7], 4u); }
        workgroupBarrier(); y[i] += atomicLoad(&cells[t % 8]);""",
        "var<workgroup> cells: array<atomic<u32>, 8>;",
    ),
    "brackets, comments and names": (
        """var a: array<vec2<u32>,(8>>2)>=array<vec2<u32>,2>(); /* a < b /* nested */ > c */
        let größe = i; let less = (i < 3) || (i > 40); var s = 64u; s >>= 1; a[1].x = s >> 2;
        let min = max(1u, select(0u, 2u, i<s && s>i)); // @printer is an ordinary comment
        ;; { let i = 5u; s += i; } y[i] = größe + u32(less) + a[1].x + s + min + step(2);""",
        "@must_use fn step(n: u32,) -> u32 { return n; }",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    assert_matches_adapter(*PROGRAMS[name])


@pytest.mark.parametrize(
    ("expression", "want"),
    [
        ("(-7 + zero) % 3", -1),
        ("(7 + zero) % -3", 1),
        ("(-7 + zero) / 2", -3),
        ("9 / zero", 9),
        ("9 % zero", 0),
        ("9u / u32(zero)", 9),
        ("1u << u32(33 + zero)", 2),
        ("i32(-2147483648) / (zero - 1)", -(2**31)),
        ("i32(3e10 + f32(zero))", 2147483520),
        ("i32(u32(-5.0 + f32(zero)))", 0),
        ("i32(u32(1e10 + f32(zero)) >> 1)", 4294967040 >> 1),
    ],
)
def test_cases_that_the_specification_settles(expression, want):
    report = check(f"let zero = i32(x[0]); y[0] = u32({expression});", size=1, dtype="u32")
    assert report.result.numpy().view(np.int32)[0] == want


def test_layout_overrides_and_every_builtin_input():
    launch = gl.Kernel(
        """diagnostic(off, derivative_uniformity);
        struct Item { position: vec3f, mass: f32, turn: mat2x2f, @size(16) tag: f32 }
        struct Items { count: f32, items: array<Item> }
        struct Params { scale: f32, shift: vec3f }
        struct Ids { @builtin(local_invocation_id) local: vec3u, @builtin(num_workgroups) n: vec3u }
        @id(7) override gain: f32; override depth = 1u;
        override twice = 2 * gain; override on = false;
        @group(0) @binding(0) var<storage> a: Items;
        @group(0) @binding(1) var<storage, read_write> b: array<Item>;
        @group(0) @binding(2) var<uniform> p: Params;
        @compute @workgroup_size(1) fn other() { b[0].mass = 1; }
        @compute @workgroup_size(2, 3, depth)
        fn main(ids: Ids, @builtin(global_invocation_id) id: vec3u) {
            let i = id.x + 2 * ids.n.x * (id.y + 3 * ids.n.y * id.z);
            var item = a.items[arrayLength(&a.items) - 1 - i];
            item.position = item.position * p.scale + p.shift + vec3f(ids.local);
            item.turn[1] *= select(gain, twice, on) + a.count;
            b[i] = item;
        }""",
        entry_point="main",
        gain=1.5,
        depth=2,
        on=True,
    )
    a = gl.randn(4 + 12 * 96, seed=0)

    def run():
        return launch(a, gl.zeros(12 * 96), scale=2.0, shift=(1, 2, 3), workgroups=(2, 2, 2))

    report = gl.check(run)
    assert report.ok, report
    np.testing.assert_allclose(report.result.numpy(), run().numpy(), rtol=1e-5, atol=1e-6)


SUBGROUP_CASES = {
    "subgroupAdd(v)": lambda v, lane: v.sum(),
    "subgroupMul(v % 2 + 1)": lambda v, lane: (v % 2 + 1).prod(),
    "subgroupMin(v)": lambda v, lane: v.min(),
    "u32(subgroupMax(-f32(v)) * -1)": lambda v, lane: v.min(),
    "subgroupAnd(v | 64)": lambda v, lane: np.bitwise_and.reduce(v | 64),
    "subgroupOr(v)": lambda v, lane: np.bitwise_or.reduce(v),
    "subgroupXor(vec2(1, v)).y": lambda v, lane: np.bitwise_xor.reduce(v),
    "subgroupInclusiveAdd(v)": lambda v, lane: v[: lane + 1].sum(),
    "subgroupExclusiveAdd(v)": lambda v, lane: v[:lane].sum(),
    "subgroupExclusiveMul(v % 2 + 1)": lambda v, lane: (v[:lane] % 2 + 1).prod(),
    "u32(subgroupAll(v < 40))": lambda v, lane: (v < 40).all(),
    "u32(subgroupAny(v == 7))": lambda v, lane: (v == 7).any(),
    "subgroupBroadcastFirst(v)": lambda v, lane: v[0],
    "countOneBits(subgroupBallot(v % 2 == 0).x)": lambda v, lane: (v % 2 == 0).sum(),
}


@pytest.mark.parametrize("size", [4, 32])
def test_subgroup_reductions_leave_out_inactive_lanes(size):
    needs("subgroup")
    stores = "".join(f"y[{n * 84} + i] = {case};" for n, case in enumerate(SUBGROUP_CASES))
    body = f"let v = x[i]; if t % 3 != 0 {{ {stores} }}"
    n = 84 * len(SUBGROUP_CASES)
    report = check(body, size=42, groups=2, n=n, dtype="u32", subgroup_size=size)
    got = report.result.numpy().reshape(-1, 84)
    for i in (i for i in range(84) if i % 42 % 3):
        mates = [j for j in range(84) if (j // 42, j % 42 // size) == (i // 42, i % 42 // size)]
        active = [j for j in mates if j % 42 % 3]
        want = [case(np.array(active), active.index(i)) for case in SUBGROUP_CASES.values()]
        assert got[:, i].tolist() == want


def test_subgroup_shuffles_match_the_adapter():
    needs("subgroup")
    launch = gl.Kernel("""
        @group(0) @binding(0) var<storage, read_write> y: array<array<u32, 12>>;
        @compute @workgroup_size(128)
        fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_size) size: u32,
                @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_id) which: u32,
                @builtin(num_subgroups) count: u32) {
            let v = t * t;
            y[t] = array(size, which * 1000 + count, subgroupShuffle(v, size - 1 - lane),
                subgroupShuffleXor(v, 3u), select(0, subgroupShuffleDown(v, 2u), lane + 2 < size),
                select(0, subgroupShuffleUp(v, 1u), lane > 0), subgroupBroadcast(v, 2u),
                quadSwapX(v), quadSwapY(v), quadSwapDiagonal(v), quadBroadcast(v, 1u),
                subgroupBallot(v % 3 == 0).x);
        }""")

    def run():
        return launch(gl.zeros((128, 12), dtype="uint32"), workgroups=1).numpy()

    want = run()
    np.testing.assert_array_equal(gl.check(run, subgroup_size=int(want[0, 0])).result, want)


def test_atomics_apply_in_invocation_order():
    body = "atomicStore(&y[i + 2], atomicAdd(&y[i % 2], i));"
    got = check(body, groups=2, n=130, dtype="atomic<u32>").result.numpy()
    assert got[2:].tolist() == [sum(range(i % 2, i, 2)) for i in range(128)]


class RandomProgram:
    """Integer arithmetic under random control flow, with every loop bounded."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.loops = 0

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def expression(self, depth=2):
        if depth == 0:
            return self.pick("a", "b", "i", "v.x", "v[b % 3]", "list[a % 4]", "x[b % 99]", "g")
        left, right = self.expression(depth - 1), self.expression(self.rng.integers(depth))
        return self.pick(
            f"({left} {self.pick(*'+-*&|^', '<<', '>>')} {right})",
            f"({left} {self.pick(*'/%')} ({right} | 1))",  # OpenGL strays from WGSL on zero.
            f"({left} {self.pick(*'+*^')} {self.rng.integers(1, 99)})",
            f"{self.pick('min', 'max')}({left}, {right})",
            f"select({left}, {right}, {self.condition(0)})",
            f"u32(i32({left}) >> ({right} % 32))",
        )

    def condition(self, depth=1):
        test = f"({self.expression(depth)} % 4 {self.pick('<', '==', '!=', '>=')} 2)"
        return f"({test} {self.pick('&&', '||')} {self.condition(0)})" if depth else test

    def block(self, depth, leave, in_loop=False):
        return " ".join(self.statement(depth, leave, in_loop) for _ in range(self.pick(1, 2, 3)))

    def statement(self, depth, leave, in_loop):
        def inner(in_loop=in_loop):
            return self.block(depth - 1, leave, in_loop)

        kind = self.pick("set", "set", "jump", *["if", "for", "loop", "switch"] * (depth > 0))
        self.loops += 1
        k = f"k{self.loops}"
        if kind == "jump":
            jump = self.pick(leave, *["break;", "continue;"] * (2 * in_loop))
            return f"if {self.condition()} && {self.condition(0)} {{ {jump} }}"
        if kind == "if":
            branches = " else ".join(f"if {self.condition()} {{ {inner()} }}" for _ in range(2))
            return f"{branches} else {{ {inner()} }}"
        if kind == "for":
            return f"for (var {k} = {self.expression(1)} % 4; {k} < 4; {k}++) {{ {inner(True)} }}"
        if kind == "loop":
            end = f"continuing {{ {k}++; a += {k}; break if {k} > b % 3; }}"
            return f"var {k} = 0u; loop {{ {{ {inner(True)} }} {end} }}"
        if kind == "switch":
            cases = f"case 0, 3 {{ {inner()} }} default {{ {inner()} }} case 1 {{ {inner()} }}"
            return f"switch {self.expression(1)} % 5 {{ {cases} }}"
        target = self.pick("a", "b", "v.y", "v[a % 3]", "list[b % 4]", "y[i]")
        return f"{target} {self.pick('=', '+=', '^=')} {self.expression()};"


@pytest.mark.parametrize("seed", range(16))
def test_generated_programs(seed):
    program = RandomProgram(seed)
    state = "var a = x[i]; var b = x[i + 1]; var v = vec3(a, 1, b); var list = array(a, b, i, g);"
    digest = "a + 3 * b + dot(v, vec3(5, 7, 11)) + list[0] + 13 * list[1] + list[2] - list[3]"
    helper = program.block(2, f"return {digest};")
    main = program.block(2, f"y[i] += {digest}; return;")
    assert_matches_adapter(
        f"{state} a += helper(i, g); {main} y[i] += {digest};",
        f"fn helper(i: u32, g: u32) -> u32 {{ {state} {helper} return {digest}; }}",
    )
