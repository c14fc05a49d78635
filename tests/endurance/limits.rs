use std::io::Write;
use std::process::Stdio;
use std::time::Instant;

use gateway_tests::{call, eventually};
use serde_json::json;

use crate::client::{Client, modern_call, post};
use crate::{assert_quick, installation, is_full, serve, totals};

const MIB: usize = 1 << 20;
pub(crate) const MAX_VALUES: usize = 20_000;
/// The number of JSON values in [`nested_objects`].
pub(crate) const NESTED_OBJECTS: usize = 121;

/// A call to `sum` whose arguments are `count` of `item`, between `start` and `end`.
pub(crate) fn filled(count: usize, [start, item, end]: [&str; 3]) -> String {
    let arguments = format!("{start}{}{end}", item.repeat(count));
    call("sum", "@").to_string().replace(r#""@""#, &arguments)
}

/// The item that is largest once it is parsed.
pub(crate) fn nested_objects() -> String {
    format!("{}0{},", r#"{"":"#.repeat(120), "}".repeat(120))
}

#[test]
fn the_largest_requests_take_bounded_memory() {
    let deep = nested_objects();
    let values = MAX_VALUES - 20;
    let success = r#""isError":false"#;
    for (what, count, shape, reply) in [
        ("one string", MIB / 7 - 100, [r#"{"text":""#, r"\u00e9x", r#""}"#], success),
        ("tiny items", values, [r#"{"numbers":["#, "1,", "1]}"], success),
        ("tiny items that all fail", values, [r#"{"numbers":["#, r#""","#, "1]}"], "more mistakes"),
        ("tiny objects", values / 2, [r#"{"objects":["#, r#"{"n":1},"#, r#"{"n":1}]}"#], success),
        ("nested objects", values / NESTED_OBJECTS, [r#"{"x":["#, &deep, "0]}"], success),
        ("tiny objects that all fail", values, [r#"{"objects":["#, "{},", "{}]}"], "more mistakes"),
    ] {
        let server = serve();
        let (before, mut client) = (server.peak_memory(), Client::of(&server));
        let mut cost = |count| {
            let request = post(&[], &filled(count, shape));
            (0..if is_full() { 5 } else { 1 })
                .map(|_| client.expect(&request, reply))
                .min()
                .unwrap()
        };
        let (quarter, whole) = (cost(count / 4), cost(count));
        assert_quick(&format!("the most of {what}"), whole, 250);
        let grown = (server.peak_memory() - before) >> 20;
        println!("  {:.1} times a quarter of it, and {grown} MB", whole.div_duration_f64(quarter));
        assert!(!is_full() || whole < quarter * 8);
        // Each of the two threads may keep what it has freed.
        assert!(grown <= 2 * 18, "{what}: {grown} MB");
    }
}

#[test]
fn just_under_each_limit_is_served_and_far_over_it_is_refused() {
    let server = serve();
    let nested = |depth: usize| {
        post(
            &[],
            &call("sum", json!({ "x": "@" }))
                .to_string()
                .replace(r#""@""#, &("[".repeat(depth - 3) + &"]".repeat(depth - 3))),
        )
    };
    let batch = |count| {
        post(&[], &format!("[{}]", vec![call("sum", json!({})).to_string(); count].join(",")))
    };
    let header =
        |bytes| post(&[("x-long", &"a".repeat(bytes))], &call("sum", json!({})).to_string());
    let headers = |count| post(&vec![("x", "a"); count], &call("sum", json!({})).to_string());
    let result = |bytes: usize| modern_call("big", json!({ "n": bytes }));
    let numbers = |count| post(&[], &filled(count, [r#"{"numbers":["#, "1,", "1]}"]));
    let text = [r#"{"text":""#, "x", r#""}"#];
    for (what, under, over, refusal) in [
        ("size", post(&[], &filled(MIB - 200, text)), post(&[], &filled(16 * MIB, text)), "413"),
        ("nesting", nested(127), nested(500_000), "deeper than 127"),
        ("a batch", batch(100), batch(1000), "1 to 100 messages"),
        ("JSON values", numbers(MAX_VALUES - 20), numbers(MAX_VALUES), "20,000 JSON values"),
        ("JSON values, by far", numbers(1), numbers(MIB / 2 - 100), "20,000 JSON values"),
        ("headers", header(60 << 10), header(65 << 10), "431"),
        ("headers, by far", header(1), header(MIB), "431"),
        ("the number of headers", headers(90), headers(1000), "431"),
        ("a result", result(256 << 10), result(16 * MIB), "too large"),
    ] {
        Client::of(&server).expect(&under, r#""isError":false"#);
        assert_quick(
            &format!("the refusal of {what}"),
            Client::of(&server).expect(&over, refusal),
            100,
        );
    }
    assert!(server.peak_memory() < 80 << 20, "{}", server.peak_memory());
}

#[test]
fn a_batch_of_large_results_takes_about_their_size_in_memory() {
    let server = serve();
    let (before, batch) =
        (server.peak_memory(), json!(vec![call("big", json!({ "n": 256 << 10 })); 100]));
    let (start, mut client) = (Instant::now(), Client::of(&server));
    client.send(&post(&[], &batch.to_string())).unwrap();
    assert_eq!(client.receive().unwrap().matches(r#""isError":false"#).count(), 100);
    assert_quick("a batch of 25 MiB of results", start.elapsed(), 500);
    let grown = (server.peak_memory() - before) >> 20;
    println!("  and {grown} MB");
    assert!(grown < 40);
}

#[test]
fn replies_to_batches_that_nobody_reads_are_bounded_and_stop_no_small_one() {
    let server = serve();
    let batch = |count, bytes: usize| {
        post(&[], &json!(vec![call("big", json!({ "n": bytes })); count]).to_string())
    };
    // Without the bound these would hold 500 MiB.
    let unread: Vec<_> = (0..20)
        .map(|_| {
            let stream = server.connect(&batch(100, 256 << 10));
            stream.peek(&mut [0]).unwrap();
            stream
        })
        .collect();
    println!("20 batches of 25 MiB that are not read: {} MB", server.peak_memory() >> 20);
    assert!(server.peak_memory() < 250 << 20);

    let refused = |request: &str| {
        let mut client = Client::of(&server);
        client.send(request).unwrap();
        client.receive().unwrap().matches(r#""code":429"#).count()
    };
    assert_eq!(refused(&batch(100, 10)), 0);
    assert_eq!(refused(&modern_call("big", json!({ "n": 256 << 10 }))), 0);
    drop(unread);
    let mut sent = 20 * 100 + 100 + 1;
    eventually("room for batches", || {
        sent += 10;
        (refused(&batch(10, 256 << 10)) == 0).then_some(())
    });

    let totals = totals(server);
    assert!(totals["overloaded"] > 1000, "{totals:?}");
    assert_eq!(totals["ok"] + totals["overloaded"], sent);
}

#[test]
fn replies_to_batches_are_bounded_on_stdio_too() {
    let installation = installation();
    // So that there is a trail to look at from the start.
    installation.run(&["call", "decline"]).assert_printed(1, &[]);
    let mut stdio = installation.command(&["stdio"]);
    let mut stdio = stdio.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let batch = json!(vec![call("big", json!({ "n": 256 << 10 })); 100]);
    // In turn, so that each reply has gone to the writing thread before the next is made.
    for batches in 1..=5 {
        writeln!(stdio.stdin.as_ref().unwrap(), "{batch}").unwrap();
        eventually("the batch to end", || {
            (installation.trail().matches(r#""outcome":"ok""#).count() == 100 * batches)
                .then_some(())
        });
    }
    writeln!(stdio.stdin.as_ref().unwrap(), "{batch}").unwrap();
    eventually("a refusal", || installation.trail().contains("overloaded").then_some(()));
    stdio.kill().unwrap();
    stdio.wait().unwrap();
}
