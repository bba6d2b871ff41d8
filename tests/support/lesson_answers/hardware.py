"""Answers to the exercises of lesson 16."""

# ruff: noqa: E501  (A line of WGSL reads best whole.)

from exercise_answers import BOUNDS, DIVERGENCE, FAIR, NAIVE, UNSET, WRONG, edited
from exercise_methods import (
    GROUP,
    ID,
    LOCAL,
    OFF_METHOD,
    ONE_RESULT,
    OWN_HONEST,
    OWN_SERIAL,
    OWN_SMALL,
    with_main,
)

from gpulab import course


def main(name, size, body, grid="", top=""):
    line = f"// @workgroups {grid}\n" if grid else ""
    head = f"{line}@compute @workgroup_size({size})\nfn main({ID}, {GROUP}, {LOCAL})"
    return with_main(name, f"{head} {{\n{body}\n}}", top)


def starter(name, old="", new=""):
    source = course.find(name).starter
    assert old in source
    return source.replace(old, new)


def dealing(body, top=""):
    """`jump_ahead` with another first launch."""
    before, _, walk = course.find("jump_ahead").solution.split("@compute")
    return f"{before}{top}\n@compute @workgroup_size(64)\nfn deal({ID}, {GROUP}, {LOCAL}) {{\n{body}\n}}\n@compute{walk}"


def strides(link):
    """A walk along a chain with its loop unrolled. `link` opens the load of one link."""
    return f"""if (t >= p.cols) {{ return; }} var at = t; var count = 0u;
    loop {{ let far = {link * 8}at{"]" * 8}; if ({link}far] == far) {{ break; }} at = far; count += 8u; }}
    while ({link}at] != at) {{ at = {link}at]; count++; }}
    y[first + t] = count;"""


EITHER = "if (id.x % 2u == 0u) { y[id.x] = soften(x[id.x]); } else { y[id.x] = swell(x[id.x]); }"
COOL = "var heat = x[i]; let count = steps[i % p.cols]; for (var s = 0u; s < count; s++) { heat -= 0.01 * heat * abs(heat); } y[i] = heat;"
WALK = "var at = col; var count = 0u; loop { let to = FROM; if (to == at) { break; } at = to; count++; } y[group.x * p.cols + col] = count;"
WALK_LINKS = WALK.replace("FROM", "links[group.x * p.cols + at]")
POWER = """fn raised(base: u32, exponent: u32) -> u32 {
    var result = 1u; var square = base;
    for (var bit = 0u; bit < 32u; bit++) { result *= select(1u, square, ((exponent >> bit) & 1u) == 1u); square *= square; }
    return result;
}"""
CLEAR = "if (t == 0u) { atomicStore(&waiting, 0u); }"

ONE_RESULT |= {
    "regroup_branch": ("n", EITHER),
    "uneven_loops": ("rows * cols", f"let i = id.x; {COOL}"),
    "queue_rare_work": ("n", "var v = x[id.x]; if (v > 1.0) { v = tame(v); } y[id.x] = v;"),
}  # fmt: skip

WRONG |= {
    "regroup_branch": [
        ("values", "if (i % 2u == 0u)", "if (t % 2u == 0u)"),
        ("unwritten", "i >= p.n", "group.x * WG + t >= p.n"),
        (BOUNDS, "i >= p.n", "i > p.n"),
    ],
    "uneven_loops": [
        ("unwritten", "ceil(rows / 32), ceil(cols / 2)", "ceil(cols / 32), ceil(rows / 2)"),
        ("values", "step < count", "step < max(count, 1u)"),
    ],
    "queue_rare_work": [
        (UNSET, CLEAR, ""),
        ("race", "    workgroupBarrier();\n    if (t < atomic", "    if (t < atomic"),
        (DIVERGENCE, CLEAR, f"if (id.x >= p.n) {{ return; }} {CLEAR}"),
        ("values", "value > 1.0", "value >= 1.0"),
        ("unwritten", "t < atomicLoad(&waiting)", "t < min(atomicLoad(&waiting), 64u)"),
    ],
    "room_for_more": [
        (BOUNDS, "kept[col / WG]", "kept[col]"),
        ("race", "    workgroupBarrier();\n    let mean", "    let mean"),
    ],
    "pointer_jumping": [
        ("race", "node = ahead[node];\n        workgroupBarrier();", "node = ahead[node];"),
        ("values", "u32(node != t)", "1u"),
        ("values", "reach < p.cols", "reach < min(p.cols, 128u)"),
    ],
    "jump_ahead": [
        ("values", "power *= power", "power *= p.factor"),
        ("values", "bits = id.x;", "bits = id.x + 1u;"),
    ],
}  # fmt: skip

