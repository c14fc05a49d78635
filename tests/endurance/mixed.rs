use gateway_tests::{Server, eventually};
use serde_json::json;

use crate::client::{Client, modern_call, post};
use crate::{SECRET, is_full, serve, totals};

const CLIENTS: u64 = 8;

/// Each kind of request, its outcome, a part of its reply, and how many of it there are in 100. One more is abandoned.
fn kinds() -> [(String, &'static str, &'static str, u64); 6] {
    let good = modern_call("sum", json!({ "numbers": [3, 4] }));
    [
        (good.replace(SECRET, "a-wrong-secret"), "unauthenticated", "401", 5),
        (good, "ok", r#"{"result":7}"#, 70),
        (modern_call("decline", json!({})), "tool_error", "no such order", 6),
        (
            modern_call("sum", json!({ "numbers": ["3"] })),
            "invalid_arguments",
            "must be an integer",
            8,
        ),
        (modern_call("absent", json!({})), "unknown_tool", "-32602", 5),
        (post(&[], "{"), "malformed", "-32700", 5),
    ]
}

fn send(server: &Server, hundreds: u64) {
    let (kinds, abandoned) = (kinds(), modern_call("slow", json!({ "n": 9000 })));
    std::thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| {
                for _ in 0..hundreds / CLIENTS {
                    let mut client = Client::of(server);
                    for (request, _, reply, count) in &kinds {
                        (0..*count).for_each(|_| _ = client.expect(request, reply));
                    }
                    client.send(&abandoned).unwrap();
                }
            });
        }
    });
}

#[test]
fn memory_and_descriptors_stay_flat_and_the_trail_counts_every_request() {
    let (server, hundreds) = (serve(), if is_full() { 10_000 } else { 400 });
    Client::of(&server).expect(&post(&[], r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#), "result");
    let idle = server.descriptors();
    let after = |hundreds| {
        send(&server, hundreds);
        eventually("the connections to close", || (server.descriptors() <= idle).then_some(()));
        server.resident_memory()
    };
    let (early, late) = (after(hundreds / 10), after(hundreds - hundreds / 10));
    println!(
        "memory after a tenth of {} calls: {} kB; after all: {} kB",
        hundreds * 100,
        early >> 10,
        late >> 10
    );
    assert!(late < early + (1 << 20));

    let sent = kinds().map(|(_, outcome, _, count)| (outcome.to_owned(), count * hundreds));
    assert_eq!(totals(server), sent.into_iter().chain([("cancelled".into(), hundreds)]).collect());
}
