//! What a controller has yet to look at.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Duration;

use futures::future::join_all;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Api, Event};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// Keys that are worked on together, so that their writes share a commit.
const BATCH: usize = 32;
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LATEST_RETRY: Duration = Duration::from_secs(5);
const WORK_TIMEOUT: Duration = Duration::from_secs(60);
pub(super) const WATCH_RETRY: Duration = Duration::from_millis(200);

/// Whether a key needs another look, even if nothing announces a change.
pub(super) enum Progress {
    Done,
    Pending,
}

/// Keys in order of arrival. Each is held once, so the queue is never longer than the number of objects.
#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    added: Notify,
}

#[derive(Default)]
struct State {
    ready: VecDeque<String>,
    is_ready: HashSet<String>,
    delayed: BTreeSet<(Instant, String)>,
    /// For each key that is being retried, its latest delay and when that ends.
    retries: HashMap<String, (Duration, Instant)>,
}

impl State {
    fn add(&mut self, key: String) {
        if self.is_ready.insert(key.clone()) {
            self.ready.push_back(key);
        }
    }
}

impl Queue {
    pub(super) fn add(&self, key: impl Into<String>) {
        self.state.lock().add(key.into());
        self.added.notify_one();
    }

    /// The next keys that are due, which may be none.
    pub(super) fn take(&self) -> Vec<String> {
        let (state, now) = (&mut *self.state.lock(), Instant::now());
        while state.delayed.first().is_some_and(|(due, _)| *due <= now)
            && let Some((_, key)) = state.delayed.pop_first()
        {
            state.add(key);
        }
        let keys: Vec<_> = state.ready.drain(..state.ready.len().min(BATCH)).collect();
        keys.iter().for_each(|key| drop(state.is_ready.take(key)));
        keys
    }

    /// Waits until [`take`](Self::take), which has just given nothing, may give something.
    pub(super) async fn wait(&self) {
        let due = self.state.lock().delayed.first().map(|(due, _)| *due);
        match due {
            Some(due) => timeout_at(due, self.added.notified()).await.unwrap_or_default(),
            None => self.added.notified().await,
        }
    }

    /// Does the work for a key, and brings the key back, ever later, until that is done.
    pub(super) async fn attempt(&self, controller: &str, key: &str, work: impl Future<Output = Result<Progress>>) {
        let outcome = timeout(WORK_TIMEOUT, work).await;
        let state = &mut *self.state.lock();
        let earlier = state.retries.remove(key);
        if let Some((_, due)) = earlier {
            state.delayed.remove(&(due, key.to_owned()));
        }
        let delay = earlier.map_or(FIRST_RETRY, |(delay, _)| LATEST_RETRY.min(2 * delay));
        match outcome {
            Ok(Ok(Progress::Done)) => return,
            // Said once, when it turns out to last.
            Ok(Err(error)) if delay == 16 * FIRST_RETRY => {
                tracing::warn!(
                    controller,
                    key,
                    reason = error.status().reason,
                    "A controller keeps failing, and will retry"
                );
            }
            _ => {}
        }
        let due = Instant::now() + delay;
        state.retries.insert(key.to_owned(), (delay, due));
        state.delayed.insert((due, key.to_owned()));
    }

    /// Works on keys for ever.
    pub(super) async fn work<F: Future<Output = Result<Progress>>>(
        &self,
        controller: &str,
        work: impl Fn(String) -> F,
    ) {
        loop {
            let keys = self.take();
            if keys.is_empty() {
                self.wait().await;
            }
            join_all(keys.iter().map(|key| self.attempt(controller, key, work(key.clone())))).await;
            tokio::task::yield_now().await;
        }
    }

    /// For ever adds the key, if any, of each object that exists, changes or is deleted.
    pub(super) async fn follow<T>(&self, api: Api<T>, key_of: fn(ObjectMeta) -> Option<String>) {
        loop {
            if let Ok(mut watch) = api.watch("").await {
                while let Some(Ok(event)) = watch.next_metadata().await {
                    if let Event::Present(object) | Event::Gone(object) = event {
                        key_of(object).into_iter().for_each(|key| self.add(key));
                    }
                }
            }
            sleep(WATCH_RETRY).await;
        }
    }
}
