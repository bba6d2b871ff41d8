"""Honest answers in styles unlike the solutions'. STYLES gives sources by exercise and label."""

# ruff: noqa: E501  (A line of WGSL reads best whole.)
# fmt: off

import re
from collections import defaultdict

from exercise_answers import ROW_LOOP, edited
from exercise_methods import by_row, counting, matmul

from gpulab import course

STYLES = defaultdict(dict)


def add(name, label, source):
    STYLES[name][label] = source


def flat(name, label, grid, size, body, top=""):
    add(name, label, counting(name, grid, size, body, top))


def rewritten(name, label, *edits):
    add(name, label, edited(name, edits))


# A beginner repeats a read, and spells everything out.
flat("one_trip", "reads in each branch", "ceil(n / 64)", 64, """let i = id.x; if (i < p.n) { if (x[i] * gate[i] + x[i] > 0.0) { y[i] = (x[i] * gate[i] + x[i]) * (x[i] * gate[i] + x[i]) - gate[i]; } else { y[i] = -gate[i]; } }""")
flat("one_trip", "a helper that reads", "ceil(n / 64)", 64, "if (id.x < p.n) { y[id.x] = relu(id.x) * relu(id.x) - gate[id.x]; }", "fn relu(i: u32) -> f32 { return max(x[i] * gate[i] + x[i], 0.0); }")
flat("horner", "rising powers", "ceil(n / 64)", 64, "if (id.x >= p.n) { return; } let v = x[id.x]; var power = 1.0; var sum = 0.0; for (var j = i32(p.terms) - 1; j >= 0; j = j - 1) { sum = sum + c[u32(j)] * power; power = power * v; } y[id.x] = sum;")
flat("along_the_rows", "everything twice", "ceil(rows * cols / 256)", 256, "if (id.x < p.rows * p.cols) { y[id.x] = (a[id.x] - b[id.x]) * (a[id.x] - b[id.x]); }")
rewritten("interleave", "x[i] * x[i]", "value * value", "x[i] * x[i]")
rewritten("swish_backward", "the formula as it is", "dy[i] * (s + z * s * (1.0 - s))", "dy[i] * (sigmoid(p.beta * x[i]) + p.beta * x[i] * sigmoid(p.beta * x[i]) * (1.0 - sigmoid(p.beta * x[i])))")
rewritten("adam_step", "powers by a loop", "let g =", "var b1 = 1.0; var b2 = 1.0; for (var s = 0u; s < p.step; s++) { b1 *= p.beta1; b2 *= p.beta2; } let g =", "pow(p.beta1, f32(p.step))", "b1", "pow(p.beta2, f32(p.step))", "b2")
rewritten("rms_norm_rows", "x * x", "value * value", "x[first + col] * x[first + col]")
rewritten("softmax_rows", "exponentials kept in y", "sum += exp(x[first + col] - peak);", "y[first + col] = exp(x[first + col] - peak); sum += y[first + col];", "= exp(x[first + col] - peak) / total", "/= total")
rewritten("softmax_overflow", "exponentials kept in y", "sum += exp(x[first + col] - peak);", "y[first + col] = exp(x[first + col] - peak); sum += y[first + col];", "= exp(x[first + col] - peak) / sum", "/= sum")
rewritten("online_softmax", "a branch for a new peak", "let raised = max(mine, score);", "", "sum = sum * exp(mine - raised) + exp(score - raised);", "if (x[first + col] > mine) { sum = sum * exp(mine - x[first + col]) + 1.0; mine = x[first + col]; } else { sum += exp(x[first + col] - mine); }", "mine = raised;", "")
rewritten("causal_attention", "a mask", "j <= i; j++) {", "j < p.n; j++) { if (j > i) { continue; }")
rewritten("causal_attention", "part by part", "dot(query, k[j])", "(query.x * k[j].x + query.y * k[j].y + query.z * k[j].z + query.w * k[j].w)")
rewritten("fused_add_norm", "the sum twice", "kept[col / WG] = sum;", "kept[col / WG] = x[first + col] + residual[first + col];")
add("layer_norm_backward", "a pass for each sum", by_row("layer_norm_backward", f"""let n = f32(p.cols);
    var a = 0.0; {ROW_LOOP} {{ a += x[first + col]; }} let mean = workgroup_sum(t, a) / n;
    var b = 0.0; {ROW_LOOP} {{ b += (x[first + col] - mean) * (x[first + col] - mean); }} let scale = 1.0 / sqrt(workgroup_sum(t, b) / n + p.eps);
    var c = 0.0; {ROW_LOOP} {{ c += dy[first + col] * weight[col]; }} let shift = workgroup_sum(t, c) / n;
    var d = 0.0; {ROW_LOOP} {{ d += dy[first + col] * weight[col] * (x[first + col] - mean) * scale; }} let pull = workgroup_sum(t, d) / n;
    {ROW_LOOP} {{ dx[first + col] = scale * (dy[first + col] * weight[col] - shift - (x[first + col] - mean) * scale * pull); }}""", size=32))
