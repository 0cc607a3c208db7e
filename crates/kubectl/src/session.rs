//! One run of a command: its streams, its settings and its connection.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::client::{Connection, Discovery};
use crate::environment::{Environment, Terminals};
use crate::error::{Error, Result};
use crate::flags::GlobalFlags;

/// Work that is quicker than this shows no progress.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Everything that needs the kubeconfig or the server is set up on first use, so offline commands need neither.
pub(crate) struct Session {
    pub(crate) flags: GlobalFlags,
    /// What `--record` records.
    pub(crate) command_line: String,
    pub(crate) terminals: Terminals,
    pub(crate) kubeconfig: OnceCell<kube::config::Kubeconfig>,
    pub(crate) connection: OnceCell<Connection>,
    pub(crate) discovery: RefCell<Option<Rc<Discovery>>>,
    variables: BTreeMap<OsString, OsString>,
    stdin: RefCell<Box<dyn Read + Send>>,
    stdout: RefCell<Box<dyn Write + Send>>,
    stderr: RefCell<Box<dyn Write + Send>>,
    server_warnings: RefCell<HashSet<String>>,
    started: Instant,
    shows_progress: Cell<bool>,
}

impl Session {
    pub(crate) fn new(environment: Environment) -> Self {
        Self {
            flags: GlobalFlags::default(),
            command_line: String::new(),
            terminals: environment.terminals,
            kubeconfig: OnceCell::new(),
            connection: OnceCell::new(),
            discovery: RefCell::default(),
            variables: environment.variables,
            stdin: RefCell::new(environment.stdin),
            stdout: RefCell::new(environment.stdout),
            stderr: RefCell::new(environment.stderr),
            server_warnings: RefCell::default(),
            started: Instant::now(),
            shows_progress: Cell::new(false),
        }
    }

    /// An environment variable that is set and not empty.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.variable("HOME").map(PathBuf::from)
    }

    /// A child process that has this session's variables.
    pub(crate) fn process(&self, program: impl AsRef<OsStr>) -> std::process::Command {
        self.clear_progress();
        let mut command = std::process::Command::new(program);
        command.env_clear().envs(&self.variables);
        command
    }

    /// The standard input, which is empty from then on.
    pub(crate) fn take_stdin(&self) -> Box<dyn Read + Send> {
        self.stdin.replace(Box::new(io::empty()))
    }

    /// Writes to the standard output, unbuffered.
    pub(crate) fn print(&self, bytes: impl AsRef<[u8]>) -> Result {
        self.clear_progress();
        let mut stdout = self.stdout.borrow_mut();
        stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Error::Exit(Error::BROKEN_PIPE, None),
            _ => error.into(),
        })
    }

    /// Writes a line for people, which is made [`inert`].
    pub(crate) fn println(&self, line: impl std::fmt::Display) -> Result {
        self.print(inert(format!("{line}\n")))
    }

    /// Writes to the standard error. There is nowhere to report a failure to do so.
    pub(crate) fn eprint(&self, bytes: impl AsRef<[u8]>) {
        self.clear_progress();
        let mut stderr = self.stderr.borrow_mut();
        let _ = stderr.write_all(bytes.as_ref()).and_then(|()| stderr.flush());
    }

    pub(crate) fn eprintln(&self, line: impl std::fmt::Display) {
        self.eprint(inert(format!("{line}\n")));
    }

    pub(crate) fn warn(&self, message: impl std::fmt::Display) {
        let label = if self.colours(self.terminals.stderr) { "\x1b[33;1mWarning:\x1b[0m" } else { "Warning:" };
        self.eprint(format!("{label} {}\n", inert(message.to_string())));
    }

    /// Shows a warning of the server's, once.
    pub(crate) fn warn_from_server(&self, message: String) {
        if !self.server_warnings.borrow().contains(&message) {
            self.warn(&message);
            self.server_warnings.borrow_mut().insert(message);
        }
    }

    pub(crate) fn server_warning_count(&self) -> usize {
        self.server_warnings.borrow().len()
    }

    /// Whether a stream should get colours.
    pub(crate) fn colours(&self, is_terminal: bool) -> bool {
        is_terminal && self.variable("NO_COLOR").is_none() && self.variable("TERM") != Some("dumb")
    }

    /// On a terminal, once the command has run for a while, shows a line that the next output replaces.
    pub(crate) fn progress(&self, line: impl std::fmt::Display) {
        if self.terminals.stderr && self.variable("TERM") != Some("dumb") && self.started.elapsed() > PROGRESS_DELAY {
            // A line that wraps could not be cleared.
            self.eprint(inert(line.to_string()).chars().take(79).collect::<String>());
            self.shows_progress.set(true);
        }
    }

    /// Awaits `work`, showing as progress what it is and how long it has taken.
    pub(crate) async fn with_progress<T>(&self, what: impl std::fmt::Display, work: impl Future<Output = T>) -> T {
        if !self.terminals.stderr {
            return work.await;
        }
        let (mut work, started) = (std::pin::pin!(work), Instant::now());
        loop {
            self.progress(format_args!("{what} ({}s)", started.elapsed().as_secs()));
            if let Ok(result) = tokio::time::timeout(PROGRESS_DELAY, &mut work).await {
                return result;
            }
        }
    }

    pub(crate) fn clear_progress(&self) {
        if self.shows_progress.replace(false) {
            self.eprint(CLEAR_LINE);
        }
    }
}

/// Objects must not steer the terminal.
pub(crate) fn inert(text: String) -> String {
    if text.contains(['\x1b', '\r']) { text.replace('\x1b', "^[").replace('\r', "\\r") } else { text }
}
