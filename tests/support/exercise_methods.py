"""Whole other ways to answer the exercises: honest ones, and ones that miss the point.

`honest(name)`, `serial(name)`, `only_small(name)` and `off_method(name)` give sources by label.
Exercises that share a form have theirs generated from the solution.
"""

# ruff: noqa: E501  (A line of WGSL reads best whole.)

import re

from exercise_answers import FOLDED_ALONE, ROW_LOOP, edited

from gpulab import course

ID = "@builtin(global_invocation_id) id: vec3u"
GROUP = "@builtin(workgroup_id) group: vec3u"
LOCAL = "@builtin(local_invocation_index) t: u32"

MATMUL = "var sum = 0.0; for (var i = 0u; i < p.k; i++) { sum += a[id.y * p.k + i] * b[i * p.n + id.x]; } c[id.y * p.n + id.x] = sum;"
# For a solution whose threads cooperate, or that has its own grid: its results, and one of them.
ONE_RESULT = {
    "grid_stride": ("n", "y[id.x] = clamp(x[id.x], -p.limit, p.limit);"),
    "four_at_once": ("n / 4", "y[id.x] += p.a * x[id.x];"),
    "along_the_rows": ("rows * cols", "let d = a[id.x] - b[id.x]; y[id.x] = d * d;"),
    "interleave": ("n", "y[id.x] = x[id.x] * x[id.x];"),
    "tile_transpose": ("cols, rows", "y[id.x * p.rows + id.y] = x[id.y * p.cols + id.x];"),
    "pad_the_tile": ("n, n", "y[id.y * p.n + id.x] = x[id.y * p.n + id.x] + x[id.x * p.n + id.y];"),
    "rank_in_row": ("cols, rows", "let i = id.y * p.cols; var r = 0u; for (var j = 0u; j < p.cols; j++) { r += u32(x[i + j] < x[i + id.x]); } y[i + id.x] = r;"),
    "missing_barrier": ("n", "y[id.x] = x[id.x] + x[id.x ^ 63u];"),
    "early_return": ("n", "y[id.x] = x[id.x] - x[id.x / 64u * 64u];"),
    "moving_average": ("n", "var s = 0.0; for (var k = 0u; k < 9u; k++) { if (id.x + k - 4u < p.n) { s += x[id.x + k - 4u]; } } y[id.x] = s / 9.0;"),
    "diffuse": ("rows", """var a = array<f32, 64>(); for (var j = 0u; j < p.cols; j++) { a[j] = x[id.x * p.cols + j]; }
        for (var s = 0u; s < p.steps; s++) { var left = a[p.cols - 1u]; let head = a[0];
            for (var j = 0u; j < p.cols; j++) { let own = a[j]; a[j] = 0.25 * left + 0.5 * own + 0.25 * select(a[(j + 1u) % p.cols], head, j + 1u == p.cols); left = own; } }
        for (var j = 0u; j < p.cols; j++) { y[id.x * p.cols + j] = a[j]; }"""),
    "blur": ("cols, rows", "var s = 0.0; for (var k = 0; k < 25; k++) { s += pixel(i32(id.y) + k / 5 - 2, i32(id.x) + k % 5 - 2); } y[id.y * p.cols + id.x] = s / 25.0;"),
    "count_above": ("n", "if (x[id.x] > p.threshold) { atomicAdd(&count[0], 1u); }"),
    "histogram": ("n", "atomicAdd(&counts[x[id.x] / 16u], 1u);"),
    "running_sum": ("rows", "var s = 0.0; for (var i = id.x * p.cols; i < (id.x + 1u) * p.cols; i++) { s += x[i]; y[i] = s; }"),
    **dict.fromkeys(["matmul_coalesced", "matmul_ragged", "matmul_strip", "matmul_registers", "matmul_double_buffer"], ("n, m", MATMUL)),
    "matmul_tiled": ("n, m", MATMUL.replace("b[i * p.n + id.x]", "b[id.x * p.k + i]")),
    "flash_attention": ("queries", """let query = q[id.x]; var peak = -3e38; var sum = 0.0; var blend = vec4f();
        for (var j = 0u; j < p.keys; j++) { let s = dot(query, k[j]) / 2.0; let top = max(peak, s);
            sum = sum * exp(peak - top) + exp(s - top); blend = blend * exp(peak - top) + exp(s - top) * v[j]; peak = top; }
        y[id.x] = blend / sum;"""),
    "bias_backward": ("cols", "var s = 0.0; for (var r = 0u; r < p.rows; r++) { s += dy[r * p.cols + id.x]; } dbias[id.x] = s;"),
    "split_heads": ("width, tokens, heads", """let third = p.heads * p.width; let at = id.y * 3u * third + id.z * p.width + id.x;
        let i = (id.z * p.tokens + id.y) * p.width + id.x; q[i] = qkv[at]; k[i] = qkv[at + third]; v[i] = qkv[at + 2u * third];"""),
}  # fmt: skip
# Of those, the ones whose lesson is not cooperation.
INDEPENDENT = {"four_at_once", "along_the_rows", "bias_backward", "split_heads", "matmul_coalesced"}

