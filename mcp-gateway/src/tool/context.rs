//! The context of one tool call.

use std::any::Any;
use std::sync::Arc;

use super::progress::Progress;
use super::result_rules::ResultRules;
use crate::access::Caller;

/// The tuple of sources that the set-up returned, with its type erased.
pub(crate) type Sources = Arc<dyn Any + Send + Sync>;

/// Everything that one tool call is given, other than its arguments.
#[derive(Debug)]
pub struct Context {
    pub(crate) sources: Sources,
    pub(crate) caller: Caller,
    pub(crate) progress: Progress,
    pub(super) result_rules: Arc<ResultRules>,
    /// Whether the result is checked against the output schema.
    pub(super) checks_result: bool,
}
