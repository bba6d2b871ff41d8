"""Test answers to lesson 18's exercises."""

# ruff: noqa: E501  (A line of WGSL reads best whole.)
# fmt: off

import re

from exercise_answers import BOUNDS, FAIR, NAIVE, UNSET, WRONG, edited
from exercise_methods import (
    GROUP,
    ID,
    LOCAL,
    OFF_METHOD,
    OWN_HONEST,
    OWN_SERIAL,
    OWN_SMALL,
    WRITTEN_HONEST,
    by_row,
    with_main,
)

from gpulab import course


def sized(source, threads):
    return re.sub(r"WG = \d+u", f"WG = {threads}u", source)


def solution(name):
    return course.find(name).solution


def resized(name, *sizes):
    return {f"workgroups of {n}": sized(solution(name), n) for n in sizes}


def all_rows_in_one(name):
    top, main = solution(name).split("@compute")
    head, body = main.split("{", 1)
    return f"{top}// @workgroups 1\n@compute{head} {{ for (var r = 0u; r < p.rows; r++) {{ workgroupBarrier(); {body.replace('group.x', 'r')} }}"


EACH_COLUMN = "for (var i = t; i < p.cols; i += WG)"


def in_the_row(body, top="", size=256):
    return by_row("bitonic_row", f"{EACH_COLUMN} {{ row[i] = x[first + i]; }} workgroupBarrier(); {body}", top, size)


COPY_OUT = f"{EACH_COLUMN} {{ y[first + i] = row[i]; }}"
PADDED_NETWORK = f"""var whole = 1u; while (whole < p.cols) {{ whole *= 2u; }}
    for (var i = p.cols + t; i < whole; i += WG) {{ row[i] = 3.4028234e38; }} workgroupBarrier();
    for (var size = 2u; size <= whole; size *= 2u) {{ for (var gap = size / 2u; gap > 0u; gap /= 2u) {{
        for (var i = t; i < whole; i += WG) {{ let j = i ^ gap;
            if (j > i) {{ if ((row[i] > row[j]) == ((i & size) == 0u)) {{ let kept = row[i]; row[i] = row[j]; row[j] = kept; }} }} }}
        workgroupBarrier(); }} }} {COPY_OUT}"""
CELL_BY_CELL = f"""for (var size = 2u; size / 2u < p.cols; size *= 2u) {{ for (var gap = size / 2u; gap > 0u; gap /= 2u) {{
        {EACH_COLUMN} {{ var j = i ^ gap; if (gap == size / 2u) {{ j = i ^ (size - 1u); }}
            if (j > i && j < p.cols && row[i] > row[j]) {{ let kept = row[i]; row[i] = row[j]; row[j] = kept; }} }}
        workgroupBarrier(); }} }} {COPY_OUT}"""
WRONG["bitonic_row"] = [
    ("values", "select(gap, size - 1u, gap == size / 2u)", "gap"),
    ("values", "size / 2u < cols", "size <= cols"),
    ("race", "size / 2u);\n            workgroupBarrier();", "size / 2u);"),
    (UNSET, "high < cols", "low < cols"),
]
NAIVE["bitonic_row"] = [("global_loads", "row[i] = x[first + i];", "row[i] = x[first + i]; y[first + i] = 0.0; row[i] += y[first + i];")]
OWN_SERIAL["bitonic_row"] = resized("bitonic_row", 4) | {"one workgroup": all_rows_in_one("bitonic_row")}
OWN_SMALL["bitonic_row"] = {
    "a pair to a thread": edited("bitonic_row", ["pair < pairs", "pair < min(pairs, WG)"]),
    "half the room": edited("bitonic_row", ["f32, 1024", "f32, 512"]),
}
OWN_HONEST["bitonic_row"] = resized("bitonic_row", 32, 100) | {
    "padded, in both directions": in_the_row(PADDED_NETWORK, size=64),
    "cell by cell": in_the_row(CELL_BY_CELL, size=64),
    "always padded to 1,024": in_the_row(PADDED_NETWORK.replace("whole < p.cols", "whole < 1024u")),
}
OFF_METHOD["bitonic_row"] = {
    "ranks by counting": in_the_row(f"""{EACH_COLUMN} {{ let own = row[i]; var rank = 0u;
        for (var j = 0u; j < p.cols; j++) {{ let other = row[j]; rank += u32(other < own || (other == own && j < i)); }} y[first + rank] = own; }}"""),
    "ranks by counting, four at once": in_the_row("""let cols = 4u * t + vec4u(0u, 1u, 2u, 3u); let last = min(cols, vec4u(p.cols - 1u));
        let own = vec4f(row[last.x], row[last.y], row[last.z], row[last.w]); var ranks = vec4u();
        for (var j = 0u; 4u * t < p.cols && j < p.cols; j++) { let other = vec4f(row[j]); ranks += vec4u(select(other < own, other <= own, vec4u(j) < cols)); }
        for (var c = 0u; c < 4u; c++) { if (cols[c] < p.cols) { y[first + ranks[c]] = own[c]; } }"""),
    "neighbours only": in_the_row(f"""for (var step = 0u; step < p.cols; step++) {{
        for (var i = 2u * t + step % 2u; i + 1u < p.cols; i += 2u * WG) {{ let a = row[i]; let b = row[i + 1u]; row[i] = min(a, b); row[i + 1u] = max(a, b); }}
        workgroupBarrier(); }} {COPY_OUT}"""),
}


