//! Keeps new objects out while a definition is being deleted.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_apimachinery::meta::Unstructured;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::registry::{Hooks, Transaction};
use keelson_apiserver::{Context, Result};
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

/// Whether creates are refused. A create holds the lock until it is stored, so that none can slip in behind the
/// cleanup and outlive its definition.
#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<RwLock<bool>>);

impl Gate {
    /// Refuses creates from now on, and waits for those under way.
    pub(crate) async fn close(&self) {
        *self.0.write().await = true;
    }
}

struct Passage(OwnedRwLockReadGuard<bool>);

#[async_trait]
impl Transaction for Passage {
    async fn finish(self: Box<Self>, _succeeded: bool, _context: &Context) {
        drop(self.0);
    }
}

#[async_trait]
impl Hooks for Gate {
    type Object = Unstructured;

    async fn begin_write(
        &self,
        new: &mut Unstructured,
        old: Option<&Unstructured>,
        context: &Context,
    ) -> Result<Option<Box<dyn Transaction>>> {
        if old.is_some() {
            return Ok(None);
        }
        let is_closed = Arc::clone(&self.0).read_owned().await;
        if *is_closed {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(ApiError::forbidden(&context.endpoint().resource, &new.metadata.name, why));
        }
        Ok(Some(Box::new(Passage(is_closed))))
    }

    fn is_terminating(&self) -> bool {
        // Only closing keeps a reader out.
        !self.0.try_read().is_ok_and(|is_closed| !*is_closed)
    }
}
