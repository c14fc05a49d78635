//! Why a request is not given a caller.

use super::caller::Caller;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Denial {
    Missing,
    /// With the cause, in words that quote nothing of the credential.
    Invalid(&'static str),
    #[cfg_attr(not(feature = "oauth"), expect(dead_code))]
    IssuerUnreachable,
    /// A proxy or a host application has made public a gateway that has no credentials.
    Remote,
}

pub(crate) struct Denied {
    pub(crate) denial: Denial,
    /// Whose credential it once was, for the record.
    pub(crate) caller: Option<Caller>,
}

impl From<Denial> for Denied {
    fn from(denial: Denial) -> Self {
        Self { denial, caller: None }
    }
}
