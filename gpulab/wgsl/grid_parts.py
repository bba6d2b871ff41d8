"""Rewriting a kernel so that a grid too large for one launch can be launched in parts.

Each part gets its place in the whole grid as a uniform. The entry point's first statements correct
its builtins with that, so the rest of the kernel sees one large grid.
"""

import re

from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.interface import Interface

_CORRECTIONS = {
    "global_invocation_id": "{given} + gpulab_part.gpulab_first * vec3u{size}",
    "workgroup_id": "{given} + gpulab_part.gpulab_first",
    "num_workgroups": "gpulab_part.gpulab_whole",
}
_ATTRIBUTE = r"@\s*\w+\s*(?:\([^()]*\))?\s*"
# A parameter or a struct's member, with the attributes before it.
_DECLARED = re.compile(rf"(?P<attributes>(?:{_ATTRIBUTE})*)\b(?P<name>\w+)\s*:\s*(?P<type>\w+)")


def in_parts(text: str, interface: Interface) -> str:
    """The source with the uniform fields `gpulab_first` and `gpulab_whole`, both in workgroups."""
    code = strip_comments(text)
    header = re.search(rf"\bfn\s+{interface.entry_point}\s*\(([^{{]*)\{{", code)
    assert header is not None
    statements = ["_ = gpulab_part.gpulab_first;"]  # Or the uniform might count as unused.

    def corrected(given: str, attributes: str) -> str:
        builtin = next((name for name in _CORRECTIONS if name in attributes), "")
        return _CORRECTIONS.get(builtin, "{given}").format(given=given, size=size)

    def rename(parameter: re.Match[str]) -> str:
        attributes, name, type = parameter.group("attributes", "name", "type")
        given = f"gpulab_{name}_in_part"
        statements.append(f"var {name} = {corrected(given, attributes)};")
        struct = re.search(rf"\bstruct\s+{type}\s*\{{([^}}]*)", code)
        for member in _DECLARED.finditer(struct[1] if struct else ""):
            path = f"{name}.{member['name']}"
            statements.append(f"{path} = {corrected(path, member['attributes'])};")
        return f"{attributes}{given}: {type}"

    size = tuple(map(int, interface.workgroup_size))
    parameters = _DECLARED.sub(rename, header[1])
    taken = [b.number for b in (*interface.buffers, *interface.uniforms) if b.group == 0]
    return (
        f"{code[: header.start(1)]}{parameters}{{ {' '.join(statements)}{code[header.end() :]}\n"
        "struct GpulabPart { gpulab_first: vec3u, gpulab_whole: vec3u }\n"
        f"@group(0) @binding({max(taken, default=0) + 1}) var<uniform> gpulab_part: GpulabPart;\n"
    )