# By name and then by label, for an exercise whose solution has a form that the rules below miss.
# These stand in for the generated answers: serial ones, ones that only work small, and honest ones.
OWN_SERIAL, OWN_SMALL, OWN_HONEST = {}, {}, {}


def with_main(name, main, top=""):
    """The solution's declarations, with another entry point and no grid line."""
    declarations = course.find(name).solution.partition("@compute")[0]
    return re.sub(r"// @workgroups.*", "", declarations) + f"{top}\n{main}\n"


def is_by_row(name):
    return ROW_LOOP in course.find(name).solution


def dealt(name, grid, size, loop):
    """One result at a time, with `loop` choosing a thread's `item`s. `grid` may use `COUNT`."""
    exercise = course.find(name)
    own = exercise.solution.partition("@compute")[2].partition("{")[2].rpartition("}")[0]
    extent, body = ONE_RESULT.get(name, (exercise.threads, own))
    sides = [*extent.split(","), "1", "1"][:3]
    x, y, z = (re.sub(r"[a-z_]+", r"p.\g<0>", f"({side})") for side in sides)
    count = " * ".join(f"({side})" for side in sides)
    main = f"""fn one(id: vec3u) {{ {body} }}
// @workgroups {grid.replace("COUNT", f"({count})")}
@compute @workgroup_size({size})
fn main({ID}, {GROUP}, {LOCAL}, @builtin(num_workgroups) groups: vec3u) {{
    let total = {x} * {y} * {z};
    {loop} {{
        one(vec3u(item % {x}, item / {x} % {y}, item / ({x} * {y})));
    }}
}}"""
    return with_main(name, main)


def strided(name, grid, size):
    return dealt(
        name, grid, size, f"for (var item = id.x; item < total; item += groups.x * {size}u)"
    )


def serial(name):
    """Right, but with little or none of the work shared."""
    if name in OWN_SERIAL:
        return OWN_SERIAL[name]
    if is_by_row(name):
        return _serial_rows(name)
    by_first = (
        "for (var item = group.x * 64u; t == 0u && item < min(group.x * 64u + 64u, total); item++)"
    )
    answers = {
        "one thread": strided(name, "1", 1),
        "thread 0 of each workgroup": dealt(name, "ceil(COUNT / 64)", 64, by_first),
    }
    if ONE_RESULT.get(name, [""])[0] != "rows":
        answers["workgroups of one"] = strided(name, "COUNT", 1)
    if name in INDEPENDENT or name not in ONE_RESULT:
        answers["one workgroup"] = strided(name, "1", 256)
    return answers


def _serial_rows(name):
    alone = "for (var col = 0u; t == 0u && col < p.cols; col++)"
    kept = (
        ("MAX_COLS / WG", "MAX_COLS", "col / WG", "col")
        if "kept" in course.find(name).solution
        else ()
    )
    answers = {
        "workgroups of one": edited(
            name, [re.search(r"WG = \d+u", course.find(name).solution)[0], "WG = 1u"]
        ),
        "thread 0 of each workgroup": edited(name, [ROW_LOOP, alone, *kept]),
    }
    if "workgroup_sum" in course.find(name).solution and not kept:
        source = re.sub(r"= (.*?)workgroup_(sum|max)\(t, ", r"= \1(", course.find(name).solution)
        passes = source.count(ROW_LOOP) - (name != "stable_variance")
        answers["every thread reduces the row"] = source.replace(
            ROW_LOOP, "for (var col = 0u; col < p.cols; col++)", passes
        )
    return answers


