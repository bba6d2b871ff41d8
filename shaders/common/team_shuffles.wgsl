// team_reduce for a device with subgroups, and a team whose size is a power of two.
enable subgroups;

// What all threads agree on is kept apart from what is each one's own. Chrome allows a shuffle or
// a barrier only under a condition that it can prove uniform, and it judges a struct as a whole.
struct Workgroup { @builtin(workgroup_id) id: vec3u, @builtin(subgroup_size) subgroup_size: u32 }
struct Thread { @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) lane: u32 }

fn rank_in_workgroup(group: Workgroup, thread: Thread) -> u32 {
    return thread.subgroup * group.subgroup_size + thread.lane;
}

// Reduces each run of `lanes` lanes. They swap values with ever more distant partners, which takes
// no memory and no barrier.
fn reduce_lanes(op: u32, value: Total, lanes: u32) -> Total {
    var result = value;
#for distance in [1, 2, 4, 8, 16, 32, 64] if distance < team_size
    if ({{ distance }}u < lanes) { result = combine(op, result, subgroupShuffleXor(result, {{ distance }}u)); }
#endfor
    return result;
}

var<workgroup> partial: array<Total, (WORKGROUP_SIZE + 3u) / 4u>;  // A subgroup has 4 lanes or more.

fn team_reduce(op: u32, value: Total, group: Workgroup, thread: Thread) -> Total {
    let lanes = group.subgroup_size;
    let subtotal = reduce_lanes(op, value, lanes);
    if (TEAM_SIZE <= lanes) { return subtotal; }

    // The team has several subgroups. Each posts its subtotal, and then reduces all of them.
    if (thread.lane == 0u) { partial[thread.subgroup] = subtotal; }
    workgroupBarrier();
    let subgroups = TEAM_SIZE / lanes;
    let first = thread.subgroup / subgroups * subgroups;
    var result = partial[first + thread.lane % subgroups];
    for (var i = thread.lane + lanes; i < subgroups; i += lanes) {
        result = combine(op, result, partial[first + i]);
    }
    workgroupBarrier();  // The next call overwrites `partial`.
    return reduce_lanes(op, result, min(subgroups, lanes));
}
