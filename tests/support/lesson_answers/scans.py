"""Test answers to the exercises of lesson 17."""

# ruff: noqa: E501  (A line of WGSL reads best whole.)
# fmt: off

import re

from exercise_answers import BOUNDS, FAIR, NAIVE, UNSET, WRONG, edited
from exercise_methods import OFF_METHOD, OWN_HONEST, OWN_SERIAL, OWN_SMALL

from gpulab import course

IDS = "@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32"
LANES = "@builtin(workgroup_id) group: vec3u, @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) lanes: u32"


def sized(source, size):
    return re.sub(r"WG = \d+u", f"WG = {size}u", source)


def at_sizes(name, *sizes):
    return {f"workgroups of {size}": sized(course.find(name).solution, size) for size in sizes}


def by_row(name, size, body, top="", ids=IDS):
    """The solution's declarations, with another entry point."""
    head = course.find(name).solution.partition("@compute")[0]
    return sized(f"{head}{top}\n@compute @workgroup_size(WG) fn main({ids}) {{ let first = group.x * p.cols;\n{body}\n}}", size)


def with_entry(source, entry, body):
    """`source` with another body for one of its entry points."""
    return re.sub(rf"(?s)(fn {entry}\(.*?\{{\n).*?\n\}}", lambda found: f"{found[1]}{body}\n}}", source, count=1)


def alone(name, start, step):
    """Thread 0 goes along the row."""
    body = f"{start} for (var i = first; t == 0u && i < first + p.cols; i++) {{ {step} }}"
    return {"thread 0 of each workgroup": by_row(name, 64, body), "workgroups of four": by_row(name, 4, body)}


def few_rows(name):
    """It takes the rows to be no more than a test's."""
    return {"a dozen rows": edited(name, ["group.x * p.cols", "group.x % 12u * p.cols"])}


def doubling(value, combine):
    return f"for (var gap = 1u; gap < WG; gap *= 2u) {{ cells[t] = {value}; workgroupBarrier(); if (t >= gap) {{ {value} = {combine}; }} workgroupBarrier(); }}"


def subgroup_scan(source):
    """`workgroup_scan` by subgroups, which the simulator makes of consecutive threads."""
    body = """let lanes = subgroupAdd(1u); let total = subgroupAdd(value); if (t % lanes == 0u) { cells[t / lanes] = total; } workgroupBarrier();
    var before = 0; var all = 0; for (var s = t % lanes; s < WG / lanes; s += lanes) { all += cells[s]; if (s < t / lanes) { before += cells[s]; } } workgroupBarrier();
    return Sums(subgroupAdd(before) + subgroupExclusiveAdd(value), subgroupAdd(all));"""
    return "enable subgroups;\n" + with_entry(source, "workgroup_scan", body)


