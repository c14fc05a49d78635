//! Gives each record its place in the run, and the `mac` that ties it to the one before.

use std::collections::VecDeque;
use std::io;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

use crate::audit::checkpoint::Head;
use crate::audit::key::{AuditKey, Digest};
use crate::audit::layout::{LINE_START, MAX_LINE};
use crate::audit::line::Fields;
use crate::audit::record::Event;
use crate::util::json::append;

/// Lines are gathered for one write until they fill this.
const GROUP: usize = 32 << 10;
/// Of fixed width, so that times sort as text.
const TIME: DateTimePrinter = DateTimePrinter::new().precision(Some(6));

/// Records that have no place in the chain yet, oldest first.
pub(super) type Queue = VecDeque<(Timestamp, Event)>;

/// Where sealed lines go.
pub(crate) trait Sink: Send {
    /// Hands whole lines to the operating system. `place` is that of the first.
    fn append(&mut self, place: Place<'_>, lines: &[u8]) -> io::Result<()>;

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

#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(super) run: &'a str,
    pub(super) seq: u64,
    pub(super) time: Timestamp,
}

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
            let (mut sealed, mut mac) = (0, self.head.mac);
            // Those of one second, so that each goes to the file of its day.
            for (time, event) in queue.iter() {
                if self.lines.len() >= room || time.as_second() != first.as_second() {
                    break;
                }
                sealed += 1;
                let place =
                    Place { run: &self.head.run, seq: self.head.seq + sealed as u64, time: *time };
                mac = seal(&mut self.lines, place, event, |line| key.link(mac, line))?;
            }
            let place = Place { run: &self.head.run, seq: self.head.seq + 1, time: first };
            self.sink.append(place, &self.lines)?;

            // As it is written, so that a checkpoint has the same.
            let last = queue[sealed - 1].0.as_microsecond();
            self.head.time = Timestamp::from_microsecond(last).unwrap_or(first);
            (self.head.seq, self.head.mac) = (self.head.seq + sealed as u64, mac);
            queue.drain(..sealed);
        }
        self.lines.clear();
        self.lines.shrink_to(2 * GROUP);
        Ok(())
    }
}

/// Adds a record's line, and gives its `mac`.
fn seal(
    lines: &mut Vec<u8>,
    Place { run, seq, time }: Place<'_>,
    event: &Event,
    link: impl FnOnce(&[u8]) -> Digest,
) -> io::Result<Digest> {
    let start = lines.len();
    append(lines, [LINE_START, run, "\""]);
    Fields(lines).add("seq", &seq).named("time").push(b'"');
    TIME.print_timestamp(&time, &mut *lines).map_err(io::Error::other)?;
    lines.push(b'"');
    Fields(lines).event(event);

    let mac = link(&lines[start..]);
    Fields(lines).digest("mac", Some(mac));
    append(lines, ["}\n"]);
    if lines.len() - start > MAX_LINE {
        return Err(io::Error::other("the record is larger than 16 MiB"));
    }
    Ok(mac)
}
