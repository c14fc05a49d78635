//! However many calls wait, and for whatever, they hold no more than their text.

use gateway_tests::{Installation, Server, call, eventually};
use serde_json::json;

use crate::client::{Client, post};
use crate::issuer::Issuer;
use crate::limits::{MIB, filled, nested_objects};
use crate::{SECRET, installation, serve};

const AT_ONCE: usize = 8;
/// Parsed, the arguments of one call take 33 MB.
const UNDER_THREE_PARSED: u64 = 90 << 20;

fn large_call() -> String {
    filled(MIB / 4, [r#"{"x":["#, &nested_objects(), "0]}"])
}

fn with_one_worker() -> Installation {
    installation().env("TOKIO_WORKER_THREADS", "1")
}

/// Has the server find the ends of several requests at the same moment.
#[track_caller]
fn assert_small_when_sent_at_once(server: &Server, request: &str, reply: &str) {
    let (before, (most, end)) = (server.peak_memory(), request.split_at(request.len() - 1));
    let mut clients: Vec<_> = (0..AT_ONCE).map(|_| Client::of(server)).collect();
    for client in &mut clients {
        client.send(most).unwrap();
        Client::of(server).expect("GET /healthz HTTP/1.1\r\n\r\n", "200 OK");
    }
    server.signal("STOP");
    for client in &mut clients {
        client.send(end).unwrap();
    }
    server.signal("CONT");
    for client in &mut clients {
        client.expect("", reply);
    }
    let grown = server.peak_memory() - before;
    assert!(grown < UNDER_THREE_PARSED, "{} MB", grown >> 20);
}

#[test]
fn calls_of_an_unknown_tool_that_wait_for_their_record() {
    let request = post(&[], &large_call().replace(r#""sum""#, r#""absent""#));
    assert_small_when_sent_at_once(&with_one_worker().serve(), &request, "-32602");
}

#[test]
fn calls_past_the_rate_limit_that_wait_for_their_record() {
    let server = with_one_worker().config("limits.calls_per_minute = 1").serve();
    Client::of(&server).expect(&post(&[], &call("sum", json!({})).to_string()), "result");
    assert_small_when_sent_at_once(&server, &post(&[], &large_call()), "rate limit exceeded");
}

#[test]
fn calls_without_their_scope_that_wait_for_their_record() {
    let issuer = Issuer::start();
    let first = call("sum", json!({}));
    for body in [large_call(), format!("[{first},{}]", large_call())] {
        let server = with_one_worker().config(&(issuer.config() + "scopes.sum = 'add'")).serve();
        let request = post(&[], &body).replace(SECRET, &issuer.token(&json!({})));
        assert_small_when_sent_at_once(&server, &request, "403");
    }
}

#[test]
fn members_of_a_batch_that_wait_their_turn() {
    let server = serve();
    let members = [
        call("hang", json!({})).to_string(),
        filled(MIB - 200, [r#"{"objects":["#, r#"{"n":1},"#, r#"{"n":1}]}"#]),
    ];
    let mut waiting = Vec::new();
    for count in 1..=AT_ONCE {
        waiting.push(server.connect(&post(&[], &format!("[{}]", members.join(",")))));
        eventually("the batch to start", || {
            (server.log().matches("stuck").count() == count).then_some(())
        });
    }
    assert!(server.peak_memory() < 300 << 20, "{} MB", server.peak_memory() >> 20);
}

#[test]
fn lines_of_stdio_that_wait_for_a_thread() {
    let mut session = with_one_worker().stdio(&[]);
    let before = session.peak_memory();
    // In batches, which are quicker to read than to serve.
    let line = format!("[{}]\n", large_call());
    session.write(line.repeat(3 * AT_ONCE).as_bytes());
    for _ in 0..3 * AT_ONCE {
        assert_eq!(session.receive()[0]["result"]["isError"], false);
    }
    // The thread that reads has one parsed too.
    let grown = session.peak_memory() - before;
    assert!(grown < UNDER_THREE_PARSED + (33 << 20), "{} MB", grown >> 20);
}

mod with_redis {
    use gateway_tests::{free_port, redis};

    use super::*;

    #[test]
    #[ignore = "needs redis-server"]
    fn calls_that_wait_for_the_shared_rate_limit() {
        let port = free_port();
        let _redis = redis(port);
        let config = format!("limits.redis = 'redis://:hunter2@127.0.0.1:{port}'");
        let server = with_one_worker().config(&config).serve();
        assert_small_when_sent_at_once(&server, &post(&[], &large_call()), r#""isError":false"#);
    }
}
