//! Gives each record its place in the run, and the `mac` that ties it to the one before.

use std::io;

use jiff::Timestamp;
use serde::Serialize;

use crate::audit::checkpoint::Head;
use crate::audit::key::{AuditKey, Digest};
use crate::audit::layout::{BEFORE_MAC, FORMAT_VERSION, MAX_LINE};
use crate::audit::record::Event;

/// Where sealed lines go.
pub(crate) trait Sink: Send {
    /// Hands a whole line to the operating system, or leaves none of it.
    fn append(&mut self, place: Place<'_>, line: &[u8]) -> io::Result<()>;

    /// The work that would put all that is appended on disk, to be done without holding up writers.
    fn unsynced(&mut self) -> Option<SyncJob> {
        None
    }

    /// Whether floods of refusals are folded, which makes what is recorded depend on the clock.
    fn folds_floods(&self) -> bool {
        true
    }

    /// Whether a reply must wait for that work.
    fn syncs_before_replies(&self) -> bool {
        false
    }
}

pub(crate) type SyncJob = Box<dyn Fn() -> io::Result<()> + Send>;

#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(super) run: &'a str,
    pub(super) seq: u64,
    pub(super) time: Timestamp,
}

pub(super) struct Chain {
    pub(super) head: Head,
    pub(super) sink: Box<dyn Sink>,
}

impl Chain {
    pub(super) fn new(run: String, sink: Box<dyn Sink>) -> Self {
        Self {
            head: Head { run: run.into(), seq: 0, time: Timestamp::MIN, mac: Digest::default() },
            sink,
        }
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
            v: u64,
            run: &'a str,
            seq: u64,
            // Of fixed width, so that times sort as text.
            time: std::fmt::Arguments<'a>,
            #[serde(flatten)]
            event: &'a Event,
        }

        // As it is written, so that a checkpoint has the same.
        let time = Timestamp::from_microsecond(time.as_microsecond()).map_err(io::Error::other)?;
        let (run, seq) = (&*self.head.run, self.head.seq + 1);
        let mut line = Vec::with_capacity(768);
        serde_json::to_writer(
            &mut line,
            &Line { v: FORMAT_VERSION, run, seq, time: format_args!("{time:.6}"), event },
        )?;
        // The closing brace makes way for the last field.
        line.pop();
        let mac = key.link(self.head.mac, &line);
        line.extend_from_slice(BEFORE_MAC.as_bytes());
        serde_json::to_writer(&mut line, &mac)?;
        line.extend_from_slice(b"}\n");
        if line.len() > MAX_LINE {
            return Err(io::Error::other("the record is larger than 16 MiB"));
        }

        self.sink.append(Place { run, seq, time }, &line)?;
        (self.head.seq, self.head.time, self.head.mac) = (seq, time, mac);
        Ok(())
    }
}
