//! The log file, which is set aside under a dated name when it is full.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use parking_lot::Mutex;

/// The time in the name of a full file, as upstream writes it.
const STAMP: &str = "%Y-%m-%dT%H-%M-%S%.3f";

/// Limits of 0 are none.
pub(super) struct Retention {
    pub(super) file_bytes: u64,
    pub(super) full_files: usize,
    pub(super) age: Duration,
}

pub(super) enum LogFile {
    Stdout,
    Rotated { path: PathBuf, retention: Retention, open: Mutex<(File, u64)> },
}

impl LogFile {
    pub(super) fn open(path: &Path, retention: Retention) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stdout);
        }
        let path = std::path::absolute(path)?;
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(Self::Rotated { open: Mutex::new(open_at_end(&path)?), path, retention })
    }

    /// The request waits for this, so that nothing is answered that is not in the file.
    pub(super) fn append(&self, event: &str) {
        if let Err(error) = self.write(format!("{event}\n").as_bytes()) {
            tracing::error!(%error, "An audit event cannot be written");
        }
    }

    fn write(&self, line: &[u8]) -> io::Result<()> {
        let Self::Rotated { path, retention, open } = self else { return io::stdout().lock().write_all(line) };
        let mut open = open.lock();
        let is_full = retention.file_bytes > 0 && open.1 > 0 && open.1 + line.len() as u64 > retention.file_bytes;
        // An event is better kept in a file that is too large than lost.
        let rotated = if is_full { rotate(path, retention).map(|fresh| *open = fresh) } else { Ok(()) };
        open.1 += line.len() as u64;
        open.0.write_all(line).and(rotated)
    }
}

fn open_at_end(path: &Path) -> io::Result<(File, u64)> {
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    let length = file.metadata()?.len();
    Ok((file, length))
}

fn rotate(path: &Path, retention: &Retention) -> io::Result<(File, u64)> {
    let before = format!("{}-", path.file_stem().unwrap_or_default().display());
    let after = path.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let name_at = |time: Timestamp| path.with_file_name(format!("{before}{}{after}", time.strftime(STAMP)));
    let time_of = |name: &str| {
        let civil = DateTime::strptime(STAMP, name.strip_prefix(&before)?.strip_suffix(&after)?).ok()?;
        jiff::tz::Offset::UTC.to_timestamp(civil).ok()
    };
    let folder = fs::read_dir(path.parent().unwrap_or(path))?;
    let mut full: Vec<_> = folder.filter_map(|entry| time_of(entry.ok()?.file_name().to_str()?)).collect();
    full.sort();
    // Never the name of an earlier file, however quickly they fill.
    let now = full.last().map_or(Timestamp::MIN, |latest| *latest + Duration::from_millis(1)).max(Timestamp::now());
    fs::rename(path, name_at(now))?;
    let fresh = open_at_end(path)?;
    for (newer_files, time) in (1..).zip(full.into_iter().rev()) {
        let is_surplus = retention.full_files > 0 && newer_files >= retention.full_files;
        if is_surplus || !retention.age.is_zero() && now.duration_since(time).unsigned_abs() > retention.age {
            fs::remove_file(name_at(time))
                .unwrap_or_else(|error| tracing::warn!(%error, "An old audit log cannot be removed"));
        }
    }
    Ok(fresh)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_files_are_set_aside_and_only_the_newest_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("audit-notes.log"), "other\n").unwrap();
        let retention = Retention { file_bytes: 4, full_files: 2, age: Duration::ZERO };
        let log = LogFile::open(&folder.path().join("audit.log"), retention).unwrap();
        (1..=9).for_each(|event| log.append(&event.to_string()));
        let mut files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        let contents: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        assert_eq!(contents, ["5\n6\n", "7\n8\n", "other\n", "9\n"]);
    }
}