SUBGROUP_TREE = """fn workgroup_{op}(t: u32, value: f32) -> f32 {{
    let whole = subgroup{Op}(value);
    let lanes = subgroupAdd(1u);
    workgroupBarrier();
    if (t % lanes == 0u) {{ partial[t / lanes] = whole; }}
    workgroupBarrier();
    var result = partial[0];
    for (var s = 1u; s < WG / lanes; s++) {{ result = {combined}; }}
    return result;
}}"""
SUBGROUP_SUM = SUBGROUP_TREE.format(op="sum", Op="Add", combined="result + partial[s]")
SUBGROUP_MAX = SUBGROUP_TREE.format(op="max", Op="Max", combined="max(result, partial[s])")


def honest(name):
    """Good answers that follow from the form of the solution. WRITTEN_HONEST has others."""
    if name in OWN_HONEST:
        return OWN_HONEST[name]
    source, answers = course.find(name).solution, {}
    if is_by_row(name):
        sizes = (16, 32, 256)
        answers |= {f"workgroups of {n}": re.sub(r"WG = \d+u", f"WG = {n}u", source) for n in sizes}
        if "workgroup_sum" in source:
            for op, tree in [("sum", SUBGROUP_SUM), ("max", SUBGROUP_MAX)]:
                source = re.sub(rf"(?s)fn workgroup_{op}.*?\n}}", tree, source)
            answers["subgroups"] = source
            answers["subgroups in 256"] = source.replace("WG = 64u", "WG = 256u")
    elif name in INDEPENDENT or name not in ONE_RESULT:
        few = name in ("causal_attention", "bias_backward")  # Too few results to take many each.
        answers |= {
            "flat workgroups of 16": strided(name, "ceil(COUNT / 16)", 16),
            "flat workgroups of 256": strided(name, "ceil(COUNT / 256)", 256),
            "several to a thread": strided(name, f"ceil(COUNT / {128 if few else 512})", 64),
        }
        if "matmul" not in name:
            answers["a grid-stride loop"] = strided(name, "8", 64)
    return answers


def resized(name):
    """The solution at other workgroup sizes, where nothing else has to change with the size."""
    exercise = course.find(name)
    source, old, sizes = exercise.solution, "", []
    if "@workgroups" in source or is_by_row(name) or name in OWN_HONEST:
        return {}
    if "const WG" in source:
        old = re.search(r"WG = \d+u", source)[0]
        holds_a_row = "at most" in exercise.task or "64" in exercise.task
        sizes = ["WG = 128u" if holds_a_row else "WG = 32u", "WG = 256u"]
    elif "size(64)" in source:
        old, sizes = "size(64)", ["size(32)", "size(100)"]
    elif "size(8, 8)" in source:
        old, sizes = "size(8, 8)", ["size(16, 4)"]
    return {size: source.replace(old, size) for size in sizes}


def only_small(name):
    """Each workgroup first copies all of the largest input to its own memory."""
    if name in OWN_SMALL:
        return OWN_SMALL[name]
    exercise = course.find(name)
    inputs = exercise.cases()[-1].inputs
    readable = [buffer for buffer in inputs if buffer not in exercise.outputs]
    answers = dict(WRITTEN_SMALL.get(name, {}))
    if not readable or name == "matmul_double_buffer":
        return answers
    buffer, source = max(readable, key=lambda each: inputs[each].size), exercise.solution
    element = re.search(rf" {buffer}: array<(\w+)>", source)[1]
    interface = exercise.kernel().compile().interface
    room = (16384 - interface.workgroup_bytes) // (16 if element == "vec4f" else 4)
    x, y, z = interface.workgroup_size
    local = re.search(r"local_invocation_index\) (\w+)", source)
    copy = f"""for (var at = {local[1] if local else "place"}; at < min(arrayLength(&{buffer}), {room}u); at += {x * y * z}u) {{ whole[at] = {buffer}[at]; }}
    workgroupBarrier();"""
    source = re.sub(rf"\b{buffer}\[", "whole[", source)
    top, main = source.split("fn main(")
    main = main.replace("{", "{ " + copy, 1)
    extra = "" if local else "@builtin(local_invocation_index) place: u32, "
    whole = f"var<workgroup> whole: array<{element}, {room}>;\n"
    return answers | {"the whole input": f"{top}fn main({extra}{main}\n{whole}"}


def off_method(name):
    """Right and parallel, but without the idea that the task names."""
    return OFF_METHOD.get(name, {})


def by_row(name, body, top="", size=64):
    main = f"@compute @workgroup_size(WG)\nfn main({GROUP}, {LOCAL}) {{\n    let first = group.x * p.cols;\n{body}\n}}"
    return re.sub(r"WG = \d+u", f"WG = {size}u", with_main(name, main, top))


