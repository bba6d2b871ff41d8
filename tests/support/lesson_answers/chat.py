"""Test answers to lesson 21's exercises."""

# ruff: noqa: E501  (A line of WGSL reads best whole.)

from exercise_answers import FAIR, NAIVE, ROW_LOOP, WRONG, edited
from exercise_methods import (
    GROUP,
    INDEPENDENT,
    LOCAL,
    OFF_METHOD,
    ONE_RESULT,
    OWN_HONEST,
    OWN_SERIAL,
    OWN_SMALL,
    WRITTEN_HONEST,
    with_main,
)


def workgroups_of(size, name, body, top=""):
    return with_main(
        name, f"@compute @workgroup_size({size})\nfn main({GROUP}, {LOCAL}) {{ {body} }}", top
    )


def attention(size, body):
    start = "let head = group.x; let first = head / (p.heads / p.kv_heads) * p.width * p.context; let count = place[0] + 1u;"
    score = """fn score(head: u32, first: u32, token: u32) -> f32 { var s = 0.0;
        for (var i = 0u; i < p.width; i++) { s += q[head * p.width + i] * keys[first + i * p.context + token]; } return s / sqrt(f32(p.width)); }"""
    return workgroups_of("WG", "grouped_attention", start + body, score).replace(
        "WG = 256u", f"WG = {size}u"
    )


def blend_by_column(score):
    """Each thread keeps an online softmax of its own."""
    return f"""for (var col = t; col < p.width; col += WG) {{ var peak = -3e38; var total = 0.0; var blend = 0.0;
        for (var token = 0u; token < count; token++) {{ let s = {score}; let top = max(peak, s); let shrink = exp(peak - top); let share = exp(s - top);
            total = total * shrink + share; blend = blend * shrink + share * values[first + token * p.width + col]; peak = top; }}
        y[head * p.width + col] = blend / total; }}"""


SCORES = (
    "for (var token = t; token < count; token += WG) { scores[token] = score(head, first, token); }"
)
SOFTMAX = (
    SCORES
    + """var mine = -3e38; for (var token = t; token < count; token += WG) { mine = max(mine, scores[token]); } let peak = workgroup_max(t, mine);
    var sum = 0.0; for (var token = t; token < count; token += WG) { scores[token] = exp(scores[token] - peak); sum += scores[token]; } let total = workgroup_sum(t, sum);"""
)
COLUMN = "{ var blend = 0.0; for (var token = 0u; token < count; token++) { blend += scores[token] * values[first + token * p.width + col]; } y[head * p.width + col] = blend / total; }"
PLAIN = SOFTMAX + "for (var col = t; col < p.width; col += WG)" + COLUMN
TREE_FOR_EACH_TOKEN = """var peak = -3e38; var total = 0.0; var blend = 0.0; let col = min(t, p.width - 1u); let query = select(0.0, q[head * p.width + col], t < p.width);
    for (var token = 0u; token < count; token++) { let s = workgroup_sum(t, query * keys[first + col * p.context + token]) / sqrt(f32(p.width)); let top = max(peak, s);
        total = total * exp(peak - top) + exp(s - top); blend = blend * exp(peak - top) + exp(s - top) * values[first + token * p.width + col]; peak = top; }
    if (t < p.width) { y[head * p.width + t] = blend / total; }"""


def likeliest(size, body, top=""):
    start = f"let first = group.x * BLOCK; let count = min(BLOCK, p.n - first); for (var i = t; i < count; i += {size}u) {{ block[i] = scores[first + i]; }} workgroupBarrier();"
    return workgroups_of(size, "keep_likeliest", start + body, top)


def ranks(loop):
    return (
        loop
        + """{ var rank = 0u; let mine = block[i]; for (var j = 0u; j < count; j++) { if (block[j] > mine || (block[j] == mine && j < i)) { rank++; } }
        if (rank < p.k) { kept_scores[group.x * p.k + rank] = mine; kept_tokens[group.x * p.k + rank] = tokens[first + i]; } }"""
    )


ORDER = """var<workgroup> order: array<u32, BLOCK>;
fn before(a: u32, b: u32, count: u32) -> bool { if (a >= count || b >= count) { return a < b; } return block[a] > block[b] || (block[a] == block[b] && a < b); }"""
BITONIC = """order[t] = t;
    for (var run = 2u; run <= BLOCK; run *= 2u) { for (var gap = run / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier(); let a = order[t]; let b = order[t ^ gap]; workgroupBarrier();
        order[t] = select(b, a, before(a, b, count) == (((t & gap) == 0u) == ((t & run) == 0u))); } }
    if (t < min(p.k, count)) { kept_scores[group.x * p.k + t] = block[order[t]]; kept_tokens[group.x * p.k + t] = tokens[first + order[t]]; }"""
