"""Test answers to the two projects, and a ladder of better and better ones for each."""

# ruff: noqa: E501  (A line of WGSL reads best whole.)
# fmt: off

from exercise_answers import BOUNDS, UNSET, WRONG, edited
from exercise_methods import OFF_METHOD, OWN_HONEST, OWN_SERIAL, OWN_SMALL

from gpulab import course

SORT, ATTEND = "sort_positions", "long_cache_attention"
BUILT_INS = "@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32"
IDLE = ("1", 64, "")


def staged(name, top, *stages):
    """The starter's declarations, and for each entry point a grid, a workgroup size and a body."""
    project = course.find(name)
    return project.starter.partition("// @workgroups")[0] + top + "".join(
        f"\n// @workgroups {grid}\n@compute @workgroup_size({size})\nfn {entry_point}({BUILT_INS}) {{ {body} }}\n"
        for entry_point, (grid, size, body) in zip(project.entry_points, stages, strict=True)
    )


def merge(source, target, run, ways):
    """Each thread finds its place among `ways` sorted runs."""
    return "ceil(n / 256)", 256, f"""if (id.x >= p.n) {{ return; }}
    let mine = {source}[id.x]; let head = id.x - id.x % {run * ways}u; var place = head;
    for (var start = head; start < min(head + {run * ways}u, p.n); start += {run}u) {{
        var low = start; var high = min(start + {run}u, p.n);
        while (low < high) {{ let middle = (low + high) / 2u; if ({source}[middle] < mine) {{ low = middle + 1u; }} else {{ high = middle; }} }}
        place += low - start;
    }}
    {target}[place] = mine{" & 0xffffu" if target == "order" else ""};"""


def ranked(size):
    """Each workgroup sorts its own keys by counting."""
    return f"ceil(n / {size})", size, f"""var mine = 0xffffffffu; if (id.x < p.n) {{ mine = (keys[id.x] << 16u) | id.x; }}
    tile[t] = mine; workgroupBarrier(); var place = id.x - t;
    for (var j = 0u; j < {size}u; j++) {{ place += u32(tile[j] < mine); }}
    if (id.x < p.n) {{ spare_a[place] = mine; }}"""


TILE = "var<workgroup> tile: array<u32, 256>;"


def merged(size, *ways):
    first, second, third = ways
    return staged(SORT, TILE, ranked(size), merge("spare_a", "spare_b", size, first), merge("spare_b", "spare_c", size * first, second), merge("spare_c", "order", size * first * second, third))


def radix_pass(item, shift, store):
    """Two launches: each block of 1,024 counts its digits, and then places its items."""
    digit = f"(mine >> {shift}u) & 255u"
    count = "ceil(n / 1024)", 256, f"""atomicStore(&bins[t], 0u); workgroupBarrier();
    for (var i = group.x * 1024u + t; i < min(p.n, group.x * 1024u + 1024u); i += 256u) {{ let mine = {item}; atomicAdd(&bins[{digit}], 1u); }}
    workgroupBarrier(); spare_c[id.x] = atomicLoad(&bins[t]);"""
    place = "ceil(n / 1024)", 256, f"""var all = 0u; var before = 0u;
    for (var b = 0u; b * 1024u < p.n; b++) {{ let c = spare_c[b * 256u + t]; all += c; before += select(0u, c, b < group.x); }}
    var sum = all; tile[t] = sum;
    for (var gap = 1u; gap < 256u; gap *= 2u) {{ workgroupBarrier(); if (t >= gap) {{ sum += tile[t - gap]; }} workgroupBarrier(); tile[t] = sum; }}
    tile[t] = sum - all + before;
    for (var part = 0u; part < 4u; part++) {{
        let i = group.x * 1024u + part * 256u + t;
        for (var w = 0u; w < 8u; w++) {{ atomicStore(&bins[w * 256u + t], 0u); }}
        workgroupBarrier();
        var mine = 0u; if (i < p.n) {{ mine = {item}; atomicOr(&bins[t / 32u * 256u + ({digit})], 1u << (t % 32u)); }}
        workgroupBarrier();
        var at = tile[{digit}]; var taken = 0u;
        for (var w = 0u; w < 8u; w++) {{
            let mask = select(select(0u, (1u << (t % 32u)) - 1u, w == t / 32u), 0xffffffffu, w < t / 32u);
            at += countOneBits(atomicLoad(&bins[w * 256u + ({digit})]) & mask); taken += countOneBits(atomicLoad(&bins[w * 256u + t]));
        }}
        if (i < p.n) {{ {store} }}
        workgroupBarrier(); tile[t] += taken;
    }}"""
    return count, place


