"""Answers to the exercises of lesson 19: wrong ones, slow ones, and honest ones."""

# ruff: noqa: E501  (A line of WGSL reads best whole.)
# fmt: off

from exercise_answers import BOUNDS, FAIR, NAIVE, WRONG, edited
from exercise_methods import (
    GROUP,
    ID,
    LOCAL,
    OFF_METHOD,
    OWN_HONEST,
    OWN_SERIAL,
    OWN_SMALL,
    WRITTEN_HONEST,
    counting,
    strided,
    with_main,
)

TERM = "values[entry] * x[columns[entry]]"
CLAIM = "atomicMin(&level[other], p.depth + 1u) == UNSEEN"
SKIP_LONG = "if (end - first > p.limit) { return; }"

WRONG |= {
    "csr_product": [
        ("unwritten", "var sum", "if (starts[row] == starts[row + 1u]) { return; } var sum"),
        ("values", "x[columns[entry]]", "x[min(entry - starts[row], arrayLength(&x) - 1u)]"),
        (BOUNDS, "entry < end", "entry <= end"),
        ("values", "entry < end", "entry < min(end, starts[row] + 64u)"),
    ],
    "ell_product": [
        ("values", "slot * p.rows + row", "row * p.width + slot"),
        (BOUNDS, "if (column < 0) { break; }", ""),
        ("values", "if (column < 0) { break; }", "", "x[column]", "x[max(column, 0)]"),
        ("values", "column < 0", "column <= 0"),
        ("unwritten", "break;", "return;"),
    ],
    "csr_long_rows": [
        ("unwritten", "> p.limit", ">= p.limit"),
        ("unwritten", "listed[group.x]", "group.x"),
        ("race", "workgroupBarrier();", ""),
        ("values", "entry < end; entry += WG", "entry < min(end, starts[row] + WG); entry += WG"),
    ],
    "entry_rows": [
        ("values", "starts[middle] <= entry", "starts[middle] < entry"),
        ("values", "high = p.rows", "high = p.rows - 1u"),
        ("values", "while (high - low > 1u)", "for (var step = 0u; step < 13u; step++)"),
        ("values", "(low + high) / 2u;", "(low + high) / 2u; if (starts[middle] == entry) { low = middle; break; }"),
    ],
    "bfs_pull": [
        ("unwritten", "var mine", "if (level[node] != UNSEEN) { return; } var mine"),
        ("unwritten", "after[node] = mine;", "if (mine != UNSEEN) { after[node] = mine; }"),
        ("values", "mine == UNSEEN", "true"),
        ("values", "edge < end", "edge < min(end, starts[node] + 1u)"),
    ],
    "bfs_frontier": [
        ("values", CLAIM, "atomicExchange(&level[other], p.depth + 1u) == UNSEEN"),
        ("values", "== UNSEEN", "> p.depth"),
        ("race", "queue[atomicAdd(&count[0], 1u)] = other;", "queue[atomicLoad(&count[0])] = other; atomicAdd(&count[0], 1u);"),
    ],
}

NAIVE |= {
    "csr_product": [("instructions", "entry = starts[row]; entry < end; entry++) {", "entry = 0u; entry < end; entry++) { if (entry < starts[row]) { continue; }")],
    "csr_long_rows": [
        ("span", SKIP_LONG, ""),
        ("global_sectors", "let end = starts[row + 1u];", "let each = (starts[row + 1u] - starts[row]) / WG + 1u; let end = min(starts[row + 1u], starts[row] + (t + 1u) * each);",
         "starts[row] + t;", "starts[row] + t * each;", "entry += WG", "entry++"),
    ],
    "bfs_frontier": [("global_stores", CLAIM + ") {", """atomicLoad(&level[other]) == UNSEEN) { atomicStore(&level[other], UNSEEN + 1u + edge);
        if (atomicLoad(&level[other]) != UNSEEN + 1u + edge) { continue; } atomicStore(&level[other], p.depth + 1u);""")],
    "entry_rows": [("span", "(low + high) / 2u", "low + 1u")],
    "bfs_pull": [
        ("global_loads", "break;", ""),
        ("global_loads", "if (mine == UNSEEN)", "", "mine = p.depth + 1u;", "mine = min(mine, p.depth + 1u);"),
    ],
}

