//! Writes a record as one line, which ends in its `mac`.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::key::{AuditKey, Digest};
use super::layout::{BEFORE_MAC, FORMAT_VERSION, MAX_LINE};
use super::record::Event;

/// The position of a record in the trail.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct RecordPosition<'a> {
    pub(super) run: &'a str,
    pub(super) seq: u64,
    #[serde(serialize_with = "with_six_decimals")]
    pub(super) time: Timestamp,
}

#[derive(Serialize)]
struct Line<'a> {
    v: u64,
    #[serde(flatten)]
    position: RecordPosition<'a>,
    #[serde(flatten)]
    event: &'a Event,
}

/// Appends a record's line to `lines` and returns its `mac`, which chains the record to the `previous` one.
pub(super) fn append(
    lines: &mut Vec<u8>,
    position: RecordPosition<'_>,
    event: &Event,
    key: &AuditKey,
    previous: Digest,
) -> io::Result<Digest> {
    let start = lines.len();
    serde_json::to_writer(&mut *lines, &Line { v: FORMAT_VERSION, position, event })?;
    // The `mac` covers the bytes before it, so the object is reopened to add it.
    lines.pop();
    let mac = key.link(previous, &lines[start..]);
    writeln!(lines, "{BEFORE_MAC}\"{mac}\"}}")?;
    if lines.len() - start > MAX_LINE {
        return Err(io::Error::other("the record is larger than 16 MiB"));
    }
    Ok(mac)
}

/// Serialises a time with six decimals. The fixed width lets times be sorted as text.
fn with_six_decimals<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.6}"))
}
