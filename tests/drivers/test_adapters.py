"""Choosing an adapter, and what a user is told when there is no good one.

The real download is tested in tests/ci/test_install_driver.py.
"""

import os
import platform
import subprocess
import sys
from types import SimpleNamespace

import pytest
import wgpu

import gpulab as gl
from gpulab.drivers import adapters, advice, lavapipe
from gpulab.drivers.adapters import choose_adapter, list_adapters
from gpulab.drivers.advice import install_advice
from gpulab.errors import ArgumentTypeError, DeviceError

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="lavapipe is for Linux")


def handle(name, kind, backend, turns=10**9, workgroups=65535):
    info = {"device": name, "adapter_type": kind, "backend_type": backend, "description": ""}
    limits = {"max-compute-workgroups-per-dimension": workgroups}
    return SimpleNamespace(info=info, limits=limits, features=set(), turns=turns)


NVIDIA = handle("NVIDIA RTX", "DiscreteGPU", "Vulkan")
NVIDIA_GL = handle("NVIDIA RTX/PCIe", "Unknown", "OpenGL")
INTEL = handle("Intel Iris", "IntegratedGPU", "D3D12")
NEW_MESA = handle("llvmpipe (new)", "CPU", "Vulkan")
OLD_MESA = handle("llvmpipe (old)", "CPU", "Vulkan", turns=65535)
NO_COMPUTE = handle("SVGA3D", "Unknown", "OpenGL", workgroups=0)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Pretend to be a machine with these adapters, an empty cache, and downloads forbidden."""
    monkeypatch.setenv("GPULAB_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("GPULAB_NO_DOWNLOAD", "1")
    monkeypatch.delenv("GPULAB_DEVICE", raising=False)
    monkeypatch.setattr(adapters, "_search", adapters._search.__wrapped__)
    monkeypatch.setattr(adapters, "turns_made", lambda handle, wanted: min(handle.turns, wanted))
    monkeypatch.setattr(adapters, "unreached_nvidia", lambda: advice.unreached_nvidia(tmp_path))

    def having(*handles):
        monkeypatch.setattr(wgpu.gpu, "enumerate_adapters_sync", lambda: list(handles))

    return having


def test_this_machine_lists_the_same_adapters_every_time():
    found = list_adapters()
    assert found and found == list_adapters()
    assert choose_adapter(str(found[0]).swapcase()) is found[0]
    assert found[0].limits["max-compute-invocations-per-workgroup"] >= 128


@pytest.mark.parametrize("turns", [1, 777])
def test_the_canary_counts_its_turns(turns):
    assert adapters.turns_made(list_adapters()[0].handle, turns) == turns


def test_importing_looks_for_no_adapter():
    code = "import sys, gpulab.drivers.adapters; print('wgpu.backends.wgpu_native' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_real_gpus_come_first_and_those_without_compute_are_left_out(machine):
    machine(NEW_MESA, NO_COMPUTE, NVIDIA_GL, INTEL, NVIDIA)
    assert [a.handle for a in list_adapters()] == [NVIDIA, INTEL, NVIDIA_GL, NEW_MESA]
    assert [a.is_software for a in list_adapters()] == [False, False, False, True]


def test_a_sound_software_adapter_comes_before_a_faulty_one(machine):
    machine(OLD_MESA, NEW_MESA)
    assert choose_adapter(None).handle is NEW_MESA
    with pytest.warns(RuntimeWarning, match=r"(?s)65,535.*Prefer llvmpipe \(new\)"):
        assert choose_adapter("old").handle is OLD_MESA


@pytest.mark.parametrize(
    ("wanted", "variable", "expected"),
    [
        (None, "", NVIDIA),
        (None, "INTEL ", INTEL),
        ("nVidia", "intel", NVIDIA),
        ("opengl", "", NVIDIA_GL),
        ("d3d12", "", INTEL),
    ],
)
def test_choosing_by_name_or_backend(machine, monkeypatch, wanted, variable, expected):
    machine(NVIDIA_GL, INTEL, NVIDIA)
    monkeypatch.setenv("GPULAB_DEVICE", variable)
    assert choose_adapter(wanted).handle is expected


def test_a_name_that_matches_nothing_lists_what_there_is(machine, monkeypatch):
    machine(INTEL)
    with pytest.raises(DeviceError, match=r"(?s)'amd'.*Intel Iris on D3D12"):
        choose_adapter("amd")
    monkeypatch.setenv("GPULAB_DEVICE", "amd")
    with pytest.raises(DeviceError, match="GPULAB_DEVICE='amd'"):
        choose_adapter(None)
    with pytest.raises(ArgumentTypeError, match="not by 0"):
        choose_adapter(0)


def test_no_adapter_is_an_error_with_the_install_command(machine):
    machine()
    with pytest.raises(DeviceError) as error:
        choose_adapter(None)
    assert install_advice() in str(error.value)


@linux_only
def test_a_faulty_adapter_is_used_with_a_warning_if_it_is_all_there_is(machine, tmp_path):
    machine(OLD_MESA)
    with pytest.warns(RuntimeWarning, match=r"(?s)65,535.*GPULAB_NO_DOWNLOAD"):
        assert choose_adapter(None).handle is OLD_MESA
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("present", [NVIDIA, NEW_MESA])
def test_nothing_is_downloaded_beside_a_sound_adapter(machine, monkeypatch, present):
    machine(OLD_MESA, present)
    monkeypatch.setattr(lavapipe, "install", lambda: pytest.fail("downloaded"))
    assert choose_adapter(None).handle is present


@linux_only
def test_a_cache_that_cannot_be_written_explains_itself(machine, monkeypatch, tmp_path):
    machine()
    (tmp_path / "file").touch()
    monkeypatch.setenv("GPULAB_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("GPULAB_NO_DOWNLOAD", "0")
    with pytest.raises(DeviceError, match="Set GPULAB_CACHE_DIR"):
        choose_adapter(None)


@linux_only
def test_a_damaged_download_explains_itself_and_hides_no_gpu(machine):
    lavapipe.folder().mkdir()
    machine()
    with pytest.raises(DeviceError, match=r"(?s)does not load.*Delete "):
        choose_adapter(None)
    machine(NVIDIA)
    assert choose_adapter(None).handle is NVIDIA


@linux_only
@pytest.mark.parametrize("variable", ["XDG_DATA_DIRS", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"])
def test_the_driver_is_added_to_the_users_own_and_only_for_a_moment(monkeypatch, variable):
    monkeypatch.setattr(lavapipe, "_load_libraries", lambda: None)
    monkeypatch.setattr(os, "environ", {variable: "/their/drivers"})
    with lavapipe.offered():
        assert os.environ[variable].startswith(f"/their/drivers:{lavapipe.folder()}")
    assert os.environ == {variable: "/their/drivers"}


@pytest.mark.parametrize(
    ("system", "release", "expected"),
    [
        ("linux", {"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, "apt install"),
        ("linux", {"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf install"),
        ("linux", {"ID": "arch"}, "pacman -S"),
        ("linux", {"ID": "opensuse-leap", "ID_LIKE": "suse opensuse"}, "zypper install"),
        ("linux", {"ID": "nixos"}, "your package manager"),
        ("darwin", {}, "softwareupdate"),
        ("win32", {}, "Windows Update"),
    ],
)
def test_advice_fits_the_system(monkeypatch, system, release, expected):
    monkeypatch.setattr(advice, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    assert expected in install_advice()


def refusing(name, kind):
    def refuse(**arguments):
        raise RuntimeError("Request device failed (3): Parent device is lost")

    broken = handle(name, kind, "Vulkan")
    broken.request_device_sync = refuse
    return broken


def test_an_adapter_that_fails_to_open_is_named_and_the_next_is_taken(machine, monkeypatch):
    before = gl.device()
    sound = handle("Sound", "IntegratedGPU", "Vulkan")
    sound.limits = before.limits
    sound.request_device_sync = before._adapter.handle.request_device_sync
    machine(refusing("Broken", "DiscreteGPU"), sound)
    try:
        with pytest.warns(RuntimeWarning, match=r"(?s)Broken on Vulkan.*is lost.*next.*Sound"):
            assert gl.use_device().name == "Sound"
        assert (gl.ones(3) + 1).tolist() == [2, 2, 2]
        with pytest.raises(DeviceError, match="Broken on Vulkan cannot be opened"):
            gl.use_device("broken")  # Nothing else stands in for an adapter that was asked for.
        assert gl.device().name == "Sound"
    finally:
        gl.use_device(before)


@linux_only
def test_an_nvidia_card_without_vulkan_says_what_to_install(
    machine, monkeypatch, tmp_path, recwarn
):
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "ubuntu"})
    for name, text in {
        "dev/nvidiactl": "",
        "proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15 ",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    machine(NVIDIA, NEW_MESA)
    choose_adapter(None)
    machine(NEW_MESA)
    choose_adapter("llvmpipe")
    assert not recwarn
    with pytest.warns(RuntimeWarning, match="on the CPU.*apt install libvulkan1 libnvidia-gl-550`"):
        choose_adapter(None)
    machine()
    with pytest.raises(DeviceError, match="libnvidia-gl-550"):
        choose_adapter(None)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("dev/nvidiactl", "NVIDIA_DRIVER_CAPABILITIES"),
        ("dev/dri/renderD128", "no Vulkan driver"),
        ("usr/lib/wsl/lib/libcuda.so.1", "in Windows itself"),
    ],
)
def test_a_gpu_that_has_no_adapter_is_noticed(tmp_path, file, expected):
    assert advice.unreached_gpu(tmp_path) is None
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).touch()
    assert expected in advice.unreached_gpu(tmp_path)
