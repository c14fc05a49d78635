//! Bounds the open connections. At the bound, the one that has waited longest for its client makes
//! way, so that idle and slow clients cannot keep another out.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;

/// A connection that was told to make way may have taken up a request just then.
const EVICT_AGAIN_AFTER: Duration = Duration::from_millis(10);
const WARN_EVERY: Duration = Duration::from_mins(1);

type Open = Arc<Mutex<HashMap<u64, Arc<Connection>>>>;

pub(super) struct Connections {
    limit: usize,
    room: Arc<Semaphore>,
    open: Open,
    admitted: u64,
    warned: Option<Instant>,
    /// Each [`Connection`] holds a receiver, so the channel closes when all their requests have ended.
    stopping: watch::Sender<bool>,
}

/// Shared by a socket's task and its requests, which may outlive the socket.
pub(super) struct Connection {
    pub(super) peer: IpAddr,
    /// `None` while the gateway is working on a request, and not waiting to read or write.
    waiting_since: Mutex<Option<Instant>>,
    evict: Notify,
    stopping: watch::Receiver<bool>,
}

/// A socket's place within the bound.
pub(super) struct ConnectionSlot {
    pub(super) connection: Arc<Connection>,
    key: u64,
    open: Open,
    _permit: OwnedSemaphorePermit,
}

/// While this lives, its connection does not make way.
pub(super) struct Serving(Arc<Connection>);

#[derive(PartialEq, Eq)]
pub(super) enum Interruption {
    Evicted,
    ServerStops,
}

impl Connections {
    /// Twice as many as calls, so that there is always one that can make way.
    pub(super) fn for_calls(calls_in_flight: usize) -> Self {
        let limit = within_descriptor_limit(2 * calls_in_flight);
        Self {
            limit,
            room: Arc::new(Semaphore::new(limit)),
            open: Open::default(),
            admitted: 0,
            warned: None,
            stopping: watch::Sender::new(false),
        }
    }

    /// Fewer than were asked for, where descriptors are short.
    pub(super) fn calls(&self) -> usize {
        self.limit / 2
    }

    pub(super) async fn admit(&mut self, peer: IpAddr) -> ConnectionSlot {
        let mut room = Arc::clone(&self.room).try_acquire_owned().ok();
        let room = loop {
            if let Some(room) = room {
                break room;
            }
            self.evict_one();
            let freed = timeout(EVICT_AGAIN_AFTER, Arc::clone(&self.room).acquire_owned()).await;
            room = freed.ok().and_then(Result::ok);
        };
        let connection = Arc::new(Connection {
            peer,
            waiting_since: Mutex::new(Some(Instant::now())),
            evict: Notify::new(),
            stopping: self.stopping.subscribe(),
        });
        self.admitted += 1;
        lock(&self.open).insert(self.admitted, Arc::clone(&connection));
        ConnectionSlot {
            connection,
            key: self.admitted,
            open: Arc::clone(&self.open),
            _permit: room,
        }
    }

    /// Asks every connection to close after its request, and waits for them and their requests.
    pub(super) async fn drain(self) {
        self.stopping.send_replace(true);
        self.stopping.closed().await;
    }

    fn evict_one(&mut self) {
        if self.warned.is_none_or(|warned| warned.elapsed() > WARN_EVERY) {
            self.warned = Some(Instant::now());
            tracing::warn!(
                limit = self.limit,
                "at the limit on connections, so idle and slow ones are closed; \
                 it is twice `limits.calls_in_flight`, or half of `ulimit -n` if that is less"
            );
        }
        let open = lock(&self.open);
        let waiting = open.values().filter_map(|open| Some(((*lock(&open.waiting_since))?, open)));
        if let Some((_, longest)) = waiting.min_by_key(|(since, _)| *since) {
            longest.evict.notify_one();
        }
    }
}

impl Connection {
    pub(super) fn serve(self: Arc<Self>) -> Serving {
        *lock(&self.waiting_since) = None;
        Serving(self)
    }

    pub(super) async fn interruption(&self) -> Interruption {
        tokio::select! {
            biased;
            () = self.evicted() => Interruption::Evicted,
            () = self.server_stops() => Interruption::ServerStops,
        }
    }

    async fn evicted(&self) {
        loop {
            self.evict.notified().await;
            if lock(&self.waiting_since).is_some() {
                return;
            }
        }
    }

    /// Ends once the gateway has waited for the client for `wait`.
    pub(super) async fn stalls(&self, wait: Duration) {
        loop {
            tokio::time::sleep(wait).await;
            if lock(&self.waiting_since).is_some_and(|since| since.elapsed() >= wait) {
                return;
            }
        }
    }

    async fn server_stops(&self) {
        // An error means that the server is gone already.
        let _ = self.stopping.clone().wait_for(|is_stopping| *is_stopping).await;
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        *lock(&self.0.waiting_since) = Some(Instant::now());
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        lock(&self.open).remove(&self.key);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Leaves half of the process's descriptors to the trail and the sources, after raising its soft
/// limit as far as that needs.
#[cfg(unix)]
fn within_descriptor_limit(wanted: usize) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let needed = 2 * wanted as u64;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed) {
        let current = Some(maximum.map_or(needed, |maximum| maximum.min(needed)));
        // If this is refused, the old limit is read back.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
    match getrlimit(Resource::Nofile).current.and_then(|limit| usize::try_from(limit / 2).ok()) {
        Some(possible) if possible < wanted => {
            tracing::warn!(
                "the limit on open files allows {possible} connections, not {wanted}; \
                 raise it to {needed} (`ulimit -n`), or lower `limits.calls_in_flight`"
            );
            possible
        }
        _ => wanted,
    }
}

#[cfg(not(unix))]
fn within_descriptor_limit(wanted: usize) -> usize {
    wanted
}
