//! The durable store of a single server: a folder with a redb database.

mod database;
mod error;
mod file;
mod folder;
mod transfer;
mod writer;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

pub use error::OpenError;
pub(crate) use transfer::{export, import};

use self::database::View;
use self::file::Syncing;
use self::folder::Folder;
use self::writer::{Job, Writer};
use crate::local::{Journal, Write};
use crate::{Entry, Feed, Range, RangeRequest, Result, Revision, Storage, StorageError, deadline};

/// Further writers wait for a place in the queue.
const MAX_QUEUED_WRITES: usize = 1024;

/// A [`Storage`] in a folder. A write is answered, and can be read, only once it is on the disk.
///
/// The history is not kept across restarts. Dropping the store blocks until the writes under way are finished.
pub struct EmbeddedStorage {
    state: Arc<Mutex<State>>,
    /// `None` once the store is closing.
    queue: Mutex<Option<mpsc::Sender<Job>>>,
    places: Arc<Semaphore>,
    writer: Option<JoinHandle<()>>,
    stopped: CancellationToken,
}

/// What readers see. The view and the journal are always at the same revision.
struct State {
    view: Arc<View>,
    journal: Journal,
    /// Why writes fail at present.
    failure: Option<StorageError>,
}

impl EmbeddedStorage {
    /// Opens the store in a folder, and makes either if it is missing. It blocks while it checks the whole store.
    pub fn open(dir: &Path) -> Result<Self, OpenError> {
        Self::open_with(dir, Syncing::Always)
    }

    /// Like [`open`](Self::open), for tests: writes do not wait for the disk. They outlast the process, but a crash of
    /// the machine may leave the folder unusable.
    pub fn open_without_sync(dir: &Path) -> Result<Self, OpenError> {
        Self::open_with(dir, Syncing::Never)
    }

    fn open_with(dir: &Path, syncing: Syncing) -> Result<Self, OpenError> {
        let folder = Folder::lock(dir, syncing)?;
        let database = folder.open()?;
        let view = Arc::new(database.view().map_err(|error| OpenError::database(dir, error))?);
        let state = Arc::new(Mutex::new(State { journal: Journal::new(view.revision), view, failure: None }));

        let writer = Writer::new(folder, database, Arc::clone(&state));
        let (queue, jobs) = mpsc::channel();
        let stopped = CancellationToken::new();
        let running = stopped.clone().drop_guard();
        let writer = thread::Builder::new().name("storage".to_owned()).spawn(move || {
            writer.run(&jobs);
            drop(running);
        });
        Ok(Self {
            state,
            queue: Mutex::new(Some(queue)),
            places: Arc::new(Semaphore::new(MAX_QUEUED_WRITES)),
            writer: Some(writer.map_err(|error| OpenError::io(dir, error))?),
            stopped,
        })
    }

    async fn write(&self, write: Write, ttl: Option<Duration>) -> Result<Revision> {
        let place = Arc::clone(&self.places).acquire_owned().await.map_err(|_| StorageError::closed())?;
        let (reply, answer) = oneshot::channel();
        let job = Job { write, deadline: ttl.map(deadline::after), reply, _place: place };
        self.queue.lock().as_ref().and_then(|queue| queue.send(job).ok()).ok_or_else(StorageError::closed)?;
        answer.await.map_err(|_| StorageError::closed())?
    }
}

impl Drop for EmbeddedStorage {
    fn drop(&mut self) {
        self.queue.get_mut().take();
        if self.writer.take().is_some_and(|writer| writer.join().is_err()) {
            tracing::error!("The store's writer panicked");
        }
    }
}

#[async_trait]
impl Storage for EmbeddedStorage {
    async fn revision(&self) -> Result<Revision> {
        self.state.lock().journal.revision()
    }

    async fn get(&self, key: &str) -> Result<Option<Entry>> {
        let view = {
            let state = self.state.lock();
            state.journal.revision()?;
            Arc::clone(&state.view)
        };
        view.get(key).map_err(|error| unavailable(&error))
    }

    async fn range(&self, request: RangeRequest<'_>) -> Result<Range> {
        let (plan, view) = {
            let state = self.state.lock();
            (state.journal.plan(request)?, Arc::clone(&state.view))
        };
        let current = view.range(&plan.span, plan.entries_needed()).map_err(|error| unavailable(&error))?;
        Ok(plan.finish(current))
    }

    async fn put(
        &self,
        key: &str,
        expected: Option<Revision>,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<Revision> {
        self.write(Write { key: key.into(), expected, value: Some(value) }, ttl).await
    }

    async fn delete(&self, key: &str, expected: Revision) -> Result<Revision> {
        self.write(Write { key: key.into(), expected: Some(expected), value: None }, None).await
    }

    async fn watch(&self, prefix: &str, after: Option<Revision>) -> Result<Box<dyn Feed>> {
        self.state.lock().journal.watch(prefix, after)
    }

    async fn compact(&self, revision: Revision) -> Result<()> {
        self.state.lock().journal.compact(revision)
    }

    async fn health(&self) -> Result<()> {
        let state = self.state.lock();
        state.journal.revision()?;
        state.failure.clone().map_or(Ok(()), Err)
    }

    async fn close(&self) {
        self.queue.lock().take();
        self.stopped.cancelled().await;
    }
}

fn unavailable(error: &redb::Error) -> StorageError {
    StorageError::Unavailable(error.to_string())
}
