//! One system call for all that an HTTP/2 connection has to send. hyper alone makes one for each frame of data.

use std::io::{self, IoSlice, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;

/// Past this, writers wait for the socket.
const MAX_HELD_BYTES: usize = 256 << 10;

/// A stream that may hold back what is written to it, even if it is flushed, until its [`Cork`] is pulled.
pub(super) struct Corked {
    stream: Arc<Mutex<TlsStream<TcpStream>>>,
    holds_back: bool,
}

/// It must be pulled whenever the stream's user pauses.
pub(super) struct Cork(Arc<Mutex<TlsStream<TcpStream>>>);

impl Corked {
    /// Only a stream that speaks HTTP/2 gets a cork: any other may be upgraded, and so pass to another task.
    pub(super) fn new(mut stream: TlsStream<TcpStream>) -> (Self, Option<Cork>) {
        let session = stream.get_mut().1;
        let holds_back = session.alpn_protocol() == Some(b"h2");
        if holds_back {
            session.set_buffer_limit(Some(MAX_HELD_BYTES));
        }
        let stream = Arc::new(Mutex::new(stream));
        let cork = holds_back.then(|| Cork(Arc::clone(&stream)));
        (Self { stream, holds_back }, cork)
    }
}

impl Cork {
    /// Sends as much as the socket takes, and has the task woken if that is not all.
    pub(super) fn pull(&self, task: &mut Context<'_>) -> io::Result<()> {
        match Pin::new(&mut *self.0.lock()).poll_flush(task) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => Ok(()),
        }
    }
}

impl AsyncRead for Corked {
    fn poll_read(self: Pin<&mut Self>, task: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream.lock()).poll_read(task, buffer)
    }
}

impl AsyncWrite for Corked {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut stream = self.stream.lock();
        if !self.holds_back {
            return Pin::new(&mut *stream).poll_write_vectored(task, parts);
        }
        let taken = stream.get_mut().1.writer().write_vectored(parts)?;
        if taken > 0 {
            return Poll::Ready(Ok(taken));
        }
        ready!(Pin::new(&mut *stream).poll_flush(task))?;
        Poll::Ready(stream.get_mut().1.writer().write_vectored(parts))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.holds_back { Poll::Ready(Ok(())) } else { Pin::new(&mut *self.stream.lock()).poll_flush(task) }
    }

    fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream.lock()).poll_shutdown(task)
    }
}
