//! Rewrites an `Option` or an enum as one plain schema if it has a single type, or else as a flat `anyOf`.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::bounds;
use super::keywords::{COMBINATORS, Object, list, members, types};
use super::portable::Portable;
use super::walk::place;

/// The keywords that describe the field as a whole, and not any one of its variants.
const ANNOTATIONS: [&str; 5] = ["title", "description", "default", "examples", "deprecated"];

pub(super) fn is_union(schema: &Object) -> bool {
    COMBINATORS.iter().any(|keyword| schema.contains_key(*keyword))
}

/// Rewrites a union in the portable subset, calling `rewrite` on each variant.
pub(super) fn portable(
    mut schema: Object,
    path: &str,
    rewrite: fn(Value, &str) -> Result<Portable>,
) -> Result<Portable> {
    ensure!(
        !has_optional_flattened_enum(&schema),
        "{} has a flattened `Option` of an enum, which serde reads as `None` whenever a variant \
         is sent wrongly; make it a field of its own, without `#[serde(flatten)]`",
        place(path)
    );
    let mut annotations: Object =
        ANNOTATIONS.iter().filter_map(|keyword| schema.remove_entry(*keyword)).collect();

    let mut variants = Vec::new();
    for alternative in alternatives(schema.into()) {
        let variant = rewrite(alternative, path)?;
        if variant.schema.get("type").is_none_or(|ty| ty != "null") {
            variants.push(variant);
        }
    }
    refuse_bypassable_bounds(&variants, path)?;
    let is_bounded = variants.iter().any(|variant| variant.is_bounded);

    let mut variants = with_names_merged(variants.into_iter().map(|variant| variant.schema));
    if variants.len() > 1 {
        annotations.insert("anyOf".into(), variants.into());
        return Ok(Portable { schema: annotations, is_bounded });
    }
    let mut only =
        variants.pop().unwrap_or_else(|| Object::from_iter([("type".into(), "null".into())]));
    if let (Some(Value::String(outer)), Some(Value::String(inner))) =
        (annotations.get_mut("description"), only.get("description"))
    {
        *outer = format!("{outer}\n\n{inner}");
    }
    only.extend(annotations);
    Ok(Portable { schema: only, is_bounded })
}

/// Detects a flattened `Option` of an enum. Schemars describes it as a choice between the enum and
/// `{}`, next to the struct's own fields.
fn has_optional_flattened_enum(schema: &Object) -> bool {
    let mut parts =
        COMBINATORS.iter().flat_map(|keyword| list(schema, keyword)).filter_map(Value::as_object);
    let has_empty_choice = |part: &Object| list(part, "anyOf").contains(&json!({}));
    let is_struct = types(schema).contains(&"object");
    (is_struct && has_empty_choice(schema))
        || parts
            .any(|part| (is_struct && has_empty_choice(part)) || has_optional_flattened_enum(part))
}

/// Expands a schema into alternatives that have no combinators. The fields next to a flattened enum
/// are copied into each of its variants.
fn alternatives(schema: Value) -> Vec<Value> {
    let Value::Object(mut base) = schema else { return vec![schema] };
    let mut choices: Vec<Vec<Value>> = Vec::new();
    for keyword in COMBINATORS {
        let Some(Value::Array(parts)) = base.remove(keyword) else { continue };
        if keyword == "allOf" {
            choices.extend(parts.into_iter().map(alternatives));
        } else {
            choices.push(parts.into_iter().flat_map(alternatives).collect());
        }
    }
    choices.iter().fold(vec![base.into()], |bases, choice| {
        bases.iter().flat_map(|base| choice.iter().map(|part| merged(base, part))).collect()
    })
}

