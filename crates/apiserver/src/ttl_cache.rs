//! A bounded cache of recent verdicts.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::RwLock;
use ring::digest::{Context, SHA256};
use tokio::time::Instant;

const CAPACITY: usize = 8192;

/// The digest of a question. It keeps credentials out of memory, and gives every entry the same size.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CacheKey([u8; 32]);

impl CacheKey {
    /// The key for a question made of these parts.
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut context = Context::new(&SHA256);
        for part in parts {
            context.update(&part.as_ref().len().to_le_bytes());
            context.update(part.as_ref());
        }
        let mut key = [0; 32];
        key.copy_from_slice(context.finish().as_ref());
        Self(key)
    }
}

/// Remembers up to 8192 answers, each for its own time.
pub struct TtlCache<V>(RwLock<HashMap<CacheKey, (Instant, V)>>);

impl<V> Default for TtlCache<V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<V: Clone> TtlCache<V> {
    /// The answer, unless it has expired.
    pub fn get(&self, key: &CacheKey) -> Option<V> {
        self.0.read().get(key).filter(|(expiry, _)| Instant::now() < *expiry).map(|(_, value)| value.clone())
    }

    /// Remembers an answer for `ttl`, or until the cache overflows.
    pub fn insert(&self, key: CacheKey, value: V, ttl: Duration) {
        let now = Instant::now();
        let Some(expiry) = now.checked_add(ttl).filter(|expiry| *expiry > now) else { return };
        let mut entries = self.0.write();
        if entries.len() >= CAPACITY {
            // Freeing at least half keeps the cost of this sweep constant per insert.
            let mut kept = 0;
            entries.retain(|_, (expiry, _)| {
                kept += usize::from(now < *expiry);
                now < *expiry && kept <= CAPACITY / 2
            });
        }
        entries.insert(key, (expiry, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_answer_lasts_for_its_time_only() {
        let (cache, key) = (TtlCache::default(), CacheKey::of(["ab", "c"]));
        cache.insert(key, 1, Duration::from_secs(10));
        assert_eq!((cache.get(&key), cache.get(&CacheKey::of(["a", "bc"]))), (Some(1), None));
        tokio::time::advance(Duration::from_secs(10)).await;
        assert_eq!(cache.get(&key), None);
    }

    #[test]
    fn the_cache_stays_within_its_capacity() {
        let cache = TtlCache::default();
        for number in 0..3 * CAPACITY {
            let key = CacheKey::of([number.to_le_bytes()]);
            cache.insert(key, number, Duration::from_secs(600));
            assert_eq!(cache.get(&key), Some(number));
            assert!(cache.0.read().len() <= CAPACITY);
        }
    }
}
