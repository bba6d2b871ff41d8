"""Answers that students might give, each as a few edits to an exercise's solution.

An edit is a pair of texts, old and new, and replaces every occurrence.
"""

# ruff: noqa: E501  (An edit reads best on one line.)

from gpulab import course


def edited(name, edits):
    """The solution of an exercise after some edits. With none, its starter."""
    exercise = course.find(name)
    source = exercise.solution if edits else exercise.starter
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, f"{name} no longer contains {old!r}"
        source = source.replace(old, new)
    return source


def faults(verdict):
    """What is wrong with an answer, in the words of WRONG."""
    found = {finding.kind for finding in verdict.findings}
    if verdict.mismatch:
        found.add("unwritten" if verdict.mismatch.unwritten.any() else "values")
    return found


def flat(table):
    return [(name, *answer) for name, answers in table.items() for answer in answers]


BOUNDS, DIVERGENCE, UNSET = "out-of-bounds", "barrier-divergence", "uninitialized"
LOOSE_GUARD = (BOUNDS, "i >= p.n", "i > p.n")
ROW_LOOP = "for (var col = t; col < p.cols; col += WG)"
SHORT_ROWS_ONLY = (ROW_LOOP, "for (var col = t; col < min(p.cols, WG); col += WG)")
NO_EPS = ("values", " + p.eps", "")
LAZY_MAXIMA = [("values", "-3.4028234e38", start) for start in ("0.0", "-1000.0", "-1e20")]
NO_PEAK = ("values", " - peak)", ")")

