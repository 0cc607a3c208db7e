//! An index of one kind's objects that is never behind this server's own writes.

use keelson_apimachinery::meta::{Object, TypedObject};
use tokio::sync::Mutex;

use super::{Client, Event, Watch};
use crate::Result;

/// Whatever is worth keeping about the objects of one kind.
pub trait Index: Default + Send + 'static {
    /// The kind.
    type Object: TypedObject;

    /// Records an object, in place of any earlier one of its namespace and name.
    fn insert(&mut self, object: Self::Object);

    /// Forgets an object.
    fn remove(&mut self, namespace: &str, name: &str);
}

/// Keeps an [`Index`] current. It has no task: the first read builds it, and each read applies the changes since.
pub struct Mirror<I: Index> {
    client: Client,
    state: Mutex<Option<(Watch<I::Object>, I)>>,
}

impl<I: Index> Mirror<I> {
    /// A mirror that does nothing until it is read.
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), state: Mutex::new(None) }
    }

    /// Looks at the index. `look` excludes other readers, so it should be quick: hand out `Arc`s.
    pub async fn read<R>(&self, look: impl FnOnce(&mut I) -> R) -> Result<R> {
        let mut slot = self.state.lock().await;
        // Taken out while it changes, so that an error or a cancelled request leaves no half-updated index behind.
        let caught_up = match slot.take() {
            Some(state) => Self::catch_up(state).await.ok(),
            None => None,
        };
        let state = match caught_up {
            Some(state) => state,
            None => Box::pin(self.load()).await?,
        };
        Ok(look(&mut slot.insert(state).1))
    }

    async fn load(&self) -> Result<(Watch<I::Object>, I)> {
        Self::catch_up((self.client.api().watch("").await?, I::default())).await
    }

    async fn catch_up((mut watch, mut index): (Watch<I::Object>, I)) -> Result<(Watch<I::Object>, I)> {
        while let Some(event) = watch.watcher.try_next() {
            match Box::pin(watch.decode(event)).await? {
                Event::Present(object) => index.insert(object),
                Event::Gone(object) => index.remove(&object.meta().namespace, &object.meta().name),
                Event::Listed => {}
            }
        }
        Ok((watch, index))
    }
}
