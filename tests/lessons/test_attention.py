import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import gpulab as gl
from gpulab.runtime.kernel import builtin


@settings(max_examples=8)
@given(st.integers(1, 3), st.integers(1, 40), st.sampled_from([16, 32]), st.sampled_from([1, 30]))
def test_attention_is_right_and_clean_at_any_length_and_for_huge_scores(count, length, block, size):
    q, k, v = np.random.default_rng(length).standard_normal((3, count, length, 16), np.float32)
    scores = (size * q).astype(float) @ k.mT
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    want = weights / weights.sum(-1, keepdims=True) @ v
    kernel = builtin("lessons/attention", block=block)
    inputs = [gl.tensor(part) for part in (size * q, k, v)]

    def run():
        return kernel(*inputs, gl.empty(q.shape), length=length, threads=(length, count))

    report = gl.check(run)
    assert report.ok, report
    assert report.counts.global_loads == q.size * (1 + 2 * -(-length // block))
    for got in (report.result, run()):
        np.testing.assert_allclose(got, want, atol=3e-4)
