//! Schemas that every client accepts, made from what schemars writes.

mod bounds;
mod fields;
mod input;
pub(super) mod mirrors;
mod numbers;
mod output;
mod unions;
mod walk;

use anyhow::ensure;
use jsonschema::{PatternOptions, Validator};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::definition::SchemaFn;
use crate::util::json::Reflection;

pub(super) type Object = Map<String, Value>;

const COMBINATORS: [&str; 3] = ["allOf", "oneOf", "anyOf"];
const NOT_A_STRUCT: &str = "its arguments are not a struct with named fields; \
                            put what the model sends in the fields of one";

/// What can be learnt of a tool's argument type.
#[derive(Debug, Clone, Copy)]
pub struct ArgumentType {
    pub(super) schema: SchemaFn,
    pub(super) reflection: Reflection,
}

pub(super) struct InputSchema {
    pub(super) published: Value,
    /// The published schema, with the rules that it can only describe.
    pub(super) enforced: Value,
    /// For a raw schema, the same type inlined, which has the bounds that are dropped beside a `$ref`.
    pub(super) also_enforced: Option<Value>,
}

/// A type's root schema, with whatever definitions it refers to.
pub(super) fn of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.root_schema_for::<T>()
}

pub(super) fn portable_input(ty: ArgumentType) -> anyhow::Result<InputSchema> {
    let mut schema = inlined_with_all_bounds(ty.schema, &referenced(ty.schema))?;
    let for_writing = inlined(ty.schema, SchemaSettings::draft2020_12().for_serialize());
    let fields_checked = fields::check(&mut schema, &for_writing, ty.reflection)
        .and_then(|()| fields::check_unwritten_defaults(&mut schema));
    // A type that cannot be served at all is reported first.
    let portable = input::root(schema)?;
    fields_checked?;

    Ok(InputSchema {
        published: bounds::with_rules_described(portable.clone()),
        enforced: bounds::with_all_rules(portable),
        also_enforced: None,
    })
}

pub(super) fn raw_input(ty: ArgumentType) -> anyhow::Result<InputSchema> {
    let mut schema = referenced(ty.schema);
    ensure!(
        schema.get("type").is_some_and(|ty| ty == "object"),
        "MCP wants `\"type\": \"object\"` at the root, even under `raw_schema`; take a struct, or \
         for a tagged enum add `#[schemars(extend(\"type\" = \"object\"))]`"
    );
    let mut inlined = inlined_with_all_bounds(ty.schema, &schema)?;
    fields::check_unwritten_defaults(&mut inlined)?;
    let also_enforced = schema.get("$defs").map(|_| inlined);

    // Before 2026-07-28 a property's schema must be an object, and one client drops every tool
    // over a boolean. These mean the same.
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Map::values_mut) {
        if let Value::Bool(admits_all) = *property {
            *property = if admits_all { json!({}) } else { json!({ "not": {} }) };
        }
    }
    Ok(InputSchema { published: schema.clone(), enforced: schema, also_enforced })
}

/// An argument type's schema as schemars writes it by default, with a `$ref` for each named type.
fn referenced(schema: SchemaFn) -> Value {
    schema(&mut SchemaSettings::draft2020_12().for_deserialize().into_generator()).to_value()
}

fn inlined_with_all_bounds(schema: SchemaFn, referenced: &Value) -> anyhow::Result<Value> {
    let mut schema = inlined(schema, SchemaSettings::draft2020_12().for_deserialize());
    bounds::restore_and_check(&mut schema, referenced)?;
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
