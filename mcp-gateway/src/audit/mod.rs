//! The audit trail: what is recorded, how it is chained and written, and reading it back.
//!
//! `docs/audit-format.md` specifies the bytes.

mod canonical;
mod chain;
mod files;
mod key;
mod memory;
mod reader;
mod record;
mod trail;

pub(crate) use chain::Sink;
pub(crate) use files::Files;
pub(crate) use key::AuditKey;
pub(crate) use memory::Memory;
pub(crate) use reader::{Stored, read};
pub(crate) use record::{Event, Outcome, Who};
pub(crate) use trail::{PendingCall, Recorded, Trail, Unrecorded};