ONE_AT_A_TIME = """var taken = false;
    for (var rank = 0u; rank < min(p.k, count); rank++) { order[t] = select(t, BLOCK, taken);
        for (var gap = BLOCK / 2u; gap > 0u; gap /= 2u) { workgroupBarrier(); if (t < gap && before(order[t + gap], order[t], count)) { order[t] = order[t + gap]; } }
        if (workgroupUniformLoad(&order[0]) == t) { taken = true; kept_scores[group.x * p.k + rank] = block[t]; kept_tokens[group.x * p.k + rank] = tokens[first + t]; } }"""
INSERTION = """if (t > 0u) { return; } var held = 0u;
    for (var i = 0u; i < count; i++) { var at = held; while (at > 0u && block[order[at - 1u]] < block[i]) { order[at] = order[at - 1u]; at--; } order[at] = i; held = min(held + 1u, p.k); }
    for (var r = 0u; r < held; r++) { kept_scores[group.x * p.k + r] = block[order[r]]; kept_tokens[group.x * p.k + r] = tokens[first + order[r]]; }"""
IN_RUNS = "for (var col = t * ((p.cols + WG - 1u) / WG); col < min(p.cols, (t + 1u) * ((p.cols + WG - 1u) / WG)); col++)"

ONE_RESULT["rope_in_place"] = ("pairs, heads, tokens", """let i = (id.z * p.heads + id.y) * 2u * p.pairs + id.x; let turn = turns[id.z * p.pairs + id.x];
    let a = x[i]; let b = x[i + p.pairs]; x[i] = a * turn.x - b * turn.y; x[i + p.pairs] = a * turn.y + b * turn.x;""")  # fmt: skip
INDEPENDENT.add("rope_in_place")

WRONG |= {
    "rope_in_place": [
        ("values", "= a * turn.y + b", "= x[i] * turn.y + b"),
        ("values", "turns[id.z * p.pairs + id.x]", "turns[id.x]"),
        ("values", "p.pairs + id.x;\n    let turn", "p.pairs + 2u * id.x;\n    let turn", "i + p.pairs", "i + 1u"),
    ],
    "rotate_and_remember": [
        ("values", "values[i] = a;", "values[i] = turned.x;"),
        ("values", "turns[at * p.pairs + id.x]", "turns[id.x]"),
        ("race", "keys[i + p.pairs * p.context]", "keys[i + p.context]"),
    ],
    "grouped_attention": [
        ("values", "head / (p.heads / p.kv_heads)", "head % p.kv_heads"),
        ("values", "place[0] + 1u", "p.context"),
        ("values", "place[0] + 1u", "max(place[0], 1u)"),
        ("values", " * inverseSqrt(f32(p.width))", ""),
        ("values", "exp(scores[token] - peak)", "exp(scores[token])"),
        ("values", "mine = -3.4028234e38", "mine = 0.0"),
    ],
    "swiglu_product": [
        ("values", "g / (1.0 + exp(min(-g, 80.0))) * u", "u / (1.0 + exp(min(-u, 80.0))) * g"),
        ("values", "g / (1.0", "1.0 / (1.0"),
        ("values", "min(-g, 80.0)", "-g", "g / (1.0 + exp(-g))", "g * exp(g) / (1.0 + exp(g))"),
    ],
    "keep_likeliest": [
        ("unwritten", " || (score == mine && other < t)", ""),
        ("values", "other < t)", "other > t)"),
        ("values", "tokens[first + t]", "first + t"),
    ],
    "draw_token": [
        ("values", "tokens[best[0].col]", "best[0].col"),
        ("values", "-3.4028234e38", "-1000.0"),
        ("values", "p.temperature * noise", "noise"),
        ("values", "noise[row * p.cols + col]", "noise[col]"),
    ],
}  # fmt: skip
NAIVE |= {
    "rope_in_place": [
        ("global_loads global_stores", "x[i] = a * turn.x - b * turn.y;", "x[i] = a * turn.x; x[i] -= b * turn.y;"),
        ("global_sectors", "ceil(pairs / 16), ceil(heads / 4), tokens", "ceil(pairs), ceil(heads / 4), ceil(tokens / 16)", "size(16, 4)", "size(1, 4, 16)", "id.y >= p.heads", "id.y >= p.heads || id.z >= p.tokens"),
    ],
    "rotate_and_remember": [
        ("global_stores", "keys[i] = turned.x;", "for (var j = i - at; j < i - at + p.context; j++) { keys[j] = select(keys[j], turned.x, j == i); }"),
    ],
    "grouped_attention": [
        ("global_loads", "token < count; token += WG) {\n        var score", "token < p.context; token += WG) {\n        var score", "mine = max(mine, scores[token]);", "if (token < count) { mine = max(mine, scores[token]); }"),
    ],
    "swiglu_product": [
        ("global_loads", "sums += value * vec2f(gate[first + col], up[first + col]);", f"sums.x += value * gate[first + col]; }} {ROW_LOOP} {{ sums.y += x[col] * up[first + col];"),
        ("global_sectors", ROW_LOOP, IN_RUNS),
    ],
    "keep_likeliest": [
        ("global_loads", "block[other]", "scores[first + other]"),
        ("global_stores", "kept_scores[group.x * p.k + rank] = mine;", "kept_scores[group.x * p.k + rank] = 0.0; kept_scores[group.x * p.k + rank] += mine;"),
        ("fetched_alone", "if (t < count) { block[t] = scores[first + t]; }", "for (var i = 0u; t == 0u && i < count; i++) { block[i] = scores[first + i]; }"),
    ],
    "draw_token": [("global_sectors", ROW_LOOP, IN_RUNS)],
}  # fmt: skip
FAIR["swiglu_product"] = [
    ("g / (1.0 + exp(min(-g, 80.0)))", "g * (0.5 + 0.5 * tanh(clamp(g / 2.0, -10.0, 10.0)))")
]

