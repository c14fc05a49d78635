//! Finds the calls that match a filter, oldest first.

use std::collections::HashSet;
use std::io;

use anyhow::Result;
use indicatif::ProgressBar;

use super::filter::{Filter, Uncertainty};
use super::folder::{Folder, cannot_read};
use super::lines::{Line, Lines, Position};
use super::merge::{self, Inputs};
use super::source::{Kind, Source};
use super::spill::Sorter;
use super::stored::{StoredRecord, Unreadable};
use super::torn_lines::TornLines;
use crate::audit::layout::{self, TrailFile};

/// Passes each matching call to `each`, oldest first. In a folder, only the days within the
/// filter's period are searched.
pub(crate) fn query(
    source: &Source,
    filter: &Filter,
    each: &mut dyn FnMut(&StoredRecord<'_>) -> Result<()>,
) -> Result<Uncertainty> {
    let mut uncertainty = Uncertainty::default();
    match &source.kind {
        Kind::Folder(folder) => {
            let days = || layout::days_of(filter.period);
            source.show_progress(|| Some(folder.size(&folder.files(days()).ok()?)));
            if filter.needs_key() {
                learn_keys_of_earlier_runs(folder, filter, &mut uncertainty)?;
            }
            for day in folder.days(days())? {
                let files = folder.files_of(day)?;
                merge::merge(
                    &mut Day {
                        folder,
                        files,
                        progress: &source.progress,
                        filter,
                        uncertainty: &mut uncertainty,
                        stopped: HashSet::new(),
                    },
                    each,
                )?;
            }
        }
        Kind::Export(export) => {
            let mut sorter = Sorter::default();
            let mut torn_lines = TornLines::default();
            export.read(source, |line, record| {
                let number = line.number();
                torn_lines.see(
                    number,
                    line.has_torn_prefix() || matches!(record, Err(Unreadable::Damaged)),
                );
                match record {
                    Ok(record) => {
                        if let Some(torn) = torn_lines.damaged_before(&record) {
                            let cause = Unreadable::Damaged;
                            uncertainty.warn(|| format!("{}:{torn}: {cause}", export.name()));
                        }
                        if filter.selects(&record, &mut uncertainty) {
                            sorter.add(&record)?;
                        }
                    }
                    Err(Unreadable::Damaged) => {}
                    Err(cause) => {
                        uncertainty.warn(|| format!("{}:{number}: {cause}", export.name()));
                    }
                }
                Ok(())
            })?;
            sorter.finish(each)?;
        }
    }
    source.end_progress();
    Ok(uncertainty)
}

/// Reads the first record of each run that started before the period, because that record names the
/// run's key.
fn learn_keys_of_earlier_runs(
    folder: &Folder,
    filter: &Filter,
    uncertainty: &mut Uncertainty,
) -> Result<()> {
    let days = layout::days_of(filter.period);
    let earlier = folder.files(..*days.start())?;
    let within = if earlier.is_empty() { Vec::new() } else { folder.files(days)? };
    let mut unknown: HashSet<_> = within.iter().map(TrailFile::run).collect();
    for first in earlier.iter().filter(|file| unknown.remove(file.run())) {
        let mut learn = || -> io::Result<()> {
            let mut lines = folder.lines(first, Position::default(), &ProgressBar::hidden())?;
            if let Some(Ok(start)) = lines.next()?.map(|line| line.record()) {
                filter.selects(&start, uncertainty);
            }
            Ok(())
        };
        if let Err(error) = learn() {
            uncertainty.warn(|| format!("{}: {error}", cannot_read(&folder.path(first))));
        }
    }
    Ok(())
}

struct Day<'a> {
    folder: &'a Folder,
    files: Vec<TrailFile>,
    progress: &'a ProgressBar,
    filter: &'a Filter,
    uncertainty: &'a mut Uncertainty,
    /// The inputs whose `stop` record has been read.
    stopped: HashSet<usize>,
}

impl Day<'_> {
    /// Returns whether this input may end in a torn line. As in `audit verify`, only the last file
    /// of a run without a `stop` record may.
    fn may_end_torn(&self, input: usize) -> bool {
        let file = &self.files[input];
        let follows = |other: &TrailFile| other.run() == file.run() && other > file;
        let is_last = || self.folder.files(file.day..).is_ok_and(|all| !all.iter().any(follows));
        !self.stopped.contains(&input) && is_last()
    }
}

impl Inputs<'static> for Day<'_> {
    fn count(&self) -> usize {
        self.files.len()
    }

    fn open(&self, input: usize, from: Position) -> io::Result<Lines<'static>> {
        self.folder.lines(&self.files[input], from, self.progress)
    }

    fn select<'line>(&mut self, input: usize, line: &Line<'line>) -> Option<StoredRecord<'line>> {
        let file = &self.files[input];
        match line.record() {
            Ok(record) => {
                if record.is("stop") {
                    self.stopped.insert(input);
                }
                return self.filter.selects(&record, self.uncertainty).then_some(record);
            }
            Err(Unreadable::Damaged) if !line.is_ended && self.may_end_torn(input) => {}
            Err(cause) => self.uncertainty.warn(|| {
                format!("{}:{}: {cause}", self.folder.path(file).display(), line.number())
            }),
        }
        None
    }

    fn failed(&mut self, input: usize, error: io::Error) -> Result<()> {
        self.uncertainty
            .warn(|| format!("{}: {error}", cannot_read(&self.folder.path(&self.files[input]))));
        Ok(())
    }
}
