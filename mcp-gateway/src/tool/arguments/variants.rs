//! Distinguishes an enum's variants by type, tag and required fields, and describes them for messages.

use serde_json::Value;

use super::mistakes;
use super::shape::{Kind, NodeId, Shape};
use crate::tool::schema::{list, types};
use crate::util::json::long_integers;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    TypeAndTag,
    RequiredFields,
}

impl Shape {
    /// Returns the variants that match a value's type, tag and fields.
    pub(super) fn candidates(&self, variants: &[NodeId], value: &Value) -> Vec<NodeId> {
        let mut candidates = variants.to_vec();
        for likeness in [Likeness::TypeAndTag, Likeness::RequiredFields] {
            if candidates.len() > 1 {
                candidates.retain(|variant| self.resembles(*variant, value, likeness));
            }
        }
        candidates
    }

    fn resembles(&self, node: NodeId, value: &Value, likeness: Likeness) -> bool {
        let node = &self.nodes[node];
        match (&node.kind, value) {
            (Kind::Union(variants), _) => {
                variants.iter().any(|variant| self.resembles(*variant, value, likeness))
            }
            (Kind::Object { fields, .. }, Value::Object(members)) => {
                let mut required = fields.iter().filter(|(_, field)| field.is_required);
                required.all(|(name, field)| match (members.get(name), self.tag(field.node)) {
                    (Some(member), Some(tag)) => member == tag,
                    (member, _) => member.is_some() || likeness == Likeness::TypeAndTag,
                })
            }
            _ => {
                let types = types(&node.rules);
                let sent = mistakes::json_type(value);
                let may_be_integer =
                    value.is_number() || value.as_str().and_then(long_integers::parse).is_some();
                types.is_empty()
                    || types.contains(&sent)
                    || (may_be_integer && types.contains(&"integer"))
            }
        }
    }

    /// Returns the value that a node allows, if it allows exactly one.
    fn tag(&self, node: NodeId) -> Option<&Value> {
        let rules = &self.nodes[node].rules;
        match list(rules, "enum") {
            [only] => Some(only),
            _ => rules.get("const"),
        }
    }

    /// Describes a variant briefly, such as `{"kind": "circle", "radius": ..}`.
    fn sketch(&self, node: NodeId) -> String {
        let rules = &self.nodes[node].rules;
        match &self.nodes[node].kind {
            Kind::Union(variants) => self.sketches(variants),
            Kind::Object { fields, .. } if !fields.is_empty() => {
                let required =
                    fields.iter().filter(|(_, field)| field.is_required).map(|(name, field)| {
                        format!(
                            "\"{name}\": {}",
                            self.tag(field.node).map_or("..".into(), Value::to_string)
                        )
                    });
                format!("{{{}}}", required.collect::<Vec<_>>().join(", "))
            }
            _ if rules.contains_key("enum") => mistakes::values(list(rules, "enum")),
            _ => {
                self.tag(node).map_or_else(|| mistakes::type_names(types(rules)), Value::to_string)
            }
        }
    }

    pub(super) fn sketches(&self, variants: &[NodeId]) -> String {
        variants.iter().map(|variant| self.sketch(*variant)).collect::<Vec<_>>().join("; ")
    }
}