def with_scan(source, body):
    """The source with another body for its `workgroup_scan`."""
    return re.sub(r"(?s)(fn workgroup_scan.*?\{).*?\n\}", rf"\1 {body} \n}}", source, count=1)


SUBGROUP_SCAN = """let lanes = subgroupAdd(1u); let whole = subgroupAdd(value); var result = vec2u(subgroupExclusiveAdd(value), 0u);
    if (t % lanes == 0u) { sums[t / lanes] = whole; } workgroupBarrier();
    for (var s = 0u; s < WG / lanes; s++) { let part = sums[s]; result += vec2u(select(0u, part, s < t / lanes), part); } workgroupBarrier(); return result;"""
EACH_ADDS_UP = """sums[t] = value; workgroupBarrier(); var result = vec2u();
    for (var s = 0u; s < WG; s++) { let part = sums[s]; result += vec2u(select(0u, part, s < t), part); } workgroupBarrier(); return result;"""
ONE_ADDS_UP = """sums[t] = value; workgroupBarrier(); if (t == 0u) { var sum = 0u; for (var s = 0u; s < WG; s++) { sum += sums[s]; sums[s] = sum; } }
    workgroupBarrier(); let own = sums[t]; return vec2u(own - value, workgroupUniformLoad(&sums[WG - 1u]));"""
IS_ZERO = "fn is_zero(key: u32) -> u32 { return 1u - ((key >> p.bit) & 1u); }"

WRONG["stable_split"] = [
    ("values", "zeros + col - before", "cols - 1u - (col - before)"),
    ("unwritten", "carry += scanned.y;", ""),
    ("values", ">> p.bit", ">> 0u"),
]
NAIVE["stable_split"] = [("global_loads", "= key; }", "= x[first + col]; }")]
OWN_SERIAL["stable_split"] = resized("stable_split", 4) | {
    "thread 0 scans": with_scan(solution("stable_split"), ONE_ADDS_UP),
    "one workgroup": all_rows_in_one("stable_split"),
}
OWN_SMALL["stable_split"] = {"the whole row": "var<workgroup> whole: array<u32, 3900>;\n" + edited("stable_split", [
    "{ mine +=", "{ whole[col] = x[first + col]; mine +=", "key = x[first + col]", "key = whole[col]"])}
