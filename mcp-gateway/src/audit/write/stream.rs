//! Writes a run's lines to a stream, for a log system to collect.

use std::io::{self, Write};

use super::chain::Sink;
use crate::audit::line::RecordPosition;

pub(crate) struct Stream<W> {
    output: W,
    /// Whether a failed write may have left part of a line in the stream, where it cannot be removed.
    is_torn: bool,
}

impl<W> Stream<W> {
    pub(crate) fn to(output: W) -> Self {
        Self { output, is_torn: false }
    }
}

impl<W: Write + Send> Sink for Stream<W> {
    fn append(&mut self, _: RecordPosition<'_>, line: &[u8]) -> io::Result<()> {
        if std::mem::replace(&mut self.is_torn, true) {
            self.output.write_all(b"\n")?;
        }
        self.output.write_all(line)?;
        self.output.flush()?;
        self.is_torn = false;
        Ok(())
    }
}