# lean_scan
def runs_of(items):
    return by_row("lean_scan", 256 // items, f"""var own = array<f32, {items}>(); var sum = 0.0;
    for (var k = 0u; k < {items}u; k++) {{ if ({items}u * t + k < p.cols) {{ sum += x[first + {items}u * t + k]; }} own[k] = sum; }}
    {doubling("sum", "sum + cells[t - gap]")} cells[t] = sum; workgroupBarrier(); var before = 0.0; if (t > 0u) {{ before = cells[t - 1u]; }}
    for (var k = 0u; k < {items}u; k++) {{ if ({items}u * t + k < p.cols) {{ y[first + {items}u * t + k] = before + own[k]; }} }}""")


WRONG["lean_scan"] = [("race", "workgroupBarrier();  // Another", "//"), ("values", "gap = WG / 4u", "gap = WG / 8u"), (BOUNDS, "finished + gap < WG", "finished < WG")]
NAIVE["lean_scan"] = [("flops",)]
OWN_SERIAL["lean_scan"] = alone("lean_scan", "var sum = 0.0;", "sum += x[i]; y[i] = sum;")
OWN_SMALL["lean_scan"] = few_rows("lean_scan")
OWN_HONEST["lean_scan"] = {
    "four to a thread": runs_of(4),
    "sixteen to a thread": runs_of(16),
    "the total set aside, and swaps on the way down": by_row("lean_scan", 256, """var own = 0.0; if (t < p.cols) { own = x[first + t]; } cells[t] = own;
    for (var gap = 1u; gap < WG; gap *= 2u) { workgroupBarrier(); let right = (t + 1u) * 2u * gap - 1u; if (right < WG) { cells[right] += cells[right - gap]; } }
    if (t == 0u) { cells[WG - 1u] = 0.0; }
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) { workgroupBarrier(); let right = (t + 1u) * 2u * gap - 1u; if (right < WG) { let left = cells[right - gap]; cells[right - gap] = cells[right]; cells[right] += left; } }
    workgroupBarrier(); if (t < p.cols) { y[first + t] = cells[t] + own; }"""),
}
OWN_SMALL["lean_scan"]["doubling in fixed point"] = by_row("lean_scan", 256, f"""var sum = 0; if (t < p.cols) {{ sum = i32(x[first + t] * 1048576.0); }}
    {doubling("sum", "sum + cells[t - gap]")} if (t < p.cols) {{ y[first + t] = f32(sum) / 1048576.0; }}""").replace("array<f32, WG>", "array<i32, WG>")
OFF_METHOD["lean_scan"] = {
    "doubling in small chunks": by_row("lean_scan", 16, f"""var carry = 0.0; for (var start = 0u; start < p.cols; start += WG) {{ var sum = 0.0; if (start + t < p.cols) {{ sum = x[first + start + t]; }}
    if (t == 0u) {{ sum += carry; }} {doubling("sum", "sum + cells[t - gap]")} if (start + t < p.cols) {{ y[first + start + t] = sum; }} cells[t] = sum; carry = workgroupUniformLoad(&cells[WG - 1u]); }}"""),
    "thread 0 scans the runs' sums": by_row("lean_scan", 32, """let end = min(8u * t + 8u, p.cols); var sum = 0.0; for (var c = 8u * t; c < end; c++) { sum += x[first + c]; } cells[t] = sum; workgroupBarrier();
    if (t == 0u) { var all = 0.0; for (var j = 0u; j < WG; j++) { let v = cells[j]; cells[j] = all; all += v; } } workgroupBarrier();
    sum = cells[t]; for (var c = 8u * t; c < end; c++) { sum += x[first + c]; y[first + c] = sum; }"""),
}

# running_peak
LOAD_BEST = "var best = LOWEST; if (t < p.cols) { best = x[first + t]; }"
STORE_BEST = "if (t < p.cols) { y[first + t] = best; }"
CELLS = "var<workgroup> cells: array<f32, WG>;"
SHUFFLES = "for (var gap = 1u; gap < lanes; gap *= 2u) { let left = subgroupShuffleUp(best, gap); if (lane >= gap) { best = max(best, left); } }"
WRONG["running_peak"] = [
    ("values", "-3.4028234e38", "-1e9", "var best = LOWEST;", "var best = LOWEST; if (col < p.cols) { best = max(best, x[i]); }", "{ best = x[i]; }", "{}"),
    ("race", "workgroupBarrier();", ""),
    ("values", "gap < lanes", "gap < 32u"),
    ("values", "s = 0u; s < subgroup", "s = max(subgroup, 1u) - 1u; s < subgroup"),
]
NAIVE["running_peak"] = [("global_loads", "{ y[i] = best; }", "{ y[i] = max(best, x[i]); }")]
OWN_SERIAL["running_peak"] = alone("running_peak", "var best = LOWEST;", "best = max(best, x[i]); y[i] = best;")
OWN_SMALL["running_peak"] = few_rows("running_peak")
OWN_HONEST["running_peak"] = {
    "the lanes share out the peaks": edited("running_peak", ["for (var s = 0u; s < subgroup; s++) { best = max(best, peaks[s]); }",
        "var earlier = LOWEST; for (var s = lane; s < subgroup; s += lanes) { earlier = max(earlier, peaks[s]); } best = max(best, subgroupMax(earlier));"]),
    "four to a thread": by_row("running_peak", 64, f"""let at = 4u * (subgroup * lanes + lane); var own = array<f32, 4>(); var best = LOWEST;
    for (var k = 0u; k < 4u; k++) {{ if (at + k < p.cols) {{ best = max(best, x[first + at + k]); }} own[k] = best; }} {SHUFFLES}
    if (lane == lanes - 1u) {{ peaks[subgroup] = best; }} workgroupBarrier(); var before = select(LOWEST, subgroupShuffleUp(best, 1u), lane > 0u);
    for (var s = 0u; s < subgroup; s++) {{ before = max(before, peaks[s]); }} for (var k = 0u; k < 4u; k++) {{ if (at + k < p.cols) {{ y[first + at + k] = max(before, own[k]); }} }}""", ids=LANES),
}
OFF_METHOD["running_peak"] = {
    "doubling in workgroup memory": by_row("running_peak", 256, f"{LOAD_BEST} {doubling('best', 'max(best, cells[t - gap])')} {STORE_BEST}", CELLS),
    "sixteen to a thread, and no shuffle": by_row("running_peak", 16, """var own = array<f32, 16>(); var best = LOWEST;
    for (var k = 0u; k < 16u; k++) { if (16u * t + k < p.cols) { best = max(best, x[first + 16u * t + k]); } own[k] = best; } cells[t] = best; workgroupBarrier();
    best = LOWEST; for (var j = 0u; j < t; j++) { best = max(best, cells[j]); } for (var k = 0u; k < 16u; k++) { if (16u * t + k < p.cols) { y[first + 16u * t + k] = max(best, own[k]); } }""", CELLS),
    "a shuffle for every lane": edited("running_peak", ["gap *= 2u", "gap++"]),
}

# staged_scan
WRONG["staged_scan"] = [("race", "workgroupBarrier();  // The scan", "//"), (BOUNDS, " + WG * ITEMS / 32u", ""), ("values", "= before;", "= before + value;")]
NAIVE["staged_scan"] = [("global_sectors",), ("bank_conflicts", "col + col / 32u", "col")]
OWN_SERIAL["staged_scan"] = alone("staged_scan", "var sum = 0u;", "y[i] = sum; sum += x[i];")
OWN_SMALL["staged_scan"] = few_rows("staged_scan")
OWN_HONEST["staged_scan"] = {
    **{f"{items} to a thread": sized(edited("staged_scan", ["ITEMS = 16u", f"ITEMS = {items}u"]), 1024 // items) for items in (4, 32)},
    "seventeen cells to a thread": edited("staged_scan", ["col + col / 32u", "col + col / 16u", "ITEMS / 32u", "ITEMS / 16u"]),
    "a swizzle": edited("staged_scan", ["col + col / 32u", "col ^ (col / 32u % 32u)"]),
}
OFF_METHOD["staged_scan"] = {
    "one to a thread, in chunks": by_row("staged_scan", 256, """var carry = 0u; for (var start = 0u; start < p.cols; start += WG) { var v = 0u; if (start + t < p.cols) { v = x[first + start + t]; }
    let before = carry + sum_before(t, v); if (start + t < p.cols) { y[first + start + t] = before; } if (t == WG - 1u) { all = before + v; } carry = workgroupUniformLoad(&all); }""", "var<workgroup> all: u32;").replace("ITEMS = 16u", "ITEMS = 1u"),
    "only the loads are staged": edited("staged_scan", ["tile[padded(col)] = before;", "y[first + col] = before;", "{ y[first + col] = tile[padded(col)]; }", "{}"]),
    "four neighbours, and no tile": sized(edited("staged_scan", []).replace("ITEMS = 16u", "ITEMS = 4u"), 256),
}

# bracket_depth and drop_repeats
DEPTHS, KEEPERS = course.find("bracket_depth").solution, course.find("drop_repeats").solution
ONE_CHUNK = ("start < blocks; start += WG", "start < 1u; start += WG")
BLOCKS = "let blocks = (p.n + WG - 1u) / WG;"
OWN_START = "var mine = 0; for (var i = t; i < block.x * WG; i += WG) {{ mine += {}; }} let start = workgroup_scan(t, mine).total;"
WRONG["bracket_depth"] = [("values", " + change;", ";"), ("values", "earlier + sums.before", "earlier + sums.before + total"), (UNSET, "if (start + t < blocks) { total =", "if (start + t < arrayLength(&totals)) { total =", "earlier + sums.before", "sums.total")]
OWN_SERIAL["bracket_depth"] = {
    "one thread": with_entry(with_entry(DEPTHS, "finish", ""), "carry", "var sum = 0; for (var i = 0u; t == 0u && i < p.n; i++) { sum += change_at(i); depth[i] = sum; }"),
    "thread 0 scans the totals": with_entry(DEPTHS, "carry", BLOCKS + "var sum = 0; for (var b = 0u; t == 0u && b < blocks; b++) { let total = totals[b]; totals[b] = sum; sum += total; }"),
    "one workgroup": with_entry(with_entry(DEPTHS, "finish", ""), "carry", """var earlier = 0; for (var start = 0u; start < p.n; start += WG) { let change = change_at(start + t); let sums = workgroup_scan(t, change);
        if (start + t < p.n) { depth[start + t] = earlier + sums.before + change; } earlier += sums.total; }"""),
}
OWN_SMALL["bracket_depth"] = {"no more blocks than threads": edited("bracket_depth", ONE_CHUNK), "only the last chunk is carried": edited("bracket_depth", ["earlier += sums.total", "earlier = sums.total"])}
OWN_HONEST["bracket_depth"] = {
    **at_sizes("bracket_depth", 64),
    "each block adds up the totals before it": with_entry(edited("bracket_depth", ["let change = change_at(i);", "let change = change_at(i);" + OWN_START.format("totals[i]").replace("block.x * WG", "block.x"), "= totals[block.x] +", "= start +"]), "carry", ""),
    "subgroups": subgroup_scan(DEPTHS),
    "a run of totals to a thread": with_entry(DEPTHS, "carry", BLOCKS + """let each = (blocks + WG - 1u) / WG; let end = min(blocks, (t + 1u) * each); var sum = 0; for (var b = t * each; b < end; b++) { sum += totals[b]; }
        sum = workgroup_scan(t, sum).before; for (var b = t * each; b < end; b++) { let total = totals[b]; totals[b] = sum; sum += total; }"""),
}
OFF_METHOD["bracket_depth"] = {
    "stored twice": with_entry(with_entry(DEPTHS, "add_up", "let i = block.x * WG + t; let c = change_at(i); let sums = workgroup_scan(t, c); if (i < p.n) { depth[i] = sums.before + c; } if (t == 0u) { totals[block.x] = sums.total; }"),
        "finish", "if (block.x * WG + t < p.n) { depth[block.x * WG + t] += totals[block.x]; }"),
    "each block adds up all before it": edited("bracket_depth", ["let change = change_at(i);", "let change = change_at(i);" + OWN_START.format("change_at(i)"), "= totals[block.x] +", "= start +"]),
}

WRONG["drop_repeats"] = [
    ("values", "i == 0u ||", "i % WG == 0u ||"),
    ("values", "place + i32(keep)", "place + 1"),
    ("race", "if (keep) { y", "if (i < p.n) { y"),
    (BOUNDS, "i == 0u || ", ""),
]
OWN_SERIAL["drop_repeats"] = {
    "one thread": with_entry(KEEPERS, "finish", "if (block.x + t == 0u) { var kept = 0; for (var i = 0u; i < p.n; i++) { if (is_kept(i)) { y[kept] = x[i]; kept++; } } count[0] = kept; }"),
    "thread 0 of each workgroup": with_entry(KEEPERS, "finish", "var kept = totals[block.x]; for (var i = block.x * WG; t == 0u && i < min(p.n, (block.x + 1u) * WG); i++) { if (is_kept(i)) { y[kept] = x[i]; kept++; } if (i == p.n - 1u) { count[0] = kept; } }"),
}
OWN_SMALL["drop_repeats"] = {"sixteen blocks": edited("drop_repeats", ["totals[block.x] + sums", "totals[min(block.x, 15u)] + sums"])}
OWN_HONEST["drop_repeats"] = {**at_sizes("drop_repeats", 32), "subgroups": subgroup_scan(KEEPERS)}
FAIR["drop_repeats"] = [("if (i == p.n - 1u) { count[0] = place + i32(keep); }", "", "earlier += sums.total;\n    }", "earlier += sums.total; } if (t == 0u) { count[0] = earlier; }")]
OWN_HONEST["drop_repeats"]["an atomic count"] = edited("drop_repeats", ["count: array<i32>", "count: array<atomic<i32>>", "if (i == p.n - 1u) { count[0] = place + i32(keep); }", "if (t == 0u) { atomicAdd(&count[0], sums.total); }"])
OFF_METHOD["drop_repeats"] = {
    "each block counts all before it": edited("drop_repeats", ["let keep = is_kept(i);", "let keep = is_kept(i);" + OWN_START.format("i32(is_kept(i))"), "= totals[block.x] +", "= start +"]),
    "y is stored twice": edited("drop_repeats", ["{ y[place] = x[i]; }", "{ y[place] = 0; y[place] += x[i]; }"]),
}

# subgroup_append
def appending(grid, size, body, top=""):
    head = course.find("subgroup_append").solution.partition("@compute")[0]
    return f"{head}{top}\n// @workgroups {grid}\n@compute @workgroup_size({size}) fn main({IDS}) {{ {body} }}"


def own_ticket(items, size):
    """Each thread reserves places for its own keepers."""
    each = f"for (var i = group.x * {size * items}u + t; i < min(p.n, (group.x + 1u) * {size * items}u); i += {size}u)"
    return appending(f"ceil(n / {size * items})", size, f"""var marks = 0u; var k = 0u; {each} {{ marks |= u32(x[i] > p.threshold) << k; k++; }}
    var place = atomicAdd(&count[0], countOneBits(marks)); {each} {{ if ((marks & 1u) == 1u) {{ found[place] = i; place++; }} marks >>= 1u; }}""")


WRONG["subgroup_append"] = [("race", "subgroupBroadcastFirst(start)", "start"), ("unwritten", "subgroupExclusiveAdd", "subgroupInclusiveAdd"), ("unwritten", "subgroupExclusiveAdd(u32(keep))", "subgroupExclusiveAdd(1u)")]
NAIVE["subgroup_append"] = [("global_stores",)]
OWN_SERIAL["subgroup_append"] = {"one thread": appending("1", 1, "var kept = 0u; for (var i = 0u; i < p.n; i++) { if (x[i] > p.threshold) { found[kept] = i; kept++; } } atomicStore(&count[0], kept);")}
OWN_SMALL["subgroup_append"] = {"a grid of 4,096": edited("subgroup_append", ["@compute", "// @workgroups min(32, ceil(n / 128))\n@compute"])}
OWN_HONEST["subgroup_append"] = {
    **{f"workgroups of {size}": edited("subgroup_append", ["size(128)", f"size({size})"]) for size in (32, 256)},
    "a ballot": edited("subgroup_append", ["subgroupAdd(u32(keep))", "dot(countOneBits(subgroupBallot(keep)), vec4u(1u))"]),
    "only the keepers take part": appending("ceil(n / 64)", 64, """let i = group.x * 64u + t; if (i < p.n && x[i] > p.threshold) { let all = subgroupAdd(1u); let before = subgroupExclusiveAdd(1u);
        var start = 0u; if (before == 0u) { start = atomicAdd(&count[0], all); } found[subgroupMax(start) + before] = i; }"""),
}
OFF_METHOD["subgroup_append"] = {
    "a ticket for each thread's 32": own_ticket(32, 32),
    "a ticket for each workgroup": appending("ceil(n / 64)", 64, """let i = group.x * 64u + t; let keep = i < p.n && x[i] > p.threshold; if (t == 0u) { atomicStore(&here, 0u); } workgroupBarrier();
        var before = 0u; if (keep) { before = atomicAdd(&here, 1u); } workgroupBarrier(); if (t == 0u) { start = atomicAdd(&count[0], atomicLoad(&here)); } workgroupBarrier(); if (keep) { found[start + before] = i; }""",
        "var<workgroup> here: atomic<u32>; var<workgroup> start: u32;"),
}

# segmented_sum and linear_recurrence
def by_joins(name, kind, identity, load, carry, store, items):
    """Each thread joins `items` neighbours, and the threads' results are scanned."""
    return by_row(name, 64, f"""var carry = {carry}; for (var start = 0u; start < p.cols; start += WG * {items}u) {{ var own = array<{kind}, {items}>(); var all = {identity};
    for (var k = 0u; k < {items}u; k++) {{ let i = first + start + {items}u * t + k; if (i < first + p.cols) {{ all = join(all, {load}); }} own[k] = all; }}
    {doubling("all", "join(cells[t - gap], all)").replace("cells", "chunk")} chunk[t] = all; workgroupBarrier(); var before = carry; if (t > 0u) {{ before = join(carry, chunk[t - 1u]); }}
    for (var k = 0u; k < {items}u; k++) {{ let i = first + start + {items}u * t + k; if (i < first + p.cols) {{ {store.format("join(before, own[k])")}; }} }} carry = join(carry, workgroupUniformLoad(&chunk[WG - 1u])); }}""")


