//! What a trail is verified against.

use crate::audit::checkpoint::Head;
use crate::audit::key::AuditKey;

/// What a trail is held to.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) keys: Vec<AuditKey>,
    /// Sorted.
    pub(crate) checkpoints: Vec<Head>,
    /// Whether the trail is a slice of time, within which runs may already be under way.
    pub(crate) is_partial: bool,
}