flat("max_pool", "a test for each tap", "ceil(out_cols / 16), ceil(out_rows / 16)", "16, 16", """if (id.x >= p.out_cols || id.y >= p.out_rows) { return; } var best = -1e30;
    for (var r = 0u; r < p.size; r++) { for (var c = 0u; c < p.size; c++) { let row = i32(id.y * p.stride + r) - i32(p.padding); let col = i32(id.x * p.stride + c) - i32(p.padding);
        if (row >= 0 && row < i32(p.rows) && col >= 0 && col < i32(p.cols)) { if (x[u32(row) * p.cols + u32(col)] > best) { best = x[u32(row) * p.cols + u32(col)]; } } } } y[id.y * p.out_cols + id.x] = best;""")
flat("avg_pool_backward", "a test for each offset", "ceil(cols / 16), ceil(rows / 16)", "16, 16", """if (id.x >= p.cols || id.y >= p.rows) { return; } var sum = 0.0;
    for (var r = 0; r < i32(p.size); r++) { for (var c = 0; c < i32(p.size); c++) { let top = i32(id.y) - r; let left = i32(id.x) - c;
        if (top >= 0 && left >= 0 && top % i32(p.stride) == 0 && left % i32(p.stride) == 0 && top / i32(p.stride) < i32(p.out_rows) && left / i32(p.stride) < i32(p.out_cols)) {
            sum += dy[u32(top) / p.stride * p.out_cols + u32(left) / p.stride] / f32(p.size * p.size); } } } dx[id.y * p.cols + id.x] = sum;""")
flat("matmul_naive", "adding up in c", "ceil(n / 16), ceil(m / 16)", "16, 16", "if (id.y < p.m && id.x < p.n) { c[id.y * p.n + id.x] = 0.0; for (var i = 0u; i < p.k; i = i + 1u) { c[id.y * p.n + id.x] = c[id.y * p.n + id.x] + a[id.y * p.k + i] * b[i * p.n + id.x]; } }")
flat("reverse_in_place", "a thread for each pair", "ceil(n / 512)", 256, "if (2u * id.x + 1u < p.n) { let a = x[id.x]; x[id.x] = x[p.n - 1u - id.x]; x[p.n - 1u - id.x] = a; }")
flat("to_planes", "a thread for each pixel", "ceil(rows * cols / 64)", 64, "for (var c = 0u; id.x < p.rows * p.cols && c < p.channels; c++) { y[c * p.rows * p.cols + id.x] = x[id.x * p.channels + c]; }")
flat("unfold_patches", "a thread for each patch", "ceil(out_rows * out_cols / 64)", 64, """let n = p.out_rows * p.out_cols; if (id.x >= n) { return; }
    for (var ch = 0u; ch < p.channels; ch++) { for (var r = 0u; r < p.size; r++) { for (var c = 0u; c < p.size; c++) { y[((ch * p.size + r) * p.size + c) * n + id.x] = x[(ch * p.rows + id.x / p.out_cols + r) * p.cols + id.x % p.out_cols + c]; } } }""")
