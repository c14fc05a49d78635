//! Sorts records by time, using a temporary file if they exceed the memory limit.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::lines::{Line, Lines, Position};
use super::merge::{self, Inputs};
use super::stored::StoredRecord;

const MAX_BYTES_IN_MEMORY: usize = 12 << 20;

#[derive(Default)]
pub(super) struct Sorter {
    text: Vec<u8>,
    records: Vec<(Timestamp, Range<usize>)>,
    /// The temporary file. It has no name, so it is deleted when the process exits.
    file: Option<File>,
    /// The byte ranges of the file that are each sorted.
    sorted_runs: Vec<Range<u64>>,
}

impl Sorter {
    pub(super) fn add(&mut self, record: &StoredRecord<'_>) -> Result<()> {
        let start = self.text.len();
        writeln!(self.text, "{}", record.line)?;
        self.records.push((record.time, start..self.text.len()));
        if self.text.len() > MAX_BYTES_IN_MEMORY { self.spill() } else { Ok(()) }
    }

    pub(super) fn finish(
        mut self,
        each: &mut dyn FnMut(&StoredRecord<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.file.is_some() {
            self.spill()?;
        }
        if let Some(file) = &self.file {
            return merge::merge(&mut Spilled { file, sorted_runs: &self.sorted_runs }, each);
        }
        self.records.sort_by_key(|(time, _)| *time);
        let lines = self.records.into_iter().map(|(_, line)| self.text[line].trim_ascii_end());
        lines.flat_map(StoredRecord::parse).try_for_each(|record| each(&record))
    }

    fn spill(&mut self) -> Result<()> {
        self.records.sort_by_key(|(time, _)| *time);
        let mut write = || -> io::Result<()> {
            let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
            let mut file = BufWriter::new(self.file.insert(file));
            self.records.drain(..).try_for_each(|(_, line)| file.write_all(&self.text[line]))?;
            file.flush()
        };
        write().with_context(|| {
            format!(
                "cannot sort the records in {}; set TMPDIR to a folder with room",
                std::env::temp_dir().display()
            )
        })?;
        let start = self.sorted_runs.last().map_or(0, |last| last.end);
        self.sorted_runs.push(start..start + self.text.len() as u64);
        self.text.clear();
        Ok(())
    }
}

struct Spilled<'a> {
    file: &'a File,
    sorted_runs: &'a [Range<u64>],
}

impl<'a> Inputs<'a> for Spilled<'a> {
    fn count(&self) -> usize {
        self.sorted_runs.len()
    }

    fn open(&self, input: usize, from: Position) -> io::Result<Lines<'a>> {
        let Range { start, end } = self.sorted_runs[input];
        Ok(Lines::new(SortedRun { file: self.file, left: start + from.offset..end }, from))
    }

    fn select<'line>(&mut self, _: usize, line: &Line<'line>) -> Option<StoredRecord<'line>> {
        line.record().ok()
    }

    fn failed(&mut self, _: usize, error: io::Error) -> Result<()> {
        Err(error).context("cannot read the sorted records back")
    }
}

/// A reader for one range of a shared file. Each read seeks first, because other readers move the cursor.
struct SortedRun<'a> {
    file: &'a File,
    left: Range<u64>,
}

impl Read for SortedRun<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.left.start))?;
        let length = self.file.take(self.left.end - self.left.start).read(buffer)?;
        self.left.start += length as u64;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_stretches_than_can_be_open_come_out_in_order_with_ties_as_they_came() {
        let mut sorter = Sorter::default();
        for seq in 0..700 {
            let line = format!(
                r#"{{"v":1,"run":"r","seq":{seq},"time":"2026-12-22T09:00:0{}Z","event":"call"}}"#,
                9 - seq % 10
            );
            sorter.add(&StoredRecord::parse(line.as_bytes()).unwrap()).unwrap();
            if seq % 7 == 0 {
                sorter.spill().unwrap();
            }
        }
        let mut found = Vec::new();
        sorter
            .finish(&mut |record| {
                found.push((record.time, record.seq));
                Ok(())
            })
            .unwrap();
        assert!(found.len() == 700 && found.is_sorted_by(|one, next| one < next), "{found:?}");
    }
}
