"""The download of lavapipe, for real, in processes that start as a user's would."""

import contextlib
import http.server
import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

NO_ADAPTER = {"__EGL_VENDOR_LIBRARY_DIRS": "/nonexistent", "VK_DRIVER_FILES": ""}
REPORT = """
import json
from gpulab.drivers.adapters import choose_adapter, list_adapters
choose_adapter(None)
print(json.dumps([[str(a), a.cuts_loops_short] for a in list_adapters()]))
"""


def start(cache, before="", after="", **variables):
    environment = {name: value for name, value in os.environ.items() if "GPULAB" not in name}
    return subprocess.Popen(
        [sys.executable, "-c", before + REPORT + after],
        env=environment | {"GPULAB_CACHE_DIR": str(cache)} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process):
    """Whether each adapter cuts loops short, best first, and what was printed on stderr."""
    try:
        output, messages = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, messages
    return dict(json.loads(output)), messages


def best_is_sound(adapters):
    return not next(iter(adapters.values()))


def downloads(cache):
    return sorted(path.name for path in cache.iterdir() if path.is_dir())


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """A cache filled by twenty first starts at once, on a machine with no adapter."""
    folder = tmp_path_factory.mktemp("driver") / "cache de José"
    starts = [start(folder, **NO_ADAPTER) for _ in range(20)]
    assert all(best_is_sound(finish(process)[0]) for process in starts)
    return folder


def test_twenty_first_starts_leave_one_driver(cache):
    assert len(downloads(cache)) == 1


def test_a_later_start_is_silent_and_starts_no_process(cache):
    no_processes = "import subprocess; subprocess.run = None"
    adapters, messages = finish(start(cache, no_processes, **NO_ADAPTER))
    assert best_is_sound(adapters) and "gpulab" not in messages


def test_the_systems_adapters_stay_visible(cache, tmp_path):
    systems, _ = finish(start(tmp_path, GPULAB_NO_DOWNLOAD="1"))
    both, _ = finish(start(cache))
    assert systems.keys() < both.keys() and best_is_sound(both)


def test_it_works_after_a_cpp_library_too_old_for_it_was_loaded(cache, tmp_path):
    """Red Hat 9 has this libstdc++, and importing NumPy loads it."""
    create = ["micromamba", "create", "-qy", "-p", tmp_path / "old", "-c", "conda-forge"]
    subprocess.run([*create, "libstdcxx-ng=11"], check=True)
    load = f"import ctypes; ctypes.CDLL({str(tmp_path / 'old/lib/libstdc++.so.6')!r})"
    assert best_is_sound(finish(start(cache, load, **NO_ADAPTER))[0])


@pytest.mark.parametrize("order", ["before", "after"])
def test_it_shares_a_process_with_pytorch(cache, order):
    """Parsing TorchScript goes through C++ streams, which two copies of libstdc++ can upset."""
    pytest.importorskip("torch", reason="PyTorch is an optional extra")
    use_torch = (
        "import zmq, torch\n"
        "unit = torch.jit.CompilationUnit('def f(x):\\n  return x * 1.5\\n')\n"
        "assert '1.5' in str(unit.f.graph) and unit.f(torch.ones(1)).item() == 1.5"
    )
    assert best_is_sound(finish(start(cache, **{order: use_torch}))[0])


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_an_interrupted_download_starts_again(tmp_path, interruption):
    process = start(tmp_path, **NO_ADAPTER)
    while not any(tmp_path.glob("*.partial/packages/*")):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, interruption)
    process.communicate()
    assert all(name.endswith(".partial") for name in downloads(tmp_path))

    # The system's faulty adapters, and the libraries they bring, are loaded first this time.
    adapters, messages = finish(start(tmp_path))
    assert best_is_sound(adapters) and messages.count("downloading a software driver") == 1
    assert len(downloads(tmp_path)) == 1


@contextlib.contextmanager
def channel_that_hangs_up():
    class HangUp(http.server.BaseHTTPRequestHandler):
        def handle(self):
            self.connection.close()

    with http.server.HTTPServer(("127.0.0.1", 0), HangUp) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/conda-forge"
        server.shutdown()


def test_no_network_explains_itself(tmp_path):
    with channel_that_hangs_up() as channel:
        bare = start(tmp_path, GPULAB_CONDA_CHANNEL=channel, **NO_ADAPTER)
        _, error = bare.communicate(timeout=300)
        adapters, warning = finish(start(tmp_path, GPULAB_CONDA_CHANNEL=channel))
    assert bare.returncode == 1 and "DeviceError: No GPU" in error
    assert not best_is_sound(adapters) and "65,535" in warning
    assert all("Check the network" in text and "apt install" in text for text in (error, warning))
    assert downloads(tmp_path) == []
