//! Clients write, list, watch and compact at random and at once, across restarts. What each of them saw must then fit
//! a model: the acknowledged writes, one after the other.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use keelson_storage::{
    Cache, Freshness, ListRequest, RangeRequest, Revision, Storage, StorageError, WatchEvent, WatchRequest, WatchStart,
};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::contract::Backend;
use crate::support::{cache_of, indexed, next_event, text};

const RESTARTS: usize = 2;
const CLIENTS: usize = 4;
const STEPS: usize = 50;

/// Each key's value, and when it was written.
type State = BTreeMap<String, (String, Revision)>;

#[derive(Clone, Debug)]
struct Write {
    key: String,
    expected: Option<Revision>,
    value: Option<String>,
}

#[derive(Debug)]
enum Seen {
    Acknowledged(Write, Revision),
    Refused { write: Write, error: StorageError, before: Revision },
    Read { state: State, at: Revision, is_latest: bool },
}

#[derive(Default)]
struct Log {
    acknowledged: AtomicU64,
    /// Each with the newest revision that had been acknowledged when its request began.
    seen: Mutex<Vec<(Revision, Seen)>>,
}

struct Client {
    store: Arc<dyn Storage>,
    cache: Cache,
    log: Arc<Log>,
    random: Rng,
}

pub(crate) async fn check(mut backend: impl Backend, seed: u64) {
    let (log, mut random) = (Arc::new(Log::default()), Rng::with_seed(seed));
    for _ in 0..=RESTARTS {
        let store = backend.open().await;
        let cache = cache_of(&store, "/keys/");
        let mut clients = JoinSet::new();
        for _ in 0..CLIENTS {
            let (store, cache, log, random) = (store.clone(), cache.clone(), log.clone(), random.fork());
            clients.spawn(Client { store, cache, log, random }.run());
        }
        let watched = tokio::spawn(watch_until_closed(cache.clone()));
        clients.join_all().await;
        cache.close();
        let (states, last) = (watched.await.unwrap(), store.revision().await.unwrap());
        assert!(states.keys().copied().eq(*states.keys().next().unwrap()..=last), "seed {seed}: the watch has a gap");
        log.seen.lock().extend(states.into_iter().map(|(at, state)| (0, Seen::Read { state, at, is_latest: false })));
    }
    verify(&log.seen.lock(), seed);
}

impl Client {
    async fn run(mut self) {
        for _ in 0..STEPS {
            let floor = self.log.acknowledged.load(Ordering::SeqCst);
            let past = floor.saturating_sub(self.random.u64(0..8)).max(1);
            let seen = match self.random.u8(0..12) {
                0 => self.range(None).await,
                1 => self.range(Some(past)).await,
                2 => self.list(Freshness::Latest).await,
                3 => self.list(Freshness::Exact(past)).await,
                4 => self.store.compact(past).await.map(|()| None).unwrap(),
                _ => Some(self.write().await),
            };
            self.log.seen.lock().extend(seen.map(|seen| (floor, seen)));
        }
    }

    async fn write(&mut self) -> Seen {
        let key = format!("/keys/{}", self.random.u8(0..4));
        let expected = self.cache.get(&key, Freshness::Any).await.unwrap().map(|item| item.revision());
        let value = (expected.is_none() || self.random.u8(0..4) > 0).then(|| self.random.u32(..).to_string());
        let outcome = match (expected, &value) {
            (None, Some(value)) => self.cache.create(&key, indexed(value), None).await.map(|item| item.revision()),
            (_, Some(value)) => self.store.put(&key, expected, indexed(value).bytes, None).await,
            (_, None) => self.cache.delete(&key, expected.unwrap()).await,
        };
        let write = Write { key, expected, value };
        match outcome {
            Ok(revision) => {
                self.log.acknowledged.fetch_max(revision, Ordering::SeqCst);
                Seen::Acknowledged(write, revision)
            }
            Err(error) => Seen::Refused { write, error, before: self.store.revision().await.unwrap() },
        }
    }

