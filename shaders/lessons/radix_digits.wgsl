// What the two kernels of a radix pass agree on: the blocks, the digit, and the table's layout.
struct Params { n: u32, shift: u32 }

const WG = 128u;
const BLOCK = {{ block }}u;
const BITS = {{ bits }}u;
const DIGITS = 1u << BITS;

fn digit_of(key: u32) -> u32 {
    return (key >> p.shift) & (DIGITS - 1u);
}

// The table has a row for each digit and a column for each block, which is the output's order.
fn entry(digit: u32, block: u32) -> u32 {
    return digit * ((p.n + BLOCK - 1u) / BLOCK) + block;
}
