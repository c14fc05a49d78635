use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use gateway_tests::eventually;
use serde_json::json;

use crate::client::{Client, modern_call};
use crate::{assert_quick, serve, totals_once_stopped};

#[test]
fn sigterm_under_load_answers_and_records_what_is_in_flight_and_ends_despite_stuck_tools() {
    let (mut server, answered) = (serve(), AtomicU64::new(0));
    let _stuck = ["hang", "block"].map(|tool| server.connect(&modern_call(tool, json!({}))));
    eventually("the tools to be stuck", || {
        (server.log().matches("stuck").count() == 2).then_some(())
    });

    let signalled = std::thread::scope(|scope| {
        for milliseconds in (0..32).map(|client| client % 4 * 100) {
            let (mut client, request, answered) =
                (Client::of(&server), modern_call("slow", json!({ "n": milliseconds })), &answered);
            scope.spawn(move || {
                while let Ok(reply) = client.send(&request).and_then(|()| client.receive()) {
                    assert!(reply.contains("done"), "{reply}");
                    answered.fetch_add(1, Relaxed);
                }
            });
        }
        eventually("the load to build", || (answered.load(Relaxed) > 2000).then_some(()));
        server.terminate();
        Instant::now()
    });
    assert!(server.wait().success());
    assert_quick("stopping with stuck tools", signalled.elapsed(), 17_000);
    // Every call that began has had its answer, but for those two.
    assert_eq!(
        totals_once_stopped(&server),
        [("ok".into(), answered.into_inner()), ("cancelled".into(), 2)].into()
    );
}
