//! A batch's calls wait their turn with their arguments parsed, within a limit on all such memory.

use gateway_tests::{call, eventually};
use serde_json::json;

use crate::client::post;
use crate::limits::{MAX_VALUES, NESTED_OBJECTS, filled, nested_objects};
use crate::serve;

#[test]
fn batches_whose_arguments_would_exceed_the_memory_limit_are_refused() {
    let server = serve();
    let before = server.peak_memory();
    let largest =
        filled((MAX_VALUES - 100) / NESTED_OBJECTS, [r#"{"x":["#, &nested_objects(), "0]}"]);
    let batch = format!("[{},{largest}]", call("hang", json!({})));
    let refused = || server.outcomes().iter().filter(|outcome| *outcome == "overloaded").count();
    let mut connections = Vec::new();
    while refused() == 0 {
        assert!(connections.len() < 14, "no batch was refused");
        connections.push(server.connect(&post(&[], &batch)));
        eventually("the batch to start or to be refused", || {
            (server.log().matches("stuck").count() == connections.len() || refused() > 0)
                .then_some(())
        });
    }
    let grown = (server.peak_memory() - before) >> 20;
    println!("{} batches that wait with the largest arguments: {grown} MB", connections.len() - 1);
    assert!(connections.len() > 8 && grown < 200, "{grown} MB");
}
