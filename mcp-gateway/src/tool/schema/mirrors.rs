//! Arguments marked `x-mcp-header`, which a client repeats in a header for proxies to route on.

use anyhow::{Result, bail, ensure};
use http::HeaderName;
use serde_json::Value;

use super::keywords::Object;
use super::walk::place;
use crate::util::json::long_integers::MAX_SAFE;

const MARK: &str = "x-mcp-header";
/// The keywords whose values are data, in which `x-mcp-header` has no special meaning.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];
/// The keywords whose values map names chosen by the author to schemas.
const SCHEMA_MAP_KEYWORDS: [&str; 5] =
    ["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];

/// An argument, and the header that repeats it.
#[derive(Debug)]
pub(crate) struct Mirror {
    pub(crate) header: HeaderName,
    pub(crate) path: Vec<String>,
}

/// Finds the arguments marked `x-mcp-header`. Fails if a mark breaks MCP's rules, since clients
/// would hide the tool.
pub(in crate::tool) fn find(schema: &Value) -> Result<Vec<Mirror>> {
    let mut mirrors = Vec::new();
    visit(schema, &[], true, &mut mirrors)?;
    Ok(mirrors)
}

/// Narrows the bounds of a marked integer to the range that a header allows.
pub(super) fn narrow(schema: &mut Object) {
    if !schema.contains_key(MARK) {
        return;
    }
    for (keyword, limit) in [("minimum", -MAX_SAFE), ("maximum", MAX_SAFE)] {
        let bound = schema.get(keyword).and_then(Value::as_i64);
        if bound.is_none_or(|bound| !(-MAX_SAFE..=MAX_SAFE).contains(&bound)) {
            schema.insert(keyword.into(), limit.into());
        }
    }
}

/// Collects the marks in `schema`. `is_direct` is true if only `properties` lead to it from the root.
fn visit(schema: &Value, path: &[String], is_direct: bool, found: &mut Vec<Mirror>) -> Result<()> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => {
            return schemas.iter().try_for_each(|schema| visit(schema, path, false, found));
        }
        _ => return Ok(()),
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            (MARK, name) => {
                ensure!(
                    is_direct,
                    "{} has `{MARK}` within a list, a map, an enum or a `$ref`, where clients do \
                     not look; mark a plain field of a struct",
                    place(&path.join("."))
                );
                let mirror = marked(name, keywords, path, found)?;
                found.push(mirror);
            }
            (keyword, Value::Object(named)) if SCHEMA_MAP_KEYWORDS.contains(&keyword) => {
                for (name, schema) in named {
                    let path = [path, std::slice::from_ref(name)].concat();
                    visit(schema, &path, is_direct && keyword == "properties", found)?;
                }
            }
            (keyword, value) if !DATA_KEYWORDS.contains(&keyword) => {
                visit(value, path, false, found)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn marked(name: &Value, schema: &Object, path: &[String], earlier: &[Mirror]) -> Result<Mirror> {
    let place = place(&path.join("."));
    let token = name.as_str().filter(|name| !name.is_empty());
    let Some(Ok(header)) = token.map(|token| HeaderName::try_from(format!("mcp-param-{token}")))
    else {
        bail!("{place} has `{MARK}` = {name}; name the header with letters, digits and `-`");
    };
    ensure!(
        matches!(
            schema.get("type").and_then(Value::as_str),
            Some("string" | "integer" | "boolean")
        ),
        "{place} has `{MARK}`, which needs the one type `string`, `integer` or `boolean`; \
         change its type, or remove the mark"
    );
    ensure!(
        earlier.iter().all(|mirror| mirror.header != header),
        "{place} has `{MARK}` = {name}, as another field does (case does not count); rename one"
    );
    Ok(Mirror { header, path: path.into() })
}
