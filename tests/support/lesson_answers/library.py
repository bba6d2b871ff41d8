"""Answers to the exercises of lesson 22."""

# ruff: noqa: E501  (An edit reads best on one line.)

import re

from exercise_answers import BOUNDS, DIVERGENCE, FAIR, LOOSE_GUARD, NAIVE, UNTILED, WRONG
from exercise_methods import MATMUL, OFF_METHOD, ONE_RESULT, WRITTEN_HONEST, matmul

STABLE = "max(z, 0.0) + log(1.0 + exp(-abs(z)))"
STORE = "dx[first + j] = select(0.0, grad, j == winner);"
LAYER = "max(sum + bias[col], 0.0)"
FINISHED = "workgroupBarrier();  // All have finished with these tiles."


def layer(*shape, **how):
    """A generated matmul, with the bias and the bend where it stores."""
    source = matmul("dense_relu", *shape, **how)
    source, count = re.subn(r"(\bc\[[^\]]*p\.n \+ ([^\]]*)\]) = ([^;]*);", r"\1 = max(\3 + bias[\2], 0.0);", source)  # fmt: skip
    assert count == 1
    return source


WRONG |= {
    "logistic_loss": [
        ("values", STABLE, "log(1.0 + exp(min(z, 80.0)))"),
        ("values", STABLE, "max(z, 0.0)"),
        ("values", STABLE, "z + log(1.0 + exp(min(-z, 80.0)))"),
        ("values", STABLE, "select(log(1.0 + exp(z)), z, z >= 89.0)"),
        LOOSE_GUARD,
    ],
    "maxout_backward": [
        ("unwritten", STORE, "if (j == winner) { dx[first + j] = grad; }"),
        ("values", "j == winner", "x[first + j] == best"),
        ("values", "value > best", "value >= best"),
        ("values", "value > best", "value > best + 1e-4"),
        ("values", "best = x[first]", "best = -1e20", "j = 1u", "j = 0u"),
    ],
    "dense_relu": [
        ("values", LAYER, "max(sum, 0.0) + bias[col]"),
        ("values", FINISHED, "workgroupBarrier(); sum = max(sum, 0.0);"),
        (BOUNDS, "var sum = 0.0", "var sum = bias[col]", LAYER, "max(sum, 0.0)"),
        ("race", FINISHED, ""),
        (DIVERGENCE, "var sum", "if (row >= p.m || col >= p.n) { return; } var sum"),
    ],
}
NAIVE["dense_relu"] = [
    ("global_loads", *UNTILED),
    ("global_stores", FINISHED, "workgroupBarrier(); if (row < p.m && col < p.n) { c[row * p.n + col] = sum; }"),
]  # fmt: skip
FAIR |= {
    "logistic_loss": [
        (f"loss[i] = {STABLE};", "if (z > 20.0) { loss[i] = z; } else { loss[i] = log(1.0 + exp(z)); }"),
        (STABLE, "select(log(1.0 + exp(z)), z, z > 15.0)"),
    ],
    "maxout_backward": [
        (f"{{ {STORE} }}", "{ dx[first + j] = 0.0; } dx[first + winner] = grad;"),
        ("value > best", "value > x[first + winner]"),
    ],
    "dense_relu": [
        ("TILE = 8u", "TILE = 16u"),
        ("var sum = 0.0", "var sum = bias[min(col, p.n - 1u)]", LAYER, "max(sum, 0.0)"),
    ],
}  # fmt: skip
ONE_RESULT["dense_relu"] = ("n, m", MATMUL.replace("= sum;", "= max(sum + bias[id.x], 0.0);"))
WRITTEN_HONEST["dense_relu"] = {"2 × 2 to a thread": layer(8, 8, 2, 2, 16)}
OFF_METHOD["dense_relu"] = {"registers and no tiles": layer(8, 8, 4, 4, 1, staged=False)}
