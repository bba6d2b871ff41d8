// What the two kernels of a radix pass agree on: the blocks, the digit, and the table's layout.
#do require(1 <= bits <= 11, "A digit has from 1 to 11 bits. More would not fit in workgroup memory.")
struct Params { n: u32, shift: u32 }

const WG = 128u;
const ITEMS = {{ items }}u;
const BLOCK = WG * ITEMS;
const BITS = {{ bits }}u;
const DIGITS = 1u << BITS;

fn digit_of(key: u32) -> u32 {
    return (key >> p.shift) & (DIGITS - 1u);
}

// The table has a row for each digit and a column for each block, which is the output's order.
fn entry(digit: u32, block: u32) -> u32 {
    return digit * ((p.n + BLOCK - 1u) / BLOCK) + block;
}
