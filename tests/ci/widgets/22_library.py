# ruff: noqa: F811, F821
"""The widget times and checks the notebook's own library, and notices when that changes."""

import time

loads = {}
for tile, workgroup_size in [(2, 16), (4, 4), (8, 16), (16, 256)]:
    view = tuning.set(tile=tile, workgroup_size=workgroup_size)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert view.error < 1e-4 and view.estimate.seconds > 0
    assert {"picture", "picture 2", "timing", "recorded"} <= set(view.images)
    assert view.row.timing.device == gl.device().name
    compiled_here = "".join(source for _, source in pipelines)  # By the little library.
    assert f"TILE = {tile}u" in compiled_here and f"WG = {workgroup_size}u" in compiled_here
    loads[tile] = view.counts.global_loads
assert loads[2] > loads[4] > loads[8] > loads[16]
assert settings == {"tile": 8, "workgroup_size": 16}


def estimated(tile, workgroup_size):
    return tuning.set(tile=tile, workgroup_size=workgroup_size).estimate.seconds


assert estimated(2, 16) > 2 * estimated(8, 16) and estimated(8, 16) > estimated(8, 64)

own_launch, own_read = launch, read


def read(buffer):
    time.sleep(0.25)
    return own_read(buffer)


assert tuning.set(tile=8, workgroup_size=16).row.timing.median >= 0.24
read = own_read


def launch(source, *arguments, **fields):
    return own_launch(source.replace("= sum;", "= 1.01 * sum;"), *arguments, **fields)


assert tuning.set(tile=8, workgroup_size=16).status == "wrong"
launch = own_launch

# The edit that the lesson suggests.
for start in ("def product", "relu = custom_op"):
    (cell,) = (text for text in In if text.startswith(f"# Library\n{start}"))
    exec(cell.replace("workgroupBarrier();", "", 1))
assert "race" in {finding.kind for finding in tuning.set(tile=8, workgroup_size=16).findings}

# The gradients of the exercises' ops, against the slope of the loss along a random direction.
(cell,) = (text for text in In if text.startswith("# Library\ndef product"))
exec(cell)
matmul = custom_op(product, matmul(x, x).backward)
start = [noise(w.shape) / 4 for w in yours]
inputs = [tensor(w) for w in start]
grads = gradients(logistic(your_network(points, *inputs), arms), tensor(np.ones(arms.shape)))


def loss_in_numpy(first, second, bias, last):
    hidden = (points.numpy() @ first).reshape(-1, 32, 2).max(axis=2)
    total = hidden + np.maximum(hidden @ second + bias, 0)
    scores = total / np.sqrt((total**2).mean(1, keepdims=True) + 1e-6) @ last
    return np.logaddexp(0, -arms.numpy() * scores).sum()


for at, weight in enumerate(inputs):
    step = 1e-8 * noise(weight.shape)
    moved = [w + step if n == at else w for n, w in enumerate(start)]
    rise = loss_in_numpy(*moved) - loss_in_numpy(*start)
    np.testing.assert_allclose((grads[weight].numpy() * step).sum(), rise, rtol=1e-2)