def blelloch(size):
    return by_row("running_sum", """
    var carry = 0.0;
    for (var start = 0u; start < p.cols; start += WG) {
        var own = 0.0;
        if (start + t < p.cols) { own = x[first + start + t]; }
        chunk[t] = own;
        for (var gap = 1u; gap < WG; gap *= 2u) {
            workgroupBarrier();
            let right = (t + 1u) * 2u * gap - 1u;
            if (right < WG) { chunk[right] += chunk[right - gap]; }
        }
        let total = workgroupUniformLoad(&chunk[WG - 1u]);
        if (t == 0u) { chunk[WG - 1u] = 0.0; }
        for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
            workgroupBarrier();
            let right = (t + 1u) * 2u * gap - 1u;
            if (right < WG) { let left = chunk[right - gap]; chunk[right - gap] = chunk[right]; chunk[right] += left; }
        }
        workgroupBarrier();
        if (start + t < p.cols) { y[first + start + t] = carry + chunk[t] + own; }
        carry += total;
    }""", size=size)  # fmt: skip


WELFORD = """
var<workgroup> moments: array<vec3f, WG>;
fn merged(a: vec3f, b: vec3f) -> vec3f {
    let n = a.x + b.x;
    if (n == 0.0) { return a; }
    let delta = b.y - a.y;
    return vec3f(n, a.y + delta * b.x / n, a.z + b.z + delta * delta * a.x * b.x / n);
}
fn welford(t: u32, first: u32) -> vec3f {
    var n = 0.0; var mean = 0.0; var squares = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let value = x[first + col]; n += 1.0;
        let delta = value - mean; mean += delta / n; squares += delta * (value - mean);
    }
    moments[t] = vec3f(n, mean, squares);
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { moments[t] = merged(moments[t], moments[t + gap]); }
    }
    return workgroupUniformLoad(&moments[0]);
}"""


def matmul(name, rows, cols, each_y, each_x, depth, staged=True):
    """A workgroup of `cols` × `rows` threads with `each_y` × `each_x` results, in plain loops."""
    height, width = rows * each_y, cols * each_x
    b_at = "j * p.k + i" if name == "matmul_tiled" else "i * p.n + j"
    b_cell = (
        f"let i = at % {depth}u; let j = at / {depth}u;"
        if name == "matmul_tiled"
        else f"let i = at / {width}u; let j = at % {width}u;"
    )
    fetch = f"""
        for (var at = t; at < {height * depth}u; at += {rows * cols}u) {{ left[at] = get_a(top + at / {depth}u, start + at % {depth}u); }}
        for (var at = t; at < {width * depth}u; at += {rows * cols}u) {{ {b_cell} right[i * {width}u + j] = get_b(start + i, side + j); }}
        workgroupBarrier();"""
    from_a = f"left[(ty + r) * {depth}u + i]" if staged else "get_a(top + ty + r, start + i)"
    from_b = f"right[i * {width}u + tx + s]" if staged else "get_b(start + i, side + tx + s)"
    return with_main(name, f"""
var<workgroup> left: array<f32, {height * depth}>;
var<workgroup> right: array<f32, {width * depth}>;
fn get_a(j: u32, i: u32) -> f32 {{ if (j < p.m && i < p.k) {{ return a[j * p.k + i]; }} return 0.0; }}
fn get_b(i: u32, j: u32) -> f32 {{ if (i < p.k && j < p.n) {{ return b[{b_at}]; }} return 0.0; }}
// @workgroups ceil(n / {width}), ceil(m / {height})
@compute @workgroup_size({rows * cols})
fn main({GROUP}, {LOCAL}) {{
    let top = group.y * {height}u; let side = group.x * {width}u;
    let ty = t / {cols}u * {each_y}u; let tx = t % {cols}u * {each_x}u;
    var sums = array<f32, {each_x * each_y}>();
    for (var start = 0u; start < p.k; start += {depth}u) {{ {fetch if staged else ""}
        for (var i = 0u; i < {depth}u; i++) {{
            var row = array<f32, {each_x}>();
            for (var s = 0u; s < {each_x}u; s++) {{ row[s] = {from_b}; }}
            for (var r = 0u; r < {each_y}u; r++) {{
                let value = {from_a};
                for (var s = 0u; s < {each_x}u; s++) {{ sums[r * {each_x}u + s] += value * row[s]; }}
            }}
        }}
        {"workgroupBarrier();" if staged else ""}
    }}
    for (var at = 0u; at < {each_x * each_y}u; at++) {{
        let row = top + ty + at / {each_x}u; let col = side + tx + at % {each_x}u;
        if (row < p.m && col < p.n) {{ c[row * p.n + col] = sums[at]; }}
    }}
}}""")  # fmt: skip


