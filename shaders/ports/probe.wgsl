// Thread i adds i to element i. A device that cannot compile and run this is not offered.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(2)
fn probe(@builtin(local_invocation_index) i: u32) {
    out[i] = a[i] + f32(i);
}
