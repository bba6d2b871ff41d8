# ruff: noqa: F821
"""Each choice launches the kernels that it names, and all give the same gradients."""

assert not any(
    k.is_solution for k in (swish_forward, swish_backward, cross_entropy_grad, adam_step)
)
assert len(curve.losses) == 40 and curve.losses[0] > 2

shaders = {"coalesced": "matmul/2_coalesced.wgsl", "tiled": "matmul/3_tiled.wgsl"}
for rung in choices.sweep.space["matmul"]:
    for is_fused in (False, True):
        view = choices.set(matmul=rung, fused=is_fused)
        assert (view.status, view.problems) == ("ok", []), view
        assert set(view.images) == {"picture", "timing", "recorded"}
        launched = {name for name, _ in view.row.shaders}
        assert [name for name in shaders if shaders[name] in launched] == [rung] * (rung in shaders)
        fused_kernels = {"Swish", "norm/backward.wgsl", "attention/backward_keys.wgsl"}
        assert fused_kernels & launched == (fused_kernels if is_fused else set())

in_parts, in_one = (gl.profile(lambda f=f: gradients("fastest", f)).launches for f in (False, True))
assert in_parts > in_one + 30

times = {
    tuple(row.config.values()): row.timing.median for row in gl.load_sweep("feed_forward").rows
}
saved = {rung: 1 - times[rung, True] / times[rung, False] for rung in choices.sweep.space["matmul"]}
assert 0.18 < saved.pop("fastest") < 0.4 and max(saved.values()) < 0.05
