// What a dialect lacks, or has with another meaning. The translator copies a function from here
// into a kernel that needs it, with T as the first argument's type and S as that type's scalar.
// A name that ends in a type is for that type alone. Operators in this file become C's own, with no
// guards, so each function must avoid what C leaves undefined. One blank line separates functions.

// WGSL's addition wraps round, where C leaves a signed overflow undefined.
fn wrapping_add(a: i32, b: i32) -> i32 { return i32(u32(a) + u32(b)); }

// WGSL's subtraction wraps round, where C leaves a signed overflow undefined.
fn wrapping_sub(a: i32, b: i32) -> i32 { return i32(u32(a) - u32(b)); }

// WGSL's multiplication wraps round, where C leaves a signed overflow undefined.
fn wrapping_mul(a: i32, b: i32) -> i32 { return i32(u32(a) * u32(b)); }

fn wrapping_abs(a: i32) -> i32 { return select(a, i32(0u - u32(a)), a < 0); }

// In WGSL, a / 0 is a.
fn divide_u32(a: u32, b: u32) -> u32 { return a / max(b, 1u); }

// In WGSL, a % 0 is 0.
fn modulo_u32(a: u32, b: u32) -> u32 { return a % max(b, 1u); }

// In WGSL, a division by zero or one that overflows gives a.
fn divide_i32(a: i32, b: i32) -> i32 {
    return a / select(b, 1, b == 0 || (a == -2147483648 && b == -1));
}

// In WGSL, a % 0 is 0, and so is the remainder of a division that overflows.
fn modulo_i32(a: i32, b: i32) -> i32 { return a % select(b, 1, b == 0 || b == -1); }

// A float that is out of range becomes the nearest that is in range.
fn to_i32(x: f32) -> i32 { return i32(min(max(x, -2147483648.0), 2147483520.0)); }

// A float that is out of range becomes the nearest that is in range.
fn to_u32(x: f32) -> u32 { return u32(min(max(x, 0.0), 4294967040.0)); }

fn clamp(x: T, low: T, high: T) -> T { return min(max(x, low), high); }

fn saturate(x: T) -> T { return min(max(x, 0.0), 1.0); }

fn sign(x: T) -> T { return T(x > 0) - T(x < 0); }

fn step(edge: T, x: T) -> T { return select(0.0, 1.0, edge <= x); }

fn fract(x: T) -> T { return x - floor(x); }

fn mix(a: T, b: T, t: T) -> T { return a * (1.0 - t) + b * t; }

fn smoothstep(low: T, high: T, x: T) -> T {
    let t = saturate((x - low) / (high - low));
    return t * t * (3.0 - 2.0 * t);
}

fn degrees(x: T) -> T { return x * 57.29577951; }

fn radians(x: T) -> T { return x * 0.01745329252; }

fn length(v: T) -> S { return sqrt(dot(v, v)); }

fn distance(a: T, b: T) -> S { return length(a - b); }

fn normalize(v: T) -> T { return v / length(v); }

fn cross(a: T, b: T) -> T { return T(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); }

fn faceForward(v: T, incident: T, normal: T) -> T { return select(-v, v, dot(incident, normal) < 0.0); }

fn reflect(incident: T, normal: T) -> T { return incident - 2.0 * dot(normal, incident) * normal; }

fn refract(incident: T, normal: T, ratio: S) -> T {
    let cosine = dot(normal, incident);
    let k = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    if (k < 0.0) { return T(); }
    return ratio * incident - (ratio * cosine + sqrt(k)) * normal;
}

fn countTrailingZeros(x: u32) -> u32 { return countOneBits(~x & (x - 1u)); }

fn firstTrailingBit(x: u32) -> u32 { return select(countTrailingZeros(x), 0xffffffffu, x == 0u); }

fn firstLeadingBit_u32(x: u32) -> u32 { return 31u - countLeadingZeros(x); }

fn firstLeadingBit_i32(x: i32) -> i32 { return 31 - countLeadingZeros(select(x, ~x, x < 0)); }

fn reverseBits(x: u32) -> u32 {
    var reversed = 0u;
    for (var bit = 0u; bit < 32u; bit++) { reversed |= ((x >> bit) & 1u) << (31u - bit); }
    return reversed;
}

fn extractBits(x: T, offset: u32, count: u32) -> T {
    let start = min(offset, 32u);
    let width = min(count, 32u - start);
    if (width == 0u) { return 0; }
    return T(u32(x) << (32u - start - width)) >> (32u - width);
}

fn insertBits(x: u32, bits: u32, offset: u32, count: u32) -> u32 {
    let start = min(offset, 32u);
    let width = min(count, 32u - start);
    if (width == 0u) { return x; }
    let mask = (0xffffffffu >> (32u - width)) << start;
    return (x & ~mask) | ((bits << start) & mask);
}

fn pack4xU8(v: vec4u) -> u32 {
    return (v.x & 255u) | ((v.y & 255u) << 8u) | ((v.z & 255u) << 16u) | (v.w << 24u);
}

fn pack4xI8(v: vec4i) -> u32 { return pack4xU8(vec4u(v)); }

fn pack4xU8Clamp(v: vec4u) -> u32 { return pack4xU8(min(v, vec4u(255u))); }

fn pack4xI8Clamp(v: vec4i) -> u32 { return pack4xI8(clamp(v, vec4i(-128), vec4i(127))); }

fn unpack4xU8(x: u32) -> vec4u { return vec4u(x & 255u, (x >> 8u) & 255u, (x >> 16u) & 255u, x >> 24u); }

fn unpack4xI8(x: u32) -> vec4i {
    return vec4i(i32(x << 24u) >> 24u, i32(x << 16u) >> 24u, i32(x << 8u) >> 24u, i32(x) >> 24u);
}

fn dot4U8Packed(a: u32, b: u32) -> u32 { return dot(unpack4xU8(a), unpack4xU8(b)); }

fn dot4I8Packed(a: u32, b: u32) -> i32 { return dot(unpack4xI8(a), unpack4xI8(b)); }

fn pack4x8unorm(v: vec4f) -> u32 { return pack4xU8(vec4u(0.5 + 255.0 * saturate(v))); }

fn pack4x8snorm(v: vec4f) -> u32 {
    return pack4xI8(vec4i(floor(0.5 + 127.0 * clamp(v, vec4f(-1.0), vec4f(1.0)))));
}

fn pack2x16unorm(v: vec2f) -> u32 {
    let parts = vec2u(0.5 + 65535.0 * saturate(v));
    return parts.x | (parts.y << 16u);
}

fn pack2x16snorm(v: vec2f) -> u32 {
    let parts = vec2i(floor(0.5 + 32767.0 * clamp(v, vec2f(-1.0), vec2f(1.0))));
    return (u32(parts.x) & 0xffffu) | (u32(parts.y) << 16u);
}

fn unpack4x8unorm(x: u32) -> vec4f { return vec4f(unpack4xU8(x)) / 255.0; }

fn unpack4x8snorm(x: u32) -> vec4f { return max(vec4f(unpack4xI8(x)) / 127.0, vec4f(-1.0)); }

fn unpack2x16unorm(x: u32) -> vec2f { return vec2f(f32(x & 0xffffu), f32(x >> 16u)) / 65535.0; }

fn unpack2x16snorm(x: u32) -> vec2f {
    return max(vec2f(f32(i32(x << 16u) >> 16u), f32(i32(x) >> 16u)) / 32767.0, vec2f(-1.0));
}