FAIR |= {
    "csr_product": [("entry < end", "entry < starts[row + 1u]", "var sum = 0.0;", "y[row] = 0.0;", "sum +=", "y[row] +=", "y[row] = sum;", "")],
    "ell_product": [("break;", "continue;"), ("if (column < 0) { break; }", "", "values[at] * x[column]", "select(values[at] * x[max(column, 0)], 0.0, column < 0)")],
    "csr_long_rows": [("entry < end; entry += WG", "entry < starts[row + 1u]; entry += WG")],
    "entry_rows": [("while (high - low > 1u)", "for (var step = 32u - countLeadingZeros(p.rows); step > 0u; step--)")],
    "bfs_pull": [("edge < end", "edge < starts[node + 1u] && mine == UNSEEN", "break;", "", "== p.depth", "!= UNSEEN")],
    "bfs_frontier": [(CLAIM, f"atomicLoad(&level[other]) == UNSEEN && {CLAIM}"), ("== UNSEEN", "> p.depth + 1u", "edge < end", "edge < starts[node + 1u]")],
}


def in_teams(team, each, result):
    """The body of a kernel in which `team` threads share a row, and a tree adds their sums."""
    return f"""let row = id.x / {team}u; let member = t % {team}u; var sum = 0.0;
        if (row < p.rows) {{ {each} }}
        partial[t] = sum;
        for (var gap = {team // 2}u; gap > 0u; gap /= 2u) {{ workgroupBarrier(); if (member < gap) {{ partial[t] += partial[t + gap]; }} }}
        if (member == 0u && row < p.rows) {{ {result} }}"""


def csr_in_teams(team):
    each = f"for (var entry = starts[row] + member; entry < starts[row + 1u]; entry += {team}u) {{ sum += {TERM}; }}"
    return in_teams(team, each, "y[row] = partial[t];")


def ell_in_teams(team):
    each = f"for (var slot = member; slot < p.width; slot += {team}u) {{ let at = slot * p.rows + row; if (columns[at] >= 0) {{ sum += values[at] * x[columns[at]]; }} }}"
    return counting("ell_product", f"ceil(rows * {team} / 64)", 64, in_teams(team, each, "y[row] = partial[t];"), "var<workgroup> partial: array<f32, 64>;")


def one_team_for_all(team):
    return with_main("csr_long_rows", f"""// @workgroups ceil(rows * {team} / 64)
@compute @workgroup_size(64) fn short_rows({ID}, {LOCAL}) {{ {csr_in_teams(team)} }}
@compute @workgroup_size(64) fn long_rows() {{}}""")


def rows_fill_in(team):
    return counting("entry_rows", f"ceil(rows * {team} / 64)", 64, f"""let row = id.x / {team}u; if (row >= p.rows) {{ return; }}
        for (var entry = starts[row] + id.x % {team}u; entry < starts[row + 1u]; entry += {team}u) {{ y[entry] = row; }}""")


def visit(node, first="0u", step=1):
    return f"""for (var edge = starts[{node}] + {first}; edge < starts[{node} + 1u]; edge += {step}u) {{
        let other = neighbours[edge]; if ({CLAIM}) {{ queue[atomicAdd(&count[0], 1u)] = other; }} }}"""


def frontier_in_teams(team):
    return counting("bfs_frontier", f"ceil(size * {team} / 64)", 64, f"""if (id.x / {team}u >= p.size) {{ return; }}
        let node = frontier[id.x / {team}u]; let end = starts[node + 1u];""" + visit("node", f"t % {team}u", team).replace("starts[node + 1u]", "end"))


OFF_METHOD |= {
    "ell_product": {f"teams of {team}": ell_in_teams(team) for team in (16, 32)},
    "csr_long_rows": {f"teams of {team} for every row": one_team_for_all(team) for team in (4, 8, 16, 32)},
    "entry_rows": {f"{team} threads to a row": rows_fill_in(team) for team in (1, 32, 48)},
    "bfs_frontier": {"a thread for every node": counting("bfs_frontier", "ceil(nodes / 64)", 64, f"""if (id.x >= arrayLength(&level)) {{ return; }}
        if (atomicMin(&level[id.x], UNSEEN) == p.depth) {{ {visit("id.x")} }}"""),
        "every node looks for the frontier": counting("bfs_frontier", "ceil(nodes / 64)", 64, f"""let other = id.x; if (other >= arrayLength(&level)) {{ return; }}
            for (var edge = starts[other]; edge < starts[other + 1u]; edge++) {{
                if (atomicMin(&level[neighbours[edge]], UNSEEN) == p.depth && {CLAIM}) {{ queue[atomicAdd(&count[0], 1u)] = other; }} }}""")},
}

