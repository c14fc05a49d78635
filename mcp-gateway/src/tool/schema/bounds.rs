//! Enforces bounds that would otherwise be lost: a type's bounds when its field has bounds too, and
//! the bounds on a default value.

use std::cmp::Ordering;

use anyhow::{Result, bail};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Value, json};

use super::keywords::{Object, types};
use super::validator::compile;
use super::walk::{self, Subschema, place};

/// A temporary keyword that stores a second `pattern`, `format` or `multipleOf` until the schema is finished.
const SECOND_RULES: &str = "x-mcp-gateway-also";
const LOWER_BOUNDS: [&str; 5] =
    ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] =
    ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];

/// Restores a type's own bounds from `referenced`, and fails if a default breaks its bounds. When
/// schemars inlines a type, it overwrites the type's bounds with the field's.
pub(super) fn restore_and_check(inlined: &mut Value, referenced: &Value) -> Result<()> {
    walk::visit_paired(inlined, referenced, |Subschema { own, counterparts, path }| {
        for (keyword, value) in counterparts.iter().copied().flatten() {
            tighten(own, keyword, value);
        }
        if let Some((default, rule)) = broken_by_default(own) {
            bail!(
                "{} has the default {default}, which breaks its `{rule}`, so the tool would get a value \
                 outside its bounds; make the field an `Option`, or give it a default within its bounds \
                 with `#[serde(default = \"..\")]`",
                place(&walk::field_name(path))
            );
        }
        Ok(())
    })
}

/// If the schema already has `keyword`, tightens it so that the bound `other` is enforced too.
pub(super) fn tighten(schema: &mut Object, keyword: &str, other: &Value) {
    let is_string = types(schema).contains(&"string");
    let Some(own) = schema.get_mut(keyword).filter(|own| *own != other) else { return };
    let is_tighter = match compare(other, own) {
        Some(Ordering::Greater) => LOWER_BOUNDS.contains(&keyword),
        Some(Ordering::Less) => UPPER_BOUNDS.contains(&keyword),
        _ => false,
    };
    if is_tighter {
        own.clone_from(other);
    } else if matches!(keyword, "pattern" | "multipleOf") || (keyword == "format" && is_string) {
        let also = schema.entry(SECOND_RULES).or_insert_with(|| json!([]));
        also.as_array_mut().into_iter().for_each(|also| also.push(json!({ keyword: other })));
    }
}

fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    let one = one.as_number()?;
    let other = other.as_number()?;
    match one.as_i128().zip(other.as_i128()) {
        Some((one, other)) => Some(one.cmp(&other)),
        None => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

/// If the schema's default breaks a bound, returns the default and that bound's keyword.
fn broken_by_default(schema: &Object) -> Option<(&Value, String)> {
    let default =
        schema.get("default").filter(|default| !default.is_null() && !default.is_boolean())?;
    Some((default, broken_by(schema, default)?))
}

/// Returns the keyword of a bound that `value` breaks, if there is one.
pub(super) fn broken_by(schema: &Object, value: &Value) -> Option<String> {
    let validator = compile(&with_all_rules(schema.clone().into())).ok()?;
    validator.iter_errors(value).find_map(|error| broken_bound(&error))
}

/// Returns the keyword of the bound that an error is about. Shape errors are ignored, since they
/// show only that the default's type serialises differently from how it deserialises.
fn broken_bound(error: &ValidationError<'_>) -> Option<String> {
    match error.kind() {
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            let of_variant = |errors: &Vec<_>| {
                errors.iter().map(broken_bound).collect::<Option<Vec<_>>>()?.pop()
            };
            context.iter().find_map(of_variant)
        }
        kind => {
            let shape = ["type", "required", "enum", "const", "additionalProperties", "oneOf"];
            (!shape.contains(&kind.keyword())).then(|| kind.keyword().into())
        }
    }
}

/// Returns the schema to enforce, with each second rule moved into an `allOf`.
pub(super) fn with_all_rules(mut schema: Value) -> Value {
    replace_second_rules(&mut schema, &|schema, rules| {
        schema.insert("allOf".into(), rules.into());
    });
    schema
}

/// Returns the schema to publish. Some clients reject `allOf`, so each second rule goes in the description.
pub(super) fn with_rules_described(mut schema: Value) -> Value {
    replace_second_rules(&mut schema, &|schema, rules| {
        let sentences =
            rules.iter().filter_map(Value::as_object).flatten().map(|(keyword, rule)| {
                let rule = rule.as_str().map_or_else(|| rule.to_string(), String::from);
                format!("The value must also fit the {keyword} `{rule}`.")
            });
        let own = schema.get("description").and_then(Value::as_str).map(String::from);
        let description: Vec<_> = own.into_iter().chain(sentences).collect();
        schema.insert("description".into(), description.join("\n\n").into());
    });
    schema
}

fn replace_second_rules(schema: &mut Value, replace: &dyn Fn(&mut Object, Vec<Value>)) {
    match schema {
        Value::Object(keywords) => {
            if let Some(Value::Array(rules)) = keywords.remove(SECOND_RULES) {
                replace(keywords, rules);
            }
            keywords.values_mut().for_each(|within| replace_second_rules(within, replace));
        }
        Value::Array(schemas) => {
            for within in schemas {
                replace_second_rules(within, replace);
            }
        }
        _ => {}
    }
}
