//! A stream of watches. It works only while its client reads; one that falls far behind is told that it was compacted.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use futures::future::{pending, select_all};
use futures::{Stream, stream};
use keelson_storage::{Entry, Feed, Mutation, Revision, StorageError};
use tokio::time::{Instant, sleep_until};
use tonic::{Status, Streaming};

use crate::key_range::KeyRange;
use crate::protocol::{Event, Header, KeyValue, WatchCall, WatchCreateRequest, WatchRequest, WatchResponse};
use crate::{EtcdServer, read, record, status};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
const MAX_WATCHES: usize = 1000;
/// In the answer to a watch that was not created.
const NO_WATCH: i64 = -1;

impl EtcdServer {
    pub(crate) fn watch(
        &self,
        calls: Streaming<WatchRequest>,
    ) -> impl Stream<Item = Result<WatchResponse, Status>> + use<> {
        let session = Session {
            server: self.clone(),
            calls: Some(calls),
            watches: BTreeMap::new(),
            next_id: 0,
            next_progress: Instant::now() + PROGRESS_INTERVAL,
            answers: VecDeque::new(),
        };
        stream::try_unfold(session, |mut session| async move {
            while session.answers.is_empty() && (session.calls.is_some() || !session.watches.is_empty()) {
                session.step().await?;
            }
            Ok(session.answers.pop_front().map(|answer| (answer, session)))
        })
    }
}

struct Session {
    server: EtcdServer,
    /// `None` once the client has said all that it will.
    calls: Option<Streaming<WatchRequest>>,
    watches: BTreeMap<i64, Watch>,
    next_id: i64,
    next_progress: Instant,
    answers: VecDeque<WatchResponse>,
}

struct Watch {
    feed: Box<dyn Feed>,
    keys: KeyRange,
    /// It wants the changes after this revision, which may be yet to come.
    after: Revision,
    request: WatchCreateRequest,
}

impl Session {
    /// Waits for a call, a change or the clock, and queues what is to be said about it.
    async fn step(&mut self) -> Result<(), Status> {
        let Self { calls, watches, next_progress, .. } = self;
        let call = async { if let Some(calls) = calls { calls.message().await } else { pending().await } };
        let change = async {
            if watches.is_empty() {
                pending::<()>().await;
            }
            select_all(watches.values().map(|watch| watch.feed.ready())).await;
        };
        let call = tokio::select! {
            call = call => call?,
            () = change => return self.deliver(|_| false).await,
            () = sleep_until(*next_progress) => {
                self.next_progress = Instant::now() + PROGRESS_INTERVAL;
                return self.deliver(|watch| watch.request.progress_notify).await;
            }
        };
        match call.map(|request| request.call) {
            Some(Some(WatchCall::Create(request))) => self.create(request).await?,
            Some(Some(WatchCall::Cancel(request))) => {
                if self.watches.remove(&request.watch_id).is_some() {
                    self.answers.push_back(cancellation(request.watch_id, self.server.header().await?));
                }
            }
            Some(Some(WatchCall::Progress(_))) => self.deliver(|_| true).await?,
            Some(None) => {}
            None => self.calls = None,
        }
        Ok(())
    }

    async fn create(&mut self, request: WatchCreateRequest) -> Result<(), Status> {
        let current = self.server.storage.revision().await.map_err(status)?;
        let header = Header::at(current);
        let id = match self.choose_id(request.watch_id) {
            Ok(id) => id,
            Err(reason) => {
                let refusal = cancellation(NO_WATCH, header);
                self.answers.push_back(WatchResponse { created: true, cancel_reason: reason.into(), ..refusal });
                return Ok(());
            }
        };
        self.answers.push_back(WatchResponse { header, watch_id: id, created: true, ..WatchResponse::default() });
        // Nothing happened at the first revision.
        let after = read::positive(request.start_revision).map_or(current, |start| start.max(2) - 1);
        let keys = KeyRange { first: request.key.clone(), end: request.range_end.clone() };
        match self.server.storage.watch(keys.prefix(), Some(after.min(current))).await {
            Ok(feed) => drop(self.watches.insert(id, Watch { feed, keys, after, request })),
            Err(error) => self.answers.push_back(compaction(id, header, error)?),
        }
        Ok(())
    }

    fn choose_id(&mut self, wanted: i64) -> Result<i64, &'static str> {
        if self.watches.len() >= MAX_WATCHES {
            return Err("too many watches on one stream");
        }
        if wanted != 0 {
            let is_free = !self.watches.contains_key(&wanted);
            return is_free.then_some(wanted).ok_or("mvcc: duplicate watch ID provided on the WatchStream");
        }
        while self.watches.contains_key(&self.next_id) {
            self.next_id += 1;
        }
        self.next_id += 1;
        Ok(self.next_id - 1)
    }

    /// Queues the changes that have arrived. Progress follows a watch's own events, so it is never ahead of them.
    async fn deliver(&mut self, wants_progress: fn(&Watch) -> bool) -> Result<(), Status> {
        let mut ended = Vec::new();
        for (&watch_id, watch) in &self.watches {
            let batch = match watch.feed.drain() {
                Ok(batch) => batch,
                Err(error) => {
                    ended.push((watch_id, error));
                    continue;
                }
            };
            let progress = WatchResponse { header: Header::at(batch.revision), watch_id, ..WatchResponse::default() };
            let wanted = batch.mutations.into_iter().filter(|mutation| watch.selects(mutation));
            let events: Vec<_> = wanted.map(|mutation| watch.event(mutation)).collect::<Result<_, _>>()?;
            if !events.is_empty() {
                self.answers.push_back(WatchResponse { events, ..progress.clone() });
            }
            if wants_progress(watch) && batch.revision >= watch.after {
                self.answers.push_back(progress);
            }
        }
        for (id, error) in ended {
            self.watches.remove(&id);
            self.answers.push_back(compaction(id, self.server.header().await?, error)?);
        }
        Ok(())
    }
}

impl Watch {
    fn selects(&self, mutation: &Mutation) -> bool {
        let kind = if mutation.value.is_some() { Event::PUT } else { Event::DELETE };
        mutation.revision > self.after && self.keys.contains(&mutation.key) && !self.request.left_out.contains(&kind)
    }

    fn event(&self, Mutation { key, revision, value, previous }: Mutation) -> Result<Event, Status> {
        let (kind, stored) = match value {
            Some(value) => (Event::PUT, record::decode(Entry { key, value, revision })?),
            None => {
                (Event::DELETE, KeyValue { key: key.to_string().into(), mod_revision: revision, ..KeyValue::default() })
            }
        };
        let prev_kv = previous.filter(|_| self.request.prev_kv).map(record::decode).transpose()?;
        Ok(Event { kind, kv: Some(stored), prev_kv })
    }
}

fn cancellation(watch_id: i64, header: Option<Header>) -> WatchResponse {
    WatchResponse { header, watch_id, canceled: true, ..WatchResponse::default() }
}

/// Ends one watch, and names the first revision at which another can start. Any other error ends the stream.
fn compaction(id: i64, header: Option<Header>, error: StorageError) -> Result<WatchResponse, Status> {
    match error {
        StorageError::Compacted { oldest, .. } => {
            Ok(WatchResponse { compact_revision: oldest + 1, ..cancellation(id, header) })
        }
        error => Err(status(error)),
    }
}