BITONIC = "ceil(n / 1024)", 256, """let head = group.x * 1024u;
    for (var j = t; j < 1024u; j += 256u) { wide[j] = 0xffffffffu; if (head + j < p.n) { wide[j] = (keys[head + j] << 16u) | (head + j); } }
    for (var size = 2u; size <= 1024u; size *= 2u) { for (var gap = size / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        for (var pair = t; pair < 512u; pair += 256u) {
            let left = pair / gap * 2u * gap + pair % gap; let a = wide[left]; let b = wide[left + gap];
            if ((a > b) == ((left & size) == 0u)) { wide[left] = b; wide[left + gap] = a; }
        }
    } }
    workgroupBarrier(); for (var j = t; j < 1024u && head + j < p.n; j += 256u) { spare_a[head + j] = wide[j]; }"""
def merge_positions(source, target, run):
    """A pass of the library's sort, which moves positions and looks up their keys."""
    return "ceil(n / 256)", 256, f"""if (id.x >= p.n) {{ return; }}
    let mine = {source.format("id.x")}; let key = keys[mine]; let head = id.x - id.x % {16 * run}u; var place = head;
    for (var start = head; start < min(head + {16 * run}u, p.n); start += {run}u) {{
        var low = start; var high = min(start + {run}u, p.n);
        while (low < high) {{
            let middle = (low + high) / 2u; let other = {source.format("middle")}; let its = keys[other];
            if (its < key || (its == key && other < mine)) {{ low = middle + 1u; }} else {{ high = middle; }}
        }}
        place += low - start;
    }}
    {target}[place] = mine;"""


SORTS = {
    "as the library does": staged(SORT, "", merge_positions("{}", "spare_a", 1), merge_positions("spare_a[{}]", "spare_b", 16), merge_positions("spare_b[{}]", "spare_c", 256), merge_positions("spare_c[{}]", "order", 4096)),
    "all pairs, through a tile": staged(SORT, TILE, IDLE, IDLE, IDLE, ("ceil(n / 256)", 256, """let mine = (keys[min(id.x, p.n - 1u)] << 16u) | id.x; var place = 0u;
        for (var start = 0u; start < p.n; start += 256u) { tile[t] = select(0xffffffffu, (keys[min(start + t, p.n - 1u)] << 16u) | (start + t), start + t < p.n); workgroupBarrier();
            for (var j = 0u; j < 256u; j++) { place += u32(tile[j] < mine); } workgroupBarrier(); }
        if (id.x < p.n) { order[place] = id.x; }""")),
    "one merge": course.find(SORT).solution,
    "three merges": merged(16, 16, 16, 16),
    "longer runs, and narrower merges": merged(256, 8, 8, 4),
    "bitonic runs": staged(SORT, "var<workgroup> wide: array<u32, 1024>;", BITONIC, merge("spare_a", "spare_b", 1024, 4), merge("spare_b", "spare_c", 4096, 4), merge("spare_c", "order", 16384, 4)),
    "radix": staged(SORT, TILE + "var<workgroup> bins: array<atomic<u32>, 2048>;",
        *radix_pass("(keys[i] << 16u) | i", 16, "spare_a[at] = mine;"), *radix_pass("spare_a[i]", 24, "order[at] = mine & 0xffffu;")),
}

WRONG[SORT] = [
    ("values", "(keys[id.x] << 16u) | id.x", "(keys[id.x] << 16u) | (65535u - id.x)", "| j)", "| (65535u - j))", "mine & 0xffffu", "65535u - (mine & 0xffffu)"),  # Not stable.
    ("values", "<< 16u", "<< 17u"),
    (UNSET, "high = min(start + RUN, p.n)", "high = start + RUN"),
]
OFF_METHOD[SORT] = {"all pairs, through a tile": SORTS["all pairs, through a tile"]}
OWN_SERIAL[SORT] = {"workgroups of one": edited(SORT, ["n / 64", "n", "size(64)", "size(1)"])}
OWN_SMALL[SORT] = {"too few merges": merged(64, 4, 4, 4)}
OWN_HONEST[SORT] = {label: SORTS[label] for label in ("as the library does", "bitonic runs", "radix")}


def combine(length):
    """A thread joins one vector of each slice's blend. A slice keeps 64 floats, a peak and a total."""
    return "groups * 3", 16, f"""let slices = (p.tokens + {length - 1}u) / {length}u; var peak = -3e38; var total = 0.0; var blend = vec4f();
    for (var s = 0u; s < slices; s++) {{
        let at = (group.x * slices + s) * 66u; let own = spare[at + 64u]; let raised = max(peak, own); let shrink = exp(peak - raised); let weight = exp(own - raised);
        total = total * shrink + weight * spare[at + 65u]; peak = raised;
        blend = blend * shrink + weight * vec4f(spare[at + 4u * t], spare[at + 4u * t + 1u], spare[at + 4u * t + 2u], spare[at + 4u * t + 3u]);
    }}
    y[id.x] = blend / total;"""


