//! A gateway's tools as versioned JSON, the same on any machine.

use serde_json::{Value, json};

use crate::tool::Catalog;
use crate::tool::Tool;

const FORMAT_VERSION: u8 = 1;

pub(crate) fn of(catalog: &Catalog) -> Value {
    let mut tools: Vec<_> = catalog.tools().collect();
    tools.sort_by_key(|tool| tool.name());
    let mut manifest = json!({
        "version": FORMAT_VERSION,
        "gateway": catalog.name,
        "instructions": catalog.instructions,
        "tools": tools.into_iter().map(entry).collect::<Value>(),
    });
    // Another crate in the build may have turned on serde_json's `preserve_order`.
    manifest.sort_all_objects();
    manifest
}

fn entry(tool: &Tool) -> Value {
    json!({
        "name": tool.name(),
        "title": tool.declared.title,
        "description": tool.description,
        "input_schema": tool.input_schema,
        "output_schema": tool.output_schema,
        "limits": {
            "timeout_ms": tool.timeout.as_millis(),
            "concurrency": tool.concurrency,
            "max_output_bytes": tool.max_output,
        },
        "review": tool.declared.review,
        "parameters": tool.parameters.iter().map(|parameter| parameter.written).collect::<Value>(),
        "package": tool.declared.package,
        "module": tool.declared.module,
    })
}
