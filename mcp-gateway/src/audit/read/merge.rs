//! Merges inputs that are each sorted by time, while keeping only a limited number open.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io;

use anyhow::Result;
use jiff::Timestamp;

use super::lines::{Line, Lines, Position};
use super::stored::StoredRecord;

const MAX_OPEN: usize = 64;

pub(super) trait Inputs<'a> {
    fn count(&self) -> usize;

    fn open(&self, input: usize, from: Position) -> io::Result<Lines<'a>>;

    /// Returns the line's record if it belongs in the output. A selected line may be passed in again.
    fn select<'line>(&mut self, input: usize, line: &Line<'line>) -> Option<StoredRecord<'line>>;

    /// Handles an I/O error on `input`. Returning `Ok` continues the merge without that input.
    fn failed(&mut self, input: usize, error: io::Error) -> Result<()>;
}

pub(super) fn merge<'a>(
    inputs: &mut impl Inputs<'a>,
    each: &mut dyn FnMut(&StoredRecord<'_>) -> Result<()>,
) -> Result<()> {
    // The heap has one entry for each waiting input, ordered by the time of its next selected record.
    let mut waiting: BinaryHeap<_> = (0..inputs.count())
        .map(|input| Reverse((Timestamp::MIN, input, Position::default())))
        .collect();
    let mut open = HashMap::new();

    while let Some(Reverse((_, input, from))) = waiting.pop() {
        let mut lines = match open.remove(&input).map_or_else(|| inputs.open(input, from), Ok) {
            Ok(lines) => lines,
            Err(error) => {
                inputs.failed(input, error)?;
                continue;
            }
        };
        while let Some(line) =
            lines.next().or_else(|error| inputs.failed(input, error).map(|()| None))?
        {
            let Some(record) = inputs.select(input, &line) else { continue };
            let place = (record.time, input, line.start);
            if waiting.peek().is_some_and(|Reverse(next)| *next < place) {
                waiting.push(Reverse(place));
                if open.len() == MAX_OPEN {
                    open.clear();
                }
                drop(record);
                lines.unread();
                open.insert(input, lines);
                break;
            }
            each(&record)?;
        }
    }
    Ok(())
}
