//! Traverses an inlined schema together with a second schema of the same type, generated with other settings.

use anyhow::Result;
use fluent_uri::pct_enc::EStr;
use fluent_uri::pct_enc::encoder::Fragment;
use serde_json::Value;

use super::keywords::{COMBINATORS, Object, list};
use crate::util::json::{self, Step};

/// One subschema of the inlined schema.
pub(super) struct Subschema<'a> {
    pub(super) own: &'a mut Object,
    /// The second schema at this location, followed by each schema that its `$ref` or `Option` leads to.
    pub(super) counterparts: &'a [&'a Object],
    /// The path of the value that the subschema describes. A list item is index 0, and a map key is `*`.
    pub(super) path: &'a [Step],
}

/// Visits every subschema, children before their parent.
pub(super) fn visit_paired(
    inlined: &mut Value,
    other: &Value,
    visit: impl FnMut(Subschema<'_>) -> Result<()>,
) -> Result<()> {
    let mut walk = Walk { root: other, path: Vec::new(), visit };
    walk.subschema(inlined, &walk.layers(Some(other)))
}

/// Formats a path for a message to the author, as in `filter.tags[]`.
pub(super) fn field_name(path: &[Step]) -> String {
    json::dotted(path).replace("[0]", "[]")
}

struct Walk<'a, F> {
    root: &'a Value,
    path: Vec<Step>,
    visit: F,
}

impl<'a, F: FnMut(Subschema<'_>) -> Result<()>> Walk<'a, F> {
    fn subschema(&mut self, schema: &mut Value, counterparts: &[&'a Object]) -> Result<()> {
        let Value::Object(own) = schema else { return Ok(()) };
        if some_variant(own).is_some() {
            self.subschema(&mut own["anyOf"][0], counterparts)?;
        } else {
            for (keyword, within) in own.iter_mut() {
                let is_plain = |layer: &&&Object| some_variant(layer).is_none();
                let others =
                    counterparts.iter().filter(is_plain).filter_map(|layer| layer.get(keyword));
                self.keyword(keyword, within, &others.collect::<Vec<_>>())?;
            }
        }
        (self.visit)(Subschema { own, counterparts, path: &self.path })
    }

    fn keyword(&mut self, keyword: &str, within: &mut Value, others: &[&'a Value]) -> Result<()> {
        let any_key = || Step::Key("*".into());
        match (keyword, within) {
            ("items", item) => self.descend(Some(Step::Index(0)), item, others.first().copied()),
            ("additionalProperties", entry) => {
                self.descend(Some(any_key()), entry, others.first().copied())
            }
            ("properties" | "patternProperties", Value::Object(members)) => {
                members.iter_mut().try_for_each(|(name, member)| {
                    let step =
                        if keyword == "properties" { Step::Key(name.clone()) } else { any_key() };
                    self.descend(
                        Some(step),
                        member,
                        others.iter().find_map(|other| other.get(name)),
                    )
                })
            }
            (_, Value::Array(parts))
                if keyword == "prefixItems" || COMBINATORS.contains(&keyword) =>
            {
                let count = parts.len();
                let others = others.iter().filter_map(|other| other.as_array());
                let other = others.into_iter().find(|other| other.len() == count);
                parts.iter_mut().enumerate().try_for_each(|(index, part)| {
                    let step = (keyword == "prefixItems").then_some(Step::Index(index));
                    self.descend(step, part, other.map(|other| &other[index]))
                })
            }
            _ => Ok(()),
        }
    }

    fn descend(
        &mut self,
        step: Option<Step>,
        own: &mut Value,
        other: Option<&'a Value>,
    ) -> Result<()> {
        let depth = self.path.len();
        self.path.extend(step);
        self.subschema(own, &self.layers(other))?;
        self.path.truncate(depth);
        Ok(())
    }

    fn layers(&self, mut next: Option<&'a Value>) -> Vec<&'a Object> {
        let mut layers: Vec<&Object> = Vec::new();
        // A newtype can contain an `Option` of itself, so the references can form a cycle.
        while let Some(layer) = next.and_then(Value::as_object)
            && !layers.iter().any(|seen| std::ptr::eq(*seen, layer))
        {
            layers.push(layer);
            next = some_variant(layer).or_else(|| {
                let pointer = layer.get("$ref")?.as_str()?.strip_prefix('#')?;
                self.root.pointer(&EStr::<Fragment>::new(pointer)?.decode().to_string_lossy())
            });
        }
        layers
    }
}

/// Returns the schema of `T`, if `schema` describes an `Option<T>` as a choice between `T` and null.
fn some_variant(schema: &Object) -> Option<&Value> {
    match list(schema, "anyOf") {
        [some, none] if none["type"] == "null" => Some(some),
        _ => None,
    }
}

/// Names a field in a message to the author. An empty path means the argument type itself.
pub(super) fn place(path: &str) -> String {
    if path.is_empty() { "the argument type".into() } else { format!("field `{path}`") }
}
