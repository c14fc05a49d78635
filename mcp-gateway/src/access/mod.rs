//! Who is calling, and how often they may.

mod caller;
mod credentials;
mod rate;
mod trace;

pub use caller::{Caller, Tenant};
pub(crate) use caller::{Origin, Transport};
pub(crate) use credentials::{Authenticator, Denial, Presented};
pub(crate) use rate::RateLimit;
pub(crate) use trace::TraceId;
