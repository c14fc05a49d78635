//! What access needs to know of the tools.

pub(crate) struct Offer<'a> {
    pub(crate) gateway: &'a str,
    /// Their names, as declared.
    pub(crate) tools: Vec<&'a str>,
}

/// A tool, as a caller's rights are checked against it.
pub(crate) trait Guarded {
    fn name(&self) -> &str;
    fn needs_tenant(&self) -> bool;
}
