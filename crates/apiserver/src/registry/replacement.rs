//! The object with which an update replaces the stored one.

use async_trait::async_trait;
use keelson_apimachinery::meta::Object;
use parking_lot::Mutex;

use super::proposal::match_url;
use crate::{Context, Result};

/// Makes the same object every time, at the hub version.
#[async_trait]
pub(crate) trait Source: Sync {
    async fn make(&self) -> Result<Box<dyn Object>>;
}

#[async_trait]
impl<F: Fn() -> Made + Sync, Made: Future<Output = Result<Box<dyn Object>>> + Send> Source for F {
    async fn make(&self) -> Result<Box<dyn Object>> {
        self().await
    }
}

/// Few updates need a second attempt, so making the object again costs less than keeping a copy.
pub(crate) struct Replacement<'a> {
    pub(super) uid: String,
    first: Mutex<Option<Box<dyn Object>>>,
    source: &'a dyn Source,
}

impl<'a> Replacement<'a> {
    pub(crate) async fn new(source: &'a dyn Source, context: &Context) -> Result<Self> {
        let mut object = source.make().await?;
        match_url(object.meta_mut(), context)?;
        Ok(Self { uid: object.meta().uid.clone(), first: Mutex::new(Some(object)), source })
    }

    /// The object for one attempt.
    pub(super) async fn take(&self) -> Result<Box<dyn Object>> {
        let first = self.first.lock().take();
        match first {
            Some(object) => Ok(object),
            None => self.source.make().await,
        }
    }
}
