//! The audit run that all requests share, and the thread that signs it and syncs it to disk.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::sync::{Notify, watch};

use super::chain::{Chain, Sink};
use super::writer::{Queued, Writer};
use super::{Unrecorded, Watcher};
use crate::audit::checkpoint::{self, Checkpoint};
use crate::audit::key::AuditKey;
use crate::audit::line::TrailKeys;
use crate::audit::record::Event;
use crate::util::lock;
use crate::util::random;

/// Twice a second, so that every record is signed and on disk within one second.
const TICK_MS: i32 = 500;
const CHECKPOINT_EVERY: Duration = Duration::from_mins(1);

/// With more tools than this running, others are about to end, so it pays to wait for their records.
const BUSY_ABOVE: usize = 8;
/// With larger groups, all callers would wait for the same sync while the processors idle.
const FULL_GROUP: u64 = 24;
/// A busy gateway writes at the end of each period of this length, or once a group is full.
const GROUP_EVERY: Duration = Duration::from_millis(4);

pub(crate) struct Trail {
    pub(super) key: AuditKey,
    writer: Mutex<Writer>,
    /// The last record synced to disk. This mutex stays locked during a sync, so `stop` waits for a
    /// running sync.
    synced: Mutex<Option<Checkpoint>>,
    /// The channel that reports sync progress, present only if replies wait for the sync.
    commits: Option<watch::Sender<Commit>>,
    sync_thread: OnceLock<Thread>,
    pub(super) watcher: OnceLock<Box<dyn Watcher>>,
    /// The calls whose tools have started, and whose records are not queued yet.
    pub(super) running: AtomicUsize,
    /// Wakes the calls that wait for others, once enough have come or few tools are running.
    group_ends: Notify,
    started: Instant,
}

/// The last `seq` that a sync attempted, and the last `seq` that was synced successfully.
#[derive(Clone, Copy, Default)]
struct Commit {
    tried: u64,
    done: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WriteTiming {
    WithOthers,
    AtOnce,
}

/// Proof that a record was written. Only the trail can create a `Recorded`, and every reply is
/// built from one.
#[derive(Debug)]
#[must_use]
pub(crate) struct Recorded<T>(T);

impl<T> Recorded<T> {
    pub(crate) fn into_inner(self) -> T {
        self.0
    }
}

impl Trail {
    /// Starts a new run, whose first record is `start`.
    pub(crate) fn start(keys: TrailKeys, sink: Box<dyn Sink>, start: &Event) -> Result<Arc<Self>> {
        let commits = sink.syncs_before_replies().then(watch::Sender::default);
        let key = keys.audit.clone();
        let mut chain = Chain::new(&random::hex::<8>()?, keys, sink);
        let mut first = [(Timestamp::now(), start.clone())].into();
        chain.append(&mut first, false).context("cannot write the audit trail")?;
        let writer = Mutex::new(Writer::new(chain));
        let trail = Arc::new(Self {
            key,
            writer,
            synced: Mutex::default(),
            commits,
            sync_thread: OnceLock::new(),
            watcher: OnceLock::new(),
            running: AtomicUsize::new(0),
            group_ends: Notify::new(),
            started: Instant::now(),
        });

        let weak = Arc::downgrade(&trail);
        let sync_thread =
            thread::Builder::new().name("audit".into()).spawn(move || sync_periodically(&weak))?;
        trail.sync_thread.get_or_init(|| sync_thread.thread().clone());
        Ok(trail)
    }

    /// Ends the run cleanly and syncs it to disk. Later calls do nothing.
    pub(crate) fn stop(&self) -> Result<(), Unrecorded> {
        let stop = |writer: &mut Writer, now| {
            // A disturbance must be recorded before `stop` is. The sync below reports a failure.
            let _ = writer.repair(now);
            writer.stop(now)
        };
        let stopped =
            self.with_writer(|writer, now| (!writer.is_stopped).then(|| stop(writer, now)));
        let Some(stopped) = stopped else { return Ok(()) };
        let synced = self.sync();
        self.log_checkpoint();
        stopped.and(synced)
    }

    /// Checks that the trail is writable, which is required before a tool runs.
    pub(crate) fn ready(&self) -> Result<(), Unrecorded> {
        lock(&self.writer).ready()
    }

    pub(crate) async fn record<T>(
        &self,
        event: Event,
        reply: T,
    ) -> Result<Recorded<T>, Unrecorded> {
        self.committed(
            self.with_writer(|writer, now| writer.queue(now, event)),
            WriteTiming::WithOthers,
            reply,
        )
        .await
    }

