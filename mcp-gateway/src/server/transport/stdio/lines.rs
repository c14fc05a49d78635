//! Reads and writes lines on threads of their own, which a stalled stream cannot keep from exiting.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::thread;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

use crate::server::protocol::MAX_REQUEST;

/// A line past the limit on requests is kept up to here, for the sake of its `id`.
const MAX_KEPT: u64 = 8 * MAX_REQUEST as u64;
const QUEUED: usize = 16;

/// Each line that is not blank, without its ending.
pub(super) fn read(
    input: impl Read + Send + 'static,
) -> io::Result<mpsc::Receiver<io::Result<Vec<u8>>>> {
    let (sender, lines) = mpsc::channel(1);
    thread::Builder::new().name("stdin".into()).spawn(move || {
        let deliver = |line| sender.blocking_send(Ok(line)).is_ok();
        if let Err(error) = read_all(BufReader::new(input), deliver) {
            // Nobody may be left to tell.
            let _ = sender.blocking_send(Err(error));
        }
    })?;
    Ok(lines)
}

fn read_all(mut input: impl BufRead, deliver: impl Fn(Vec<u8>) -> bool) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        let length = input.by_ref().take(MAX_KEPT).read_until(b'\n', &mut line)? as u64;
        let is_cut = line.pop_if(|byte| *byte == b'\n').is_none() && length == MAX_KEPT;
        line.pop_if(|byte| *byte == b'\r');
        let is_blank = !is_cut && line.trim_ascii().is_empty();
        if length == 0 || !is_blank && !deliver(line) {
            return Ok(());
        }
        if is_cut {
            input.skip_until(b'\n')?;
        }
    }
}

/// Writes each line, which has its ending. The second channel tells when all are written, or why not.
pub(super) fn write(
    mut output: impl Write + Send + 'static,
) -> io::Result<(mpsc::Sender<Bytes>, oneshot::Receiver<io::Result<()>>)> {
    let (lines, mut queue) = mpsc::channel::<Bytes>(QUEUED);
    let (report, ended) = oneshot::channel();
    thread::Builder::new().name("stdout".into()).spawn(move || {
        let written = std::iter::from_fn(|| queue.blocking_recv())
            .try_for_each(|line| output.write_all(&line));
        // Nobody may be left to tell.
        let _ = report.send(written);
    })?;
    Ok((lines, ended))
}
