//! Runs a call's statement in one round trip.
//!
//! `select` wraps the statement so that the server bounds its rows and writes their values exactly, and each `parameter` is bound as the text of
//! its type. The `exchange` sends that between the statements that make it read-only and reset the connection. The last of
//! those also brings the signs from which `changes` tells whether the catalogue is still the one that was checked.
//! A query that cannot change its session needs only one of those statements, and under load its calls take to `sharing` a request.

pub(super) mod adapt;
pub(super) mod changes;
pub(super) mod exchange;
pub(super) mod failure;
mod parameter;
pub(super) mod parameter_types;
pub(super) mod select;
pub(super) mod sharing;
pub(super) mod undeclared;
