//! Prints for a command, whose exit code must not depend on whether anyone reads.

use std::io::{self, Write};

/// Writes a result to standard output. A reader that has gone, as `head` does, is no error.
pub(super) fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, this does not panic if that is closed.
pub(super) fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
