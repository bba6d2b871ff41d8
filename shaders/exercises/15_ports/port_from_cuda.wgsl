/// Bring a kernel home
///
/// Here is a CUDA kernel with no comments, as they often come. Work out what it does, and write the
/// same in WGSL. It is launched with a thread for each element.
///
///     __global__ void mystery(const float* x, float* y, int rows, int cols, float leak) {
///         int col = blockIdx.x * blockDim.x + threadIdx.x;
///         int row = blockIdx.y * blockDim.y + threadIdx.y;
///         if (row >= rows || col >= cols) return;
///         float sum = 0.0f;
///         for (int j = col - 2; j <= col; ++j)
///             sum += j >= 0 ? x[row * cols + j] : 0.0f;
///         y[row * cols + col] = sum > 0.0f ? sum : leak * sum;
///     }
///
/// Hint: The first two lines are `global_invocation_id`. But `j` is an `int`, and starts below
/// zero, which a `u32` cannot.
/// Hint: `c ? a : b` is `select(b, a, c)`, except that C evaluates only the side that it chooses.
/// One of the two here needs an `if`.
struct Params { rows: u32, cols: u32, leak: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(32, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
#if solution
    let col = id.x;
    let row = id.y;
    if (row >= p.rows || col >= p.cols) { return; }
    var sum = 0.0;
    for (var j = i32(col) - 2; j <= i32(col); j++) {
        if (j >= 0) { sum += x[row * p.cols + u32(j)]; }
    }
    y[row * p.cols + col] = select(p.leak * sum, sum, sum > 0.0);
#else
    // Your code here.
#endif
}