def sliced(length):
    """A workgroup for each slice of each query. A thread scores a token, and then blends a column."""
    return staged(ATTEND, f"var<workgroup> scores: array<f32, {length}>;", (f"ceil(tokens / {length}), groups * 3", 64, f"""
    let start = group.x * {length}u; let count = min({length}u, p.tokens - start); let query = group.y;
    for (var j = t; j < count; j += 64u) {{ scores[j] = score(query, start + j); }}
    workgroupBarrier();
    var peak = -3e38; for (var j = 0u; j < count; j++) {{ peak = max(peak, scores[j]); }}
    var total = 0.0; var blend = 0.0;
    for (var j = 0u; j < count; j++) {{ let weight = exp(scores[j] - peak); total += weight; blend += weight * v[(query / 3u * p.tokens + start + j) * QUADS + t / 4u][t % 4u]; }}
    let at = (query * ((p.tokens + {length - 1}u) / {length}u) + group.x) * 66u;
    spare[at + t] = blend; if (t == 0u) {{ spare[at + 64u] = peak; spare[at + 65u] = total; }}"""), combine(length))


# Sixteen threads lie along a row, and each key and value serves all three queries.
SHARED = staged(ATTEND, "var<workgroup> posted: array<vec4f, 272>; var<workgroup> peaks: array<vec4f, 16>; var<workgroup> totals: array<vec4f, 16>;", ("ceil(tokens / 256), groups", 256, """
    let team = t / 16u; let quad = t % 16u; let end = min(group.x * 256u + 256u, p.tokens);
    let queries = mat3x4f(q[group.y * 48u + quad], q[group.y * 48u + 16u + quad], q[group.y * 48u + 32u + quad]);
    var peak = vec3f(-3e38); var total = vec3f(); var blend0 = vec4f(); var blend1 = vec4f(); var blend2 = vec4f();
    for (var start = group.x * 256u; start < end; start += 16u) {
        let at = (group.y * p.tokens + min(start + team, end - 1u)) * QUADS + quad; let value = v[at];
        posted[team * 17u + quad] = vec4f(k[at] * queries, 0.0); workgroupBarrier();
        if (quad < 4u) { let i = team * 17u + quad; posted[i] += posted[i + 4u] + posted[i + 8u] + posted[i + 12u]; } workgroupBarrier();
        let own = (posted[team * 17u] + posted[team * 17u + 1u] + posted[team * 17u + 2u] + posted[team * 17u + 3u]).xyz / 8.0; workgroupBarrier();
        if (start + team < end) {
            let raised = max(peak, own); let shrink = exp(peak - raised); let weight = exp(own - raised); peak = raised; total = total * shrink + weight;
            blend0 = blend0 * shrink.x + weight.x * value; blend1 = blend1 * shrink.y + weight.y * value; blend2 = blend2 * shrink.z + weight.z * value;
        }
    }
    if (quad == 0u) { peaks[team] = vec4f(peak, 0.0); totals[team] = vec4f(total, 0.0); } workgroupBarrier();
    var top = peak; for (var j = 0u; j < 16u; j++) { top = max(top, peaks[j].xyz); }
    let shrink = exp(peak - top);
    for (var head = 0u; head < 3u; head++) {
        posted[t] = select(select(blend2, blend1, head == 1u), blend0, head == 0u) * shrink[head]; workgroupBarrier();
        if (t < 64u) {
            var sum = 0.0; var all = 0.0;
            for (var j = 0u; j < 16u; j++) { sum += posted[j * 16u + t / 4u][t % 4u]; all += totals[j][head] * exp(peaks[j][head] - top[head]); }
            let at = ((group.y * 3u + head) * ((p.tokens + 255u) / 256u) + group.x) * 66u;
            spare[at + t] = sum; if (t == 0u) { spare[at + 64u] = top[head]; spare[at + 65u] = all; }
        }
        workgroupBarrier();
    }"""), combine(256))
ATTENTIONS = {"each score once": course.find(ATTEND).solution, "slices": sliced(128), "shared keys": SHARED}

WRONG[ATTEND] = [
    ("values", "exp(own - raised)", "exp(own)", "exp(peak - raised)", "1.0"),
    ("values", "peak = -3.4028234e38", "peak = 0.0"),
    (BOUNDS, "query / SHARING * p.tokens", "query * p.tokens"),
    ("race", "if (id.x < p.tokens) ", ""),
]
OWN_SERIAL[ATTEND] = {"thread 0 finds the scores": edited(ATTEND, ["ceil(tokens / 64), groups", "1, groups",
    "if (id.x < p.tokens) { spare[id.y * p.tokens + id.x] = score(id.y, id.x); }", "for (var j = 0u; id.x == 0u && j < p.tokens; j++) { spare[id.y * p.tokens + j] = score(id.y, j); }"])}
OWN_SMALL[ATTEND] = {"a fixed grid": edited(ATTEND, ["ceil(tokens / 64)", "8"])}
OWN_HONEST[ATTEND] = {label: ATTENTIONS[label] for label in ("slices", "shared keys")}
