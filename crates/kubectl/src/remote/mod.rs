//! The streams of a process in a container, as channels of a WebSocket.

mod terminal;

use std::io::{ErrorKind, Read};

use futures::{Stream, TryStreamExt};
use keelson_apimachinery::codec::json;
use serde_json::Value;

use self::terminal::RawMode;
use crate::client::{Outbox, Request};
use crate::error::{Error, Result, bail};
use crate::object::ObjectExt;
use crate::pods;
use crate::session::Session;

/// Only the first can say that the input has ended. Servers have it from 1.30.
const PROTOCOLS: [&str; 2] = ["v5.channel.k8s.io", "v4.channel.k8s.io"];
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const RESIZE: u8 = 4;
/// Followed by a channel, ends it.
const CLOSE: u8 = 255;
const CHUNK_BYTES: usize = 32 << 10;
const MAX_STATUS_BYTES: usize = 1 << 20;

/// A process to start in a container, or the container's own.
pub(crate) struct Process<'a> {
    pub(crate) pod: &'a Value,
    pub(crate) container: &'a str,
    /// Empty attaches to the container's own process.
    pub(crate) command: &'a [String],
    pub(crate) input: Option<Box<dyn Read + Send>>,
    /// Connect it to the terminal of this process.
    pub(crate) tty: bool,
}

impl Process<'_> {
    /// Passes its output to `output` until it ends. Its exit code becomes that of the error.
    pub(crate) async fn run(self, session: &Session, output: impl FnMut(&[u8]) -> Result) -> Result {
        if let phase @ ("Succeeded" | "Failed") = self.pod.text("/status/phase") {
            bail!("pod {} has completed; current phase is {phase}", self.pod.name());
        }
        let switch = |is_on| if is_on { "true" } else { "" };
        let mut path = pods::path(self.pod, if self.command.is_empty() { "attach" } else { "exec" })?;
        // An argument may be empty, which `Request::query` would leave out.
        let words = self.command.iter().map(|word| ("command", word.as_str())).chain([("container", self.container)]);
        path += &format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(words).finish());
        let request = Request::get(path).query("stdin", switch(self.input.is_some())).query("stdout", "true");
        let request = request.query("stderr", switch(!self.tty)).query("tty", switch(self.tty));
        let socket = session.socket(request, &PROTOCOLS).await?;
        let can_close = socket.protocol == PROTOCOLS[0];
        let (outbox, messages) = socket.split();
        let raw_mode = self.tty.then(RawMode::enter).transpose()?;
        if let Some(input) = self.input {
            let outbox = outbox.clone();
            // Not a task of the runtime: a read from a terminal cannot be cancelled.
            std::thread::spawn(move || feed(input, &outbox, can_close));
        }
        tokio::select! {
            result = receive(session, messages, output) => result,
            result = terminal::follow(&outbox), if raw_mode.is_some() => result,
        }
    }
}

fn feed(mut input: Box<dyn Read + Send>, outbox: &Outbox, can_close: bool) {
    let mut buffer = vec![STDIN; 1 + CHUNK_BYTES];
    loop {
        match input.read(&mut buffer[1..]) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(length @ 1..) if outbox.blocking_send(buffer[..=length].to_vec()).is_ok() => {}
            _ => break,
        }
    }
    if can_close {
        outbox.blocking_send(vec![CLOSE, STDIN]).unwrap_or_default();
    }
}

async fn receive(
    session: &Session,
    mut messages: impl Stream<Item = Result<bytes::Bytes>> + Unpin,
    mut output: impl FnMut(&[u8]) -> Result,
) -> Result {
    let mut status = Vec::new();
    // Output may follow the status. Servers do not all close the connection politely after that.
    let ending = loop {
        match messages.try_next().await {
            Ok(Some(message)) => match message.split_first() {
                Some((&STDOUT, bytes)) => output(bytes)?,
                Some((&STDERR, bytes)) => session.eprint(bytes),
                Some((&STATUS, bytes)) if status.len() < MAX_STATUS_BYTES => status.extend_from_slice(bytes),
                _ => {}
            },
            ending => break ending,
        }
    };
    if status.is_empty() {
        ending?;
        bail!("the connection ended before the process did");
    }
    let Ok(status) = json::from_slice::<Value>(&status) else { bail!("{}", String::from_utf8_lossy(&status)) };
    let cause = status.list("/details/causes").iter().find(|cause| cause["reason"] == "ExitCode");
    match cause.and_then(|cause| cause.text("/message").parse::<u8>().ok()) {
        _ if status["status"] == "Success" => Ok(()),
        Some(code) => {
            Err(Error::Exit(code, Some(Box::new(Error::Plain(format!("command terminated with exit code {code}"))))))
        }
        None => bail!("{}", status.text("/message")),
    }
}
