//! Validates the arguments that the model sent, before the tool runs.

mod explain;
mod misspelling;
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

use super::schema::{InputSchema, Object, compile};
use crate::util::json::Document;

/// Enforces one tool's input schema.
pub(crate) struct ArgumentValidator {
    validators: Vec<Validator>,
    shape: Shape,
}

/// Arguments that have passed validation.
pub(crate) struct Accepted {
    pub(crate) arguments: Value,
    /// A message for the model that names the keys that were dropped.
    pub(crate) notice: Option<String>,
}

impl ArgumentValidator {
    pub(super) fn new(
        InputSchema { enforced, also_enforced, .. }: &InputSchema,
    ) -> anyhow::Result<Self> {
        let validators = std::iter::once(enforced).chain(also_enforced).map(compile);
        let validators = validators.collect::<Result<_, _>>().map_err(|error| {
            anyhow!(
                "the input schema is invalid at `{}`: {error}; note that patterns run in linear \
                 time, so they have no look-around and no back-references",
                error.instance_path()
            )
        })?;
        Ok(Self { validators, shape: Shape::of(enforced) })
    }

    /// Returns the normalised arguments, or the mistakes in them.
    pub(crate) fn accept(&self, sent: Document) -> Result<Accepted, Mistakes> {
        if let Some(path) = &sent.repeated {
            return Err(Mistakes::one(path, "is given twice; send it once"));
        }
        let mut arguments = sent.value;
        let findings = self.shape.normalise(&mut arguments);
        let refusing = self.validators.iter().find(|validator| !validator.is_valid(&arguments));
        if findings.mistakes.is_empty() && refusing.is_none() {
            return Ok(Accepted { arguments, notice: findings.notice() });
        }
        let mut mistakes = self.shape.explain(&arguments, findings.mistakes);
        if mistakes.is_empty()
            && let Some(Err(error)) = refusing.map(|validator| validator.validate(&arguments))
        {
            // The error comes from a raw schema's keyword that `Shape` does not model, such as `if`
            // or `allOf`.
            mistakes.add_error(&error, &Object::new(), &[]);
        }
        Err(mistakes)
    }
}
