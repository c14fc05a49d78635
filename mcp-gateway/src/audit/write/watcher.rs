//! How metrics follow the calls that the trail records.

use std::time::Duration;

use crate::audit::outcome::Outcome;

/// Is told of every call that is owed a record, whether or not that can be written.
pub(crate) trait Watcher: Send + Sync {
    fn call_runs(&self);
    fn call_ended(&self, tool: Option<&str>, outcome: Outcome, ran_for: Option<Duration>);
}
