//! Who is calling, and how often they may.

mod caller;
mod credentials;
mod rate;
mod trace;

pub(crate) use caller::{Auth, Origin, Transport};
pub use caller::{Caller, Tenant};
pub(crate) use credentials::{Authenticator, Denial, Presented};
pub(crate) use rate::RateLimit;
pub(crate) use trace::TraceId;
