//! The keys that a running server accepts, reloaded whenever the key file changes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use foldhash::HashMap;
use jiff::Timestamp;
use subtle::ConstantTimeEq;

use super::file::{Key, KeyFile};
use super::store::KeyStore;
use super::token;
use crate::access::caller::Caller;
use crate::access::denial::{Denial, Denied};

/// How often the key file is read. The whole text is compared, because timestamps and inode numbers
/// miss some ways of replacing a file.
const POLL_EVERY: Duration = Duration::from_millis(500);

pub(in crate::access) struct KeyRing {
    store: KeyStore,
    by_id: RwLock<HashMap<String, KeyEntry>>,
    /// Whether keys have ever been set up. Once true, this flag stays true.
    is_set_up: AtomicBool,
}

struct KeyEntry {
    key: Key,
    is_revoked: bool,
    caller: Caller,
}

impl KeyRing {
    pub(in crate::access) fn load(store: KeyStore) -> Result<Arc<Self>> {
        let file = store.load()?;
        let is_set_up = AtomicBool::new(file.is_some());
        Ok(Arc::new(Self { store, by_id: RwLock::new(by_id(file.unwrap_or_default())), is_set_up }))
    }

    /// Starts the thread that reloads the key file when it changes. The thread ends when the ring is dropped.
    pub(in crate::access) fn follow(self: &Arc<Self>) -> Result<()> {
        let ring = Arc::downgrade(self);
        let follow = move || {
            let mut seen = None;
            while let Some(ring) = ring.upgrade() {
                let text = ring.text().map_err(|error| format!("{error:#}"));
                if seen.as_ref() != Some(&text) {
                    ring.reload(&text);
                    seen = Some(text);
                }
                drop(ring);
                thread::sleep(POLL_EVERY);
            }
        };
        thread::Builder::new().name("keys".into()).spawn(follow)?;
        Ok(())
    }

    fn text(&self) -> Result<Option<String>> {
        match self.store.text()? {
            None if self.is_set_up() => None
                .with_context(|| format!("the key file {} is missing", self.store.path.display())),
            text => Ok(text),
        }
    }

    /// Replaces the keys with those in `text`. If the file is unusable, every key is dropped,
    /// because the file may have contained a revocation.
    fn reload(&self, text: &Result<Option<String>, String>) {
        let file = match text {
            Ok(None) => return,
            Ok(Some(text)) => self.store.parse(text).map_err(|error| format!("{error:#}")),
            Err(cause) => Err(cause.clone()),
        };
        self.is_set_up.store(true, Ordering::Relaxed);
        let (keys, fault) =
            file.map_or_else(|cause| (HashMap::default(), Some(cause)), |file| (by_id(file), None));
        let count = keys.len();
        let _old = std::mem::replace(
            &mut *self.by_id.write().unwrap_or_else(PoisonError::into_inner),
            keys,
        );
        if let Some(cause) = fault {
            tracing::error!(cause, "every key is refused until the key file can be used again");
        } else {
            tracing::info!(
                file = &*self.store.path.to_string_lossy(),
                keys = count,
                "read the callers' keys"
            );
        }
        if let Err(error) = self.store.mark_keys_in_use() {
            tracing::warn!(%error, "cannot note in the state directory that keys are in use");
        }
    }

    pub(in crate::access) fn is_set_up(&self) -> bool {
        self.is_set_up.load(Ordering::Relaxed)
    }

    /// Returns the caller for a presented key. The lookup depends only on the key's id, which is
    /// not secret. The denial of a revoked or expired key names the key's owner.
    pub(in crate::access) fn identify(&self, text: &[u8]) -> Result<Caller, Denied> {
        let hash = token::hash(text);
        let by_id = self.by_id.read().unwrap_or_else(PoisonError::into_inner);
        let found = token::id_of(text).and_then(|id| by_id.get(id));
        let KeyEntry { key, is_revoked, caller } = found
            .filter(|found| found.key.sha256.ct_eq(&hash).into())
            .ok_or(Denial::Invalid("the key is not known"))?;
        let cause = match (is_revoked, key.expires.is_some() && key.has_expired(Timestamp::now())) {
            (true, _) => "the key is revoked",
            (_, true) => "the key has expired",
            _ => return Ok(caller.clone()),
        };
        Err(Denied { denial: Denial::Invalid(cause), caller: Some(caller.clone()) })
    }
}

fn by_id(file: KeyFile) -> HashMap<String, KeyEntry> {
    let mut by_id = HashMap::default();
    for mut owner in file.callers {
        for key in std::mem::take(&mut owner.keys) {
            let caller = owner.caller(&key.id);
            by_id.insert(
                key.id.clone(),
                KeyEntry { key, is_revoked: owner.revoked.is_some(), caller },
            );
        }
    }
    by_id
}
