//! Integers that JavaScript would round are sent and received as strings of digits.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{echo_field, echoed, mistakes};

const LONG: &str = "9007199254740993";

#[test]
fn the_digits_of_a_long_integer_go_in_and_come_back() {
    for (gateway, sent) in [
        (echo_field!(u64), json!(LONG)),
        (echo_field!(u64), json!(u64::MAX.to_string())),
        (echo_field!(u64), json!(9_007_199_254_740_991_u64)),
        (echo_field!(Option<i64>), json!(i64::MIN.to_string())),
        (echo_field!(Option<i64>, raw_schema), json!("-9007199254740992")),
        (echo_field!(Vec<i128>), json!([1, LONG])),
        (echo_field!(BTreeMap<u64, usize>), json!({ LONG: LONG })),
    ] {
        let result = gateway.call("echo", json!({ "x": sent }));
        assert_eq!(result.structured(), &json!({ "x": sent }), "{}", result.text());
        assert_eq!(&result.text().parse::<Value>().unwrap(), result.structured());
    }
}

#[test]
fn a_long_integer_is_refused_as_a_number_and_told_to_come_as_a_string() {
    for sent in [LONG, "-9007199254740992", "9007199254740993.0", "1e18"] {
        let refusal = mistakes(&echo_field!(Vec<i64>), format!(r#"{{"x":[{sent}]}}"#));
        assert!(
            refusal[0].starts_with("`x[0]` is too large") && refusal[0].ends_with("as a string"),
            "{refusal:?}"
        );
    }
    assert_eq!(
        mistakes(&echo_field!(u8), format!(r#"{{"x":{LONG}}}"#)),
        ["`x` must be at most 255"]
    );
}

#[test]
fn no_other_text_is_an_integer_and_the_bounds_still_hold() {
    let gateway = echo_field!(i64);
    for sent in [
        "5",
        "9007199254740991",
        "+9007199254740993",
        "09007199254740993",
        " 9007199254740993",
        "9007199254740993.0",
        "1e18",
    ] {
        assert!(
            mistakes(&gateway, json!({ "x": sent }))[0]
                .starts_with("`x` must be an integer, not a string"),
            "{sent}"
        );
    }
    assert_eq!(
        mistakes(&gateway, json!({ "x": "9223372036854775808" })),
        ["`x` must be at most 9223372036854775807"]
    );
    assert_eq!(mistakes(&gateway, json!({ "x": "-9223372036854775809" })).len(), 1);
    assert_eq!(
        mistakes(&echo_field!(u32), json!({ "x": LONG })),
        ["`x` must be at most 4294967295"]
    );
}

#[test]
fn the_digits_reach_the_first_variant_that_takes_them() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Key {
        Small(u8),
        Text(String),
    }

    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Ids {
        One(u64),
        Many(Vec<u64>),
        Named { id: u64 },
    }

    assert_eq!(echoed(&echo_field!(Key), json!({ "x": LONG }))["x"], LONG);
    for sent in [json!(LONG), json!([LONG]), json!({ "id": LONG })] {
        assert_eq!(echoed(&echo_field!(Ids), json!({ "x": sent }))["x"], sent);
    }
}
