//! Describes the differences between two versions of a tool's declared queries.

use std::time::Instant;

use serde_json::Value;

use super::change::{change, changed_lines};

pub(super) fn between(old: &[Value], new: &[Value], deadline: Instant) -> Vec<String> {
    let name_of = |query: &Value| query["name"].as_str().unwrap_or("").to_owned();
    let mut pairs = std::collections::BTreeMap::<_, [&Value; 2]>::new();
    for (side, queries) in [old, new].into_iter().enumerate() {
        for query in queries {
            pairs.entry(name_of(query)).or_insert([&Value::Null; 2])[side] = query;
        }
    }
    let mut lines = Vec::new();
    for (name, [old, new]) in pairs {
        let mut changes = match (old, new) {
            (Value::Null, _) => vec!["new".into()],
            (_, Value::Null) => vec!["removed".into()],
            _ => ["source", "page_by", "page_size", "get", "select", "paging"]
                .iter()
                .filter_map(|key| change(key, &old[key], &new[key]))
                .collect(),
        };
        changes.extend(changed_lines(old["sql"].as_str(), new["sql"].as_str(), deadline));
        lines.extend(changes.iter().map(|change| format!("query `{name}`: {change}")));
    }
    lines
}
