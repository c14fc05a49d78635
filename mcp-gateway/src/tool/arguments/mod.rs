//! Decides whether a tool may run with what the model sent.

mod explain;
mod mistakes;
mod normalise;
mod shape;
mod typed;
mod variants;

use anyhow::anyhow;
use jsonschema::Validator;
use serde_json::Value;

pub(crate) use mistakes::Mistakes;
use shape::Shape;
pub use typed::{MayBeStruct, Probe, arguments, no_arguments};

use super::schema::{Object, compile};
use crate::json::Document;

/// Enforces one tool's published input schema.
pub(crate) struct Acceptor {
    validator: Validator,
    shape: Shape,
}

impl Acceptor {
    pub(super) fn new(schema: &Value) -> anyhow::Result<Self> {
        let validator = compile(schema).map_err(|error| {
            anyhow!(
                "its input schema is invalid at `{}`: {error}; note that patterns run in linear \
                 time, so they have no look-around and no back-references",
                error.instance_path()
            )
        })?;
        Ok(Self { validator, shape: Shape::of(schema) })
    }

    /// The arguments as the tool is to read them, or all that is wrong with them.
    pub(crate) fn accept(&self, sent: Document) -> Result<Value, Mistakes> {
        if let Some(path) = &sent.repeated {
            return Err(Mistakes::one(path, "is given twice; send it once"));
        }
        let mut arguments = sent.value;
        let integers_are_exact = self.shape.normalise(&mut arguments);
        if integers_are_exact && self.validator.is_valid(&arguments) {
            return Ok(arguments);
        }
        let mut mistakes = self.shape.explain(&arguments);
        if mistakes.is_empty()
            && let Err(error) = self.validator.validate(&arguments)
        {
            // A rule of a raw schema that spans several fields, such as `if` or `allOf`.
            mistakes.add_error(&error, &Object::new(), &[]);
        }
        Err(mistakes)
    }
}
