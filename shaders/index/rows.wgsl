// The row of the table that an index names. As in Python, a negative one counts from the end.
fn row_named(index: i32, table_rows: u32) -> u32 {
    return u32(select(index, index + i32(table_rows), index < 0));
}