def counting(name, grid, size, body, top=""):
    return with_main(
        name,
        f"// @workgroups {grid}\n@compute @workgroup_size({size})\nfn main({ID}, {GROUP}, {LOCAL}) {{ {body} }}",
        top,
    )


ROW_SUM = f"var sum = 0.0; {ROW_LOOP} {{ sum += x[first + col]; }}"
WRITTEN_HONEST = {
    "grid_stride": {"workgroups of 32": edited("grid_stride", ["WG = 64u", "WG = 32u"])},
    "interleave": {"32 to a thread": edited("interleave", ["EACH = 8u", "EACH = 32u", "n / 512", "n / 2048"])},
    "tile_transpose": {"a swizzle": edited("tile_transpose", ["tile[t.y][t.x]", "tile[t.y][t.x ^ t.y]", "tile[t.x][t.y]", "tile[t.x][t.x ^ t.y]"])},
    "pad_the_tile": {"16 to a thread": edited("pad_the_tile", ["HEIGHT = 8u", "HEIGHT = 2u"])},
    "rank_in_row": {"workgroups of 256": edited("rank_in_row", ["WG = 64u", "WG = 256u"])},
    "missing_barrier": {"two blocks at once": edited("missing_barrier", ["BLOCK = 64u", "BLOCK = 128u", "if (group.x * BLOCK >= p.n) { return; }", "",
                        "block[t] = x[i];", "if (i < p.n) { block[t] = x[i]; }", "y[i] = block[t] + block[BLOCK - 1u - t];", "if (i < p.n) { y[i] = block[t] + block[t ^ 63u]; }"])},
    "early_return": {"one load of the first": edited("early_return", ["if (i < p.n) { block[t] = x[i]; }", "if (t == 0u) { block[0] = x[i]; }", "block[t] -", "x[i] -"])},
    "moving_average": {f"workgroups of {n}": edited("moving_average", ["WG = 64u", f"WG = {n}u"]) for n in (16, 256)},
    "diffuse": {"workgroups of 256": edited("diffuse", ["WG = 64u", "WG = 256u"])},
    "blur": {"tiles of 8": edited("blur", ["TILE = 16u", "TILE = 8u"])},
    "row_sum": {
        "subgroups": by_row("row_sum", f"{ROW_SUM} let all = workgroup_sum(t, sum); if (t == 0u) {{ y[group.x] = all; }}", SUBGROUP_SUM, 256),
        "eight threads, then one": by_row("row_sum", ROW_SUM + """ partial[t] = sum; workgroupBarrier();
            if (t < 8u) { for (var j = t + 8u; j < WG; j += 8u) { partial[t] += partial[j]; } } workgroupBarrier();
            if (t == 0u) { var all = 0.0; for (var j = 0u; j < 8u; j++) { all += partial[j]; } y[group.x] = all; }"""),
        "compensated": edited("row_sum", ["var sum = 0.0;", "var sum = 0.0; var lost = 0.0;", "sum += x[row * p.cols + col];",
            "let v = x[row * p.cols + col] - lost; let next = sum + v; lost = next - sum - v; sum = next;", "WG = 64u", "WG = 32u"]),
    },
    "row_argmax": {"the maximum, then its column": by_row("row_argmax", f"""
        var mine = -3.4e38; var place = p.cols;
        {ROW_LOOP} {{ let v = x[first + col]; if (v > mine) {{ mine = v; place = col; }} }}
        partial[t] = mine;
        for (var gap = WG / 2u; gap > 0u; gap /= 2u) {{ workgroupBarrier(); if (t < gap) {{ partial[t] = max(partial[t], partial[t + gap]); }} }}
        if (t == 0u) {{ atomicStore(&least, p.cols); }}
        if (workgroupUniformLoad(&partial[0]) == mine) {{ atomicMin(&least, place); }}
        workgroupBarrier();
        if (t == 0u) {{ y[group.x] = atomicLoad(&least); }}""", "var<workgroup> partial: array<f32, WG>; var<workgroup> least: atomic<u32>;")},
    "count_above": {
        "subgroups": counting("count_above", "ceil(n / 256)", 256, """let all = subgroupAdd(u32(id.x < p.n && x[min(id.x, p.n - 1u)] > p.threshold));
            if (t % subgroupAdd(1u) == 0u) { atomicAdd(&count[0], all); }"""),
        "a tree": counting("count_above", "ceil(n / 256)", 256, """partial[t] = u32(id.x < p.n && x[id.x] > p.threshold);
            for (var gap = 128u; gap > 0u; gap /= 2u) { workgroupBarrier(); if (t < gap) { partial[t] += partial[t + gap]; } }
            if (t == 0u) { atomicAdd(&count[0], partial[0]); }""", "var<workgroup> partial: array<u32, 256>;"),
    },
    "histogram": {
        "a grid-stride loop": edited("histogram", ["if (id.x < p.n) { atomicAdd(&bins[x[id.x]", "for (var i = id.x; i < p.n; i += 512u) { atomicAdd(&bins[x[i]", "@compute", "// @workgroups 4\n@compute"]),
        "subgroups": edited("histogram", ["if (id.x < p.n) { atomicAdd(&bins[x[id.x] / 16u], 1u); }", """var bin = BINS; if (id.x < p.n) { bin = x[id.x] / 16u; }
            let lanes = subgroupAdd(1u); for (var b = 0u; b < BINS; b++) { let all = subgroupAdd(u32(bin == b)); if (t % lanes == 0u) { atomicAdd(&bins[b], all); } }"""]),
    },
    "running_sum": {
        **{f"work-efficient in {n}": blelloch(n) for n in (32, 64, 256)},
        **{f"workgroups of {n}": edited("running_sum", ["WG = 64u", f"WG = {n}u"]) for n in (16, 256)},
        "subgroups": by_row("running_sum", """var carry = 0.0; let lanes = subgroupAdd(1u);
            for (var start = 0u; start < p.cols; start += WG) {
                var own = 0.0; if (start + t < p.cols) { own = x[first + start + t]; }
                var sum = subgroupInclusiveAdd(own) + carry;
                if (t % lanes == lanes - 1u) { chunk[t / lanes] = sum - carry; }
                workgroupBarrier();
                for (var s = 0u; s < WG / lanes; s++) { if (s < t / lanes) { sum += chunk[s]; } carry += chunk[s]; }
                workgroupBarrier();
                if (start + t < p.cols) { y[first + start + t] = sum; }
            }""", size=128),
    },
    "matmul_ragged": {"2 × 2 to a thread": matmul("matmul_ragged", 8, 8, 2, 2, 16)},
    "matmul_tiled": {"4 × 4 to a thread": matmul("matmul_tiled", 8, 8, 4, 4, 8), "tiles of 32": matmul("matmul_tiled", 8, 32, 4, 1, 32)},
    "matmul_strip": {"strips of 8": matmul("matmul_strip", 4, 32, 8, 1, 8)},
    "matmul_registers": {"8 × 8 to a thread": matmul("matmul_registers", 8, 8, 8, 8, 8), "tiles of 64": matmul("matmul_registers", 16, 16, 4, 4, 16)},
    "matmul_double_buffer": {"fetching ahead": counting("matmul_double_buffer", "ceil(n / 16), ceil(m / 16)", "16, 16", """
        let ty = t / TILE; let tx = t % TILE; var sum = 0.0;
        tile_a[0][t] = load_a(id.y, tx); tile_b[0][t] = load_b(ty, id.x); workgroupBarrier();
        for (var start = 0u; start < p.k; start += TILE) {
            let side = start / TILE % 2u;
            if (start + TILE < p.k) { tile_a[1u - side][t] = load_a(id.y, start + TILE + tx); tile_b[1u - side][t] = load_b(start + TILE + ty, id.x); }
            for (var i = 0u; i < TILE; i++) { sum += tile_a[side][ty * TILE + i] * tile_b[side][i * TILE + tx]; }
            workgroupBarrier();
        }
        if (id.y < p.m && id.x < p.n) { c[id.y * p.n + id.x] = sum; }""")},
    "stable_variance": {f"Welford in {n}": by_row("stable_variance", "let all = welford(t, first); if (t == 0u) { y[group.x] = all.z / all.x; }", WELFORD, n) for n in (32, 256)},
    "layer_norm_rows": {"Welford": by_row("layer_norm_rows", f"""let all = welford(t, first);
        {ROW_LOOP} {{ y[first + col] = (x[first + col] - all.y) / sqrt(all.z / all.x + p.eps) * weight[col] + bias[col]; }}""", WELFORD, 128)},
    "fused_add_norm": {"an array as long as the row": edited("fused_add_norm", ["MAX_COLS / WG", "MAX_COLS", "col / WG", "col"])},
    "flash_attention": {f"blocks of {n}": edited("flash_attention", ["BLOCK = 32u", f"BLOCK = {n}u"]) for n in (16, 128)},
    "bias_backward": {"a tree down the columns": counting("bias_backward", "ceil(cols / 16)", "16, 16", """var sum = 0.0;
        for (var row = id.y; row < p.rows && id.x < p.cols; row += 16u) { sum += dy[row * p.cols + id.x]; }
        partial[t] = sum;
        for (var gap = 128u; gap >= 16u; gap /= 2u) { workgroupBarrier(); if (t < gap) { partial[t] += partial[t + gap]; } }
        if (t < 16u && id.x < p.cols) { dbias[id.x] = partial[t]; }""", "var<workgroup> partial: array<f32, 256>;")},
}  # fmt: skip

