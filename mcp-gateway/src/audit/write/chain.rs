//! Gives each record its place in the run, and the `mac` that ties it to the one before.

use std::collections::VecDeque;
use std::io;

use jiff::Timestamp;

use crate::audit::checkpoint::Head;
use crate::audit::key::{AuditKey, Digest};
use crate::audit::line::{self, RecordPosition};
use crate::audit::record::Event;

/// Lines are gathered for one write until they fill this.
const GROUP: usize = 32 << 10;

/// Records that have no place in the chain yet, oldest first.
pub(super) type Queue = VecDeque<(Timestamp, Event)>;

/// Where sealed lines go.
pub(crate) trait Sink: Send {
    /// Hands whole lines to the operating system. `position` is that of the first.
    fn append(&mut self, position: RecordPosition<'_>, lines: &[u8]) -> io::Result<()>;

    /// Whether it takes several lines at once, and leaves none of them if that fails.
    fn takes_groups(&self) -> bool {
        false
    }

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

pub(super) struct Chain {
    pub(super) head: Head,
    pub(super) sink: Box<dyn Sink>,
    /// Kept for its capacity.
    lines: Vec<u8>,
}

impl Chain {
    pub(super) fn new(run: String, sink: Box<dyn Sink>) -> Self {
        Self {
            head: Head { run: run.into(), seq: 0, time: Timestamp::MIN, mac: Digest::default() },
            sink,
            lines: Vec::new(),
        }
    }

    /// Empties the queue. A record leaves it, and the chain moves on, only once it is written.
    pub(super) fn append(
        &mut self,
        key: &AuditKey,
        queue: &mut Queue,
        may_group: bool,
    ) -> io::Result<()> {
        let room = if may_group && self.sink.takes_groups() { GROUP } else { 1 };
        while let Some(&(first, _)) = queue.front() {
            self.lines.clear();
            let mut sealed = 0;
            let mut mac = self.head.mac;
            // Those of one second, so that each goes to the file of its day.
            for (time, event) in queue.iter() {
                if self.lines.len() >= room || time.as_second() != first.as_second() {
                    break;
                }
                sealed += 1;
                let position = RecordPosition {
                    run: &self.head.run,
                    seq: self.head.seq + sealed as u64,
                    time: *time,
                };
                mac = line::append(&mut self.lines, position, event, key, mac)?;
            }
            let position =
                RecordPosition { run: &self.head.run, seq: self.head.seq + 1, time: first };
            self.sink.append(position, &self.lines)?;

            // As it is written, so that a checkpoint has the same.
            let last = queue[sealed - 1].0.as_microsecond();
            self.head.time = Timestamp::from_microsecond(last).unwrap_or(first);
            self.head.seq += sealed as u64;
            self.head.mac = mac;
            queue.drain(..sealed);
        }
        self.lines.clear();
        self.lines.shrink_to(2 * GROUP);
        Ok(())
    }
}
