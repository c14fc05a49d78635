use serde_json::json;

use crate::{echo, echo_field, input_schema};

#[test]
fn a_mark_is_published_and_narrows_an_integer_to_what_a_header_holds() {
    let gateway = echo_field!(#[schemars(extend("x-mcp-header" = "Shard"))] Option<u64>);
    assert_eq!(
        input_schema(&gateway)["properties"]["x"],
        json!({ "type": "integer", "minimum": 0, "maximum": (1_u64 << 53) - 1, "x-mcp-header": "Shard" })
    );
}

#[test]
#[should_panic(expected = "field `x` has `x-mcp-header`, which needs the one type")]
fn a_marked_float_stops_start_up() {
    let _ = echo_field!(
        #[schemars(extend("x-mcp-header" = "Weight"))]
        f64
    );
}

#[test]
#[should_panic(expected = "name the header with letters")]
fn a_mark_that_is_no_header_name_stops_start_up() {
    let _ = echo_field!(
        #[schemars(extend("x-mcp-header" = "My Region"))]
        String
    );
}

#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Located {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

#[test]
#[should_panic(expected = "within a list, a map, an enum or a `$ref`")]
fn a_mark_within_a_list_stops_start_up() {
    let _ = echo_field!(Vec<Located>);
}

#[test]
#[should_panic(expected = "as another field does")]
fn two_marks_of_one_name_stop_start_up() {
    #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
    struct Trip {
        from: Located,
        #[schemars(extend("x-mcp-header" = "REGION"))]
        to: String,
    }
    let _ = echo!(Trip);
}
