"""Test answers to the backward passes of matmul, softmax and attention."""

# ruff: noqa: E501  (An edit reads best on one line.)
# fmt: off

from exercise_answers import (
    BOUNDS,
    FAIR,
    NAIVE,
    ROW_LOOP,
    SHORT_ROWS_ONLY,
    UNSET,
    WRONG,
    edited,
)
from exercise_methods import (
    OFF_METHOD,
    ONE_RESULT,
    OWN_HONEST,
    OWN_SERIAL,
    OWN_SMALL,
    strided,
    with_main,
)

PRODUCT, SPLIT = "matmul_backward", "split_weight_gradient"
QUERIES, KEYS = "attention_backward_q", "attention_backward_kv"


def both_gradients(grid, size, loop):
    """Each entry point deals out its `total` results with `loop`. `grid` may use `COUNT`."""
    stages = {
        "for_a": ("m * k", "p.m * p.k", "for (var j = 0u; j < p.n; j++) { sum += dc[at / p.k * p.n + j] * b[at % p.k * p.n + j]; } da[at] = sum;"),
        "for_b": ("k * n", "p.k * p.n", "for (var i = 0u; i < p.m; i++) { sum += a[i * p.k + at / p.n] * dc[i * p.n + at % p.n]; } db[at] = sum;"),
    }
    return with_main(PRODUCT, "\n".join(f"""// @workgroups {grid.replace("COUNT", count)}
@compute @workgroup_size({size})
fn {name}(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {{
    let total = {total}; {loop} {{ var sum = 0.0; {body} }}
}}""" for name, (count, total, body) in stages.items()))


def stride(size):
    return f"for (var at = id.x; at < total; at += groups.x * {size}u)"


def stretches(rows):
    return edited(SPLIT, ["STRETCH = 64u", f"STRETCH = {rows}u", "m / 64", f"m / {rows}"])


WRONG[PRODUCT] = [("values", "b[col * p.n + j]", "b[j * p.k + col]"), ("values", "a[i * p.k + row]", "a[row * p.m + i]"), ("race", " || col >= p.k", "")]
NAIVE[PRODUCT] = [("global_stores", "* b[col * p.n + j]; }", "* b[col * p.n + j]; da[row * p.k + col] = sum; }")]
OWN_SERIAL[PRODUCT] = {
    "workgroups of one": both_gradients("COUNT", 1, stride(1)),
    "one workgroup": both_gradients("1", 256, stride(256)),
}
OWN_SMALL[PRODUCT] = {"a fixed grid": edited(PRODUCT, ["@compute", "// @workgroups 8, 8\n@compute"])}
OWN_HONEST[PRODUCT] = {
    **{f"flat workgroups of {n}": both_gradients(f"ceil(COUNT / {n})", n, stride(n)) for n in (16, 256)},
    "four to a thread": both_gradients("ceil(COUNT / 256)", 64, stride(64)),
    "workgroups of 16 × 16": edited(PRODUCT, ["(8, 8)", "(16, 16)"]),
}

WRONG[SPLIT] = [
    (BOUNDS, "min((id.y + 1u) * STRETCH, p.m)", "(id.y + 1u) * STRETCH"),
    ("values", "(p.m + STRETCH - 1u) / STRETCH", "p.m / STRETCH"),
    ("race", "partial[id.y * p.k * p.n + id.x] = sum", "partial[id.x] = sum"),
    (UNSET, "partial[id.y * p.k * p.n + id.x] = sum", "partial[id.y * p.k * p.n + id.x] += sum"),
]
OFF_METHOD[SPLIT] = {"the starter": edited(SPLIT, []), "two or three stretches": stretches(1024)}
OFF_METHOD[SPLIT]["a workgroup for each result"] = edited(SPLIT, []).split("// @workgroups")[0] + """var<workgroup> sums: array<f32, 64>;
// @workgroups k * n
@compute @workgroup_size(64)
fn parts(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = 0.0; for (var i = t; i < p.m; i += 64u) { sum += a[i * p.k + group.x / p.n] * dc[i * p.n + group.x % p.n]; } sums[t] = sum;
    for (var gap = 32u; gap > 0u; gap /= 2u) { workgroupBarrier(); if (t < gap) { sums[t] += sums[t + gap]; } }
    if (t == 0u) { partial[group.x] = sums[0]; }
}
// @workgroups ceil(k * n / 32)
@compute @workgroup_size(32)
fn total(@builtin(global_invocation_id) id: vec3u) { if (id.x < p.k * p.n) { db[id.x] = partial[id.x]; } }"""
OWN_SERIAL[SPLIT] = {
    "workgroups of one": edited(SPLIT, ["k * n / 32", "k * n", "size(32)", "size(1)"]),
    "one workgroup": edited(SPLIT, ["ceil(k * n / 32), ceil(m / 64)", "ceil(k * n / 32)", "size(32)\nfn parts", "size(32, 8)\nfn parts",
        "let end =", "for (var s = id.y; s * STRETCH < p.m; s += 8u) { let id = vec2u(id.x, s); sum = 0.0; let end =", "+ id.x] = sum;", "+ id.x] = sum; }"]),
}
OWN_SMALL[SPLIT] = {"at most 16 stretches": edited(SPLIT, ["ceil(m / 64)", "min(16, ceil(m / 64))"])}
OWN_HONEST[SPLIT] = {
    **{f"stretches of {rows}": stretches(rows) for rows in (16, 256)},
    "workgroups of 256": edited(SPLIT, ["n / 32", "n / 256", "size(32)", "size(256)"]),
    "every so many rows": edited(SPLIT, ["i = id.y * STRETCH; i < end; i++", "i = id.y; i < p.m; i += (p.m + STRETCH - 1u) / STRETCH"]),
}

