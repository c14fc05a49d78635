//! Reads a schema's keywords.

use serde_json::{Map, Value};

pub(in crate::tool) type Object = Map<String, Value>;

pub(super) const COMBINATORS: [&str; 3] = ["allOf", "oneOf", "anyOf"];

/// The JSON types that a schema names, whether as one string or a list.
pub(in crate::tool) fn types(schema: &Object) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::Array(types)) => types.iter().filter_map(Value::as_str).collect(),
        single => single.and_then(Value::as_str).into_iter().collect(),
    }
}

/// The items of a keyword that holds a list; none where it is absent.
pub(in crate::tool) fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The members of a keyword that holds an object; none where it is absent.
pub(in crate::tool) fn members<'a>(
    schema: &'a Object,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema.get(keyword).and_then(Value::as_object).into_iter().flatten()
}