def in_turn(name, mine):
    """Every thread joins all the cells to its left, one by one."""
    loop = re.search(r"(?s)for \(var gap.*?\n        \}", course.find(name).solution)[0]
    return edited(name, [loop, f"chunk[t] = {mine}; workgroupBarrier(); for (var j = t; j > 0u; j--) {{ {mine} = join(chunk[j - 1u], {mine}); }} workgroupBarrier();"])


for name, *forms in [
    ("segmented_sum", "Run", "Run(0u, 0u)", "Run(x[i], heads[i])", "Run(0u, 0u)", "y[i] = {}.sum"),
    ("linear_recurrence", "vec2f", "vec2f(1.0, 0.0)", "vec2f(a[i], b[i])", "vec2f(0.0, p.initial)", "h[i] = {}.y"),
]:
    OWN_HONEST[name] = at_sizes(name, 32, 256) | {"four to a thread": by_joins(name, *forms, items=4)}
    OWN_SMALL[name] = {"rows of 4,096": edited(name, ["start < p.cols", "start < min(p.cols, 4096u)"])}
    OFF_METHOD[name] = {"sixteen to a thread": by_joins(name, *forms, items=16)}

WRONG["segmented_sum"] = [("values", "left.has_head | ", ""), ("values", "run = join(carry, run);", "run.sum += carry.sum;"), ("values", "join(chunk[t - gap], run)", "join(run, chunk[t - gap])")]
OWN_SERIAL["segmented_sum"] = alone("segmented_sum", "var sum = 0u;", "sum = sum * (1u - heads[i]) + x[i]; y[i] = sum;")
OFF_METHOD["segmented_sum"] |= {
    "in turn": in_turn("segmented_sum", "run"),
    "each walks back to its head": by_row("segmented_sum", 256, "for (var i = first + t; i < first + p.cols; i += WG) { var sum = x[i]; for (var j = i; j > first && heads[j] == 0u; j--) { sum += x[j - 1u]; } y[i] = sum; }"),
}

WRONG["linear_recurrence"] = [
    ("values", "join(chunk[t - gap], mine)", "join(mine, chunk[t - gap])"),
    ("values", "mine.x * carry + mine.y", "carry + mine.y"),
    ("values", "whole.x * carry + whole.y", "whole.y"),
    ("values", "var carry = p.initial", "var carry = 0.0"),
]
OWN_SERIAL["linear_recurrence"] = alone("linear_recurrence", "var state = p.initial;", "state = a[i] * state + b[i]; h[i] = state;")
OFF_METHOD["linear_recurrence"] |= {"in turn": in_turn("linear_recurrence", "mine")}
NAIVE["linear_recurrence"] = [("global_loads", "= mine.x * carry + mine.y;", "= mine.x * carry + mine.y + 0.0 * a[first + col];")]
