//! Helpers that do not depend on tools, callers or the audit trail.

pub(crate) mod files;
pub(crate) mod json;
pub(crate) mod net;
pub(crate) mod random;
pub(crate) mod text;
pub(crate) mod times;
