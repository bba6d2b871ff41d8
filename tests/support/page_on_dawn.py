"""Compares the page's timings with `gl.bench`, by running its script in Node.js on this GPU.

    python tests/support/page_on_dawn.py [SIDE]

It needs the npm package `webgpu`, which is Chrome's Dawn, on NODE_PATH.
"""

import base64
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gpulab as gl
from gpulab.browser.gpus import PageGpu
from gpulab.browser.link import PAGE, answered
from gpulab.browser.recording import Reference, record
from gpulab.display.scripts import joined
from gpulab.display.units import format_time
from gpulab.perf.compare import Tolerance

SECONDS = 0.08


def cases(side):
    a, x, few = (gl.browser.noise(shape) for shape in [(side, side), (2 * side, side), 1024])
    return {
        f"matmul {side}³, tiled": lambda: gl.matmul(a, a, kernel="tiled", tile=16),
        f"relu {2 * side}×{side}": lambda: gl.relu(x),
        f"matmul {side}³": lambda: a @ a,
        "relu 1024": lambda: gl.relu(few),
        f"softmax {2 * side}×{side}": lambda: gl.softmax(x),
    }


def main(side):
    command = ["node", Path(__file__).with_suffix(".mjs")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:

        def ask(message):
            print(json.dumps(message), file=node.stdin, flush=True)
            return json.loads(next(line for line in node.stdout if line.startswith("{")))

        functions = cases(side)
        references = {name: Reference(fn(), Tolerance()) for name, fn in functions.items()}
        local = {name: gl.bench(fn, seconds=SECONDS) for name, fn in functions.items()}
        with TemporaryDirectory() as folder:
            (script := Path(folder, "link.mjs")).write_text(joined(PAGE, "link.js"), "utf-8")
            gpu = PageGpu.told(ask(str(script)))
        print(f"{gpu.name} with {sorted(gpu.features)}, beside {gl.device().label}", flush=True)
        for name, fn in functions.items():
            job = record(fn, references[name], gpu)
            blobs = {key: base64.b64encode(data).decode() for key, data in job.blobs.items()}
            answer = ask({"job": job.message(SECONDS), "blobs": blobs})
            row = answered(job, gpu, answer, list(map(base64.b64decode, answer.get("data", []))))
            theirs = row.timing and f"{format_time(row.timing.median)} ({row.timing.clock})"
            print(f"{name}: {theirs or row.message}; gl.bench {local[name]}", flush=True)
        node.kill()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2048)