# Plausible mistakes: the fault that each must be failed for, and its edits.
WRONG = {
    "to_celsius": [
        ("values", "* 5.0 / 9.0", "* f32(5 / 9)"),
        ("values", "(x[i] - 32.0)", "x[i] - 32.0"),
        ("unwritten", "i >= p.n", "i >= p.n || p.n / 4u == 0u"),
    ],
    "crossfade": [LOOSE_GUARD, ("unwritten", "i >= p.n", "i >= p.n - 1u")],
    "ramp": [
        ("values", "f32(p.n - 1u)", "f32(p.n)"),
        ("values", "f32(i) / f32(p.n - 1u)", "f32(i / (p.n - 1u))"),
    ],
    "differences": [
        (BOUNDS, "i > 0u", "i - 1u >= 0u"),
        ("unwritten", "i >= p.n", "i >= p.n || i == 0u"),
    ],
    "mirror": [
        (BOUNDS, "p.cols - 1u - col", "p.cols - col"),
        ("values", "x[row * p.cols", "x[row * p.rows"),
        ("race", " || col >= p.cols", ""),
    ],
    "gain_and_offset": [
        ("values", "gain[row] + offset[col]", "gain[col] + offset[row]"),
        (BOUNDS, "||", "&&"),
    ],
    "to_planes": [
        ("values", "(channel * p.rows + row) * p.cols + col", "(channel * p.cols + col) * p.rows + row"),
        ("values", "p.channels + channel", "3u + channel"),
        (BOUNDS, " || channel >= p.channels", ""),
    ],
    "grid_stride": [
        ("race", "groups.x * WG", "WG"),
        ("unwritten", "groups.x * WG", "3u * WG"),
    ],
    "copy_view": [("values", "p.start + ", ""), ("values", "col * p.col_step", "col")],
    "gather_rows": [
        ("values", "ids[row] * p.cols", "ids[row]"),
        (BOUNDS, "row >= p.n || ", ""),
    ],
    "reverse_in_place": [
        ("race", "p.n / 2u", "p.n"),
        ("race", "i >= p.n / 2u", "i > p.n / 2u"),
        ("values", "= mine;", "= x[i];"),
    ],
    "one_trip": [
        ("values", "value * g + value", "value * g + g"),
        ("values", "positive * positive - g", "positive * (positive - g)"),
    ],
    "horner": [
        ("values", "c[term]", "c[p.terms - 1u - term]"),
        ("values", "total * value + c[term]", "(total + c[term]) * value"),
    ],
    "four_at_once": [
        (BOUNDS, "p.n / 4u", "p.n"),
        ("unwritten", "ceil(n / 256)", "max(1, floor(n / 256))"),
    ],
    "along_the_rows": [
        ("unwritten", "ceil(cols / 32), ceil(rows / 2)", "ceil(rows / 32), ceil(cols / 2)"),
        ("race", "row * p.cols", "row * p.rows"),
    ],
    "interleave": [
        ("race", "turn * WG", "turn * EACH"),
        ("unwritten", "group.x * WG * EACH", "group.x * WG"),
    ],
    "tile_transpose": [
        (UNSET, "= tile[t.x][t.y]", "= tile[t.y][t.x]"),
        ("unwritten", "left + t.y < p.cols && top + t.x < p.rows", "top + t.y < p.rows && left + t.x < p.cols"),
    ],
    "pad_the_tile": [
        ("values", "tile[t.x][r]", "tile[r][t.x]"),
        ("race", "workgroupBarrier();", ""),
    ],
    "rank_in_row": [
        ("race", "workgroupBarrier();", ""),
        (UNSET, "col < p.cols", "col < WG"),
        ("values", "row[col] < row[t]", "row[col] <= row[t] && col != t"),
    ],
    "missing_barrier": [
        ("race", "workgroupBarrier", "storageBarrier"),
        ("race", "block[t] = x[i];\n    workgroupBarrier();", "workgroupBarrier();\n    block[t] = x[i];"),
    ],
    "early_return": [
        (DIVERGENCE, "x[i]; }\n    workgroupBarrier();", "x[i]; workgroupBarrier(); }"),
        (BOUNDS, "if (i < p.n) { y", "{ y"),
    ],
    "moving_average": [
        (UNSET, "tile[cell] = value;", "if (i >= 0 && i < i32(p.n)) { tile[cell] = value; }"),
        ("values", "k <= 2u", "k < 2u"),
        (UNSET, "cell < WG + 2u * RADIUS", "cell < WG"),
    ],
    "diffuse": [
        ("race", "workgroupBarrier();  // All have read.", ""),
        ("values", "(t + p.cols - 1u) % p.cols", "(t - 1u) % p.cols"),
    ],
    "blur": [
        ("values", " - 2", ""),
        (DIVERGENCE, "let left = group.x * TILE;", "let left = group.x * TILE; if (left + t.x >= p.cols) { return; }"),
    ],
    "row_sum": [
        ("race", "workgroupBarrier();", ""),
        ("values", *SHORT_ROWS_ONLY),
        ("unwritten", "@compute", "// @workgroups min(rows, 64)\n@compute"),
        ("race", "if (t == 0u)", "workgroupBarrier(); if (true)"),
    ],
    "row_max": [
        *LAZY_MAXIMA,
        ("values", "col < p.cols", "col < min(p.cols, 8192u)"),
        (UNSET, "partial[t] = best;", "if (t < p.cols) { partial[t] = best; }"),
    ],
    "tidy_tree": [
        ("values", "gap > 0u", "gap > 1u"),
        (DIVERGENCE, "workgroupBarrier();\n        if (t < gap) {", "if (t < gap) { workgroupBarrier();"),
    ],
    "row_argmax": [
        ("values", " || (b.value == a.value && b.col < a.col)", ""),
        *LAZY_MAXIMA,
    ],
    "count_above": [
        (UNSET, "if (t == 0u) { atomicStore(&found, 0u); }", ""),
        ("race", "0u); }\n    workgroupBarrier();", "0u); }"),
        ("race", "1u); }\n    workgroupBarrier();", "1u); }"),
        ("race", "if (t == 0u) { atomicStore", "if (id.x == 0u) { atomicStore(&count[0], 0u); }\n if (t == 0u) { atomicStore"),
        ("values", "> p.threshold", ">= p.threshold"),
        ("values", "atomicAdd(&count[0]", "atomicStore(&count[0]"),
    ],
    "histogram": [
        (UNSET, "if (t < BINS) { atomicStore(&bins[t], 0u); }", ""),
        ("race", "workgroupBarrier();", ""),
        ("values", "/ 16u", "% 16u"),
        ("values", "atomicAdd(&counts", "atomicStore(&counts"),
    ],
    "running_sum": [
        ("race", "workgroupBarrier();  // All have read.", ""),
        ("values", "carry +=", "carry ="),
    ],
    "matmul_naive": [
        ("values", "row * p.k", "row * p.n"),
        ("values", "b[i * p.n + col]", "b[col * p.k + i]"),
    ],
    "matmul_coalesced": [
        (BOUNDS, "id.x / p.n", "id.x / p.m"),
        ("unwritten", "id.x % p.n", "id.x % p.m"),
    ],
    "matmul_ragged": [
        ("race", "workgroupBarrier();  // All have finished with these tiles.", ""),
        (UNSET, "tile_a[t.y][t.x] = 0.0;", ""),
        (DIVERGENCE, "var sum", "if (row >= p.m || col >= p.n) { return; } var sum"),
    ],
    "matmul_tiled": [
        ("values", "tile_b[t.x][i]", "tile_b[i][t.x]"),
        ("values", "start < p.k", "start < p.n"),
        ("race", "workgroupBarrier();  // All have finished with them.", ""),
    ],
    "matmul_strip": [
        ("values", "tile_a[4u * t.y + r]", "tile_a[t.y + 4u * r]"),
        ("values", "sums[r] +=", "sums[r] ="),
    ],
    "matmul_registers": [
        ("values", "sums[r][s]", "sums[s][r]"),
        (BOUNDS, "row < p.m && col < p.n) { c", "row - r < p.m && col - s < p.n) { c"),
    ],
    "matmul_double_buffer": [
        ("race", "start / TILE % 2u", "start % 2u"),
        ("race", "tile_b[side]", "tile_b[0]"),
    ],
    "dilated_conv": [
        ("values", "i * p.stride + tap * p.dilation", "i * p.dilation + tap * p.stride"),
        ("values", "w[tap]", "w[p.taps - 1u - tap]"),
        (BOUNDS, "p.out_n", "p.n"),
    ],
    "max_pool": [
        *LAZY_MAXIMA,
        (BOUNDS, "max(left, 0)", "left"),
    ],
    "conv_layer": [
        ("values", "id.z * p.channels + channel", "channel * p.filters + id.z"),
        ("values", "p.size / 2u", "1u"),
    ],
    "unfold_patches": [
        ("values", "id.y / p.size % p.size", "id.y / p.size"),
        ("values", "id.x / p.out_cols", "id.x / p.cols"),
    ],
    "avg_pool_backward": [
        ("values", "f32(p.size * p.size)", "f32(p.size)"),
        (BOUNDS, "min(id.xy / p.stride, vec2u(p.out_cols, p.out_rows) - 1u)", "id.xy / p.stride"),
    ],
    "rms_norm_rows": [NO_EPS, ("values", "workgroup_sum(t, squares)", "squares")],
    "stable_variance": [
        ("values", "deviation * deviation", "x[first + col] * x[first + col] - mean * mean"),
        ("values", "x[first + col] - mean", "x[first + col] - 10000.0", "squares) / f32(p.cols)", "squares) / f32(p.cols) - (mean - 10000.0) * (mean - 10000.0)"),
        ("values", "squares) / f32(p.cols)", "squares) / f32(p.cols - 1u)"),
    ],
    "layer_norm_rows": [
        NO_EPS,
        ("values", "deviation * deviation", "x[first + col] * x[first + col] - mean * mean"),
    ],
    "fused_add_norm": [
        ("unwritten", "total[first + col] = sum;", ""),
        ("values", "kept[col / WG]", "kept[0]"),
    ],
    "softmax_overflow": [
        ("values", "peak = x[first]", "peak = 0.0"),
        ("values", "max(peak, x[first + col])", "peak"),
    ],
    "softmax_rows": [
        NO_PEAK,
        *LAZY_MAXIMA,
        ("values", "workgroup_max(t, mine)", "mine"),
        ("values", "p.cols; col += WG) { mine", "min(p.cols, WG); col += WG) { mine"),
    ],
    "online_softmax": [
        *LAZY_MAXIMA,
        ("values", "sum * exp(mine - raised)", "sum"),
        ("values", "sum * exp(mine - peak)", "sum"),
    ],
    "causal_attention": [
        *LAZY_MAXIMA,
        ("values", "j <= i", "j < p.n"),
        ("values", "max(peak, score)", "select(peak, max(peak, score), j < 16u)"),
        ("values", "blend * shrink", "blend"),
        ("values", "max(peak, score)", "dot(query, k[0]) / 2.0"),
    ],
    "flash_attention": [
        *LAZY_MAXIMA,
        (UNSET, "j < count", "j < BLOCK"),
        ("values", "max(peak, score)", "select(peak, max(peak, score), start == 0u)"),
        ("race", "workgroupBarrier();  // All have finished with it.", ""),
        (DIVERGENCE, "var peak", "if (id.x >= p.queries) { return; } var peak"),
    ],
    "swish_forward": [
        ("values", "p.beta * value", "value"),
        ("values", "1.0 / (1.0 + exp(-clamp(z, -80.0, 80.0)))", "exp(z) / (1.0 + exp(z))"),
    ],
    "swish_backward": [("values", "dy[i] * ", ""), ("values", "s + z * s", "s + x[i] * s")],
    "bias_backward": [
        ("values", "= sum;", "= sum / f32(p.rows);"),
        ("unwritten", "ceil(cols / 64)", "ceil(rows / 64)"),
    ],
    "rms_norm_backward": [
        ("values", " - x[first + col] * pull", ""),
        ("values", "weight[col] * value", "value"),
    ],
    "layer_norm_backward": [
        ("values", " - shift", ""),
        ("values", "gradients += g", "gradients += dy[first + col]"),
    ],
    "add_norm_backward": [
        ("values", " + dtotal[first + col]", ""),
        ("values", "= dy[first + col] *", "= (dy[first + col] + dtotal[first + col]) *", "pull) + dtotal[first + col]", "pull)"),
    ],
    "cross_entropy_grad": [NO_PEAK, *LAZY_MAXIMA, ("values", " / f32(p.rows)", "")],
    "adam_step": [
        ("values", "f32(p.step)", "1.0"),
        ("values", "/ (spread + p.eps)", "/ sqrt(spread * spread + p.eps)"),
        ("unwritten", "v[i] = square;", ""),
    ],
    "bias_gelu": [
        ("values", "i % p.cols", "i / p.cols"),
        ("values", "z * z * z", "pow(z, 3.0)"),
    ],
    "port_from_cuda": [
        ("values", "select(p.leak * sum, sum,", "select(sum, p.leak * sum,"),
        (BOUNDS, "if (j >= 0) { sum += x[row * p.cols + u32(j)]; }", "sum += select(0.0, x[row * p.cols + u32(j)], j >= 0);"),
        ("values", "j = i32(col) - 2; j <= i32(col)", "j = col - 2; j <= col"),
    ],
    "fault_in_cuda": [
        ("race", "workgroupBarrier();", "if (gap == WG / 2u) { workgroupBarrier(); }"),
        (DIVERGENCE, "workgroupBarrier();", "if (t < 32u) { workgroupBarrier(); }"),
    ],
    "split_heads": [
        ("values", "head * p.tokens + token", "token * p.heads + head"),
        ("values", "+ head * p.width", "+ 3u * head * p.width", "source + third", "source + p.width", "2u * third]", "2u * p.width]"),
    ],
}  # fmt: skip

