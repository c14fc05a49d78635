//! Refuses structs in which serde would lose a valid value, or assign it to the wrong field.
//!
//! The deserialisation schema hides these problems. They show in the serialisation schema, where
//! every field is required, and in how the type's `Deserialize` responds to each field name.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::bounds;
use super::keywords::{COMBINATORS, Object, list, members, types};
use super::walk::{self, Subschema, place};
use crate::util::json::{Reflection, Step};

pub(super) fn check(
    inlined: &mut Value,
    for_writing: &Value,
    reflection: Reflection,
) -> Result<()> {
    walk::visit_paired(inlined, for_writing, |Subschema { own, counterparts, path }| {
        let object = || place(&walk::field_name(path));
        let written = counterparts.last().copied();
        if let Some(name) = written.and_then(required_twice).or_else(|| shared_with_an_enum(own)) {
            bail!(
                "{} has two fields named `{name}`, through `#[serde(flatten)]`, and only one would get \
                 the value; rename one",
                object()
            );
        }
        if let Some((one, other)) = read_as_one_field(own, path, reflection) {
            bail!(
                "{} has the fields `{one}` and `{other}`, and a serde alias of one is the other's name, \
                 so a value would fill the wrong field; remove the alias",
                object()
            );
        }
        let is_flattened = |name: &&str| {
            !reflection.is_direct_field(&[path, &[Step::Key((*name).into())]].concat())
        };
        if let Some(name) =
            written.and_then(|written| never_required(own, written).find(is_flattened))
        {
            bail!(
                "{} has `{name}` in a flattened `Option` of a struct, which serde reads as `None` unless \
                 all its required fields are sent; make the struct a field of its own, without \
                 `#[serde(flatten)]`. If `{name}` only has `skip_serializing_if`, add \
                 `#[schemars(!skip_serializing_if)]` to it",
                object()
            );
        }
        Ok(())
    })
}

fn required_twice(schema: &Object) -> Option<&str> {
    let mut seen = BTreeSet::new();
    list(schema, "required").iter().filter_map(Value::as_str).find(|name| !seen.insert(*name))
}

/// Finds a field name that a flattened enum's variant shares with the struct or another flattened enum.
fn shared_with_an_enum(schema: &Object) -> Option<&str> {
    let mut seen: BTreeSet<_> =
        members(schema, "properties").map(|(name, _)| name.as_str()).collect();
    let choices = [list(schema, "oneOf"), list(schema, "anyOf")];
    let mut enums = choices.into_iter().chain(list(schema, "allOf").chunks(1));
    enums.find_map(|variants| field_names(variants).into_iter().find(|name| !seen.insert(name)))
}

fn field_names(variants: &[Value]) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for variant in variants.iter().filter_map(Value::as_object) {
        names.extend(members(variant, "properties").map(|(name, _)| name.as_str()));
        names.extend(COMBINATORS.iter().flat_map(|keyword| field_names(list(variant, keyword))));
    }
    names
}

fn read_as_one_field<'a>(
    schema: &'a Object,
    path: &[Step],
    reflection: Reflection,
) -> Option<(&'a str, &'a str)> {
    let mut names_by_field = HashMap::new();
    members(schema, "properties").find_map(|(name, _)| {
        let earlier = names_by_field.insert(reflection.field_id(path, name)?, name.as_str())?;
        Some((earlier, name.as_str()))
    })
}

/// Refuses a bounded field whose default schemars cannot serialise, if zero or an empty value would
/// break its bounds.
pub(super) fn check_unwritten_defaults(inlined: &mut Value) -> Result<()> {
    walk::visit_paired(inlined, &Value::Null, |Subschema { own, path, .. }| {
        for (name, field) in optional_without_fallback(own) {
            let empty = match types(field)[..] {
                ["integer" | "number"] => json!(0),
                ["string"] => json!(""),
                ["array"] => json!([]),
                _ => continue,
            };
            if let Some(rule) = bounds::broken_by(field, &empty) {
                bail!(
                    "{} has a default that cannot be checked against its `{rule}`; make the field an \
                     `Option`, or derive `Serialize` for its type and remove any `skip_serializing_if`",
                    place(&walk::field_name(&[path, &[Step::Key(name.into())]].concat()))
                );
            }
        }
        Ok(())
    })
}

/// Returns the fields that are optional in both schemas, yet are not an `Option` and have no
/// default. Schemars describes the required fields of a flattened `Option` in this way.
fn never_required<'a>(read: &'a Object, written: &'a Object) -> impl Iterator<Item = &'a str> {
    optional_without_fallback(read).map(|(name, _)| name).filter(|name| is_optional(written, name))
}

/// Returns the fields that a call may omit, although they are not an `Option` and show no default.
fn optional_without_fallback(schema: &Object) -> impl Iterator<Item = (&str, &Object)> {
    let fields = || members(schema, "properties");
    // A map keyed by an enum also has such properties, but they all have the same schema.
    let is_map = schema.contains_key("additionalProperties")
        && fields().zip(fields().skip(1)).all(|((_, one), (_, next))| one == next);
    let has_fallback = |field: &Object| {
        field.contains_key("default")
            || types(field).contains(&"null")
            || list(field, "anyOf").iter().any(|variant| variant["type"] == "null")
    };
    fields()
        .filter_map(|(name, field)| Some((name.as_str(), field.as_object()?)))
        .filter(move |(name, field)| !is_map && !has_fallback(field) && is_optional(schema, name))
}

fn is_optional(schema: &Object, name: &str) -> bool {
    members(schema, "properties").any(|(field, _)| field == name)
        && !list(schema, "required").iter().any(|required| required == name)
}
