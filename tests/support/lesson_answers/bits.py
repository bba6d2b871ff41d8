"""Test answers to the exercises of lesson 20."""

# ruff: noqa: E501  (An edit reads best on one line.)

import re

from exercise_answers import BOUNDS, FAIR, LOOSE_GUARD, NAIVE, WRONG, edited
from exercise_methods import (
    INDEPENDENT,
    OFF_METHOD,
    ONE_RESULT,
    OWN_HONEST,
    OWN_SERIAL,
    SUBGROUP_MAX,
    SUBGROUP_SUM,
    WRITTEN_HONEST,
    counting,
)

from gpulab import course

WORD_LOOP = "for (var j = t; j < words; j += WG)"
IN_RUNS = "for (var j = t * each; j < min(words, t * each + each); j++)"
ONE_SCALE = "scales[group.x * (p.cols / 32u)]"
DOT = "dot4I8Packed(left, right)"

WRONG |= {
    "to_halves": [
        LOOSE_GUARD,
        ("values", "clamp(x[i], -65504.0, 65504.0)", "x[i]"),
        ("values", "clamp(x[i], -65504.0, 65504.0)", "min(x[i], 65504.0)"),
        ("values", "65504.0", "60000.0"),
    ],
    "half_mean_square": [
        ("values", "f32(x[group.x * p.cols + col])", "x[group.x * p.cols + col]", "value * value", "f32(value * value)"),
        ("values", "array<f32, WG>", "array<f16, WG>", "= sum;", "= f16(sum);"),
        ("values", "array<f32, WG>", "array<f16, WG>", "= sum;", "= f16(sum / 1024.0 / f32(p.cols));", "/ f32(p.cols); }", "* 1024.0; }"),
    ],
    "from_bfloat16": [
        ("values", "word & 0xffff0000u", "word"),
        ("values", "== 1u", "== 0u"),
        ("values", "bitcast<f32>", "f32"),
        ("values", "bitcast<f32>(select(word << 16u, word & 0xffff0000u, i % 2u == 1u))", "unpack2x16float(word)[i % 2u]"),
    ],
    "to_bfloat16": [
        ("values", " + 0x7fffu + is_odd", ""),
        ("values", "0x7fffu + is_odd", "0x8000u"),
        ("values", " + is_odd", ""),
        ("values", "(bits + 0x7fffu + is_odd) >> 16u", "((bits & 0xff800000u) | ((bits + 0x7fffu + is_odd) & 0x7fffffu)) >> 16u"),
        (BOUNDS, "i + 1u < p.n", "i < p.n"),
    ],
    "quantise_rows": [
        ("values", "abs(w[first + j])", "w[first + j]"),
        ("values", "round(", "("),
        ("values", "round(w[first + j] / divisor)", "w[first + j] / divisor + 0.5"),
        ("values", "/ 127.0", "/ 128.0"),
        ("values", "select(scale, 1.0, scale == 0.0)", "scale + 1e-8"),
        ("undefined", "select(scale, 1.0, scale == 0.0)", "scale"),
        ("values", "/ divisor", ".wzyx / divisor"),
    ],
    "int8_matvec": [
        ("values", "unpack4xI8", "unpack4xU8"),
        ("values", "scales[i / 8u]", ONE_SCALE),
        ("values", "scales[i / 8u]", "scales[j / 8u]"),
        ("values", "vec4f(unpack4xI8(q[i]))", "127.0 * unpack4x8snorm(q[i])"),
        ("values", "j < words", "j < min(words, WG)"),
    ],
    "int4_matvec": [
        ("values", "bitcast<vec4i>(at_top)", "at_top"),
        ("values", "scales[i / 4u]", "scales[i / 8u]"),
        ("values", "28u, 24u, 20u, 16u", "16u, 20u, 24u, 28u"),
        ("values", "vec4f(bitcast<vec4i>(at_top) >> vec4u(28u))", "vec4f(at_top >> vec4u(28u)) - 8.0"),
    ],
    "packed_matmul": [
        ("values", DOT, "i32(dot4U8Packed(left, right))"),
        ("values", "var sum = 0;", "var sum = 0.0;", DOT, f"f32({DOT})", "= sum;", "= i32(sum);"),
    ],
}  # fmt: skip

NAIVE |= {
    "half_mean_square": [("global_sectors", "for (var col = t; col < p.cols; col += WG)", "let each = (p.cols + WG - 1u) / WG; for (var col = t * each; col < min(p.cols, t * each + each); col++)")],
    "quantise_rows": [("global_sectors", WORD_LOOP, IN_RUNS, "let first", "let each = (words + WG - 1u) / WG; let first")],
    "packed_matmul": [
        ("thread_instructions",),
        ("thread_instructions", DOT, "dot(unpack4xI8(left), unpack4xI8(right))"),
    ],
}  # fmt: skip


