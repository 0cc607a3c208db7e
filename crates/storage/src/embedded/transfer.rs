//! Moves everything out of a data folder, or into a new one.

use std::fs::File;
use std::path::Path;

use super::OpenError;
use super::database::Database;
use super::file::{StoreFile, Syncing, copy_whole};
use super::folder::{Folder, STORE_FILE, check_format};
use crate::Revision;
use crate::backup::{BackupError, Reader, Record, Writer};
use crate::local::Write;

/// Bounds what redb has to remember about one transaction.
const RECORDS_PER_COMMIT: usize = 10_000;

/// Reads a folder that may be in use, by way of a copy in the file `scratch`. Returns the revision that was read.
pub(crate) fn export(dir: &Path, mut scratch: File, writer: &mut Writer<'_>) -> Result<Revision, BackupError> {
    let unreadable = |error| OpenError::database(dir, error);
    check_format(dir)?;
    let store = File::open(dir.join(STORE_FILE)).map_err(|error| OpenError::io(dir, error))?;
    copy_whole(store, &mut scratch).map_err(|error| writer.failure(error))?;

    let database = Database::open(StoreFile::new(scratch, Syncing::Never)).map_err(unreadable)?;
    let view = database.view().map_err(unreadable)?;
    for record in view.records().map_err(unreadable)? {
        writer.push(&record.map_err(unreadable)?)?;
    }
    Ok(view.revision)
}

/// Fills a folder that has no store. Until all is in, it still has none.
pub(crate) fn import(dir: &Path, after: Revision, reader: &mut Reader<'_>) -> Result<(), BackupError> {
    let (failed, refused) = (|error| OpenError::database(dir, error), |error| OpenError::io(dir, error));
    let folder = Folder::lock(dir, Syncing::Always)?;
    if check_format(dir)? || dir.join(STORE_FILE).try_exists().map_err(refused)? {
        return Err(BackupError::Occupied(format!("the data folder {}", dir.display())));
    }
    let database = folder.draft(after).map_err(failed)?;
    while !reader.is_finished() {
        let stored = database.change(|tables| {
            for record in reader.by_ref().take(RECORDS_PER_COMMIT) {
                let Record { key, value, deadline } = match record {
                    Ok(record) => record,
                    Err(error) => return Ok(Err(error)),
                };
                let write = Write { key: key.into(), expected: None, value: Some(value.into()) };
                if let Err(error) = tables.apply(write, deadline)? {
                    return Ok(Err(error.into()));
                }
            }
            Ok(Ok(()))
        });
        stored.map_err(failed)??;
    }
    database.seal().map_err(failed)?;
    Ok(folder.adopt_draft().and_then(|()| folder.write_format()).map_err(refused)?)
}
