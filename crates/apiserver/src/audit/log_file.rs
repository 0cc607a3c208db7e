//! The log file, which is set aside under a dated name when it is full.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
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
    pub(super) compresses: bool,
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

    /// Whether that worked. The request waits for this, so that nothing is answered that is not in the file.
    pub(super) fn append(&self, event: String) -> bool {
        let written = self.write((event + "\n").as_bytes());
        written.inspect_err(|error| tracing::error!(%error, "An audit event cannot be written")).is_ok()
    }

    fn write(&self, line: &[u8]) -> io::Result<()> {
        let Self::Rotated { path, retention, open } = self else { return io::stdout().lock().write_all(line) };
        let mut open = open.lock();
        let is_full = retention.file_bytes > 0 && open.1 > 0 && open.1 + line.len() as u64 > retention.file_bytes;
        if is_full {
            // An event is better kept in a file that is too large than lost. The next try is a file's length away.
            match rotate(path, retention) {
                Ok(fresh) => *open = fresh,
                Err(error) => {
                    tracing::error!(%error, "The audit log cannot be set aside");
                    open.1 = 0;
                }
            }
        }
        open.1 += line.len() as u64;
        open.0.write_all(line)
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
        let name = name.strip_suffix(".gz").unwrap_or(name);
        let civil = DateTime::strptime(STAMP, name.strip_prefix(&before)?.strip_suffix(&after)?).ok()?;
        jiff::tz::Offset::UTC.to_timestamp(civil).ok()
    };
    let folder = fs::read_dir(path.parent().unwrap_or(path))?;
    let mut full: Vec<_> = folder.filter_map(|entry| time_of(entry.ok()?.file_name().to_str()?)).collect();
    full.sort();
    full.dedup();
    // Never the name of an earlier file, however quickly they fill.
    let now = full.last().map_or(Timestamp::MIN, |latest| *latest + Duration::from_millis(1)).max(Timestamp::now());
    let set_aside = name_at(now);
    // If another program has moved the file away, all that is left to do is to begin a new one.
    let is_moved = unless_missing(fs::rename(path, &set_aside))?;
    let fresh = open_at_end(path)?;
    if is_moved && retention.compresses {
        let work = move || warn(compress(&set_aside), "compressed");
        warn(std::thread::Builder::new().spawn(work).map(drop), "compressed");
    }
    for (newer_files, time) in (1..).zip(full.into_iter().rev()) {
        let is_surplus = retention.full_files > 0 && newer_files >= retention.full_files;
        if is_surplus || !retention.age.is_zero() && now.duration_since(time).unsigned_abs() > retention.age {
            for file in [name_at(time), name_at(time).with_added_extension("gz")] {
                warn(unless_missing(fs::remove_file(file)).map(drop), "removed");
            }
        }
    }
    Ok(fresh)
}

/// The plain file goes only once the compressed one is whole.
fn compress(file: &Path) -> io::Result<()> {
    let unfinished = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    let mut encoder = GzEncoder::new(unfinished, Compression::default());
    io::copy(&mut File::open(file)?, &mut encoder)?;
    encoder.finish()?.persist(file.with_added_extension("gz"))?.sync_all()?;
    fs::remove_file(file)
}

/// Whether the file was there.
fn unless_missing(outcome: io::Result<()>) -> io::Result<bool> {
    outcome.map(|()| true).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(false) } else { Err(error) })
}

fn warn(outcome: io::Result<()>, action: &str) {
    outcome.unwrap_or_else(|error| tracing::warn!(%error, "An old audit log cannot be {action}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_files_are_set_aside_and_only_the_newest_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("audit-notes.log"), "other\n").unwrap();
        let retention = Retention { file_bytes: 4, full_files: 2, age: Duration::ZERO, compresses: false };
        let log = LogFile::open(&folder.path().join("audit.log"), retention).unwrap();
        (1..=9).for_each(|event| assert!(log.append(event.to_string())));
        let mut files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        let contents: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        assert_eq!(contents, ["5\n6\n", "7\n8\n", "other\n", "9\n"]);
    }

    #[test]
    fn old_files_go_even_if_compressed_and_a_file_that_was_moved_away_is_begun_anew() {
        let folder = tempfile::tempdir().unwrap();
        let [path, old] = ["audit.log", "audit-2001-01-01T00-00-00.000.log"].map(|name| folder.path().join(name));
        fs::write(&old, "old\n").unwrap();
        compress(&old).unwrap();
        let compressed = File::open(old.with_added_extension("gz")).unwrap();
        assert_eq!(io::read_to_string(flate2::read::GzDecoder::new(compressed)).unwrap(), "old\n");

        let retention = Retention { file_bytes: 2, full_files: 0, age: Duration::from_secs(3600), compresses: true };
        let log = LogFile::open(&path, retention).unwrap();
        assert!(log.append("1".into()));
        fs::remove_file(&path).unwrap();
        assert!(log.append("2".into()));
        assert_eq!((fs::read_dir(&folder).unwrap().count(), fs::read_to_string(path).unwrap()), (1, "2\n".into()));
    }
}
