//! Stands in for `shared` in a build that cannot talk to Redis.

use std::future::Ready;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, bail};

use super::Account;

pub(crate) enum SharedLimit {}

impl SharedLimit {
    pub(crate) fn start(_url: &str, _gateway: &str, _: NonZeroU32) -> Result<Self> {
        bail!("it needs a gateway that is built with mcp-gateway's feature `redis`")
    }

    pub(super) fn admit(&self, _: Account) -> Ready<Option<Result<(), Duration>>> {
        match *self {}
    }
}
