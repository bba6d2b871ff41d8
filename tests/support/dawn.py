"""Dawn, the WGSL compiler in Chrome. It needs Node.js, with the package `webgpu` on NODE_PATH."""

import json
import subprocess
from pathlib import Path


def dawn_errors(sources):
    """For each WGSL source, a list of its errors such as "line 3: ...". It needs no GPU."""
    done = subprocess.run(
        ["node", Path(__file__).with_suffix(".mjs")],
        input=json.dumps(list(sources)),
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, f"Dawn did not run. See how .ci/run installs it.\n{done.stderr}"
    return json.loads(done.stdout.splitlines()[-1])  # Dawn prints its warnings first.