flat("gather_rows", "a workgroup for each row", "n", 64, "for (var c = t; c < p.cols; c += 64u) { y[group.x * p.cols + c] = table[ids[group.x] * p.cols + c]; }")
flat("mirror", "a large workgroup for each row", "rows", 256, "for (var c = t; c < p.cols; c += 256u) { y[group.x * p.cols + c] = x[group.x * p.cols + p.cols - 1u - c]; }")
flat("grid_stride", "a run for each thread", "min(3, ceil(n / 100))", 64, "let each = p.n / (64u * min(3u, (p.n + 99u) / 100u)) + 1u; for (var i = id.x * each; i < min(p.n, (id.x + 1u) * each); i++) { y[i] = min(max(x[i], -p.limit), p.limit); }")
flat("split_heads", "a thread for each input", "ceil(3 * tokens * heads * width / 256)", 256, """let third = p.heads * p.width; if (id.x >= 3u * third * p.tokens) { return; }
    let i = (id.x % third / p.width * p.tokens + id.x / (3u * third)) * p.width + id.x % p.width; let part = id.x / third % 3u;
    if (part == 0u) { q[i] = qkv[id.x]; } else if (part == 1u) { k[i] = qkv[id.x]; } else { v[i] = qkv[id.x]; }""")
flat("bias_backward", "large workgroups", "ceil(cols / 256)", 256, "if (id.x < p.cols) { var s = 0.0; for (var r = 0u; r < p.rows; r++) { s += dy[r * p.cols + id.x]; } dbias[id.x] = s; }")

# Workgroup memory, laid out or filled in other ways.
flat("moving_average", "edge threads fetch the halo", "ceil(n / 64)", 64, """tile[t + 4u] = fetch(i32(id.x)); if (t < 4u) { tile[t] = fetch(i32(id.x) - 4); tile[t + 68u] = fetch(i32(id.x) + 64); } workgroupBarrier();
    if (id.x < p.n) { var s = 0.0; for (var j = 0u; j < 9u; j++) { s += tile[t + j]; } y[id.x] = s / 9.0; }""", "fn fetch(i: i32) -> f32 { if (i < 0 || i >= i32(p.n)) { return 0.0; } return x[i]; }")
flat("moving_average", "thread 0 fetches the halo", "ceil(n / 32)", 32, """tile[t + 4u] = fetch(i32(id.x)); if (t == 0u) { for (var j = 0; j < 4; j++) { tile[j] = fetch(i32(id.x) - 4 + j); tile[36 + j] = fetch(i32(id.x) + 32 + j); } } workgroupBarrier();
    if (id.x < p.n) { var s = 0.0; for (var j = 0u; j < 9u; j++) { s += tile[t + j]; } y[id.x] = s / 9.0; }""", "fn fetch(i: i32) -> f32 { if (i < 0 || i >= i32(p.n)) { return 0.0; } return x[i]; }")
flat("moving_average", "the halo from global memory", "ceil(n / 64)", 64, """tile[t] = fetch(i32(id.x)); workgroupBarrier(); if (id.x >= p.n) { return; } var s = 0.0;
    for (var j = -4; j <= 4; j++) { let at = i32(t) + j; if (at >= 0 && at < 64) { s += tile[at]; } else { s += fetch(i32(id.x) + j); } } y[id.x] = s / 9.0;""", "fn fetch(i: i32) -> f32 { if (i < 0 || i >= i32(p.n)) { return 0.0; } return x[i]; }")
flat("blur", "rows, then columns", "ceil(cols / 16), ceil(rows / 16)", 256, """for (var i = t; i < 400u; i += 256u) { tile[i / 20u][i % 20u] = pixel(i32(group.y * 16u + i / 20u) - 2, i32(group.x * 16u + i % 20u) - 2); } workgroupBarrier();
    for (var i = t; i < 320u; i += 256u) { var s = 0.0; for (var j = 0u; j < 5u; j++) { s += tile[i / 16u][i % 16u + j]; } across[i] = s; } workgroupBarrier();
    let row = group.y * 16u + t / 16u; let col = group.x * 16u + t % 16u; var s = 0.0; for (var j = 0u; j < 5u; j++) { s += across[t + 16u * j]; } if (row < p.rows && col < p.cols) { y[row * p.cols + col] = s / 25.0; }""", "var<workgroup> across: array<f32, 320>;")
flat("blur", "a thread for each cell of the halo too", "ceil(cols / 12), ceil(rows / 12)", "16, 16", """let r = t / 16u; let c = t % 16u; let row = group.y * 12u + r; let col = group.x * 12u + c; tile[r][c] = pixel(i32(row) - 2, i32(col) - 2); workgroupBarrier();
    if (r < 12u && c < 12u && row < p.rows && col < p.cols) { var s = 0.0; for (var j = 0u; j < 25u; j++) { s += tile[r + j / 5u][c + j % 5u]; } y[row * p.cols + col] = s / 25.0; }""")