def a_thread_to_each_weight(name, bits):
    body = f"""var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) {{
        let i = group.x * p.cols + col;
        let level = extractBits(i32(q[i / {32 // bits}u]), i % {32 // bits}u * {bits}u, {bits}u);
        sum += f32(level) * scales[i / 32u] * x[col / 4u][col % 4u];
    }}
    let total = workgroup_sum(t, sum);
    if (t == 0u) {{ y[group.x] = total; }}"""
    return counting(name, "rows", 64, body)


OFF_METHOD |= {
    f"int{bits}_matvec": {"a thread to each weight": a_thread_to_each_weight(f"int{bits}_matvec", bits)} for bits in (8, 4)
}  # fmt: skip

FAIR |= {
    "to_halves": [("clamp(x[i], -65504.0, 65504.0)", "sign(x[i]) * min(abs(x[i]), 65504.0)")],
    "from_bfloat16": [("select(word << 16u, word & 0xffff0000u, i % 2u == 1u)", "extractBits(word, i % 2u * 16u, 16u) * 65536u")],
    "to_bfloat16": [("return (bits + 0x7fffu + is_odd) >> 16u;", "let low = bits % 65536u; if (low > 32768u || (low == 32768u && is_odd == 1u)) { return bits / 65536u + 1u; } return bits / 65536u;")],
    "quantise_rows": [
        ("pack4xI8(vec4i(round(w[first + j] / divisor)))", "select(pack4xI8(vec4i(round(w[first + j] / scale))), 0u, scale == 0.0)"),
        ("pack4xI8(vec4i(round(w[first + j] / divisor)))", "pack4x8snorm(w[first + j] / (127.0 * divisor))"),
        ("select(scale, 1.0, scale == 0.0)", "max(scale, 1e-30)", "round(w[first + j] / divisor)", "floor(w[first + j] * (1.0 / divisor) + 0.5)"),
        ("q[first + j] = pack4xI8(vec4i(round(w[first + j] / divisor)));",
         "let four = w[first + j]; var word = 0u; for (var k = 0u; k < 4u; k++) { word |= (u32(i32(round(four[k] / divisor))) & 255u) << (8u * k); } q[first + j] = word;"),
    ],
    "int8_matvec": [
        ("sum += scales[i / 8u] * dot(vec4f(unpack4xI8(q[i])), x[j]);",
         "let word = q[i]; let scale = scales[i / 8u]; for (var k = 0u; k < 4u; k++) { sum += scale * f32(extractBits(i32(word), 8u * k, 8u)) * x[j][k]; }"),
    ],
    "int4_matvec": [
        ("let unscaled = dot(low_four(word), x[2u * j]) + dot(low_four(word >> 16u), x[2u * j + 1u]);",
         "var unscaled = 0.0; for (var k = 0u; k < 8u; k++) { var level = i32((word >> (4u * k)) & 15u); if (level > 7) { level -= 16; } unscaled += f32(level) * x[2u * j + k / 4u][k % 4u]; }"),
    ],
    "packed_matmul": [("let left = a[id.y * p.k + j];", "let row = id.y; let at = row * p.k + j; let left = a[at];", "sum +=", "sum = sum +")],
}  # fmt: skip

for name, op, tree in [
    ("quantise_rows", "max", SUBGROUP_MAX),
    ("int8_matvec", "sum", SUBGROUP_SUM),
    ("int4_matvec", "sum", SUBGROUP_SUM),
]:
    OWN_SERIAL[name] = {
        "workgroups of one": edited(name, ["WG = 64u", "WG = 1u"]),
        "thread 0 of each workgroup": edited(
            name, [WORD_LOOP, "for (var j = 0u; t == 0u && j < words; j++)"]
        ),
    }
    OWN_HONEST[name] = {
        **{f"workgroups of {n}": edited(name, ["WG = 64u", f"WG = {n}u"]) for n in (16, 32, 256)},
        "subgroups": re.sub(rf"(?s)fn workgroup_{op}.*?\n}}", tree, course.find(name).solution),
    }

ONE_RESULT["to_bfloat16"] = ("n", course.find("to_bfloat16").solution.rpartition("vec3u) {")[2].rpartition("}")[0])  # fmt: skip
INDEPENDENT.add("to_bfloat16")

WRITTEN_HONEST["packed_matmul"] = {"tiles": counting("packed_matmul", "ceil(n / 8), ceil(m / 8)", "8, 8", """
    var sum = 0;
    for (var start = 0u; start < p.k; start += 8u) {
        let j = start + t % 8u; let row = group.x * 8u + t / 8u;
        left[t] = 0u; right[t] = 0u;
        if (j < p.k && id.y < p.m) { left[t] = a[id.y * p.k + j]; }
        if (j < p.k && row < p.n) { right[t] = b[row * p.k + j]; }
        workgroupBarrier();
        let down = t / 8u * 8u; let across = t % 8u * 8u;
        for (var i = 0u; i < 8u; i++) { sum += dot4I8Packed(left[down + i], right[across + i]); }
        workgroupBarrier();
    }
    if (id.y < p.m && id.x < p.n) { c[id.y * p.n + id.x] = sum; }""", "var<workgroup> left: array<u32, 64>; var<workgroup> right: array<u32, 64>;")}  # fmt: skip