STARTER = ()
# Each thread takes a run of a row, as it would on a CPU.
IN_RUNS = (ROW_LOOP, "for (var col = t * p.cols / WG; col < (t + 1u) * p.cols / WG; col++)")
FOLDED_ALONE = (
    "gap = WG / 2u; gap > 0u; gap /= 2u) {\n        workgroupBarrier();\n        if (t < gap) {",
    "gap = 1u; gap < WG; gap++) { if (gap == 1u) { workgroupBarrier(); } if (t == 0u) {",
)
UNTILED = (
    "sum += tile_a[t.y][i] * tile_b[i][t.x];",
    "if (row < p.m && col < p.n && start + i < p.k) {"
    " sum += a[row * p.k + start + i] * b[(start + i) * p.n + col]; }",
)

# Right and safe, but wasteful: the measures that each must exceed, and its edits.
NAIVE = {
    "grid_stride": [("threads", "@compute", "// @workgroups ceil(n / 64)\n@compute")],
    "one_trip": [("global_loads global_stores", *STARTER)],
    "horner": [
        ("global_loads", "total * value", "total * x[i]"),
        ("global_stores", "+ c[term];", "+ c[term]; y[i] = total;"),
    ],
    "four_at_once": [
        ("threads", "n / 256", "n / 64"),
        ("global_accesses", "array<vec4f>", "array<f32>", "y[i] = p.a * x[i] + y[i];", "for (var j = i; j < p.n; j += p.n / 4u) { y[j] += p.a * x[j]; }"),
    ],
    "along_the_rows": [("global_sectors", *STARTER)],
    "interleave": [
        ("global_sectors", *STARTER),
        ("threads", "EACH = 8u", "EACH = 1u", "n / 512", "n / 64"),
    ],
    "tile_transpose": [
        ("global_sectors", "left + t.y < p.cols && top + t.x < p.rows", "left + t.x < p.cols && top + t.y < p.rows",
         "y[(left + t.y) * p.rows + top + t.x] = tile[t.x][t.y]", "y[(left + t.x) * p.rows + top + t.y] = tile[t.y][t.x]"),
    ],
    "pad_the_tile": [
        ("bank_conflicts", *STARTER),
        ("global_sectors", "tile[t.x][r]", "x[(left + t.x) * p.n + top + r]"),
    ],
    "rank_in_row": [("global_loads", "row[col]", "x[first + col]")],
    "missing_barrier": [("global_loads", "block[BLOCK - 1u - t]", "x[i + BLOCK - 1u - 2u * t]")],
    "early_return": [("global_loads", "block[0]", "x[i - t]")],
    "moving_average": [
        ("global_loads", "sum += tile[t + k];", "let at = first + t + k - RADIUS; if (at < p.n) { sum += x[at]; }"),
    ],
    "diffuse": [
        ("global_loads global_stores", "ring[t] = heat;", "if (t < p.cols) { y[i] = heat; }",
         "ring[(", "y[i - t + (", "workgroupBarrier", "storageBarrier"),
    ],
    "blur": [
        ("global_loads global_sectors", "tile[t.y + r][t.x + c]", "pixel(i32(top + t.y + r) - 2, i32(left + t.x + c) - 2)"),
    ],
    "row_sum": [("global_sectors", *IN_RUNS)],
    "row_max": [("global_sectors", *IN_RUNS)],
    "tidy_tree": [("bank_conflicts", *STARTER), ("global_sectors", *IN_RUNS), ("fan_in", "WG = 128u", "WG = 32u", *FOLDED_ALONE)],
    "row_argmax": [("global_sectors", *IN_RUNS)],
    "count_above": [
        ("global_stores stores_per_workgroup", "atomicAdd(&found", "atomicAdd(&count[0]"),
        ("lane_efficiency", "workgroup_size(64)", "workgroup_size(1)"),
    ],
    "histogram": [
        ("global_stores stores_per_workgroup", "atomicAdd(&bins", "atomicAdd(&counts"),
        ("fetched_alone", "if (id.x < p.n) { atomicAdd(&bins[x[id.x]",
         "for (var i = id.x; t == 0u && i < min(id.x + 128u, p.n); i++) { atomicAdd(&bins[x[i]"),
    ],
    "running_sum": [
        ("global_sectors", "WG = 64u", "WG = 1u"),
        ("fan_in", "gap < WG; gap *= 2u", "gap < 2u; gap++", "if (t >= gap) { sum += chunk[t - gap]; }", "for (var j = 0u; j < t; j++) { sum += chunk[j]; }"),
        ("global_loads",
         "y[first + col] = carry + sum;", "var all = carry; for (var j = start; j <= col; j++) { all += x[first + j]; } y[first + col] = all;"),
    ],
    "matmul_coalesced": [("global_sectors", *STARTER)],
    "matmul_ragged": [("global_loads", *UNTILED)],
    "matmul_tiled": [
        ("global_loads", "TILE = 16u", "TILE = 4u"),
        ("global_sectors", "let top", "let t = thread.yx; let top", ") t: vec3u", ") thread: vec3u"),
    ],
    "matmul_strip": [
        ("shared_loads", "* from_b", "* tile_b[i][t.x]"),
        ("global_loads", "= tile_b[i][t.x]", "= load_b(start + i, col)"),
    ],
    "matmul_registers": [
        ("shared_loads", "* from_b", "* vec4f(tile_b[i][s], tile_b[i][s + 1], tile_b[i][s + 2], tile_b[i][s + 3])"),
        ("global_loads", "tile_a[4u * t.y + r][i]", "load_a(top + 4u * t.y + r, start + i)"),
    ],
    "matmul_double_buffer": [
        ("spare_barriers", *STARTER),
        ("global_loads", "tile_a[side][t.y * TILE + i]", "load_a(id.y, start + i)"),
    ],
    "rms_norm_rows": [("global_sectors", *IN_RUNS)],
    "layer_norm_rows": [("global_sectors", *IN_RUNS)],
    "fused_add_norm": [
        ("global_loads", "= kept[col / WG] *", "= total[first + col] *"),
        ("global_stores", "kept[col / WG]", "y[first + col]"),
    ],
    "softmax_rows": [("global_sectors", *IN_RUNS)],
    "online_softmax": [
        ("global_sectors", *IN_RUNS),
        ("global_loads", "let total = workgroup_sum(t, sum * exp(mine - peak));",
         f"sum = 0.0; {ROW_LOOP} {{ sum += exp(x[first + col] - peak); }} let total = workgroup_sum(t, sum);"),
    ],
    "causal_attention": [
        ("global_loads", "dot(query,", "dot(q[i],"),
        ("global_stores", "peak = raised;", "peak = raised; y[i] = blend;"),
    ],
    "flash_attention": [
        ("barriers_per_workgroup", "start += BLOCK", "start++", "min(BLOCK, p.keys - start)", "1u"),
        ("global_loads loads_per_workgroup", "block_k[j]", "k[start + j]", "block_v[j]", "v[start + j]"),
        ("global_stores", "// All have finished with it.", "if (id.x < p.queries) { y[id.x] = blend; }"),
    ],
    "bias_backward": [("global_sectors", "cols / 64", "cols", "workgroup_size(64)", "workgroup_size(1)")],
    "rms_norm_backward": [("global_sectors", *IN_RUNS)],
    "layer_norm_backward": [("global_sectors", *IN_RUNS)],
    "add_norm_backward": [("global_loads", "pair.x", "total[first + col]")],
    "adam_step": [
        ("global_loads", "direction = mean", "direction = m[i]"),
        ("global_stores", "m[i] = mean;", "m[i] *= p.beta1; m[i] += (1.0 - p.beta1) * g;"),
    ],
    "split_heads": [
        ("global_sectors", "let token = id.y;", "let id = thread.yxz; let token = id.y;", ") id: vec3u", ") thread: vec3u",
         "ceil(width / 16), ceil(tokens / 4)", "ceil(tokens / 32), width", "(16, 4)", "(32)"),
    ],
}  # fmt: skip

