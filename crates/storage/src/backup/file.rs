//! The snapshot file, which docs/storage.md lays out.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};
use tempfile::NamedTempFile;

use super::{BackupError, Progress, Summary};
use crate::Revision;
use crate::deadline::{self, Deadline};

const MAGIC: &[u8; 16] = b"keelson-snapshot";
const FORMAT: u64 = 1;
/// Stands where the length of the next key would.
const END: u64 = u64::MAX;
const NO_DEADLINE: u64 = 0;
/// Far above what any server stores. It keeps a damaged length from claiming the memory.
const MAX_FIELD_BYTES: u64 = 256 << 20;

/// One key of a snapshot.
pub(crate) struct Record {
    pub(crate) key: String,
    pub(crate) value: Vec<u8>,
    pub(crate) deadline: Option<Deadline>,
}

/// What has gone through a reader or a writer.
struct Tally<'a> {
    file: &'a Path,
    digest: Context,
    bytes: u64,
    keys: u64,
    progress: Progress<'a>,
}

impl<'a> Tally<'a> {
    fn new(file: &'a Path, progress: Progress<'a>) -> Self {
        Self { file, digest: Context::new(&SHA256), bytes: 0, keys: 0, progress }
    }

    fn add_bytes(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
        self.bytes += bytes.len() as u64;
    }

    fn add_key(&mut self) {
        self.keys += 1;
        (self.progress)(self.keys);
    }

    fn summary(&self, revision: Revision, saved: Deadline) -> Summary {
        let saved = SystemTime::UNIX_EPOCH + Duration::from_millis(saved);
        Summary { revision, keys: self.keys, bytes: self.bytes, saved }
    }

    fn failure(&self, error: io::Error) -> BackupError {
        match error.kind() {
            ErrorKind::UnexpectedEof => self.unreadable("it is truncated"),
            _ => BackupError::Io { file: self.file.to_owned(), error },
        }
    }

    fn unreadable(&self, reason: &'static str) -> BackupError {
        BackupError::Unreadable { file: self.file.to_owned(), reason }
    }
}

pub(crate) struct Writer<'a> {
    out: BufWriter<NamedTempFile>,
    tally: Tally<'a>,
}

impl<'a> Writer<'a> {
    pub(super) fn create(file: &'a Path, progress: Progress<'a>) -> Result<Self, BackupError> {
        let tally = Tally::new(file, progress);
        if file.exists() {
            return Err(tally.failure(io::Error::new(ErrorKind::AlreadyExists, "it already exists")));
        }
        let out = NamedTempFile::new_in(folder_of(file)).map_err(|error| tally.failure(error))?;
        let mut writer = Self { out: BufWriter::new(out), tally };
        writer.write(&[MAGIC, &FORMAT.to_le_bytes()])?;
        Ok(writer)
    }

    /// A file without a name, on the disk that the snapshot goes to.
    pub(super) fn scratch(&self) -> Result<File, BackupError> {
        tempfile::tempfile_in(folder_of(self.tally.file)).map_err(|error| self.failure(error))
    }

    pub(crate) fn push(&mut self, Record { key, value, deadline }: &Record) -> Result<(), BackupError> {
        for field in [key.as_bytes(), value] {
            self.write(&[&(field.len() as u64).to_le_bytes(), field])?;
        }
        self.write(&[&deadline.unwrap_or(NO_DEADLINE).to_le_bytes()])?;
        self.tally.add_key();
        Ok(())
    }

    pub(super) fn finish(mut self, revision: Revision) -> Result<Summary, BackupError> {
        let saved = deadline::now();
        self.write(&[[END, revision, saved].map(u64::to_le_bytes).as_flattened()])?;
        self.write(&[self.tally.digest.clone().finish().as_ref()])?;
        keep(self.out, self.tally.file).map_err(|error| self.tally.failure(error))?;
        Ok(self.tally.summary(revision, saved))
    }

    pub(crate) fn failure(&self, error: io::Error) -> BackupError {
        self.tally.failure(error)
    }

    fn write(&mut self, parts: &[&[u8]]) -> Result<(), BackupError> {
        for part in parts {
            self.tally.add_bytes(part);
            self.out.write_all(part).map_err(|error| self.tally.failure(error))?;
        }
        Ok(())
    }
}

fn keep(out: BufWriter<NamedTempFile>, file: &Path) -> io::Result<()> {
    let written = out.into_inner()?;
    written.as_file().sync_all()?;
    written.persist_noclobber(file)?;
    File::open(folder_of(file))?.sync_all()
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Yields the records, and ends without an error only if the checksum matches.
pub(crate) struct Reader<'a> {
    source: BufReader<File>,
    tally: Tally<'a>,
    summary: Option<Summary>,
}

impl<'a> Reader<'a> {
    pub(super) fn open(file: &'a Path, progress: Progress<'a>) -> Result<Self, BackupError> {
        let tally = Tally::new(file, progress);
        let source = BufReader::new(File::open(file).map_err(|error| tally.failure(error))?);
        let mut reader = Self { source, tally, summary: None };
        if reader.array()? != *MAGIC {
            return Err(reader.tally.unreadable("it is not a Keelson snapshot"));
        }
        if reader.number()? != FORMAT {
            return Err(reader.tally.unreadable("its format is that of a newer release"));
        }
        Ok(reader)
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.summary.is_some()
    }

    /// Reads whatever is left.
    pub(super) fn finish(mut self) -> Result<Summary, BackupError> {
        loop {
            match self.summary {
                Some(summary) => return Ok(summary),
                None => drop(self.record()?),
            }
        }
    }

    fn record(&mut self) -> Result<Option<Record>, BackupError> {
        let key = match self.number()? {
            END => return self.end().map(|()| None),
            length => String::from_utf8(self.field(length)?).map_err(|_| self.damaged())?,
        };
        let length = self.number()?;
        let value = self.field(length)?;
        let deadline = Some(self.number()?).filter(|deadline| *deadline != NO_DEADLINE);
        self.tally.add_key();
        Ok(Some(Record { key, value, deadline }))
    }

    fn end(&mut self) -> Result<(), BackupError> {
        let (revision, saved) = (self.number()?, self.number()?);
        let digest = self.tally.digest.clone().finish();
        let stated: [u8; SHA256_OUTPUT_LEN] = self.array()?;
        let surplus = self.source.read(&mut [0]).map_err(|error| self.tally.failure(error))?;
        if stated != digest.as_ref() || surplus > 0 {
            return Err(self.damaged());
        }
        self.summary = Some(self.tally.summary(revision, saved));
        Ok(())
    }

    fn field(&mut self, length: u64) -> Result<Vec<u8>, BackupError> {
        if length > MAX_FIELD_BYTES {
            return Err(self.damaged());
        }
        let mut field = vec![0; length as usize];
        self.fill(&mut field).map(|()| field)
    }

    fn number(&mut self) -> Result<u64, BackupError> {
        self.array().map(u64::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], BackupError> {
        let mut array = [0; N];
        self.fill(&mut array).map(|()| array)
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<(), BackupError> {
        self.source.read_exact(buffer).map_err(|error| self.tally.failure(error))?;
        self.tally.add_bytes(buffer);
        Ok(())
    }

    fn damaged(&self) -> BackupError {
        self.tally.unreadable("it is damaged")
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Record, BackupError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_finished() { None } else { self.record().transpose() }
    }
}
