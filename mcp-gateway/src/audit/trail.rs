//! The writer that every request shares. It fails closed: without a record there is no reply.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

use super::chain::{Chain, Sink, SyncJob};
use super::key::{self, AuditKey};
use super::record::{CallRecord, Event, Outcome, Who};
use crate::text;

/// Twice a second, so that a record is on disk within one.
const SYNC_EVERY: Duration = Duration::from_millis(500);
/// An unknown tool's name is the caller's text. No real one is longer than this.
const MAX_TOOL_NAME: usize = 64;

pub(crate) struct Trail {
    key: AuditKey,
    writer: Mutex<Writer>,
    /// A sync that failed, to be tried again.
    failed_sync: Mutex<Option<SyncJob>>,
}

struct Writer {
    chain: Chain,
    /// Records that could not be written yet. No tool starts while there are any, which bounds it.
    backlog: VecDeque<(Timestamp, Event)>,
    is_disk_failing: bool,
    is_stopped: bool,
}

/// Proof that a record was written. Only the trail can make one, and every reply is built from one.
#[derive(Debug)]
#[must_use]
pub(crate) struct Recorded<T>(T);

impl<T> Recorded<T> {
    pub(crate) fn into_inner(self) -> T {
        self.0
    }
}

/// The trail is not taking writes. The cause is in the log.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Unrecorded;

impl Trail {
    /// Starts a new run, whose first record is `start`.
    pub(crate) fn start(
        key: AuditKey,
        sink: impl Sink + 'static,
        start: &Event,
    ) -> Result<Arc<Self>> {
        let mut chain = Chain::new(key::random_hex::<8>()?, Box::new(sink));
        chain.append(&key, Timestamp::now(), start).context("cannot write the audit trail")?;
        let writer =
            Writer { chain, backlog: VecDeque::new(), is_disk_failing: false, is_stopped: false };
        let trail =
            Arc::new(Self { key, writer: Mutex::new(writer), failed_sync: Mutex::new(None) });

        let syncing = Arc::downgrade(&trail);
        std::thread::Builder::new().name("audit-sync".into()).spawn(move || {
            while let Some(trail) = syncing.upgrade() {
                // A failure is logged, and stops tools from running.
                let _ = trail.sync();
                drop(trail);
                std::thread::sleep(SYNC_EVERY);
            }
        })?;
        Ok(trail)
    }

    /// Ends the run cleanly, with all of it on disk. Only the first call does so.
    pub(crate) fn stop(&self) -> Result<(), Unrecorded> {
        if std::mem::replace(&mut self.lock().is_stopped, true) {
            return Ok(());
        }
        self.write(Event::Stop, false)?;
        self.sync()
    }

    /// Whether a tool may run. After a failure, this is also what finds that writes work again.
    pub(crate) fn ready(&self) -> Result<(), Unrecorded> {
        let mut writer = self.lock();
        writer.catch_up(&self.key)?;
        if writer.is_disk_failing { Err(Unrecorded) } else { Ok(()) }
    }

    pub(crate) fn record<T>(&self, event: Event, reply: T) -> Result<Recorded<T>, Unrecorded> {
        self.write(event, false).map(|()| Recorded(reply))
    }

    /// Opens a call's record. `arguments` are as sent, where they could be read.
    pub(crate) fn begin(
        &self,
        who: Who,
        tool: Option<&str>,
        arguments: Option<&Value>,
    ) -> PendingCall<'_> {
        let started = Instant::now();
        let record = CallRecord {
            who,
            tool: tool.map(|name| text::bounded(name, MAX_TOOL_NAME).into_owned()),
            outcome: Outcome::Cancelled,
            duration_us: 0,
            count: 1,
            fingerprint: arguments.map(|arguments| self.key.fingerprint(arguments)),
            touched: Vec::new(),
        };
        PendingCall { trail: self, record: Some(record), started, has_run: false }
    }

    fn write(&self, event: Event, must_keep: bool) -> Result<(), Unrecorded> {
        let mut writer = self.lock();
        // Read under the lock, so that times rise along the chain.
        let time = Timestamp::now();
        if writer.catch_up(&self.key).is_err() {
            writer.backlog.extend(must_keep.then_some((time, event)));
            return Err(Unrecorded);
        }
        writer.chain.append(&self.key, time, &event).map_err(|error| {
            writer.backlog.push_back((time, event));
            report(&error)
        })
    }

    fn sync(&self) -> Result<(), Unrecorded> {
        // Held throughout, so that stopping waits for a sync that is under way.
        let mut failed = self.failed_sync.lock().unwrap_or_else(PoisonError::into_inner);
        let retry = failed.take();
        let was_failing = retry.is_some();
        let Some(sync) = self.lock().chain.sink.unsynced().or(retry) else { return Ok(()) };

        let result = sync();
        self.lock().is_disk_failing = result.is_err();
        *failed = result.is_err().then_some(sync);
        result.map_err(|error| if was_failing { Unrecorded } else { report(&error) })
    }

    fn lock(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer {
    fn catch_up(&mut self, key: &AuditKey) -> Result<(), Unrecorded> {
        while let Some((time, event)) = self.backlog.front() {
            self.chain.append(key, *time, event).map_err(|_| Unrecorded)?;
            self.backlog.pop_front();
            if self.backlog.is_empty() {
                tracing::warn!("the audit trail takes writes again");
            }
        }
        Ok(())
    }
}

fn report(error: &io::Error) -> Unrecorded {
    tracing::error!(%error, "cannot write the audit trail; no tool runs until it takes writes again");
    Unrecorded
}

/// A call whose record is owed. Dropped unfinished, it is recorded as cancelled.
pub(crate) struct PendingCall<'a> {
    trail: &'a Trail,
    record: Option<CallRecord>,
    started: Instant,
    has_run: bool,
}