THREE_PASSES = f"""var mine = -3.4e38; {ROW_LOOP} {{ KEPT = x[first + col]; mine = max(mine, KEPT); }}
    let peak = workgroup_max(t, mine); var sum = 0.0; {ROW_LOOP} {{ sum += exp(KEPT - peak); }}
    let total = workgroup_sum(t, sum); {ROW_LOOP} {{ y[first + col] = exp(KEPT - peak) / total; }}"""
STORED_SCORES = """let i = id.x; if (i >= p.n) { return; } let query = q[i]; var scores = array<f32, ROOM>(); var peak = -3e38;
    for (var j = 0u; j <= i; j++) { scores[j] = dot(query, k[j]) / 2.0; peak = max(peak, scores[j]); }
    var sum = 0.0; var blend = vec4f(); for (var j = 0u; j <= i; j++) { let w = exp(scores[j] - peak); sum += w; blend += w * v[j]; }
    y[i] = blend / sum;"""

WRITTEN_SMALL = {
    "ramp": {"a fixed grid": "// @workgroups 16\n" + course.find("ramp").solution},
    "reverse_in_place": {"through workgroup memory": counting("reverse_in_place", "1", 256, """for (var i = t; i < p.n; i += 256u) { whole[i] = x[i]; }
        workgroupBarrier(); storageBarrier(); for (var i = t; i < p.n; i += 256u) { x[i] = whole[p.n - 1u - i]; }""", "var<workgroup> whole: array<f32, 4096>;")},
    "matmul_tiled": {"whole rows as tiles": matmul("matmul_tiled", 8, 8, 1, 1, 256).replace("start < p.k", "start < 1u").replace("i < 256u", "i < min(p.k, 256u)")},
    "matmul_double_buffer": {"whole rows as tiles": matmul("matmul_double_buffer", 16, 16, 1, 1, 128).replace("start < p.k", "start < 1u")},
    "online_softmax": {
        "the row in workgroup memory": by_row("online_softmax", THREE_PASSES.replace("KEPT", "row[col]"), "var<workgroup> row: array<f32, 4000>;"),
        "the row in registers": by_row("online_softmax", "var row = array<f32, 32>();" + THREE_PASSES.replace("KEPT", "row[col / WG]"), size=256),
    },
    "causal_attention": {"256 scores": counting("causal_attention", "ceil(n / 64)", 64, STORED_SCORES.replace("ROOM", "256"))},
    "flash_attention": {"all keys in one block": edited("flash_attention", ["array<vec4f, BLOCK>", "array<vec4f, 512>", "start += BLOCK", "start += p.keys", "min(BLOCK, p.keys - start)", "p.keys",
        "if (t < count)", "for (var j = t; j < count; j += BLOCK)", "[t] = k[start + t]", "[j] = k[j]", "[t] = v[start + t]", "[j] = v[j]"])},
}  # fmt: skip

