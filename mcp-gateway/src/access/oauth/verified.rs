//! Caches verified tokens, because checking a signature costs several times as much as a call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest, Sha256};

use crate::access::Caller;

/// The cache is cleared once the total length of the cached tokens reaches this many bytes.
const MAX_BYTES: usize = 4 << 20;

/// A cache of verified tokens, where `K` is a set of keys. An entry is valid only for the set that
/// verified it, so every token is verified again after each fetch of the keys.
pub(super) struct Verified<K: ?Sized>(Mutex<Option<Cache<K>>>);

struct Cache<K: ?Sized> {
    keys: Arc<K>,
    /// Each token's caller and `exp` claim, keyed by the token's hash. The token itself is not stored.
    by_hash: HashMap<[u8; 32], (Caller, u64)>,
    bytes: usize,
}

impl<K: ?Sized> Verified<K> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Returns the caller of a cached token that has not expired. `now` is in Unix seconds, like `exp`.
    pub(super) fn find(&self, token: &[u8], keys: &Arc<K>, now: u64) -> Option<Caller> {
        let hash: [u8; 32] = Sha256::digest(token).into();
        let cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cache = cache.as_ref().filter(|cache| Arc::ptr_eq(&cache.keys, keys))?;
        cache
            .by_hash
            .get(&hash)
            .filter(|(_, expiry)| now < *expiry)
            .map(|(caller, _)| caller.clone())
    }

    pub(super) fn add(&self, token: &[u8], keys: Arc<K>, caller: Caller, expiry: u64) {
        let hash = Sha256::digest(token).into();
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        cache.take_if(|cache| !Arc::ptr_eq(&cache.keys, &keys) || cache.bytes >= MAX_BYTES);
        let cache = cache.get_or_insert_with(|| Cache { keys, by_hash: HashMap::new(), bytes: 0 });
        if cache.by_hash.insert(hash, (caller, expiry)).is_none() {
            cache.bytes += token.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_counts_until_it_expires_and_only_under_the_keys_that_it_passed_with() {
        let (verified, keys) = (Verified::new(), Arc::new(1));
        verified.add(b"token", Arc::clone(&keys), Caller::new("bot"), 100);
        assert_eq!(verified.find(b"token", &keys, 99).unwrap().name(), "bot");
        assert!(verified.find(b"token", &keys, 100).is_none());
        assert!(verified.find(b"token.", &keys, 99).is_none());

        let fetched_anew = Arc::new(1);
        assert!(verified.find(b"token", &fetched_anew, 99).is_none());
        verified.add(b"another", Arc::clone(&fetched_anew), Caller::new("bot"), 100);
        assert!(verified.find(b"token", &fetched_anew, 99).is_none());
    }

    #[test]
    fn past_its_bound_it_starts_anew() {
        let (verified, keys) = (Verified::new(), Arc::new(()));
        let tokens = [0, 1, 2].map(|byte| vec![byte; MAX_BYTES / 2]);
        for token in &tokens {
            verified.add(token, Arc::clone(&keys), Caller::new("bot"), 1);
        }
        assert_eq!(
            tokens.map(|token| verified.find(&token, &keys, 0).is_some()),
            [false, false, true]
        );
    }
}
