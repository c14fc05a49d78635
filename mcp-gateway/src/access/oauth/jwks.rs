//! Caches the issuer's keys. Callers can trigger at most one fetch per `MIN_FETCH_INTERVAL`.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use jsonwebtoken::Header;
use tokio::sync::watch;
use tokio::time::timeout;

use super::issuer::{FETCH_WITHIN, Issuer, SigningKey};
use crate::util::net;

const REFRESH_EVERY: Duration = Duration::from_mins(5);
const RETRY_EVERY: Duration = Duration::from_secs(5);
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(10);
/// How long fetched keys stay valid, even during an outage. The issuer may have withdrawn a key since.
const TRUSTED_FOR: Duration = Duration::from_hours(1);

pub(super) struct Jwks {
    issuer: Issuer,
    cache: watch::Sender<Cache>,
    /// The number of fetches requested so far.
    fetch_requests: watch::Sender<u64>,
    last_request: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct Cache {
    keys: Option<(Arc<[SigningKey]>, Instant)>,
    requests_served: u64,
    is_failing: bool,
}

impl Jwks {
    pub(super) fn new(issuer: Issuer) -> Self {
        Self {
            issuer,
            cache: watch::Sender::default(),
            fetch_requests: watch::Sender::default(),
            last_request: Mutex::default(),
        }
    }

    pub(super) fn start(&self) -> Result<()> {
        Ok(net::in_background(
            "oauth",
            refresh(self.issuer.clone(), self.cache.clone(), self.fetch_requests.subscribe()),
        )?)
    }

    pub(super) fn probe(&self) -> Result<usize> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(self.issuer.keys())?.len())
    }

    /// Returns the issuer's keys, and first requests a fetch if no cached key matches `header`.
    /// Returns `None` if that fetch fails or finds no keys.
    pub(super) async fn keys_for(&self, header: &Header) -> Option<Arc<[SigningKey]>> {
        let cached = self.cached().filter(|keys| keys.iter().any(|key| key.is_named_by(header)));
        if cached.is_some() {
            return cached;
        }
        let request = self.request_fetch();
        let mut cache = self.cache.subscribe();
        // The timeout covers two fetches, because an earlier fetch may still be running.
        drop(
            timeout(FETCH_WITHIN * 2, cache.wait_for(|cache| cache.requests_served >= request))
                .await,
        );
        let is_failing = self.cache.borrow().is_failing;
        self.cached().filter(|keys| !is_failing && !keys.is_empty())
    }

    /// Returns the cached keys, or `None` if there are none or they are older than `TRUSTED_FOR`.
    pub(super) fn cached(&self) -> Option<Arc<[SigningKey]>> {
        let cache = self.cache.borrow();
        cache
            .keys
            .as_ref()
            .filter(|(_, fetched)| fetched.elapsed() < TRUSTED_FOR)
            .map(|(keys, _)| Arc::clone(keys))
    }

    /// Requests a fetch and returns the request's number. Within `MIN_FETCH_INTERVAL` of the last
    /// request, returns the number of that request instead, which may already be complete.
    fn request_fetch(&self) -> u64 {
        let mut last = self.last_request.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| last.elapsed() >= MIN_FETCH_INTERVAL) {
            *last = Some(Instant::now());
            self.fetch_requests.send_modify(|fetch_requests| *fetch_requests += 1);
        }
        *self.fetch_requests.borrow()
    }
}

async fn refresh(
    issuer: Issuer,
    cache: watch::Sender<Cache>,
    mut fetch_requests: watch::Receiver<u64>,
) {
    let mut was_failing = false;
    loop {
        let served = *fetch_requests.borrow_and_update();
        let fetched = issuer.keys().await;
        match &fetched {
            Ok(keys) if was_failing || cache.borrow().keys.is_none() => {
                tracing::info!(keys = keys.len(), "fetched the issuer's keys");
            }
            Err(error) if !was_failing => tracing::error!(
                cause = format!("{error:#}"),
                "the issuer's keys cannot be fetched, so a token is refused unless its key was fetched in the last hour"
            ),
            _ => {}
        }
        was_failing = fetched.is_err();
        cache.send_modify(|cache| {
            cache.keys =
                fetched.map(|keys| (keys.into(), Instant::now())).ok().or(cache.keys.take());
            cache.requests_served = served;
            cache.is_failing = was_failing;
        });
        let pause = if was_failing { RETRY_EVERY } else { REFRESH_EVERY };
        if let Ok(Err(_gateway_is_gone)) = timeout(pause, fetch_requests.changed()).await {
            return;
        }
    }
}
