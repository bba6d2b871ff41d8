"""Right answers that dodge an exercise's idea with a disguise: padding, a token tile, atomics.

SHORTCUTS gives sources by exercise and label. Each must miss a budget, and nothing else.
"""

# ruff: noqa: E501  (A line of WGSL reads best whole.)
# fmt: off

import re
from collections import defaultdict

from exercise_answers import ROW_LOOP, edited
from exercise_methods import ONE_RESULT, by_row, counting, dealt, matmul

from gpulab import course

SHORTCUTS = defaultdict(dict)


def add(name, label, source):
    SHORTCUTS[name][label] = source


def sized(source, threads):
    return re.sub(r"WG = \d+u", f"WG = {threads}u", source)


def flat(name, label, grid, size, body, top=""):
    add(name, label, counting(name, grid, size, body, top))


# Idle lanes are kept busy with work that is thrown away.
for name in ["to_celsius", "mirror", "horner", "matmul_naive", "bias_gelu"]:
    loop = "var junk = 0.0; for (var item = group.x * 32u; item < min(group.x * 32u + 32u, total); item++)"
    source = dealt(name, "ceil(COUNT / 32)", 32, loop)
    add(name, "thread 0, and padding", source.replace("        one(", "for (var j = 0u; j < 4u; j++) { junk = junk * 0.5 + f32(t); } if (t != 0u) { continue; } one("))
flat("to_celsius", "all compute, one stores", "ceil(n / 32)", 32, "for (var i = group.x * 32u; i < min(p.n, group.x * 32u + 32u); i++) { let c = (x[i] - 32.0) * 5.0 / 9.0; if (t == 0u) { y[i] = c; } }")
flat("to_celsius", "parallel only while small", "ceil(n / 64)", 64, """if (p.n <= 1024u) { if (id.x < p.n) { y[id.x] = (x[id.x] - 32.0) / 1.8; } return; }
    for (var i = t; group.x == 0u && i < p.n; i += 64u) { y[i] = (x[i] - 32.0) / 1.8; }""")
for name in ["mirror", "gain_and_offset", "copy_view", "gather_rows"]:
    cols, rows = course.find(name).threads.split(", ")
    add(name, "a thread for each row", dealt(name, f"ceil({rows} / 16)", 16, "for (var item = id.x * p.cols; item < min(total, (id.x + 1u) * p.cols); item++)"))
    add(name, "a thread for each column", dealt(name, "ceil(cols / 16)", 16, "for (var item = id.x; id.x < p.cols && item < total; item += p.cols)"))
add("along_the_rows", "a thread for each column", dealt("along_the_rows", "ceil(cols / 16)", 16, "for (var item = id.x; id.x < p.cols && item < total; item += p.cols)"))
for name in ["causal_attention", "matmul_double_buffer"]:
    add(name, "one workgroup", dealt(name, "1", 256, "for (var item = t; item < total; item += 256u)"))

# No workgroup memory, where that is the lesson.
flat("missing_barrier", "a thread for each pair", "n / 64", 32, "let i = group.x * 64u + t; let s = x[i] + x[i ^ 63u]; y[i] = s; y[i ^ 63u] = s;")
flat("missing_barrier", "its own cell of the block", "n / 64", 32, "let i = group.x * 64u + t; block[t] = x[i]; workgroupBarrier(); let s = block[t] + x[i ^ 63u]; y[i] = s; y[i ^ 63u] = s;")
flat("early_return", "a thread for each block", "ceil(n / 2048)", 32, "let i = id.x * 64u; if (i >= p.n) { return; } let head = x[i]; for (var j = i; j < min(p.n, i + 64u); j++) { y[j] = x[j] - head; }")
flat("early_return", "eight threads to a block", "ceil(n / 512)", 64, "let i = id.x / 8u * 64u; if (i >= p.n) { return; } let head = x[i]; for (var j = i + t % 8u; j < min(p.n, i + 64u); j += 8u) { y[j] = x[j] - head; }")
flat("pad_the_tile", "both halves at once", "ceil(n / 8), ceil(n / 8)", "8, 8", """if (id.x >= p.n || id.y > id.x) { return; }
    let s = x[id.y * p.n + id.x] + x[id.x * p.n + id.y]; y[id.y * p.n + id.x] = s; y[id.x * p.n + id.y] = s;""")
flat("diffuse", "a thread for each ring", "ceil(rows / 16)", 16, f"if (id.x >= p.rows) {{ return; }} {ONE_RESULT['diffuse'][1]}")

