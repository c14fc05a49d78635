//! Decides what is appended and when: at once, folded, or once a failing disk recovers.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::Unrecorded;
use super::chain::Chain;
use super::floods::Floods;
use crate::audit::key::AuditKey;
use crate::audit::record::{CallRecord, Event};

pub(super) struct Writer {
    pub(super) chain: Chain,
    key: AuditKey,
    floods: Floods,
    /// Records that could not be written yet. No tool starts while there are any, which bounds it.
    backlog: VecDeque<(Timestamp, Event)>,
    pub(super) is_sync_failing: bool,
    pub(super) is_stopped: bool,
}

/// The `seq` that must be on disk for a record to be. A folded one waits for none.
pub(super) type Written = Result<u64, Unrecorded>;

impl Writer {
    pub(super) fn new(chain: Chain, key: AuditKey) -> Self {
        let (floods, backlog) = Default::default();
        Self { chain, key, floods, backlog, is_sync_failing: false, is_stopped: false }
    }

    /// After a failure, this is also what finds that writes work again.
    pub(super) fn ready(&mut self) -> Result<(), Unrecorded> {
        if self.is_stopped {
            return Err(Unrecorded);
        }
        while let Some((time, event)) = self.backlog.front() {
            self.chain.append(&self.key, *time, event).map_err(|_| Unrecorded)?;
            self.backlog.pop_front();
            if self.backlog.is_empty() {
                tracing::warn!("the audit trail takes writes again");
            }
        }
        if self.is_sync_failing { Err(Unrecorded) } else { Ok(()) }
    }

    /// Writes all that is owed from before `now`.
    pub(super) fn catch_up(&mut self, now: Timestamp) -> Result<(), Unrecorded> {
        self.ready()?;
        if self.floods.is_over(now) { self.write_floods(now) } else { Ok(()) }
    }

    /// For what is not done unless it is recorded.
    pub(super) fn write(&mut self, now: Timestamp, event: Event) -> Written {
        self.catch_up(now)?;
        self.append(now, event)
    }

    /// For a call that ran, whose record is kept through any failure.
    pub(super) fn write_or_keep(&mut self, now: Timestamp, call: CallRecord) -> Written {
        if self.catch_up(now).is_err() {
            self.backlog.push_back((now, Event::Call(call)));
            return Err(Unrecorded);
        }
        self.append(now, Event::Call(call))
    }

    pub(super) fn write_or_fold(&mut self, now: Timestamp, refusal: CallRecord) -> Written {
        if self.catch_up(now).is_err() {
            self.floods.keep(now, refusal);
            return Err(Unrecorded);
        }
        let single = if self.chain.sink.folds_floods() {
            self.floods.admit(now, refusal)
        } else {
            Some(refusal)
        };
        single.map_or(Ok(0), |single| self.append(now, Event::Call(single)))
    }

    /// Nothing follows this, so that a `stop` is always the end of its run.
    pub(super) fn stop(&mut self, now: Timestamp) -> Written {
        let stopped = self.ready().and_then(|()| self.write_floods(now));
        let stopped = stopped.and_then(|()| self.append(now, Event::Stop));
        self.is_stopped = true;
        stopped
    }

    fn write_floods(&mut self, now: Timestamp) -> Result<(), Unrecorded> {
        // So that times rise along the chain.
        let time = self.floods.end().max(self.chain.head.time).min(now);
        let mut folded = self.floods.take().map(Event::Call);
        let written = folded.try_for_each(|event| self.append(time, event).map(drop));
        self.backlog.extend(folded.map(|event| (time, event)));
        written
    }

    fn append(&mut self, time: Timestamp, event: Event) -> Written {
        if let Err(error) = self.chain.append(&self.key, time, &event) {
            self.backlog.push_back((time, event));
            return Err(Unrecorded::because(&error));
        }
        Ok(self.chain.head.seq)
    }
}