flat("blur", "each thread fetches four corners", "ceil(cols / 16), ceil(rows / 16)", "16, 16", """let r = t / 16u; let c = t % 16u;
    for (var j = 0u; j < 4u; j++) { let dr = j / 2u * 4u; let dc = j % 2u * 4u; if ((dr == 0u || r >= 12u) && (dc == 0u || c >= 12u)) { tile[r + dr][c + dc] = pixel(i32(id.y + dr) - 2, i32(id.x + dc) - 2); } } workgroupBarrier();
    if (id.y < p.rows && id.x < p.cols) { var s = 0.0; for (var j = 0u; j < 25u; j++) { s += tile[r + j / 5u][c + j % 5u]; } y[id.y * p.cols + id.x] = s / 25.0; }""")
flat("diffuse", "two rings, two cells to a thread", "rows", 32, """for (var c = t; c < p.cols; c += 32u) { two[c] = x[group.x * p.cols + c]; } workgroupBarrier();
    for (var s = 0u; s < p.steps; s++) { let old = s % 2u * 64u; for (var c = t; c < p.cols; c += 32u) { two[64u - old + c] = 0.25 * two[old + (c + p.cols - 1u) % p.cols] + 0.5 * two[old + c] + 0.25 * two[old + (c + 1u) % p.cols]; } workgroupBarrier(); }
    for (var c = t; c < p.cols; c += 32u) { y[group.x * p.cols + c] = two[p.steps % 2u * 64u + c]; }""", "var<workgroup> two: array<f32, 128>;")
flat("tile_transpose", "32 × 8 threads", "ceil(cols / 32), ceil(rows / 32)", 256, """let c = t % 32u;
    for (var r = t / 32u; r < 32u; r += 8u) { if (group.y * 32u + r < p.rows && group.x * 32u + c < p.cols) { big[r * 33u + c] = x[(group.y * 32u + r) * p.cols + group.x * 32u + c]; } } workgroupBarrier();
    for (var r = t / 32u; r < 32u; r += 8u) { if (group.x * 32u + r < p.cols && group.y * 32u + c < p.rows) { y[(group.x * 32u + r) * p.rows + group.y * 32u + c] = big[c * 33u + r]; } }""", "var<workgroup> big: array<f32, 1056>;")
rewritten("pad_the_tile", "a rotation", "TILE + 1u", "TILE", "tile[r][t.x]", "tile[r][(t.x + r) % TILE]", "tile[t.x][r]", "tile[t.x][(r + t.x) % TILE]")
rewritten("early_return", "a clamped load", "if (i < p.n) { block[t] = x[i]; }", "block[t] = x[min(i, p.n - 1u)];")
rewritten("rank_in_row", "its own value from x", "var rank", "let own = x[first + t]; var rank", "< row[t]", "< own")
for name, *shape in [("matmul_tiled", 16, 16, 2, 2, 16), ("matmul_tiled", 16, 16, 4, 4, 32), ("matmul_ragged", 4, 4, 1, 1, 4), ("matmul_strip", 16, 16, 2, 2, 8), ("matmul_registers", 8, 16, 8, 4, 16), ("matmul_registers", 4, 4, 4, 4, 4)]:
    add(name, f"shape {shape}", matmul(name, *shape))
rewritten("matmul_strip", "one vector", "var sums = array<f32, 4>();", "var sums = vec4f();", "for (var r = 0u; r < 4u; r++) { sums[r] += tile_a[4u * t.y + r][i] * from_b; }", "let r = 4u * t.y; sums += vec4f(tile_a[r][i], tile_a[r + 1u][i], tile_a[r + 2u][i], tile_a[r + 3u][i]) * from_b;")
rewritten("matmul_strip", "the same read four times", "let from_b = tile_b[i][t.x];", "", "for (var r = 0u; r < 4u; r++) { sums[r] += tile_a[4u * t.y + r][i] * from_b; }", " ".join(f"sums[{r}] += tile_a[4u * t.y + {r}u][i] * tile_b[i][t.x];" for r in range(4)))
rewritten("matmul_double_buffer", "a barrier before and after the loop", "var sum = 0.0;", "var sum = 0.0; tile_a[0][t.y * TILE + t.x] = load_a(id.y, t.x); tile_b[0][t.y * TILE + t.x] = load_b(t.y, id.x); workgroupBarrier();",
    "tile_a[side][t.y * TILE + t.x] = load_a(id.y, start", "tile_a[1u - side][t.y * TILE + t.x] = load_a(id.y, start + TILE", "tile_b[side][t.y * TILE + t.x] = load_b(start", "tile_b[1u - side][t.y * TILE + t.x] = load_b(start + TILE",
    "id.x);\n        workgroupBarrier();", "id.x);", "TILE + t.x];\n        }", "TILE + t.x]; } workgroupBarrier();")
