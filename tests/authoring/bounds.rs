//! Ways in which a value could reach a tool outside its bounds, or not reach it at all.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::types::{Internal, Page};
use crate::{assert_stops_start_up, echo, echo_field, echoed, input_schema, mistakes};

#[derive(Default, Deserialize, Serialize, JsonSchema)]
struct Percent(#[schemars(range(min = 10, max = 100))] u8);

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
struct Code(#[schemars(regex(pattern = "^[A-Z]+$"), length(max = 5))] String);

#[derive(Deserialize, Serialize, JsonSchema)]
struct Point {
    lat: f64,
    lon: f64,
}

#[test]
fn a_default_outside_its_bounds_stops_start_up() {
    #[derive(Default, Deserialize, Serialize, JsonSchema)]
    #[serde(default)]
    struct Search {
        #[schemars(length(min = 1))]
        word: String,
    }

    let causes = ["field `x` has the default 0, which breaks its `minimum`", "an `Option`"];
    assert_stops_start_up(
        || {
            echo_field!(
                #[serde(default)]
                #[schemars(range(min = 1))]
                u8
            )
        },
        &causes,
    );
    assert_stops_start_up(
        || {
            echo_field!(
                #[serde(default)]
                #[schemars(range(min = 1))]
                u8,
                raw_schema
            )
        },
        &causes,
    );
    assert_stops_start_up(
        || {
            echo_field!(
                #[serde(default)]
                Percent
            )
        },
        &causes,
    );
    assert_stops_start_up(|| echo_field!(Vec<Search>), &["field `x[].word`", "`minLength`"]);
}

#[test]
fn a_default_that_schemars_cannot_write_stops_start_up_if_zero_would_break_its_bounds() {
    let causes = ["field `x` has a default that cannot be checked against its `minItems`"];
    assert_stops_start_up(
        || echo_field!(#[serde(default, skip_serializing_if = "Vec::is_empty")] #[schemars(length(min = 1))] Vec<u8>),
        &causes,
    );
    let gateway = echo_field!(#[serde(default, skip_serializing_if = "Vec::is_empty")] #[schemars(length(max = 1))] Vec<u8>);
    assert_eq!(echoed(&gateway, "{}"), json!({}));
}

#[test]
fn a_default_within_its_bounds_is_published() {
    #[derive(Default, Deserialize, Serialize, JsonSchema)]
    struct Filter {
        #[schemars(range(min = 1))]
        limit: Option<u8>,
    }

    let gateway = echo_field!(
        #[serde(default)]
        #[schemars(range(max = 1))]
        u8
    );
    assert_eq!(input_schema(&gateway)["properties"]["x"]["default"], 0);
    assert_eq!(
        echoed(
            &echo_field!(
                #[serde(default)]
                Filter
            ),
            "{}"
        ),
        json!({ "x": { "limit": null } })
    );
}

#[test]
fn a_fields_range_and_its_types_both_hold() {
    for gateway in [
        echo_field!(
            #[schemars(range(min = 20, max = 200))]
            Percent
        ),
        echo_field!(#[schemars(range(min = 20, max = 200))] Option<Percent>),
        echo_field!(
            #[schemars(range(min = 20, max = 200))]
            Percent,
            raw_schema
        ),
    ] {
        assert_eq!(mistakes(&gateway, json!({ "x": 101 })), ["`x` must be at most 100"]);
        assert_eq!(mistakes(&gateway, json!({ "x": 19 })), ["`x` must be at least 20"]);
        assert_eq!(echoed(&gateway, json!({ "x": 100 }))["x"], 100);
    }
    let within_a_list = echo_field!(#[schemars(inner(range(max = 200)))] Vec<Percent>);
    assert_eq!(input_schema(&within_a_list)["properties"]["x"]["items"]["maximum"], 100);
}

#[test]
fn a_fields_pattern_and_its_types_both_hold_at_any_depth() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Lookup {
        ByCode {
            #[schemars(regex(pattern = "^X"), length(max = 50))]
            code: Option<Code>,
        },
        All,
    }

    let gateway = echo_field!(BTreeMap<String, Lookup>);
    let sent = |code| json!({ "x": { "a": { "kind": "ByCode", "code": code } } });
    assert_eq!(echoed(&gateway, sent("XY")), sent("XY"));
    assert_eq!(mistakes(&gateway, sent("AB")), ["`x.a.code` must match the pattern `^X`"]);
    assert_eq!(mistakes(&gateway, sent("XYZXYZ")), ["`x.a.code` must have at most 5 characters"]);
    assert_eq!(mistakes(&gateway, sent("Xy")), ["`x.a.code` must match the pattern `^[A-Z]+$`"]);

    let gateway = echo_field!(
        #[schemars(regex(pattern = "^X"))]
        Code
    );
    assert_eq!(
        input_schema(&gateway)["properties"]["x"],
        json!({ "type": "string", "pattern": "^X", "maxLength": 5, "description": "The value must also fit the pattern `^[A-Z]+$`." })
    );
}

#[test]
fn a_flattened_option_of_a_struct_stops_start_up() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Nearby {
        word: String,
        #[serde(flatten)]
        near: Option<Point>,
    }

    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Search {
        Nearby(Nearby),
    }

    let cause = "has `lat` in a flattened `Option` of a struct";
    assert_stops_start_up(|| echo!(Nearby), &[cause, "a field of its own"]);
    assert_stops_start_up(|| echo_field!(Vec<Nearby>), &["field `x[]`", cause]);
    assert_stops_start_up(|| echo_field!(Search), &[cause]);
}

#[test]
fn a_field_that_is_skipped_when_empty_is_not_taken_for_a_flattened_option() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Labels {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[schemars(!skip_serializing_if)]
        labels: Vec<String>,
    }

    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Search {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tags: Vec<String>,
        #[serde(flatten)]
        labels: Labels,
        #[serde(flatten)]
        page: Page,
    }

    let read = echoed(&echo!(Search), json!({ "tags": ["a"], "labels": ["b"] }));
    assert_eq!(read, json!({ "tags": ["a"], "labels": ["b"], "limit": null, "offset": 0 }));
}

#[test]
fn two_fields_of_one_name_stop_start_up() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct WithStruct {
        limit: Option<u32>,
        #[serde(flatten)]
        page: Page,
    }

    #[derive(Deserialize, Serialize, JsonSchema)]
    struct WithEnum {
        label: Option<String>,
        #[serde(flatten)]
        shape: Internal,
    }

    assert_stops_start_up(|| echo!(WithStruct), &["two fields named `limit`"]);
    assert_stops_start_up(|| echo_field!(WithEnum), &["field `x` has two fields named `label`"]);
}

#[test]
#[expect(unreachable_patterns, reason = "serde's own code has one for the alias")]
fn an_alias_that_is_another_fields_name_stops_start_up() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Sizes {
        #[serde(alias = "offset")]
        #[schemars(range(max = 10))]
        limit: Option<u32>,
        offset: Option<u32>,
    }

    #[derive(Deserialize, Serialize, JsonSchema)]
    struct BesideFlattened {
        #[serde(alias = "offset")]
        skip: Option<u32>,
        #[serde(flatten)]
        page: Page,
    }

    assert_stops_start_up(
        || echo_field!(Option<Sizes>),
        &["`limit` and `offset`", "remove the alias"],
    );
    assert_stops_start_up(|| echo!(BesideFlattened), &["`offset` and `skip`"]);
}

#[test]
fn an_extended_rule_on_an_earlier_untagged_variant_stops_start_up() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Name {
        #[schemars(extend("not" = { "const": "all" }))]
        One(String),
        Any(String),
    }

    assert_stops_start_up(|| echo_field!(Name), &["untagged enum"]);
}
