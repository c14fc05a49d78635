//! The hook through which metrics observe the calls that the trail records.

use std::time::Duration;

use crate::audit::outcome::Outcome;

/// An observer of every call that requires a record, whether or not the record can be written.
pub(crate) trait Watcher: Send + Sync {
    fn call_runs(&self);
    fn call_ended(&self, tool: Option<&str>, outcome: Outcome, ran_for: Option<Duration>);
}