for threads, keys in [(64, 16), (64, 8), (128, 256)]:
    flat("flash_attention", f"a maximum for each block of {keys}", f"ceil(queries / {threads})", threads, f"""let query = q[min(id.x, p.queries - 1u)]; var peak = -1e30; var sum = 0.0; var blend = vec4f();
        for (var start = 0u; start < p.keys; start += {keys}u) {{ let count = min({keys}u, p.keys - start);
            for (var j = t; j < count; j += {threads}u) {{ ks[j] = k[start + j]; vs[j] = v[start + j]; }} workgroupBarrier();
            var scores = array<f32, {keys}>(); var top = peak; for (var j = 0u; j < count; j++) {{ scores[j] = dot(query, ks[j]) * 0.5; top = max(top, scores[j]); }}
            sum *= exp(peak - top); blend *= exp(peak - top); peak = top; for (var j = 0u; j < count; j++) {{ let w = exp(scores[j] - peak); sum += w; blend += w * vs[j]; }} workgroupBarrier(); }}
        if (id.x < p.queries) {{ y[id.x] = blend / sum; }}""", f"var<workgroup> ks: array<vec4f, {keys}>; var<workgroup> vs: array<vec4f, {keys}>;")

# Other trees, and other ways along a row.
FOURS = "for (var base = 4u * t; base < p.cols; base += 4u * WG) {{ for (var col = base; col < min(base + 4u, p.cols); col++) {{ {} }} }}"
for name in ["row_sum", "row_max", "tidy_tree", "row_argmax", "rms_norm_rows", "layer_norm_rows", "softmax_rows", "online_softmax", "rms_norm_backward"]:
    add(name, "four neighbours to a thread", re.sub(rf"(?s){re.escape(ROW_LOOP)} \{{(.*?)\}}", lambda loop: FOURS.format(loop[1]), course.find(name).solution))
ROW_SUM = f"var sum = 0.0; {ROW_LOOP} {{ sum += x[first + col]; }}"
for threads in (32, 256):
    add("row_sum", f"neighbours first, in {threads}", by_row("row_sum", ROW_SUM + " partial[t] = sum; workgroupBarrier(); for (var s = 1u; s < WG; s = s * 2u) { if (t % (2u * s) == 0u) { partial[t] = partial[t] + partial[t + s]; } workgroupBarrier(); } if (t == 0u) { y[group.x] = partial[0]; }", size=threads))
add("row_sum", "a butterfly", by_row("row_sum", ROW_SUM + " for (var s = 1u; s < WG; s *= 2u) { partial[t] = sum; workgroupBarrier(); sum += partial[t ^ s]; workgroupBarrier(); } if (t == 0u) { y[group.x] = sum; }", size=256))
add("row_sum", "96 threads", by_row("row_sum", ROW_SUM + " partial[t] = sum; for (var s = 64u; s > 0u; s /= 2u) { workgroupBarrier(); if (t < s && t + s < WG) { partial[t] += partial[t + s]; } } if (t == 0u) { y[group.x] = partial[0]; }", size=96))
add("row_sum", "a tree for each chunk", by_row("row_sum", "var sum = 0.0; for (var start = 0u; start < p.cols; start += WG) { partial[t] = 0.0; if (start + t < p.cols) { partial[t] = x[first + start + t]; } for (var s = WG / 2u; s > 0u; s /= 2u) { workgroupBarrier(); if (t < s) { partial[t] += partial[t + s]; } } sum += workgroupUniformLoad(&partial[0]); } if (t == 0u) { y[group.x] = sum; }"))
flat("row_sum", "eight rows to a workgroup", "ceil(rows / 8)", 256, """let row = group.x * 8u + t / 32u; var sum = 0.0; for (var c = t % 32u; row < p.rows && c < p.cols; c += 32u) { sum += x[row * p.cols + c]; } all[t] = sum;
    for (var s = 16u; s > 0u; s /= 2u) { workgroupBarrier(); if (t % 32u < s) { all[t] += all[t + s]; } } if (t % 32u == 0u && row < p.rows) { y[row] = all[t]; }""", "var<workgroup> all: array<f32, 256>;")
