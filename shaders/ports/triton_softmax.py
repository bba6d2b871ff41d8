"""The softmax of each row, in Triton. One program does what one workgroup did."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x, y, cols, WIDTH: tl.constexpr):
    first = tl.program_id(0) * cols
    col = tl.arange(0, WIDTH)  # Every column at once. It is an array, and no thread's id.
    inside = col < cols
    scores = tl.load(x + first + col, mask=inside, other=-float("inf"))
    weights = tl.exp(scores - tl.max(scores, axis=0))  # A whole reduction, barriers and all.
    tl.store(y + first + col, weights / tl.sum(weights, axis=0), mask=inside)


def softmax(x):
    (rows, cols), y = x.shape, torch.empty_like(x)
    softmax_kernel[(rows,)](x, y, cols, WIDTH=triton.next_power_of_2(cols))
    return y
