/// How far to the end?
///
/// A row of `links` has at most 256 nodes, which form one or more chains. Each element is the
/// column that its node leads to, and the end of a chain leads to itself. Write to `y` how many hops
/// each node is from its end: the links 2, 1, 1 give 2, 0, 1. Each row has one workgroup. The
/// budget has neither the span nor the loads for a thread to walk a long chain.
///
/// Hint: Let each node keep a node that lies `ahead` of it, and the `hops` to get there. At first
/// that is its link, and 1 hop, or 0 for an end.
/// Hint: In a round, every node adds the hops of the node ahead to its own, and then looks to where
/// that node was looking. Its reach doubles, so 8 rounds are enough.
/// Hint: A node is read by others in the round in which it changes. Let all read, then a barrier,
/// then let all write, and then another barrier.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> links: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 256u;
var<workgroup> ahead: array<u32, WG>;
var<workgroup> hops: array<u32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var node = t;  // A spare thread is a chain of one.
    if (t < p.cols) { node = links[first + t]; }
    var count = u32(node != t);
    for (var reach = 1u; reach < p.cols; reach *= 2u) {
        ahead[t] = node;
        hops[t] = count;
        workgroupBarrier();
        count += hops[node];
        node = ahead[node];
        workgroupBarrier();
    }
    if (t < p.cols) { y[first + t] = count; }
#else
    // Your code here.
#endif
}
