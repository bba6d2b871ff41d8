"""Seeded programs of many ops, which must give the same results on both devices."""

import numpy as np

import gpulab as gl


def run_program(seed, place, steps=150):
    """The values that the program reads back. Integers keep both devices exact."""
    rng, live, seen = np.random.default_rng(seed), [], []

    def pick():
        return live[rng.integers(len(live))]

    def rows_of(x, count):
        start = rng.integers(len(x) - count + 1)
        return x[start : start + count]

    def matching_pair():
        a, b = pick(), pick()
        count = rng.integers(min(len(a), len(b)) + 1)
        return rows_of(a, count), rows_of(b, count)

    for _ in range(steps):
        action = rng.integers(10) if live else 0
        if action == 0:
            live.append(gl.tensor(rng.integers(-9, 9, (rng.integers(1, 90), 6)), device=place))
        elif action == 1:
            live.append([gl.add, gl.mul, gl.maximum][rng.integers(3)](*matching_pair()))
        elif action == 2:
            live.append(matching_pair()[0])
        elif action == 3:
            target, source = matching_pair()  # They may overlap.
            target -= source
        elif action == 4:
            target, source = matching_pair()
            target[:, ::2] = source[::-1, 1::2]
        elif action == 5:
            x = pick()
            x.copy_(rng.integers(-9, 9, x.shape))
        elif action == 6:
            x = pick()
            live.append(gl.concatenate([x.sum(0, keepdims=True), x.T.reshape(-1, 6)]))
        elif action == 7:
            seen += gl.to_numpy(pick(), pick())
        else:
            del live[rng.integers(len(live))]
    return seen + list(gl.to_numpy(*live))


def check_program(seed):
    for got, want in zip(run_program(seed, "gpu"), run_program(seed, "cpu"), strict=True):
        np.testing.assert_array_equal(got, want, f"seed {seed}", strict=True)
