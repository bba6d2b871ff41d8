// A *team* is the threads that share one row, and a thread's *rank* is its number in its team.
// A short row needs few threads, so a workgroup may hold several teams. A team past the last row
// is idle, but it must not return early, because every thread has to reach the barriers.
//
// The file included here declares main's arguments, Workgroup and Thread, and this function:
//     team_reduce(op, value, group, thread)
// It combines one value from each thread of a team, and gives them all the result.
#if subgroups
#include "common/team_shuffles.wgsl"
#else
#include "common/team_tree.wgsl"
#endif
#include "common/combine.wgsl"

const WORKGROUP_SIZE = {{ workgroup_size }}u;
const TEAM_SIZE = {{ team_size }}u;
const ITEMS = {{ items }}u;  // The most vectors that a thread keeps in registers.

// `grid` is num_workgroups, which on Direct3D 12 is right only as an argument of main itself.
fn team_number(group: Workgroup, thread: Thread, grid: vec3u) -> u32 {
    let group_number = group.id.y * grid.x + group.id.x;  // A long grid is folded into rows.
    return group_number * (WORKGROUP_SIZE / TEAM_SIZE) + rank_in_workgroup(group, thread) / TEAM_SIZE;
}

fn rank_in_team(group: Workgroup, thread: Thread) -> u32 {
    return rank_in_workgroup(group, thread) % TEAM_SIZE;
}

// A thread's *items* are the vectors of the row that fall to it: every TEAM_SIZE-th, so that
// neighbouring threads read neighbouring memory. These say where its kth is, and how many it has.
fn item(rank: u32, k: u32) -> u32 { return rank + k * TEAM_SIZE; }
fn item_count(rank: u32, vectors: u32) -> u32 { return (vectors + TEAM_SIZE - 1u - rank) / TEAM_SIZE; }
