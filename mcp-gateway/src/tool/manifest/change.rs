//! Words the change of one value in a manifest.

use std::time::Instant;

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

pub(super) fn change(what: &str, old: &Value, new: &Value) -> Option<String> {
    let shown = |value: &Value| if value.is_null() { "none".into() } else { value.to_string() };
    let verb = if old.is_number() && new.is_number() { "" } else { " changed from" };
    (old != new).then(|| format!("{what}{verb} {} to {}", shown(old), shown(new)))
}

pub(super) fn changed_lines(
    old: Option<&str>,
    new: Option<&str>,
    deadline: Instant,
) -> Vec<String> {
    let [old, new] =
        [old, new].map(|text| text.map_or(Vec::new(), |text| text.split('\n').collect()));
    let mut lines = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        if step.tag() != DiffTag::Equal {
            lines.extend(old[step.old_range()].iter().map(|line| format!("- {line}")));
            lines.extend(new[step.new_range()].iter().map(|line| format!("+ {line}")));
        }
    }
    lines
}
