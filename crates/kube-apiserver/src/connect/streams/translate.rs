//! A command's streams: channels of a WebSocket on the client's side, and streams of SPDY on the kubelet's.
//!
//! Neither direction reads ahead of what the other end takes, so a slow side slows its peer and fills no buffer.

use std::time::Duration;

use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use http::StatusCode;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::Status;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::handler::header;
use keelson_apiserver::upgrade::{self, Connection, Handshake, Message, Pace, WebSocket};
use keelson_spdy::{self as spdy, Decoder, Event};
use tokio::io::{ReadHalf, WriteHalf};
use tokio::sync::{SetOnce, mpsc};
use tokio::time::timeout;

use super::{Backend, PROTOCOL_HEADER};
use crate::connect::kubelet::Query;
use crate::connect::{MAX_EXPLANATION_BYTES, explanation};

/// The WebSocket subprotocol that can close a channel.
pub(super) const PROTOCOL: &str = "v5.channel.k8s.io";
/// What a kubelet is offered. The first two end with a `Status`, and the others with the text of an error, if any.
const NODE_PROTOCOLS: [&str; 5] =
    [PROTOCOL, "v4.channel.k8s.io", "v3.channel.k8s.io", "v2.channel.k8s.io", "channel.k8s.io"];

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const ERROR: u8 = 3;
const RESIZE: u8 = 4;
/// Followed by a channel, ends it.
const CLOSE: u8 = 255;

/// How long a kubelet may take to switch protocols, and then to accept the streams.
const SETUP_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps a quiet connection open through whatever lies before the node.
const PING_PERIOD: Duration = Duration::from_secs(5);
/// How long a client may send nothing, not even a ping.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4 * 3600);

/// What the client asked for.
#[derive(Clone, Copy)]
pub(super) struct Channels {
    pub(super) stdin: bool,
    pub(super) stdout: bool,
    pub(super) stderr: bool,
    pub(super) tty: bool,
}

impl Channels {
    pub(super) fn for_kubelet(self) -> Query {
        let switches = [("error", self.stderr), ("input", self.stdin), ("output", self.stdout), ("tty", self.tty)];
        switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| (name, "1".into())).collect()
    }

    /// Each channel that has a stream, with the stream's type. A terminal has only one output.
    fn streams(self, can_resize: bool) -> Vec<(u8, &'static str)> {
        let all = [
            (true, ERROR, "error"),
            (self.stdin, STDIN, "stdin"),
            (self.stdout, STDOUT, "stdout"),
            (self.stderr && !self.tty, STDERR, "stderr"),
            (self.tty && can_resize, RESIZE, "resize"),
        ];
        all.into_iter().filter(|(is_used, ..)| *is_used).map(|(_, channel, name)| (channel, name)).collect()
    }
}

/// Serves a socket to its end. What goes wrong reaches the client as the `Status` of its command.
pub(super) async fn serve(socket: WebSocket, channels: Channels, backend: Backend) {
    let (mut to_client, mut from_client) = socket.split();
    // An empty message tells the client that the socket is open.
    let first = [(channels.stdout, STDOUT), (channels.stderr, STDERR)].into_iter().find(|(is_used, _)| *is_used);
    if to_client.send(message(first.map_or(ERROR, |(_, channel)| channel), &[])).await.is_err() {
        return;
    }
    let late = |_| Err(ApiError::internal("the node did not answer in time"));
    let outcome = match timeout(SETUP_TIMEOUT, Session::open(&backend, channels)).await.unwrap_or_else(late) {
        Err(error) => Err(error),
        Ok((session, node)) => {
            let ((from_node, to_node), (pings, to_echo)) = (tokio::io::split(node), mpsc::channel(1));
            tokio::select! {
                outcome = session.carry_output(from_node, &mut to_client, pings) => outcome,
                () = session.carry_input(&mut from_client, to_node, to_echo) => return,
            }
        }
    };
    let status = outcome.unwrap_or_else(|error| error.status().clone());
    let finish = async move {
        to_client.feed(message(ERROR, &json::to_vec(&status))).await.unwrap_or_default();
        to_client.send(Handshake::normal_close()).await.unwrap_or_default();
    };
    upgrade::both_ways(finish, async move { while let Some(Ok(_)) = from_client.next().await {} }).await;
}

fn message(channel: u8, bytes: &[u8]) -> Message {
    Message::binary([&[channel][..], bytes].concat())
}

struct Session {
    /// The channel of each stream, in the order of opening.
    channels: Vec<u8>,
    ends_with_status: bool,
    /// Set once the kubelet has accepted every stream. It would drop what is sent before.
    accepted: SetOnce<()>,
    pace: Pace,
}

