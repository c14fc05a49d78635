//! What one run of a tool is given, besides its arguments.

use std::any::Any;
use std::sync::Arc;

use super::progress::Progress;
use super::result_rules::ResultRules;
use crate::access::Caller;

/// The set-up's tuple.
pub(crate) type Sources = Arc<dyn Any + Send + Sync>;

/// All that one run of a tool is given, besides its arguments.
#[derive(Debug)]
pub struct Context {
    pub(crate) sources: Sources,
    pub(crate) caller: Caller,
    pub(crate) progress: Progress,
    pub(super) result_rules: Arc<ResultRules>,
    /// Whether the result is checked against the output schema.
    pub(super) checks_result: bool,
}
