// team_reduce for any device and any size of team: a tree in workgroup memory.
struct Workgroup { @builtin(workgroup_id) id: vec3u }
struct Thread { @builtin(local_invocation_index) index: u32 }

fn rank_in_workgroup(group: Workgroup, thread: Thread) -> u32 { return thread.index; }

var<workgroup> partial: array<Total, WORKGROUP_SIZE>;

fn team_reduce(op: u32, value: Total, group: Workgroup, thread: Thread) -> Total {
    if (TEAM_SIZE == 1u) { return value; }
    let i = thread.index;
    let rank = rank_in_team(group, thread);
    partial[i] = value;
    workgroupBarrier();
#for gap in [512, 256, 128, 64, 32, 16, 8, 4, 2, 1] if gap < team_size
    if (rank < min({{ gap }}u, TEAM_SIZE - {{ gap }}u)) { partial[i] = combine(op, partial[i], partial[i + {{ gap }}u]); }
    workgroupBarrier();
#endfor
    let result = partial[i - rank];
    workgroupBarrier();  // The next call overwrites `partial`.
    return result;
}