WRITTEN_HONEST |= {
    "ell_product": {"teams of 2": ell_in_teams(2)},
    "entry_rows": {"a search by powers of two": counting("entry_rows", "ceil(entries / 256)", 256, """if (id.x >= p.entries) { return; } var row = 0u;
        for (var step = 1u << firstLeadingBit(p.rows); step > 0u; step /= 2u) { if (row + step < p.rows && starts[row + step] <= id.x) { row += step; } } y[id.x] = row;""")},
}

OWN_SERIAL |= {
    "csr_long_rows": {
        "thread 0 of each workgroup": edited("csr_long_rows", ["starts[row] + t; entry < end; entry += WG", "starts[row]; t == 0u && entry < end; entry++"]),
        "workgroups of one": edited("csr_long_rows", ["WG = 64u", "WG = 1u"]),
        "short rows in workgroups of one": edited("csr_long_rows", ["size(64)", "size(1)"]),
    },
    "bfs_frontier": {
        "one thread": counting("bfs_frontier", "1", 1, f"for (var i = 0u; i < p.size; i++) {{ let node = frontier[i]; {visit('node')} }}"),
        "workgroups of one": edited("bfs_frontier", ["size(64)", "size(1)"]),
    },
}

OWN_SMALL |= {
    "csr_long_rows": {"the first 4,096 of a row": edited("csr_long_rows", ["let end = starts[row + 1u];", "let end = min(starts[row + 1u], starts[row] + 4096u);"])},
    "bfs_frontier": {"one workgroup": edited("bfs_frontier", ["@compute", "// @workgroups 1\n@compute"])},
}

OWN_HONEST |= {
    "entry_rows": {
        "workgroups of 16": strided("entry_rows", "ceil(COUNT / 16)", 16),
        "several to a thread": strided("entry_rows", "ceil(COUNT / 512)", 64),
    },
    "csr_long_rows": {
        **{f"workgroups of {n}": edited("csr_long_rows", ["WG = 64u", f"WG = {n}u", "size(64)", f"size({n})"]) for n in (16, 32, 256)},
        "subgroups": edited("csr_long_rows", ["partial[t] = sum;", "let lanes = subgroupAdd(1u); let whole = subgroupAdd(sum); partial[t] = select(0.0, whole, t % lanes == 0u);", "gap > 0u", "gap >= 4u"]),
        "four neighbours to a thread": edited("csr_long_rows", ["for (var entry = starts[row] + t; entry < end; entry += WG) {",
            "for (var base = starts[row] + 4u * t; base < end; base += 4u * WG) { for (var entry = base; entry < min(base + 4u, end); entry++) {", "    partial[t] = sum;", "} partial[t] = sum;"]),
    },
    "bfs_frontier": {
        **{f"workgroups of {n}": edited("bfs_frontier", ["size(64)", f"size({n})"]) for n in (16, 256)},
        **{f"teams of {team}": frontier_in_teams(team) for team in (4, 32)},
        "compare and exchange": edited("bfs_frontier", [CLAIM, "claim(other)", "@compute", """fn claim(node: u32) -> bool {
            var seen = false; var won = false;
            while (!seen && !won) { let result = atomicCompareExchangeWeak(&level[node], UNSEEN, p.depth + 1u); won = result.exchanged; seen = result.old_value != UNSEEN; }
            return won; }\n@compute"""]),
        "one update of count for each workgroup": with_main("bfs_frontier", f"""var<workgroup> found: atomic<u32>; var<workgroup> base: u32;
@compute @workgroup_size(64) fn main({ID}, {GROUP}, {LOCAL}) {{
    if (t == 0u) {{ atomicStore(&found, 0u); }} workgroupBarrier();
    var own = array<u32, 128>(); var n = 0u;
    if (id.x < p.size) {{ let node = frontier[id.x]; {visit("node").replace("queue[atomicAdd(&count[0], 1u)] = other;", "own[n] = other; n++;")} }}
    let place = atomicAdd(&found, n); workgroupBarrier();
    if (t == 0u) {{ base = atomicAdd(&count[0], atomicLoad(&found)); }} workgroupBarrier();
    for (var i = 0u; i < n; i++) {{ queue[base + place + i] = own[i]; }}
}}"""),
    },
}
