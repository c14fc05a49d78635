//! A schema in the subset that every client accepts.

use super::keywords::Object;

pub(super) struct Portable {
    pub(super) schema: Object,
    /// Whether it refuses, at any depth, a value that serde would take.
    pub(super) is_bounded: bool,
}
