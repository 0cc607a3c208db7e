//! Watch: changes as a stream of events.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use keelson_apimachinery::codec::protobuf::wire;
use keelson_apimachinery::status::ApiError;
use keelson_storage::{Change, Revision, StorageError, WatchEvent, WatchStart, Watcher};
use tokio::time::{Instant, Sleep, sleep_until};

use super::buffer;
use super::options::{self, ListOptions};
use super::output::{Output, Shape};
use crate::handler::{Response, full, respond, streamed};
use crate::negotiation::{JSON, Media, not_acceptable};
use crate::registry::{Encoded, Endpoint, Unindexed, storage_error};
use crate::serving::Signal;
use crate::{Context, RequestInfo, Result};

const BOOKMARK_PERIOD: Duration = Duration::from_secs(60);
/// A last bookmark goes out this long before the end, so that the next watch starts from a recent revision.
const LAST_BOOKMARK_LEAD: Duration = Duration::from_secs(2);
const LONGEST_WATCH: Duration = Duration::from_secs(365 * 24 * 3600);
/// Events that are ready go out together, up to about this many bytes.
const BATCH_BYTES: usize = 64 << 10;

pub(super) async fn watch(request: &Parts, info: &RequestInfo, context: Context) -> Result<Response> {
    let endpoint = Arc::clone(context.endpoint());
    let mut output = Output::negotiate(&request.headers, info, &endpoint)?;
    output.format.pretty = false;
    let content_type = match output.format.media {
        Media::Json => JSON,
        Media::Protobuf => "application/vnd.kubernetes.protobuf;stream=watch",
        Media::Yaml => {
            return Err(not_acceptable(
                "only the following media types are accepted: application/json;stream=watch, \
                 application/vnd.kubernetes.protobuf;stream=watch",
            ));
        }
    };
    let options = ListOptions::read(info, &context)?;
    let version = options::resource_version(info)?;
    let start = match (info.flag("sendInitialEvents"), version) {
        (Some(true), _) | (None, None | Some(0)) => WatchStart::WithInitial(options::at_least(version)),
        (_, None | Some(0)) => WatchStart::Now,
        (_, Some(revision)) => WatchStart::After(revision),
    };
    let lifetime = match options.timeout_seconds.and_then(|seconds| seconds.try_into().ok()) {
        Some(seconds @ 1..) => Duration::from_secs(seconds),
        // Spread out, so that watches that began together do not all come back together.
        _ => context.assembly.policies.min_watch_timeout.mul_f64(1.0 + fastrand::f64()),
    };
    let format = BuildHasherDefault::<DefaultHasher>::default().hash_one((output, &endpoint.api_version));
    let sent = context.assembly.environment.metrics.watch_events.with_label_values(&[
        &info.group,
        &info.resource,
        &info.version,
    ]);
    let unindexed = options.selection.unindexed().cloned();
    let encoder = Encoder { endpoint, output, format, headings: true, sent, unindexed };
    let watcher = match context.endpoint().watch(&context, options.selection, start).await? {
        Ok(watcher) => watcher,
        Err(error) => return Ok(respond(200, content_type, full(encoder.error(&storage_error(error))))),
    };
    let (ends, bookmarks) =
        (Instant::now() + lifetime.min(LONGEST_WATCH), info.flag("allowWatchBookmarks") == Some(true));
    let (stopping, wakes) =
        (Signal::of(context.assembly.environment.shutdown.end_of_watch()), Box::pin(sleep_until(ends)));
    let mut events = Events { watcher, encoder, bookmarks, wakes, ends, stopping, ended: false };
    events.schedule();
    let chunks =
        futures::stream::unfold(Box::new(events), async |mut events| Some((Ok(events.next_chunk().await?), events)));
    Ok(respond(200, content_type, streamed(chunks)))
}

struct Events {
    watcher: Watcher,
    encoder: Encoder,
    bookmarks: bool,
    /// When the next bookmark is due, or else the end.
    wakes: Pin<Box<Sleep>>,
    ends: Instant,
    stopping: Signal,
    ended: bool,
}

impl Events {
    fn schedule(&mut self) {
        let (now, last) = (Instant::now(), self.ends.checked_sub(LAST_BOOKMARK_LEAD));
        let next = last.filter(|last| self.bookmarks && now < *last).map(|last| last.min(now + BOOKMARK_PERIOD));
        self.wakes.as_mut().reset(next.unwrap_or(self.ends));
    }

    async fn next_chunk(&mut self) -> Option<Bytes> {
        while !self.ended {
            let chunk = tokio::select! {
                biased;
                event = self.watcher.next(), if !self.is_due() => self.batch(event?).await,
                () = &mut self.wakes => self.wake().await?,
                () = &mut self.stopping => return None,
            };
            self.ended |= self.stopping.is_given();
            if !chunk.is_empty() {
                return Some(chunk);
            }
        }
        None
    }

    /// Events that never pause must not put off bookmarks or the end.
    fn is_due(&self) -> bool {
        self.wakes.is_elapsed()
    }