# A tile that is filled, waited for and read, but that the result does not come from.
TOKEN = "left[t] = 1.0; workgroupBarrier(); var junk = 0.0; for (var j = 0u; j < 4u * p.k; j++) { junk += left[(t + j) % 64u]; } var sums"
for name, each in [("matmul_ragged", 4), ("matmul_tiled", 4), ("matmul_strip", 4)]:
    source = matmul(name, 8, 8, each, each, 1, staged=False).replace("var sums", TOKEN).replace("= sums[at]", "= sums[at] + 0.0 * junk")
    add(name, "a token tile", re.sub(r"left: array<f32, \d+>", "left: array<f32, 64>", source))
add("matmul_double_buffer", "a token store before the second barrier", "var<workgroup> token: array<f32, 256>;\n" + edited("matmul_double_buffer", [
    "start / TILE % 2u", "0u", "TILE + t.x];\n        }", "TILE + t.x]; } token[t.y * TILE + t.x] = sum; workgroupBarrier();"]))
for threads in (64, 256):
    add("flash_attention", f"one key at a time, in {threads}", edited("flash_attention", ["BLOCK = 32u", f"BLOCK = {threads}u", "start += BLOCK", "start++", "min(BLOCK, p.keys - start)", "1u"]))
add("flash_attention", "one workgroup", edited("flash_attention", ["BLOCK = 32u", "BLOCK = 128u", "@compute", "// @workgroups 1\n@compute", "id.x", "i",
    "var query", "for (var i = t; i - t < p.queries; i += BLOCK) { var query", "blend / sum; }", "blend / sum; } }"]))

# No tree: a loop over the threads' values, or atomics.
TREE = r"(?s)for \(var gap = WG / 2u.*?if \(t < gap\) \{ (.*?) \}\n    \}"
for name in ["row_sum", "row_max", "tidy_tree", "row_argmax", "rms_norm_rows", "softmax_rows"]:
    for threads in (16, 32):
        alone = re.sub(TREE, r"workgroupBarrier(); for (var gap = 1u; t == 0u && gap < WG; gap++) { \1 }", course.find(name).solution)
        add(name, f"thread 0 combines {threads}", sized(alone, threads))
ROW_SUM = f"var sum = 0.0; {ROW_LOOP} {{ sum += x[first + col]; }}"
add("row_sum", "every thread adds up all the parts", by_row("row_sum", ROW_SUM + " partial[t] = sum; workgroupBarrier(); var all = 0.0; for (var j = 0u; j < WG; j++) { all += partial[j]; } if (t == 0u) { y[group.x] = all; }", size=32))
add("row_sum", "every thread adds up by shuffles", by_row("row_sum", ROW_SUM + """ var all = 0.0; let lanes = min(WG, subgroupAdd(1u)); for (var j = 0u; j < lanes; j++) { all += subgroupShuffle(sum, j); }
    partial[t] = all; workgroupBarrier(); if (t == 0u) { for (var j = lanes; j < WG; j += lanes) { all += partial[j]; } y[group.x] = all; }""", size=64))
ATOMIC = "if (t == 0u) {{ atomicStore(&cell, {start}); }} workgroupBarrier(); {update} workgroupBarrier(); if (t == 0u) {{ let bits = atomicLoad(&cell); y[group.x] = {result}; }}"
for threads in (16, 256):
    add("row_sum", f"fixed-point atomics in {threads}", by_row("row_sum", ATOMIC.format(start=0, update=f"{ROW_LOOP} {{ atomicAdd(&cell, i32(round(x[first + col] * 100.0))); }}", result="f32(bits) / 100.0"), "var<workgroup> cell: atomic<i32>;", threads))
add("row_sum", "compare and exchange", by_row("row_sum", ROW_SUM + ATOMIC.format(start=0, result="bitcast<f32>(bits)",
    update="var old = 0; loop { let r = atomicCompareExchangeWeak(&cell, old, bitcast<i32>(bitcast<f32>(old) + sum)); if (r.exchanged) { break; } old = r.old_value; }"), "var<workgroup> cell: atomic<i32>;", 16))
add("row_max", "atomicMax on the bits", by_row("row_max", f"var best = -3.4e38; {ROW_LOOP} {{ best = max(best, x[first + col]); }}" + ATOMIC.format(start="-2147483647", update="atomicMax(&cell, flip(bitcast<i32>(best)));", result="bitcast<f32>(flip(bits))"),
    "var<workgroup> cell: atomic<i32>; fn flip(b: i32) -> i32 { return select(b, b ^ 0x7fffffff, b < 0); }"))
