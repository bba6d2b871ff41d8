"""Host code around a translated kernel: a program for nvcc, and a function for PyTorch."""

import keyword
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulab.errors import LimitError
from gpulab.ports.translated import argument_for, translation_for
from gpulab.ports.translator import Parameter, Translation, places
from gpulab.ports.translator.code import Code
from gpulab.ports.translator.values import U32
from gpulab.rounding import round_up
from gpulab.runtime.commands import Dispatch
from gpulab.wgsl import template
from gpulab.wgsl.layout import ArrayType, StructType, dtypes_in, scalars_in
from gpulab.wgsl.scalars import WGSL_NAMES

# A program holds its inputs as text, and nvcc takes minutes over much more than this.
MAX_WRITTEN_ELEMENTS = 2**20
_HOST_TYPES = {"float32": "float", "float16": "half", "int32": "int", "uint32": "unsigned"}


def program(dispatch: Dispatch) -> str:
    """A .cu file whose `main` repeats this launch, and prints each output."""
    translation = translation_for(dispatch, "cuda")
    given = {each: argument_for(each, dispatch) for each in translation.parameters}
    if (count := sum(x.size for x in given.values() if x.any())) > MAX_WRITTEN_ELEMENTS:
        raise LimitError(
            f"{dispatch.name}: the program would spell out {count:,} numbers, and the limit is "
            f"{MAX_WRITTEN_ELEMENTS:,}. Give it smaller arrays."
        )
    outputs = {buffer.name for buffer in dispatch.program.interface.buffers if buffer.writable}
    buffers, settings, arguments = [], [], []
    for parameter, x in given.items():
        if parameter.kind == "buffer":
            numbers = textwrap.wrap(", ".join(map(_number, x.flat)), 92) if x.any() else []
            element = _HOST_TYPES.get(x.dtype.name, "unsigned char")
            is_output = parameter.variable in outputs
            buffers.append((parameter.name, element, x.size, numbers, is_output))
            pointer = _pointer_type(translation, parameter)
            arguments.append(
                f"device_{parameter.name}"
                if pointer == f"{element}*"
                else f"({pointer})device_{parameter.name}"
            )
        else:
            name = f"host_{parameter.name}"
            settings += _settings(translation, parameter, name, x)
            arguments.append(name)
    values = {
        "name": translation.name,
        "buffers": buffers,
        "settings": settings,
        "arguments": ", ".join(arguments),
        "grid": ", ".join(map(str, dispatch.workgroups)),
        "block": ", ".join(map(str, translation.workgroup_size)),
    }
    includes = "#include <cstdio>\n#include <cstdlib>\n#include <cuda_fp16.h>\n"
    macros = [
        line.split()[1]
        for line in translation.source.text.split("\n")
        if line.startswith("#define")
    ]
    ending = "".join(f"#undef {macro}\n" for macro in macros if not macro.isupper())
    main = template.render(template.shipped("ports/main.cu.jinja"), values).text
    command = f"// Build and run: nvcc -arch=native {translation.name}.cu && ./a.out\n"
    return f"{command}{includes}\n{translation.source.text}{ending}\n{main}"


def pytorch_function(translation: Translation, outputs: set[str]) -> str:
    """Python that defines a function, which launches the kernel on PyTorch's tensors."""
    tensors, arguments = [], []
    fields: list[str] = []
    for parameter in translation.parameters:
        name, type = _identifier(parameter.variable), parameter.type
        array: Any
        if parameter.kind == "length":
            offset, array = (
                [*type.members.values()][-1] if isinstance(type, StructType) else (0, type)
            )
            size = f"({name}.nbytes - {offset})" if offset else f"{name}.nbytes"
            arguments.append(f'packed("<I", {size} // {array.stride})')
        elif parameter.space == "storage":
            dtypes = [f"torch.{dtype}" for dtype in WGSL_NAMES if dtype in dtypes_in(type)]
            tensors.append((name, ", ".join(dtypes)))
            arguments.append(f"np.uintp({name}.data_ptr())")
        else:
            members = (
                type.member_types if isinstance(type, StructType) else {parameter.variable: type}
            )
            fields += map(_identifier, members)
            listed = (
                "*" * bool(getattr(t, "shape", True)) + _identifier(m) for m, t in members.items()
            )
            packed = f'packed("{_format(type)}", {", ".join(listed)})'
            arguments.append(
                packed if parameter.kind == "uniform" else f"cupy.asarray({packed}.view(np.uint8))"
            )
    values = {
        "name": translation.name,
        "function": _identifier(translation.name),
        "source": translation.source.text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"'),
        "tensors": tensors,
        "parameters": ", ".join(
            [*(name for name, _ in tensors), "*", *dict.fromkeys(fields), "workgroups"]
        ),
        "arguments": arguments,
        "block": translation.workgroup_size,
        "outputs": ", ".join(
            _identifier(p.variable)
            for p in translation.parameters
            if p.kind == "buffer" and p.variable in outputs
        ),
    }
    return template.render(template.shipped("ports/pytorch.py.jinja"), values).text


def _identifier(name: str) -> str:
    is_ours = name in ("np", "torch", "cupy", "struct", "packed", "workgroups", "KERNEL")
    return f"{name}_" if keyword.iskeyword(name) or is_ours else name


def _format(type: Any) -> str:
    """The layout of a uniform, for Python's `struct`."""
    codes, end = "<", 0
    for offset, dtype in scalars_in(type):
        codes += "x" * (offset - end) + dtype.char.replace("l", "i").replace("L", "I")
        end = offset + dtype.itemsize
    return codes + "x" * (round_up(type.size, type.align) - end)


def _pointer_type(translation: Translation, parameter: Parameter) -> str:
    pointer = places.address(translation.unit, Code("", parameter.type, space="storage")).type
    return translation.unit.types.declare(pointer, "").strip()


def _settings(
    translation: Translation, parameter: Parameter, name: str, data: np.ndarray
) -> list[str]:
    """The statements that give a parameter which is no buffer its value."""
    unit, type = translation.unit, U32 if parameter.kind == "length" else parameter.type

    def scalars(place: Code) -> Iterator[Code]:
        if isinstance(place.type, StructType):
            parts = [places.member(unit, place, member) for member in place.type.members]
        elif isinstance(place.type, ArrayType) or place.type.shape:
            indices = (Code(str(n), U32, bounds=(n, n)) for n in range(place.type.count))
            parts = [places.element(unit, place, index) for index in indices]
        else:
            yield place
            return
        for part in parts:
            yield from scalars(part)

    numbers = [
        _number(np.frombuffer(data, dtype, 1, offset)[0]) for offset, dtype in scalars_in(type)
    ]
    targets = [place.text for place in scalars(Code(name, type))]
    if targets == [name]:
        return [f"const {unit.types.name(type)} {name} = {numbers[0]};"]
    assignments = (f"{target} = {number};" for target, number in zip(targets, numbers, strict=True))
    return [f"{unit.types.name(type)} {name} = {{}};", *assignments]


def _number(x: np.generic) -> str:
    if x.dtype.kind != "f":
        return str(x)
    return f"{np.float32(x)!s}f".replace("inff", "INFINITY").replace("nanf", "NAN")
