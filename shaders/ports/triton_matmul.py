"""The tiled matmul, in Triton. One program computes one square of c."""

import triton
import triton.language as tl


@triton.jit
def matmul_kernel(a, b, c, m, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr):
    row = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    col = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        across = start + tl.arange(0, DEPTH)[None, :]
        down = start + tl.arange(0, DEPTH)[:, None]
        a_tile = tl.load(a + row * k + across, mask=(row < m) & (across < k), other=0.0)
        b_tile = tl.load(b + down * n + col, mask=(down < k) & (col < n), other=0.0)
        # Without "ieee", NVIDIA's tensor cores would round the inputs to 10 bits of fraction.
        sums += tl.dot(a_tile, b_tile, input_precision="ieee")
    tl.store(c + row * n + col, sums, mask=(row < m) & (col < n))


def matmul(a, b, tile=64):
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty((m, n))
    grid = (triton.cdiv(n, tile), triton.cdiv(m, tile))
    matmul_kernel[grid](a, b, c, m, n, k, TILE=tile, DEPTH=32)
    return c