impl Session {
    async fn open(backend: &Backend, channels: Channels) -> Result<(Self, Connection)> {
        let mut answer = backend.ask_for_spdy(&NODE_PROTOCOLS).await.map_err(|error| {
            ApiError::internal(format_args!("error sending request: Post \"{}\": {error}", backend.url))
        })?;
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
            let said = explanation(answer).await?;
            let status = json::from_slice::<Status>(said.as_bytes()).ok().filter(|it| it.types.kind == "Status");
            let in_words = || ApiError::internal(format_args!("unable to upgrade connection: {}", said.trim()));
            return Err(status.map_or_else(in_words, ApiError::from));
        }
        let picked = header(answer.headers(), PROTOCOL_HEADER);
        let (ends_with_status, can_resize) =
            (NODE_PROTOCOLS[..2].contains(&picked), NODE_PROTOCOLS[..3].contains(&picked));
        let (channels, types): (Vec<_>, Vec<_>) = channels.streams(can_resize).into_iter().unzip();
        let mut node = upgrade::connection_of(&mut answer).await.map_err(ApiError::internal)?;
        upgrade::write_now(&mut node, &spdy::open_streams(&types)).await.map_err(ApiError::internal)?;
        Ok((Self { channels, ends_with_status, accepted: SetOnce::new(), pace: backend.pace }, node))
    }

    fn stream_of(&self, channel: u8) -> Option<u32> {
        self.channels.iter().position(|&known| known == channel).map(spdy::stream_id)
    }

    /// Returns when the client has gone.
    async fn carry_input(
        &self,
        client: &mut SplitStream<WebSocket>,
        mut node: WriteHalf<Connection>,
        mut to_echo: mpsc::Receiver<u32>,
    ) {
        self.accepted.wait().await;
        let (mut last_heard, mut ping_id) = (tokio::time::Instant::now(), 1_u32);
        let mut pings = tokio::time::interval_at(last_heard + PING_PERIOD, PING_PERIOD);
        pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while last_heard.elapsed() < IDLE_TIMEOUT {
            let frames = tokio::select! {
                received = client.next() => {
                    last_heard = tokio::time::Instant::now();
                    match received {
                        Some(Ok(data @ (Message::Binary(_) | Message::Text(_)))) => self.frames_for(&data.into_data()),
                        Some(Ok(_)) => continue,
                        _ => return,
                    }
                }
                Some(id) = to_echo.recv() => spdy::ping(id),
                _ = pings.tick() => {
                    ping_id = ping_id.wrapping_add(2);
                    spdy::ping(ping_id)
                }
            };
            // A command may end without reading its input. Its output, which says so, is still on the way.
            upgrade::write_now(&mut node, &frames).await.unwrap_or_default();
            self.pace.spend(frames.len()).await;
        }
    }

    /// A message on a channel that the client did not ask for, or may not write to, is dropped.
    fn frames_for(&self, message: &[u8]) -> Vec<u8> {
        let frames = match *message {
            [CLOSE, channel @ (STDIN | RESIZE)] => self.stream_of(channel).map(spdy::end),
            [channel @ (STDIN | RESIZE), ref bytes @ ..] => self.stream_of(channel).map(|id| spdy::data(id, bytes)),
            _ => None,
        };
        frames.unwrap_or_default()
    }

    /// Returns when the command has ended and all its output is with the client.
    async fn carry_output(
        &self,
        mut node: ReadHalf<Connection>,
        client: &mut SplitSink<WebSocket, Message>,
        pings: mpsc::Sender<u32>,
    ) -> Result<Status> {
        let streams = || self.channels.iter().enumerate().map(|(index, &channel)| (spdy::stream_id(index), channel));
        let mut unaccepted = Vec::from_iter(streams().map(|(stream, _)| stream));
        let mut outputs = Vec::from_iter(streams().filter(|(_, channel)| !matches!(*channel, STDIN | RESIZE)));
        let (mut decoder, mut report) = (Decoder::default(), Vec::new());
        'connection: while !outputs.is_empty() {
            let patience = if unaccepted.is_empty() { Duration::MAX } else { SETUP_TIMEOUT };
            let read = timeout(patience, upgrade::read_chunk(&mut node)).await;
            let Some(mut input) = read.map_err(|_| ApiError::internal("the node did not accept the streams"))? else {
                break;
            };
            let length = input.len();
            while let Some(event) = decoder.next(&mut input).map_err(ApiError::internal)? {
                match event {
                    Event::Accepted(stream) => unaccepted.retain(|&waiting| waiting != stream),
                    Event::Data(stream, bytes) => match outputs.iter().find(|(open, _)| *open == stream) {
                        Some((_, ERROR)) => report.extend(bytes.iter().take(MAX_EXPLANATION_BYTES - report.len())),
                        Some(&(_, channel)) => {
                            client.feed(message(channel, &bytes)).await.map_err(ApiError::internal)?
                        }
                        None => {}
                    },
                    Event::Ended(stream) => outputs.retain(|(open, _)| *open != stream),
                    // One that finds another waiting goes unanswered, which a kubelet does not mind.
                    Event::Ping(id) if id.is_multiple_of(2) => pings.try_send(id).unwrap_or_default(),
                    Event::Ping(_) => {}
                    Event::GoneAway => break 'connection,
                }
            }
            if unaccepted.is_empty() {
                self.accepted.set(()).unwrap_or_default();
            }
            client.flush().await.map_err(ApiError::internal)?;
            self.pace.spend(length).await;
        }
        outcome(&report, self.ends_with_status)
    }
}

/// What the client is told, given all that came on the error stream.
fn outcome(report: &[u8], is_status: bool) -> Result<Status> {
    match (report, is_status) {
        ([], false) => Ok(Status { status: "Success".into(), ..Status::default() }),
        ([], true) => Err(ApiError::internal("the connection to the node ended before the command did")),
        (_, false) => Err(ApiError::internal(String::from_utf8_lossy(report))),
        (_, true) => match json::from_slice::<Status>(report).map_err(ApiError::internal)? {
            status if status.status == "Success" || status.reason == "NonZeroExitCode" => Ok(status),
            failure => Err(ApiError::internal(failure.message)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_node_that_says_so_has_succeeded() {
        for (report, is_status, expected) in [
            (r#"{"status":"Success"}"#, true, Ok("Success")),
            (r#"{"status":"Failure","reason":"NonZeroExitCode"}"#, true, Ok("Failure")),
            (r#"{"status":"Failure","message":"no such file"}"#, true, Err("no such file")),
            ("", true, Err("the connection to the node ended before the command did")),
            ("", false, Ok("Success")),
            ("no such file", false, Err("no such file")),
        ] {
            let found = outcome(report.as_bytes(), is_status).map(|status| status.status);
            assert_eq!(found, expected.map(String::from).map_err(ApiError::internal), "{report}");
        }
    }
}
