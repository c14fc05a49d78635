//! Finds the mistakes in refused arguments, and the variant of an enum that a value means.
//!
//! The validator can list errors too, but only all at once. This walk asks it about one value at a
//! time and stops at the limit, so a megabyte of bad items costs no more than a few.

use serde_json::Value;

use super::mistakes::{self, Mistakes};
use super::normalise::is_inexact;
use super::shape::{Kind, NodeId, ROOT, Shape, Undeclared};
use crate::json::Step;
use crate::tool::schema::{list, types};

impl Shape {
    pub(super) fn explain(&self, arguments: &Value) -> Mistakes {
        let mut walk = Walk { shape: self, path: Vec::new(), mistakes: Mistakes::new() };
        walk.visit(ROOT, arguments, false);
        walk.mistakes
    }

    /// The one variant that the value's type, tag and fields point to; or, of several, the first
    /// that it fits, as serde would choose.
    pub(super) fn meant(&self, variants: &[NodeId], value: &Value) -> Option<NodeId> {
        let mut candidates = variants.to_vec();
        for strictness in [Likeness::TypeAndTag, Likeness::RequiredFields] {
            if candidates.len() > 1 {
                candidates.retain(|variant| self.resembles(*variant, value, strictness));
            }
        }
        // A name that is no unit variant's may have been meant for any variant.
        let holds_names =
            |variant: NodeId| variants.len() > 1 && self.nodes[variant].rules.contains_key("enum");
        match candidates[..] {
            [only] if !holds_names(only) => Some(only),
            _ => candidates.into_iter().find(|variant| self.fits(*variant, value)),
        }
    }

    fn fits(&self, node: NodeId, value: &Value) -> bool {
        let mut walk = Walk { shape: self, path: Vec::new(), mistakes: Mistakes::up_to(1) };
        walk.visit(node, value, false);
        walk.mistakes.is_empty()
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
                types.is_empty()
                    || types.contains(&sent)
                    || (sent == "number" && types.contains(&"integer"))
            }
        }
    }

    /// The one value that a node allows, if there is just one.
    fn tag(&self, node: NodeId) -> Option<&Value> {
        let rules = &self.nodes[node].rules;
        match list(rules, "enum") {
            [only] => Some(only),
            _ => rules.get("const"),
        }
    }

    /// A variant in a few words, such as `{"kind": "circle", "radius": ..}`.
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

    fn sketches(&self, variants: &[NodeId]) -> String {
        variants.iter().map(|variant| self.sketch(*variant)).collect::<Vec<_>>().join("; ")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    TypeAndTag,
    RequiredFields,
}

struct Walk<'a> {
    shape: &'a Shape,
    path: Vec<Step>,
    mistakes: Mistakes,
}

impl Walk<'_> {
    /// Passes over what normalising would drop, since a variant is chosen before that is done.
    fn visit(&mut self, id: NodeId, value: &Value, is_optional: bool) {
        let node = &self.shape.nodes[id];
        let found_before = self.mistakes.len();
        if let Some(validator) = node.validator().filter(|validator| !validator.is_valid(value)) {
            self.mistakes.add_errors(validator.iter_errors(value).collect(), &self.path);
        }
        match (&node.kind, value) {
            (Kind::Integer, _) if is_inexact(value) && self.mistakes.len() == found_before => {
                let rule = "is too large to be exact with a fraction or an exponent; write it in digits alone";
                self.mistakes.add(&self.path, rule);
            }
            (Kind::Array { positions, rest }, Value::Array(items)) => {
                let nodes = positions.iter().chain(rest.iter().cycle());
                for (index, (node, item)) in nodes.zip(items).enumerate() {
                    self.descend(|| Step::Index(index), *node, item, false);
                }
            }
            (Kind::Object { fields, rest }, Value::Object(members)) => {
                for (name, member) in members {
                    let step = || Step::Key(name.clone());
                    match (fields.get(name), *rest) {
                        (Some(field), _) if field.is_required || !member.is_null() => {
                            self.descend(step, field.node, member, !field.is_required);
                        }
                        (None, Undeclared::Entries(node)) => {
                            self.descend(step, node, member, false);
                        }
                        _ => {}
                    }
                }
            }
            (Kind::Union(variants), _) => match self.shape.meant(variants, value) {
                Some(variant) => self.visit(variant, value, false),
                None => self
                    .mistakes
                    .add(&self.path, &format!("must be one of: {}", self.shape.sketches(variants))),
            },
            _ => {}
        }
        if is_optional && *value == "" && self.mistakes.len() > found_before {
            self.mistakes.advise("it is optional, so to leave it unset, omit it");
        }
    }

    fn descend(
        &mut self,
        step: impl FnOnce() -> Step,
        node: NodeId,
        value: &Value,
        is_optional: bool,
    ) {
        if !self.mistakes.is_full() {
            self.path.push(step());
            self.visit(node, value, is_optional);
            self.path.pop();
        }
    }
}
