//! What access needs to know of the tools.

pub(crate) struct Offer<'a> {
    pub(crate) gateway: &'a str,
    /// Their names, as declared.
    pub(crate) tools: Vec<&'a str>,
}

/// A tool, as a caller's rights are checked against it.
pub(crate) trait GuardedTool {
    fn name(&self) -> &str;
    fn tenancy(&self) -> Tenancy;
}

/// Whether a tool's callers must, may or must not have a tenant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tenancy {
    /// The tool takes `&Tenant`.
    Required,
    /// The tool can know the tenant, takes no source, or is marked `all_tenants`.
    Optional,
    /// The tool would give a tenant every other tenant's data.
    Forbidden,
}

impl Tenancy {
    pub(crate) fn admits(self, has_tenant: bool) -> bool {
        match self {
            Self::Required => has_tenant,
            Self::Optional => true,
            Self::Forbidden => !has_tenant,
        }
    }
}