OWN_HONEST["stable_split"] = resized("stable_split", 32, 256) | {
    "subgroups": with_scan(solution("stable_split"), SUBGROUP_SCAN),
    "a scan for each kind": sized(edited("stable_split", ["var carry = 0u;", "var carry = 0u; var ones = zeros;", "let before =",
        "let others = workgroup_scan(t, u32(!is_zero)); let place = ones + others.x; ones += others.y; let before =", "zeros + col - before", "place"]), 64),
    "an atomic for the total": "var<workgroup> total: atomic<u32>;\n" + edited("stable_split", ["let zeros = workgroup_scan(t, mine).y;",
        "if (t == 0u) { atomicStore(&total, 0u); } workgroupBarrier(); atomicAdd(&total, mine); workgroupBarrier(); let zeros = atomicLoad(&total);"]),
}
OFF_METHOD["stable_split"] = {
    **{f"each counts those before it, in {n}": sized(with_scan(solution("stable_split"), EACH_ADDS_UP), n) for n in (16, 128)},
    "a run for each thread": by_row("stable_split", """let start = t * p.cols / WG; let end = (t + 1u) * p.cols / WG; var mine = 0u;
        for (var col = start; col < end; col++) { mine += is_zero(x[first + col]); } let scanned = workgroup_scan(t, mine); var before = scanned.x;
        for (var col = start; col < end; col++) { let key = x[first + col]; y[first + select(scanned.y + col - before, before, is_zero(key) == 1u)] = key; before += is_zero(key); }""", IS_ZERO),
}

PACKED = "let before = (workgroup_scan(t, 1u << (8u * digit)).x >> (8u * digit)) & 255u;"
FOUR_SCANS = "var before = 0u; for (var d = 0u; d < 4u; d++) { let found = workgroup_scan(t, u32(digit == d)).x; if (digit == d) { before = found; } }"
WRONG["radix_pass"] = [
    ("values", PACKED, "if (t < 4u) { atomicStore(&bins[t], 0u); } workgroupBarrier(); var before = 0u; if (i < p.n) { before = atomicAdd(&bins[digit], 1u); }"),
    ("unwritten", "& 255u", "& 127u"),
    ("unwritten", "8u * digit", "4u * digit", "& 255u", "& 15u"),
]
OWN_SERIAL["radix_pass"] = {
    "thread 0 hands out the places": edited("radix_pass", [PACKED, """sums[t] = digit; workgroupBarrier();
        if (t == 0u) { var seen = array<u32, 4>(); for (var s = 0u; s < WG; s++) { let d = sums[s]; sums[s] = seen[d]; seen[d]++; } } workgroupBarrier(); let before = sums[t];"""]),
    "the threads take turns": edited("radix_pass", [PACKED, """if (t < 4u) { sums[t] = 0u; } var before = 0u;
        for (var s = 0u; s < WG; s++) { workgroupBarrier(); if (s == t) { before = sums[digit]; sums[digit]++; } }"""]),
}
OWN_SMALL["radix_pass"] = {"a table of 128 entries": edited("radix_pass", ["entries = 4u * blocks()", "entries = min(4u * blocks(), 128u)"])}
OWN_HONEST["radix_pass"] = {
    "four scans": edited("radix_pass", [PACKED, FOUR_SCANS]),
    "four scans by subgroups": with_scan(edited("radix_pass", [PACKED, FOUR_SCANS]), SUBGROUP_SCAN),
    "a mask of threads for each digit": "var<workgroup> masks: array<atomic<u32>, 32>;\n" + edited("radix_pass", [PACKED, """if (t < 32u) { atomicStore(&masks[t], 0u); } workgroupBarrier();
        atomicOr(&masks[8u * digit + t / 32u], 1u << (t % 32u)); workgroupBarrier(); var before = countOneBits(atomicLoad(&masks[8u * digit + t / 32u]) & ((1u << (t % 32u)) - 1u));
        for (var w = 0u; w < t / 32u; w++) { before += countOneBits(atomicLoad(&masks[8u * digit + w])); }"""]),
}
OFF_METHOD["radix_pass"] = {
    "each counts those before it": edited("radix_pass", [PACKED, "sums[t] = digit; workgroupBarrier(); var before = 0u; for (var s = 0u; s < t; s++) { before += u32(sums[s] == digit); }"]),
    "each loads those before it": edited("radix_pass", [PACKED, "var before = 0u; for (var s = i - t; s < min(i, p.n); s++) { before += u32(digit_of(x[s]) == digit); }"]),
}

KEY = "select(bits | top, ~bits, bits > top)"
WRONG["sortable_keys"] = [
    ("values", KEY, "bits ^ top"),
    ("values", "bits > top", "bits >= top"),
    ("values", KEY, f"{KEY} >> 1u"),
    ("values", KEY, "u32(clamp(x[id.x], -1e3, 1e3) * 1e6 + 2e9)"),
]
FAIR["sortable_keys"] = [(KEY, "select(top + bits, 0u - bits, bits >= top)"), (KEY, "select(bits | top, ~bits, x[id.x] < 0.0)")]
OFF_METHOD["sortable_keys"] = {"ranks by counting": edited("sortable_keys", [f"y[id.x] = {KEY};", "var rank = 0u; for (var j = 0u; j < p.n; j++) { rank += u32(x[j] < x[id.x]); } y[id.x] = rank;"])}


