//! The only changes made to arguments: undeclared fields and null optional ones are dropped, and
//! `5.0` becomes `5`.

use serde_json::Value;

use super::shape::{Kind, NodeId, ROOT, Shape, Undeclared};

/// 2^53. From here on, a float may not be the integer that was written.
const INEXACT: f64 = 9_007_199_254_740_992.0;

impl Shape {
    /// Returns whether every integer could be read exactly.
    pub(super) fn normalise(&self, arguments: &mut Value) -> bool {
        self.normalise_at(ROOT, arguments)
    }

    fn normalise_at(&self, node: NodeId, value: &mut Value) -> bool {
        let mut is_exact = true;
        match (&self.nodes[node].kind, value) {
            (Kind::Integer, value) if is_inexact(value) => return false,
            (Kind::Integer, value) => {
                if let Some(float) =
                    value.as_f64().filter(|float| value.is_f64() && float.fract() == 0.0)
                {
                    #[expect(
                        clippy::cast_possible_truncation,
                        reason = "it is whole, and below 2^53"
                    )]
                    let integer = float as i64;
                    *value = integer.into();
                }
            }
            (Kind::Array { positions, rest }, Value::Array(items)) => {
                for (node, item) in positions.iter().chain(rest.iter().cycle()).zip(items) {
                    is_exact &= self.normalise_at(*node, item);
                }
            }
            (Kind::Object { fields, rest }, Value::Object(members)) => {
                members.retain(|name, member| {
                    let node = match (fields.get(name), *rest) {
                        (Some(field), _) if member.is_null() && !field.is_required => return false,
                        (Some(field), _) => field.node,
                        (None, Undeclared::Entries(node)) => node,
                        (None, rest) => return rest == Undeclared::Kept,
                    };
                    is_exact &= self.normalise_at(node, member);
                    true
                });
            }
            (Kind::Union(variants), value) => {
                // Where none is meant, the validator refuses it as it stands.
                if let Some(variant) = self.meant(variants, value) {
                    return self.normalise_at(variant, value);
                }
            }
            _ => {}
        }
        is_exact
    }
}

pub(super) fn is_inexact(value: &Value) -> bool {
    value.is_f64() && value.as_f64().is_some_and(|float| float.abs() >= INEXACT)
}
