//! Bounds the memory of replies to batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Response, Status};

/// For all replies to batches that are being made or are not sent yet.
const MAX_REPLIES: usize = 128 << 20;
/// A reply may always grow to this, so clients that do not read stop nobody's small batch.
const SMALL_REPLY: usize = 64 << 10;

/// How many bytes the replies hold.
#[derive(Debug, Default, Clone)]
pub(super) struct Memory(Arc<AtomicUsize>);

/// One reply's part of that.
#[derive(Debug)]
pub(super) struct Share {
    of: Memory,
    bytes: usize,
}

pub(super) struct Reply {
    json: String,
    share: Share,
}

impl Reply {
    pub(super) fn within(memory: &Memory) -> Self {
        Self { json: String::new(), share: Share { of: memory.clone(), bytes: 0 } }
    }

    pub(super) fn has_room(&self) -> bool {
        self.json.len() < SMALL_REPLY || self.share.of.0.load(Ordering::Relaxed) < MAX_REPLIES
    }

    pub(super) fn add(&mut self, member: &Response) {
        self.json.extend([if self.json.is_empty() { "[" } else { "," }, &member.json]);
        self.share.of.0.fetch_add(member.json.len(), Ordering::Relaxed);
        self.share.bytes += member.json.len();
    }

    /// None if no member had an answer.
    pub(super) fn end(self) -> Option<Response> {
        let Self { json, share } = self;
        (!json.is_empty()).then(|| Response {
            status: Status::Answered,
            json: json + "]",
            _share: Some(share),
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.of.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
