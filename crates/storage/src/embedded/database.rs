//! The tables of format 1, and the transactions on them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use redb::{Error, ReadOnlyTable, ReadableDatabase, ReadableTable, Table, TableDefinition};

use super::file::StoreFile;
use crate::backup::Record;
use crate::deadline::Deadline;
use crate::local::Write;
use crate::snapshot::Span;
use crate::{Entry, Mutation, Revision, StorageError};

/// Small, because the watch caches serve the reads, and the kernel keeps the file's pages anyway.
const CACHE_BYTES: usize = 2 << 20;

/// The revision of the last write, when the key expires, and the value.
type Row = (Revision, Option<Deadline>, &'static [u8]);

const ROWS: TableDefinition<&[u8], Row> = TableDefinition::new("rows");
const DEADLINES: TableDefinition<(Deadline, Revision), &str> = TableDefinition::new("deadlines");
/// Kept apart from the rows, since the last write may have been a deletion.
const REVISION: TableDefinition<(), Revision> = TableDefinition::new("revision");

pub(super) struct Database {
    redb: redb::Database,
    file: StoreFile,
}

impl Database {
    /// Sets up an empty file.
    pub(super) fn create(file: StoreFile, revision: Revision) -> Result<Self, Error> {
        let database = Self::on(file)?;
        database.change(|tables| {
            tables.revision = revision;
            Ok(())
        })?;
        Ok(database)
    }

    /// Checks every page against its checksum, and drops a commit that a crash cut short.
    pub(super) fn open(file: StoreFile) -> Result<Self, Error> {
        file.check_length()?;
        // redb asserts some things about what it reads.
        let open = AssertUnwindSafe(|| Self::on(file.clone()));
        file.exclusively(|| catch_unwind(open).unwrap_or_else(|_| Err(Error::Corrupted(String::new()))))
    }

    fn on(file: StoreFile) -> Result<Self, Error> {
        let redb = redb::Builder::new().set_cache_size(CACHE_BYTES).create_with_backend(file.clone())?;
        Ok(Self { redb, file })
    }

    /// The last commit, which stays readable while later ones are made.
    pub(super) fn view(&self) -> Result<View, Error> {
        let transaction = self.redb.begin_read()?;
        let revision = transaction.open_table(REVISION)?.get(())?.map(|revision| revision.value());
        let revision = revision.ok_or_else(|| Error::Corrupted("no revision".to_owned()))?;
        Ok(View { rows: transaction.open_table(ROWS)?, revision })
    }

    pub(super) fn next_deadline(&self) -> Result<Option<Deadline>, Error> {
        Ok(self.redb.begin_read()?.open_table(DEADLINES)?.first()?.map(|(due, _)| due.value().0))
    }

    /// Makes all the changes or none. Once this has returned they are on the disk.
    pub(super) fn change<T>(&self, edit: impl FnOnce(&mut Tables<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.file.exclusively(|| self.transact(edit))
    }

    fn transact<T>(&self, edit: impl FnOnce(&mut Tables<'_>) -> Result<T, Error>) -> Result<T, Error> {
        let transaction = self.redb.begin_write()?;
        let mut counter = transaction.open_table(REVISION)?;
        let before = counter.get(())?.map_or(0, |revision| revision.value());
        let (rows, deadlines) = (transaction.open_table(ROWS)?, transaction.open_table(DEADLINES)?);
        let mut tables = Tables { rows, deadlines, revision: before };
        let outcome = edit(&mut tables)?;
        let after = tables.revision;
        counter.insert((), after)?;
        drop((tables, counter));
        if after == before {
            transaction.abort()?;
        } else {
            transaction.commit()?;
        }
        Ok(outcome)
    }

    /// Marks the last commit as whole, so that damage to it cannot pass for a crash in its midst.
    pub(super) fn seal(&self) -> Result<(), Error> {
        let mut transaction = self.redb.begin_write()?;
        transaction.set_two_phase_commit(true);
        self.file.exclusively(|| Ok(transaction.commit()?))
    }

    pub(super) fn sync_failed(&self) -> bool {
        self.file.sync_failed()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // redb would now mark the file as cleanly closed, and then open it without checking it.
        self.file.freeze();
    }
}

/// The tables inside a write transaction.
pub(super) struct Tables<'a> {
    rows: Table<'a, &'static [u8], Row>,
    deadlines: Table<'a, (Deadline, Revision), &'static str>,
    revision: Revision,
}

impl Tables<'_> {
    /// The inner error is the refusal of this one write.
    pub(super) fn apply(
        &mut self,
        write: Write,
        deadline: Option<Deadline>,
    ) -> Result<Result<Mutation, StorageError>, Error> {
        let key = write.key.as_bytes();
        if let Err(refusal) = write.check(self.rows.get(key)?.map(|row| row.value().0)) {
            return Ok(Err(refusal));
        }
        self.revision += 1;
        let replaced = match &write.value {
            Some(value) => self.rows.insert(key, (self.revision, deadline, &value[..]))?,
            None => self.rows.remove(key)?,
        };
        let replaced = replaced.as_ref().map(|row| row.value());
        if let Some((revision, Some(deadline), _)) = replaced {
            self.deadlines.remove((deadline, revision))?;
        }
        if let Some(deadline) = deadline {
            self.deadlines.insert((deadline, self.revision), &*write.key)?;
        }
        let previous = replaced.map(|row| entry(Arc::clone(&write.key), row));
        Ok(Ok(write.committed(self.revision, previous)))
    }

    /// The deletion of the first key that is due at `now`.
    pub(super) fn next_expired(&self, now: Deadline) -> Result<Option<Write>, Error> {
        let first = self.deadlines.first()?.filter(|(due, _)| due.value().0 <= now);
        Ok(first.map(|(due, key)| Write { key: key.value().into(), expected: Some(due.value().1), value: None }))
    }
}

/// The rows at one revision.
pub(super) struct View {
    rows: ReadOnlyTable<&'static [u8], Row>,
    pub(super) revision: Revision,
}

impl View {
    pub(super) fn get(&self, key: &str) -> Result<Option<Entry>, Error> {
        Ok(self.rows.get(key.as_bytes())?.map(|row| entry(key.into(), row.value())))
    }

    pub(super) fn range(&self, span: &Span, limit: usize) -> Result<Vec<Entry>, Error> {
        let (first, end) = span.bounds();
        let rows = self.rows.range((first.map(str::as_bytes), end.map(str::as_bytes)))?;
        let entries = rows.take(limit).map(|row| {
            let (key, row) = row?;
            Ok(entry(String::from_utf8_lossy(key.value()).into(), row.value()))
        });
        entries.collect()
    }

    pub(super) fn records(&self) -> Result<impl Iterator<Item = Result<Record, Error>> + use<>, Error> {
        Ok(self.rows.range_owned(..)?.map(|row| {
            let (key, row) = row?;
            let (_, deadline, value) = row.value();
            Ok(Record { key: String::from_utf8_lossy(key.value()).into(), value: value.to_vec(), deadline })
        }))
    }
}

fn entry(key: Arc<str>, (revision, _, value): (Revision, Option<Deadline>, &[u8])) -> Entry {
    Entry { key, value: Bytes::copy_from_slice(value), revision }
}
