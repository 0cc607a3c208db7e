//! The one thread that changes the database. Writes that arrive during a commit share the next one.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::database::Database;
use super::folder::Folder;
use super::{State, unavailable};
use crate::deadline::{self, Deadline};
use crate::local::Write;
use crate::{Batch, Mutation, Result, Revision, StorageError};

/// A commit takes in no further write once it has this much.
const MAX_GROUP_BYTES: usize = 4 << 20;
const MAX_EXPIRIES_PER_COMMIT: usize = 256;
/// The wall clock may jump, so a long wait is made in pieces.
const MAX_WAIT: Duration = Duration::from_secs(60);
/// While writes keep coming, a commit waits for more: this long for each further write that the last commit had.
const PAUSE_PER_WRITE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSES: usize = 5;
const FULL_DISK_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Job {
    pub(super) write: Write,
    pub(super) deadline: Option<Deadline>,
    pub(super) reply: oneshot::Sender<Result<Revision>>,
    /// Bounds the queue.
    pub(super) _place: OwnedSemaphorePermit,
}

pub(super) struct Writer {
    disk: Disk,
    folder: Folder,
    state: Arc<Mutex<State>>,
}

enum Disk {
    Working {
        database: Database,
        next_deadline: Option<Deadline>,
    },
    /// redb does nothing more after an error, until it is opened again.
    Failed {
        retry_at: Option<Instant>,
    },
}

impl Writer {
    pub(super) fn new(folder: Folder, database: Database, state: Arc<Mutex<State>>) -> Self {
        Self { disk: Disk::working(database), folder, state }
    }

    /// Returns once every sender is gone and every job is answered.
    pub(super) fn run(mut self, jobs: &Receiver<Job>) {
        let mut pause = Duration::ZERO;
        loop {
            let first = match jobs.recv_timeout(self.patience()) {
                Ok(job) => Some(job),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            self.recover_if_due();
            let group = first.map_or_else(Vec::new, |first| gather(first, jobs, pause));
            pause = (PAUSE_PER_WRITE * group.len().saturating_sub(1) as u32).min(LONGEST_PAUSE);
            self.commit(group);
        }
        if let Disk::Working { database, .. } = &self.disk
            && let Err(error) = database.seal()
        {
            tracing::warn!(%error, "The store was not closed cleanly");
        }
    }

    fn patience(&self) -> Duration {
        let wanted = match &self.disk {
            Disk::Working { next_deadline, .. } => next_deadline.map(deadline::time_until),
            Disk::Failed { retry_at } => retry_at.map(|time| time.saturating_duration_since(Instant::now())),
        };
        wanted.map_or(MAX_WAIT, |wanted| wanted.min(MAX_WAIT))
    }

    fn commit(&mut self, jobs: Vec<Job>) {
        let (writes, replies): (Vec<_>, Vec<_>) =
            jobs.into_iter().map(|job| ((job.write, job.deadline), job.reply)).unzip();
        let answers = self.try_commit(writes).unwrap_or_else(|error| {
            self.fail(&error);
            Vec::new()
        });
        // A refusal waits for the commit too, since an earlier write of this group may be its cause.
        let mut answers = answers.into_iter();
        for reply in replies {
            let failure = || Err(self.state.lock().failure.clone().unwrap_or_else(StorageError::closed));
            drop(reply.send(answers.next().unwrap_or_else(failure)));
        }
    }

    /// The answers to the writes, or none if the disk has failed before.
    fn try_commit(&mut self, writes: Vec<(Write, Option<Deadline>)>) -> Result<Vec<Result<Revision>>, redb::Error> {
        let Disk::Working { database, next_deadline } = &mut self.disk else { return Ok(Vec::new()) };
        let now = deadline::now();
        let some_are_due = next_deadline.is_some_and(|due| due <= now);
        *next_deadline = writes.iter().filter_map(|(_, deadline)| *deadline).chain(*next_deadline).min();

        let mut mutations: Vec<Mutation> = Vec::new();
        let mut answers = Vec::new();
        database.change(|tables| {
            while some_are_due
                && mutations.len() < MAX_EXPIRIES_PER_COMMIT
                && let Some(deletion) = tables.next_expired(now)?
            {
                mutations.push(tables.apply(deletion, None)?.map_err(|_| stray_deadline())?);
            }
            for (write, deadline) in writes {
                let outcome = tables.apply(write, deadline)?;
                answers.push(outcome.as_ref().map(|mutation| mutation.revision).map_err(Clone::clone));
                mutations.extend(outcome);
            }
            Ok(())
        })?;
        if some_are_due {
            *next_deadline = database.next_deadline()?;
        }
        if !mutations.is_empty() {
            let view = Arc::new(database.view()?);
            let mut state = self.state.lock();
            state.journal.publish(Batch { mutations, revision: view.revision });
            state.view = view;
        }
        Ok(answers)
    }

    fn fail(&mut self, error: &redb::Error) {
        let sync_failed = matches!(&self.disk, Disk::Working { database, .. } if database.sync_failed());
        let is_full = matches!(error, redb::Error::Io(error)
            if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge));
        let retry_at = (is_full && !sync_failed).then(|| Instant::now() + FULL_DISK_PAUSE);
        let until = if retry_at.is_some() { "there is room on the disk" } else { "the server is restarted" };
        tracing::error!(%error, "The store takes no writes until {until}");
        self.state.lock().failure = Some(unavailable(error));
        self.disk = Disk::Failed { retry_at };
    }

    fn recover_if_due(&mut self) {
        if !matches!(self.disk, Disk::Failed { retry_at: Some(time) } if time <= Instant::now()) {
            return;
        }
        let reopened = self.folder.open().ok().and_then(|database| Some((database.view().ok()?, database)));
        let mut state = self.state.lock();
        self.disk = match reopened {
            Some((view, database)) if view.revision == state.view.revision => {
                (state.view, state.failure) = (Arc::new(view), None);
                Disk::working(database)
            }
            // The commit that failed has reached the file after all, and the feeds have missed it.
            Some(_) => Disk::Failed { retry_at: None },
            None => Disk::Failed { retry_at: Some(Instant::now() + FULL_DISK_PAUSE) },
        };
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.state.lock().journal.close();
    }
}

impl Disk {
    /// The first commit looks for keys that expired while the database was closed.
    fn working(database: Database) -> Self {
        Self::Working { database, next_deadline: Some(0) }
    }
}

/// The writes of one commit. A commit costs more CPU than a write, so several writers gain from waiting for each other.
fn gather(first: Job, waiting: &Receiver<Job>, pause: Duration) -> Vec<Job> {
    let size = |job: &Job| job.write.key.len() + job.write.value.as_ref().map_or(0, |value| value.len());
    let (mut bytes, mut jobs) = (size(&first), vec![first]);
    for _ in 0..MAX_PAUSES {
        std::thread::sleep(pause);
        let before = jobs.len();
        while bytes < MAX_GROUP_BYTES
            && let Ok(job) = waiting.try_recv()
        {
            bytes += size(&job);
            jobs.push(job);
        }
        if jobs.len() == before || bytes >= MAX_GROUP_BYTES {
            break;
        }
    }
    jobs
}

fn stray_deadline() -> redb::Error {
    redb::Error::Corrupted("a deadline belongs to no row".to_owned())
}
