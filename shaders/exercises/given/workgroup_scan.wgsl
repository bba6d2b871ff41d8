// The sum of the values of the threads before this one, and of all of them. Every thread must call it.
fn workgroup_scan(t: u32, value: i32) -> Sums {
    var sum = value;
    for (var gap = 1u; gap < WG; gap *= 2u) {
        cells[t] = sum;
        workgroupBarrier();
        if (t >= gap) { sum += cells[t - gap]; }
        workgroupBarrier();
    }
    cells[t] = sum;
    return Sums(sum - value, workgroupUniformLoad(&cells[WG - 1u]));
}
