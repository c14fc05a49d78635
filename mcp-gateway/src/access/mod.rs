//! Who is calling, what they may call, and how often.

mod caller;
mod credentials;
pub(crate) mod keys;
pub(crate) mod oauth;
mod offer;
mod patterns;
mod rate;
pub(crate) mod tool_name;
mod trace;

pub(crate) use caller::{Auth, MAX_NAME, Origin, Transport};
pub use caller::{Caller, Tenant};
pub(crate) use credentials::{Authenticator, Denial, Denied, Presented, has_secret};
pub(crate) use offer::{Guarded, Offer, Tenancy};
pub(crate) use patterns::ToolPattern;
pub(crate) use rate::{RateLimit, SharedLimit};
pub(crate) use trace::{TraceId, TraceParent};
