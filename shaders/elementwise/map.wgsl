// Every elementwise op, forward and backward: a formula from gpulab/ops/elementwise.py, applied
// to each element. One thread computes `lanes` neighbouring elements, four where it can, because
// one wide load keeps more bytes in flight than one narrow load.
//
// Each operand is read in one of these ways:
//   dense      it has the result's shape          repeated  it is broadcast along other axes
//   constant   it is broadcast along the last     number    it is a Python number
//
// As in NumPy, the log or the root of a negative number is NaN. This tells the checker: @allow_nan
#macro wide(type)
{{- "vec4<%s>" % type if lanes == 4 else type -}}
#endmacro
#set buffers = operands | rejectattr("kind", "eq", "number") | list
#set broadcast = operands | selectattr("kind", "in", ["repeated", "constant"]) | list

struct Params {
    count: u32,
#for axis in range(rank)
    size{{ axis }}: u32,
    #for operand in broadcast
    {{ operand.name }}_stride{{ axis }}: u32,
    #endfor
#endfor
#for operand in operands if operand.kind == "number"
    {{ operand.name }}: {{ compute }},
#endfor
}

#for operand in buffers
@group(0) @binding({{ loop.index0 }}) var<storage, read> {{ operand.name }}_data: array<{{ operand.type if operand.kind == "constant" else wide(operand.type) }}>;
#endfor
@group(0) @binding({{ buffers | length }}) var<storage, read_write> out: array<{{ wide("scalar") }}>;
@group(0) @binding({{ buffers | length + 1 }}) var<uniform> p: Params;

#include "common/grid.wgsl"
#for file in helpers

#include file
#endfor

fn formula({% for operand in operands %}{{ operand.name }}: {{ compute }}, {% endfor %}) -> scalar {
    return scalar({{ expression }});
}

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }

#if rank
    var rest = i;
    #for axis in range(rank) | reverse
    let at{{ axis }} = rest % p.size{{ axis }};
    rest /= p.size{{ axis }};
    #endfor
#endif
#for name, kind, _ in operands
    #if kind == "number"
    let {{ name }} = {{ wide(compute) }}(p.{{ name }});
    #elif kind == "dense"
    let {{ name }} = {{ wide(compute) }}({{ name }}_data[i]);
    #else
    let {{ name }}_index = 0u{% for axis in range(rank) %} + at{{ axis }} * p.{{ name }}_stride{{ axis }}{% endfor %};
    let {{ name }} = {{ wide(compute) }}({{ compute if kind == "constant" else "" }}({{ name }}_data[{{ name }}_index]));
    #endif
#endfor

    out[i] = {{ wide("scalar") }}(
#for lane in ([".x", ".y", ".z", ".w"] if lanes == 4 else [""])
        formula({% for operand in operands %}{{ operand.name }}{{ lane }}, {% endfor %}),
#endfor
    );
}
