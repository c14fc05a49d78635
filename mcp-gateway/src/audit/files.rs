//! Writes a run's lines to a file under each day's folder.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::Offset;

use super::chain::{Place, Sink, SyncJob};
use crate::state;

pub(crate) struct Files {
    root: PathBuf,
    current: Option<Open>,
}

struct Open {
    file: Arc<File>,
    path: PathBuf,
    day: Date,
    /// The length of the whole lines. A failed write may leave more, which is cut before the next.
    length: u64,
    is_torn: bool,
    is_synced: bool,
}

impl Files {
    pub(crate) fn beneath(root: PathBuf) -> Self {
        Self { root, current: None }
    }

    fn open(&self, day: Date, place: Place<'_>) -> io::Result<Open> {
        let folder = self.root.join(day.to_string());
        state::create_private_dir(&folder)?;
        let path = folder.join(format!("{}-{:012}.jsonl", place.run, place.seq));
        let file = state::create_private_file(&path)?;
        // The lock tells a reader that this run is still alive. On Windows it would bar reading,
        // and a folder cannot be synced.
        if cfg!(unix) {
            file.lock()?;
            // A new file outlives a power cut only once the folders that lead to it are synced.
            for folder in folder.ancestors().take(3).filter(|folder| !folder.as_os_str().is_empty())
            {
                File::open(folder)?.sync_all()?;
            }
        }
        Ok(Open { file: Arc::new(file), path, day, length: 0, is_torn: false, is_synced: true })
    }
}

impl Open {
    fn mend(&mut self) -> io::Result<()> {
        if self.is_torn {
            self.file.set_len(self.length)?;
            self.is_torn = false;
        }
        Ok(())
    }
}

impl Sink for Files {
    fn append(&mut self, place: Place<'_>, line: &[u8]) -> io::Result<()> {
        let day = Offset::UTC.to_datetime(place.time).date();
        if let Some(open) = &mut self.current {
            open.mend()?;
        }
        let open = match &mut self.current {
            Some(open) if open.day == day => open,
            finished => {
                finished.as_ref().map_or(Ok(()), |open| open.file.sync_data())?;
                let next = self.open(day, place)?;
                self.current.insert(next)
            }
        };

        open.is_synced = false;
        if let Err(error) = (&*open.file).write_all(line) {
            open.is_torn = true;
            // If this fails too, the next append tries again.
            let _ = open.mend();
            return Err(error);
        }
        open.length += line.len() as u64;
        Ok(())
    }

    fn unsynced(&mut self) -> Option<SyncJob> {
        // Writes to a removed file succeed, and are never seen again.
        if let Some(gone) = self.current.take_if(|open| matches!(open.path.try_exists(), Ok(false)))
        {
            tracing::error!(file = ?gone.path, "a file of the audit trail was removed or moved; the run goes on in a new one");
        }
        let open = self.current.as_mut().filter(|open| !open.is_synced)?;
        open.is_synced = true;
        let file = Arc::clone(&open.file);
        Some(Box::new(move || file.sync_data()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_moves_to_the_next_days_folder_at_midnight() {
        let root = tempfile::tempdir().unwrap();
        let mut files = Files::beneath(root.path().into());
        for (seq, time) in
            [(1, "2026-12-22T23:59:59Z"), (2, "2026-12-23T00:00:00Z"), (3, "2026-12-23T09:00:00Z")]
        {
            let place = Place { run: "r", seq, time: time.parse().unwrap() };
            files.append(place, format!("{seq}\n").as_bytes()).unwrap();
        }
        let read = |name| std::fs::read_to_string(root.path().join(name)).unwrap();
        assert_eq!(read("2026-12-22/r-000000000001.jsonl"), "1\n");
        assert_eq!(read("2026-12-23/r-000000000002.jsonl"), "2\n3\n");
    }
}
