"""Lesson 15's two Triton kernels."""

from IPython.display import HTML

from gpulab.lessons.ports import framed
from gpulab.wgsl.template import shipped


def show_triton(name: str) -> HTML:
    """Display the "softmax" or the "matmul" in Triton."""
    text = shipped(f"ports/triton_{name}.py")
    return framed(text[text.index("@triton.jit") :], "python")
