//! Writes a run's lines to files, starting a new file each day and whenever a file is full.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::civil::Date;

use super::chain::{Sink, SyncJob};
use crate::audit::layout::{self, TrailFile};
use crate::audit::line::RecordPosition;
use crate::config::Syncing;
use crate::sandbox::Unconfined;
use crate::util::files;

const MAX_FILE: u64 = 64 << 20;

pub(crate) struct Files {
    root: PathBuf,
    syncing: Syncing,
    max_file: u64,
    current: Option<OpenFile>,
    /// The thread that creates new files. Records are appended on the tools' threads, which the
    /// sandbox stops from opening files for writing.
    rotation: Unconfined,
}

struct OpenFile {
    file: Arc<OnDisk>,
    day: Date,
    /// The total length of the complete lines. A failed write may leave extra bytes, which are
    /// truncated before the next write.
    length: u64,
    is_torn: bool,
}

struct OnDisk {
    handle: File,
    path: PathBuf,
    synced_length: AtomicU64,
}

impl Files {
    pub(crate) fn beneath(root: PathBuf, syncing: Syncing) -> io::Result<Self> {
        Ok(Self {
            root,
            syncing,
            max_file: MAX_FILE,
            current: None,
            rotation: Unconfined::start("audit files")?,
        })
    }
}

impl OpenFile {
    fn create(root: &Path, name: &TrailFile) -> io::Result<Self> {
        let path = name.beneath(root);
        files::create_private_dir(path.parent().unwrap_or(root))?;
        let handle = files::create_private_file(&path)?;
        // The lock tells readers that the run is still active. On Windows, a lock would block reading.
        if cfg!(unix) {
            handle.lock()?;
        }
        // A new file survives a power cut only after its parent folders are synced.
        path.ancestors().skip(1).take(3).try_for_each(files::sync_folder)?;
        let file = Arc::new(OnDisk { handle, path, synced_length: AtomicU64::new(0) });
        Ok(Self { file, day: name.day, length: 0, is_torn: false })
    }

    fn truncate_partial_line(&mut self) -> io::Result<()> {
        if self.is_torn {
            if cfg!(unix) {
                self.file.handle.set_len(self.length)?;
            } else {
                // Windows cannot truncate through a handle that only appends.
                File::options().write(true).open(&self.file.path)?.set_len(self.length)?;
            }
            self.is_torn = false;
        }
        Ok(())
    }
}

impl OnDisk {
    fn unsynced(&self, length: u64) -> Range<u64> {
        self.synced_length.load(Ordering::Relaxed)..length
    }

    fn sync(&self, length: u64) -> io::Result<()> {
        // Linux marks pages as clean after a failed write-back, so a second sync would succeed
        // without them. Rewriting the bytes makes them dirty again. If they still cannot be
        // written, the next sync fails too.
        self.handle
            .sync_data()
            .inspect_err(|_| drop(write_again(&self.path, self.unsynced(length))))?;
        self.synced_length.fetch_max(length, Ordering::Relaxed);
        Ok(())
    }
}

fn write_again(path: &Path, bytes: Range<u64>) -> io::Result<u64> {
    let mut from = File::open(path)?;
    let mut to = File::options().write(true).open(path)?;
    from.seek(SeekFrom::Start(bytes.start))?;
    to.seek(SeekFrom::Start(bytes.start))?;
    // The cast to `dyn Read` stops `io::copy` from asking the kernel to copy a range onto itself.
    io::copy(&mut from.take(bytes.end.saturating_sub(bytes.start)) as &mut dyn Read, &mut to)
}

impl Sink for Files {
    fn append(&mut self, position: RecordPosition<'_>, lines: &[u8]) -> io::Result<()> {
        self.current.as_mut().map_or(Ok(()), OpenFile::truncate_partial_line)?;
        let fits =
            |open: &OpenFile| open.length == 0 || open.length + lines.len() as u64 <= self.max_file;
        let open = match &mut self.current {
            Some(open) if open.day == layout::day_of(position.time) && fits(open) => open,
            finished => {
                let finished = finished.as_ref().map(|open| (Arc::clone(&open.file), open.length));
                let root = self.root.clone();
                let name = TrailFile::starting_with(position.run, position.seq, position.time);
                let next = self.rotation.run(move || {
                    finished.map_or(Ok(()), |(file, length)| file.sync(length))?;
                    OpenFile::create(&root, &name)
                })?;
                self.current.insert(next)
            }
        };

        if let Err(error) = (&open.file.handle).write_all(lines) {
            open.is_torn = true;
            // If the truncation fails too, the next append retries it.
            let _ = open.truncate_partial_line();
            return Err(error);
        }
        open.length += lines.len() as u64;
        Ok(())
    }

    fn takes_groups(&self) -> bool {
        true
    }

    fn unsynced(&mut self) -> Option<SyncJob> {
        // Writes to a removed file succeed but are lost, so the run must move to a new file.
        if let Some(gone) =
            self.current.take_if(|open| matches!(open.file.path.try_exists(), Ok(false)))
        {
            tracing::error!(
                file = &*gone.file.path.to_string_lossy(),
                "a file of the audit trail was removed or moved; the run goes on in a new one"
            );
        }
        let open =
            self.current.as_ref().filter(|open| !open.file.unsynced(open.length).is_empty())?;
        let file = Arc::clone(&open.file);
        let length = open.length;
        Some(Box::new(move || file.sync(length)))
    }

    fn syncs_before_replies(&self) -> bool {
        self.syncing == Syncing::Always
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_moves_to_a_new_file_at_midnight_and_when_one_is_full() {
        let root = tempfile::tempdir().unwrap();
        let mut files =
            Files { max_file: 4, ..Files::beneath(root.path().into(), Syncing::Interval).unwrap() };
        for (seq, time) in (1..).zip(["22T23:59:59", "23T00:00:00", "23T09:00:00", "23T09:00:01"]) {
            let position =
                RecordPosition { run: "r", seq, time: format!("2026-12-{time}Z").parse().unwrap() };
            files.append(position, format!("{seq}\n").as_bytes()).unwrap();
        }
        let read = |name| std::fs::read_to_string(root.path().join(name)).unwrap();
        assert_eq!(read("2026-12-22/r-000000000001.jsonl"), "1\n");
        assert_eq!(read("2026-12-23/r-000000000002.jsonl"), "2\n3\n");
        assert_eq!(read("2026-12-23/r-000000000004.jsonl"), "4\n");
    }

    #[test]
    fn writing_bytes_again_changes_none() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "0123456789").unwrap();
        assert_eq!(write_again(file.path(), 2..7).unwrap(), 5);
        assert_eq!(std::fs::read_to_string(file).unwrap(), "0123456789");
    }
}