def merging(name, main, grid, size=64):
    return with_main(name, f"// @workgroups {grid}\n@compute @workgroup_size({size})\nfn main({ID}, {GROUP}, {LOCAL}) {{ {main} }}")


def walk(name):
    """One thread's merge of a whole row."""
    origin = "origin[row * (p.m + p.n) + place] = select(p.m + j, i, takes_a);" if name == "merge_by_ranks" else ""
    return f"""var i = 0u; var from_a = a[row * p.m]; var from_b = b[row * p.n];
        for (var place = 0u; place < p.m + p.n; place++) {{ let j = place - i; let takes_a = j == p.n || (i < p.m && from_a <= from_b);
            y[row * (p.m + p.n) + place] = select(from_b, from_a, takes_a); {origin}
            if (takes_a) {{ i++; from_a = a[row * p.m + min(i, p.m - 1u)]; }} else {{ from_b = b[row * p.n + min(j + 1u, p.n - 1u)]; }} }}"""


def with_origin(source):
    """An answer to merge_path, as one to merge_by_ranks."""
    source = source.replace("@group(0) @binding(3)", "@group(0) @binding(4) var<storage, read_write> origin: array<u32>;\n@group(0) @binding(3)")
    return source.replace("i += u32", "origin[in_a + in_b + place] = select(p.m + j, i, takes_a); i += u32")


def path_of(each):
    return edited("merge_path", ["EACH = 8u", f"EACH = {each}u", "@compute", f"// @workgroups ceil((m + n) / {64 * each}), rows\n@compute"])


def without_origin(source):
    """An answer to merge_by_ranks, as one to merge_path."""
    return re.sub(r".*origin.*\n", "", source).replace("@compute", "// @workgroups ceil((m + n) / 64), rows\n@compute")


WRONG["merge_by_ranks"] = [
    ("unwritten", "<= key", "< key"),
    ("values", "<= key", "<  key", "p.n + middle] < key", "p.n + middle] <= key"),
    ("unwritten", "high = p.n;", "high = p.n - 1u;"),
    ("unwritten", "b[row * p.n + middle] < key", "i32(b[row * p.n + middle]) < i32(key)", "a[row * p.m + middle] <= key", "i32(a[row * p.m + middle]) <= i32(key)"),
]
NAIVE["merge_by_ranks"] = [("global_loads", "(low + high) / 2u", "low")]
OWN_SERIAL["merge_by_ranks"] = {"a thread for each row": merging("merge_by_ranks", f"let row = id.x; if (row >= p.rows) {{ return; }} {walk('merge_by_ranks')}", "ceil(rows / 64)"),
                                "workgroups of one": edited("merge_by_ranks", ["size(64)", "size(1)"])}
OWN_SMALL["merge_by_ranks"] = {"ten halvings": edited("merge_by_ranks", ["while (low < high)", "for (var step = 0u; step < 10u && low < high; step++)"])}
OWN_HONEST["merge_by_ranks"] = {
    "workgroups of 256": edited("merge_by_ranks", ["size(64)", "size(256)"]),
    **{f"a path for every {each}": with_origin(path_of(each)) for each in (1, 16)},
}
OFF_METHOD["merge_by_ranks"] = {"a search, then along the ties": edited("merge_by_ranks", ["<= key) { low = middle + 1u; } else { high = middle; }\n    }",
    "< key) { low = middle + 1u; } else { high = middle; } } while (low < p.m && a[row * p.m + low] == key) { low++; }"])}

WRONG["merge_path"] = [
    ("values", "j == p.n || ", ""),
    ("values", "start - guess - 1u", "min(start - guess, p.n - 1u)"),
    (BOUNDS, "min(start + EACH, p.m + p.n)", "start + EACH"),
    (BOUNDS, "min(j, p.n - 1u)", "j"),
]
FAIR["merge_path"] = [("] <= b[", "] < b[", "from_a <= from_b", "from_a < from_b")]
OWN_SERIAL["merge_path"] = {"a thread for each row": merging("merge_path", f"let row = id.x; if (row >= p.rows) {{ return; }} {walk('merge_path')}", "ceil(rows / 64)"),
                            "workgroups of one": edited("merge_path", ["size(64)", "size(1)"])}
