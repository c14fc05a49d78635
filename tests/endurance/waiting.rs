//! A call that waits keeps its parsed arguments, which the limit on JSON values bounds.

use gateway_tests::{call, eventually};
use serde_json::json;

use crate::client::post;
use crate::limits::{MAX_VALUES, NESTED_OBJECTS, filled, nested_objects};
use crate::serve;

#[test]
fn members_of_batches_that_wait_their_turn_take_at_most_15_mb_each() {
    let server = serve();
    let before = server.peak_memory();
    let largest =
        filled((MAX_VALUES - 100) / NESTED_OBJECTS, [r#"{"x":["#, &nested_objects(), "0]}"]);
    let batch = format!("[{},{largest}]", call("hang", json!({})));
    let mut waiting = Vec::new();
    for count in 1..=8 {
        waiting.push(server.connect(&post(&[], &batch)));
        eventually("the batch to start", || {
            (server.log().matches("stuck").count() == count).then_some(())
        });
    }
    let grown = (server.peak_memory() - before) >> 20;
    assert!(grown < 8 * 15, "{grown} MB");
}
