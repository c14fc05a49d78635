use std::collections::BTreeMap;

use mcp_gateway::testing::TestGateway;
use mcp_gateway::{Reply, Resource, ToolError, tool, tools};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::types::{Internal, Page, Status, Tree};

/// The output schema of a tool that returns this value, and its structured result.
macro_rules! returning {
    ($ty:ty = $value:expr) => {{
        /// Give a value.
        #[tool(read_only)]
        fn give() -> Result<$ty, ToolError> {
            Ok($value)
        }
        fitting(&TestGateway::new(tools![give], ()))
    }};
}

#[track_caller]
fn fitting(gateway: &TestGateway) -> (Value, Value) {
    let (schema, result) = (gateway.tools()[0]["outputSchema"].take(), gateway.call("give", "{}"));
    assert!(!result.is_error(), "{}", result.text());
    if !schema.is_null() {
        assert!(schema["type"] == "object" && schema["properties"].is_object(), "{schema}");
        jsonschema::validate(&schema, result.structured()).unwrap();
    }
    (schema, result.structured().clone())
}

#[test]
fn a_root_that_is_not_an_object_is_wrapped() {
    let (schema, result) = returning!(Vec<u32> = vec![1]);
    let list = json!({ "type": "array", "items": { "type": "integer" } });
    assert_eq!(
        schema,
        json!({ "type": "object", "properties": { "result": list }, "required": ["result"] })
    );
    assert_eq!(result, json!({ "result": [1] }));

    assert_eq!(returning!(i32 = -4).1, json!({ "result": -4 }));
    assert_eq!(returning!(() = ()).1, json!({ "result": null }));
    assert_eq!(returning!(Option<Page> = None).1, json!({ "result": null }));
    assert_eq!(returning!(Status = Status::Open).1, json!({ "result": "open" }));
    assert_eq!(returning!(Value = json!({ "a": 1 })).1, json!({ "result": { "a": 1 } }));
}

#[test]
fn a_root_that_is_always_an_object_is_not_wrapped() {
    assert_eq!(returning!(Internal = Internal::All).1, json!({ "kind": "all" }));
    assert_eq!(returning!(BTreeMap<u8, f32> = [(1, 1.5)].into()).1, json!({ "1": 1.5 }));
    assert_eq!(
        returning!(BTreeMap<String, f32> = [("a".into(), 0.5)].into()).1,
        json!({ "a": 0.5 })
    );
}

#[test]
fn a_string_is_text_alone() {
    assert_eq!(returning!(String = "a".into()), (Value::Null, Value::Null));
    assert_eq!(returning!(&'static str = "a"), (Value::Null, Value::Null));
    assert_eq!(returning!(Reply<String> = Reply::new("a".into())), (Value::Null, Value::Null));
}

#[test]
fn an_output_schema_accepts_whatever_the_type_serialises() {
    #[derive(Default, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Awkward {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        skipped_list: Vec<u8>,
        #[serde(skip_serializing_if = "Option::is_none")]
        skipped_option: Option<u8>,
        absent: Option<Status>,
        #[schemars(range(min = 1))]
        out_of_bounds: u8,
        #[schemars(email, length(min = 3))]
        bad_format: String,
        #[schemars(skip)]
        undescribed: bool,
        tuple: (u8, String),
        #[serde(rename(serialize = "out", deserialize = "in"))]
        renamed: bool,
        #[serde(flatten)]
        flat: Option<Internal>,
    }

    let (schema, result) = returning!(Awkward = Awkward::default());
    assert_eq!((result.get("skipped_list"), &result["absent"]), (None, &Value::Null));
    assert_eq!(schema["properties"]["out_of_bounds"], json!({ "type": "integer" }));
}

#[test]
fn an_output_schema_is_open_where_it_recurses() {
    let (schema, _) = returning!(
        Tree = Tree { weight: Some(200), children: vec![Tree { weight: None, children: vec![] }] }
    );
    assert_eq!(schema["properties"]["children"], json!({ "type": "array", "items": {} }));
    assert!(!schema.to_string().contains('$'));
}

#[test]
fn a_result_that_cannot_be_serialised_is_a_plain_failure() {
    /// Give a map whose keys JSON cannot have.
    #[tool(read_only)]
    fn give() -> Result<BTreeMap<Vec<u8>, u8>, ToolError> {
        Ok([(vec![1], 1)].into())
    }

    assert_eq!(TestGateway::new(tools![give], ()).call("give", "{}").text(), "give failed");
}

#[test]
fn a_long_integer_goes_out_as_a_string_that_the_schema_allows() {
    let (schema, result) = returning!(Vec<Option<i64>> = vec![Some(7), None, Some(i64::MAX)]);
    assert_eq!(result["result"], json!([7, null, "9223372036854775807"]));
    assert_eq!(
        schema["properties"]["result"]["items"]["anyOf"],
        json!([{ "type": "integer" }, { "type": "null" }, { "type": "string", "pattern": "^-?[0-9]+$" }])
    );
    assert_eq!(returning!(u128 = u128::MAX).1["result"], u128::MAX.to_string());
    assert_eq!(returning!(Value = json!([u64::MAX])).1["result"][0], u64::MAX.to_string());
    assert_eq!(returning!(f64 = 1e18).1["result"], 1e18);
}

#[test]
fn a_result_that_breaks_its_own_schema_fails_in_the_test_kit() {
    #[derive(Serialize, JsonSchema)]
    struct Mislabelled {
        #[schemars(with = "String")]
        total: u8,
    }

    /// Give a number where the schema has text.
    #[tool(read_only)]
    fn give() -> Result<Mislabelled, ToolError> {
        Ok(Mislabelled { total: 7 })
    }

    assert_eq!(TestGateway::new(tools![give], ()).call("give", "{}").text(), "give failed");
}

#[test]
fn blocks_count_against_the_cap_and_need_no_text() {
    #[derive(serde::Deserialize, JsonSchema)]
    struct Size {
        bytes: u16,
    }
    /// Give an image.
    #[tool(read_only, max_output = "1KiB")]
    async fn image(size: Size) -> Result<Reply<&'static str>, ToolError> {
        Ok(Reply::new("").image(vec![0; size.bytes.into()], "image/png"))
    }
    let gateway = TestGateway::new(tools![image], ());
    assert_eq!(
        gateway.call("image", r#"{"bytes":3}"#).content(),
        [json!({ "type": "image", "data": "AAAA", "mimeType": "image/png" })]
    );
    // As Base64 the image takes 1,068 bytes.
    gateway.call("image", r#"{"bytes":800}"#);
    assert_eq!(gateway.outcomes(), ["ok", "output_too_large"]);
}

#[test]
fn a_resource_whose_uri_is_none_fails_its_call() {
    /// Link to a path.
    #[tool(read_only)]
    fn link() -> Result<Reply<&'static str>, ToolError> {
        Ok(Reply::new("Here.").resource(Resource::link("reports/May 2026.pdf", "May")))
    }
    assert_eq!(TestGateway::new(tools![link], ()).call("link", "{}").text(), "link failed");
}
