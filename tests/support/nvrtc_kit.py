"""Compiling CUDA with NVRTC, which takes no GPU."""

import importlib.metadata

from cuda.bindings import nvrtc

from gpulab.ports.cuda import include_options

RUNTIME_HEADERS = next(
    file.locate().parent
    for file in importlib.metadata.files("nvidia-cuda-runtime")
    if file.name == "cuda_fp16.h"
)


def compile_cuda(text, architecture="sm_90"):
    """Whether `text` compiled, and the log."""
    options = [*include_options(), f"-I{RUNTIME_HEADERS}", f"-arch={architecture}", "-Xptxas=-v"]
    _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    return status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.rstrip(b"\0").decode()