impl PendingCall<'_> {
    /// Lets the tool run, if its record can be expected to be written. From here on the record is
    /// kept through any failure of the disk.
    pub(crate) fn permit_run(&mut self) -> Result<(), Unrecorded> {
        self.trail.ready().inspect_err(|_| self.record = None)?;
        self.has_run = true;
        Ok(())
    }

    pub(crate) fn touched(&mut self, ids: &[String]) {
        if let Some(record) = &mut self.record {
            record.touched = ids.iter().map(|id| self.trail.key.touched(id)).collect();
        }
    }

    pub(crate) fn finish<T>(
        mut self,
        outcome: Outcome,
        reply: T,
    ) -> Result<Recorded<T>, Unrecorded> {
        self.write(outcome).map(|()| Recorded(reply))
    }

    fn write(&mut self, outcome: Outcome) -> Result<(), Unrecorded> {
        let record = self.record.take().ok_or(Unrecorded)?;
        let duration_us = self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        self.trail.write(Event::Call(CallRecord { outcome, duration_us, ..record }), self.has_run)
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        // Nobody is left to tell of a failure, and the log has it.
        let _ = self.write(Outcome::Cancelled);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;
    use crate::access::{Origin, Transport};
    use crate::audit::Memory;
    use crate::audit::chain::Place;

    /// A disk whose writes and syncs can be made to fail.
    #[derive(Clone, Default)]
    struct Disk {
        memory: Memory,
        is_full: Arc<AtomicBool>,
        cannot_sync: Arc<AtomicBool>,
    }

    fn unless(fault: &AtomicBool) -> io::Result<()> {
        if fault.load(Ordering::SeqCst) { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    impl Sink for Disk {
        fn append(&mut self, place: Place<'_>, line: &[u8]) -> io::Result<()> {
            unless(&self.is_full).and_then(|()| self.memory.append(place, line))
        }

        fn unsynced(&mut self) -> Option<SyncJob> {
            let fault = Arc::clone(&self.cannot_sync);
            Some(Box::new(move || unless(&fault)))
        }
    }

    fn started() -> (Arc<Trail>, Disk) {
        let (disk, key) = (Disk::default(), AuditKey::from_text(&"k".repeat(32)).unwrap());
        (Trail::start(key, disk.clone(), &Event::Stop).unwrap(), disk)
    }

    fn begin<'a>(trail: &'a Trail, tool: &str) -> PendingCall<'a> {
        trail.begin(Who::new(None, Origin::local(Transport::Test)), Some(tool), None)
    }

    #[test]
    fn calls_that_ran_keep_their_records_through_a_full_disk_and_no_other_runs() {
        let (trail, disk) = started();
        let mut running = [begin(&trail, "first"), begin(&trail, "second")];
        assert!(running.iter_mut().all(|call| call.permit_run().is_ok()));

        disk.is_full.store(true, Ordering::SeqCst);
        assert!(running.into_iter().all(|call| call.finish(Outcome::Ok, ()).is_err()));
        assert!(begin(&trail, "barred").permit_run().is_err());

        disk.is_full.store(false, Ordering::SeqCst);
        assert!(begin(&trail, "later").permit_run().is_ok());
        let written: Vec<_> = disk.memory.records()[1..]
            .iter()
            .map(|record| format!("{} {}", record["seq"], record["tool"]))
            .collect();
        assert_eq!(written, ["2 \"first\"", "3 \"second\"", "4 \"later\""]);
    }

    #[test]
    fn no_tool_runs_while_syncing_fails() {
        let (trail, disk) = started();
        for is_failing in [true, false] {
            disk.cannot_sync.store(is_failing, Ordering::SeqCst);
            assert_eq!((trail.sync().is_err(), trail.ready().is_err()), (is_failing, is_failing));
        }
    }
}
