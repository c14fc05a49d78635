//! Reads a trail back in time order, merging the runs that overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

/// A record as read. Fields that this version does not know stay in `line`.
#[derive(Debug, Deserialize)]
pub(crate) struct Stored {
    #[serde(skip)]
    pub(crate) line: String,
    pub(crate) time: Timestamp,
    pub(crate) event: String,
    pub(crate) auth: Option<String>,
    pub(crate) caller: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) outcome: Option<String>,
    pub(crate) duration_us: Option<u64>,
}

/// Visits every record beneath `root`, oldest first. A damaged line gets a warning.
pub(crate) fn read(root: &Path, mut visit: impl FnMut(Stored) -> Result<()>) -> Result<()> {
    for day in sorted_entries(root)?.iter().filter(|path| path.is_dir()) {
        let mut files = sorted_entries(day)?;
        files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        merge(&files, &mut visit)?;
    }
    Ok(())
}

fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>();
    let mut paths = list().with_context(|| format!("cannot read {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}

/// A file is open only between its first record and its last, so many short runs cost few handles.
fn merge(files: &[PathBuf], visit: &mut impl FnMut(Stored) -> Result<()>) -> Result<()> {
    let mut due = BinaryHeap::new();
    for (index, path) in files.iter().enumerate() {
        // A file that starts with damage is opened first, and warned of then.
        let first = Cursor::open(path)?.next_line()?.and_then(|line| parse(line).ok());
        due.push(Reverse((first.map_or(Timestamp::MIN, |first| first.time), index)));
    }

    let mut open = std::collections::HashMap::new();
    while let Some(Reverse((_, index))) = due.pop() {
        let mut cursor = match open.remove(&index) {
            Some((cursor, record)) => visit(record).map(|()| cursor)?,
            None => Cursor::open(&files[index])?,
        };
        if let Some(record) = cursor.next_record()? {
            due.push(Reverse((record.time, index)));
            open.insert(index, (cursor, record));
        }
    }
    Ok(())
}

fn parse(line: Vec<u8>) -> Result<Stored> {
    let line = String::from_utf8(line)?;
    Ok(Stored { line: line.trim_end().into(), ..serde_json::from_str(&line)? })
}

struct Cursor<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    line_number: u64,
}

impl<'a> Cursor<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path, reader: BufReader::new(file), line_number: 0 })
    }

    fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        let read = self.reader.read_until(b'\n', &mut line);
        let length = read.with_context(|| format!("cannot read {}", self.path.display()))?;
        self.line_number += 1;
        Ok((length > 0).then_some(line))
    }

    fn next_record(&mut self) -> Result<Option<Stored>> {
        while let Some(line) = self.next_line()? {
            match parse(line) {
                Ok(record) => return Ok(Some(record)),
                Err(error) => {
                    let (file, line) = (self.path, self.line_number);
                    tracing::warn!(?file, line, cause = ?error.to_string(), "skipped a line that is not a record");
                }
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_merge_by_time_and_damage_costs_only_its_line() {
        let root = tempfile::tempdir().unwrap();
        let record = |second| {
            format!(
                "{{\"time\":\"2026-12-22T10:00:0{second}Z\",\"event\":\"{second}\",\"new\":1}}\n"
            )
        };
        let day = root.path().join("2026-12-22");
        fs::create_dir(&day).unwrap();
        fs::write(day.join("a.jsonl"), record(2) + &record(5) + "{\"time\":\"20").unwrap();
        fs::write(day.join("b.jsonl"), "damage\n".to_owned() + &record(3) + &record(4)).unwrap();
        fs::write(day.join("c.jsonl"), record(1) + &record(6)).unwrap();

        let mut order = String::new();
        read(root.path(), |record| {
            order += &record.event;
            Ok(())
        })
        .unwrap();
        assert_eq!(order, "123456");
    }
}
