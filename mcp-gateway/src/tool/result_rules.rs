//! What one tool's results must be: their form, their schema and their size.

use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::schema::{self, SchemaFn};
use crate::util::json::{self, Document, Step};

#[derive(Debug)]
pub(crate) struct ResultRules {
    pub(super) form: Form,
    /// The output schema to publish. A tool that gives text alone has none.
    pub(crate) schema: Option<Value>,
    pub(crate) max_output: usize,
    /// Compiled on first use, since a server does not check its results.
    validator: OnceLock<Result<Validator, String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    Object,
    /// Inside `{"result": ..}`, because clients want an object at the root.
    Wrapped,
}

impl ResultRules {
    pub(super) fn new(schema: Option<SchemaFn>, max_output: usize) -> Self {
        let (form, schema) = match schema.map(schema::output) {
            None => (Form::Text, None),
            Some(schema) if schema["type"] == "object" => (Form::Object, Some(schema)),
            Some(schema) => {
                let properties = json!({ "result": schema });
                let root =
                    json!({ "type": "object", "properties": properties, "required": ["result"] });
                (Form::Wrapped, Some(root))
            }
        };
        Self { form, schema, max_output, validator: OnceLock::new() }
    }

    /// Fails, with words for the log, if a client would refuse this result for breaking its schema.
    pub(super) fn check(&self, structured: &str) -> Result<(), String> {
        let Some(schema) = &self.schema else { return Ok(()) };
        let compile = || schema::compile(schema).map_err(|error| error.to_string());
        let validator = self.validator.get_or_init(compile).as_ref()?;
        // A result that is nested too deep to be read again goes unchecked, as it does in a server.
        let Ok(result) = serde_json::from_str::<Document>(structured) else { return Ok(()) };
        validator.validate(&result.value).map_err(|error| {
            let field = self.field_name(error.instance_path().segments().map(Step::from).collect());
            format!(
                "{field} breaks the output schema, so clients would refuse it: {}; make the type's \
                 `JsonSchema` say what it serialises, as with `#[schemars(with = \"..\")]`",
                error.masked()
            )
        })
    }

    /// Names a place in a result for the log. A map's keys are data, so each is shown as `*`.
    pub(super) fn field_name(&self, mut path: Vec<Step>) -> String {
        for step in &mut path {
            if let Step::Key(key) = step
                && !self.schema.as_ref().is_some_and(|schema| declares(schema, key))
            {
                *key = "*".into();
            }
        }
        if path.is_empty() {
            return "the result".into();
        }
        format!("the result's field `{}`", json::dotted(&path))
    }
}

fn declares(schema: &Value, name: &str) -> bool {
    match schema {
        Value::Object(keywords) => {
            schema["properties"].get(name).is_some()
                || keywords.values().any(|within| declares(within, name))
        }
        Value::Array(schemas) => schemas.iter().any(|within| declares(within, name)),
        _ => false,
    }
}
