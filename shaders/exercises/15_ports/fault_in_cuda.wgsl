/// It worked for years
///
/// This CUDA kernel writes each row's sum of squares, with a block of 64 threads to a row. Code like
/// it passed its tests for years, and it has a fault. Find that by eye. Then mend it in the WGSL,
/// which follows the listing line for line.
///
///     __global__ void sum_of_squares(const float* x, float* y, int cols) {
///         __shared__ volatile float partial[64];
///         int row = blockIdx.x, t = threadIdx.x;
///         float sum = 0.0f;
///         for (int col = t; col < cols; col += 64) {
///             float value = x[row * cols + col];
///             sum += value * value;
///         }
///         partial[t] = sum;
///         __syncthreads();
///         if (t < 32) {
///             for (int gap = 32; gap > 0; gap /= 2)
///                 if (t < gap) partial[t] += partial[t + gap];
///         }
///         if (t == 0) y[row] = partial[0];
///     }
///
/// Hint: Threads 0 to 31 are one warp. What does the second loop assume about them?
/// Hint: CUDA could mend it with `__syncwarp()`. WGSL has only the barrier for a whole workgroup,
/// and every thread must reach that.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let row = group.x;
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let value = x[row * p.cols + col];
        sum += value * value;
    }
    partial[t] = sum;
#if solution
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
#else
    workgroupBarrier();
    if (t < 32u) {
        for (var gap = 32u; gap > 0u; gap /= 2u) {
            if (t < gap) { partial[t] += partial[t + gap]; }
        }
    }
#endif
    if (t == 0u) { y[row] = partial[0]; }
}