add("row_sum", "subgroup shuffles", by_row("row_sum", ROW_SUM + """ let lanes = subgroupAdd(1u); for (var s = lanes / 2u; s > 0u; s /= 2u) { sum += subgroupShuffleXor(sum, s); }
    if (t % lanes == 0u) { partial[t / lanes] = sum; } workgroupBarrier(); if (t == 0u) { for (var j = 1u; j < WG / lanes; j++) { sum += partial[j]; } y[group.x] = sum; }""", size=256))
add("row_argmax", "two arrays", by_row("row_argmax", f"""var top = -1e30; var at = 0u; {ROW_LOOP} {{ if (x[first + col] > top) {{ top = x[first + col]; at = col; }} }} tops[t] = top; ats[t] = at; workgroupBarrier();
    for (var s = WG / 2u; s > 0u; s = s / 2u) {{ if (t < s) {{ if (tops[t + s] > tops[t] || (tops[t + s] == tops[t] && ats[t + s] < ats[t])) {{ tops[t] = tops[t + s]; ats[t] = ats[t + s]; }} }} workgroupBarrier(); }} if (t == 0u) {{ y[group.x] = ats[0]; }}""",
    "var<workgroup> tops: array<f32, WG>; var<workgroup> ats: array<u32, WG>;", 256))
add("online_softmax", "one tree of pairs", by_row("online_softmax", f"""var own = vec2f(-1e30, 0.0); {ROW_LOOP} {{ own = merged(own, vec2f(x[first + col], 1.0)); }} pairs[t] = own;
    for (var s = WG / 2u; s > 0u; s /= 2u) {{ workgroupBarrier(); if (t < s) {{ pairs[t] = merged(pairs[t], pairs[t + s]); }} }} workgroupBarrier(); {ROW_LOOP} {{ y[first + col] = exp(x[first + col] - pairs[0].x) / pairs[0].y; }}""",
    "var<workgroup> pairs: array<vec2f, WG>; fn merged(a: vec2f, b: vec2f) -> vec2f { let m = max(a.x, b.x); return vec2f(m, a.y * exp(a.x - m) + b.y * exp(b.x - m)); }", 32))
for threads, each in [(64, 4), (32, 8), (256, 2)]:
    add("running_sum", f"{each} to each of {threads} threads", by_row("running_sum", f"""var carry = 0.0; for (var start = 0u; start < p.cols; start += {each}u * WG) {{
        for (var j = t; j < {each}u * WG; j += WG) {{ items[j] = 0.0; if (start + j < p.cols) {{ items[j] = x[first + start + j]; }} }} workgroupBarrier();
        var own = 0.0; for (var j = {each}u * t; j < {each}u * (t + 1u); j++) {{ own += items[j]; items[j] = own; }} chunk[t] = own;
        for (var s = 1u; s < WG; s *= 2u) {{ workgroupBarrier(); if (t >= s) {{ own += chunk[t - s]; }} workgroupBarrier(); chunk[t] = own; }} workgroupBarrier();
        for (var j = t; j < {each}u * WG && start + j < p.cols; j += WG) {{ var sum = carry + items[j]; if (j >= {each}u) {{ sum += chunk[j / {each}u - 1u]; }} y[first + start + j] = sum; }} carry += chunk[WG - 1u]; workgroupBarrier(); }}""",
        f"var<workgroup> items: array<f32, {each} * WG>;", threads))
