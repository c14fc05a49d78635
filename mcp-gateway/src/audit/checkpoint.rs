//! Checkpoints, which are stored apart from a trail to prove that no records were removed from its end.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::key::Digest;
use crate::util::{json, text};

const FORMAT_VERSION: u64 = 1;
/// The text that starts a checkpoint. The log escapes quotes in a caller's text, so a caller cannot
/// forge a checkpoint there.
const START: &str = r#"{"checkpoint":"#;
/// The `tracing` target of the checkpoints in the log.
pub(crate) const LOG_TARGET: &str = "checkpoint";

/// A reference to one record. Its `mac` authenticates the whole run up to and including that record.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(super) run: Box<str>,
    pub(super) seq: u64,
    pub(super) time: Timestamp,
    pub(super) mac: Digest,
}

impl Head {
    /// Returns a lower bound that sorts before every head with this `run` and `seq`.
    pub(super) fn before_all_at(run: &str, seq: u64) -> Self {
        Self { run: run.into(), seq, time: Timestamp::MIN, mac: Digest::default() }
    }

    pub(crate) fn checkpoint(&self) -> String {
        #[derive(Serialize)]
        struct Checkpoint<'a> {
            checkpoint: u64,
            #[serde(flatten)]
            head: &'a Head,
        }

        json::to_string(&Checkpoint { checkpoint: FORMAT_VERSION, head: self })
    }
}

/// Reads every checkpoint in a file, which may be a whole log, and sorts them by run and `seq`.
pub(crate) fn read(path: &Path) -> Result<Vec<Head>> {
    let read = || {
        let mut heads = Vec::new();
        for (index, line) in BufReader::new(text::decoding(File::open(path)?)).lines().enumerate() {
            let line = line.with_context(|| format!("line {} is not text; keep only the lines with checkpoints, with `grep -a checkpoint`", index + 1))?;
            let line = message_in_json_log(&line).unwrap_or(line);
            if let Some(start) = line.find(START) {
                match serde_json::Value::deserialize(&mut serde_json::Deserializer::from_str(
                    &line[start..],
                )) {
                    Ok(checkpoint) => heads
                        .push(parse(&checkpoint).with_context(|| format!("line {}", index + 1))?),
                    Err(_) => {
                        tracing::warn!(
                            file = &*path.to_string_lossy(),
                            line = index + 1,
                            "skipped a checkpoint that is cut short"
                        );
                    }
                }
            }
        }
        ensure!(
            !heads.is_empty(),
            "no checkpoints found; pass the unmodified output of `audit checkpoint`, or a gateway log"
        );
        heads.sort_unstable();
        heads.dedup();
        Ok(heads)
    };
    read().with_context(|| format!("cannot read checkpoints from {}", path.display()))
}

/// Returns the message of a JSON log line whose target is `LOG_TARGET`. Other lines may contain a
/// caller's text, so they are not unescaped.
fn message_in_json_log(line: &str) -> Option<String> {
    let event: serde_json::Value =
        serde_json::from_str(&line[line.find(r#"{"timestamp":"#)?..]).ok()?;
    event["fields"]["message"].as_str().filter(|_| event["target"] == LOG_TARGET).map(String::from)
}

fn parse(checkpoint: &serde_json::Value) -> Result<Head> {
    let version = &checkpoint["checkpoint"];
    ensure!(
        *version == FORMAT_VERSION,
        "the checkpoint has version {version}, and this gateway reads version {FORMAT_VERSION}; upgrade the gateway"
    );
    Ok(Head::deserialize(checkpoint)?)
}