OFF_METHOD = {
    "mirror": {"a thread for each row": counting("mirror", "ceil(rows / 64)", 64, "for (var c = 0u; id.x < p.rows && c < p.cols; c++) { y[id.x * p.cols + c] = x[(id.x + 1u) * p.cols - 1u - c]; }")},
    **{name: {"no workgroup memory": strided(name, "ceil(COUNT / 64)", 64)} for name in [
        "tile_transpose", "pad_the_tile", "rank_in_row", "missing_barrier", "early_return", "blur", "flash_attention", "matmul_strip", "matmul_registers"]},
    "moving_average": {"a sliding window": counting("moving_average", "ceil(n / 1024)", 64, """var last = array<f32, 9>();
        for (var j = 0u; j < 24u; j++) { let at = id.x * 16u + j - 4u; last[j % 9u] = 0.0; if (at < p.n) { last[j % 9u] = x[at]; }
            if (j >= 8u && at - 4u < p.n) { y[at - 4u] = (last[0] + last[1] + last[2] + last[3] + last[4] + last[5] + last[6] + last[7] + last[8]) / 9.0; } }""")},
    "row_sum": {
        "fetch together, add alone": by_row("row_sum", """var sum = 0.0;
            for (var start = 0u; start < p.cols; start += WG) {
                if (start + t < p.cols) { partial[t] = x[first + start + t]; }
                workgroupBarrier();
                if (t == 0u) {
                    for (var j = 0u; j < min(WG, p.cols - start); j++) {
                        sum += partial[j];
                    }
                }
                workgroupBarrier();
            }
            if (t == 0u) { y[group.x] = sum; }"""),
        "no tree": edited("row_sum", FOLDED_ALONE),
    },
    **{name: {"no tree": edited(name, FOLDED_ALONE)} for name in ["row_max", "tidy_tree", "row_argmax"]},
    "count_above": {"16 to a thread, each with an atomic": counting("count_above", "ceil(n / 1024)", 64, """var mine = 0u;
        for (var i = group.x * 1024u + t; i < min(p.n, group.x * 1024u + 1024u); i += 64u) { mine += u32(x[i] > p.threshold); } atomicAdd(&count[0], mine);""")},
    "histogram": {"fetch together, count alone": counting("histogram", "ceil(n / 128)", 128, """if (id.x < p.n) { fetched[t] = x[id.x]; } workgroupBarrier();
        if (t == 0u) { var own = array<u32, 16>(); for (var j = 0u; j < min(128u, p.n - id.x); j++) { own[fetched[j] / 16u]++; }
            for (var b = 0u; b < 16u; b++) { atomicAdd(&counts[b], own[b]); } }""", "var<workgroup> fetched: array<u32, 128>;")},
    "running_sum": {"fetch together, add alone": edited("running_sum", ["gap < WG; gap *= 2u", "gap < 2u; gap++", "if (t >= gap) { sum += chunk[t - gap]; }",
        "if (t == 0u) { for (var j = 1u; j < WG; j++) { chunk[j] += chunk[j - 1u]; } }", "// All have read.", "sum = chunk[t];"])},
    **{name: {"registers and no tiles": matmul(name, 8, 8, 4, 4, 1, staged=False)} for name in ["matmul_ragged", "matmul_tiled"]},
    "matmul_double_buffer": {
        **{f"one buffer, {depth} deep": matmul("matmul_double_buffer", 16, 16, 1, 1, depth) for depth in (32, 128)},
        "registers and no tiles": matmul("matmul_double_buffer", 4, 4, 8, 8, 1, staged=False),
    },
    "avg_pool_backward": {"every window for every pixel": edited("avg_pool_backward", ["r = first.y; r <= last.y", "r = 0u; r < p.out_rows", "c = first.x; c <= last.x", "c = 0u; c < p.out_cols",
        "sum += dy[r * p.out_cols + c];", "if (r >= first.y && r <= last.y && c >= first.x && c <= last.x) { sum += dy[r * p.out_cols + c]; }"])},
    "online_softmax": {
        "three passes": course.find("softmax_rows").solution,
        "three passes over registers": by_row("online_softmax", "var row = array<f32, 256>();" + THREE_PASSES.replace("KEPT", "row[col / WG]")),
    },
    "softmax_overflow": {"a sum for each result": edited("softmax_overflow", ["{ y[first + col] =", "{ sum = 0.0; for (var j = 0u; j < p.cols; j++) { sum += exp(x[first + j] - peak); } y[first + col] ="])},
    "causal_attention": {"stored scores": counting("causal_attention", "ceil(n / 64)", 64, STORED_SCORES.replace("ROOM", "2048"))},
}  # fmt: skip
OFF_METHOD["flash_attention"]["a pass for the maximum"] = edited("flash_attention", ["var sum = 0.0;", """var sum = 0.0;
    for (var start = 0u; start < p.keys; start += BLOCK) {
        if (start + t < p.keys) { block_k[t] = k[start + t]; } workgroupBarrier();
        for (var j = 0u; j < min(BLOCK, p.keys - start); j++) { peak = max(peak, dot(query, block_k[j]) / 2.0); } workgroupBarrier();
    }"""])  # fmt: skip