    async fn wake(&mut self) -> Option<Bytes> {
        if self.wakes.deadline() >= self.ends {
            return None;
        }
        self.schedule();
        match self.watcher.progress() {
            0 => Some(Bytes::new()),
            revision => self.encoder.bookmark(revision, false).await.ok(),
        }
    }

    /// This event, and those that are ready behind it.
    async fn batch(&mut self, first: Result<WatchEvent, StorageError>) -> Bytes {
        let first = self.encode(first).await;
        let (mut length, mut further) = (first.len(), Vec::new());
        while !self.ended
            && length < BATCH_BYTES
            && let Some(next) = self.watcher.try_next()
        {
            length += further.push_mut(self.encode(next).await).len();
        }
        if further.is_empty() {
            return first;
        }
        let mut batch = buffer::with_room(length);
        [first].iter().chain(&further).for_each(|event| batch.extend_from_slice(event));
        buffer::contents(batch)
    }

    async fn encode(&mut self, event: Result<WatchEvent, StorageError>) -> Bytes {
        let encoded = match event {
            Ok(WatchEvent::InitialEventsEnd(revision)) if self.bookmarks => self.encoder.bookmark(revision, true).await,
            Ok(WatchEvent::InitialEventsEnd(_)) => Ok(Bytes::new()),
            Ok(event) if self.encoder.unindexed.is_some() => Box::pin(self.encoder.if_selected(&event)).await,
            Ok(WatchEvent::Added(change)) => self.encoder.change("ADDED", &change).await,
            Ok(WatchEvent::Modified(change)) => self.encoder.change("MODIFIED", &change).await,
            Ok(WatchEvent::Deleted(change)) => self.encoder.change("DELETED", &change).await,
            Err(error) => Err(storage_error(error)),
        };
        encoded.unwrap_or_else(|error| {
            self.ended = true;
            self.encoder.error(&error)
        })
    }
}

struct Encoder {
    endpoint: Arc<Endpoint>,
    output: Output,
    /// Equal for all watchers that get the same bytes.
    format: u64,
    headings: bool,
    sent: prometheus::IntCounter,
    unindexed: Option<Unindexed>,
}

impl Encoder {
    async fn change(&mut self, event_type: &str, change: &Change) -> Result<Bytes> {
        self.sent.inc();
        if let Some(shared) = change.cached(self.format) {
            return Ok(shared);
        }
        let object = Encoded::from(Arc::clone(change.item())).at(change.revision());
        let event = self.event(event_type, object).await?;
        // A table shows ages, and its headings only once.
        if !matches!(self.output.shape, Shape::Table(..)) {
            change.remember(self.format, event.clone());
        }
        Ok(event)
    }

    /// Such an event is this watcher's alone, since its type depends on the selector.
    async fn if_selected(&mut self, event: &WatchEvent) -> Result<Bytes> {
        let Some(unindexed) = &self.unindexed else { return Ok(Bytes::new()) };
        match unindexed.event(&self.endpoint, event).await? {
            Some((event_type, object)) => self.event(event_type, object).await,
            None => Ok(Bytes::new()),
        }
    }

    async fn bookmark(&mut self, revision: Revision, ends_initial_events: bool) -> Result<Bytes> {
        let mut object = self.endpoint.new_object()?;
        if ends_initial_events {
            object.meta_mut().annotations.insert("k8s.io/initial-events-end".into(), "true".into());
        }
        self.event("BOOKMARK", Encoded::of(&mut *object).at(revision)).await
    }

    async fn event(&mut self, event_type: &str, object: Encoded) -> Result<Bytes> {
        let mut written = Vec::with_capacity(self.output.likely_length(&object));
        let headings = std::mem::take(&mut self.headings);
        Box::pin(self.output.write_alone(&self.endpoint, object, headings, &mut written)).await?;
        Ok(self.frame(event_type, &written))
    }

    fn error(&self, error: &ApiError) -> Bytes {
        let status = self.output.format.encode(error.status());
        self.frame("ERROR", if self.output.format.media == Media::Json { status.trim_ascii_end() } else { &status })
    }

    /// A line of JSON, or a protobuf message behind its length.
    fn frame(&self, event_type: &str, object: &[u8]) -> Bytes {
        let mut frame = buffer::with_room(object.len() + 48);
        if self.output.format.media == Media::Json {
            for part in [br#"{"type":""#, event_type.as_bytes(), br#"","object":"#, object, b"}\n"] {
                frame.extend_from_slice(part);
            }
            return buffer::contents(frame);
        }
        let wrapper = wire::field_length(1, object.len());
        let length = wire::field_length(1, event_type.len()) + wire::field_length(2, wrapper);
        frame.extend_from_slice(&u32::try_from(length).unwrap_or(u32::MAX).to_be_bytes());
        wire::write_bytes(1, event_type.as_bytes(), &mut frame);
        wire::write_header(2, wrapper, &mut frame);
        wire::write_bytes(1, object, &mut frame);
        buffer::contents(frame)
    }
}