    /// Records changes that take effect whether or not the trail is writable. After a failure the
    /// records stay queued, and no tool runs before they are written.
    pub(crate) fn record_changes(
        &self,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<(), Unrecorded> {
        self.with_writer(|writer, now| writer.write_changes(now, events))
    }

    pub(super) fn with_writer<T>(&self, write: impl FnOnce(&mut Writer, Timestamp) -> T) -> T {
        let mut writer = lock(&self.writer);
        // The time is read under the lock, so that times increase along the chain.
        write(&mut writer, Timestamp::now())
    }

    /// Writes all queued records. A failure is logged, and stops tools from running.
    pub(crate) fn flush(&self) {
        let _ = lock(&self.writer).flush();
    }

    /// Waits until the queued record is written, and synced if the sink requires it. Concurrent
    /// requests share one write, and one sync covers every record written during the previous sync.
    pub(super) async fn committed<T>(
        &self,
        queued: Queued,
        timing: WriteTiming,
        reply: T,
    ) -> Result<Recorded<T>, Unrecorded> {
        let seq = queued?;
        if timing == WriteTiming::WithOthers {
            self.let_others_queue(seq).await;
        }
        lock(&self.writer).flush_through(seq)?;
        // A refusal that was merged into a summary has nothing to sync, so a flood must not wake the thread.
        if let Some(commits) = self.commits.as_ref().filter(|commits| commits.borrow().done < seq) {
            self.sync_thread.get().inspect(|sync_thread| sync_thread.unpark());
            let mut commits = commits.subscribe();
            let commit = commits.wait_for(|commit| commit.tried >= seq).await;
            commit.ok().filter(|commit| commit.done >= seq).ok_or(Unrecorded)?;
        }
        Ok(Recorded(reply))
    }

    /// Lets other requests queue their records. The first to resume writes them all.
    async fn let_others_queue(&self, seq: u64) {
        let is_full = || seq >= lock(&self.writer).chain.head.seq + FULL_GROUP;
        if self.running.load(Ordering::Relaxed) <= BUSY_ABOVE || is_full() {
            self.group_ends.notify_waiters();
            return tokio::task::yield_now().await;
        }
        // Calls that wait for a backend end one by one, so a yield would gather only a few.
        let period = GROUP_EVERY.as_nanos();
        let end = (self.started.elapsed().as_nanos() / period + 1) * period;
        let end = self.started + Duration::from_nanos_u128(end);
        // The wait also ends with a burst's last calls, since nothing more would join it.
        let _ = Box::pin(tokio::time::timeout_at(end.into(), self.group_ends.notified())).await;
    }

    pub(super) fn sync(&self) -> Result<(), Unrecorded> {
        let mut synced = lock(&self.synced);
        let (repaired, job, checkpoint) = self.with_writer(|writer, now| {
            (writer.repair(now), writer.chain.sink.unsynced(), writer.chain.checkpoint())
        });
        let result = repaired.and_then(|()| job.map_or(Ok(()), |job| job()));
        let was_failing =
            std::mem::replace(&mut lock(&self.writer).is_sync_failing, result.is_err());
        if was_failing && result.is_ok() {
            tracing::warn!("the audit trail can be written again");
        }
        if let Some(commits) = &self.commits {
            commits.send_modify(|commit| {
                commit.tried = checkpoint.head.seq;
                commit.done = if result.is_ok() { checkpoint.head.seq } else { commit.done };
            });
        }
        result
            .map_err(|error| if was_failing { Unrecorded } else { Unrecorded::because(&error) })?;
        *synced = Some(checkpoint);
        Ok(())
    }

    /// Logs a checkpoint of the last synced record. A checkpoint of an unsynced record would make a
    /// power cut look like tampering.
    fn log_checkpoint(&self) {
        if let Some(checkpoint) = lock(&self.synced).as_ref() {
            tracing::info!(target: checkpoint::LOG_TARGET, "audit checkpoint {checkpoint}");
        }
    }
}

fn sync_periodically(trail: &Weak<Trail>) {
    let mut checkpointed = Instant::now();
    while let Some(trail) = trail.upgrade() {
        // These results can be ignored, because a failure is logged and stops tools from running.
        let _ = trail.with_writer(|writer, now| writer.catch_up(now).map(|()| writer.sign(now)));
        trail.flush();
        let _ = trail.sync();
        if checkpointed.elapsed() >= CHECKPOINT_EVERY {
            checkpointed = Instant::now();
            trail.log_checkpoint();
        }
        drop(trail);
        // Ticks are aligned to the clock, so that a flood's summary is written as soon as its second ends.
        let until_tick = TICK_MS - Timestamp::now().subsec_millisecond() % TICK_MS;
        thread::park_timeout(Duration::from_millis(until_tick.unsigned_abs().into()));
    }
}
