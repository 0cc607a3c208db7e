//! Requests that leave HTTP for another protocol.

mod websocket;

use std::num::NonZeroU64;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures::future::Either;
use http::HeaderMap;
use http::header::{CONNECTION, UPGRADE};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
pub use websocket::{Handshake, Message, WebSocket};

use crate::handler::{BoxError, Response};

/// How long a peer gets to close its side once the other side has ended. Closing on unread input would reset the
/// connection, and lose what the peer has not read yet.
const LINGER: Duration = Duration::from_secs(30);
const CHUNK_BYTES: usize = 32 << 10;

/// A connection that has switched protocols.
pub type Connection = TokioIo<Upgraded>;

/// Whether a request with these headers asks to switch protocols.
pub fn is_requested(headers: &HeaderMap) -> bool {
    headers.contains_key(UPGRADE) && listed(headers, CONNECTION).any(|option| option.eq_ignore_ascii_case("upgrade"))
}

/// The items of a header that is a list with commas, or is repeated.
pub(crate) fn listed(headers: &HeaderMap, name: http::HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

/// The connection behind a response that has switched protocols.
pub async fn connection_of(response: &mut Response) -> Result<Connection, BoxError> {
    Ok(TokioIo::new(hyper::upgrade::on(response).await?))
}

/// How many bytes a second may flow in one direction of a connection. The default is no limit.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pace(Option<NonZeroU64>);

impl Pace {
    /// 0 is no limit.
    pub fn bytes_per_second(limit: u64) -> Self {
        Self(NonZeroU64::new(limit))
    }

    /// Waits for as long as this many bytes may take.
    pub async fn spend(self, bytes: usize) {
        if let Some(limit) = self.0 {
            tokio::time::sleep(Duration::from_secs_f64(bytes as f64 / limit.get() as f64)).await;
        }
    }
}

/// What has arrived, or `None` if the peer has closed or failed.
pub async fn read_chunk(source: &mut (impl AsyncRead + Unpin)) -> Option<Bytes> {
    let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
    source.read_buf(&mut chunk).await.is_ok_and(|length| length > 0).then(|| chunk.freeze())
}

/// Writes bytes and leaves none of them in a buffer.
pub async fn write_now(sink: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    sink.write_all(bytes).await?;
    sink.flush().await
}

/// Runs the two directions of a connection. When one has ended, the other has half a minute to follow.
pub async fn both_ways(one: impl Future<Output = ()>, other: impl Future<Output = ()>) {
    let rest = match futures::future::select(Box::pin(one), Box::pin(other)).await {
        Either::Left(((), rest)) => Either::Left(rest),
        Either::Right(((), rest)) => Either::Right(rest),
    };
    tokio::time::timeout(LINGER, rest).await.unwrap_or_default();
}

/// Copies bytes between two connections until they close.
pub(crate) async fn splice(one: impl AsyncRead + AsyncWrite, other: impl AsyncRead + AsyncWrite, pace: Pace) {
    let ((from_one, to_one), (from_other, to_other)) = (tokio::io::split(one), tokio::io::split(other));
    both_ways(copy(from_one, to_other, pace), copy(from_other, to_one, pace)).await;
}

/// A sink that has failed does not end this direction: what it sent before is still on its way in the other.
async fn copy(mut source: impl AsyncRead + Unpin, mut sink: impl AsyncWrite + Unpin, pace: Pace) {
    while let Some(chunk) = read_chunk(&mut source).await {
        write_now(&mut sink, &chunk).await.unwrap_or_default();
        pace.spend(chunk.len()).await;
    }
    tokio::time::timeout(LINGER, sink.shutdown()).await.ok();
}

#[cfg(test)]
mod tests {
    use tokio::io::duplex;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_splice_keeps_to_its_pace_and_outlasts_no_peer_for_long() {
        let ((mut client, near), (far, mut server)) = (duplex(100), duplex(100));
        let (spliced, began) = (tokio::spawn(splice(near, far, Pace::bytes_per_second(100))), Instant::now());
        let send = async {
            client.write_all(&[7; 1000]).await.unwrap();
            drop(client);
        };
        let mut received = Vec::new();
        tokio::join!(send, server.read_to_end(&mut received)).1.unwrap();
        assert_eq!((received, began.elapsed().as_secs()), (vec![7; 1000], 10));
        spliced.await.unwrap();
        assert_eq!(began.elapsed().as_secs(), 10 + LINGER.as_secs());
    }
}