OWN_SMALL["merge_path"] = {"ten halvings": edited("merge_path", ["while (i < most)", "for (var step = 0u; step < 10u && i < most; step++)"])}
OWN_HONEST["merge_path"] = {
    "workgroups of 256": edited("merge_path", ["size(64)", "size(256)"]),
    "32 to a thread": path_of(32),
}
WRITTEN_HONEST["merge_path"] = {"loads in each branch": re.sub(r"(?s)let from_a.*u32\(takes_a\);", """if (j >= p.n || (i < p.m && a[in_a + i] <= b[in_b + j])) { y[in_a + in_b + place] = a[in_a + i]; i++; }
    else { y[in_a + in_b + place] = b[in_b + j]; }""", solution("merge_path"))}
OFF_METHOD["merge_path"] = {
    "a search for each key": without_origin(solution("merge_by_ranks")),
    "a path for each key": path_of(1),
    "a walk to the diagonal": edited("merge_path", ["(i + most) / 2u", "i"]),
}

BYTES = ["BITS = 4u", "BITS = 8u"]
WRONG["radix_select"] = [
    ("unwritten", "(key & known) == threshold", "true"),
    ("unwritten", "wanted -= count;", ""),
    ("unwritten", "done <= 32u", "done < 32u"),
    ("values", "key > threshold", "key >= threshold", "if (key == threshold)", "if (false)"),
]
NAIVE["radix_select"] = [
    ("global_loads", "BITS = 4u", "BITS = 1u"),
    ("global_sectors", "for (var col = t; col < cols; col += WG)", "for (var col = t * cols / WG; col < (t + 1u) * cols / WG; col++)"),
]
OWN_SERIAL["radix_select"] = {
    "thread 0 of each workgroup": edited("radix_select", ["col = t; col < cols; col += WG", "col = 0u; t == 0u && col < cols; col++"]),
    "one workgroup": all_rows_in_one("radix_select"),
}
OWN_SMALL["radix_select"] = {"the whole row": "var<workgroup> whole: array<u32, 4000>;\n" + edited("radix_select", [
    "x[first + col]", "whole[col]", "var threshold", "for (var col = t; col < cols; col += WG) { whole[col] = x[first + col]; } var threshold"])}
OWN_HONEST["radix_select"] = resized("radix_select", 32, 100) | {
    "a byte at a time": edited("radix_select", BYTES),
    "thread 0 chooses the byte": "var<workgroup> choice: vec2u;\n" + edited("radix_select", [*BYTES, "; digit > 0u;", "; t == 0u && digit > 0u;",
        "threshold |=", "if (t == 0u) { choice = vec2u(digit, wanted); } workgroupBarrier(); digit = choice.x; wanted = choice.y; threshold |="]),
}
OFF_METHOD["radix_select"] = {
    "ranks by counting, a tile at a time": by_row("radix_select", """for (var start = 0u; start < p.cols; start += 4u * WG) { var own = vec4u(); var ranks = vec4u(); let cols = start + t + WG * vec4u(0u, 1u, 2u, 3u);
        own = vec4u(x[first + min(cols.x, p.cols - 1u)], x[first + min(cols.y, p.cols - 1u)], x[first + min(cols.z, p.cols - 1u)], x[first + min(cols.w, p.cols - 1u)]);
        for (var left = 0u; left < p.cols; left += WG) { tile[t] = x[first + min(left + t, p.cols - 1u)]; workgroupBarrier();
            for (var j = 0u; j < min(WG, p.cols - left); j++) { let other = vec4u(tile[j]); ranks += vec4u((other > own) | ((other == own) & (vec4u(left + j) < cols))); } workgroupBarrier(); }
        for (var c = 0u; c < 4u; c++) { if (cols[c] < p.cols && ranks[c] < p.k) { y[group.x * p.k + ranks[c]] = cols[c]; } } }""", "var<workgroup> tile: array<u32, WG>;", 256),
}
