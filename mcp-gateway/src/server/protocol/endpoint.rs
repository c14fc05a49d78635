//! Presents a gateway's tools through MCP.

use std::sync::Arc;

use super::batch::MemoryInUse;
use super::results::Server;
use crate::audit::Unrecorded;
use crate::server::pipeline::{Pipeline, Sender};
use crate::util::json;

/// The state that all requests share, on any transport.
pub(crate) struct Endpoint {
    pub(crate) pipeline: Arc<Pipeline>,
    pub(super) server: Server,
    pub(super) batch_memory: MemoryInUse,
}

impl Endpoint {
    pub(crate) fn new(pipeline: Arc<Pipeline>) -> Self {
        Self {
            server: Server::of(&pipeline.catalog),
            batch_memory: MemoryInUse::default(),
            pipeline,
        }
    }

    /// Returns `{"tools": [..]}` with every tool that the sender may call, or the reason for a refusal.
    pub(crate) async fn all_tools(
        &self,
        sender: &Sender,
    ) -> Result<Result<String, String>, Unrecorded> {
        let listing = self.pipeline.list(sender, 0, usize::MAX).await?;
        Ok(self.server.listed(listing).map(|page| json::to_string(&page)))
    }
}
