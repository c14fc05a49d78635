//! The inputs to the verification of a trail.

use crate::audit::checkpoint::Head;
use crate::audit::key::AuditKey;

/// The keys and checkpoints that a trail is verified against.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) keys: Vec<AuditKey>,
    /// The checkpoints, sorted by run and `seq`.
    pub(crate) checkpoints: Vec<Head>,
    /// Whether the trail covers only a period of time, so that runs may have started before it.
    pub(crate) is_partial: bool,
}