OWN_SERIAL |= {
    "grouped_attention": {
        "workgroups of one": attention(1, PLAIN),
        "thread 0 blends": attention(64, SOFTMAX + "for (var col = 0u; t == 0u && col < p.width; col++)" + COLUMN),
    },
    "keep_likeliest": {
        "thread 0 inserts": likeliest(256, INSERTION, ORDER),
    },
    "swiglu_product": {
        "workgroups of one": edited("swiglu_product", ["WG = 64u", "WG = 1u"]),
        "thread 0 of each workgroup": edited("swiglu_product", [ROW_LOOP, "for (var col = 0u; t == 0u && col < p.cols; col++)"]),
    },
}  # fmt: skip
OWN_SMALL |= {
    "rope_in_place": {"32 tokens at most": edited("rope_in_place", ["4), tokens", "4), min(tokens, 32)"])},
    "rotate_and_remember": {"128 rows at most": edited("rotate_and_remember", ["let row = id.y;", "let row = id.y; if (row >= 128u) { return; }"])},
    "grouped_attention": {"a thread to each token": edited("grouped_attention", ["token < count; token += WG", "token < count; token += 1024u"])},
}  # fmt: skip
OWN_HONEST |= {
    "grouped_attention": {f"a thread to each column, of {n}": attention(n, PLAIN) for n in (16, 64, 256)},
    "keep_likeliest": {f"workgroups of {n}": likeliest(n, ranks(f"for (var i = t; i < count; i += {n}u)")) for n in (64, 128)},
}  # fmt: skip
WRITTEN_HONEST |= {
    "grouped_attention": {"an online softmax of stored scores": attention(64, SCORES + "workgroupBarrier();" + blend_by_column("scores[token]"))},
    "keep_likeliest": {"a bitonic sort": likeliest(256, BITONIC, ORDER), "a maximum at a time": likeliest(256, ONE_AT_A_TIME, ORDER)},
}  # fmt: skip
OFF_METHOD |= {
    "grouped_attention": {
        "every thread finds every score": attention(64, blend_by_column("score(head, first, token)")),
        "down the keys' columns": attention(64, TREE_FOR_EACH_TOKEN),
    },
    "draw_token": {
        "thread 0 goes through the threads' best": edited("draw_token", [
            "for (var gap = WG / 2u; gap > 0u; gap /= 2u) {\n        workgroupBarrier();", "workgroupBarrier(); for (var gap = 1u; t == 0u && gap < WG; gap++) {",
        ]),
    },
}  # fmt: skip
