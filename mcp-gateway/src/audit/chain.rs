//! Gives each record its place in the run, and the `mac` that ties it to the one before.

use std::io;

use jiff::Timestamp;
use serde::Serialize;

use super::key::{AuditKey, Digest};
use super::record::Event;

const FORMAT_VERSION: u8 = 1;

/// Where sealed lines go.
pub(crate) trait Sink: Send {
    /// Hands a whole line to the operating system, or leaves none of it.
    fn append(&mut self, place: Place<'_>, line: &[u8]) -> io::Result<()>;

    /// The work that would put all that is appended on disk, to be done without holding up writers.
    fn unsynced(&mut self) -> Option<SyncJob>;
}

pub(crate) type SyncJob = Box<dyn Fn() -> io::Result<()> + Send>;

#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(super) run: &'a str,
    pub(super) seq: u64,
    pub(super) time: Timestamp,
}

pub(super) struct Chain {
    run: String,
    written: u64,
    previous: Digest,
    pub(super) sink: Box<dyn Sink>,
}

impl Chain {
    pub(super) fn new(run: String, sink: Box<dyn Sink>) -> Self {
        Self { run, written: 0, previous: Digest::default(), sink }
    }

    /// The chain moves on only if the write succeeds.
    pub(super) fn append(
        &mut self,
        key: &AuditKey,
        time: Timestamp,
        event: &Event,
    ) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            v: u8,
            run: &'a str,
            seq: u64,
            // Of fixed width, so that times sort as text.
            time: std::fmt::Arguments<'a>,
            #[serde(flatten)]
            event: &'a Event,
        }

        let (run, seq) = (self.run.as_str(), self.written + 1);
        let mut line = Vec::with_capacity(512);
        serde_json::to_writer(
            &mut line,
            &Line { v: FORMAT_VERSION, run, seq, time: format_args!("{time:.6}"), event },
        )?;
        // The closing brace makes way for the last field.
        line.pop();
        let mac = key.link(self.previous, &line);
        line.extend_from_slice(b",\"mac\":");
        serde_json::to_writer(&mut line, &mac)?;
        line.extend_from_slice(b"}\n");

        self.sink.append(Place { run, seq, time }, &line)?;
        (self.written, self.previous) = (seq, mac);
        Ok(())
    }
}
