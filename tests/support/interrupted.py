"""`python interrupted.py COUNT` works on the GPU while real Ctrl-Cs arrive, and checks it all."""

import os
import random
import signal
import sys
import threading
import time
from queue import SimpleQueue

import numpy as np

import gpulab as gl

VALUES = np.arange(48, dtype=np.float32).reshape(6, 8)
LARGE = np.arange(20_000, dtype=np.float32)
ROWS = [4, 0, 4]


def launch(x, i):
    result = x + float(i)
    gl.tensor([1.0])
    return result, VALUES + i


def upload(x, i):
    return gl.tensor(LARGE + i), LARGE + i


def staged_view(x, i):
    return x[1:] * float(i), VALUES[1:] * i


def fill(x, i):
    return gl.full(100 + i % 900, i), np.full(100 + i % 900, i)


def read_back(x, i):
    return (x - float(i)).numpy(), VALUES - i


def backward(x, i):
    weight = gl.tensor(VALUES, requires_grad=True)
    (weight[ROWS] * x[0] * float(i)).sum().backward()
    return weight.grad, np.bincount(ROWS, minlength=6)[:, None] * VALUES[0] * i


STEPS = [launch, launch, upload, staged_view, fill, read_back, backward]


def main(count):
    x, chance = gl.tensor(VALUES), random.Random(0)
    for step in STEPS:
        step(x, 1)  # Compiles.
    before = gl.memory_info().allocated
    armed, stopped = SimpleQueue(), dict.fromkeys(STEPS, 0)

    def interrupt():
        while armed.get():
            time.sleep(chance.uniform(0.0001, 0.003))
            os.kill(os.getpid(), signal.SIGINT)

    # Python drops an interrupt that lands in a finalizer, so a user would press again.
    sys.unraisablehook = lambda _: armed.put(True)
    sys.setswitchinterval(1e-4)  # Or the signal would be sent only while this thread waits.
    threading.Thread(target=interrupt, daemon=True).start()
    while sum(stopped.values()) < count or not all(stopped.values()):  # Quick steps are seldom hit.
        done = []
        try:
            armed.put(True)
            while True:
                step = chance.choice(STEPS)
                done.append(step(x, chance.randrange(1000)))
        except KeyboardInterrupt:
            stopped[step] += 1
        for got, want in done:
            np.testing.assert_array_equal(got, want)
    done = got = None
    assert gl.memory_info().allocated == before
    print("survived")


if __name__ == "__main__":
    main(int(sys.argv[1]))
