// Along a long row, a thread loads a *batch* of its items at once, so that they wait for memory
// together. Its second walk goes backwards, since the cache still holds the end of the row.
const BATCH = {{ batch }}u;

fn batches(rank: u32, vectors: u32) -> u32 { return (item_count(rank, vectors) + BATCH - 1u) / BATCH; }

// The items from vector `i` on. Those past the end of the row repeat its last.
fn load_batch(row: u32, i: u32) -> array<Item, BATCH> {
    var values: array<Item, BATCH>;
#for k in range(batch)
    values[{{ k }}] = load(row, min(item(i, {{ k }}), p.vectors - 1u));
#endfor
    return values;
}
