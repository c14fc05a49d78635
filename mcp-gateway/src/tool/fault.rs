//! Why a tool gave no output.

use super::arguments::Mistakes;

/// Why a body gave no output.
#[derive(Debug)]
pub enum Fault {
    /// The arguments fit the schema, but their type's own `Deserialize` refused them.
    Arguments(Mistakes),
    ForModel(String),
    /// The whole chain of causes, for the log.
    Unexpected(String),
    TooLarge,
}
