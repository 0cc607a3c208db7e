//! The terminal of this process, while a remote one is in charge of it.

use std::io::{stdin, stdout};

use rustix::termios::{self, OptionalActions, Termios};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::RESIZE;
use crate::client::Outbox;
use crate::error::{Error, Result};

/// What a shell reports for a process that `SIGTERM` ended.
const TERMINATED: u8 = 143;

/// Keys pass through unread until this is dropped.
pub(super) struct RawMode(Termios);

impl RawMode {
    pub(super) fn enter() -> Result<Self> {
        let usual = termios::tcgetattr(stdin())?;
        let mut raw = usual.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(usual))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // It fails if the terminal is gone.
        termios::tcsetattr(stdin(), OptionalActions::Now, &self.0).unwrap_or_default();
    }
}

/// Sends the window's size, now and whenever it changes. `SIGTERM` ends it, so that the terminal is restored.
pub(super) async fn follow(outbox: &Outbox) -> Result {
    let (mut resized, mut terminated) = (signal(SignalKind::window_change())?, signal(SignalKind::terminate())?);
    loop {
        if let Ok(size) = termios::tcgetwinsize(stdout()).or_else(|_| termios::tcgetwinsize(stdin())) {
            let size = json!({"Width": size.ws_col, "Height": size.ws_row}).to_string();
            outbox.send([&[RESIZE], size.as_bytes()].concat()).await.unwrap_or_default();
        }
        tokio::select! {
            _ = resized.recv() => {}
            _ = terminated.recv() => return Err(Error::Exit(TERMINATED, None)),
        }
    }
}
