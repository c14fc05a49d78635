//! Reads a schema's keywords.

use serde_json::{Map, Value};

pub(in crate::tool) type Object = Map<String, Value>;

pub(super) const COMBINATORS: [&str; 3] = ["allOf", "oneOf", "anyOf"];

/// Returns the JSON types that a schema names, whether as one string or as a list.
pub(in crate::tool) fn types(schema: &Object) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::Array(types)) => types.iter().filter_map(Value::as_str).collect(),
        single => single.and_then(Value::as_str).into_iter().collect(),
    }
}

/// Returns the items of a keyword whose value is a list, or an empty slice if the keyword is absent.
pub(in crate::tool) fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Returns the members of a keyword whose value is an object, or nothing if the keyword is absent.
pub(in crate::tool) fn members<'a>(
    schema: &'a Object,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema.get(keyword).and_then(Value::as_object).into_iter().flatten()
}
