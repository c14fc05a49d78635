//! No input panics the parser or gets a reply that is not JSON-RPC.

use std::collections::BTreeSet;

use fastrand::Rng;
use gateway_tests::wire::Target;
use gateway_tests::{MODERN, in_revision};
use serde_json::{Value, json};

const CASES: u64 = 10_000;

fn words() -> Vec<&'static str> {
    include_str!("fuzz/words.dict").lines().map(|word| word.trim_matches('"')).collect()
}

fn any_value(rng: &mut Rng, depth: u8) -> Value {
    let word = |rng: &mut Rng| rng.choice(words()).unwrap();
    match rng.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => {
            rng.choice([json!(null), json!(true), json!(0), json!(u64::MAX), json!(-0.0)]).unwrap()
        }
        1 => rng.i64(..).into(),
        2 => f64::from_bits(rng.u64(..)).into(),
        3 => (0..rng.u8(..4)).map(|_| rng.char(..='\u{2fff}')).collect::<String>().into(),
        4 | 5 => word(rng).into(),
        6 => (0..rng.u8(..4)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..5)).map(|_| (word(rng), any_value(rng, depth - 1))).collect(),
    }
}

/// Replaces or removes a few parts of a value.
fn damage(value: &mut Value, rng: &mut Rng) {
    match value {
        _ if rng.u8(..20) == 0 => *value = any_value(rng, 2),
        Value::Array(items) => items.iter_mut().for_each(|item| damage(item, rng)),
        Value::Object(members) => {
            members.retain(|_, _| rng.u8(..20) > 0);
            members.values_mut().for_each(|member| damage(member, rng));
        }
        _ => {}
    }
}

fn near_request(rng: &mut Rng) -> Value {
    let methods = [
        "tools/call",
        "tools/list",
        "initialize",
        "server/discover",
        "subscriptions/listen",
        "notifications/cancelled",
    ];
    let request = gateway_tests::request(
        rng.choice(methods).unwrap(),
        json!({
            "name": "echo", "arguments": { "word": "hi", "numbers": [1, 2], "weight": 0.5 },
            "cursor": "ZnJvbTplY2hv", "protocolVersion": "2025-06-18", "requestId": 1,
            "_meta": { "progressToken": 1, "traceparent": "00-1-2-01" },
        }),
    );
    let mut request = in_revision(if rng.bool() { MODERN } else { "2025-03-26" }, &request);
    damage(&mut request, rng);
    request
}

fn near_message(rng: &mut Rng) -> Value {
    match rng.u8(..6) {
        0 => any_value(rng, 3),
        1 => (0..rng.u8(..4)).map(|_| near_request(rng)).collect(),
        _ => near_request(rng),
    }
}

/// Returns the error codes that the cases produced, with 0 for a result.
fn codes(case: impl Fn(&mut Rng) -> Vec<u8>) -> BTreeSet<i64> {
    let target = Target::default();
    let responses = (0..CASES).flat_map(|seed| target.feed(&case(&mut Rng::with_seed(seed))));
    responses.map(|response| response["error"]["code"].as_i64().unwrap_or(0)).collect()
}

#[test]
fn any_json_value_gets_json_rpc_or_nothing() {
    let drawn = codes(|rng| near_message(rng).to_string().into());
    assert_eq!(drawn, [0, -32020, -32022, -32600, -32601, -32602].into());
}

#[test]
fn any_bytes_get_json_rpc_or_nothing() {
    let drawn = codes(|rng| {
        let mut bytes = near_message(rng).to_string().into_bytes();
        for _ in 0..rng.u8(1..4) {
            let start = rng.usize(..=bytes.len());
            let end = rng.usize(start..=bytes.len().min(start + 3));
            let inserted: Vec<u8> = match rng.u8(..3) {
                0 => (0..rng.u8(..4)).map(|_| rng.u8(..)).collect(),
                1 => rng
                    .choice(["\\ud800", "\\u0000", "1e999", "\"", ",", "[", "}", "\n"])
                    .unwrap()
                    .into(),
                _ => bytes[rng.usize(..=start)..start].into(),
            };
            bytes.splice(start..end, inserted);
        }
        bytes
    });
    assert!(drawn.contains(&0) && drawn.contains(&-32700), "{drawn:?}");
}
