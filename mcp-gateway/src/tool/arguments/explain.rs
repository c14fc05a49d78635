//! Finds the mistakes in refused arguments, and works out which enum variant a value is meant to be.
//!
//! The validator can list errors too, but only all at once. This walk validates one value at a time
//! and stops at the limit, so a megabyte of invalid items costs no more than a few.

use std::collections::HashMap;

use serde_json::Value;

use super::mistakes::{self, Mistakes};
use super::shape::{Kind, NodeId, ROOT, Shape, Undeclared};
use crate::util::json::{Step, long_integers};

impl Shape {
    /// Adds the mistakes in the normalised arguments to the mistakes found during normalisation.
    pub(super) fn explain(&self, arguments: &Value, mistakes: Mistakes) -> Mistakes {
        let mut walk = Walk { mistakes, ..Walk::over(self) };
        walk.visit(ROOT, arguments, false);
        walk.mistakes
    }

    /// Returns the variant that a value is meant to be. Among several candidates it picks the first
    /// valid one, as serde would.
    pub(super) fn meant(&self, variants: &[NodeId], value: &Value) -> Option<NodeId> {
        Walk::over(self).meant(variants, value)
    }
}

struct Walk<'a> {
    shape: &'a Shape,
    path: Vec<Step>,
    mistakes: Mistakes,
    /// Whether the walk only tests for a mistake, without reporting it.
    is_probing: bool,
    /// A cache of whether a value is valid for a variant. Without it, nested enums take exponential time.
    probed: HashMap<(NodeId, *const Value), bool>,
}

impl<'a> Walk<'a> {
    fn over(shape: &'a Shape) -> Self {
        Self {
            shape,
            path: Vec::new(),
            mistakes: Mistakes::new(),
            is_probing: false,
            probed: HashMap::new(),
        }
    }

    fn meant(&mut self, variants: &[NodeId], value: &Value) -> Option<NodeId> {
        // A string that names no unit variant may have been meant for any variant.
        let has_unit_variants = |variant: NodeId| {
            variants.len() > 1 && self.shape.nodes[variant].rules.contains_key("enum")
        };
        match self.shape.candidates(variants, value)[..] {
            [only] if !has_unit_variants(only) => Some(only),
            ref several => several.iter().copied().find(|variant| self.fits(*variant, value)),
        }
    }

    fn fits(&mut self, variant: NodeId, value: &Value) -> bool {
        if let Some(fits) = self.probed.get(&(variant, value)) {
            return *fits;
        }
        let probed = std::mem::take(&mut self.probed);
        let mut probe = Self {
            mistakes: Mistakes::up_to(1),
            is_probing: true,
            probed,
            ..Self::over(self.shape)
        };
        probe.visit(variant, value, false);
        self.probed = probe.probed;
        self.probed.insert((variant, value), probe.mistakes.is_empty());
        probe.mistakes.is_empty()
    }

    fn visit_union(&mut self, variants: &[NodeId], value: &Value) {
        match self.meant(variants, value) {
            Some(variant) if !self.is_probing => self.visit(variant, value, false),
            Some(variant) if self.fits(variant, value) => {}
            _ => {
                let rule = format!(
                    "must be one of: {}{}",
                    self.shape.sketches(variants),
                    mistakes::json_text_advice(value)
                );
                self.mistakes.add(&self.path, &rule);
            }
        }
    }

    /// Collects the mistakes in a value. Fields that normalisation would drop are skipped, since a
    /// variant is chosen before its value is normalised.
    fn visit(&mut self, id: NodeId, value: &Value, is_optional: bool) {
        let node = &self.shape.nodes[id];
        if let (Kind::Integer, Some(integer)) =
            (&node.kind, value.as_str().and_then(long_integers::parse))
        {
            return self.visit(id, &integer.into(), is_optional);
        }
        let found_before = self.mistakes.len();
        if let Some(validator) = node.validator().filter(|validator| !validator.is_valid(value)) {
            self.mistakes.add_errors(
                validator.iter_errors(value).collect(),
                &node.rules,
                &self.path,
            );
        }
        match (&node.kind, value) {
            // Serde never reads a float as an integer, and normalisation does not convert a large float.
            (Kind::Integer, _)
                if self.is_probing && value.is_f64() && long_integers::is_long(value) =>
            {
                self.mistakes.add(&self.path, "cannot be read exactly");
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
            (Kind::Union(variants), _) => self.visit_union(variants, value),
            _ => {}
        }
        if is_optional && *value == "" && self.mistakes.len() > found_before {
            self.mistakes.advise("the field is optional, so to leave it unset, omit it");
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
