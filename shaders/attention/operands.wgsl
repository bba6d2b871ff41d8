// What every attention kernel shares: where a head's rows are, and which keys a query sees.
// A row is read in *quads* of four values. Whatever type is stored, the arithmetic is in f32.
struct Params {
    batch: u32,
    heads: u32,         // Of queries. Each head of keys and values serves `sharing` of them.
    sharing: u32,
    queries: u32,
    keys: u32,          // How many there is room for. `key_count` says how many are in use.
    length: u32,
    causal: u32,
    tokens_first: u32,  // Whether the axes are (batch, tokens, heads), not (batch, heads, tokens).
    scale: f32,
}
@group(0) @binding(0) var<uniform> p: Params;

// Scores are kept in units of log 2, because exp2 is what the hardware has.
const LOG2_E = 1.442695041;
// A running maximum starts at LOWEST. A hidden score is far lower still, so its weight is 0.
const LOWEST = -1e38;
const HIDDEN = -2e38;

#if stored_length
@group(0) @binding(1) var<storage, read> stored_length: {{ stored_length }};
fn key_count() -> u32 { return min(u32(stored_length), p.keys); }
#else
fn key_count() -> u32 { return p.length; }
#endif

// A query sees the keys before this one. If causal, the queries are the last of `count` tokens.
fn end_of_view(query: u32, count: u32) -> u32 {
    let later_queries = p.queries - 1u - min(query, p.queries - 1u);
    return count - min(p.causal * later_queries, count);
}

// The rows of one head: its tokens are `step` rows apart. Heads are numbered through the batch.
struct Head { first: u32, step: u32, tokens: u32 }

fn head_at(number: u32, heads: u32, room: u32, tokens: u32) -> Head {
    let step = select(1u, heads, p.tokens_first == 1u);
    return Head(number / step * step * room + number % step, step, tokens);
}
fn query_head(number: u32) -> Head { return head_at(number, p.heads, p.queries, p.queries); }
fn key_head(number: u32) -> Head { return head_at(number, p.heads / p.sharing, p.keys, key_count()); }

// Past the last token, the last is read again. Its weight will be 0, or its result not stored.
fn row_of(head: Head, token: u32) -> u32 { return head.first + min(token, head.tokens - 1u) * head.step; }

// Each matrix gets a binding, a constant that names it, and a function that moves one quad.
// Where four divides its width that is one access. Past the width, a load gives zeros. An `if`
// sees to that, because a `select` would wait for the load, and so undo fetching ahead.
struct Matrix { id: u32, quads: u32 }
#for name, width in inputs + outputs
    #set access = "read" if loop.index <= inputs | length else "read_write"

const {{ name | upper }} = Matrix({{ loop.index }}u, {{ (width + 3) // 4 }}u);
    #if width % 4 == 0
@group(0) @binding({{ loop.index + 1 }}) var<storage, {{ access }}> {{ name }}: array<vec4<scalar>>;
    #else
@group(0) @binding({{ loop.index + 1 }}) var<storage, {{ access }}> {{ name }}: array<scalar>;
    #endif
#endfor
#for name, width in inputs

fn load_{{ name }}(row: u32, quad: u32) -> vec4f {
    #if width % 4 == 0
    if (quad >= {{ width // 4 }}u) { return vec4f(0.0); }
    return vec4f({{ name }}[row * {{ width // 4 }}u + quad]);
    #else
    let columns = quad * 4u + vec4u(0, 1, 2, 3);
    let at = row * {{ width }}u + min(columns, vec4u({{ width - 1 }}u));
    let values = vec4({{ name }}[at.x], {{ name }}[at.y], {{ name }}[at.z], {{ name }}[at.w]);
    return select(vec4f(0.0), vec4f(values), columns < vec4u({{ width }}u));
    #endif
}
#endfor
#for name, width in outputs

fn store_{{ name }}(row: u32, quad: u32, values: vec4f) {
    #if width % 4 == 0
    if (quad < {{ width // 4 }}u) { {{ name }}[row * {{ width // 4 }}u + quad] = vec4<scalar>(values); }
    #else
        #for j in range(4)
    if (quad * 4u + {{ j }}u < {{ width }}u) { {{ name }}[row * {{ width }}u + quad * 4u + {{ j }}u] = scalar(values[{{ j }}]); }
        #endfor
    #endif
}
#endfor

// A long grid is folded into rows. `grid` must be an argument of main itself, for Direct3D 12.
fn job_number(group: vec3u, grid: vec3u) -> u32 { return group.y * grid.x + group.x; }

fn sum_of(x: vec4f) -> f32 { return (x.x + x.y) + (x.z + x.w); }
fn max_of(x: vec4f) -> f32 { return max(max(x.x, x.y), max(x.z, x.w)); }

// The largest score has a weight of 1, so only a query that sees no key has a total of 0.
fn at_least_one(total: f32) -> f32 { return select(total, 1.0, total == 0.0); }
