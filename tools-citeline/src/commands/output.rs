//! Prints a command's output, so that a closed pipe does not change the exit code.

use std::io::{self, Write};

/// Writes a result to standard output. A broken pipe, such as `head` causes, is not an error.
pub(super) fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, this does not panic if the stream is closed.
pub(super) fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
