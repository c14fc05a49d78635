//! A schema in the subset that every client accepts.

use super::keywords::Object;

pub(super) struct Portable {
    pub(super) schema: Object,
    /// Whether the schema refuses, at any depth, a value that serde would accept.
    pub(super) is_bounded: bool,
}