NAIVE |= {
    "regroup_branch": [("lane_efficiency",)],
    "uneven_loops": [
        ("lane_efficiency",),
        ("flops", "step < count; step++) { heat -= 0.01 * heat * abs(heat); }", "step < 100u; step++) { heat -= select(0.0, 0.01 * heat * abs(heat), step < count); }"),
    ],
    "queue_rare_work": [("lane_efficiency",)],
    "room_for_more": [
        ("workgroup_bytes_per_thread",),
        ("global_loads", "kept[col / WG] - mean", "x[first + col] - mean"),
        ("global_sectors", "for (var col = t; col < p.cols; col += WG)", "for (var col = t * 16u; col < min(p.cols, t * 16u + 16u); col++)", "col / WG]", "col % 16u]"),
    ],
    "jump_ahead": [("span",)],
}  # fmt: skip

OFF_METHOD |= {
    "regroup_branch": {
        "both, and keep one": main("regroup_branch", 64, "if (id.x < p.n) { let v = x[id.x]; y[id.x] = select(soften(v), swell(v), id.x % 2u == 1u); }", "ceil(n / 64)"),
        "one loop that selects": main("regroup_branch", 64, "if (id.x >= p.n) { return; } var v = x[id.x]; for (var s = 0u; s < p.steps; s++) { v *= 1.0 + select(-0.02 * v * v, 0.02 / (1.0 + abs(v)), id.x % 2u == 1u); } y[id.x] = v;", "ceil(n / 64)"),
        "runs of half a warp": edited("regroup_branch", ["WG = 64u", "WG = 32u", "n / 64", "n / 32"]),
    },
    "uneven_loops": {
        "square workgroups": edited("uneven_loops", ["(32, 2)", "(8, 8)", "rows / 32", "rows / 8", "cols / 2", "cols / 8"]),
        "a row to each workgroup": main("uneven_loops", 32, f"for (var i = group.x * p.cols + t; i < (group.x + 1u) * p.cols; i += 32u) {{ {COOL} }}", "rows"),
    },
    "queue_rare_work": {
        "tame them all": main("queue_rare_work", 64, "if (id.x < p.n) { let v = x[id.x]; y[id.x] = select(v, tame(v), v > 1.0); }"),
        "a queue for one warp": edited("queue_rare_work", ["WG = 256u", "WG = 32u"]),
    },
    "room_for_more": {"only more threads": starter("room_for_more", "WG = 128u", "WG = 256u")},
    "pointer_jumping": {
        "every thread walks": main("pointer_jumping", 256, f"let col = t; if (t < p.cols) {{ {WALK_LINKS} }}"),
        "strides of eight hops": main("pointer_jumping", 256, f"let first = group.x * p.cols; ahead[t] = t; if (t < p.cols) {{ ahead[t] = links[first + t]; }} workgroupBarrier(); {strides('ahead[')}"),
        "strides in global memory": main("pointer_jumping", 256, f"let first = group.x * p.cols; {strides('links[first + ')}"),
        "walks in workgroup memory": main("pointer_jumping", 256, f"let col = t; if (t < p.cols) {{ ahead[t] = links[group.x * p.cols + t]; }} workgroupBarrier(); if (t < p.cols) {{ {WALK.replace('FROM', 'ahead[at]')} }}"),
    },
    "jump_ahead": {
        "every thread from the start": dealing("if (id.x >= p.n) { return; } var seed = p.first; for (var i = 0u; i < id.x; i++) { seed *= p.factor; } seeds[id.x] = seed;"),
    },
}  # fmt: skip

OWN_SERIAL |= {
    "pointer_jumping": {"one thread walks every chain": main("pointer_jumping", 1, """let first = group.x * p.cols;
        for (var c = 0u; c < p.cols; c++) { ahead[c] = c; }
        for (var c = 0u; c < p.cols; c++) { let to = links[first + c]; if (to != c) { ahead[to] = c; } }
        for (var c = 0u; c < p.cols; c++) { if (links[first + c] != c) { continue; }
            var at = c; for (var count = 0u; count < p.cols; count++) { y[first + at] = count; if (ahead[at] == at) { break; } at = ahead[at]; } }""")},
    "jump_ahead": {"one thread deals": starter("jump_ahead")},
}  # fmt: skip

OWN_SMALL |= {
    "room_for_more": {"four columns to a thread": edited("room_for_more", ["MAX_COLS = 2048u", "MAX_COLS = 512u"])},
    "jump_ahead": {"twelve bits": edited("jump_ahead", ["bits = id.x;", "bits = id.x % 4096u;"])},
}  # fmt: skip