fn merged(base: &Value, part: &Value) -> Value {
    let (Some(base), Some(part)) = (base.as_object(), part.as_object()) else {
        return base.clone();
    };
    let mut merged = base.clone();
    for (keyword, value) in part {
        match (keyword.as_str(), merged.get_mut(keyword), value) {
            ("properties", Some(Value::Object(fields)), Value::Object(more)) => {
                fields.extend(more.clone());
            }
            ("required", Some(Value::Array(names)), Value::Array(more)) => {
                names.retain(|name| !more.contains(name));
                names.extend_from_slice(more);
            }
            // A bound on the field applies to each variant, in addition to the variant's own bound.
            (keyword, Some(_), _) if keyword != "description" && keyword != "type" => {
                bounds::tighten(&mut merged, keyword, value);
            }
            _ => drop(merged.insert(keyword.clone(), value.clone())),
        }
    }
    merged.into()
}

/// Merges the unit variants into one string `enum`, and lists their docs in its description.
fn with_names_merged(variants: impl Iterator<Item = Object>) -> Vec<Object> {
    let (units, mut others): (Vec<_>, Vec<_>) =
        variants.partition(|variant| types(variant) == ["string"] && variant.contains_key("enum"));
    let mut names = Vec::new();
    let mut docs = Vec::new();
    for variant in &units {
        let own = list(variant, "enum");
        match (own, variant.get("description").and_then(Value::as_str)) {
            ([Value::String(name)], Some(doc)) => docs.push(format!("- `{name}`: {doc}")),
            (_, doc) => docs.extend(doc.map(String::from)),
        }
        names.extend_from_slice(own);
    }
    if !names.is_empty() {
        let mut merged =
            Object::from_iter([("type".into(), json!("string")), ("enum".into(), names.into())]);
        merged.extend((!docs.is_empty()).then(|| ("description".into(), docs.join("\n").into())));
        others.insert(0, merged);
    }
    others
}

/// Refuses an untagged enum whose bounds could be bypassed. Serde takes the first variant that it can read
/// and ignores bounds, so a value valid only for a later variant could be read as an earlier one.
fn refuse_bypassable_bounds(variants: &[Portable], path: &str) -> Result<()> {
    for (position, earlier) in variants.iter().enumerate().filter(|(_, variant)| variant.is_bounded)
    {
        ensure!(
            !variants[position + 1..]
                .iter()
                .any(|later| could_read(&earlier.schema, &later.schema)),
            "{} is an untagged enum in which a later variant lets a value bypass an earlier one's \
             bounds; put the bounded variant last, or add `#[serde(tag = \"kind\", content = \"value\")]`",
            place(path)
        );
    }
    Ok(())
}

/// Returns whether serde might read a value that `later` allows as `earlier`. If unsure, returns true.
fn could_read(earlier: &Object, later: &Object) -> bool {
    let field =
        |schema: &Object, name: &str| schema.get("properties")?.get(name)?.as_object().cloned();
    match (&types(earlier)[..], &types(later)[..]) {
        (["object"], ["object"]) => {
            list(earlier, "required").iter().filter_map(Value::as_str).all(|name| {
                match (field(earlier, name), field(later, name)) {
                    (Some(ours), Some(theirs)) => could_read(&ours, &theirs),
                    // A map may contain any key, whereas a struct's undeclared fields are dropped.
                    _ => !later.contains_key("properties"),
                }
            })
        }
        (["string"], ["string"]) => match (list(earlier, "enum"), list(later, "enum")) {
            ([], _) | (_, []) => true,
            (ours, theirs) => ours.iter().any(|name| theirs.contains(name)),
        },
        // Serde can also read a struct from an array, with one item for each field.
        (["object"], ["array"]) => {
            let items = later.get("items").and_then(Value::as_object);
            members(earlier, "properties").any(|(_, field)| {
                field.as_object().zip(items).is_some_and(|(field, items)| could_read(field, items))
            })
        }
        (["integer" | "number"], ["integer" | "number"]) | ([], _) | (_, []) => true,
        (ours, theirs) => ours == theirs,
    }
}