# Other good ways to do it, beyond another workgroup size, which the tests try by themselves.
FAIR = {
    "one_trip": [("value * g + value", "x[i] * gate[i] + x[i]")],
    "adam_step": [("g * g", "grad[i] * grad[i]")],
    "along_the_rows": [("ceil(cols / 32), ceil(rows / 2)", "ceil(cols / 8), ceil(rows / 8)", "(32, 2)", "(8, 8)")],
    "interleave": [("first + turn * WG + t", "group.x * WG + t + turn * WG * ((p.n + 511u) / 512u)")],
    "four_at_once": [("n / 256", "n / 1024", "size(64)", "size(256)")],
    "tile_transpose": [("TILE = 16u", "TILE = 8u")],
    "pad_the_tile": [("TILE + 1u", "TILE", "tile[r][t.x]", "tile[r][t.x ^ r]", "tile[t.x][r]", "tile[t.x][r ^ t.x]")],
    "blur": [("TILE = 16u", "TILE = 8u")],
    "row_sum": [
        ("partial[t] = sum;",
         "sum = subgroupAdd(sum); partial[t] = select(0.0, sum, lane == 0u);",
         "t: u32) {", "t: u32, @builtin(subgroup_invocation_id) lane: u32) {"),
    ],
    "count_above": [
        ("size(64)", "size(32)"),
        ("atomicLoad(&found)", "atomicExchange(&found, 0u)"),
    ],
    "histogram": [("size(128)", "size(32)"), ("size(128)", "size(256)")],
    "matmul_coalesced": [("n / 64", "n / 16", "size(64)", "size(16)")],
    "matmul_ragged": [("TILE = 8u", "TILE = 16u")],
    "matmul_tiled": [("TILE = 16u", "TILE = 8u")],
    "matmul_double_buffer": [("TILE = 16u", "TILE = 8u", "/ 16", "/ 8")],
    "matmul_strip": [("TILE = 16u", "TILE = 32u", "/ 16", "/ 32")],
    "fused_add_norm": [
        ("var kept = array<f32, MAX_COLS / WG>();", "", "col / WG", "col",
         "const MAX_COLS", "var<workgroup> kept: array<f32, MAX_COLS>;\nconst MAX_COLS"),
    ],
    "flash_attention": [("BLOCK = 32u", f"BLOCK = {size}u") for size in (16, 64, 256)],
    "softmax_rows": [("-3.4028234e38", "-1e30"), ("exp(x[first + col] - peak) / total", "exp(x[first + col] - (peak + log(total)))")],
    "online_softmax": [("-3.4028234e38", "x[first]")],
    "causal_attention": [("-3.4028234e38", "dot(query, k[0]) / 2.0")],
    "stable_variance": [("x[first + col] - mean", "x[first + col] - x[first]", "sum += x[first + col]", "sum += x[first + col] - x[first]",
                         "squares) / f32(p.cols)", "squares) / f32(p.cols) - mean * mean")],
    "swish_forward": [("clamp(z, -80.0, 80.0)", "z")],
    "split_heads": [("(16, 4)", "(8, 8)", "width / 16", "width / 8", "tokens / 4", "tokens / 8")],
}  # fmt: skip
