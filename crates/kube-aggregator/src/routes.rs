//! Follows the stored APIServices, and tells the head of the chain what they say.

use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_api::apiregistration::v1::{APIService, APIServiceSpec};
use keelson_apiserver::aggregation::Priority;
use keelson_apiserver::client::{Event, Watch};
use keelson_apiserver::{Environment, Result};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::DropGuard;

use crate::availability::Verdict;
use crate::extension::{Extension, Settings};
use crate::{RETRY_DELAY, api_version, priorities};

struct Routes {
    environment: Arc<Environment>,
    settings: Settings,
    /// By the APIService's name.
    routes: BTreeMap<String, Route>,
    changed: Arc<Notify>,
}

struct Route {
    uid: String,
    spec: APIServiceSpec,
    /// Dropping the guard ends the checks of the extension server.
    extension: Option<(Arc<Extension>, DropGuard)>,
}

/// The result is notified after each change.
pub(crate) fn start(environment: &Arc<Environment>, settings: Settings) -> Arc<Notify> {
    let changed = Arc::new(Notify::new());
    let mut routes = Routes {
        environment: Arc::clone(environment),
        settings,
        routes: BTreeMap::new(),
        changed: Arc::clone(&changed),
    };
    let (loaded, taken_over) = oneshot::channel();
    // Until the routes are loaded, an extension server's objects would seem not to exist.
    environment.on_start("apiservice-registration-controller", async move {
        let watch = routes.load().await?;
        drop(loaded.send((routes, watch)));
        Ok(())
    });
    environment.spawn(async move {
        if let Ok((routes, watch)) = taken_over.await {
            routes.follow(watch).await;
        }
    });
    changed
}

impl Routes {
    async fn load(&mut self) -> Result<Watch<APIService>> {
        let mut watch = self.environment.client().api::<APIService>().watch("").await?;
        let mut earlier = std::mem::take(&mut self.routes);
        while let Some(Event::Present(object)) = watch.next().await.transpose()? {
            self.routes.extend(earlier.remove_entry(&object.metadata.name));
            self.insert(object);
        }
        self.publish()?;
        Ok(watch)
    }

    async fn follow(mut self, watch: Watch<APIService>) {
        let mut loaded = Ok(watch);
        loop {
            if let Err(error) = self.apply_changes(loaded).await {
                tracing::warn!(%error, "Lost track of the APIServices");
            }
            tokio::time::sleep(RETRY_DELAY).await;
            loaded = self.load().await;
        }
    }

    async fn apply_changes(&mut self, watch: Result<Watch<APIService>>) -> Result<()> {
        let mut watch = watch?;
        while let Some(event) = watch.next().await {
            match event? {
                Event::Present(object) => self.insert(object),
                Event::Gone(object) => drop(self.routes.remove(&object.metadata.name)),
                Event::Listed => {}
            }
            self.publish()?;
        }
        Ok(())
    }

    fn insert(&mut self, object: APIService) {
        let (name, verdict) = (object.metadata.name.clone(), Verdict::of(&object));
        let unchanged =
            self.routes.remove(&name).filter(|route| route.uid == object.metadata.uid && route.spec == object.spec);
        let route = unchanged.unwrap_or_else(|| Route {
            uid: object.metadata.uid.clone(),
            spec: object.spec.clone(),
            extension: Extension::start(&object, &self.settings, &self.environment),
        });
        match &route.extension {
            Some((extension, _)) => extension.observe(verdict),
            None if verdict == Verdict::local() => {}
            None => {
                let client = self.environment.client().clone();
                self.environment.spawn(async move {
                    if let Err(error) = Verdict::local().store(&object, &client).await {
                        tracing::warn!(name = object.metadata.name, %error, "Could not mark an APIService as available");
                    }
                });
            }
        }
        self.routes.insert(name, route);
    }

    fn publish(&self) -> Result<()> {
        let mut registrations = priorities::built_in();
        for Route { spec, extension, .. } in self.routes.values() {
            let api_version = api_version(spec);
            // Without these two, a wrong APIService could be neither diagnosed nor removed.
            if spec.group.is_empty() || api_version == priorities::OWN {
                continue;
            }
            let priority = Priority { group: spec.group_priority_minimum, version: spec.version_priority };
            registrations.rank(&api_version, priority);
            if let Some((extension, _)) = extension {
                registrations.delegate(&api_version, Arc::clone(extension) as _);
            }
        }
        self.environment.client().head()?.register(registrations);
        self.changed.notify_one();
        Ok(())
    }
}