    async fn range(&self, revision: Option<Revision>) -> Option<Seen> {
        let range = unless_compacted(self.store.range(RangeRequest { revision, ..RangeRequest::default() }).await)?;
        let state = range.entries.iter().map(|entry| (entry.key.to_string(), (text(&entry.value), entry.revision)));
        assert_eq!(revision.unwrap_or(range.revision), range.revision);
        Some(Seen::Read { state: state.collect(), at: range.revision, is_latest: revision.is_none() })
    }

    /// In pages, with others' writes between them.
    async fn list(&self, freshness: Freshness) -> Option<Seen> {
        let mut request = ListRequest { freshness, limit: Some(2), ..ListRequest::default() };
        let mut state = State::new();
        loop {
            let page = unless_compacted(self.cache.list(request.clone()).await)?;
            state.extend(page.items.iter().map(|item| (item.key().to_owned(), (text(item.bytes()), item.revision()))));
            if page.next.is_none() {
                return Some(Seen::Read { state, at: page.revision, is_latest: freshness == Freshness::Latest });
            }
            (request.start, request.freshness) = (page.next, Freshness::Exact(page.revision));
            tokio::task::yield_now().await;
        }
    }
}

fn unless_compacted<T>(outcome: Result<T, StorageError>) -> Option<T> {
    (!matches!(outcome, Err(StorageError::Compacted { .. }))).then(|| outcome.unwrap())
}

/// The state after the initial events, and after each later one.
async fn watch_until_closed(cache: Cache) -> BTreeMap<Revision, State> {
    let request = WatchRequest { start: WatchStart::WithInitial(Freshness::Latest), ..WatchRequest::default() };
    let mut watcher = cache.watch(request).await.unwrap();
    let (mut state, mut states) = (State::new(), BTreeMap::new());
    while let Some(event) = next_event(&mut watcher).await {
        let at = match event.unwrap() {
            WatchEvent::InitialEventsEnd(revision) => revision,
            WatchEvent::Deleted(change) => state.remove(change.item().key()).map(|_| change.revision()).unwrap(),
            WatchEvent::Added(change) | WatchEvent::Modified(change) => {
                state.insert(change.item().key().to_owned(), (text(change.item().bytes()), change.revision()));
                if states.is_empty() {
                    continue;
                }
                change.revision()
            }
        };
        assert!(states.keys().next_back() < Some(&at), "event {at} is repeated or out of order");
        states.insert(at, state.clone());
    }
    states
}

fn refusal(write: &Write, state: &State) -> Option<StorageError> {
    match (write.expected, state.get(&write.key)) {
        (None, None) => None,
        (None, Some(_)) => Some(StorageError::AlreadyExists),
        (Some(_), None) => Some(StorageError::NotFound),
        (Some(expected), Some((_, written))) => (expected != *written).then_some(StorageError::Conflict),
    }
}

fn verify(log: &[(Revision, Seen)], seed: u64) {
    let writes = log.iter().filter_map(|(_, seen)| match seen {
        Seen::Acknowledged(write, revision) => Some((*revision, write)),
        _ => None,
    });
    let mut writes: Vec<_> = writes.collect();
    writes.sort_by_key(|(revision, _)| *revision);
    assert!(writes.len() > STEPS, "seed {seed}: only {} writes succeeded", writes.len());

    let mut model = BTreeMap::from([(1, State::new())]);
    for (next, (revision, write)) in (2..).zip(writes) {
        let mut state = model[&(next - 1)].clone();
        assert_eq!((revision, refusal(write, &state)), (next, None), "seed {seed}: {write:?}");
        match &write.value {
            Some(value) => state.insert(write.key.clone(), (value.clone(), revision)),
            None => state.remove(&write.key),
        };
        model.insert(revision, state);
    }
    for (floor, seen) in log {
        let fits = match seen {
            Seen::Acknowledged(_, revision) => revision > floor,
            Seen::Refused { write, error, before } => {
                model.range(floor..=before).any(|(_, state)| refusal(write, state).as_ref() == Some(error))
            }
            Seen::Read { state, at, is_latest } => model[at] == *state && (!is_latest || at >= floor),
        };
        assert!(fits, "seed {seed}: after revision {floor}, {seen:?}");
    }
}
