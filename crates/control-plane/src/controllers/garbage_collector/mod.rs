//! Deletes the objects whose owners are gone, and finishes deletions in the foreground and those that orphan.
//!
//! One task follows the metadata of all resources into a [`Graph`]. Before each batch of work it reads all that has
//! happened, so that it never takes an owner for childless only because another resource's watch is behind.

mod collect;
mod graph;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, select_all};
use keelson_apimachinery::meta::{GroupResource, Object, ObjectMeta};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Client, Event, Watch};
use keelson_apiserver::registry::Endpoint;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use self::collect::Collector;
use self::graph::Graph;
use super::deletable_resources;
use super::queue::{Queue, WATCH_RETRY};

/// After being woken it lets further changes gather, so that a stream of writes costs few rounds.
const GATHER: Duration = Duration::from_millis(5);

pub(super) async fn run(client: Client, mut catalog_changes: watch::Receiver<u64>) {
    let mut follower = Follower {
        client,
        watches: BTreeMap::new(),
        graph: Graph::default(),
        queue: Queue::default(),
        outdated: true,
        blind_spot: None,
    };
    loop {
        follower.outdated |= catalog_changes.has_changed().unwrap_or(false);
        catalog_changes.mark_unchanged();
        if follower.outdated && follower.follow_catalog().await.is_err() {
            tokio::time::sleep(WATCH_RETRY).await;
        }
        follower.catch_up().await;
        if follower.outdated {
            continue;
        }
        let Follower { client, graph, queue, blind_spot, .. } = &follower;
        let (collector, uids) =
            (Collector { client, graph, blind_spot: blind_spot.as_ref().map(|(error, _)| error) }, queue.take());
        join_all(uids.iter().map(|uid| queue.attempt("garbage-collector", uid, collector.look_at(uid)))).await;
        if uids.is_empty() {
            let retry = follower.blind_spot.as_ref().map(|(_, due)| *due);
            tokio::select! {
                () = follower.wait() => {}
                () = sleep_until(retry.unwrap_or_else(Instant::now)), if retry.is_some() => follower.outdated = true,
                Ok(()) = catalog_changes.changed() => follower.outdated = true,
            }
            tokio::time::sleep(GATHER).await;
        }
    }
}

struct Follower {
    client: Client,
    watches: BTreeMap<GroupResource, Followed>,
    graph: Graph,
    queue: Queue,
    /// Whether the watches may not be those of the resources that are served.
    outdated: bool,
    /// Why some resource cannot be watched, as when an object cannot be decrypted, and when to try again.
    blind_spot: Option<(ApiError, Instant)>,
}

struct Followed {
    endpoint: Arc<Endpoint>,
    /// `None` once it has ended.
    watch: Option<Watch<Box<dyn Object>>>,
}

impl Follower {
    async fn follow_catalog(&mut self) -> Result<()> {
        let mut resources = deletable_resources(&self.client)?;
        // Events come and go by the thousand, and expire by themselves.
        resources.retain(|name, _| name.resource != "events" || !matches!(&*name.group, "" | "events.k8s.io"));
        let is_current = |name: &GroupResource, followed: &Followed| {
            followed.watch.is_some()
                && resources.get(name).is_some_and(|served| Arc::ptr_eq(served, &followed.endpoint))
        };
        for (_, mut dropped) in self.watches.extract_if(.., |name, followed| !is_current(name, followed)) {
            dropped.catch_up(&mut self.graph, &self.queue).await;
            self.graph.forget(&dropped.endpoint, &self.queue);
        }
        resources.retain(|name, _| !self.watches.contains_key(name));
        self.blind_spot = None;
        for (name, endpoint) in resources {
            match self.client.dynamic(Arc::clone(&endpoint)).watch("").await {
                Ok(watch) => drop(self.watches.insert(name, Followed { endpoint, watch: Some(watch) })),
                Err(error) => self.blind_spot = Some((error, Instant::now() + WATCH_RETRY)),
            }
        }
        self.outdated = false;
        Ok(())
    }

    async fn catch_up(&mut self) {
        for followed in self.watches.values_mut() {
            followed.catch_up(&mut self.graph, &self.queue).await;
            self.outdated |= followed.watch.is_none();
        }
    }

    /// Waits for a change, or for a retry to be due.
    async fn wait(&mut self) {
        let changes = self.watches.values_mut().map(|followed| {
            Box::pin(async {
                let event = followed.watch.as_mut()?.next_metadata().await;
                Some((followed, event))
            })
        });
        let changes: Vec<_> = changes.collect();
        let any_change = async { if changes.is_empty() { None } else { select_all(changes).await.0 } };
        tokio::select! {
            Some((followed, event)) = any_change => followed.apply(event, &mut self.graph, &self.queue),
            () = self.queue.wait() => {}
        }
    }
}

impl Followed {
    async fn catch_up(&mut self, graph: &mut Graph, queue: &Queue) {
        while let Some(event) = self.watch.as_mut().and_then(Watch::try_next_metadata) {
            self.apply(Some(event), graph, queue);
            tokio::task::coop::consume_budget().await;
        }
    }

    fn apply(&mut self, event: Option<Result<Event<ObjectMeta>>>, graph: &mut Graph, queue: &Queue) {
        match event {
            Some(Ok(Event::Present(object))) => graph.observe(&self.endpoint, object, queue),
            Some(Ok(Event::Gone(object))) => graph.remove(&object.uid, queue),
            Some(Ok(Event::Listed)) => {}
            Some(Err(_)) | None => self.watch = None,
        }
    }
}