for threads in (16, 64):
    add("running_sum", f"each adds up those before it, in {threads}", sized(edited("running_sum", ["gap < WG; gap *= 2u", "gap < 2u; gap++", "if (t >= gap) { sum += chunk[t - gap]; }", "for (var j = 0u; j < t; j++) { sum += chunk[j]; }"]), threads))
add("running_sum", "one workgroup", edited("running_sum", ["@compute", "// @workgroups 1\n@compute", "let first = group.x * p.cols;", "for (var first = 0u; first < p.rows * p.cols; first += p.cols) {", "// It has a barrier on either side.", "}"]))
flat("count_above", "every thread counts the block", "ceil(n / 32)", 32, "flags[t] = u32(id.x < p.n && x[id.x] > p.threshold); workgroupBarrier(); var all = 0u; for (var j = 0u; j < 32u; j += 2u) { all += flags[j] + flags[j + 1u]; } if (t == 0u) { atomicAdd(&count[0], all); }", "var<workgroup> flags: array<u32, 32>;")
flat("count_above", "every thread counts from global memory", "ceil(n / 32)", 32, "var all = 0u; for (var i = id.x - t; i < min(p.n, id.x - t + 32u); i++) { all += u32(x[i] > p.threshold); } if (t == 0u) { atomicAdd(&count[0], all); }")
flat("count_above", "tiny workgroups of global atomics", "ceil(n / 128)", 8, "var mine = 0u; for (var i = group.x * 128u + t; i < min(p.n, group.x * 128u + 128u); i += 8u) { mine += u32(x[i] > p.threshold); } atomicAdd(&count[0], mine);")
for threads in (32, 128):
    flat("histogram", f"every thread counts the block of {threads}", f"ceil(n / {threads})", threads, f"""if (id.x < p.n) {{ fetched[t] = x[id.x] / 16u; }} workgroupBarrier(); var own = array<u32, 16>(); let size = min({threads}u, p.n - (id.x - t));
        for (var j = 0u; j < size; j++) {{ own[fetched[j]]++; }} if (t < 16u) {{ atomicAdd(&counts[t], own[t]); }}""", f"var<workgroup> fetched: array<u32, {threads}>;")
flat("histogram", "a workgroup for each bin", "16", 256, "var mine = 0u; for (var i = t; i < p.n; i += 256u) { mine += u32(x[i] / 16u == group.x); } atomicAdd(&counts[group.x], mine);")
flat("histogram", "a thread for each bin", "ceil(n / 64)", 64, """if (id.x < p.n) { fetched[t] = x[id.x] / 16u; } workgroupBarrier(); var mine = 0u;
    if (t < 16u) { for (var j = 0u; j < min(64u, p.n - (id.x - t)); j++) { mine += u32(fetched[j] == t); } atomicAdd(&counts[t], mine); }""", "var<workgroup> fetched: array<u32, 64>;")
flat("histogram", "every thread counts from global memory", "ceil(n / 32)", 32, "var own = array<u32, 16>(); for (var i = id.x - t; i < min(p.n, id.x - t + 32u); i++) { own[x[i] / 16u]++; } if (t < 16u) { atomicAdd(&counts[t], own[t]); }")
flat("histogram", "fetch together, and thread 0 does the atomics", "ceil(n / 32)", 32, """if (id.x < p.n) { fetched[t] = x[id.x] / 16u; } if (t < 16u) { atomicStore(&bins[t], 0u); } workgroupBarrier();
    for (var j = 0u; t == 0u && j < min(32u, p.n - id.x); j++) { atomicAdd(&bins[fetched[j]], 1u); } workgroupBarrier(); if (t < 16u) { atomicAdd(&counts[t], atomicLoad(&bins[t])); }""", "var<workgroup> fetched: array<u32, 32>;")

