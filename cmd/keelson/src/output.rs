//! Standard output.

use std::io::{ErrorKind, Write};

use keelson_control_plane::StartError;

/// A reader that stops early, as `head` does, is no failure.
pub(crate) fn print(bytes: &[u8]) -> Result<(), StartError> {
    match std::io::stdout().write_all(bytes) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(StartError::new(error)),
        _ => Ok(()),
    }
}