WRONG["softmax_backward"] = [("values", "workgroup_sum(t, sum)", "sum"), ("values", "sum += y[first + col] * dy", "sum += dy"), ("unwritten", *SHORT_ROWS_ONLY)]
NAIVE["softmax_backward"] = [("global_sectors", ROW_LOOP, "for (var col = t * each; col < min(p.cols, (t + 1u) * each); col++)", "var sum", "let each = (p.cols + WG - 1u) / WG; var sum")]
FAIR["softmax_backward"] = [("y[first + col] * (dy[first + col] - average)", "y[first + col] * dy[first + col] - y[first + col] * average")]

WRONG[QUERIES] = [
    ("values", "sum / 2.0", "sum"),
    ("values", " - usual)", ")"),
    ("values", "exp(dot(query, key) / 2.0 - shift)", "exp(dot(query, key) / 2.0) / exp(shift)"),
    ("unwritten", "average[i] = usual;", ""),
]
NAIVE[QUERIES] = [
    ("global_loads", "dot(query, key)", "dot(q[i], key)"),
    ("global_loads", "let usual = dot(upstream, y[i]);", "var usual = 0.0; for (var j = 0u; j < p.keys; j++) { usual += exp(dot(query, k[j]) / 2.0 - shift) * dot(upstream, v[j]); }"),
    ("global_stores", "sum += d_score * key;", "sum += d_score * key; dq[i] = sum;"),
]
OFF_METHOD[QUERIES] = {"stored scores": edited(QUERIES, ["var sum", "var kept = array<f32, 1100>(); var sum", "sum += d_score * key;", "kept[j] = d_score; sum += kept[j] * key;"])}
FAIR[QUERIES] = [("let key = k[j];", "", "query, key", "query, k[j]", "* key", "* k[j]")]

WRONG[KEYS] = [
    ("values", "d_value += weight", "d_value += d_score"),
    ("values", "d_key += d_score * query", "d_key += d_score * key"),
    ("race", "workgroupBarrier();  // All have finished with it.", ""),
    (UNSET, "i < count", "i < BLOCK"),
]
NAIVE[KEYS] = [
    ("global_stores", "// All have finished with it.", "if (id.x < p.keys) { dv[id.x] = d_value; }"),
    ("barriers_per_workgroup", "start += BLOCK", "start++", "min(BLOCK, p.queries - start)", "1u"),
    ("fetched_alone", "if (t < count)", "for (var i = 0u; t == 0u && i < count; i++)", "[t] =", "[i] =", "start + t", "start + i"),
    ("loads_per_workgroup", "dot(query, key)", "dot(query, k[min(id.x, p.keys - 1u)])"),
    ("loads_per_workgroup", "- block_log_sum[i]", "- log_sum[start + i]"),
]
ONE_RESULT[KEYS] = ("keys", """let key = k[id.x]; let value = v[id.x]; var d_key = vec4f(); var d_value = vec4f();
    for (var i = 0u; i < p.queries; i++) { let weight = exp(dot(q[i], key) / 2.0 - log_sum[i]);
        d_value += weight * dy[i]; d_key += weight * (dot(dy[i], value) - average[i]) * q[i]; }
    dk[id.x] = d_key / 2.0; dv[id.x] = d_value;""")
OFF_METHOD[KEYS] = {"no workgroup memory": strided(KEYS, "ceil(COUNT / 64)", 64)}
OWN_HONEST[KEYS] = {f"blocks of {n}": edited(KEYS, ["BLOCK = 32u", f"BLOCK = {n}u"]) for n in (16, 64, 256)}
