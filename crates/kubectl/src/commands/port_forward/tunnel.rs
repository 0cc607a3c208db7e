//! Many connections over one WebSocket. Each is a pair of SPDY streams: one for its errors, and one for its bytes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use keelson_spdy::{self as spdy, Decoder, Event};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::{mpsc, oneshot};

use crate::client::Outbox;
use crate::error::{Error, Result, bail};

pub(super) const PROTOCOL: &str = "SPDY/3.1+portforward.k8s.io";
const LOST: &str = "lost connection to pod";
const SETUP_TIMEOUT: Duration = Duration::from_secs(30);
const CHUNK_BYTES: usize = 32 << 10;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// This SPDY has no flow control: a client that falls this many frames behind holds up the others.
const QUEUE_LENGTH: usize = 64;

pub(super) struct Tunnel {
    outbox: Outbox,
    /// Where the events of each open stream go.
    routes: RefCell<HashMap<u32, mpsc::Sender<Event>>>,
    opened: Cell<usize>,
}

/// The streams of one connection.
struct Pair {
    errors: u32,
    data: u32,
    events: mpsc::Receiver<Event>,
}

impl Tunnel {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self { outbox, routes: RefCell::default(), opened: Cell::new(0) }
    }

    /// Hands what arrives to the connections, until the tunnel breaks.
    pub(super) async fn receive(&self, mut messages: impl Stream<Item = Result<Bytes>> + Unpin) -> Result {
        let mut decoder = Decoder::default();
        while let Some(Ok(mut message)) = messages.next().await {
            while let Some(event) = decoder.next(&mut message)? {
                match event {
                    Event::Accepted(stream) | Event::Data(stream, _) | Event::Ended(stream) => {
                        let route = self.routes.borrow().get(&stream).cloned();
                        if let Some(route) = route {
                            route.send(event).await.unwrap_or_default();
                        }
                    }
                    // A full queue shows that the tunnel is alive just as well.
                    Event::Ping(id) => self.outbox.try_send(spdy::ping(id)).unwrap_or_default(),
                    Event::GoneAway => bail!("{LOST}"),
                }
            }
        }
        bail!("{LOST}")
    }

    /// Carries a connection to a port of the pod. It fails only if the node reports an error, or does not answer.
    pub(super) async fn forward(&self, mut connection: TcpStream, port: u16) -> Result {
        let mut pair = self.open(port).await?;
        connection.set_nodelay(true).unwrap_or_default();
        let (errors, data, (reader, writer)) = (pair.errors, pair.data, connection.split());
        let (accepted, is_open) = oneshot::channel();
        let upload = async {
            // A node drops what is sent on a stream before it has accepted it.
            if !matches!(tokio::time::timeout(SETUP_TIMEOUT, is_open).await, Ok(Ok(()))) {
                bail!("{LOST}: the node did not take the connection");
            }
            self.send(spdy::end(errors)).await?;
            self.upload(reader, data).await
        };
        let result = tokio::select! {
            biased;
            result = self.download(writer, &mut pair, accepted) => result,
            Err(error) = upload => Err(error),
        };
        self.routes.borrow_mut().retain(|stream, _| ![pair.errors, pair.data].contains(stream));
        pair.events.close();
        result.map_err(|error| Error::new(format!("an error occurred forwarding to port {port}: {error}")))?;
        self.send([spdy::reset(pair.data), spdy::reset(pair.errors)].concat()).await
    }

    async fn open(&self, port: u16) -> Result<Pair> {
        // Streams must go out in the order of their ids.
        let place = self.outbox.reserve().await.map_err(|_| Error::new(LOST))?;
        let index = self.opened.replace(self.opened.get() + 2);
        let (port, request) = (port.to_string(), (index / 2).to_string());
        let open =
            |index, kind| spdy::open_stream(index, &[("streamtype", kind), ("port", &port), ("requestid", &request)]);
        let (route, events) = mpsc::channel(QUEUE_LENGTH);
        let pair = Pair { errors: spdy::stream_id(index), data: spdy::stream_id(index + 1), events };
        self.routes.borrow_mut().extend([(pair.errors, route.clone()), (pair.data, route)]);
        place.send([open(index, "error"), open(index + 1, "data")].concat());
        Ok(pair)
    }

    async fn send(&self, frames: Vec<u8>) -> Result {
        self.outbox.send(frames).await.map_err(|_| Error::new(LOST))
    }

    async fn upload(&self, mut reader: ReadHalf<'_>, stream: u32) -> Result {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(length @ 1..) = reader.read(&mut buffer).await {
            self.send(spdy::data(stream, &buffer[..length])).await?;
        }
        self.send(spdy::end(stream)).await
    }

    /// Ends when both streams have, or the local client has gone.
    async fn download(&self, mut writer: WriteHalf<'_>, pair: &mut Pair, accepted: oneshot::Sender<()>) -> Result {
        let (mut accepted, mut unanswered) = (Some(accepted), vec![pair.errors, pair.data]);
        let (mut open, mut complaint) = (unanswered.clone(), Vec::new());
        while !open.is_empty() {
            match pair.events.recv().await {
                Some(Event::Accepted(stream)) => unanswered.retain(|other| *other != stream),
                Some(Event::Data(stream, bytes)) if stream == pair.data => {
                    if writer.write_all(&bytes).await.is_err() {
                        break;
                    }
                }
                Some(Event::Data(_, bytes)) if complaint.len() < MAX_ERROR_BYTES => complaint.extend(bytes),
                Some(Event::Ended(stream)) => {
                    open.retain(|other| *other != stream);
                    if stream == pair.data {
                        writer.shutdown().await.unwrap_or_default();
                    }
                }
                Some(_) => {}
                None => break,
            }
            if let Some(accepted) = accepted.take_if(|_| unanswered.is_empty()) {
                accepted.send(()).unwrap_or_default();
            }
        }
        if complaint.is_empty() { Ok(()) } else { bail!("{}", String::from_utf8_lossy(&complaint)) }
    }
}
