//! Decides what is appended and when: with its neighbours, folded, or once a failing disk recovers.

use jiff::Timestamp;

use super::Unrecorded;
use super::chain::{Chain, Queue};
use super::floods::Floods;
use crate::audit::key::AuditKey;
use crate::audit::record::{CallRecord, Event};

/// No tool starts while this many records wait, which bounds those that run before a failure shows.
const MAX_QUEUED: usize = 64;

pub(super) struct Writer {
    pub(super) chain: Chain,
    key: AuditKey,
    floods: Floods,
    /// Those of the requests in flight. After a failure no tool starts until they are written, which bounds it.
    queue: Queue,
    is_write_failing: bool,
    pub(super) is_sync_failing: bool,
    pub(super) is_stopped: bool,
}

/// The `seq` that must be written for a record to be. A folded one waits for none.
pub(super) type Queued = Result<u64, Unrecorded>;

impl Writer {
    pub(super) fn new(chain: Chain, key: AuditKey) -> Self {
        Self {
            chain,
            key,
            floods: Floods::default(),
            queue: Queue::new(),
            is_write_failing: false,
            is_sync_failing: false,
            is_stopped: false,
        }
    }

    /// After a failure, this is also what finds that writes work again.
    pub(super) fn ready(&mut self) -> Result<(), Unrecorded> {
        if self.is_write_failing || self.queue.len() >= MAX_QUEUED {
            self.flush()?;
        }
        if self.is_stopped || self.is_sync_failing { Err(Unrecorded) } else { Ok(()) }
    }

    /// Writes all that is queued.
    pub(super) fn flush(&mut self) -> Result<(), Unrecorded> {
        if self.is_stopped {
            return Err(Unrecorded);
        }
        let was_failing = self.is_write_failing;
        // Every request tries a failing disk, so that must cost no more than one record.
        let written = self.chain.append(&self.key, &mut self.queue, !was_failing);
        self.is_write_failing = written.is_err();
        if was_failing && written.is_ok() {
            tracing::warn!("the audit trail can be written again");
        }
        written.map_err(|error| if was_failing { Unrecorded } else { Unrecorded::because(&error) })
    }

    /// Sees that the record of this `seq` is written, unless an earlier flush took it along.
    pub(super) fn flush_through(&mut self, seq: u64) -> Result<(), Unrecorded> {
        if self.chain.head.seq < seq {
            // Only a later record may have failed.
            let _ = self.flush();
        }
        if self.chain.head.seq < seq { Err(Unrecorded) } else { Ok(()) }
    }

    /// Writes the floods of a second before `now`.
    pub(super) fn catch_up(&mut self, now: Timestamp) -> Result<(), Unrecorded> {
        self.ready()?;
        if self.floods.is_over(now) { self.write_floods(now) } else { Ok(()) }
    }

    /// For what is not done unless it is recorded.
    pub(super) fn queue(&mut self, now: Timestamp, event: Event) -> Queued {
        self.catch_up(now)?;
        Ok(self.push(now, event))
    }

    /// For a call that ran, whose record is kept through any failure.
    pub(super) fn queue_or_keep(&mut self, now: Timestamp, call: CallRecord) -> Queued {
        let caught_up = self.catch_up(now);
        let seq = self.push(now, Event::Call(call));
        caught_up.map(|()| seq)
    }

    pub(super) fn queue_or_fold(&mut self, now: Timestamp, refusal: CallRecord) -> Queued {
        if self.catch_up(now).is_err() {
            self.floods.keep(now, refusal);
            return Err(Unrecorded);
        }
        let single = if self.chain.sink.folds_floods() {
            self.floods.admit(now, refusal)
        } else {
            Some(refusal)
        };
        Ok(single.map_or(0, |single| self.push(now, Event::Call(single))))
    }

    /// Nothing follows this, so that a `stop` is always the end of its run.
    pub(super) fn stop(&mut self, now: Timestamp) -> Result<(), Unrecorded> {
        let stopped = self.flush().and(self.ready()).and_then(|()| self.write_floods(now));
        let stopped = stopped.and_then(|()| {
            self.push(now, Event::Stop);
            self.flush()
        });
        self.is_stopped = true;
        stopped.inspect_err(|Unrecorded| {
            let queued = self.queue.iter().map(|(_, event)| match event {
                Event::Call(call) => call.count,
                _ => 0,
            });
            let calls: u64 = queued.chain(self.floods.take().map(|folded| folded.count)).sum();
            tracing::error!(calls, "the run ends with calls whose records could not be written");
        })
    }

    fn write_floods(&mut self, now: Timestamp) -> Result<(), Unrecorded> {
        // So that times rise along the chain.
        let latest = self.queue.back().map_or(self.chain.head.time, |(time, _)| *time);
        let time = self.floods.end().max(latest).min(now);
        self.queue.extend(self.floods.take().map(|folded| (time, Event::Call(folded))));
        self.flush()
    }

    fn push(&mut self, time: Timestamp, event: Event) -> u64 {
        self.queue.push_back((time, event));
        self.chain.head.seq + self.queue.len() as u64
    }
}
