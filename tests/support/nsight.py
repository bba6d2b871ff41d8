"""Sets the checker's counts for one-launch solutions beside Nsight Compute's for their CUDA.

Run it on an NVIDIA GPU, with `ncu` on the path: python tests/support/nsight.py
Further arguments go to the compiler, such as -Xptxas=-O0.
"""

import csv
import pickle
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum"
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum"
METRICS = {
    **{SECTORS.format(op): f"sectors {op}" for op in ("ld", "st", "atom", "red")},
    **{CONFLICTS.format(op): f"conflicts {op}" for op in ("ld", "st", "atom")},
}


def launch_all(path, *options):
    """What `ncu` watches: one launch of each kernel, and nothing else on the GPU."""
    import cupy

    jobs = pickle.loads(Path(path).read_bytes())
    kernels = [cupy.RawKernel(text, name, options) for text, name, *_ in jobs]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda kernel: kernel.compile(), kernels))
    for kernel, (_, _, grid, block, given) in zip(kernels, jobs, strict=True):
        arguments = [
            cupy.asarray(x) if kind == "buffer" else x.view(f"V{x.size}") for kind, x in given
        ]
        kernel(grid, block, tuple(arguments))
    cupy.cuda.runtime.deviceSynchronize()


def compare(*options):
    from translated_cases import SOLUTIONS, launches

    import gpulab as gl
    from gpulab.ports.translated import argument_for, translation_for

    jobs, counted = [], {}
    for name, case in SOLUTIONS.items():
        (dispatch, _), *later = launches(case)
        if later:
            print(f"{name}: passed over, because it takes {1 + len(later)} launches")
            continue
        cuda = translation_for(dispatch, "cuda")
        given = [(each.kind, argument_for(each, dispatch)) for each in cuda.parameters]
        jobs.append((cuda.source.text, cuda.name, dispatch.workgroups, cuda.workgroup_size, given))
        counted[name] = gl.check(case).counts
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "jobs").write_bytes(pickle.dumps(jobs))
        ncu = ["ncu", "--csv", "--clock-control", "none", "--metrics", ",".join(METRICS)]
        log = subprocess.check_output(
            [*ncu, sys.executable, __file__, "--launch", path, *options], text=True
        )
    measured = defaultdict(Counter)
    for row in csv.DictReader(line for line in log.splitlines() if line.startswith('"')):
        count = int(float(row["Metric Value"].replace(",", "")))
        measured[int(row["ID"])][METRICS[row["Metric Name"]]] = count
    agreed = Counter()
    for n, (name, counts) in enumerate(counted.items()):
        for what, ours in [
            ("sectors", counts.global_sectors),
            ("conflicts", counts.bank_conflicts),
        ]:
            parts = {key: count for key, count in measured[n].items() if what in key and count}
            agreed[what] += ours == sum(parts.values())
            if ours or parts:
                verdict = "as in ncu" if ours == sum(parts.values()) else f"but ncu has {parts}"
                print(f"{name}: {ours} {what}, {verdict}")
    print(f"Of {len(jobs)} solutions, these agree exactly: {dict(agreed)}")
    print(f"{sum(counts.shared_loads > 0 for counts in counted.values())} use workgroup memory.")


if __name__ == "__main__":
    launch_all(*sys.argv[2:]) if sys.argv[1:2] == ["--launch"] else compare(*sys.argv[1:])
