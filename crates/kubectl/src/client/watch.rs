//! Following changes.

use std::time::Duration;

use bytes::BytesMut;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::selector::FieldSelector;
use kube::client::Body;
use serde_json::Value;

use super::{Item, Request, next_chunk};
use crate::error::{Error, Result, bail};
use crate::object::{ObjectExt, take_items};
use crate::session::Session;

/// Far more than any server stores in one object.
const MAX_EVENT: usize = 256 << 20;
const RESUME_DELAY: Duration = Duration::from_millis(200);

pub(crate) struct Watch {
    body: Body,
    pending: BytesMut,
}

impl Watch {
    /// The next event's type, such as `ADDED`, and its object; `None` when the server ends the watch.
    pub(crate) async fn next(&mut self) -> Result<Option<(String, Value)>> {
        let mut searched = 0;
        let length = loop {
            if let Some(end) = self.pending[searched..].iter().position(|byte| *byte == b'\n') {
                break searched + end + 1;
            }
            searched = self.pending.len();
            if searched > MAX_EVENT {
                bail!("a watch event is larger than {MAX_EVENT} bytes");
            }
            let Some(chunk) = next_chunk(&mut self.body).await? else { return Ok(None) };
            self.pending.extend_from_slice(&chunk);
        };
        let mut event: Value = json::from_slice(&self.pending.split_to(length))?;
        let object = event.unset(&["object"]).unwrap_or_default();
        match event.text("/type") {
            "ERROR" => Err(Error::Api(Box::new(object))),
            change => Ok(Some((change.to_owned(), object))),
        }
    }
}

impl Item {
    /// A request for the list that holds just this object.
    pub(crate) fn as_list(&self) -> Result<Request> {
        let selector = FieldSelector::equals("metadata.name", &self.name).to_string();
        Ok(Request::get(self.resource.collection_path(&self.namespace)?).query("fieldSelector", selector))
    }
}

impl Session {
    /// Watches what `list` would list, from a resource version, or else from its present state.
    pub(crate) async fn watch(&self, list: Request, resource_version: &str) -> Result<Watch> {
        let body = self.open(list.query("resourceVersion", resource_version).query("watch", "true")).await?;
        Ok(Watch { body, pending: BytesMut::new() })
    }

    /// Shows `is_done` the object, or `None` while there is none, now and after each change, until it says yes.
    pub(crate) async fn watch_until(
        &self,
        item: &Item,
        mut is_done: impl FnMut(Option<&Value>) -> Result<bool>,
    ) -> Result {
        loop {
            let mut list = self.send(item.as_list()?).await?;
            if is_done(take_items(&mut list).first())? {
                return Ok(());
            }
            let mut watch = self.watch(item.as_list()?, list.text("/metadata/resourceVersion")).await?;
            // However the watch ends, the next list tells whether the server is still there.
            while let Ok(Some((change, object))) = watch.next().await {
                if is_done((change != "DELETED").then_some(&object))? {
                    return Ok(());
                }
            }
            tokio::time::sleep(RESUME_DELAY).await;
        }
    }
}
