//! What the servers of one chain share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use keelson_apimachinery::status::ApiError;
use keelson_storage::Storage;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Result;
use crate::client::Client;
use crate::encryption::Encryption;
use crate::metrics::Metrics;
use crate::serving::Shutdown;

/// The store may be out of reach, and that must not hold up the exit.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(2);

/// The storage, the in-process client, and the work that runs at the start or in the background.
pub struct Environment {
    storage: Arc<dyn Storage>,
    client: Client,
    pub(crate) metrics: Metrics,
    pub(crate) encryption: OnceLock<Arc<Encryption>>,
    /// Counts the changes to what is served.
    pub(crate) catalog_changes: watch::Sender<u64>,
    start_hooks: Mutex<Vec<StartHook>>,
    farewells: Mutex<Vec<BoxFuture<'static, ()>>>,
    pub(crate) started: CancellationToken,
    pub(crate) stopping: CancellationToken,
    pub(crate) shutdown: Shutdown,
}

struct StartHook {
    name: &'static str,
    work: Option<BoxFuture<'static, Result<()>>>,
    done: Arc<AtomicBool>,
}

impl Environment {
    /// The environment of a chain that keeps its objects in `storage`.
    pub fn new(storage: Arc<dyn Storage>) -> Arc<Self> {
        let stopping = CancellationToken::new();
        Arc::new(Self {
            storage,
            client: Client::unbound(),
            metrics: Metrics::new(),
            encryption: OnceLock::new(),
            catalog_changes: watch::Sender::new(0),
            start_hooks: Mutex::default(),
            farewells: Mutex::default(),
            started: CancellationToken::new(),
            shutdown: Shutdown::before(&stopping),
            stopping,
        })
    }

    /// The store.
    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.storage
    }

    /// The in-process client. It works once the [`ApiService`](crate::ApiService) is built, and keeps nothing alive.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// A number that rises whenever a resource is installed or removed.
    pub fn catalog_changes(&self) -> watch::Receiver<u64> {
        self.catalog_changes.subscribe()
    }

    /// Adds work without which the server is not ready. All such work runs at once, and an error stops the start.
    pub fn on_start(&self, name: &'static str, work: impl Future<Output = Result<()>> + Send + 'static) {
        self.start_hooks.lock().push(StartHook { name, work: Some(work.boxed()), done: Arc::default() });
    }

    /// Runs `work` from when the server has started until it stops.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.spawn_boxed(work.boxed());
    }

    fn spawn_boxed(&self, work: BoxFuture<'static, ()>) {
        let started = self.started.clone().cancelled_owned();
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(started.then(|()| work)));
    }

    /// Adds work that tells other servers that this one has gone. It has two seconds, after background work has ended,
    /// and does not run if the server is killed or dropped.
    pub fn on_stop(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.farewells.lock().push(work.boxed());
    }

    pub(crate) async fn say_farewell(&self) {
        let farewells = futures::future::join_all(std::mem::take(&mut *self.farewells.lock()));
        if tokio::time::timeout(FAREWELL_TIMEOUT, farewells).await.is_err() {
            tracing::warn!("Other servers will learn that this one has gone only when its leases run out");
        }
    }

    /// Completes when the server is told to shut down. It may go on serving for a while, but is no longer ready.
    pub fn leaving(&self) -> impl Future<Output = ()> + Send + use<> {
        self.shutdown.leaving.clone().cancelled_owned()
    }

    /// Completes when the server begins to stop.
    pub fn stopping(&self) -> impl Future<Output = ()> + Send + use<> {
        self.stopping.clone().cancelled_owned()
    }

    pub(crate) async fn start(&self) -> Result<()> {
        let run = |hook: &mut StartHook| {
            let (name, work, done) = (hook.name, hook.work.take()?, Arc::clone(&hook.done));
            Some(async move {
                work.await.map_err(|error| ApiError::unclassified(format_args!("{name}: {error}")))?;
                done.store(true, Ordering::Release);
                Result::<()>::Ok(())
            })
        };
        let hooks: Vec<_> = self.start_hooks.lock().iter_mut().filter_map(run).collect();
        futures::future::try_join_all(hooks).await?;
        self.started.cancel();
        Ok(())
    }

    /// Ends watches and background work. Hooks that never ran are dropped, since they may refer to this environment.
    pub(crate) fn stop(&self) {
        self.stopping.cancel();
        self.start_hooks.lock().iter_mut().for_each(|hook| hook.work = None);
    }

    /// Each start hook's name, and whether it is done.
    pub(crate) fn start_progress(&self) -> Vec<(&'static str, bool)> {
        self.start_hooks.lock().iter().map(|hook| (hook.name, hook.done.load(Ordering::Acquire))).collect()
    }
}