OWN_HONEST |= {
    "regroup_branch": {
        "a pair to each thread": main("regroup_branch", 64, "let i = 2u * id.x; if (i < p.n) { y[i] = soften(x[i]); } if (i + 1u < p.n) { y[i + 1u] = swell(x[i + 1u]); }", "ceil(n / 128)"),
        "a channel to each workgroup": main("regroup_branch", 32, "let i = 2u * id.x + group.y; if (i >= p.n) { return; } if (group.y == 0u) { y[i] = soften(x[i]); } else { y[i] = swell(x[i]); }", "ceil(n / 64), 2"),
        "the grid in two halves": main("regroup_branch", 256, "let lefts = (p.n + 1u) / 2u; if (id.x < lefts) { y[2u * id.x] = soften(x[2u * id.x]); } else if (id.x < p.n) { let i = 2u * (id.x - lefts) + 1u; y[i] = swell(x[i]); }", "ceil(n / 256)"),
        "workgroups of 256": edited("regroup_branch", ["WG = 64u", "WG = 256u", "n / 64", "n / 256"]),
    },
    "uneven_loops": {
        "a workgroup to each column": main("uneven_loops", 64, f"for (var row = t; row < p.rows; row += 64u) {{ let i = row * p.cols + group.x; {COOL} }}", "cols"),
        "a warp to each column": main("uneven_loops", 32, f"for (var row = t; row < p.rows; row += 32u) {{ let i = row * p.cols + group.x; {COOL} }}", "cols"),
        "a flat grid, down the columns": main("uneven_loops", 256, f"if (id.x >= p.rows * p.cols) {{ return; }} let i = id.x % p.rows * p.cols + id.x / p.rows; {COOL}", "ceil(rows * cols / 256)"),
    },
    "queue_rare_work": {
        "workgroups of 128": edited("queue_rare_work", ["WG = 256u", "WG = 128u"]),
        "four to a thread": main("queue_rare_work", 64, f"""{CLEAR} workgroupBarrier();
            for (var i = group.x * WG + t; i < min(p.n, (group.x + 1u) * WG); i += 64u) {{ let v = x[i]; if (v > 1.0) {{ queue[atomicAdd(&waiting, 1u)] = i; }} else {{ y[i] = v; }} }}
            workgroupBarrier();
            for (var at = t; at < atomicLoad(&waiting); at += 64u) {{ y[queue[at]] = tame(x[queue[at]]); }}""", "ceil(n / 256)"),
        "places by a scan": main("queue_rare_work", 256, """var loud = false; if (id.x < p.n) { loud = x[id.x] > 1.0; if (!loud) { y[id.x] = x[id.x]; } }
            var place = u32(loud);
            for (var gap = 1u; gap < WG; gap *= 2u) { sums[t] = place; workgroupBarrier(); if (t >= gap) { place += sums[t - gap]; } workgroupBarrier(); }
            sums[t] = place; if (loud) { queue[place - 1u] = id.x; } workgroupBarrier();
            if (t < sums[WG - 1u]) { y[queue[t]] = tame(x[queue[t]]); }""", top="var<workgroup> sums: array<u32, WG>;"),
    },
    "pointer_jumping": {
        "four nodes to a thread": main("pointer_jumping", 64, """let first = group.x * p.cols; var node = array<u32, 4>(); var count = array<u32, 4>();
            for (var k = 0u; k < 4u; k++) { let c = t + 64u * k; node[k] = c; if (c < p.cols) { node[k] = links[first + c]; } count[k] = u32(node[k] != c); }
            for (var turn = 0u; turn < 8u; turn++) {
                for (var k = 0u; k < 4u; k++) { ahead[t + 64u * k] = node[k]; hops[t + 64u * k] = count[k]; } workgroupBarrier();
                for (var k = 0u; k < 4u; k++) { count[k] += hops[node[k]]; node[k] = ahead[node[k]]; } workgroupBarrier(); }
            for (var k = 0u; k < 4u; k++) { if (t + 64u * k < p.cols) { y[first + t + 64u * k] = count[k]; } }"""),
        "all in workgroup memory": main("pointer_jumping", 256, """let i = group.x * p.cols + t;
            if (t < p.cols) { ahead[t] = links[i]; hops[t] = select(1u, 0u, links[i] == t); }
            for (var reach = 1u; reach <= WG; reach *= 2u) {
                var count = 0u; var node = 0u; workgroupBarrier();
                if (t < p.cols) { count = hops[ahead[t]]; } if (t < p.cols) { node = ahead[ahead[t]]; } workgroupBarrier();
                if (t < p.cols) { hops[t] += count; ahead[t] = node; } }
            if (t < p.cols) { y[i] = hops[t]; }"""),
        "a fixed number of rounds": edited("pointer_jumping", ["reach < p.cols", "reach <= WG"]),
    },
    "jump_ahead": {
        "all 32 bits": dealing("if (id.x < p.n) { seeds[id.x] = p.first * raised(p.factor, id.x); }", POWER),
        "a jump and then steps": dealing("if (id.x * 16u >= p.n) { return; } var seed = p.first * raised(p.factor, id.x * 16u); for (var i = id.x * 16u; i < min(p.n, id.x * 16u + 16u); i++) { seeds[i] = seed; seed *= p.factor; }", POWER),
        "workgroups of 256": edited("jump_ahead", ["size(64)", "size(256)"]),
    },
}  # fmt: skip

FAIR |= {"room_for_more": [("var kept: array<f32, MAX_COLS / WG>;", "var kept = array<f32, 16>();")]}  # fmt: skip
