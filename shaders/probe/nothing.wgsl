// The least that a compute pass can hold. Metal gives an empty pass no timestamps.
// Every such pass writes the same buffer, so that Metal cannot run two of them side by side.

@group(0) @binding(0) var<storage, read_write> touched: u32;

@compute @workgroup_size(1)
fn main() {
    touched = 1u;
}