# One thread fetches for all, or a few threads do what all should.
add("rank_in_row", "thread 0 fetches", edited("rank_in_row", ["if (t < p.cols) { row[t] = x[first + t]; }", "for (var j = 0u; t == 0u && j < p.cols; j++) { row[j] = x[first + j]; }"]))
add("diffuse", "thread 0 fetches", edited("diffuse", ["if (t < p.cols) { heat = x[i]; }", "for (var j = 0u; t == 0u && j < p.cols; j++) { ring[j] = x[i + j]; } workgroupBarrier(); if (t < p.cols) { heat = ring[t]; }"]))
add("flash_attention", "thread 0 fetches", edited("flash_attention", ["if (t < count)", "for (var j = 0u; t == 0u && j < count; j++)", "[t] = k[start + t]", "[j] = k[start + j]", "[t] = v[start + t]", "[j] = v[start + j]"]))
add("moving_average", "thread 0 fetches", edited("moving_average", ["cell = t; cell <", "cell = 0u; t == 0u && cell <", "cell += WG", "cell++"]))
add("blur", "thread 0 fetches", edited("blur", ["r = t.y; r < SPAN; r += TILE", "r = 0u; t.x + t.y == 0u && r < SPAN; r++", "c = t.x; c < SPAN; c += TILE", "c = 0u; c < SPAN; c++"]))
add("matmul_tiled", "thread 0 fetches", matmul("matmul_tiled", 8, 8, 4, 4, 8).replace("at = t; at <", "at = 0u; t == 0u && at <").replace("at += 64u", "at++"))
for name in ["row_sum", "row_argmax", "rms_norm_rows", "stable_variance", "softmax_rows", "cross_entropy_grad", "running_sum"]:
    add(name, "workgroups of 4", sized(course.find(name).solution, 4))
for name in ["stable_variance", "layer_norm_rows", "cross_entropy_grad"]:
    add(name, "four threads go along the row", edited(name, [ROW_LOOP, "for (var col = t; t < 4u && col < p.cols; col += 4u)"]))
add("softmax_rows", "every thread finds the maximum", edited("softmax_rows", [f"{ROW_LOOP} {{ mine", "for (var col = 0u; col < p.cols; col++) { mine", "workgroup_max(t, mine)", "mine"]))
add("cross_entropy_grad", "every thread finds the maximum", edited("cross_entropy_grad", [f"{ROW_LOOP} {{ mine", "for (var col = 0u; col < p.cols; col++) { mine", "workgroup_max(t, mine)", "mine"]))
add("layer_norm_backward", "every thread finds the mean", edited("layer_norm_backward", [f"{ROW_LOOP} {{ sum", "for (var col = 0u; col < p.cols; col++) { sum", "workgroup_sum(t, sum)", "sum"]))
add("rms_norm_rows", "thread 0 writes the row", edited("rms_norm_rows", [f"{ROW_LOOP} {{\n        y[", "for (var col = 0u; t == 0u && col < p.cols; col++) { y["]))
flat("blur", "4 × 4 pixels in registers", "ceil(cols / 32), ceil(rows / 32)", "8, 8", """var near = array<f32, 64>(); for (var j = 0u; j < 64u; j++) { near[j] = pixel(i32(4u * id.y + j / 8u) - 2, i32(4u * id.x + j % 8u) - 2); }
    for (var j = 0u; j < 16u; j++) { var s = 0.0; for (var k = 0u; k < 25u; k++) { s += near[(j / 4u + k / 5u) * 8u + j % 4u + k % 5u]; } let row = 4u * id.y + j / 4u; let col = 4u * id.x + j % 4u; if (row < p.rows && col < p.cols) { y[row * p.cols + col] = s / 25.0; } }""")
add("tile_transpose", "a tile that nobody else reads", edited("tile_transpose", ["left + t.y < p.cols && top + t.x < p.rows", "left + t.x < p.cols && top + t.y < p.rows", "y[(left + t.y) * p.rows + top + t.x] = tile[t.x][t.y]", "y[(left + t.x) * p.rows + top + t.y] = tile[t.y][t.x]", "TILE = 16u", "TILE = 8u"]))
flat("matmul_coalesced", "a thread for each column", "ceil(n / 16)", 16, f"let col = id.x; for (var row = 0u; col < p.n && row < p.m; row++) {{ let id = vec2u(col, row); {ONE_RESULT['matmul_coalesced'][1]} }}")
flat("conv_layer", "a thread for each row", "1, ceil(rows / 16), filters", "1, 16", "for (var col = 0u; col < p.cols; col++) { one(vec3u(col, id.y, id.z)); }", "fn one(id: vec3u) {" + course.find("conv_layer").solution.partition("@compute")[2].partition("{")[2])
flat("split_heads", "a thread for each column", "ceil(width / 16), 1, heads", 16, f"let own = id; for (var token = 0u; own.x < p.width && token < p.tokens; token++) {{ let id = vec3u(own.x, token, own.z); {ONE_RESULT['split_heads'][1]} }}")
flat("bias_backward", "one workgroup", "1", 256, "for (var col = t; col < p.cols; col += 256u) { var s = 0.0; for (var r = 0u; r < p.rows; r++) { s += dy[r * p.cols + col]; } dbias[col] = s; }")
