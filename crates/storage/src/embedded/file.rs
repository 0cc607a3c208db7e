//! The file under redb.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::{BackendError, StorageBackend};

const PAGE_SIZE: u128 = 4096;
/// In redb's header: the page size, a region's header pages and data pages, the full regions, and the pages after them.
const LAYOUT_OFFSET: u64 = 12;
const DETOUR_OFFSET: usize = 256;

/// Whether a commit waits for the disk.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Syncing {
    Always,
    Never,
}

/// Clones share the file and its state.
#[derive(Clone, Debug)]
pub(super) struct StoreFile(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    file: File,
    syncing: Syncing,
    frozen: AtomicBool,
    sync_failed: AtomicBool,
}

impl StoreFile {
    pub(super) fn new(file: File, syncing: Syncing) -> Self {
        Self(Arc::new(Shared { file, syncing, frozen: AtomicBool::new(false), sync_failed: AtomicBool::new(false) }))
    }

    /// Checks the length against the header, since redb panics on a file that was cut short.
    pub(super) fn check_length(&self) -> io::Result<()> {
        let damage = |reason| Err(io::Error::new(ErrorKind::InvalidData, reason));
        let length = u128::from(self.0.file.metadata()?.len());
        if length < PAGE_SIZE || length % PAGE_SIZE != 0 {
            return damage("the store is truncated");
        }
        let mut layout = [[0; 4]; 5];
        self.0.file.read_exact_at(layout.as_flattened_mut(), LAYOUT_OFFSET)?;
        let [page_size, header, data, regions, rest] = layout.map(|field| u128::from(u32::from_le_bytes(field)));
        if page_size != PAGE_SIZE || header != 0 || !data.is_power_of_two() || regions + rest == 0 {
            return damage("the store has no valid header");
        }
        if length < (1 + regions * data + rest) * PAGE_SIZE {
            return damage("the store is truncated");
        }
        Ok(())
    }

    /// Makes a change that no copy of the file may catch halfway. The lock is the one that [`copy_whole`] takes.
    pub(super) fn exclusively<T>(&self, change: impl FnOnce() -> Result<T, redb::Error>) -> Result<T, redb::Error> {
        self.0.file.lock()?;
        let outcome = change();
        self.0.file.unlock()?;
        outcome
    }

    /// Refuses every later change.
    pub(super) fn freeze(&self) {
        self.0.frozen.store(true, Ordering::Relaxed);
    }

    /// After a failed sync the kernel may show data that the disk lacks, so nothing may be built on the file.
    pub(super) fn sync_failed(&self) -> bool {
        self.0.sync_failed.load(Ordering::Relaxed)
    }

    fn writable(&self) -> io::Result<&File> {
        if self.0.frozen.load(Ordering::Relaxed) { Err(ErrorKind::ReadOnlyFilesystem.into()) } else { Ok(&self.0.file) }
    }
}

/// Copies the file of a store as it is between two commits. A server that is using it waits meanwhile.
pub(super) fn copy_whole(mut store: File, copy: &mut File) -> io::Result<()> {
    store.lock_shared()?;
    io::copy(&mut store, copy).map(drop)
}

impl StorageBackend for StoreFile {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.file.metadata()?.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        // redb's buffers begin just past the start of a page, where some processors copy at half the speed.
        let mut detour = vec![0; DETOUR_OFFSET + out.len()];
        self.0.file.read_exact_at(&mut detour[DETOUR_OFFSET..], offset)?;
        out.copy_from_slice(&detour[DETOUR_OFFSET..]);
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.writable()?.set_len(length)?;
        // Else a power cut could leave a header that promises more than the file has.
        self.sync_data()
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let file = self.writable()?;
        if self.0.syncing == Syncing::Always {
            file.sync_data().inspect_err(|_| self.0.sync_failed.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        Ok(self.writable()?.write_all_at(data, offset)?)
    }
}