flat("count_above", "four neighbours to a thread", "ceil(n / 256)", 64, "if (t == 0u) { atomicStore(&found, 0u); } workgroupBarrier(); var mine = 0u; for (var i = 4u * id.x; i < min(p.n, 4u * id.x + 4u); i++) { mine += u32(x[i] > p.threshold); } atomicAdd(&found, mine); workgroupBarrier(); if (t == 0u) { atomicAdd(&count[0], atomicLoad(&found)); }")
flat("count_above", "a ballot", "ceil(n / 64)", 64, "let votes = countOneBits(subgroupBallot(id.x < p.n && x[id.x] > p.threshold)); if (t % subgroupAdd(1u) == 0u) { atomicAdd(&count[0], votes.x + votes.y); }")
flat("histogram", "thread 0 clears and publishes", "ceil(n / 64)", 64, "if (t == 0u) { for (var b = 0u; b < 16u; b++) { atomicStore(&bins[b], 0u); } } workgroupBarrier(); if (id.x < p.n) { atomicAdd(&bins[x[id.x] >> 4u], 1u); } workgroupBarrier(); if (t == 0u) { for (var b = 0u; b < 16u; b++) { atomicAdd(&counts[b], atomicLoad(&bins[b])); } }")
flat("histogram", "a column of bins for each thread", "ceil(n / 512)", 64, """for (var b = 0u; b < 16u; b++) { own[b * 64u + t] = 0u; } for (var i = group.x * 512u + t; i < min(p.n, group.x * 512u + 512u); i += 64u) { own[x[i] / 16u * 64u + t]++; } workgroupBarrier();
    if (t < 16u) { var all = 0u; for (var j = 0u; j < 64u; j++) { all += own[t * 64u + j]; } atomicAdd(&counts[t], all); }""", "var<workgroup> own: array<u32, 1024>;")
for threads in (32, 256):
    add("histogram", f"thread 0 clears and publishes, in {threads}", STYLES["histogram"]["thread 0 clears and publishes"].replace("n / 64", f"n / {threads}").replace("size(64)", f"size({threads})"))
add("row_sum", "a tree for each chunk of 32", STYLES["row_sum"]["a tree for each chunk"].replace("WG = 64u", "WG = 32u"))
add("row_sum", "a tree written out", by_row("row_sum", ROW_SUM + " partial[t] = sum; " + " ".join(f"workgroupBarrier(); if (t < {gap}u) {{ partial[t] += partial[t + {gap}u]; }}" for gap in (32, 16, 8, 4, 2, 1)) + " if (t == 0u) { y[group.x] = partial[0]; }"))
add("row_max", "subgroups, then atomics", by_row("row_max", f"""if (t == 0u) {{ atomicStore(&cell, -2147483647); }} workgroupBarrier(); var best = x[first]; {ROW_LOOP} {{ best = max(best, x[first + col]); }} best = subgroupMax(best);
    if (t % subgroupAdd(1u) == 0u) {{ atomicMax(&cell, flip(bitcast<i32>(best))); }} workgroupBarrier(); if (t == 0u) {{ y[group.x] = bitcast<f32>(flip(atomicLoad(&cell))); }}""", "var<workgroup> cell: atomic<i32>; fn flip(b: i32) -> i32 { return select(b, b ^ 0x7fffffff, b < 0); }", 128))
add("stable_variance", "a tree for each chunk", by_row("stable_variance", """var sum = 0.0; for (var start = 0u; start < p.cols; start += WG) { var v = 0.0; if (start + t < p.cols) { v = x[first + start + t]; } sum += workgroup_sum(t, v); } let mean = sum / f32(p.cols);
    var squares = 0.0; for (var start = 0u; start < p.cols; start += WG) { var v = 0.0; if (start + t < p.cols) { v = x[first + start + t] - mean; } squares += workgroup_sum(t, v * v); } if (t == 0u) { y[group.x] = squares / f32(p.cols); }"""))
