//! The current objects of one kind of configuration, ready for use.

use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_apimachinery::meta::TypedObject;

use crate::Result;
use crate::client::{Client, Index, Mirror};

/// A cluster-scoped kind that configures admission.
pub(crate) trait Configuration: TypedObject {
    /// The form in which requests use it.
    type Prepared: Send + Sync + 'static;

    fn prepare(self) -> Self::Prepared;
}

type ByName<C> = Arc<BTreeMap<String, Arc<<C as Configuration>::Prepared>>>;

/// A write to a configuration applies to the very next request.
pub(crate) struct Configurations<C: Configuration>(Mirror<Current<C>>);

impl<C: Configuration> Configurations<C> {
    pub(crate) fn new(client: &Client) -> Self {
        Self(Mirror::new(client))
    }

    pub(crate) async fn current(&self) -> Result<ByName<C>> {
        self.0.read(|current| Arc::clone(&current.0)).await
    }
}

#[derive(Default)]
struct Current<C: Configuration>(ByName<C>);

impl<C: Configuration> Index for Current<C> {
    type Object = C;

    fn insert(&mut self, object: C) {
        Arc::make_mut(&mut self.0).insert(object.meta().name.clone(), Arc::new(object.prepare()));
    }

    fn remove(&mut self, _namespace: &str, name: &str) {
        Arc::make_mut(&mut self.0).remove(name);
    }
}
