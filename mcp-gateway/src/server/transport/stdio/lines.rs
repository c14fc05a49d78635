//! Reads and writes lines on dedicated threads, so that a stalled stream cannot stop the process from
//! exiting.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::thread;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

use crate::server::protocol::MAX_REQUEST;

/// The most bytes kept from one line. This exceeds the request limit, so that an oversized request's
/// `id` can still be read.
const MAX_LINE_BYTES: u64 = 8 * MAX_REQUEST as u64;
const MAX_QUEUED_LINES: usize = 16;

/// Starts a thread that delivers each non-blank line of `input`, without its line ending.
pub(super) fn read(
    input: impl Read + Send + 'static,
) -> io::Result<mpsc::Receiver<io::Result<Vec<u8>>>> {
    let (sender, lines) = mpsc::channel(1);
    thread::Builder::new().name("stdin".into()).spawn(move || {
        let deliver = |line| sender.blocking_send(Ok(line)).is_ok();
        if let Err(error) = read_all(BufReader::new(input), deliver) {
            // The receiver may have been dropped, in which case nobody needs the error.
            let _ = sender.blocking_send(Err(error));
        }
    })?;
    Ok(lines)
}

fn read_all(mut input: impl BufRead, deliver: impl Fn(Vec<u8>) -> bool) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        let is_truncated = line.pop_if(|byte| *byte == b'\n').is_none() && length == MAX_LINE_BYTES;
        line.pop_if(|byte| *byte == b'\r');
        let is_blank = !is_truncated && line.trim_ascii().is_empty();
        if length == 0 || !is_blank && !deliver(line) {
            return Ok(());
        }
        if is_truncated {
            input.skip_until(b'\n')?;
        }
    }
}

/// Starts a thread that writes each line sent to it. A line must include its line ending. The
/// returned receiver reports that all lines were written, or the error that stopped the thread.
pub(super) fn write(
    mut output: impl Write + Send + 'static,
) -> io::Result<(mpsc::Sender<Bytes>, oneshot::Receiver<io::Result<()>>)> {
    let (lines, mut queue) = mpsc::channel::<Bytes>(MAX_QUEUED_LINES);
    let (report, ended) = oneshot::channel();
    thread::Builder::new().name("stdout".into()).spawn(move || {
        let written = std::iter::from_fn(|| queue.blocking_recv())
            .try_for_each(|line| output.write_all(&line));
        // The receiver may have been dropped, in which case nobody needs the result.
        let _ = report.send(written);
    })?;
    Ok((lines, ended))
}
