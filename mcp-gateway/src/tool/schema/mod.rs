//! Schemas that every client accepts, made from what schemars writes.

mod input;
pub(super) mod mirrors;
mod numbers;
mod output;
mod unions;

use anyhow::ensure;
use jsonschema::{PatternOptions, Validator};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::definition::SchemaFn;

pub(super) type Object = Map<String, Value>;

const NOT_A_STRUCT: &str = "its arguments are not a struct with named fields; \
                            put what the model sends in the fields of one";

/// A type's root schema, with whatever definitions it refers to.
pub(super) fn of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.root_schema_for::<T>()
}

pub(super) fn portable_input(schema: SchemaFn) -> anyhow::Result<Value> {
    input::root(inlined(schema, SchemaSettings::draft2020_12().for_deserialize()))
}

pub(super) fn raw_input(schema: SchemaFn) -> anyhow::Result<Value> {
    let schema = schema(&mut SchemaSettings::draft2020_12().for_deserialize().into_generator());
    ensure!(
        schema.get("type").is_some_and(|ty| ty == "object"),
        "MCP wants `\"type\": \"object\"` at the root, even under `raw_schema`; take a struct, or \
         for a tagged enum add `#[schemars(extend(\"type\" = \"object\"))]`"
    );
    let mut schema = schema.to_value();
    // Before 2026-07-28 a property's schema must be an object, and one client drops every tool
    // over a boolean. These mean the same.
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Map::values_mut) {
        if let Value::Bool(admits_all) = *property {
            *property = if admits_all { json!({}) } else { json!({ "not": {} }) };
        }
    }
    Ok(schema)
}

pub(super) fn output(schema: SchemaFn) -> Value {
    output::root(&inlined(schema, SchemaSettings::draft2020_12().for_serialize()))
}

pub(super) fn compile(schema: &Value) -> Result<Validator, jsonschema::ValidationError<'static>> {
    jsonschema::draft202012::options()
        .offline()
        .with_pattern_options(PatternOptions::regex())
        .should_validate_formats(true)
        // What schemars calls `IpAddr`'s format; the standard has only one for each version.
        .with_format("ip", |text: &str| text.parse::<std::net::IpAddr>().is_ok())
        .build(schema)
}

/// With every type written in place, a `$ref` is left only where a type holds itself.
fn inlined(schema: SchemaFn, mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    schema(&mut settings.into_generator()).to_value()
}

/// The JSON types that a schema names, whether as one string or a list.
pub(super) fn types(schema: &Object) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::Array(types)) => types.iter().filter_map(Value::as_str).collect(),
        single => single.and_then(Value::as_str).into_iter().collect(),
    }
}

/// The items of a keyword that holds a list; none where it is absent.
pub(super) fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The members of a keyword that holds an object; none where it is absent.
pub(super) fn members<'a>(
    schema: &'a Object,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema.get(keyword).and_then(Value::as_object).into_iter().flatten()
}