rewritten("rms_norm_rows", "thread 0 works out the scale", "let scale = inverseSqrt(workgroup_sum(t, squares) / f32(p.cols) + p.eps);", "let all = workgroup_sum(t, squares); if (t == 0u) { partial[1] = 1.0 / sqrt(all / f32(p.cols) + p.eps); } workgroupBarrier(); let scale = partial[1];")
rewritten("cross_entropy_grad", "the target read each time", "col == right", "col == targets[group.x]")
rewritten("cross_entropy_grad", "through the logarithm", "exp(logits[first + col] - peak) / total", "exp(logits[first + col] - peak - log(total))")
rewritten("online_softmax", "a lowest value of -1e38", "-3.4028234e38", "-1e38")
rewritten("fused_add_norm", "a loop over the slots", ROW_LOOP + " {", "for (var slot = 0u; slot < MAX_COLS / WG; slot++) { let col = slot * WG + t; if (col >= p.cols) { continue; }")
rewritten("flash_attention", "clamped loads", "BLOCK = 32u", "BLOCK = 64u", "if (t < count)", "", "k[start + t]", "k[min(start + t, p.keys - 1u)]", "v[start + t]", "v[min(start + t, p.keys - 1u)]")
rewritten("flash_attention", "normalised as it goes", "sum = sum * shrink + weight;", "let kept = sum * shrink; sum = kept + weight;", "blend * shrink + weight * block_v[j]", "(blend * kept + weight * block_v[j]) / sum", "= blend / sum", "= blend")
rewritten("bias_gelu", "through a sigmoid", "0.5 * z * (1.0 + tanh(clamp(inner, -10.0, 10.0)))", "z / (1.0 + exp(-2.0 * clamp(inner, -20.0, 20.0)))")
rewritten("four_at_once", "fma", "p.a * x[i] + y[i]", "fma(vec4f(p.a), x[i], y[i])")
flat("four_at_once", "two vectors to a thread", "ceil(n / 512)", 64, "for (var i = group.x * 128u + t; i < min(p.n / 4u, group.x * 128u + 128u); i += 64u) { y[i] += p.a * x[i]; }")
flat("early_return", "subgroups", "ceil(n / 64)", 64, "var head = 0.0; if (t % subgroupAdd(1u) == 0u) { head = x[id.x - t]; } head = subgroupBroadcastFirst(head); if (id.x < p.n) { y[id.x] = x[id.x] - head; }")
flat("moving_average", "four to a thread", "ceil(n / 256)", 64, """for (var j = t; j < 264u; j += 64u) { let i = group.x * 256u + j - 4u; wide[j] = 0.0; if (i < p.n) { wide[j] = x[i]; } } workgroupBarrier();
    for (var j = 4u * t; j < 4u * t + 4u && group.x * 256u + j < p.n; j++) { var s = 0.0; for (var k = 0u; k < 9u; k++) { s += wide[j + k]; } y[group.x * 256u + j] = s / 9.0; }""", "var<workgroup> wide: array<f32, 264>;")
flat("dilated_conv", "the filter in workgroup memory", "ceil(out_n / 32)", 32, """var sum = 0.0; for (var start = 0u; start < p.taps; start += 32u) { if (start + t < p.taps) { near[t] = w[start + t]; } workgroupBarrier();
    for (var j = 0u; id.x < p.out_n && j < min(32u, p.taps - start); j++) { sum += near[j] * x[id.x * p.stride + (start + j) * p.dilation]; } workgroupBarrier(); } if (id.x < p.out_n) { y[id.x] = sum; }""", "var<workgroup> near: array<f32, 32>;")
flat("causal_attention", "blocks of keys", "ceil(n / 64)", 64, """let query = q[min(id.x, p.n - 1u)]; var peak = -1e30; var sum = 0.0; var blend = vec4f();
    for (var start = 0u; start <= group.x * 64u; start += 64u) { if (start + t < p.n) { ks[t] = k[start + t]; vs[t] = v[start + t]; } workgroupBarrier();
        for (var j = 0u; j < 64u && start + j <= min(id.x, p.n - 1u); j++) { let s = dot(query, ks[j]) / 2.0; let top = max(peak, s); sum = sum * exp(peak - top) + exp(s - top); blend = blend * exp(peak - top) + exp(s - top) * vs[j]; peak = top; } workgroupBarrier(); }
    if (id.x < p.n) { y[id.x] = blend / sum; }""", "var<workgroup> ks: array<vec4f, 64>; var<workgroup> vs: array<vec4f, 64>;")
for name in ["to_celsius", "adam_step", "bias_gelu", "horner"]:
    rewritten(name, "workgroups of 8", "size(64)", "size(8)")
for name in ["mirror", "matmul_naive", "max_pool", "avg_pool_backward"]:
    rewritten(name, "workgroups of 4 × 4", "size(8, 8)", "size(4, 4)")
    rewritten(name, "workgroups of 256 × 1", "size(8, 8)", "size(256)")
rewritten("to_planes", "workgroups of 8 × 8 × 4", "(8, 4, 2)", "(8, 8, 4)")
rewritten("conv_layer", "workgroups of 4 × 4 × 4", "(8, 8, 1)", "(4, 4, 4)")
